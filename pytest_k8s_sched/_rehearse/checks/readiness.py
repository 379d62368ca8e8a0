"""How many pods of each workload were Ready while a disruption lasted."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..._model.controllers import WorkloadState, min_available
from ..._model.pods import is_tied_to_node
from ..._model.state import ClusterState
from ..._objects import Obj, controller_of, uid_of
from ..findings import label_of
from .disruption import Disruption
from .pods import serving, wanted_of


class PodChange(NamedTuple):
    """That many seconds into a disruption, a pod became Ready (1), ceased to be (-1), or neither."""

    pod: Obj
    seconds: int
    change: int


@dataclass(frozen=True)
class Effect:
    """The Ready pods of one workload through a disruption. Pods that are not Ready do not serve."""

    workload: str
    wanted: int
    before: int
    # The seconds into the disruption at which the number changed, each with the new number.
    counts: Sequence[tuple[int, int]] = ()

    def at(self, seconds: int) -> int:
        """How many were Ready at that time."""
        earlier = (count for since, count in reversed(self.counts) if since <= seconds)
        return next(earlier, self.before)

    @property
    def fewest(self) -> int:
        """How many were Ready at the worst moment."""
        return min([self.before, *(count for _, count in self.counts)])

    @property
    def after(self) -> int:
        """How many were Ready in the end."""
        return self.counts[-1][1] if self.counts else self.before

    @property
    def seconds(self) -> int | None:
        """For how long in all it had only its fewest. None if it still has in the end."""
        if self.after == self.fewest < self.before:
            return None
        spans = pairwise(self.counts)
        return sum(end - start for (start, count), (end, _) in spans if count == self.fewest)


def can_move(workload: WorkloadState) -> bool:
    """Whether its pods should go elsewhere when their node does, unlike a DaemonSet's."""
    return workload.owner["kind"] != "DaemonSet" and not any(map(is_tied_to_node, workload.pods))


def owner_finder(*states: ClusterState) -> Callable[[Obj], Obj]:
    """A function from a pod to its top controller, or to itself if it has none.

    It also serves for a pod that came and went between these states.
    """
    by_uid = {
        uid_of(member.owner): workload.owner
        for state in states
        for workload in state.workloads
        for member in (workload, *workload.sets)
    }
    return lambda pod: by_uid.get(controller_of(pod).get("uid", ""), pod)


def undisturbed(state: ClusterState) -> dict[str, Effect]:
    """The Ready pods of each workload that has not ended, when nothing happens."""
    found = (
        Effect(label_of(w.owner), wanted_of(state, w), len(serving(w)))
        for w in state.workloads
        if w.active or w.owner["kind"] not in ("Pod", "Job")
    )
    return {each.workload: each for each in found}


def effects(
    before: ClusterState, after: ClusterState, disruption: Disruption, changes: Iterable[PodChange]
) -> list[Effect]:
    """The effect on each workload that the disruption touched.

    Whatever happens in one second happens at once, so the order of events within it has no bearing.
    """
    owner_of, by_owner = owner_finder(before, after), defaultdict[str, Counter[int]](Counter)
    for pod, seconds, change in changes:
        by_owner[uid_of(owner_of(pod))][seconds] += change
    found = []
    for workload in (each for each in before.workloads if uid_of(each.owner) in by_owner):
        name, ready = label_of(workload.owner), len(serving(workload))
        # A daemon serves its own node, so nobody misses it when that node has gone.
        if can_move(workload) or name in disruption.restarted or min_available(workload.owner):
            steps = sorted(each for each in by_owner[uid_of(workload.owner)].items() if each[1])
            totals = (ready + total for total in accumulate(change for _, change in steps))
            counts = list(zip((seconds for seconds, _ in steps), totals, strict=True))
            found.append(Effect(name, wanted_of(before, workload), ready, counts))
    return sorted(found, key=lambda each: each.workload)
