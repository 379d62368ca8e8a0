"""RemoveDuplicates allows ceil(replicas / feasible nodes) pods on a node."""

import pytest

from pytest_k8s_sched.descheduler import Policy, RemoveDuplicates, allowed_duplicates

from ..specs import RACK, TAINT, WEIGHTLESS, counts, rack_affinity

pytestmark = [pytest.mark.workers(6), pytest.mark.proves("RemoveDuplicates")]
POLICY = Policy(RemoveDuplicates())


@pytest.fixture
def three_of_six(request, nodes, racks):
    """Closes the last three nodes in some way, and returns the pod arguments for it."""
    racks(*"aaabbb")
    for node in nodes[3:]:
        if request.param == "taint":
            node.taint(f"{TAINT}=yes:NoSchedule")
        elif request.param == "cordon":
            node.cordon()
    demands = {
        "selector": {"node_selector": {RACK: "a"}},
        "affinity": {"affinity": rack_affinity("a")},
    }
    return {"requests": WEIGHTLESS} | demands.get(request.param, {})


def start(nodes, *numbers):
    return dict(zip(nodes, numbers, strict=False))


@pytest.mark.parametrize("three_of_six", ["taint", "selector", "affinity"], indirect=True)
def test_a_crowded_node_is_thinned_to_its_share(
    three_of_six, balanced_nodes, namespace, descheduler
):
    web = namespace.replica_set("web", placement=start(balanced_nodes, 4, 1, 1), **three_of_six)
    share = allowed_duplicates(6, len(balanced_nodes.feasible_for(web)))

    runs = descheduler.converge(POLICY)

    assert [len(run.evictions) for run in runs] == [4 - share, 0] == [2, 0]
    assert counts(web, balanced_nodes) == [2, 2, 2, 0, 0, 0]


@pytest.mark.parametrize("three_of_six", ["taint", "selector", "affinity", "cordon"], indirect=True)
def test_closed_nodes_do_not_count_as_room(three_of_six, nodes, namespace, descheduler):
    web = namespace.replica_set("web", placement=start(nodes, 2, 2, 2), **three_of_six)
    namespace.replica_set("control", placement=start(nodes, 2), **three_of_six)

    run = descheduler.run(POLICY)

    assert [eviction.workload for eviction in run.evictions] == ["control"]
    assert counts(web, nodes) == [2, 2, 2, 0, 0, 0]


@pytest.mark.parametrize("numbers", [(4, 1, 1), (2, 2, 2)], ids=["4-1-1", "2-2-2"])
def test_usable_nodes_get_one_pod_each(balanced_nodes, namespace, descheduler, numbers):
    web = namespace.replica_set(
        "web", placement=start(balanced_nodes, *numbers), requests=WEIGHTLESS
    )

    runs = descheduler.converge(POLICY)

    assert [len(run.evictions) for run in runs] == [3, 0]
    assert counts(web, balanced_nodes) == [1] * 6
