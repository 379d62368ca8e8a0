"""What will happen to the test's pods once enough time has passed, and when."""

import math
import time
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from .._kube.kinds import NODE
from .._model import versions
from .._model.controllers import WorkloadState, is_job_over, wanted_pods
from .._model.feasibility import no_execute_taints, seconds_tolerated, taint_text
from .._model.nodes import is_silent
from .._model.pods import is_active, is_stuck, lingers, node_of, phase_of
from .._objects import Obj, condition, controller_of, dig, epoch_seconds, holds, uid_of
from .view import View

_FIRST_BACK_OFF, _MAX_BACK_OFF = 10, 600  # the Job controller's


class Expiry(Enum):
    """What ends when a timer is due."""

    PROBE_DELAY = auto()
    MIN_READY_SECONDS = auto()
    BACK_OFF = auto()
    DEADLINE = auto()
    TOLERATION = auto()
    GRACE_PERIOD = auto()
    NODE_GRACE_PERIOD = auto()


class Timer(NamedTuple):
    """At `due` on the simulated clock, something ends for a pod, a Job or a node."""

    due: float
    what: Expiry
    obj: Obj


def is_attended(view: View, pod: Obj) -> bool:
    """Whether its kubelet is there to report on it."""
    node = view.host_of(pod)
    return bool(node and holds(node, "Ready") and not is_silent(node))


def seconds_since(view: View, stamp: str) -> float:
    """The age of a stored time. On another machine's cluster it may be a second too low."""
    now = time.time() if view.provider.fleet else view.api.transport.now()
    return now - epoch_seconds(stamp)


def job_end(job: Obj) -> Obj | None:
    """The condition with which the Job has reported its end, once its last pod had gone."""
    return next((condition(job, end) for end in ("Complete", "Failed") if holds(job, end)), None)


def job_time_left(view: View, job: Obj) -> float:
    """The seconds until activeDeadlineSeconds end it, or ttlSecondsAfterFinished delete it."""
    spec = job["spec"]
    if end := job_end(job):
        seconds, stamp = spec.get("ttlSecondsAfterFinished"), end.get("lastTransitionTime")
    elif spec.get("suspend") or is_job_over(job):
        return math.inf
    else:
        seconds, stamp = spec.get("activeDeadlineSeconds"), dig(job, "status", "startTime")
    return math.inf if seconds is None or not stamp else seconds - seconds_since(view, stamp)


def back_off_end(view: View, workload: WorkloadState) -> float | None:
    """When a Job replaces the pod that failed last, if it has counted that and is backing off."""
    job = workload.owner
    if job["kind"] != "Job" or not (counted := dig(job, "status", "failed")):
        return None
    if len(workload.active) >= wanted_pods(workload, ()):
        return None
    pods = [past for past in view.histories() if controller_of(past.pod).get("uid") == uid_of(job)]
    ended = sorted((past for past in pods if past.ended), key=lambda past: -(past.ended or 0))
    failed = [phase_of(past.pod) != "Succeeded" for past in ended]  # the last one first
    if not any(failed[:1]) or sum(failed) > counted:
        return None
    if max(past.born for past in pods) > (last := ended[0].ended or 0):
        return None
    seconds = min(_FIRST_BACK_OFF * 2 ** ([*failed, False].index(False) - 1), _MAX_BACK_OFF)
    return view.history.end_of(last, ended[0].ended_at, seconds)


def not_yet_available(view: View, workload: WorkloadState) -> Iterator[Timer]:
    """Its pods that are Ready, and have not been so for minReadySeconds."""
    for each in workload.sets or [workload]:
        seconds = each.owner["spec"].get("minReadySeconds")
        for pod in each.active if seconds else ():
            past = view.history.pods.get(uid_of(pod))
            since = past.readiness[-1] if past and len(past.readiness) % 2 else None
            if since and (due := view.history.end_of(*since, seconds)) is not None:
                yield Timer(due, Expiry.MIN_READY_SECONDS, pod)


def delays(view: View, workloads: Iterable[WorkloadState]) -> Iterator[Timer]:
    """The timers that keep these workloads from having all their pods available.

    A wait moves the clock only for one of these.
    """
    if not (fleet := view.provider.fleet) or fleet.clock.instant:
        return
    for workload in workloads:
        yield from not_yet_available(view, workload)
        if workload.is_fully_available:
            continue
        if (due := back_off_end(view, workload)) is not None:
            yield Timer(due, Expiry.BACK_OFF, workload.owner)
        for pod in workload.pods:
            if (due := fleet.prober.ready_at(pod)) is not None and is_attended(view, pod):
                yield Timer(due, Expiry.PROBE_DELAY, pod)


def toleration_ends(view: View, pod: Obj) -> Iterator[tuple[float, Obj]]:
    """For each NoExecute taint of its node, the time at which the pod no longer tolerates it."""
    name, past = node_of(pod) or "", view.history.pods.get(uid_of(pod))
    for taint in no_execute_taints(view.cache[NODE].get(name) or {}):
        since = max(view.changes.tainted[name][taint_text(taint)], (past and past.bound) or 0)
        yield view.history.clock_at(since) + seconds_tolerated(pod, taint), taint


def all_timers(view: View) -> list[Timer]:
    """Every timer of the embedded cluster that will ever be due."""
    with view.cache.lock:
        timers = [*delays(view, view.own_workloads()), *_deadlines(view)]
    return [timer for timer in timers if not math.isinf(timer.due)]


def _deadlines(view: View) -> Iterator[Timer]:
    history, fleet = view.history, view.provider.fleet
    for name, step in view.changes.silent.items():
        node = view.cache[NODE].get(name) or {}
        if condition(node, "Ready").get("status") != "Unknown":
            due = history.clock_at(step) + versions.node_monitor_grace_seconds(view.minor)
            yield Timer(due, Expiry.NODE_GRACE_PERIOD, node)
    for workload in view.workloads():
        if workload.owner["kind"] == "Job":
            left = job_time_left(view, workload.owner)
            if 0 < left < math.inf:
                yield Timer(view.clock.now + math.ceil(left), Expiry.DEADLINE, workload.owner)
        for pod in workload.pods:
            if is_active(pod) and node_of(pod) in view.changes.tainted:
                for due, _ in toleration_ends(view, pod):
                    yield Timer(due, Expiry.TOLERATION, pod)
            if not fleet or not is_attended(view, pod):
                continue
            if (deadline := fleet.prober.deadline(pod)) is not None:
                yield Timer(deadline, Expiry.DEADLINE, pod)
            if lingers(pod) and not is_stuck(pod) and (past := history.pods.get(uid_of(pod))):
                grace = pod["metadata"]["deletionGracePeriodSeconds"]
                yield Timer(history.clock_at(past.ended or 0) + grace, Expiry.GRACE_PERIOD, pod)
