"""Pods contend for an extended resource, so that nobody else's pod can be a victim."""

import pytest
from kubernetes.client import ApiException, SchedulingV1Api

from ..specs import RACK, WIDGET, budget, spread

proves_preemption = pytest.mark.proves("DefaultPreemption")
one_worker = pytest.mark.workers(1)


@pytest.fixture
def claim(cluster):
    """Builder arguments for a pod with a priority and some widgets."""
    classes = {}

    def arguments(priority, widgets):
        if isinstance(priority, int) and priority not in classes:
            classes[priority] = cluster.priority_class(f"p{priority}", priority)
        return {
            "priority_class_name": classes.get(priority, priority),
            "requests": {WIDGET: widgets},
        }

    return arguments


@proves_preemption
@pytest.mark.parametrize("preemptor", [1000, "system-cluster-critical"])
@pytest.mark.parametrize("workers", [pytest.param(n, marks=pytest.mark.workers(n)) for n in (1, 3)])
def test_only_the_lowest_priority_pod_is_preempted(nodes, namespace, claim, preemptor, workers):
    for node in nodes:
        node.add_resource(WIDGET, 5)
    low = namespace.pod("low", node=nodes[0], **claim(1, 2))
    low.wait_running()
    others = namespace.replica_set("others", 2 * workers - 1, **claim(100, 2))
    before = others.wait_running()

    high = namespace.pod("high", **claim(preemptor, 2))

    assert high.wait_scheduled()[0].node == nodes[0].name
    low.wait_gone()
    assert others.pods() == before


@proves_preemption
@one_worker
def test_a_victim_carries_the_disruption_target_condition(nodes, namespace, claim):
    nodes[0].add_resource(WIDGET, 1)
    victim = namespace.pod("victim", **claim(1, 1))
    victim.wait_running()[0].patch({"metadata": {"finalizers": ["example.com/hold"]}})

    namespace.pod("high", **claim(1000, 1)).wait_scheduled()

    conditions = {each["type"]: each for each in victim.pods()[0].raw["status"]["conditions"]}
    assert conditions["DisruptionTarget"]["reason"] == "PreemptionByScheduler"


@proves_preemption
@pytest.mark.workers(2)
def test_preemption_respects_a_hard_spread_constraint(cluster, nodes, racks, namespace, claim):
    racks("a", "b")
    for node in nodes:
        node.add_resource(WIDGET, 10)
    group = {"group": "all"}
    namespace.pod("high", node=nodes[0], labels=group, **claim(1000, 9)).wait_running()
    low = [namespace.pod(f"low-{i}", node=nodes[1], labels=group, **claim(1, 3)) for i in range(3)]
    for pod in low:
        pod.wait_running()

    constraints = spread(RACK, group)
    namespace.pod(
        "medium", labels=group, topology_spread_constraints=constraints, **claim(100, 3)
    ).wait_scheduled()

    # One victim would make room. The second restores the skew.
    cluster.wait_stable()
    assert sorted(pod.name.split("-")[0] for pod in namespace.pods()) == ["high", "low", "medium"]


@proves_preemption
@one_worker
def test_preempted_replicas_are_replaced_and_stay_pending(nodes, namespace, claim):
    nodes[0].add_resource(WIDGET, 1000)
    sizes = {1: 200, 2: 300, 3: 450}
    sets = [namespace.replica_set(f"p{p}", 1, **claim(p, size)) for p, size in sizes.items()]
    for each in sets:
        each.wait_running()

    namespace.pod("top", **claim(4, 500)).wait_scheduled()

    assert sets[0].wait_unschedulable(WIDGET)
    assert sets[1].wait_unschedulable(WIDGET)
    assert [len(each.created()) for each in sets] == [2, 2, 1]


@proves_preemption
@one_worker
def test_victims_under_an_exhausted_budget_are_spared(nodes, namespace, claim):
    nodes[0].add_resource(WIDGET, 4)
    guarded = namespace.replica_set("guarded", 2, **claim(1, 1))  # the cheaper victims
    before = guarded.wait_running()
    others = [namespace.pod(f"other-{index}", **claim(2, 1)) for index in range(2)]
    for pod in others:
        pod.wait_running()
    namespace.apply(budget("guarded", minAvailable=2))

    namespace.pod("high", **claim(1000, 2)).wait_scheduled()

    assert guarded.pods() == before
    for pod in others:
        pod.wait_gone()


@proves_preemption
@one_worker
def test_a_class_that_never_preempts_waits(cluster, nodes, namespace, claim):
    nodes[0].add_resource(WIDGET, 1)
    low = namespace.pod("low", **claim(1, 1))
    before = low.wait_running()
    polite_class = cluster.priority_class("polite", 500, preemption_policy="Never")

    polite = namespace.pod("polite", **claim(polite_class, 1))
    assert polite.wait_unschedulable(WIDGET)
    assert low.wait_running() == before

    assert namespace.pod("control", **claim(1000, 1)).wait_scheduled()
    low.wait_gone()


def test_only_the_description_of_a_priority_class_can_change(cluster):
    name, api = cluster.priority_class("fixed", 7), SchedulingV1Api(cluster.api)

    with pytest.raises(ApiException, match="may not be changed"):
        api.patch_priority_class(name, {"value": 8})
    changed = api.patch_priority_class(name, {"description": "new"})

    assert (changed.value, changed.description) == (7, "new")
