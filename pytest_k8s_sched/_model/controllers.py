"""Whether a controller has what it wants, and whether it still has a move to make.

Pods are counted directly, because a controller's status trails them.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .._errors import InputError
from .._objects import (
    Obj,
    annotations_of,
    condition,
    controller_of,
    dig,
    holds,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    title_of,
    uid_of,
)
from .feasibility import exclusion, mismatch
from .labels import ASKED_REPLICAS, MIN_AVAILABLE, REVISION_HASH, TEMPLATE_HASH, selects
from .pods import is_active, is_ready, node_of, phase_of
from .podspec import template_of

SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
ROLLING = ("Deployment", "StatefulSet", "DaemonSet")
_DAEMON_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoSchedule"}
    for key in ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
]


@dataclass(frozen=True)
class WorkloadState:
    """A top controller with its ReplicaSets and pods, or a pod on its own."""

    owner: Obj
    pods: list[Obj] = field(default_factory=list)
    sets: list["WorkloadState"] = field(default_factory=list)

    @property
    def active(self) -> list[Obj]:
        """The pods that are neither finished nor terminating."""
        return [pod for pod in self.pods if is_active(pod)]

    @cached_property
    def nodes(self) -> set[str | None]:
        """The nodes of its pods, with None for a pod that has none."""
        return set(map(node_of, self.pods))

    @cached_property
    def is_fully_available(self) -> bool:
        """Whether all its pods are Ready, and its controllers want nothing on any set of nodes."""
        up = all(node_of(pod) and is_active(pod) and is_ready(pod) for pod in self.pods)
        wanting = (
            each.owner["kind"] == "DaemonSet" or shortfall(each, ()) or lacks_set(each)
            for each in (self, *self.sets)
        )
        return up and not any(wanting)


def group_by_owner(controllers: Iterable[Obj], pods: Iterable[Obj]) -> list[WorkloadState]:
    """The workloads that these controllers and pods form."""
    known = {uid_of(owner): WorkloadState(owner) for owner in controllers}
    tops = []
    for pod in pods:
        if workload := known.get(controller_of(pod).get("uid", "")):
            workload.pods.append(pod)
        else:
            tops.append(WorkloadState(pod, [pod]))
    for workload in known.values():
        if parent := known.get(controller_of(workload.owner).get("uid", "")):
            parent.sets.append(workload)
            parent.pods.extend(workload.pods)
        else:
            tops.append(workload)
    return tops


def replicas_of(owner: Obj) -> int:
    """`spec.replicas`, or its default."""
    replicas = owner["spec"].get("replicas")
    return 1 if replicas is None else int(replicas)


def asked_replicas(owner: Obj) -> int:
    """The replicas that the user asked for. A twin tries no more than its nodes could hold."""
    return int(annotations_of(owner).get(ASKED_REPLICAS) or replicas_of(owner))


def min_available(owner: Obj) -> int | str:
    """The fewest Ready pods that its annotation allows, as a number or a percentage for `scaled`.

    Raises InputError if it is neither.
    """
    if owner["kind"] == "Pod":  # which may only have it from its template
        return 0
    notes = annotations_of(template_of(owner) or {}) | annotations_of(owner)
    text = str(notes.get(MIN_AVAILABLE, 0))
    if not re.fullmatch(r" *([0-9]{1,9}|[0-9]{1,2}%|100%) *", text):
        wanted = 'a number of pods or a percentage up to 100, such as "2" or "50%"'
        raise InputError(f"{MIN_AVAILABLE} takes {wanted}, not {text!r}")
    return text.strip() if "%" in text else int(text)


def size_of(workload: WorkloadState) -> int:
    """The number of pods that it has or wants, whichever is more."""
    return max(len(workload.pods), replicas_of(workload.owner))


def selector_of(owner: Obj) -> Obj | None:
    """A controller's selector, as a LabelSelector."""
    if owner["kind"] == "ReplicationController":
        labels = dig(owner, "spec", "selector") or labels_of(owner["spec"].get("template") or {})
        return {"matchLabels": labels}
    return dig(owner, "spec", "selector")  # type: ignore[no-any-return]


def adopts(owner: Obj, pod: Obj) -> bool:
    """Whether the controller would adopt this pod."""
    return (
        owner["kind"] in ("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet")
        and "." not in owner["apiVersion"]
        and not controller_of(pod)
        and namespace_of(owner) == namespace_of(pod)
        and selects(selector_of(owner), labels_of(pod))
    )


