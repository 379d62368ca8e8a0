"""A descheduler and an autoscaler that give each other work for ever."""

import pytest

from pytest_k8s_sched.descheduler import (
    EvictionLoop,
    HighNodeUtilization,
    LowNodeUtilization,
    Policy,
)

pytestmark = pytest.mark.needs("embedded")


@pytest.mark.proves("HighNodeUtilization")
@pytest.mark.pool("fixed", 1, cpu=4)
@pytest.mark.pool("general", 1, cpu=4, max=2)
def test_packing_and_a_slow_shutdown_replace_a_node_at_each_pass(
    nodes, namespace, descheduler, autoscaler
):
    namespace.pod("resident", node=nodes["fixed-0"], requests={"cpu": 3}).wait_running()
    web = namespace.deployment("web", requests={"cpu": "2500m"}, linger=True)
    packing = Policy(HighNodeUtilization(thresholds={"cpu": 70}))

    for turn in range(2):
        (pod,) = web.wait_running()
        assert len(descheduler.run(packing).evictions) == 1
        # The evicted pod still holds its room, so its replacement gets a new node.
        assert autoscaler.run().added == [f"general-{turn + 1}"]
        pod.finish_terminating()
        assert autoscaler.run().removed == [f"general-{turn}"]


@pytest.mark.proves("--scale-down-utilization-threshold=0.01")
@pytest.mark.pool("small", 1, cpu=1)
@pytest.mark.pool("general", 2, cpu=4, max=2)
def test_a_policy_that_spreads_settles_only_until_the_autoscaler_packs(
    nodes, namespace, descheduler, autoscaler
):
    one_each = {nodes["general-0"]: 1, nodes["general-1"]: 1}
    namespace.replica_set("web", placement=one_each, requests={"cpu": "1500m"})
    spreading = Policy(LowNodeUtilization(thresholds={"cpu": 20}, target_thresholds={"cpu": 60}))
    assert descheduler.run(spreading).evictions == []

    assert len(autoscaler.run().removed) == 1

    with pytest.raises(EvictionLoop, match=r"LowNodeUtilization +web"):
        descheduler.converge(spreading, max_passes=2)
