"""Pods that will stay as they are, though they look on their way, and the controllers behind them."""

from collections.abc import Callable, Sequence

from .._model.controllers import (
    WorkloadState,
    lacks_pods,
    next_move,
    refusal,
    replicas_of,
    shortfall,
)
from .._model.nodes import is_silent
from .._model.pods import is_finished, lingers, node_of, phase_of, rejection_of, volume_wait_of
from .._model.rollouts import ordinal_of, steps_past_unready_pods
from .._objects import Obj, dig, holds, is_terminating, title_of, uid_of
from .timers import back_off_end, not_yet_available
from .view import View


def is_parked(view: View, pod: Obj) -> bool:
    """Whether a bound pod stays Terminating or Pending until the test changes something."""
    if not (node := view.host_of(pod)):
        return bool(node_of(pod) and not is_terminating(pod) and phase_of(pod) == "Pending")
    if is_terminating(pod):
        has_grace = bool(pod["metadata"].get("deletionGracePeriodSeconds"))
        return has_grace and (lingers(pod) or is_silent(node))
    if phase_of(pod) != "Pending":
        return False
    if is_silent(node) or not holds(node, "Ready"):
        return True
    fleet = view.provider.fleet
    return bool(rejection_of(pod) or volume_wait_of(pod)) and (not fleet or fleet.holds(pod))


def _waits_for(workload: WorkloadState, leaving: Sequence[Obj]) -> bool:
    """Whether the controller does nothing while these pods of its are still there."""
    owner, spec = workload.owner, workload.owner["spec"]
    if is_terminating(owner):
        return not workload.active
    match owner["kind"]:
        case "StatefulSet" if spec.get("podManagementPolicy") == "OrderedReady":
            first = min(map(ordinal_of, leaving))
            before = sum(ordinal_of(pod) < first for pod in workload.active)
            return before >= min(first - (dig(spec, "ordinals", "start") or 0), replicas_of(owner))
        case "StatefulSet":
            return len(workload.active) + len(leaving) >= replicas_of(owner)
        case "Deployment":
            emptied = not any(replicas_of(each.owner) for each in workload.sets)
            return dig(spec, "strategy", "type") == "Recreate" and emptied and not workload.active
        case "Job":
            return bool(spec.get("podReplacementPolicy") == "Failed")
    return bool(owner["kind"] == "DaemonSet")


def _with_unready(workload: WorkloadState, uids: set[str]) -> WorkloadState:
    """The workload as its rollout sees it, for which a pod counts only once it is available."""

    def unready(pod: Obj) -> Obj:
        others = [each for each in pod["status"]["conditions"] if each["type"] != "Ready"]
        return pod | {"status": pod["status"] | {"conditions": others}}

    pods = [unready(pod) if uid_of(pod) in uids else pod for pod in workload.pods]
    return WorkloadState(workload.owner, pods, [_with_unready(s, uids) for s in workload.sets])


def move_of(
    view: View,
    workload: WorkloadState,
    nodes: Sequence[Obj],
    refused: Callable[[WorkloadState], object] = refusal,
) -> str | None:
    """`next_move`, but None also where the controller waits for a pod that will not go, or for time."""
    if view.keeps_time:
        if back_off_end(view, workload) is not None:
            return None
        if early := {uid_of(timer.obj) for timer in not_yet_available(view, workload)}:
            workload = _with_unready(workload, early)
    move = next_move(workload, nodes, refused)
    takes_time = not view.clock.instant or view.clock.start_seconds is not None
    if not move and takes_time and steps_past_unready_pods(workload, nodes):
        is_refused = lacks_pods(workload, nodes) and refused(workload)
        move = None if is_refused else shortfall(workload, nodes)
    if not move:
        return None
    if workload.owner["kind"] == "Job" and any(map(rejection_of, workload.pods)):
        return None  # it tries again after 10 s, then 20 s, until it fails
    leaving = [pod for pod in workload.pods if is_terminating(pod) and is_parked(view, pod)]
    return None if leaving and _waits_for(workload, leaving) else move


def _rejected_again(view: View, workload: WorkloadState) -> list[Obj]:
    """Its rejected pods since the last change that could help them, once those are a third round."""
    histories = view.histories()
    freed = (past.gone or 0 for past in histories if not rejection_of(past.pod))
    since = max([view.changes.nodes, *freed])
    newer = {uid_of(past.pod) for past in histories if past.born > since}
    for each in workload.sets or [workload]:
        missing = replicas_of(each.owner) - sum(phase_of(p) == "Running" for p in each.active)
        fresh = [pod for pod in each.pods if rejection_of(pod) and uid_of(pod) in newer]
        if 0 < 2 * missing < len(fresh):
            return fresh
    return []


def runaway(view: View, workload: WorkloadState) -> str | None:
    """The complaint about a controller that replaces, without end, pods which a kubelet rejects.

    A simulated kubelet stops it, by holding its newest pods Pending. A real one does not.
    """
    owner, rejected = workload.owner, list(filter(rejection_of, workload.pods))
    if not rejected or owner["kind"] in ("Pod", "Job"):
        return None
    culprits = [pod for pod in rejected if not is_finished(pod) and is_parked(view, pod)]
    if not view.provider.fleet:
        culprits += _rejected_again(view, workload)
    if not culprits:
        return None
    pod, node = culprits[-1], node_of(culprits[-1])
    leaving = (each for each in view.pods() if node_of(each) == node and is_terminating(each))
    if not all(is_parked(view, each) for each in leaving):  # so it may fit in a moment
        return None
    cure = "The scheduler does not check that: change the pod, or keep it off such nodes"
    if dig(owner, "spec", "template", "spec", "nodeName"):
        cure = (
            "Its nodeName bypasses the scheduler: use a nodeSelector, or make the pod fit that node"
        )
    return (
        f"{title_of(owner)} replaces rejected pods without end. The kubelet of {node} says "
        f"{pod['status']['reason']}: {rejection_of(pod)}. {cure}"
    )
