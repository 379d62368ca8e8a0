"""The part of the simulated kubelet that depends on time: probes, crash loops and deadlines.

It follows only the pods that are slow, unhealthy or have a deadline. All calls hold the cache's lock.
"""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from ...._model.health import (
    CRASH_LOOP,
    READY,
    UNREADY,
    health_of,
    restarts_of,
    seconds_until_ready,
)
from ...._model.pods import is_active, phase_of
from ...._objects import Obj, uid_of
from ..clock import Clock, Stopwatch
from . import pod_status

_FIRST_BACK_OFF, _MAX_BACK_OFF = 10, 300
_TICK = 0.25  # real seconds. Pods that are due within one are served together.


def restarts_after(seconds: float) -> int:
    """How often a kubelet has restarted a container that began to crash that long ago."""
    count, back_off = 1, _FIRST_BACK_OFF
    while back_off < _MAX_BACK_OFF and seconds >= back_off:
        count, seconds, back_off = count + 1, seconds - back_off, back_off * 2
    return count + int(seconds // _MAX_BACK_OFF)


@dataclass
class _FollowedPod:
    """A pod whose status depends on time, with the stopwatches for that."""

    pod: Obj
    age: Stopwatch
    starting: Stopwatch | None  # since its containers last started, until its probes have passed
    crashing: tuple[float, int] | None = None  # since when, and its restarts before that


class HealthProber:
    """Says what a running pod's status should be at this time."""

    def __init__(
        self, clock: Clock, lock: threading.Condition, sync: Callable[[Obj], None]
    ) -> None:
        """`sync` is called for each pod that it follows, whenever time has passed."""
        self._clock, self._lock, self._sync = clock, lock, sync
        self._followed: dict[str, _FollowedPod] = {}
        self._alarm: tuple[float, threading.Timer] | None = None

    def follows(self, pod: Obj) -> bool:
        """Whether the pod's readiness is for the prober to say."""
        return uid_of(pod) in self._followed

    def ready_at(self, pod: Obj) -> float | None:
        """The time on the clock at which its probes will pass, if that is yet to come."""
        run = self._followed.get(uid_of(pod))
        if run and run.starting and self._is_starting(run, pod) and not health_of(pod):
            end = run.starting.start + self._delay(pod)
            return None if math.isinf(end) else end
        return None

    def deadline(self, pod: Obj) -> float | None:
        """The time on the clock at which its activeDeadlineSeconds end."""
        run, seconds = self._followed.get(uid_of(pod)), self._lifetime(pod)
        return run.age.start + seconds if run and not math.isinf(seconds) else None

    def start(self, pod: Obj) -> None:
        """Its containers start, or start again."""
        if self._delay(pod) or restarts_of(pod) or self._is_special(pod):
            self._follow(pod).starting = Stopwatch(self._clock)
            self._wake_in(self._delay(pod))

    def update(self, old: Obj | None, pod: Obj) -> None:
        """Take note of a change to a bound pod."""
        if not is_active(pod):
            self.forget(pod)
            return
        if phase_of(pod) != "Running":
            return
        if old and restarts_of(pod) > restarts_of(old) and health_of(pod) != CRASH_LOOP:
            self.start(pod)
        if not (self.follows(pod) or self._is_special(pod)):
            return
        run = self._follow(pod)
        if health_of(pod) != CRASH_LOOP:
            run.crashing = None
        if health_of(pod) == READY:
            run.starting = None
        if not (self._is_starting(run, pod) or self._is_special(pod) or self.owes(pod)):
            self.forget(pod)

    def forget(self, pod: Obj) -> None:
        """Follow it no longer."""
        self._followed.pop(uid_of(pod), None)

    def keep_only(self, uids: set[str]) -> None:
        """Forget the pods that went while the kubelet was stopped."""
        self._followed = {uid: run for uid, run in self._followed.items() if uid in uids}

    def status(self, pod: Obj) -> Obj:
        """The change to its status that is due. It is empty for a pod that is not followed."""
        if not (run := self._followed.get(uid_of(pod))) or phase_of(pod) != "Running":
            return {}
        if run.age.has_reached(self._lifetime(pod)):
            return pod_status.overdue(pod)
        if (health := health_of(pod)) == CRASH_LOOP:
            since, before = run.crashing = run.crashing or (self._clock.now, restarts_of(pod))
            return pod_status.crashing(pod, before + restarts_after(self._clock.now - since))
        starting = not health and self._is_starting(run, pod)
        return pod_status.probed(pod, passes=health != UNREADY and not starting)

    def owes(self, pod: Obj) -> bool:
        """Whether its status is behind the time."""
        return bool(due := self.status(pod)) and pod_status.updated(pod, due) != pod

    def tick(self) -> None:
        """Time has passed."""
        with self._lock:
            for run in list(self._followed.values()):
                self._sync(run.pod)

    def close(self) -> None:
        """Stop its timer."""
        if self._alarm:
            self._alarm[1].cancel()
            self._alarm = None

    def _delay(self, pod: Obj) -> float:
        if (least := self._clock.start_seconds) is None and self._clock.instant:
            return 0
        return max(least or 0, seconds_until_ready(pod))

    def _is_starting(self, run: _FollowedPod, pod: Obj) -> bool:
        return bool(run.starting and not run.starting.has_reached(self._delay(pod)))

    def _lifetime(self, pod: Obj) -> float:
        return (not self._clock.instant and pod["spec"].get("activeDeadlineSeconds")) or math.inf

    def _is_special(self, pod: Obj) -> bool:
        return bool(health_of(pod)) or not math.isinf(self._lifetime(pod))

    def _follow(self, pod: Obj) -> _FollowedPod:
        if not (run := self._followed.get(uid_of(pod))):
            run = self._followed[uid_of(pod)] = _FollowedPod(pod, Stopwatch(self._clock), None)
            self._wake_in(self._lifetime(pod))
        run.pod = pod
        return run

    def _wake_in(self, seconds: float) -> None:
        """Real time passes too, for a client that does not move the clock."""
        if self._clock.instant:
            return
        when = time.monotonic() + seconds + _TICK
        if 0 < seconds < threading.TIMEOUT_MAX and not (self._alarm and self._alarm[0] <= when):
            self.close()
            timer = threading.Timer(seconds + _TICK, self._wake)
            timer.name, timer.daemon = "k8s-sched-prober", True
            self._alarm = when, timer
            timer.start()

    def _wake(self) -> None:
        with self._lock:
            self.close()
            now = time.monotonic()
            self.tick()
            ends = [run.age.real_start + self._lifetime(run.pod) for run in self._followed.values()]
            for run in self._followed.values():
                if run.starting:
                    ends.append(run.starting.real_start + self._delay(run.pod))
            self._wake_in(min((end - now for end in ends if end > now), default=0))
