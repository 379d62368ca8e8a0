"""The pure parts of causes and cures, against brute force and a JSON Patch library."""

from copy import deepcopy
from itertools import combinations
from types import SimpleNamespace

import jsonpatch
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_k8s_sched._explain.conflicts import left_by, smallest
from pytest_k8s_sched._explain.words import near
from pytest_k8s_sched._rehearse.cures.json_patch import Unpatchable, change

NODES = list("abcdef")
KEYS = st.sampled_from(["spec", "a/b", "c~d"])
TREES = st.recursive(
    st.integers(1, 3), lambda each: st.dictionaries(KEYS, each) | st.lists(each, max_size=2)
)


@given(st.lists(st.sets(st.sampled_from(NODES), max_size=4), min_size=3, max_size=20))
def test_a_conflict_shuts_out_every_node_and_has_no_filter_to_spare(sets):
    sets.append(set(NODES).difference(*sets))
    filters = [SimpleNamespace(rejected=each, number=number) for number, each in enumerate(sets)]

    found = smallest(filters, NODES)

    assert left_by(found, NODES) == []
    assert all(left_by(rest, NODES) for rest in combinations(found, len(found) - 1))
    if len(filters) <= 16:
        assert all(left_by(fewer, NODES) for fewer in combinations(filters, min(len(found) - 1, 3)))


@given(
    st.dictionaries(KEYS, TREES),
    st.lists(KEYS | st.just(0), max_size=2),
    KEYS,
    st.none() | TREES,
    st.booleans(),
)
def test_a_change_equals_its_patch(data, middle, first, value, appends):
    before = deepcopy(data)
    try:
        operation = change(data, (first, *middle, *["-"] * appends), value)
    except Unpatchable:
        assert data == before
        assume(False)
    assert jsonpatch.apply_patch(before, [operation] if operation else []) == data


@pytest.mark.parametrize(
    ("word", "known", "meant"),
    [
        ("SSD", ["hdd", "ssd"], "ssd"),
        (
            "zone",
            ["kubernetes.io/os", "topology.kubernetes.io/zone"],
            "topology.kubernetes.io/zone",
        ),
        ("nvidia.com/gpus", ["nvidia.com/gpu"], "nvidia.com/gpu"),
        ("node.kubernetes.io/pool", ["node.kubernetes.io/arch"], None),
    ],
)
def test_a_near_match(word, known, meant):
    assert near(word, known) == meant
