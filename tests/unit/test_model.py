import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity
from support import node, pod

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._ledger import fields
from pytest_k8s_sched._model.feasibility import distinct, parse_taint
from pytest_k8s_sched._model.resources import balance
from pytest_k8s_sched._model.resources.quantity import amount
from pytest_k8s_sched._model.resources.requests import usage
from pytest_k8s_sched._model.spread import census
from pytest_k8s_sched._model.victims import evicted_by
from pytest_k8s_sched.descheduler import allowed_duplicates, feasible_nodes, fewest_evictions


@given(st.integers(0, 10**6), st.sampled_from(["", "m", "k", "M", "Ki", "Mi", "Gi", "e2", ".5"]))
def test_quantities_agree_with_the_official_client(number, unit):
    assert amount("cpu", f"{number}{unit}") == parse_quantity(f"{number}{unit}") * 1000


def test_quantities_round_up():
    assert (amount("cpu", "0.1m"), amount("cpu", 0.3), amount("memory", "1500m")) == (1, 300, 2)


@pytest.mark.parametrize("text", ["1K", "NaN", "", "1 Gi", "1e99999", "4GB"])
def test_what_the_server_refuses_is_no_quantity(text):
    with pytest.raises(SchedError, match="is not a quantity"):
        amount("memory", text)


@pytest.mark.parametrize("text", ["key", "key=value", ":NoSchedule", "key=value:Never"])
def test_a_bad_taint_shows_the_form(text):
    with pytest.raises(SchedError, match="key=value:Effect"):
        parse_taint(text)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=4), st.integers(1, 3))
def test_fewest_evictions_equals_a_full_search(counts, max_skew):
    ends = itertools.product(range(max(counts) + 1), repeat=len(counts))
    valid = (end for end in ends if sum(end) == sum(counts) and max(end) - min(end) <= max_skew)

    best = min(sum(max(0, a - b) for a, b in zip(counts, end, strict=True)) for end in valid)

    assert fewest_evictions(counts, max_skew) == best


@given(st.integers(1, 500), st.integers(1, 50))
def test_allowed_duplicates_is_the_least_share_that_holds_all(replicas, nodes):
    share = allowed_duplicates(replicas, nodes)
    assert share * nodes >= replicas > (share - 1) * nodes


@given(st.randoms(use_true_random=False))
def test_equal_demands_are_judged_once_in_any_order(rng):
    def shuffled(items):
        return rng.sample(items, len(items))

    def one(name):
        terms = [
            {
                "matchExpressions": shuffled(
                    [{"key": k, "operator": "In", "values": shuffled(["1", "2"])} for k in keys]
                )
            }
            for keys in ("ab", "cd")
        ]
        required = {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": shuffled(terms)}
        }
        tolerations = shuffled([{"key": key, "operator": "Exists"} for key in "xyz"])
        return pod(name, affinity={"nodeAffinity": required}, tolerations=tolerations)

    assert len(distinct([one("a"), pod("plain"), one("b"), one("c")])) == 2


def test_feasible_nodes_of_a_set_is_the_union():
    nodes = [node("a", {"k": "a"}), node("b", {"k": "b"}), node("c")]
    pods = [pod("1", nodeSelector={"k": "a"}), pod("2", nodeSelector={"k": "b"})]
    assert feasible_nodes(pods, nodes) == ["a", "b"]


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=30))
def test_a_census_counts_every_pod_and_every_usable_domain(homes):
    nodes = [node(name, {"zone": name}) for name in "abc"]
    pods = [pod(f"p{index}", nodeName=home) for index, home in enumerate(homes)]
    assert census(pods, nodes, "zone").spread.counts == {name: homes.count(name) for name in "abc"}


def with_fillers(nodes, pods, minor):
    plan = balance.plan(usage(nodes, pods, minor))
    for name, containers in plan.items():
        filler = pod("filler", nodeName=name)
        filler["spec"]["containers"] = [
            {"name": "c", "resources": {"requests": r}} for r in containers
        ]
        pods = [*pods, filler]
    return pods


