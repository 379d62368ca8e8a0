"""cluster-autoscaler gives back a node that is little used, unless one of its pods forbids that."""

import pytest

pytestmark = [pytest.mark.needs("embedded"), pytest.mark.pool("general", 2, cpu=4, max=2)]

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"


@pytest.fixture
def quiet(nodes, namespace):
    """An empty node, beside one that is too busy to go and has room for a small pod."""
    busy, quiet = nodes
    namespace.replica_set("resident", placement={busy: 1}, requests={"cpu": 3})
    return quiet


@pytest.mark.proves("--scale-down-utilization-threshold=0.01")
def test_a_quiet_node_is_drained_and_removed(nodes, quiet, namespace, autoscaler):
    web = namespace.replica_set("web", placement={quiet: 2}, requests={"cpu": "200m"})

    run = autoscaler.run()

    assert run.removed == [quiet.name]
    assert [pod.node for pod in web.wait_running()] == [nodes[0].name] * 2
    assert "request 85% of its cpu" in run.kept[nodes[0].name]


@pytest.mark.proves("disruption_budget")
def test_a_pdb_keeps_a_node_until_it_allows_a_disruption(quiet, namespace, autoscaler):
    web = namespace.replica_set("web", placement={quiet: 1})
    namespace.disruption_budget(web, min_available=1)

    assert "PodDisruptionBudget" in autoscaler.run().kept.get(quiet.name, "")

    web.scale(2)
    assert autoscaler.run().removed == [quiet.name]


@pytest.mark.proves("annotations")
def test_an_annotation_keeps_a_node(quiet, namespace, autoscaler):
    namespace.replica_set("web", placement={quiet: 1}, annotations={SAFE_TO_EVICT: "false"})

    with namespace.no_evictions():
        assert SAFE_TO_EVICT in autoscaler.run().kept.get(quiet.name, "")


@pytest.mark.proves("--skip-nodes-with-local-storage=false")
def test_local_storage_keeps_a_node_until_its_pod_is_marked_safe(quiet, namespace, autoscaler):
    scratch = [{"name": "scratch", "emptyDir": {}}]
    (pod,) = namespace.replica_set("web", placement={quiet: 1}, volumes=scratch).wait_running()

    assert f"{pod.name} has local storage" in autoscaler.run().kept.get(quiet.name, "")

    pod.patch({"metadata": {"annotations": {SAFE_TO_EVICT: "true"}}})
    assert autoscaler.run().removed == [quiet.name]
