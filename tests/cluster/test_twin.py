"""Snapshots and twins."""

import json
from types import SimpleNamespace

import pytest
import yaml
from e2e.specs import budget, spread
from support import DATA, command, owner, pod_spec

from pytest_k8s_sched import ZONE, SchedError, connect
from pytest_k8s_sched._kube import api as api_module
from pytest_k8s_sched._kube.transport import Transport
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.input.essentials import SHAPES

SECRET = "hunter2"


def secretive(**fields):
    spec = pod_spec(requests={"cpu": "300m"}, **fields)
    spec["containers"][0] |= {
        "env": [{"name": "P", "value": SECRET}],
        "command": [SECRET],
        "args": [SECRET],
    }
    return spec | {"volumes": [{"name": "v", "secret": {"secretName": SECRET}}]}


def populate(cluster, nodes, namespace):
    nodes.label_zones("a", "b", "c")
    claims = [
        {
            "metadata": {"name": "data"},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": {"storage": "1Gi"}},
            },
        }
    ]
    by_revision = spread(
        ZONE, {"app": "web"}, matchLabelKeys=["pod-template-hash"], nodeTaintsPolicy="Honor"
    )
    web = owner("Deployment", "web", 4, pods=secretive(topologySpreadConstraints=by_revision))
    web["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
    job = owner("Job", "batch", pods=secretive(restartPolicy="Never")) | {"apiVersion": "batch/v1"}
    del job["spec"]["selector"]
    namespace.apply(
        [
            web,
            owner("StatefulSet", "db", 2, pods=secretive(), volumeClaimTemplates=claims),
            owner(
                "DaemonSet",
                "agent",
                pods=secretive(priorityClassName=cluster.priority_class("p", 7)),
            ),
            job,
            budget("web", maxUnavailable=1),
            {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": "s"},
                "stringData": {"k": SECRET},
            },
        ]
    ).wait_running()
    web["spec"]["template"]["spec"]["containers"][0]["env"].append(
        {"name": "SECOND", "value": SECRET}
    )
    namespace.apply(web).wait_running()[0].crash(3)
    namespace.pod("stuck", requests={"cpu": 99}).wait_unschedulable()
    (custom,) = namespace.pod("custom").wait_running()
    operator = {"apiVersion": "v1", "kind": "Namespace", "name": namespace.name, "controller": True}
    uid = cluster._scope.api.get(f"/api/v1/namespaces/{namespace.name}")["metadata"]["uid"]
    custom.patch({"metadata": {"ownerReferences": [operator | {"uid": uid}]}})
    nodes[2].cordon()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A busy cluster's snapshot and plain export, and what a twin must reproduce."""
    folder, methods = tmp_path_factory.mktemp("original"), []
    with connect() as cluster, pytest.MonkeyPatch.context() as patch:
        scope, nodes = cluster._scope, cluster.nodes()
        namespace = cluster.namespace()
        populate(cluster, nodes, namespace)
        served = set(scope.api.served())
        items = [item for kind in SHAPES if kind in served for item in scope.api.items(kind.path())]
        (folder / "export").write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        )
        done = command("snapshot", "--kubeconfig", cluster.kubeconfig, "-o", folder / "snapshot")
        assert done.returncode == 0, done.stderr
        send = Transport.open
        patch.setattr(api_module, "PAGE_SIZE", 2)
        patch.setattr(Transport, "open", lambda *a, **k: methods.append(a[1]) or send(*a, **k))
        with (folder / "paged").open("w") as out:
            snapshot.write(scope.session.connection, out, print)
        patch.undo()
        homes = {each.name: each.node for each in namespace.pods()}
        return SimpleNamespace(
            folder=folder,
            methods=methods,
            namespace=namespace.name,
            homes=homes,
            used=nodes.utilization(),
        )


def test_a_snapshot_only_reads_in_pages_and_holds_no_secrets(original):
    text = (original.folder / "snapshot").read_text()
    data = yaml.safe_load(text)

    assert SECRET not in text
    assert SECRET in (original.folder / "export").read_text()
    assert (data["version"], data["count"]) == (1, len(data["items"]))
    assert yaml.safe_load((original.folder / "paged").read_text())["items"] == data["items"]
    assert set(original.methods) == {"GET"}
    assert len(original.methods) > len(SHAPES) + 5


@pytest.mark.parametrize("form", ["snapshot", "export"])
def test_a_twin_is_the_same_and_loads_without_churn(original, twin, cluster, form):
    nodes = twin.load(original.folder / form)
    namespace = twin.namespace(original.namespace)
    namespace.pod("control").wait_running()  # by now, any churn would have begun

    assert {p.name: p.node for p in namespace.pods() if p.name != "control"} == original.homes
    assert len(cluster._scope.view.history.pods) == len(original.homes) + 1
    assert {n: u.cpu for n, u in nodes[1:].utilization().items()} == {
        n: u.cpu for n, u in original.used.items()
    }
    assert any("stay as load" in note and "custom" in note for note in twin.notes)
    web = namespace.workload("deployment/web")
    assert sorted(p.raw["status"]["containerStatuses"][0]["restartCount"] for p in web.pods()) == [
        0,
        0,
        0,
        3,
    ]

    nodes["worker-2"].drain()
    assert [pod.node != "worker-2" for pod in web.wait_running()] == [True] * 4
    db = namespace.workload("statefulset/db")
    nodes["worker-2"].uncordon()
    db.restart()
    assert {
        p.name: p.node for p in db.wait_running()
    }.items() <= original.homes.items()  # by their volumes


def test_a_stored_snapshot_of_version_1_loads_whole(twin, cluster):
    file = DATA / "snapshot-v1.yaml"
    stored = yaml.safe_load(file.read_text())["items"]
    homes = {i["metadata"]["name"]: i["spec"].get("nodeName") for i in stored if i["kind"] == "Pod"}

    assert len(twin.load(file)) == 4
    assert {
        p["metadata"]["name"]: p["spec"].get("nodeName") for p in cluster._scope.view.own_pods()
    } == homes
    with pytest.raises(SchedError, match="once"):
        twin.load(file)


def test_pods_and_deployments_without_their_replica_sets_are_joined(original, twin):
    items = json.loads((original.folder / "export").read_text())["items"]
    twin.load([item for item in items if item["kind"] in ("Node", "Pod", "Deployment")])

    web = twin.namespace(original.namespace).workload("deployment/web")

    assert {(p.name, p.node) for p in web.wait_running()} <= original.homes.items()
    assert len(web.created()) == 4
