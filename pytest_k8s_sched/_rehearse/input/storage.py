"""The labels that CSI drivers put on nodes, for the nodes that we make up."""

from collections.abc import Iterable

from ..._kube import kinds
from ..._model.labels import ZONE
from ..._objects import Obj, dig, labels_of

_ZONE_LABELS = {
    "ebs.csi.aws.com": "topology.ebs.csi.aws.com/zone",
    "ebs.csi.eks.amazonaws.com": "topology.ebs.csi.eks.amazonaws.com/zone",
    "pd.csi.storage.gke.io": "topology.gke.io/zone",
    "disk.csi.azure.com": "topology.disk.csi.azure.com/zone",
    "cinder.csi.openstack.org": "topology.cinder.csi.openstack.org/zone",
    "diskplugin.csi.alibabacloud.com": "topology.diskplugin.csi.alibabacloud.com/zone",
    "csi.scaleway.com": "topology.csi.scaleway.com/zone",
    "csi.vsphere.vmware.com": "topology.csi.vmware.com/k8s-zone",
    # Kubernetes hands the volumes of its former built-in drivers to these.
    "kubernetes.io/aws-ebs": "topology.ebs.csi.aws.com/zone",
    "kubernetes.io/gce-pd": "topology.gke.io/zone",
    "kubernetes.io/azure-disk": "topology.disk.csi.azure.com/zone",
}


def zone_labels(objects: Iterable[Obj]) -> set[str]:
    """The keys under which the drivers of these StorageClasses and volumes give a node's zone."""
    drivers = {
        str(obj.get("provisioner") or dig(obj, "spec", "csi", "driver"))
        for obj in objects
        if kinds.STORAGE_CLASS.matches(obj) or kinds.VOLUME.matches(obj)
    }
    return {_ZONE_LABELS[driver] for driver in drivers & _ZONE_LABELS.keys()}


def label_zone(node: Obj, keys: Iterable[str]) -> None:
    """Repeat the node's zone under each of those keys, unless it has the label."""
    if zone := labels_of(node).get(ZONE):
        node["metadata"]["labels"] = dict.fromkeys(sorted(keys), zone) | labels_of(node)
