"""Policies that evict for ever, because the scheduler puts the pod straight back."""

import pytest

from pytest_k8s_sched import HOSTNAME
from pytest_k8s_sched.descheduler import (
    DefaultEvictor,
    EvictionLoop,
    HighNodeUtilization,
    Policy,
    RemoveDuplicates,
    SoftTopologyAndDuplicates,
)

from ..specs import PREFERRED, RACK, WEIGHTLESS, WIDGET, counts, rack_affinity, spread

PACKING = Policy(HighNodeUtilization(thresholds={WIDGET: 20}))
MOST_ALLOCATED = {"scoringStrategy": {"type": "MostAllocated"}}


@pytest.mark.proves("RemoveDuplicates")
def test_duplicates_loop_until_a_full_node_has_room(balanced_nodes, namespace, descheduler):
    first, second, full = balanced_nodes
    for node in balanced_nodes:
        node.add_resource(WIDGET, 4)
    hog = namespace.pod("hog", node=full, requests={WIDGET: 4} | WEIGHTLESS)
    hog.wait_running()
    web = namespace.replica_set(
        "web", placement={first: 2, second: 1}, requests={WIDGET: 1} | WEIGHTLESS
    )
    policy = Policy(RemoveDuplicates(), DefaultEvictor(node_fit=True))

    with pytest.raises(EvictionLoop, match=r"RemoveDuplicates +web"):
        descheduler.converge(policy, max_passes=3)

    hog.delete()
    descheduler.converge(policy)
    assert counts(web, balanced_nodes) == [1, 1, 1]


@pytest.mark.proves("RemoveDuplicates")
@pytest.mark.workers(2)
def test_duplicates_loop_against_a_preference_until_it_is_dropped(
    balanced_nodes, racks, namespace, descheduler
):
    racks("fast", "slow")
    fast = balanced_nodes[0]
    web = namespace.replica_set(
        "web", placement={fast: 2}, affinity=rack_affinity("fast", PREFERRED)
    )

    with pytest.raises(EvictionLoop, match=f"web +{fast.name} +{fast.name}"):
        descheduler.converge(Policy(RemoveDuplicates()), max_passes=3)

    web.update(affinity=None)
    descheduler.converge(Policy(RemoveDuplicates()))
    assert counts(web, balanced_nodes) == [1, 1]


@pytest.fixture
def straggler(balanced_nodes, namespace):
    """One small pod on an almost empty node, beside a node that is half full."""
    empty, half_full = balanced_nodes
    for node in balanced_nodes:
        node.add_resource(WIDGET, 10)
    half_full.load(cpu=0.4, memory=0.4)
    namespace.pod("resident", node=half_full, requests={WIDGET: 5}).wait_running()
    # Turns off built-in spreading, which may count the evicted pod for a moment longer.
    unspread = spread(HOSTNAME, {"app": "nothing"}, "ScheduleAnyway")
    return namespace.replica_set(
        "web", placement={empty: 1}, requests={WIDGET: 1}, topology_spread_constraints=unspread
    )


@pytest.mark.proves("HighNodeUtilization")
@pytest.mark.workers(2)
def test_packing_loops_against_a_scheduler_that_spreads(straggler, descheduler):
    with pytest.raises(EvictionLoop, match=r"HighNodeUtilization +web"):
        descheduler.converge(PACKING, max_passes=3)


@pytest.mark.proves("HighNodeUtilization")
@pytest.mark.workers(2)
@pytest.mark.scheduler(
    {"profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": MOST_ALLOCATED}]}]}
)
def test_packing_settles_with_a_scheduler_that_packs(straggler, nodes, descheduler):
    runs = descheduler.converge(PACKING)

    assert [len(run.evictions) for run in runs] == [1, 0]
    assert counts(straggler, nodes) == [0, 1]


@pytest.mark.proves("RemoveDuplicates")
def test_soft_topology_loops_until_each_set_has_its_own_selector(
    balanced_nodes, racks, namespace, descheduler
):
    racks("a", "a", "b")
    first, second, third = balanced_nodes
    starts = {"ua": {third: 2}, "ub": {first: 1, second: 1}, "uc": {second: 1, third: 1}}
    shared = spread(RACK, {"group": "u"}, "ScheduleAnyway")
    sets = {
        name: namespace.replica_set(
            name, placement=start, labels={"group": "u"}, topology_spread_constraints=shared
        )
        for name, start in starts.items()
    }

    with pytest.raises(EvictionLoop, match=r"RemoveDuplicates +ua"):
        descheduler.converge(SoftTopologyAndDuplicates(), max_passes=3)

    for name, each in sets.items():
        each.update(topology_spread_constraints=spread(RACK, {"app": name}, "ScheduleAnyway"))
        each.restart()
    descheduler.converge(SoftTopologyAndDuplicates())
    assert [counts(each, balanced_nodes)[2] for each in sets.values()] == [1, 1, 1]
