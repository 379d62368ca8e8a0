"""The ranking of tied nodes, and shortages that move, without a cluster."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import node

from pytest_k8s_sched._errors import InputError
from pytest_k8s_sched._model.labels import HOSTNAME, ZONE
from pytest_k8s_sched._providers.embedded.ties import by_togetherness
from pytest_k8s_sched._providers.scheduler_config import with_own_score, with_tie_breaker
from pytest_k8s_sched._rehearse.findings import PLACEMENT, Step
from pytest_k8s_sched._rehearse.gate.shortages import Short, Shortages

NODES = {
    name: node(name, {HOSTNAME: name, ZONE: name[0]}) for name in ["a1", "b1", "b2", "c1", "c2"]
}


def ranked(load, *, is_last):
    return by_togetherness(list(NODES.values()), [], load, is_last=is_last)[::-1]


def test_a_first_replica_goes_where_the_next_can_follow():
    assert ranked({}, is_last=False)[0] == "b1"
    order = ranked({"b2": 1}, is_last=False)
    assert order.index("c1") < order.index("b1")


def test_a_single_pod_leaves_equal_nodes_of_one_zone_to_the_next_workload():
    assert ranked({}, is_last=True)[0] == "a1"


@given(st.permutations(list(NODES)), st.lists(st.sampled_from(list(NODES)), min_size=1))
def test_the_zone_with_most_replicas_wins_in_any_order_of_nodes(names, replicas):
    placed = [NODES[name] for name in replicas]
    order = by_togetherness([NODES[name] for name in names], placed, {}, is_last=False)

    assert order == by_togetherness(list(NODES.values()), placed, {}, is_last=False)
    counts = [sum(each[0] == name[0] for each in replicas) for name in order]
    assert counts == sorted(counts)


@given(st.integers(-2000, 2000), st.integers(0, 9999))
def test_no_rank_changes_the_score_in_the_log(own, rank):
    line = '"Calculated node\'s final score for pod" pod="a/b" node="n" score={}\n'
    assert with_own_score(line.format(own * 100_000 + rank * 10)) == line.format(own)


def test_a_weight_that_would_overflow_is_refused():
    plugins = {"multiPoint": {"enabled": [{"name": "Huge", "weight": 30_000}]}}
    with pytest.raises(InputError, match="Huge has the weight 30000"):
        with_tie_breaker({}, {"profiles": [{"plugins": plugins}]}, "https://127.0.0.1", "ca")


def shortages(*shorts, requested=0, step=Step("zone", "a")):  # noqa: B008
    figures = {"allocatable": {"cpu": 100}, "requested": {"cpu": requested}}
    found = [Short(name, step, pods, {"cpu": cpu}) for name, pods, cpu in shorts]
    return Shortages(found, {"total": figures})


@pytest.mark.parametrize(
    ("now", "moved_from"),
    [
        (shortages(("b", 1, 2)), "a"),
        (shortages(("b", 2, 1)), "a"),  # smaller pods
        (shortages(("b", 1, 2), requested=1), "a"),
        (shortages(("b", 1, 3)), "a"),  # a larger pod, in an input that asks for no more
        (shortages(("b", 1, 3), requested=1), None),
        (shortages(("b", 2, 2)), None),
        (shortages(("a", 1, 2), ("b", 1, 2)), None),
        (shortages(("a", 1, 2)), None),
    ],
)
def test_a_shortage_has_moved_only_if_it_is_no_larger(now, moved_from):
    assert now.moved_from(shortages(("a", 1, 2)), "zone") == moved_from


def test_a_shortage_in_a_trial_does_not_excuse_one_at_rest():
    now = shortages(("b", 1, 2), step=PLACEMENT)
    assert now.moved_from(shortages(("a", 1, 2)), PLACEMENT.kind) is None
