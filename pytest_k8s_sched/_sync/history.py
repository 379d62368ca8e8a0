"""What happened to a test's pods and nodes, as the watches told it."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from .._model.nodes import differ
from .._model.pods import brief, is_active, is_finished, is_probe, node_of, verdict_of
from .._objects import Obj, condition, controller_of, is_terminating, name_of, namespace_of, uid_of

_CAUSES = {
    "PreemptionByScheduler": "preempted",
    "PreemptionByKubeScheduler": "preempted",
    "EvictionByEvictionAPI": "evicted",
    "DeletionByTaintManager": "evicted",
}


@dataclass(slots=True)
class Life:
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


class History:
    def __init__(self, namespaces: Collection[str]) -> None:
        self.lives: dict[str, Life] = {}
        self.moments: list[Moment] = []
        self.shrunk: set[str] = set()  # the controllers whose replica count was lowered
        self.last_opening = 0  # the last step that could have made room for a Pending pod
        self._namespaces = namespaces
        self._owners: dict[str, str] = {}
        self._step = 0
        self.start_clock()

    def start_clock(self) -> None:
        self._start = time.monotonic()

    def note(self, kind: str, text: str) -> None:
        self.moments.append(Moment(round(time.monotonic() - self._start, 3), kind, text))

    def opened(self) -> None:
        self._step += 1
        self.last_opening = self._step

    def descends(self, obj: Obj, roots: Collection[str]) -> bool:
        """Whether the object is, or is owned by, one of those with these UIDs."""
        uid, owner = uid_of(obj), controller_of(obj).get("uid", "")
        return uid in roots or owner in roots or self._owners.get(owner) in roots

    def controller_changed(self, old: Obj | None, new: Obj | None) -> None:
        if new and namespace_of(new) in self._namespaces:
            if owner := controller_of(new):
                self._owners[uid_of(new)] = owner["uid"]
            elif old and new["spec"].get("replicas", 0) < old["spec"].get("replicas", 0):
                self.shrunk.add(uid_of(new))

    def node_changed(self, old: Obj | None, new: Obj | None) -> None:
        if differ(old, new):
            self.opened()

    def pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        pod = new or old
        if not pod or namespace_of(pod) not in self._namespaces or is_probe(pod):
            return
        self._step += 1
        life = self.lives.get(uid_of(pod))
        if not life:
            life = self.lives[uid_of(pod)] = Life(pod, self._step, scheduled=not node_of(pod))
        life.pod, name, node = pod, name_of(pod), node_of(pod)
        if node and life.bound is None:
            life.bound = self.last_opening = self._step
            self.note("binding", f"{name} {'bound to' if life.scheduled else 'placed on'} {node}")
        elif (verdict := verdict_of(pod)) and not (old and verdict_of(old)):
            self.note("pending", f"{name}: {brief(verdict)}")
        if life.ended is None and not (new and is_active(pod)):
            life.ended = self.last_opening = self._step
            reason = condition(pod, "DisruptionTarget").get("reason", "")
            ended = "finished" if new and not is_terminating(pod) else "deleted"
            life.cause = _CAUSES.get(reason, ended)
            self.note(life.cause, f"{name} {life.cause}" + (f" on {node}" if node else ""))
        if life.gone is None and (not new or is_finished(pod)):
            life.gone = self.last_opening = self._step
