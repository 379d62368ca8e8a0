"""Applying again, owners, custom kinds, time limits, and the barrier's own failures."""

import pytest
from kubernetes.client import AppsV1Api, CustomObjectsApi
from support import definition, owner, pod_spec

from pytest_k8s_sched import SchedError, WaitTimeout
from pytest_k8s_sched._kube.kinds import POD


def custom(kind, **fields):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "x"}, **fields}


def test_custom_kinds_may_have_built_in_names(namespace):
    kinds = ("Job", "Pod", "Deployment")
    spec = {"replicas": 2, "template": {"spec": pod_spec()}}
    applied = namespace.apply(
        [*map(definition, kinds), *(custom(k, spec=spec) for k in kinds), owner("ReplicaSet", "r")]
    )

    assert len(applied.wait_running(timeout=20)) == 1


def test_applying_again_drops_what_the_manifest_dropped(cluster, namespace):
    old = pod_spec(nodeSelector={"kubernetes.io/os": "linux"}, requests={"cpu": "1"})
    namespace.apply(owner("Deployment", "web", 3, pods=old, minReadySeconds=0)).wait_running()
    apps = AppsV1Api(cluster.api)
    apps.patch_namespaced_deployment(
        "web", namespace.name, {"metadata": {"labels": {"by": "hand"}}}
    )
    new = pod_spec()
    new["containers"][0]["env"] = [{"name": "A", "value": value} for value in "12"]

    (pod,) = namespace.apply(
        owner("Deployment", "web", pods=new, strategy={"type": "Recreate"})
    ).wait_running()

    assert "nodeSelector" not in pod.raw["spec"]
    assert pod.raw["spec"]["containers"][0]["resources"] == {}
    assert apps.read_namespaced_deployment("web", namespace.name).metadata.labels == {"by": "hand"}


def test_applying_again_keeps_a_scale_that_the_manifest_never_set(namespace):
    namespace.apply(owner("Deployment", "web")).scale(3)
    assert len(namespace.apply(owner("Deployment", "web")).wait_running()) == 3


def test_namesakes_from_two_namespaces_are_refused(namespace):
    with pytest.raises(
        SchedError, match=r"deployment/web of the namespace b would replace .* of a"
    ):
        namespace.apply([owner("Deployment", "web", 1, "a"), owner("Deployment", "web", 2, "b")])


def test_owners_are_followed_all_the_way(cluster, namespace):
    def owned(obj, by):
        keys = {"apiVersion": by["apiVersion"], "kind": by["kind"], "name": "x"}
        reference = keys | {"uid": by["metadata"]["uid"], "controller": True}
        return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}

    top = namespace.apply([definition("Stack"), definition("Part"), custom("Stack")])
    objects, place = CustomObjectsApi(cluster.api), ("example.com", "v1", namespace.name)
    stack = objects.get_namespaced_custom_object(*place, "stacks", "x")
    part = objects.create_namespaced_custom_object(*place, "parts", owned(custom("Part"), stack))
    web = owned(owner("Deployment", "web", 3), part)
    AppsV1Api(cluster.api).create_namespaced_deployment(namespace.name, web)

    running = top.wait_running()
    assert len(running) == 3
    assert top.pods() == running
    assert set(top.created()) == set(running)


def test_a_limit_holds_while_the_cluster_keeps_changing(cluster, namespace, monkeypatch):
    huge = namespace.pod("huge", requests={"cpu": 99})
    huge.wait_unschedulable()
    view, rounds = cluster._scope.view, iter(range(2000))
    barrier = view.barrier

    def change_again():
        next(rounds)  # or the limit has started again with each change
        barrier()
        view.changes.written(room=True)

    monkeypatch.setattr(view, "barrier", change_again)
    view.changes.written(room=True)
    with pytest.raises(WaitTimeout, match=r"Waited 0\.1 s for huge to be unschedulable"):
        huge.wait_unschedulable("another reason", timeout=0.1)


def without(*plugins):
    return {"profiles": [{"plugins": {"multiPoint": {"disabled": [{"name": n} for n in plugins]}}}]}


@pytest.mark.parametrize(
    "off",
    [
        pytest.param(n, marks=pytest.mark.scheduler(without(n)))
        for n in ("NodeAffinity", "NodeResourcesFit")
    ],
)
def test_the_barrier_reads_a_scheduler_that_lacks_one_of_its_filters(nodes, namespace, off):
    nodes[0].cordon()
    nodes[1].cordon()
    assert namespace.pod("p").wait_running()[0].node == nodes[2].name
    assert "barrier" not in str(
        nodes[1].raw["metadata"]["labels"] | nodes[1].raw["status"]["capacity"]
    )


def test_the_barrier_fails_where_no_verdict_shows_what_was_seen(
    cluster, nodes, namespace, monkeypatch
):
    from pytest_k8s_sched._sync.probes import barrier

    monkeypatch.setattr(barrier, "scheduler_message", lambda pod: "Unschedulable: no")
    monkeypatch.setattr(barrier, "_UNREADABLE_SECONDS", 0, raising=False)
    nodes[0].cordon()
    with pytest.raises(WaitTimeout, match="whether or not worker-0 has the label"):
        namespace.pod("p")


def test_deleting_by_uid_spares_a_namesake_and_is_no_error(namespace):
    (pod,) = namespace.pod("web").wait_running()
    api, path = namespace._scope.session.connection.api, POD.path(namespace.name, "web")

    assert api.delete(path, gracePeriodSeconds=0, preconditions={"uid": "earlier"}) is None
    assert api.get(path)["metadata"]["uid"] == pod.uid
    assert api.delete(path, gracePeriodSeconds=0, preconditions={"uid": pod.uid})


def test_a_watch_without_a_resource_version_starts_though_its_kind_is_quiet(cluster, namespace):
    from kubernetes import client, watch

    namespace.pod("later").wait_running()  # etcd moves on, and no namespace changes

    events = watch.Watch().stream(client.CoreV1Api(cluster.api).list_namespace, timeout_seconds=20)

    assert namespace.name in (event["object"].metadata.name for event in events)
