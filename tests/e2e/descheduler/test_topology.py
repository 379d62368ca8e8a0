import pytest

from pytest_k8s_sched import assert_spread
from pytest_k8s_sched.descheduler import (
    Policy,
    RemovePodsViolatingTopologySpreadConstraint,
    SoftTopologyAndDuplicates,
    fewest_evictions,
)

from ..specs import RACK, WEIGHTLESS, counts, spread

pytestmark = pytest.mark.proves("RemovePodsViolatingTopologySpreadConstraint")


@pytest.fixture
def two_node_sets(racks, cordoned_node, balanced_nodes, namespace):
    """Three ReplicaSets of two, each spread softly over the racks of the two open nodes."""
    racks("a", "b", "b")
    sets = [
        namespace.replica_set(
            name,
            replicas=2,
            requests=WEIGHTLESS,
            topology_spread_constraints=spread(RACK, {"app": name}, "ScheduleAnyway"),
        )
        for name in ("ua", "ub", "uc")
    ]
    assert [counts(each, balanced_nodes) for each in sets] == [[1, 1, 0]] * 3
    return sets


def test_soft_topology_and_duplicates(
    two_node_sets, cordoned_node, racks, nodes, namespace, descheduler
):
    cordoned_node.uncordon()
    racks("a", "a", "b")
    before = [assert_spread(each, by=RACK, max_skew=9).counts for each in two_node_sets]

    first, second = (
        descheduler.run(SoftTopologyAndDuplicates()),
        descheduler.run(SoftTopologyAndDuplicates()),
    )

    assert len(first.evictions) == sum(fewest_evictions(each, max_skew=1) for each in before) == 3
    assert second.evictions == []
    assert [counts(each, nodes)[2] for each in two_node_sets] == [1, 1, 1]
    told = [
        event["regarding"]["name"]
        for event in namespace.events()
        if event.get("action") == "Descheduled"
    ]
    assert sorted(told) == sorted(eviction.pod for eviction in first.evictions)


def test_a_hard_constraint_is_restored_with_the_fewest_evictions(
    nodes, racks, namespace, descheduler
):
    racks("a", "b", "c")
    hard = spread(RACK, {"app": "web"})
    web = namespace.replica_set(
        "web", placement={nodes[0]: 5, nodes[1]: 1}, topology_spread_constraints=hard
    )

    runs = descheduler.converge(Policy(RemovePodsViolatingTopologySpreadConstraint()))

    assert sum(len(run.evictions) for run in runs) == fewest_evictions([5, 1, 0], max_skew=1) == 3
    assert_spread(web, by=RACK, max_skew=0)


def test_soft_constraints_are_left_alone_by_default(nodes, racks, namespace, descheduler):
    racks("a", "b", "c")
    for name, when in (("hard", "DoNotSchedule"), ("soft", "ScheduleAnyway")):
        constraints = spread(RACK, {"app": name}, when)
        namespace.replica_set(
            name, placement={nodes[0]: 3}, topology_spread_constraints=constraints
        )

    run = descheduler.run(Policy(RemovePodsViolatingTopologySpreadConstraint()))

    assert {eviction.workload for eviction in run.evictions} == {"hard"}
