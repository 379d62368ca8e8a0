"""What state a pod is in. `podspec` reads what it asks for."""

from collections.abc import Iterable, Iterator

from .._objects import (
    Obj,
    annotations_of,
    condition,
    controller_of,
    dig,
    finalizers_of,
    holds,
    labels_of,
    name_of,
)
from .labels import FIXED, HELD, LINGER, PROBE, STUCK, TEMPLATE_HASH
from .messages import NO_SANDBOX, REJECTED, RUNS_AS_ROOT, brief, scheduler_message


def node_of(pod: Obj) -> str | None:
    """The name of the node that it is bound to."""
    return pod["spec"].get("nodeName") or None


def phase_of(pod: Obj) -> str:
    """Pending, Running, Succeeded, Failed or Unknown."""
    return (pod.get("status") or {}).get("phase") or "Unknown"


def is_finished(pod: Obj) -> bool:
    """Whether all its containers have ended for good."""
    return phase_of(pod) in ("Succeeded", "Failed")


def is_active(pod: Obj) -> bool:
    """Whether controllers and spread constraints count the pod."""
    return "deletionTimestamp" not in pod["metadata"] and not is_finished(pod)


def is_ready(pod: Obj) -> bool:
    """Whether it runs, and has the Ready condition."""
    return phase_of(pod) == "Running" and holds(pod, "Ready")


def is_probe(pod: Obj) -> bool:
    """Whether it is one of the pods with which we ask the control plane. Tests never see those."""
    return PROBE in labels_of(pod)


def is_held(pod: Obj) -> bool:
    """Whether it is a twin's pod that waits for its turn at the scheduler."""
    return HELD in labels_of(pod)


def given_labels(pod: Obj) -> dict[str, str]:
    """Its labels, without the one that holds it."""
    return {key: value for key, value in labels_of(pod).items() if key != HELD}


def is_tied_to_node(pod: Obj) -> bool:
    """Whether it is a DaemonSet's or a static pod. Those are not drained, and do not move."""
    return controller_of(pod).get("kind") in ("DaemonSet", "Node") or FIXED in annotations_of(pod)


def is_movable(pod: Obj) -> bool:
    """Whether it is active, and needs another node if its own goes."""
    return is_active(pod) and not is_tied_to_node(pod)


def lingers(pod: Obj) -> bool:
    """Whether it is terminating, and takes its time."""
    grace = pod["metadata"].get("deletionGracePeriodSeconds") or 0
    # The scheduler of 1.29 writes the preemptor's phase over its victim's.
    runs = phase_of(pod) == "Running" or (holds(pod, "DisruptionTarget") and not is_finished(pod))
    return LINGER in annotations_of(pod) and grace > 1 and (runs or is_stuck(pod))


def is_stuck(pod: Obj) -> bool:
    """Whether it was Terminating past its grace period when a twin was taken. It never goes."""
    return annotations_of(pod).get(LINGER) == STUCK


def _statuses(pod: Obj) -> Iterator[Obj]:
    for part in ("initContainerStatuses", "containerStatuses"):
        yield from dig(pod, "status", part) or ()


def rejection_of(pod: Obj) -> str:
    """Why its kubelet did not admit it, if it did not. `status.reason` has the short form."""
    message = str(dig(pod, "status", "message"))
    return message.removeprefix(REJECTED) if message.startswith(REJECTED) else ""


def start_failure_of(pod: Obj) -> str:
    """Why one of its containers will never start, if that is so."""
    for status in () if holds(pod, "Ready") else _statuses(pod):
        waiting = dig(status, "state", "waiting") or {}
        ended = dig(status, "lastState" if waiting else "state", "terminated") or {}
        for state in (ended, waiting):
            message = state.get("message", "")
            if message.startswith(NO_SANDBOX):
                return f"container {status['name']} cannot start: {message}"
            if state.get("reason") == "StartError" or RUNS_AS_ROOT in message:
                return f"container {status['name']} cannot start: {state['reason']}: {message}"
    return ""


def volume_wait_of(pod: Obj) -> str:
    """Why a simulated kubelet leaves it ContainerCreating. A real one says so in an event."""
    if start_failure_of(pod):
        return ""
    for status in _statuses(pod):
        if dig(status, "state", "waiting", "reason") == "ContainerCreating":
            return str(status["state"]["waiting"].get("message", ""))
    return ""


def newest(pods: Iterable[Obj]) -> Obj:
    """The pod that was created last, which has its controller's latest template."""
    return max(pods, key=lambda pod: (pod["metadata"]["creationTimestamp"], name_of(pod)))


def describe(pod: Obj) -> str:
    """Its state in one line, for a message."""
    name, node = name_of(pod), node_of(pod)
    if "deletionTimestamp" in pod["metadata"]:
        if lingers(pod):
            return f"{name} is terminating, and lingers until finish_terminating()"
        if finalizers := ", ".join(finalizers_of(pod)):
            return f"{name} is terminating, held by finalizer {finalizers}"
        return f"{name} is terminating"
    if not node:
        if nominated := dig(pod, "status", "nominatedNodeName"):
            if scheduler_message(pod):
                return f"{name} is not scheduled: it waits for its victims to leave {nominated}"
            return f"{name} is not yet bound to {nominated}: a Permit or PreBind plugin holds it"
        silence = f"no answer from {pod['spec'].get('schedulerName', 'the scheduler')}"
        error = condition(pod, "PodScheduled").get("message")  # a SchedulerError is no answer
        return f"{name} is not scheduled: {brief(scheduler_message(pod) or error or silence)}"
    containers = dig(pod, "status", "containerStatuses") or ()
    reasons = [dig(pod, "status", "reason")]
    reasons += [dig(status, "state", "waiting", "reason") for status in containers]
    if phase_of(pod) == "Running" and not is_ready(pod):
        reasons.append("not ready")
    detail = ", ".join(filter(None, reasons))
    ready = condition(pod, "Ready")
    gates = ready.get("message") if ready.get("reason") == "ReadinessGatesNotReady" else ""
    if why := rejection_of(pod) or start_failure_of(pod) or volume_wait_of(pod) or gates:
        detail += f": {why}"
    return f"{name} is {phase_of(pod)} on {node}" + (f" ({detail})" if detail else "")


def workload_of(pod: Obj) -> str:
    """The name by which a person knows the pod's workload."""
    owner = controller_of(pod).get("name") or name_of(pod)
    return str(owner).removesuffix(f"-{labels_of(pod).get(TEMPLATE_HASH)}")
