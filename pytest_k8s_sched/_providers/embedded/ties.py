"""A scheduler extender that decides the scheduler's ties, and nothing else.

The scheduler runs with all its weights multiplied (see scheduler_config.py). The scores that are
given here then count only among nodes whose own scores are equal.
"""

import random
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._kube.connection import Connection
from ..._kube.kinds import CONTROLLERS, NODE, POD
from ..._model.controllers import replicas_of
from ..._model.labels import zone_of
from ..._model.pods import is_active, is_probe, node_of, workload_of
from ..._model.podspec import priority_of
from ..._model.resources.quantity import amounts
from ..._model.resources.requests import scored_requests
from ..._objects import (
    Obj,
    condition,
    controller_of,
    dig,
    grouped,
    labels_of,
    name_of,
    namespace_of,
    revision_of,
    uid_of,
)
from ..._tuning import Ties

_BINDING_SECONDS = 5  # only a Permit plugin, or a volume that never comes, takes longer


def by_togetherness(
    nodes: Sequence[Obj], replicas: Sequence[Obj], load: Mapping[str, int], *, is_last: bool
) -> list[str]:
    """The names of the nodes, ending with the one that would keep a workload's pods closest.

    `replicas` has the node of each pod that the workload has already. Where those do not decide,
    the zone wins that has the most nodes as empty as this one, because the next pods can follow.
    A workload's last pod leaves such a zone to other workloads.
    """
    zones = Counter(map(zone_of, replicas))
    labels = Counter(label for node in replicas for label in labels_of(node).items())
    closeness: dict[str, tuple[int, int, int]] = {}
    for zone, members in grouped(nodes, zone_of).items():
        loads = sorted(load.get(name_of(node), 0) for node in members)
        for node in members:
            shared = sum(labels[label] for label in labels.keys() & labels_of(node).items())
            peers = bisect_right(loads, load.get(name_of(node), 0))
            closeness[name_of(node)] = zones[zone], shared, -peers if is_last else peers
    return sorted(sorted(closeness, reverse=True), key=closeness.__getitem__)


def _workload_key(pod: Obj) -> object:
    """Equal for pods that are replicas of each other."""
    return controller_of(pod).get("uid") or (namespace_of(pod), *sorted(labels_of(pod).items()))


class _Placement(NamedTuple):
    """Where an active pod is, and how much of that node it takes."""

    workload: object
    node: str
    load: int  # its shares of CPU and memory, in millionths


