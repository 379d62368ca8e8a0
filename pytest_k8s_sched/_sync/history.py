"""What happened to a test's pods and nodes, as the watches told it."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from .._model.messages import brief, scheduler_message
from .._model.pods import is_active, is_finished, is_probe, node_of
from .._objects import Obj, condition, controller_of, is_terminating, name_of, namespace_of, uid_of
from .changes import Changes

_CAUSES = {
    "PreemptionByScheduler": "preempted",
    "PreemptionByKubeScheduler": "preempted",
    "EvictionByEvictionAPI": "evicted",
    "DeletionByTaintManager": "evicted",
}


@dataclass(slots=True)
class PodHistory:
    """One pod's story. The numbers order all steps of one test."""

    pod: Obj  # as last seen
    born: int
    scheduled: bool = False  # as opposed to created with a nodeName
    bound: int | None = None
    ended: int | None = None
    cause: str = ""
    gone: int | None = None

    def held_node_at(self, step: int) -> bool:
        return self.bound is not None and self.bound < step and (self.gone or step + 1) > step


@dataclass(frozen=True, slots=True)
class Moment:
    seconds: float
    kind: str
    text: str


def _owners_of(obj: Obj) -> list[Obj]:
    return obj["metadata"].get("ownerReferences") or []


class History:
    def __init__(
        self,
        namespaces: Collection[str],
        changes: Changes,
        fetch_owner: Callable[[Obj, str], Obj | None],
    ) -> None:
        self.pods: dict[str, PodHistory] = {}
        self.moments: list[Moment] = []
        self.shrunk: set[str] = set()  # the controllers whose replica count was lowered
        self._namespaces, self._changes, self._fetch_owner = namespaces, changes, fetch_owner
        self._owners: dict[str, list[Obj]] = {}
        self._successors: dict[str, str] = {}
        self._summed_up = False
        self.start_clock()

    def start_clock(self) -> None:
        self._start = time.monotonic()

    def note(self, kind: str, text: str) -> None:
        if not (self._summed_up and kind == "change"):
            self.moments.append(Moment(round(time.monotonic() - self._start, 3), kind, text))

    @contextmanager
    def one_change(self, text: str) -> Iterator[None]:
        """Stands for all the changes that are noted inside."""
        self.note("change", text)
        self._summed_up = True
        try:
            yield
        finally:
            self._summed_up = False

    @contextmanager
    def chapter(self, lock: threading.Condition) -> Iterator[None]:
        """An inner scope, whose story goes with it."""
        told = len(self.moments)
        try:
            yield
        finally:
            with lock:
                del self.moments[told:]
                kept = self.pods.items()
                self.pods = {u: e for u, e in kept if namespace_of(e.pod) in self._namespaces}

    def succeed(self, successors: Mapping[str, str]) -> None:
        """These objects were deleted in an inner scope, and are back with new UIDs."""
        self._successors |= successors

    def heir(self, uid: str) -> str:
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
        if new and namespace_of(new) in self._namespaces:
            self._owners[uid_of(new)] = _owners_of(new)
            fewer = old and new["spec"].get("replicas", 0) < old["spec"].get("replicas", 0)
            if fewer and not controller_of(new):
                self.shrunk.add(uid_of(new))

    def pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        pod = new or old
        if not pod or namespace_of(pod) not in self._namespaces or is_probe(pod):
            return
        step = self._changes.step()
        past = self.pods.get(uid_of(pod))
        if not past:
            past = self.pods[uid_of(pod)] = PodHistory(pod, step, scheduled=not node_of(pod))
        past.pod, name, node = pod, name_of(pod), node_of(pod)
        if node and past.bound is None:
            past.bound = self._changes.room = step
            self.note("binding", f"{name} {'bound to' if past.scheduled else 'placed on'} {node}")
        elif (verdict := scheduler_message(pod)) and not (old and scheduler_message(old)):
            self.note("pending", f"{name}: {brief(verdict)}")
        if past.ended is None and not (new and is_active(pod)):
            past.ended = self._changes.room = step
            reason = condition(pod, "DisruptionTarget").get("reason", "")
            ended = "finished" if new and not is_terminating(pod) else "deleted"
            past.cause = _CAUSES.get(reason, ended)
            self.note(past.cause, f"{name} {past.cause}" + (f" on {node}" if node else ""))
        if past.gone is None and (not new or is_finished(pod)):
            past.gone = self._changes.room = step
