"""Waiting for what a test's actions have set off, so that no later read misses it.

For each component, the watch cache shows whether it owes a reaction. While none does, this costs
no request. What waits for time to pass, such as a toleration, is not owed yet.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

from .._errors import SchedWarning, WaitTimeout
from .._kube import kinds
from .._kube.kinds import NODE
from .._model.controllers import (
    WorkloadState,
    adopts,
    is_job_over,
    selector_of,
    shortfall,
    wanted_pods,
)
from .._model.feasibility import mismatch, no_execute_taints, seconds_tolerated, taint_text
from .._model.health import restarts_of
from .._model.labels import JOB_TRACKING, selects
from .._model.nodes import is_simulated, mirrors_lag
from .._model.pods import is_active, is_finished, node_of
from .._objects import (
    Obj,
    controller_of,
    dig,
    finalizers_of,
    holds,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    title_of,
    uid_of,
)
from .autoscalers import await_autoscalers
from .rest import runaway
from .settling import awaits_victims, first_of, is_restless, settle
from .timers import back_off_end, is_attended, job_end, job_time_left, not_yet_available
from .view import View

_OWNERS = {(kind.api_version, kind.name): kind for kind in kinds.CONTROLLERS}
_PROMPT_EXIT = 5  # seconds. A real pod that takes longer to stop counts as one that lingers.


def _taint_evictions(view: View, pod: Obj) -> Iterator[str]:
    if node_of(pod) in view.changes.tainted and is_active(pod):
        for taint in no_execute_taints(view.host_of(pod) or {}):
            if seconds_tolerated(pod, taint) <= 0:
                yield f"{name_of(pod)} is yet to be evicted for the taint {taint_text(taint)}"


def _gate_is_unheeded(pod: Obj) -> bool:
    gates = pod["spec"].get("readinessGates")
    if not gates or not is_active(pod) or not holds(pod, "ContainersReady"):
        return False
    is_open = all(holds(pod, gate["conditionType"]) for gate in gates)
    return is_open != holds(pod, "Ready")


def _job_reactions(view: View, workload: WorkloadState) -> Iterator[str]:
    job, spec = workload.owner, workload.owner["spec"]
    for pod in workload.pods:
        if is_finished(pod) and JOB_TRACKING in finalizers_of(pod):
            yield f"{title_of(job)} has yet to count {name_of(pod)}"
    if job_time_left(view, job) <= 0 and not is_terminating(job):
        yield f"{title_of(job)} has yet to end, though its time is over"
    if all(map(is_finished, workload.pods)) and not job_end(job):
        has_run = workload.pods and spec["parallelism"] and not spec.get("suspend")
        if (has_run and not wanted_pods(workload, ())) or is_job_over(job):
            yield f"{title_of(job)} has yet to report its end"
    restarts = sum(map(restarts_of, workload.active))
    counts = spec["template"]["spec"]["restartPolicy"] == "OnFailure" and not is_job_over(job)
    if counts and restarts >= max(1, spec["backoffLimit"]):
        yield f"{title_of(job)} has yet to fail for its restarts"


def _ownership(view: View, workload: WorkloadState) -> Iterator[str]:
    """What the garbage collector deletes, and the pods that a controller adopts or gives up."""
    owner, namespace = workload.owner, namespace_of(workload.owner)
    above = controller_of(owner)
    kind = _OWNERS.get((above.get("apiVersion", ""), above.get("kind", "")))
    if kind and not is_terminating(owner) and len(owner["metadata"]["ownerReferences"]) == 1:
        yield f"{title_of(owner)} has yet to go with {kind.name.lower()}/{above['name']}"
    if not (view.changes.outsiders or "pods" in view.written):
        return
    if owner["kind"] == "Pod":
        for other in view.cache[kinds.REPLICA_SET].all(namespace) if is_active(owner) else ():
            if adopts(other, owner) and not is_terminating(other):
                yield f"{title_of(other)} has yet to adopt {name_of(owner)}"
        return
    for each in workload.sets or [workload]:
        for pod in each.active:
            if not selects(selector_of(each.owner), labels_of(pod)):
                yield f"{title_of(each.owner)} has yet to give up {name_of(pod)}"


def _reactions(view: View, workload: WorkloadState) -> Iterator[str]:
    """What is owed even to a workload that has all its pods."""
    owner, fleet = workload.owner, view.provider.fleet
    yield from _ownership(view, workload)
    if owner["kind"] == "Job":
        yield from _job_reactions(view, workload)
    for pod in workload.pods:
        yield from _taint_evictions(view, pod)
        is_behind = _gate_is_unheeded(pod) or (fleet and fleet.prober.owes(pod))
        if is_behind and is_attended(view, pod):
            yield f"the kubelet has yet to report on {name_of(pod)}"
        if owner["kind"] == "DaemonSet" and is_active(pod):
            node = view.host_of(pod)
            if node and mismatch(node, owner["spec"]["template"]):
                yield f"{title_of(owner)} has yet to take {name_of(pod)} off {name_of(node)}"


def _is_moving(view: View, workload: WorkloadState, pod: Obj) -> bool:
    """Whether the scheduler or a kubelet is about to change the pod."""
    if not is_restless(view, pod):
        return False
    if not (name := node_of(pod)):
        served = (*view.provider.profiles, *view.schedulers.answering)
        is_served = is_active(pod) and pod["spec"]["schedulerName"] in served
        return is_served and not awaits_victims(view, pod, partial(_is_real, view))
    if not _is_real(view, pod):
        return True
    # A real kubelet takes its time, so it counts only where something else waits for it.
    if is_terminating(pod):
        past = view.history.pods.get(uid_of(pod))
        is_recent = bool(past and view.history.seconds() < past.ended_at + _PROMPT_EXIT)
        is_prompt = is_recent or pod["metadata"].get("deletionGracePeriodSeconds") == 1
        waiting = (p for p in view.own_pods() if is_active(p) and not node_of(p))
        return is_prompt and any(dig(p, "status", "nominatedNodeName") != name for p in waiting)
    return not dig(pod, "status", "startTime") or bool(shortfall(workload, view.nodes()))


def _is_real(view: View, pod: Obj) -> bool:
    """Whether its node has a real kubelet."""
    node = view.host_of(pod)
    return bool(node and not is_simulated(node))


def _cannot_rest(view: View, workload: WorkloadState) -> bool:
    """Whether its controller never ends, or waits for a time that we cannot skip."""
    if runaway(view, workload):
        return True
    if view.keeps_time:
        return False
    return back_off_end(view, workload) is not None or any(not_yet_available(view, workload))


def _patiently(view: View, goal: str, wait: Callable[[float], object]) -> bool:
    """Whether the wait ended. A component that stays silent for long gets a warning instead."""
    with view.limited(goal, None, len(view.history.pods)) as limit:
        while True:
            before = view.progress()
            try:
                wait(view.provider.wait_limit / 2)  # more than the scheduler's longest back-off
                return True
            except WaitTimeout as error:
                if limit.left() <= 0:
                    raise
                if before == view.progress():
                    text = f"{error}. The test goes on, and may miss what follows from that."
                    warnings.warn(text, SchedWarning, stacklevel=2)
                    return False


def await_consequences(view: View, goal: str = "what the test has set off") -> None:
    """Return once no component owes the test's own pods a reaction."""

    def select() -> list[WorkloadState]:
        own = (w for w in view.own_workloads() if view.unanswered.get(uid_of(w.owner)) is not w)
        return [each for each in own if each.is_fully_available or not _cannot_rest(view, each)]

    def reactions() -> Iterator[str]:
        if view.changes.outsiders and not view.provider.shared:  # our own edits wait for that
            for node in filter(mirrors_lag, view.cache[NODE].all()):
                yield f"the node controller has yet to update the taints of {name_of(node)}"
        for workload in select():
            yield from _reactions(view, workload)

    def wait(seconds: float) -> None:
        moving = partial(_is_moving, view)
        while True:
            settle(view, goal, select, seconds, moving=moving, also=lambda: first_of(reactions()))
            with view.limited(goal, seconds):
                if await_autoscalers(view):
                    return

    if not _patiently(view, goal, wait):
        with view.cache.lock:
            for each in select():
                if not each.is_fully_available or any(_reactions(view, each)):
                    view.unanswered[uid_of(each.owner)] = each