def _template(owner: Obj) -> tuple[object, ...]:
    """What two templates are compared by. A ReplicaSet's has its hash as a further label."""
    template = owner["spec"]["template"]
    labels = {key: value for key, value in labels_of(template).items() if key != TEMPLATE_HASH}
    return labels, dig(template, "metadata", "annotations"), template["spec"]


def current_set(workload: WorkloadState) -> WorkloadState | None:
    """The ReplicaSet that has a Deployment's current template."""
    matching = (s for s in workload.sets if _template(s.owner) == _template(workload.owner))
    return max(matching, key=lambda each: replicas_of(each.owner), default=None)


def refusal(workload: WorkloadState) -> str | None:
    """Why the API server does not let the controller create pods."""
    for each in (*workload.sets, workload):
        if holds(each.owner, "ReplicaFailure"):
            return str(condition(each.owner, "ReplicaFailure").get("message"))
    return None


def is_unobserved(owner: Obj) -> bool:
    """Whether its controller has yet to see the object's latest generation."""
    seen = dig(owner, "status", "observedGeneration") or 0
    return owner["kind"] != "Job" and bool(seen < owner["metadata"].get("generation", 0))


def has_failed(owner: Obj) -> bool:
    """Whether it is a Job that has failed, or will as soon as its pods have gone."""
    return owner["kind"] == "Job" and (holds(owner, "Failed") or holds(owner, "FailureTarget"))


def is_job_over(job: Obj) -> bool:
    """Whether a Job has completed or failed, though its last pods may still be terminating."""
    return holds(job, "Complete") or has_failed(job)


def wanted_pods(workload: WorkloadState, nodes: Sequence[Obj]) -> int:
    """How many active pods the controller wants now."""
    owner, spec = workload.owner, workload.owner["spec"]
    if owner["kind"] == "DaemonSet":
        # Its status does not say whether it has seen the latest node change.
        pod = spec["template"]["spec"]
        pod = {"spec": pod | {"tolerations": (pod.get("tolerations") or []) + _DAEMON_TOLERATIONS}}
        used = set(map(node_of, workload.active))
        return sum(
            not (mismatch if name_of(node) in used else exclusion)(node, pod)
            and pod["spec"].get("nodeName") in (None, name_of(node))
            for node in nodes
        )
    if owner["kind"] == "Job":
        if is_job_over(owner) or spec.get("suspend"):
            return 0
        succeeded = sum(phase_of(pod) == "Succeeded" for pod in workload.pods)
        succeeded = max(succeeded, dig(owner, "status", "succeeded") or 0)  # their pods may be gone
        if spec.get("completions") is None:
            return len(workload.active) if succeeded else int(spec["parallelism"])
        return max(0, int(min(spec["parallelism"], spec["completions"] - succeeded)))
    return replicas_of(owner)


def _outdated_daemons(owner: Obj, pods: list[Obj]) -> list[Obj]:
    """After a rollback, a pod of an earlier generation can have the current template."""
    now = dig(owner, "metadata", "annotations", "deprecated.daemonset.template.generation")
    new = [pod for pod in pods if labels_of(pod).get("pod-template-generation") == now]
    updated = 0 if is_unobserved(owner) else dig(owner, "status", "updatedNumberScheduled")
    if not new and updated == len(pods):
        return []
    current = {labels_of(pod).get(REVISION_HASH) for pod in new}
    return [pod for pod in pods if labels_of(pod).get(REVISION_HASH) not in current]


def outdated_pods(workload: WorkloadState) -> list[Obj]:
    """The active pods of an older template than the controller's."""
    owner, pods = workload.owner, workload.active
    if owner["kind"] == "Deployment":
        current = current_set(workload)
        return [pod for each in workload.sets if each is not current for pod in each.active]
    if owner["kind"] == "DaemonSet":
        return _outdated_daemons(owner, pods)
    if owner["kind"] == "StatefulSet":
        now = dig(owner, "status", "updateRevision")
        return [pod for pod in pods if labels_of(pod).get(REVISION_HASH) != now]
    return []


