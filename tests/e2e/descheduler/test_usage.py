"""Descheduling by what pods use, as the metrics API has it."""

import pytest

from pytest_k8s_sched.descheduler import LowNodeUtilization, Policy


@pytest.mark.proves("LowNodeUtilization")
@pytest.mark.pool("general", 3, cpu="4")
@pytest.mark.needs("embedded")
def test_a_node_that_is_busy_by_usage_sheds_pods(nodes, namespace, descheduler):
    namespace.replica_set("goes", placement={nodes[0]: 4}, requests={"cpu": "10m"}).use(cpu="900m")
    namespace.replica_set("stays", placement={nodes[1]: 4}, requests={"cpu": 1}).use(cpu="300m")
    strategy = LowNodeUtilization(
        thresholds={"cpu": 20},
        target_thresholds={"cpu": 50},
        metrics_utilization={"source": "KubernetesMetrics"},
    )

    run = descheduler.run(Policy(strategy, metrics_providers=[{"source": "KubernetesMetrics"}]))

    assert [eviction.workload for eviction in run.evictions] == ["goes", "goes"]  # 90% to 45%
