"""Volumes on demand."""

import pytest
from support import owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE, InputError, SchedWarning, WaitTimeout
from pytest_k8s_sched._kube.kinds import VOLUME
from pytest_k8s_sched._providers.embedded.node import storage_classes


def claim_spec(storage_class=None, mode="ReadWriteOnce"):
    size = {"requests": {"storage": "1Gi"}}
    return {"accessModes": [mode], "resources": size, "storageClassName": storage_class}


def claim(name, *arguments):
    header = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    return header | {"metadata": {"name": name}, "spec": claim_spec(*arguments)}


def mounting(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]


def storage_class(provisioner, topology=None, **fields):
    notes = {"k8s-sched.io/topology": topology} if topology else {}
    header = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
    metadata = {"name": "disks", "annotations": notes}
    return header | {"metadata": metadata, "provisioner": provisioner, **fields}


def volumes(cluster):
    return cluster._scope.api.items(VOLUME.path())


ONLY_B = {"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]}
IN_A, IN_B = [[(ZONE, ["a"])]], [[(ZONE, ["b"])]]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (storage_class("ebs.csi.aws.com"), [IN_A, IN_B]),
        (storage_class("ebs.csi.aws.com", **ONLY_B), [IN_B]),
        (storage_class("disk.csi.azure.com", parameters={"skuName": "Premium_ZRS"}), [[]]),
        (storage_class("driver.longhorn.io"), [[]]),
        (storage_class("nfs.csi.k8s.io"), [[]]),
        (storage_class("example.com/disk", **ONLY_B), [IN_B]),
        (storage_class("example.com/disk", "zone"), [IN_A, IN_B]),
        (storage_class("ebs.csi.aws.com", "none"), [[]]),
        (storage_class("rancher.io/local-path"), [[[(HOSTNAME, [name])]] for name in "ab"]),
        (storage_classes.stand_in("longhorn", default=False), [[]]),
        (storage_classes.stand_in("gp3", default=False), [IN_A, IN_B]),
    ],
)
def test_a_class_says_where_its_volumes_can_be(given, expected):
    nodes = [{"metadata": {"labels": {ZONE: name, HOSTNAME: name}}} for name in "ab"]
    places = storage_classes.places(given, claim("data"), nodes)
    assert expected == [
        [[(e["key"], e["values"]) for e in term["matchExpressions"]] for term in terms]
        for terms in places
    ]


def test_volumes_do_not_run_out_and_go_with_their_scope(cluster, zones, nodes):
    scratch = [{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec()}}}]
    with cluster.scope() as inner:
        web = inner.namespace().deployment("web", node=nodes[0], volumes=scratch)
        for _ in range(2):
            web.wait_running()
            web.restart()
        web.wait_running()
        assert volumes(cluster)
    assert volumes(cluster) == []


def test_a_volume_serves_one_node_at_a_time_in_any_zone(cluster, zones, nodes, namespace):
    namespace.apply([storage_class("driver.longhorn.io"), claim("data", "disks")])
    first = namespace.pod("first", node=nodes[0], volumes=mounting("data"))
    first.wait_running()
    beside = namespace.pod("beside", node=nodes[0], volumes=mounting("data"))
    beside.wait_running()
    away = namespace.pod("away", node=nodes[1], volumes=mounting("data"))

    cluster.wait_stable()
    with pytest.raises(WaitTimeout, match=r"ContainerCreating: Multi-Attach.*first on worker-0"):
        away.wait_running(timeout=0)
    first.delete()
    beside.delete()

    assert away.wait_running()[0].node == nodes[1]


def test_a_shared_volume_of_a_missing_class_is_warned_of_and_served(zones, nodes, namespace):
    with pytest.warns(SchedWarning, match="names the storage class 'files', which does not exist"):
        namespace.apply(claim("data", "files", "ReadWriteMany"))
    agent = owner("DaemonSet", "agent", pods=pod_spec(volumes=mounting("data")))
    assert len(namespace.apply(agent).wait_running()) == 3


def test_a_wrong_override_is_refused(namespace):
    with pytest.raises(InputError, match="must be one of zone, node, none, not 'zonal'"):
        namespace.apply(storage_class("example.com/disk", "zonal"))
