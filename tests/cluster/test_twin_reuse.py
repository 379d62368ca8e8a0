"""Small twins share a control plane: they load without a restart, and leave nothing."""

import io
from contextlib import closing

import pytest
from e2e.specs import budget
from support import node, owner, pod, pod_spec, stored

from pytest_k8s_sched import Twin
from pytest_k8s_sched._connect import Runtime
from pytest_k8s_sched._handles.cluster import Cluster
from pytest_k8s_sched._kube import kinds
from pytest_k8s_sched._objects import controller_of, labels_of, name_of
from pytest_k8s_sched._providers.embedded.provider import Embedded
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._settings import Settings


def obj(version, kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
MANIFESTS = [
    node("one"),
    node("two"),
    obj("v1", "Namespace", "default", labels={"team": "a"}),
    obj("v1", "Namespace", "shop"),
    obj("scheduling.k8s.io/v1", "PriorityClass", "gold", value=7),
    obj("v1", "Service", "web", spec={"selector": {"app": "web"}}),
    owner("Deployment", "web", 3, pods=pod_spec(priorityClassName="gold")),
    budget("web", maxUnavailable=1),
    owner(
        "StatefulSet",
        "db",
        2,
        "shop",
        volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": DISK}],
    ),
    owner("DaemonSet", "agent", namespace="kube-system"),
    pod("stuck", "shop", requests={"cpu": "99"}),
]


@pytest.fixture(scope="module")
def runtime(programs):
    with closing(Runtime(Settings(**programs))) as runtime:
        yield runtime


@pytest.fixture(scope="module")
def original(runtime):
    """A snapshot, where its pods were, and the cluster before any twin."""
    with runtime.scope() as scope:
        session, bare = scope.session, stored(scope)
        Twin(scope).load(MANIFESTS)
        snapshot.write(session.connection, out := io.StringIO(), print)
        return out.getvalue(), homes(scope), session, bare


def homes(scope):
    return {
        name_of(p): (p["spec"].get("nodeName"), controller_of(p).get("name"), labels_of(p))
        for p in scope.view.own_pods()
    }


def test_running_controllers_take_over_the_pods_as_they_are(runtime, original, monkeypatch):
    text, before, *_ = original
    monkeypatch.setattr(Embedded, "frozen", lambda *_: pytest.fail("a restart"))
    with runtime.scope() as scope:
        (twin := Twin(scope)).load(text)
        twin.namespace().pod("control").wait_running()  # by now, any churn would have begun

        assert homes(scope).items() >= before.items()
        assert len(scope.view.history.pods) == len(before) + 1
        assert len(scope.view.cache[kinds.REPLICA_SET].all("default")) == 1
        (web := twin.namespace().workload("deployment/web")).scale(4)
        assert [each.raw["spec"]["priority"] for each in web.wait_running()] == [7] * 4


def test_nothing_of_a_twin_or_its_test_reaches_the_next(runtime, original):
    text, _, session, bare = original
    with runtime.scope() as scope:
        cluster, twin = Cluster(scope), Twin(scope)
        own = cluster.namespace()
        cluster.priority_class("early", 1)
        nodes = twin.load(text)
        own.pod("own").wait_running()
        cluster.priority_class("late", 2)
        twin.namespace("shop").apply(obj("v1", "Secret", "s"))
        twin.namespace().apply(obj("v1", "ServiceAccount", "default", labels={"a": "b"}))
        nodes.balance(0.3)
        nodes["one"].fail()
        scope.kubeconfig()
        session.connection.api.create(obj("v1", "ConfigMap", "ungated", "kube-public"))

    with runtime.scope() as scope:
        assert scope.session is session
        assert stored(scope) == bare
        assert not labels_of(scope.api.get(kinds.SERVICE_ACCOUNT.path("default", "default")))
        assert [each.name for each in Cluster(scope).nodes()] == [
            "worker-0",
            "worker-1",
            "worker-2",
        ]


def test_a_controller_that_has_work_to_do_does_only_that(runtime, original):
    text, before, *_ = original
    with runtime.scope() as scope:
        Twin(scope).load(text.replace("replicas: 3", "replicas: 4"))

        (added,) = homes(scope).keys() - before.keys()
        assert added.startswith("web")
        assert len(scope.view.history.pods) == len(before) + 1
