"""Moving the embedded cluster's clock.

The control plane reads real time, so the times that it has stored are moved back instead. The clock
moves only while the cluster is at rest, and stops at each timer for the real components to react.
"""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from .._errors import InputError
from .._kube import kinds, limits
from .._kube.kinds import POD, Kind
from .._model.controllers import WorkloadState
from .._model.feasibility import tolerations_for
from .._model.messages import Reason, mentions, scheduler_message
from .._model.pods import is_probe
from .._objects import Obj, dig, epoch_seconds, name_of, timestamp, uid_of
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.settling import first_of
from .._sync.statuses import await_statuses
from .._sync.timers import Expiry, Timer, all_timers, delays, seconds_since, toleration_ends
from .._sync.view import View
from . import outage

MAX_SECONDS = 10 * 365 * 24 * 3600
_AGES = ("creationTimestamp", "startTime")
_TIMES = (
    *_AGES,
    *("deletionTimestamp", "completionTime", "startedAt", "finishedAt"),
    *("lastTransitionTime", "lastUpdateTime", "lastProbeTime"),
)
_USERS_TEXT = ("labels", "annotations")
_BINDING_SECONDS = 3  # a few of the volume controller's rounds


def shifted(obj: Obj, seconds: int, fields: Collection[str] = _TIMES) -> Obj:
    """A copy whose times lie that much earlier. A negative shift moves none into the future."""

    def shift(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: v if k in _USERS_TEXT else shift(k, v) for k, v in value.items()}
        if isinstance(value, list):
            return [shift(key, each) for each in value]
        if key not in fields or not value:
            return value
        moment = epoch_seconds(value) - seconds
        return timestamp(max(moment, 0) if seconds > 0 else min(moment, time.time()))

    return obj | {part: shift(part, obj[part]) for part in ("metadata", "status") if part in obj}


def _rewrite(scope: Scope, change: Callable[[Obj], Obj], stored: Obj) -> None:
    """Change an object in etcd, as the API would not let us, and lose nobody else's write."""
    store = scope.components("the simulated clock").store
    obj: Obj | None = stored
    while obj and uid_of(obj) == uid_of(stored) and not store.replace(change(obj)):
        obj = scope.api.find(scope.api.path_of(obj))


def _rewrite_pods(scope: Scope, change: Callable[[Obj], Obj], pods: Iterable[Obj]) -> None:
    """They are read anew, because the cache drops their managedFields."""
    stored = scope.api.each(scope.api.find, map(scope.api.path_of, pods))
    scope.api.each(partial(_rewrite, scope, change), filter(None, stored))


def _age(scope: Scope, kind: Kind, seconds: int, fields: Collection[str] = _TIMES) -> None:
    if seconds and scope.session.connection.cache[kind].all():
        stored = scope.api.get(kind.path())["items"]  # the cache drops their managedFields
        age = partial(_rewrite, scope, partial(shifted, seconds=seconds, fields=fields))
        scope.api.each(age, (kind.header | obj for obj in stored if not is_probe(obj)))


def mature(scope: Scope, seconds: int) -> None:
    """Make each pod that started less than that long ago older by as much. The clock stays."""
    view = scope.view
    started = ((pod, dig(pod, "status", "startTime")) for pod in view.own_pods())
    young = (pod for pod, stamp in started if stamp and seconds_since(view, stamp) <= seconds)
    _rewrite_pods(scope, partial(shifted, seconds=seconds), young)
    view.sync()


def _restore_ages_later(scope: Scope) -> None:
    """An outer scope's pods must not reach the next test a day older."""
    clock, before = scope.view.clock, scope.view.clock.aged

    def restore() -> None:
        for kind in (*kinds.CONTROLLERS, POD) if scope.session.is_usable() else ():
            _age(scope, kind, before - clock.aged, _AGES)
        clock.aged = before

    if scope.parent and not scope.has_aged:
        scope.has_aged = True
        scope.exits.callback(restore)


def _end_tolerations(scope: Scope, pods: Sequence[Obj]) -> None:
    """The taint controller's timers cannot be moved, so the pods lose what has run out."""
    view = scope.view

    def intolerant(pod: Obj) -> Obj:
        with view.cache.lock:
            taints = [taint for due, taint in toleration_ends(view, pod) if due <= view.clock.now]
        ended = [each for taint in taints for each in tolerations_for(pod, taint)]
        left = [each for each in pod["spec"].get("tolerations") or () if each not in ended]
        return pod | {"spec": pod["spec"] | {"tolerations": left}}

    for pod in pods:
        outage.restore_later(scope, pod)
    _rewrite_pods(scope, intolerant, pods)


