"""After any disruption and a revert, the stored objects are those of the checkpoint."""

from contextlib import closing

import pytest
from e2e.specs import budget
from support import definition, node, owner, pod, pod_spec, stored

from pytest_k8s_sched import SchedError, Twin
from pytest_k8s_sched._connect import Runtime
from pytest_k8s_sched._handles.cluster import Cluster
from pytest_k8s_sched._providers.embedded.provider import Embedded
from pytest_k8s_sched._providers.embedded.store import Store
from pytest_k8s_sched._session.checkpoint import Checkpoint, erase
from pytest_k8s_sched._settings import Settings
from pytest_k8s_sched._sync.settling import settle_all

DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
JOB = owner(
    "Job", "batch", pods=pod_spec(restartPolicy="Never", nodeName="two"), manualSelector=True
)
OBJECTS = [
    *(node(name) for name in ("one", "two", "three")),
    {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}}
    | {"spec": {"hard": {"pods": "50"}}},
    {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}
    | {"spec": {"selector": {"app": "web"}}},
    owner("Deployment", "web", 6),
    budget("web", maxUnavailable=1),
    owner("StatefulSet", "db", 3, volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": DISK}]),
    owner("DaemonSet", "agent"),
    JOB | {"apiVersion": "batch/v1", "spec": JOB["spec"] | {"backoffLimit": 0}},
    # Its fourth pod has no room, and would take that of another while they are being put back.
    owner("Deployment", "big", 4, pods=pod_spec(requests={"cpu": "5"})),
    pod("bare", nodeName="one"),
]


@pytest.fixture(scope="module")
def loaded(programs):
    with closing(Runtime(Settings(**programs))) as runtime, runtime.scope() as scope:
        twin = Twin(scope)
        nodes = twin.load(OBJECTS)
        twin.namespace().wait_for("job/batch", lambda job: job["status"].get("ready"))
        yield scope, twin.namespace(), nodes, Checkpoint(scope), stored(scope)


def drain(scope, namespace, nodes):
    nodes["one"].drain()


def restart(scope, namespace, nodes):
    for name in ("deployment/web", "statefulset/db", "daemonset/agent"):
        namespace.workload(name).restart()


def scale(scope, namespace, nodes):
    namespace.workload("statefulset/db").scale(5)
    namespace.workload("deployment/big").scale(1)


def disconnect(scope, namespace, nodes):
    nodes["one"].disconnect()


def remove_node(scope, namespace, nodes):
    doomed = [each for each in scope.view.pods() if each["spec"].get("nodeName") == "one"]
    erase(scope, [nodes["one"].raw, *doomed])


def fail_job(scope, namespace, nodes):
    namespace.workload("job/batch").pods()[0].evict()


def delete_workload(scope, namespace, nodes):
    namespace.workload("deployment/web").delete()


def extend(scope, namespace, nodes):
    Cluster(scope).install(definition("Widget"))
    Cluster(scope).priority_class("late", 5)
    namespace.apply({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}})


@pytest.mark.parametrize(
    ("disrupt", "restarts"),
    [
        *((each, 0) for each in (drain, restart, scale, remove_node)),
        *((each, 1) for each in (disconnect, fail_job, delete_workload, extend)),
        (drain, 0),
    ],
)
def test_a_revert_leaves_no_difference(loaded, monkeypatch, disrupt, restarts):
    scope, namespace, nodes, checkpoint, before = loaded
    frozen, calls = Embedded.frozen, []
    monkeypatch.setattr(Embedded, "frozen", lambda *a: calls.append(a) or frozen(*a))
    disrupt(scope, namespace, nodes)
    settle_all(scope.view, "the disruption")
    assert stored(scope) != before

    checkpoint.revert()
    settle_all(scope.view, "the revert")

    assert stored(scope) == before
    assert len(calls) == restarts
    assert not scope.failed


def test_a_revert_that_does_not_hold_is_an_error(loaded, monkeypatch):
    scope, _, nodes, checkpoint, _ = loaded
    nodes["two"].label({"left": "over"})
    monkeypatch.setattr(Store, "revert", lambda *_: None)

    with pytest.raises(SchedError, match=r"cannot be reverted.*minions/two"):
        checkpoint.revert()
    scope.session.spent = "this test broke it"
