"""Creating pods, their device claims and quotas as they were, while the controllers cannot act."""

from collections.abc import Iterable, Sequence

from ..._actions.launch import await_adoptable
from ..._model.exported import creatable
from ..._model.labels import KEEP_STATUS, STANDING
from ..._model.pods import is_finished, node_of, phase_of
from ..._objects import (
    Obj,
    annotations_of,
    controller_of,
    dig,
    full_name,
    namespace_of,
    reference_to,
    uid_of,
)
from ..._session.scope import Scope
from ..._sync.readiness import await_in_force

_NOTHING = "count/recounts.k8s-sched.io"


def restore_pod(scope: Scope, pod: Obj, *, strict: bool = False) -> Obj:
    """Create a pod as it was. Only a healthy one can leave its status to the kubelet."""
    body = creatable(pod)
    body["metadata"] |= {
        "ownerReferences": pod["metadata"].get("ownerReferences"),
        "finalizers": None,
    }
    # Admission works these out anew, and refuses a pod that brings other values.
    body["spec"] = {
        k: v
        for k, v in body["spec"].items()
        if k not in ("priority", "preemptionPolicy", "overhead")
    }
    keep = (node_of(pod) or is_finished(pod)) and phase_of(pod) != "Unknown" and "status" in pod
    status = pod.get("status") or {}
    if phase_of(pod) == "Running" and not status.get("conditions"):
        keep = False  # written by hand
    if keep or (node_of(pod) and phase_of(pod) == "Running"):  # its kubelet has admitted it
        mark = KEEP_STATUS if keep else STANDING
        body["metadata"]["annotations"] = annotations_of(body) | {mark: "true"}
    created = scope.write.create(body, strict=strict)
    if not keep:
        return created
    kept = (
        "phase",
        "reason",
        "startTime",
        "conditions",
        "containerStatuses",
        "initContainerStatuses",
        "resourceClaimStatuses",
    )
    # A PUT costs the API server less than a patch. Without a revision, it meets no conflict.
    whole = created | {"metadata": created["metadata"] | {"resourceVersion": None}}
    whole["status"] = created["status"] | {key: status[key] for key in kept if key in status}
    return scope.write.request("PUT", scope.api.path_of(created, "status"), whole)


def restore_claims(scope: Scope, claims: Iterable[Obj], pods: Iterable[Obj]) -> None:
    """With their devices, which they hold for pods that now have other UIDs."""
    by_name = {full_name(pod): pod for pod in pods}

    def restore(claim: Obj) -> None:
        def pod_of(reference: Obj) -> Obj | None:
            return by_name.get(f"{namespace_of(claim)}/{reference.get('name')}")

        body, owner = creatable(claim), pod_of(controller_of(claim))
        allocation = dig(claim, "status", "allocation")
        body["metadata"] |= {
            "ownerReferences": [reference_to(owner)] if owner else None,
            "finalizers": ["resource.kubernetes.io/delete-protection"] if allocation else None,
        }
        created = scope.write.create(body, strict=False)
        users = [
            each | {"uid": uid_of(pod)}
            for each in dig(claim, "status", "reservedFor") or ()
            if (pod := pod_of(each))
        ]
        if allocation:
            status = {"allocation": allocation, "reservedFor": users}
            scope.write.patch(created, {"status": status}, "status")

    scope.api.each(restore, claims)


def close_quota(scope: Scope, quota: Obj) -> None:
    """Let nothing in until its controller has counted. Without a status, it would let all in."""
    hard = dig(quota, "spec", "hard")
    scope.write.patch(quota, {"status": {"hard": hard, "used": hard}}, "status")


def recount(scope: Scope, quotas: Sequence[Obj]) -> None:
    """Their controller counts anew when a limit changes, so add one that limits nothing, for a moment."""
    if quotas:
        await_adoptable(scope)
        for value in ("0", None):
            change = {"spec": {"hard": {_NOTHING: value}}}
            await_in_force(scope.view, [scope.write.patch(quota, change) for quota in quotas])
