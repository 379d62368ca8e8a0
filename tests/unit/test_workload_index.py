"""The index of pods and their owners, against grouping them all anew."""

import threading
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from pytest_k8s_sched._kube.kinds import POD
from pytest_k8s_sched._model.controllers import group_by_owner
from pytest_k8s_sched._objects import labels_of, uid_of
from pytest_k8s_sched._sync.workload_index import WorkloadIndex

KINDS = {"d": "Deployment", "r": "ReplicaSet", "p": "Pod"}
OWNERS = {"d": [None], "r": [None, "d0", "d1"], "p": [None, "r0", "r1", "d0", "p0"]}
steps = st.tuples(st.sampled_from("drp"), st.integers(0, 1), st.integers(0, 59), st.booleans())


class Cache:
    def __init__(self):
        self.lock, self.listeners = threading.Condition(), []

    def __getitem__(self, kind):
        return SimpleNamespace(listeners=self.listeners if kind is POD else [], all=list)


def shape(found):
    return {uid_of(f.owner): (f.owner, sorted(f.pods, key=uid_of), shape(f.sets)) for f in found}


@given(st.lists(steps, min_size=10, max_size=40))
def test_it_follows_any_events(events):
    cache, live = Cache(), {}
    index = WorkloadIndex(cache)
    for letter, number, choice, looks in events:
        uid, owner = f"{letter}{number}", OWNERS[letter][choice % len(OWNERS[letter])]
        metadata = {"uid": uid, "namespace": "n", "labels": {"app": str(choice % 2)}}
        metadata["ownerReferences"] = [{"uid": owner, "controller": True}] * bool(owner)
        old, new = live.pop(uid, None), {"kind": KINDS[letter], "metadata": metadata}
        if not old or choice < 40:
            live[uid] = new
        cache.listeners[0](old, live.get(uid))
        if looks:
            pods = [each for each in live.values() if each["kind"] == "Pod"]
            owners = [each for each in live.values() if each["kind"] != "Pod"]
            assert shape(index.all("n")) == shape(group_by_owner(owners, pods))
            selected = index.selected("n", {"matchLabels": {"app": "1"}})
            assert sorted(map(uid_of, selected)) == sorted(
                uid_of(pod) for pod in pods if labels_of(pod)["app"] == "1"
            )
