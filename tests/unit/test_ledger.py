import itertools

from hypothesis import given
from hypothesis import strategies as st

from pytest_k8s_sched._kube import paths
from pytest_k8s_sched._ledger import fields
from pytest_k8s_sched._ledger.journal import Journal

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.integers(0, 2) | st.lists(st.integers(0, 2), max_size=2),
    lambda inner: st.dictionaries(KEYS, inner),
    max_leaves=6,
)


def thing(spec):
    return {"kind": "Thing", "metadata": {"name": "x", "uid": "1"}, "spec": spec}


def merged(obj, patch):
    if not isinstance(patch, dict):
        return patch
    base = obj if isinstance(obj, dict) else {}
    both = base | {key: merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


@given(st.lists(st.dictionaries(KEYS, VALUES), min_size=2, max_size=4))
def test_undoing_each_difference_in_turn_gives_the_first_version(specs):
    versions = list(map(thing, specs))
    obj = versions[-1]
    for old, new in reversed(list(itertools.pairwise(versions))):
        entries = fields.changes(old, fields.difference(old, new), "/x")
        assert merged(old, fields.redo(old, entries)) == new
        obj = merged(obj, fields.undo(obj, entries))
    assert obj == versions[0]


@given(
    st.lists(
        st.tuples(st.sampled_from(["outer", "inner"]), st.integers(1, 99)), unique_by=lambda w: w[1]
    )
)
def test_interleaved_scopes_end_at_the_first_value(writes):
    journal, obj = Journal(), thing({"a": 0})
    for owner, value in writes:
        journal.record(fields.changes(obj, {("spec", "a"): value}, "/x"), owner)
        obj = thing({"a": value})

    for owner, left in (("inner", [0, *(v for o, v in writes if o == "outer")]), ("outer", [0])):
        entries = journal.of(owner)
        obj = merged(obj, fields.undo(obj, entries))
        journal.undone(entries)
        assert obj["spec"]["a"] == left[-1]


def test_paths_that_look_alike():
    def parts(path):
        target = paths.parse(path)
        return target.resource, target.namespace, target.name, target.subresource

    assert parts("/api/v1/namespaces/x") == ("namespaces", "", "x", "")
    assert parts("/api/v1/namespaces/x/finalize") == ("namespaces", "", "x", "finalize")
    assert parts("/api/v1/namespaces/x/pods") == ("pods", "x", "", "")
    assert parts("/apis/a.io/v1/namespaces/x/jobs/y/scale") == ("jobs.a.io", "x", "y", "scale")
    assert parts("/version") == ("", "", "", "")