def _left_to_update(workload: WorkloadState) -> int:
    """How many of the outdated pods the controller is going to replace."""
    spec = workload.owner["spec"]
    rolls = workload.owner["kind"] == "Deployment" and not spec.get("paused")
    if not rolls and dig(spec, "updateStrategy", "type") != "RollingUpdate":
        return 0
    kept = dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0
    return max(0, len(outdated_pods(workload)) - int(kept))


def shortfall(workload: WorkloadState, nodes: Sequence[Obj]) -> str | None:
    """How the pods differ from what the controller's current generation wants."""
    owner = workload.owner
    if owner["kind"] == "Pod":
        return None
    title = title_of(owner)
    if is_terminating(owner):
        return f"{title} is being deleted"
    have, want = len(workload.active), wanted_pods(workload, nodes)
    if have != want and not (owner["spec"].get("paused") and not is_unobserved(owner)):
        cause = refusal(workload)
        return f"{title} has {have} pods and wants {want}" + (f": {cause}" if cause else "")
    if is_unobserved(owner):
        return f"the controller has not yet seen {title}"
    if outdated := _left_to_update(workload):
        return f"{title} still has {outdated} pods of an old revision"
    return next(filter(None, (shortfall(each, nodes) for each in workload.sets)), None)


def scaled(value: int | str, total: int, *, up: bool) -> int:
    """A number, or a percentage of the total that is rounded up or down."""
    if isinstance(value, int):
        return value
    exact = int(value.rstrip("%")) * total / 100
    return math.ceil(exact) if up else math.floor(exact)


def _rollout_is_held(workload: WorkloadState) -> bool:
    """Whether maxSurge and maxUnavailable leave a Deployment no step to take."""
    if not (current := current_set(workload)):
        return False
    limits = dig(workload.owner, "spec", "strategy", "rollingUpdate")
    want, new = replicas_of(workload.owner), replicas_of(current.owner)
    total = sum(replicas_of(each.owner) for each in workload.sets)
    if not limits:
        return total == new == want
    surge = scaled(limits["maxSurge"], want, up=True)
    floor = want - (scaled(limits["maxUnavailable"], want, up=False) or int(not surge))
    can_grow = new < want and total < want + surge
    can_shrink = total > new and total - new + sum(map(is_ready, current.active)) > floor
    return not can_grow and not can_shrink and new <= want


def lacks_set(workload: WorkloadState) -> bool:
    """Whether a Deployment has failed to create the ReplicaSet of its template."""
    failed = condition(workload.owner, "Progressing").get("reason") == "ReplicaSetCreateError"
    return failed and not current_set(workload) and not workload.owner["spec"].get("paused")


def lacks_pods(workload: WorkloadState, nodes: Sequence[Obj]) -> bool:
    """Whether the controller's next move is to create a pod."""
    owner, spec = workload.owner, workload.owner["spec"]
    if owner["kind"] in ("Pod", "Deployment") or is_terminating(owner):
        return False
    all_ready = all(map(is_ready, workload.active))
    if spec.get("podManagementPolicy") == "OrderedReady" and not all_ready:
        return False
    if len(workload.active) < wanted_pods(workload, nodes):
        return True
    surges = dig(spec, "updateStrategy", "rollingUpdate", "maxSurge") not in (None, 0, "0%")
    return surges and all_ready and _left_to_update(workload) > 0


def next_move(
    workload: WorkloadState,
    nodes: Sequence[Obj],
    refused: Callable[[WorkloadState], object] = refusal,
) -> str | None:
    """Like `shortfall`, but None also where the controller is stuck and will do no more."""
    missing = shortfall(workload, nodes)
    owner = workload.owner
    if lacks_set(workload) and refused(workload):
        return None
    if not missing or is_unobserved(owner) or is_terminating(owner):
        return missing
    if owner["kind"] == "Deployment":
        sets_rest = not any(next_move(each, nodes, refused) for each in workload.sets)
        stuck = sets_rest and (owner["spec"].get("paused") or _rollout_is_held(workload))
    elif lacks_pods(workload, nodes) and refused(workload):
        stuck = True
    else:  # a StatefulSet or a DaemonSet may wait for a pod to become Ready
        waits = owner["kind"] in ROLLING and not all(map(is_ready, workload.active))
        in_order = owner["spec"].get("podManagementPolicy") == "OrderedReady"
        stuck = waits and (in_order or len(workload.active) >= wanted_pods(workload, nodes))
    return None if stuck else missing