class TieBreaker:
    """Answers the scheduler's `prioritize` and `preempt` calls."""

    def __init__(self, connection: Connection) -> None:
        self._cache, self._minor = connection.cache, connection.minor
        self._placements: dict[str, _Placement] = {}
        self._replicas: defaultdict[object, set[str]] = defaultdict(set)  # the UIDs in each
        self._load: Counter[str] = Counter()
        self.preemptors: set[str] | None = None  # if set, only the pods with these UIDs may preempt
        self.victims: dict[str, dict[str, list[Obj]]] = {}  # then, those of each pod on each node
        self.start("worst")
        with self._cache.lock:
            self._cache[POD].listeners.append(self._pod_changed)
            for pod in self._cache[POD].all():
                self._pod_changed(None, pod)

    def start(self, ties: Ties) -> None:
        """Let ties fall that way from now on. A seed gives the same draws after each start."""
        self._ties = ties
        self._draws: Counter[str] = Counter()  # for each workload
        self._last: Obj | None = None  # the pod that the scheduler has asked about last

    @property
    def was_asked(self) -> bool:
        """Whether any pod has had a choice of nodes since the start."""
        return self._last is not None

    def prioritize(self, arguments: Obj) -> list[Obj]:
        """A different score for each node that the pod fits on."""
        pod, names = arguments["Pod"], arguments["NodeNames"]
        rank = self._drawn if isinstance(self._ties, int) else self._by_togetherness
        order = rank(pod, names)
        if self._ties == "best":
            order.reverse()
        self._last = pod
        return [{"Host": name, "Score": score} for score, name in enumerate(order)]

    def preempt(self, arguments: Obj) -> Obj:
        """Of candidate nodes whose victims are alike, keep one. The scheduler judges the rest."""
        pod, victims = arguments["Pod"], arguments["NodeNameToVictims"]
        if self.preemptors is not None:
            self.victims[uid_of(pod)] = {node: each["Pods"] for node, each in victims.items()}
            if uid_of(pod) not in self.preemptors and not dig(pod, "status", "nominatedNodeName"):
                return {"NodeNameToMetaVictims": {}}

        def price(node: str) -> object:
            pods = victims[node]["Pods"]
            ranks = ((priority_of(each), dig(each, "status", "startTime")) for each in pods)
            return victims[node]["NumPDBViolations"], *ranks

        def by_uid(node: str) -> Obj:
            return victims[node] | {"Pods": [{"UID": uid_of(p)} for p in victims[node]["Pods"]]}  # type: ignore[no-any-return]

        kept = (alike[0] for alike in grouped(self._drawn(pod, list(victims)), price).values())
        return {"NodeNameToMetaVictims": {node: by_uid(node) for node in kept}}

    def _drawn(self, pod: Obj, names: Sequence[str]) -> list[str]:
        """A shuffle that does not depend on generated names, or on when other workloads ask."""
        workload, order = workload_of(pod), sorted(names)
        self._draws[workload] += 1
        random.Random(f"{self._ties}/{workload}/{self._draws[workload]}").shuffle(order)
        return order

    def _by_togetherness(self, pod: Obj, names: Sequence[str]) -> list[str]:
        def node(name: str) -> Obj:
            return self._cache[NODE].get(name) or {"metadata": {"name": name}}

        with self._cache.lock:
            self._cache.lock.wait_for(lambda: self._has_caught_up(pod), _BINDING_SECONDS)
            uids = self._replicas.get(_workload_key(pod), ())
            replicas = [node(self._placements[uid].node) for uid in uids]
            is_last = len(replicas) + 1 >= self._wanted(pod)
            return by_togetherness(list(map(node, names)), replicas, self._load, is_last=is_last)

    def _wanted(self, pod: Obj) -> int:
        """How many replicas its controller asks for."""
        reference = controller_of(pod)
        kinds = (kind for kind in CONTROLLERS if kind.name == reference.get("kind"))
        owners = (self._cache[kind].get(reference["name"], namespace_of(pod)) for kind in kinds)
        return max(map(replicas_of, filter(None, owners)), default=1)

    def _has_caught_up(self, pod: Obj) -> bool:
        """Whether our watch shows where the previous pod went, which the scheduler does not say."""
        pods, last = self._cache[POD], self._last
        if pods.revision < revision_of(pod):
            return False
        if not last or uid_of(last) == uid_of(pod):
            return True
        if not (now := pods.get(name_of(last), namespace_of(last))) or node_of(now):
            return True
        return revision_of(now) > revision_of(last) and bool(condition(now, "PodScheduled"))

    def _pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        uid = uid_of(new or old or {})
        node = node_of(new) if new and is_active(new) and not is_probe(new) else None
        if not node and (placement := self._placements.pop(uid, None)):
            self._load[placement.node] -= placement.load
            self._replicas[placement.workload].remove(uid)
            if not self._replicas[placement.workload]:
                del self._replicas[placement.workload]
        elif new and node and uid not in self._placements:
            offered = amounts(dig(self._cache[NODE].get(node), "status", "allocatable"))
            wanted = scored_requests(new, self._minor)
            load = sum(10**6 * wanted.get(r, 0) // (offered.get(r) or 1) for r in ("cpu", "memory"))
            self._placements[uid] = _Placement(_workload_key(new), node, load)
            self._load[node] += load
            self._replicas[_workload_key(new)].add(uid)
