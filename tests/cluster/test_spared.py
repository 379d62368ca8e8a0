"""Why a policy evicts nothing, from the real descheduler's log."""

import pytest
from e2e.specs import budget

from pytest_k8s_sched._explain.evidence import Evidence
from pytest_k8s_sched._explain.failure_note import state_note
from pytest_k8s_sched.descheduler import LowNodeUtilization, Policy, RemoveDuplicates

pytestmark = pytest.mark.usefixtures("real_descheduler")


def note(cluster):
    return state_note(Evidence(cluster._scope.view), after_spread_error=False)


def test_what_protects_each_pod(cluster, descheduler, nodes, namespace):
    scratch = [{"name": "scratch", "emptyDir": {}}]
    local = namespace.replica_set("local", placement={nodes[0]: 3}, volumes=scratch)
    namespace.replica_set("held", placement={nodes[0]: 2})
    namespace.apply(budget("held", maxUnavailable=0))
    namespace.pod("bare").wait_running()

    run = descheduler.run(Policy(RemoveDuplicates()))

    assert run.evictions == []
    assert all("local storage" in run.spared[pod.name] for pod in local.wait_running())
    assert "ownerRefs" in run.spared["bare"]
    assert ["disruption budget" in why for p, why in run.spared.items() if "held" in p] == [True]
    assert "That takes evictLocalStoragePods: true" in note(cluster)


def test_which_threshold_each_node_misses(cluster, descheduler, nodes, namespace):
    namespace.replica_set("web", placement=dict.fromkeys(nodes, 1), requests={"cpu": 2})
    usage = LowNodeUtilization(thresholds={"cpu": 20}, target_thresholds={"cpu": 50})

    assert descheduler.run(Policy(usage)).spared == {}

    assert "no node is overused" in note(cluster)
    assert "worker-0: cpu 25% against 50%" in note(cluster)
