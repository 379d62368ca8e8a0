"""What happened to a test's pods and nodes, as the watches told it."""

import threading
import time
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from .._model.messages import brief, is_unschedulable, scheduler_message
from .._model.pods import is_active, is_finished, is_probe, is_ready, node_of, phase_of
from .._objects import (
    Obj,
    condition,
    controller_of,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
)
from .._providers.embedded.clock import Clock
from .changes import Changes

# The reason that we give for an eviction, by that of the pod's DisruptionTarget condition.
_REASONS = {
    "PreemptionByScheduler": "preemption",
    "PreemptionByKubeScheduler": "preemption",
    "EvictionByEvictionAPI": "eviction",
    "DeletionByTaintManager": "taint",
    "DeletionByPodGC": "node loss",
    "TerminationByKubelet": "kubelet",
}
_CAUSES = {"preemption": "preempted", "eviction": "evicted", "taint": "evicted"}
_EVICTED = {
    "preemption": "was preempted by the scheduler",
    "eviction": "was evicted through the Eviction API",
    "drain": "was evicted by a drain",
    "descheduler": "was evicted by the descheduler",
    "taint": "was evicted for a NoExecute taint",
    "node loss": "was lost with its node",
    "kubelet": "was evicted by its kubelet",
}
THE_TEST = "the test"


@dataclass(slots=True)
class PodHistory:
    """What happened to one pod. The whole numbers are steps, which order all events of one test."""

    pod: Obj  # as last seen
    born: int
    scheduled: bool = False  # as opposed to created with a nodeName
    bound: int | None = None
    ended: int | None = None  # when it finished, or began to terminate
    ended_at: float = 0.0  # the same, in seconds
    cause: str = ""  # of its end: "finished", "deleted", "evicted" or "preempted"
    gone: int | None = None  # when it ceased to take up room
    disruption: str = ""  # our reason for the DisruptionTarget condition that it ended with
    remover: str = ""  # if we know better: the reason of an eviction, or THE_TEST
    # The steps and seconds at which it became Ready, and ceased to be, in turns.
    readiness: tuple[tuple[int, float], ...] = ()
    # The steps and seconds at which its owners changed, each with the pod as it was until then.
    handovers: tuple[tuple[int, float, Obj], ...] = ()

    def held_node_at(self, step: int) -> bool:
        """Whether it took up room on its node then."""
        return self.bound is not None and self.bound < step and (self.gone or step + 1) > step

    @property
    def has_met_scheduler(self) -> bool:
        """Whether a scheduler has bound it or refused it."""
        return self.scheduled and bool(self.bound or is_unschedulable(scheduler_message(self.pod)))

    @property
    def eviction(self) -> str:
        """Why it was evicted, if it was."""
        is_ours = self.remover in _EVICTED and self.cause not in ("", "finished")
        return self.remover if is_ours and self.disruption in ("", "eviction") else self.disruption

    def end(self) -> str:
        """How it ended, and who removed it."""
        owner = controller_of(self.pod)
        if self.eviction:
            how = _EVICTED[self.eviction]
        elif self.cause == "finished":
            how = "succeeded" if phase_of(self.pod) == "Succeeded" else "failed"
        elif self.remover:
            how = f"was deleted by {self.remover}"
        elif owner:
            how = f"was deleted, presumably by {owner['kind'].lower()}/{owner['name']}"
        else:
            how = "was deleted"
        return f"{name_of(self.pod)} on {node_of(self.pod) or 'no node'} {how}"


@dataclass(frozen=True, slots=True)
class ReadyCount:
    """How many pods were Ready after one of them had changed."""

    step: int
    seconds: float
    count: int
    past: PodHistory  # of the one that changed
    is_ready: bool

    def text(self) -> str:
        """What happened to that pod."""
        if self.step == self.past.ended:
            return self.past.end()
        how = "became Ready" if self.is_ready else "is no longer Ready"
        if any(step == self.step for step, *_ in self.past.handovers):
            how = "was adopted" if self.is_ready else "was given up by its controller"
        return f"{name_of(self.past.pod)} on {node_of(self.past.pod)} {how}"


def _turns(past: PodHistory, belongs: Callable[[Obj], bool]) -> Iterator[tuple[int, float, bool]]:
    """The steps and seconds at which the pod began to count as Ready, and ceased to."""
    counted = False
    for step, seconds in sorted([*past.readiness, *(each[:2] for each in past.handovers)]):
        ready = bisect_right(past.readiness, step, key=lambda turn: turn[0]) % 2 == 1
        pod = next((pod for until, _, pod in past.handovers if step < until), past.pod)
        if counted != (ready and belongs(pod)):
            yield step, seconds, (counted := not counted)


def ready_counts(
    pods: Iterable[PodHistory], belongs: Callable[[Obj], bool] = lambda pod: True
) -> list[ReadyCount]:
    """Each change to the number of these pods that are Ready, not terminating, and then belong."""
    changes = [(*turn, past) for past in pods for turn in _turns(past, belongs)]
    counts, count = [], 0
    for step, seconds, ready, past in sorted(changes, key=lambda change: change[0]):
        count += 1 if ready else -1
        counts.append(ReadyCount(step, seconds, count, past, ready))
    return counts


@dataclass(frozen=True, slots=True)
class Moment:
    """One line of a test's timeline."""

    seconds: float
    kind: str
    text: str


def _owners_of(obj: Obj) -> list[Obj]:
    return obj["metadata"].get("ownerReferences") or []


