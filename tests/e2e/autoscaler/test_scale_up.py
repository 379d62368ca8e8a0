"""Pending pods make cluster-autoscaler add nodes, as far as the pools allow."""

import pytest

from pytest_k8s_sched import assert_on

pytestmark = pytest.mark.needs("embedded")

GPU = "nvidia.com/gpu"
NO_SCALE_UP = "--max-nodes-total=1"


@pytest.mark.proves(NO_SCALE_UP)
@pytest.mark.pool("general", 0, cpu=4, zones=["a", "b", "c"], max=6)
def test_a_pool_grows_from_zero_and_evenly(nodes, namespace, autoscaler):
    web = namespace.deployment("web", 3, requests={"cpu": 3})

    run = autoscaler.run()

    assert run.added == ["general-0", "general-1", "general-2"]
    assert (run.removed, run.unhelped) == ([], {})
    assert_on(web.wait_running(), nodes)
    assert sorted(node.zone for node in nodes) == ["a", "b", "c"]


@pytest.mark.proves("max")
@pytest.mark.pool("general", 1, cpu=4, zones=["a", "b"], max=3)
def test_growth_stops_at_the_limit(nodes, namespace, autoscaler):
    web = namespace.deployment("web", 6, requests={"cpu": 3})

    run = autoscaler.run()

    assert len(nodes) == 3
    assert run.unhelped == {
        pod.name: "pool general is at its max size of 3 nodes" for pod in web.wait_unschedulable()
    }
    assert len(run.unhelped) == 3


@pytest.mark.proves(NO_SCALE_UP)
@pytest.mark.pool("general", 1, cpu=4, min=1, max=3)
@pytest.mark.pool("gpu", 0, cpu=16, resources={GPU: 2}, taints=[f"{GPU}=yes:NoSchedule"], max=3)
def test_only_gpu_pods_get_gpu_nodes(nodes, namespace, autoscaler):
    train = namespace.deployment("train", 3, requests={GPU: 1}, tolerations=[f"{GPU}:NoSchedule"])
    namespace.pod("large", requests={"cpu": 8})

    run = autoscaler.run()

    assert run.added == ["gpu-0", "gpu-1"]
    assert {pod.node for pod in train.wait_running()} == {"gpu-0", "gpu-1"}
    assert list(run.unhelped) == ["large"]
    assert "pool general: Insufficient cpu" in run.unhelped["large"]
    assert "pool gpu: node(s) had untolerated taint" in run.unhelped["large"]


@pytest.mark.proves("--expendable-pods-priority-cutoff=0")
@pytest.mark.pool("general", 1, cpu=4, max=3)
def test_a_placeholder_gives_its_room_at_once_and_then_brings_a_node(
    cluster, namespace, autoscaler
):
    low = cluster.priority_class("placeholder", -1)
    spare = namespace.deployment("spare", requests={"cpu": 3}, priority_class_name=low)
    spare.wait_running()

    web = namespace.deployment("web", requests={"cpu": 3})
    assert [pod.node for pod in web.wait_running()] == ["general-0"]

    assert autoscaler.run().added == ["general-1"]
    assert [pod.node for pod in spare.wait_running()] == ["general-1"]
