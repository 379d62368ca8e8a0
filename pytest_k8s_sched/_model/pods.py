"""What state a pod is in, and the parts of its spec that several modules read."""

from collections.abc import Iterator
from copy import deepcopy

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
from .labels import FIXED, LINGER, PROBE, TEMPLATE_HASH

REJECTED = "Pod was rejected: "
NO_SANDBOX = "FailedCreatePodSandBox"


def node_of(pod: Obj) -> str | None:
    return pod["spec"].get("nodeName") or None


def phase_of(pod: Obj) -> str:
    return (pod.get("status") or {}).get("phase") or "Unknown"


def is_finished(pod: Obj) -> bool:
    return phase_of(pod) in ("Succeeded", "Failed")


def is_active(pod: Obj) -> bool:
    """Whether controllers and spread constraints count the pod."""
    return "deletionTimestamp" not in pod["metadata"] and not is_finished(pod)


def is_ready(pod: Obj) -> bool:
    return phase_of(pod) == "Running" and holds(pod, "Ready")


def is_probe(pod: Obj) -> bool:
    """Probes put questions to the control plane. Tests never see them."""
    return PROBE in labels_of(pod)


def is_tied_to_node(pod: Obj) -> bool:
    """DaemonSet and static pods are not drained, and do not move."""
    return controller_of(pod).get("kind") in ("DaemonSet", "Node") or FIXED in annotations_of(pod)


def lingers(pod: Obj) -> bool:
    """Whether it is terminating, and takes its time."""
    grace = pod["metadata"].get("deletionGracePeriodSeconds") or 0
    # The scheduler of 1.29 writes the preemptor's phase over its victim's.
    runs = phase_of(pod) == "Running" or (holds(pod, "DisruptionTarget") and not is_finished(pod))
    return LINGER in annotations_of(pod) and grace > 1 and runs


def claims_of(pod: Obj) -> list[str]:
    """The names of the PersistentVolumeClaims that it mounts."""
    return [
        dig(volume, "persistentVolumeClaim", "claimName") or f"{name_of(pod)}-{volume['name']}"
        for volume in pod["spec"].get("volumes") or ()
        if "persistentVolumeClaim" in volume or "ephemeral" in volume
    ]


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
            if state.get("reason") == "StartError" or "breaks non-root policy" in message:
                return f"container {status['name']} cannot start: {state['reason']}: {message}"
    return ""


def volume_wait_of(pod: Obj) -> str:
    """Why a simulated kubelet leaves it ContainerCreating. A real one says so in an event."""
    if start_failure_of(pod):
        return ""
    states = (dig(status, "state", "waiting") or {} for status in _statuses(pod))
    return next(
        (s.get("message", "") for s in states if s.get("reason") == "ContainerCreating"), ""
    )


def verdict_of(pod: Obj) -> str | None:
    """The scheduler's own reason for leaving the pod without a node, once it has given one."""
    scheduled = condition(pod, "PodScheduled")
    if node_of(pod) or scheduled.get("reason") not in ("Unschedulable", "SchedulingGated"):
        return None
    if scheduled["reason"] == "SchedulingGated" and not pod["spec"].get("schedulingGates"):
        return None  # it stays on the pod until the scheduler's first try
    return f"{scheduled['reason']}: {scheduled.get('message', '')}"


def brief(verdict: str) -> str:
    """A verdict without the scheduler's remarks on preemption and device claims."""
    for remark in (" no new claims to deallocate", " preemption: "):
        verdict = verdict.partition(remark)[0]
    # Some versions add a plugin's own "not found" to a refusal that came before its turn.
    return verdict.removeprefix("Unschedulable: ").replace(". not found", ".")


def describe(pod: Obj) -> str:
    name, node = name_of(pod), node_of(pod)
    if "deletionTimestamp" in pod["metadata"]:
        finalizers = ", ".join(finalizers_of(pod))
        if lingers(pod):
            return f"{name} is terminating, and lingers until finish_terminating()"
        return f"{name} is terminating" + (f", held by finalizer {finalizers}" * bool(finalizers))
    if not node:
        if nominated := dig(pod, "status", "nominatedNodeName"):
            if verdict_of(pod):
                return f"{name} is not scheduled: it waits for its victims to leave {nominated}"
            return f"{name} is not yet bound to {nominated}: a Permit or PreBind plugin holds it"
        silence = f"no verdict from {pod['spec'].get('schedulerName', 'the scheduler')}"
        error = condition(pod, "PodScheduled").get("message")  # a SchedulerError is no verdict
        return f"{name} is not scheduled: {brief(verdict_of(pod) or error or silence)}"
    reasons = [dig(pod, "status", "reason")] + [
        dig(status, "state", "waiting", "reason")
        for status in dig(pod, "status", "containerStatuses") or ()
    ]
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


def template_of(obj: Obj) -> Obj | None:
    """The pod, or the pod template, that an object leads to."""
    if obj["kind"] == "Pod" and "." not in obj.get("apiVersion", ""):
        return obj
    found = dig(obj, "spec", "template") or dig(obj, "spec", "jobTemplate", "spec", "template")
    return found if isinstance(dig(found, "spec", "containers"), list) else None


def constraints_of(pod: Obj) -> list[Obj]:
    return pod["spec"].get("topologySpreadConstraints") or []


def required_terms(pod: Obj, kind: str) -> list[Obj]:
    """The required terms of `podAffinity` or `podAntiAffinity`."""
    return (
        dig(pod, "spec", "affinity", kind, "requiredDuringSchedulingIgnoredDuringExecution") or []
    )


def _selecting_terms(pod: Obj) -> Iterator[Obj]:
    yield from constraints_of(pod)
    for kind in ("podAffinity", "podAntiAffinity"):
        yield from required_terms(pod, kind)
        soft = dig(pod, "spec", "affinity", kind, "preferredDuringSchedulingIgnoredDuringExecution")
        yield from (each["podAffinityTerm"] for each in soft or ())


def spec_to_resubmit(pod: Obj) -> Obj:
    """A stored pod's spec, without the server's own additions, which it refuses on create."""
    spec: Obj = deepcopy(pod["spec"])
    spec.pop("ephemeralContainers", None)
    for term in _selecting_terms({"spec": spec}):
        merged = (term.get("matchLabelKeys") or []) + (term.get("mismatchLabelKeys") or [])
        if expressions := dig(term, "labelSelector", "matchExpressions"):
            expressions[:] = [each for each in expressions if each["key"] not in merged]
    return spec