def _expire(scope: Scope, timers: Sequence[Timer]) -> None:
    """End what no stored time decides."""

    def due(what: Expiry) -> list[Obj]:
        return list({uid_of(t.obj): t.obj for t in timers if t.what is what}.values())

    if nodes := due(Expiry.NODE_GRACE_PERIOD):
        outage.mark_unreachable(scope, nodes, "unreachable")
    if pods := due(Expiry.TOLERATION):
        _end_tolerations(scope, pods)
    scope.write.force_delete(due(Expiry.GRACE_PERIOD))
    if due(Expiry.BACK_OFF):  # which the Job controller keeps only in its memory
        scope.components("the simulated clock").restart_controllers()


def _await_volumes(view: View, goal: str) -> bool:
    """Whether a new pod was still waiting for its claim to be bound, which takes no simulated time."""

    def unbound() -> Iterator[str]:
        for pod in view.own_pods():
            age = seconds_since(view, pod["metadata"]["creationTimestamp"])
            if age < _BINDING_SECONDS and mentions(scheduler_message(pod), Reason.UNBOUND_CLAIM):
                yield f"{name_of(pod)} waits for its volume"

    if waits := any(unbound()):
        view.cache.wait(goal, lambda: first_of(unbound()))
    return waits


def _step(scope: Scope, end: float = math.inf) -> None:
    """Move the clock of a cluster at rest to its next timer, or to `end` if that comes first."""
    view, clock, goal = scope.view, scope.view.clock, limits.current().goal
    start, steps = clock.now, clock.steps
    if _await_volumes(view, goal):
        return
    with clock.lock:
        if clock.steps != steps:  # another thread has moved it, which may have been enough
            return
        await_consequences(view, goal)  # also of what other threads have done
        view.barrier()  # whatever follows may bring the scheduler a pod
        timers = all_timers(view)
        target = min([end, *(timer.due for timer in timers if timer.due > start)])
        if math.isinf(target):  # real time was quicker
            return
        seconds = int(target) - int(start)  # stored times are whole seconds
        _restore_ages_later(scope.innermost)
        for kind in kinds.CONTROLLERS:
            _age(scope, kind, seconds)
        # The first pod that is older may set off a new one, which must start at the new time.
        with view.cache.lock:
            view.history.move_clock(target)
        _age(scope, POD, seconds)
        clock.aged += seconds
        view.sync()
        scope.fleet("the simulated clock").prober.tick()
        _expire(scope, [timer for timer in timers if timer.due <= target])
        clock.steps += 1


def can_skip(view: View, workloads: Iterable[WorkloadState]) -> bool:
    """Whether one of these workloads waits for time to pass, and the call has real time left."""
    with view.cache.lock:
        return limits.current().left() > 0 and any(delays(view, workloads))


def skip_ahead(scope: Scope, workloads: Iterable[WorkloadState]) -> bool:
    """If one of these workloads waits for time, move a cluster at rest to its next timer."""
    if waits := can_skip(scope.view, workloads):
        _step(scope)
    return waits


def advance(scope: Scope, seconds: float, timeout: float | None = None) -> None:
    """Bring the cluster to where it stands that much later, at rest."""
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise TypeError(f"seconds is a number, not {seconds!r}")
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"seconds must be from 0 up to ten years, not {seconds!r}")
    scope.fleet("Cluster.advance()")
    view, goal = scope.view, f"{seconds:g} s to pass"
    start = view.clock.now
    with view.limited(goal, timeout, 4 * len(view.pods())) as limit:
        await_consequences(view, goal)
        while view.clock.now < start + seconds:
            if limit.left_for_us() <= 0:
                raise limit.exceeded(f"{view.clock.now - start:g} s have, and pods keep changing")
            _step(scope, start + seconds)
            await_consequences(view, goal)
        await_statuses(view)


def disconnect(scope: Scope, node: Obj, seconds: float) -> None:
    """Bring the cluster to where it stands that long after the node went silent."""
    view = scope.view
    if not view.keeps_time:
        outage.disconnect_nodes(scope, [node], seconds)
        return
    outage.silence(scope, [node], seconds)
    since = view.history.clock_at(view.changes.silent[name_of(node)])
    advance(scope, min(max(0, since + seconds - view.clock.now), MAX_SECONDS))