class History:
    """The pods of a test's namespaces, gone ones too, and a timeline of what happened."""

    def __init__(
        self,
        namespaces: Collection[str],
        changes: Changes,
        clock: Clock,
        fetch_owner: Callable[[Obj, str], Obj | None],
    ) -> None:
        self.pods: dict[str, PodHistory] = {}
        self.moments: list[Moment] = []
        self.shrunk: set[str] = set()  # the controllers whose replica count was lowered
        self._namespaces, self._changes, self._fetch_owner = namespaces, changes, fetch_owner
        self._owners: dict[str, list[Obj]] = {}
        self._successors: dict[str, str] = {}
        self._summed_up = False
        self._clock = clock
        self._jumps = [(0, clock.now)]  # the step at which the clock moved, and where to
        self.start_clock()

    def start_clock(self) -> None:
        """Count the timeline's seconds from now."""
        self._start = time.monotonic() + self._clock.now

    def seconds(self) -> float:
        """How long the test has run, with the time that it has skipped."""
        return round(time.monotonic() + self._clock.now - self._start, 3)

    def move_clock(self, to: float) -> None:
        """Skip time. All later steps take place at the new time."""
        if to > self._clock.now:
            self.note("time", f"{to - self._clock.now:g} s pass")
            self._clock.now = to
            self._jumps.append((self._changes.step(), to))

    def clock_at(self, step: int) -> float:
        """What the simulated clock showed at that step."""
        return self._jumps[bisect_right(self._jumps, step, key=lambda jump: jump[0]) - 1][1]

    def end_of(self, step: int, at: float, seconds: float) -> float | None:
        """When a controller's wait ends on the clock, if it has not yet, by the clock or really.

        The wait began at that step, which was `at` that many seconds into the test.
        """
        start = self.clock_at(step)
        real = self.seconds() - at - (self._clock.now - start)
        return None if self._clock.now >= start + seconds or real > seconds + 1 else start + seconds

    def blame(self, pods: Iterable[Obj], remover: str) -> None:
        """Say who removes these pods, which the watch does not tell."""
        for past in filter(None, map(self.pods.get, map(uid_of, pods))):
            past.remover = remover

    def note(self, kind: str, text: str) -> None:
        """Add a line to the timeline."""
        if not (self._summed_up and kind == "change"):
            self.moments.append(Moment(self.seconds(), kind, text))

    @contextmanager
    def one_change(self, text: str) -> Iterator[None]:
        """A block whose changes appear in the timeline as this one line."""
        self.note("change", text)
        self._summed_up = True
        try:
            yield
        finally:
            self._summed_up = False

    @contextmanager
    def chapter(self, lock: threading.Condition) -> Iterator[None]:
        """A block for an inner scope. Its timeline and its pods are forgotten at the end."""
        earlier = len(self.moments)
        try:
            yield
        finally:
            with lock:
                del self.moments[earlier:]
                kept = self.pods.items()
                self.pods = {u: e for u, e in kept if namespace_of(e.pod) in self._namespaces}

    def succeed(self, successors: Mapping[str, str]) -> None:
        """These objects were deleted in an inner scope, and are back with new UIDs."""
        self._successors |= successors

    def heir(self, uid: str) -> str:
        """The UID that the object has now."""
        return self.heir(self._successors[uid]) if uid in self._successors else uid

    def descends(self, obj: Obj, roots: Collection[str], *, fetch: bool = False) -> bool:
        """Whether the object is one of those with these UIDs, or is owned by one at any remove.

        `fetch` also follows owners of kinds that we do not watch, with one request for each.
        """
        if uid_of(obj) in roots:
            return True
        seen, references = set(), list(_owners_of(obj))
        for reference in references:
            if (uid := reference["uid"]) in roots:
                return True
            if fetch and uid not in self._owners:
                owner = self._fetch_owner(reference, namespace_of(obj))
                self._owners[uid] = _owners_of(owner) if owner and uid_of(owner) == uid else []
            if uid not in seen:
                seen.add(uid)
                references += self._owners.get(uid, ())
        return False

    def controller_changed(self, old: Obj | None, new: Obj | None) -> None:
        """The listener of the watches on controllers."""
        if new and namespace_of(new) in self._namespaces:
            self._owners[uid_of(new)] = _owners_of(new)
            fewer = old and new["spec"].get("replicas", 0) < old["spec"].get("replicas", 0)
            if fewer and not controller_of(new):
                self.shrunk.add(uid_of(new))

    def pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        """The listener of the watch on pods."""
        pod = new or old
        if not pod or namespace_of(pod) not in self._namespaces or is_probe(pod):
            return
        step = self._changes.step()
        past = self.pods.get(uid_of(pod))
        if not past:
            past = self.pods[uid_of(pod)] = PodHistory(pod, step, scheduled=not node_of(pod))
        if _owners_of(pod) != _owners_of(past.pod):
            past.handovers += ((step, self.seconds(), past.pod),)
        past.pod, name, node = pod, name_of(pod), node_of(pod)
        if node and past.bound is None:
            past.bound = self._changes.room = step
            self.note("binding", f"{name} {'bound to' if past.scheduled else 'placed on'} {node}")
        elif (message := scheduler_message(pod)) and not (old and scheduler_message(old)):
            self.note("pending", f"{name}: {brief(message)}")
        if past.ended is None and not (new and is_active(pod)):
            past.ended = self._changes.room = step
            past.ended_at = self.seconds()
            if holds(pod, "DisruptionTarget"):
                past.disruption = _REASONS.get(
                    condition(pod, "DisruptionTarget").get("reason", ""), ""
                )
            ended = "finished" if new and not is_terminating(pod) else "deleted"
            past.cause = _CAUSES.get(past.disruption, ended)
            self.note(past.cause, f"{name} {past.cause}" + (f" on {node}" if node else ""))
        if (past.ended is None and is_ready(pod)) != len(past.readiness) % 2:
            past.readiness += ((step, self.seconds()),)
        if past.gone is None and (not new or is_finished(pod)):
            past.gone = self._changes.room = step