@given(st.integers(), st.booleans(), st.sampled_from([29, 34]))
def test_a_plan_levels_both_views_and_needs_no_second_round(seed, equal, minor):
    rng = random.Random(seed)
    sizes = [8 if equal else rng.choice([4, 8, 24]) for _ in range(rng.randint(1, 6))]
    nodes = [node(f"n{i}", cpu=str(size), memory=f"{4 * size}Gi") for i, size in enumerate(sizes)]
    choices = [{}, {"cpu": "150m"}, {"memory": "300Mi"}, {"cpu": "0", "memory": "1Gi"}]
    pods = [
        pod("p", nodeName=f"n{index}", requests=rng.choice(choices))
        for index in range(len(nodes))
        for _ in range(rng.randint(0, 6))
    ]

    pods = with_fillers(nodes, pods, minor)

    after = usage(nodes, pods, minor).values()
    true = [each.fraction(resource) for each in after for resource in ("cpu", "memory")]
    assert max(true) - min(true) < 0.001
    for resource in ("cpu", "memory"):
        scored = [each.scored.get(resource, 0) / each.allocatable[resource] for each in after]
        assert max(scored) - min(scored) <= (0 if equal else 0.026)  # one container on 4 CPUs
    assert balance.plan(usage(nodes, pods, minor)) == {}


def test_a_node_without_a_free_pod_slot_is_named():
    nodes = [node("busy"), node("crammed", pods="1")]
    pods = [pod("a", nodeName="busy", requests={"cpu": "4"}), pod("b", nodeName="crammed")]
    with pytest.raises(SchedError, match="crammed already holds its limit of 1 pods"):
        balance.plan(usage(nodes, pods, 34))


def merged(target, patch):
    if not isinstance(patch, dict):
        return patch
    result = dict(target or {}) | {
        key: merged((target or {}).get(key), value) for key, value in patch.items()
    }
    return {key: value for key, value in result.items() if value is not None}


def taint_edit(key, value):
    return ("spec", "taints", key, "NoSchedule"), value and {
        "key": key,
        "effect": "NoSchedule",
        "value": value,
    }


EDITS = st.lists(
    st.builds(taint_edit, st.sampled_from("abc"), st.sampled_from([None, "1", "2"]))
    | st.tuples(
        st.tuples(st.just("metadata"), st.just("labels"), st.sampled_from("abc")),
        st.sampled_from([None, "", "2"]),
    )
    | st.tuples(st.just(("spec", "unschedulable")), st.sampled_from([None, True])),
    max_size=8,
)


@given(EDITS, st.booleans())
def test_undo_restores_a_node_exactly_even_if_the_last_change_never_happened(edits, crashed):
    original = node("n", {"a": "1", "z": "1"}, [taint_edit(key, "1")[1] for key in "abz"])
    original["metadata"]["uid"] = "u"
    current, journal = original, []
    for number, (field, value) in enumerate(edits, 1):
        entries = fields.changes(current, {field: value})
        journal += entries
        if not (crashed and number == len(edits)):
            current = merged(current, fields.redo(current, entries))

    assert merged(current, fields.undo(current, journal)) == original


def test_undo_leaves_later_changes_and_replaced_nodes_alone():
    original = node("n")
    original["metadata"]["uid"] = "u"
    journal = fields.changes(original, {("metadata", "labels", key): "ours" for key in "ab"})
    later = merged(original, {"metadata": {"labels": {"a": "ours", "b": "theirs"}}})

    assert fields.undo(later, journal) == {"metadata": {"labels": {"a": None}}}
    assert fields.undo(merged(later, {"metadata": {"uid": "other"}}), journal) == {}


@pytest.mark.parametrize(
    ("seconds", "is_evicted"),
    [([], True), ([None], False), ([0], True), ([60, None], True), ([None, 60], False)],
)
def test_the_first_toleration_that_fits_decides_whether_a_taint_evicts(seconds, is_evicted):
    limits = [{} if each is None else {"tolerationSeconds": each} for each in seconds]
    resident = pod("a", tolerations=[{"operator": "Exists", **each} for each in limits])

    assert bool(evicted_by(parse_taint("a:NoExecute"), [resident])) is is_evicted
