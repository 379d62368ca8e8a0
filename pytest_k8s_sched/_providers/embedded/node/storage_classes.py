"""Where a storage class lets a volume be reached from."""

import re
from collections.abc import Sequence

from ...._errors import InputError
from ...._kube.kinds import STORAGE_CLASS
from ...._model.labels import HOSTNAME, STAND_IN, ZONE, domain_of, is_control_plane
from ...._objects import Obj, annotations_of, dig, labels_of, name_of
from .attachments import SHARED_MODES

DRIVER = "stand-in.k8s-sched.io"
PROVISIONED = "k8s-sched.io/provisioned"
TOPOLOGY = "k8s-sched.io/topology"
DEFAULT = "storageclass.kubernetes.io/is-default-class"

_KEYS = {"zone": [ZONE], "node": [HOSTNAME], "none": []}
_ZONAL = """
    ebs.csi.aws.com ebs.csi.eks.amazonaws.com kubernetes.io/aws-ebs pd.csi.storage.gke.io
    kubernetes.io/gce-pd disk.csi.azure.com kubernetes.io/azure-disk cinder.csi.openstack.org
    kubernetes.io/cinder diskplugin.csi.alibabacloud.com blockvolume.csi.oraclecloud.com
    vpc.block.csi.ibm.io csi.scaleway.com csi.hetzner.cloud
"""
_LOCAL = """
    rancher.io/local-path topolvm.io openebs.io/local local.csi.openebs.io zfs.csi.openebs.io
    microk8s.io/hostpath hostpath.csi.k8s.io directpv-min-io
"""
_PROVISIONERS = {STAND_IN: "zone"} | dict.fromkeys(_ZONAL.split(), "zone")
_PROVISIONERS |= dict.fromkeys(_LOCAL.split(), "node")
# Of a class that is missing, only the name is known.
_NAMES = {
    "none": re.compile(r"longhorn|nfs|ceph|rbd|efs|azurefile|filestore|smb|gluster|portworx"),
    "node": re.compile(r"local-path|hostpath|topolvm"),
}

Terms = list[Obj]


def stand_in(name: str, *, default: bool) -> Obj:
    """A storage class in place of a missing one, with a topology that is guessed from its name."""
    topology = next((each for each, names in _NAMES.items() if names.search(name)), "zone")
    notes = ({DEFAULT: "true"} if default else {}) | {TOPOLOGY: topology}
    return {
        **STORAGE_CLASS.header,
        "metadata": {"name": name, "annotations": notes},
        "provisioner": STAND_IN,
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def topology_of(storage_class: Obj) -> str:
    """What its volumes are tied to: "zone", "node" or "none". `allowedTopologies` narrows that."""
    if (given := annotations_of(storage_class).get(TOPOLOGY)) is not None:
        if given not in _KEYS:
            raise InputError(
                f"{TOPOLOGY} of the storage class {name_of(storage_class)} must be one of "
                f"{', '.join(_KEYS)}, not {given!r}"
            )
        return given
    parameters = {str(value).lower() for value in (storage_class.get("parameters") or {}).values()}
    if any(value == "regional-pd" or value.endswith("_zrs") for value in parameters):
        return "none"
    unknown = "zone" if _allowed(storage_class) else "none"
    return _PROVISIONERS.get(storage_class.get("provisioner", ""), unknown)


def _allowed(storage_class: Obj) -> list[list[Obj]]:
    terms = storage_class.get("allowedTopologies") or ()
    return [term["matchLabelExpressions"] for term in terms if term.get("matchLabelExpressions")]


def _term(expressions: Sequence[Obj]) -> Obj:
    return {"matchExpressions": [each | {"operator": "In"} for each in expressions]}


def places(storage_class: Obj, claim: Obj, nodes: Sequence[Obj]) -> list[Terms]:
    """The node affinities that a new volume could get, if it is to serve one of these nodes."""
    try:
        topology = topology_of(storage_class)
    except InputError:  # from a client that we do not check
        return []
    shared = SHARED_MODES & {*dig(claim, "spec", "accessModes")}
    if shared and storage_class["provisioner"] == STAND_IN:
        topology = "none"
    allowed = _allowed(storage_class)
    if topology == "none":
        return [[_term(each) for each in allowed]]
    found = set()
    for node in [node for node in nodes if not is_control_plane(node)] or nodes:
        for term in allowed or [[]]:
            if all(domain_of(node, each["key"]) in each["values"] for each in term):
                keys = {*_KEYS[topology], *(each["key"] for each in term)} & labels_of(node).keys()
                found.add(tuple((key, labels_of(node)[key]) for key in sorted(keys)))
    return [
        [_term([{"key": key, "values": [value]} for key, value in place])] if place else []
        for place in sorted(found)
    ]
