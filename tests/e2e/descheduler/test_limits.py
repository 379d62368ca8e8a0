"""What holds evictions back. A taint on the first node asks for all its pods to go."""

import pytest

from pytest_k8s_sched.descheduler import DefaultEvictor, Policy, RemovePodsViolatingNodeTaints

from ..specs import RACK, TAINT, budget

pytestmark = pytest.mark.proves("RemovePodsViolatingNodeTaints")
TAINTS = RemovePodsViolatingNodeTaints()


@pytest.fixture
def tainted(nodes):
    nodes[0].taint(f"{TAINT}=yes:NoSchedule")
    return nodes[0]


def test_a_budget_refuses_evictions(tainted, namespace, descheduler):
    namespace.replica_set("free", placement={tainted: 1})
    (guarded,) = namespace.replica_set("guarded", placement={tainted: 1}).wait_running()
    namespace.apply(budget("guarded", minAvailable=1))

    run = descheduler.run(Policy(TAINTS))

    assert [eviction.workload for eviction in run.evictions] == ["free"]
    assert [(refusal.reason, refusal.pod) for refusal in run.refusals] == [("budget", guarded.name)]


def test_pods_at_the_priority_threshold_stay(cluster, tainted, namespace, descheduler):
    for name, value in (("below", 99), ("at", 100)):
        priority = cluster.priority_class(name, value)
        namespace.replica_set(name, placement={tainted: 1}, priority_class_name=priority)

    run = descheduler.run(Policy(TAINTS, DefaultEvictor(priority_threshold={"value": 100})))

    assert [eviction.workload for eviction in run.evictions] == ["below"]


@pytest.mark.parametrize("scope", ["per_node", "per_namespace", "total"])
def test_an_eviction_limit_spreads_the_work_over_passes(tainted, namespace, descheduler, scope):
    namespace.replica_set("web", placement={tainted: 3})

    runs = descheduler.converge(Policy(TAINTS, **{f"max_no_of_pods_to_evict_{scope}": 2}))

    assert [len(run.evictions) for run in runs] == [2, 1, 0]
    assert [refusal.reason for refusal in runs[0].refusals] == ["limit"]


def test_node_fit_spares_a_pod_with_nowhere_to_go(tainted, racks, namespace, descheduler):
    racks("a", "b", "b")
    namespace.replica_set("free", placement={tainted: 1})
    namespace.replica_set("bound", placement={tainted: 1}, node_selector={RACK: "a"})

    run = descheduler.run(Policy(TAINTS, DefaultEvictor(node_fit=True)))

    assert [eviction.workload for eviction in run.evictions] == ["free"]


def test_a_dry_run_names_its_victims_and_leaves_them(tainted, namespace, descheduler):
    web = namespace.replica_set("web", placement={tainted: 2})

    run = descheduler.run(Policy(TAINTS), dry_run=True)

    assert sorted(eviction.pod for eviction in run.evictions) == [pod.name for pod in web.pods()]
    assert len(web.created()) == 2
