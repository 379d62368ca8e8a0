"""What pods count for in a ResourceQuota."""

from collections.abc import Iterable
from copy import deepcopy

from ..._objects import Obj, dig
from ..labels import meets
from ..pods import is_finished
from ..podspec import containers_of
from .requests import pod_requests

_PLAIN = ("cpu", "memory", "ephemeral-storage")


def _in_scope(quota: Obj, pod: Obj) -> bool:
    best_effort = dig(pod, "status", "qosClass") == "BestEffort"
    terminating = "activeDeadlineSeconds" in pod["spec"]
    traits = {
        "BestEffort" if best_effort else "NotBestEffort": "",
        "Terminating" if terminating else "NotTerminating": "",
    }
    if name := pod["spec"].get("priorityClassName"):
        traits["PriorityClass"] = name
    scopes = [{"scopeName": s, "operator": "Exists"} for s in dig(quota, "spec", "scopes") or ()]
    scopes += dig(quota, "spec", "scopeSelector", "matchExpressions") or ()
    return all(
        meets(each | {"key": each["scopeName"]}, traits)
        for each in scopes
        if each["scopeName"] != "CrossNamespacePodAffinity"
    )


def _limits_as_requests(pod: Obj) -> Obj:
    pod = {"spec": deepcopy(pod["spec"])}
    for part in (pod["spec"], *(each.spec for each in containers_of(pod))):
        part["resources"] = {"requests": dig(part, "resources", "limits")}
    return pod


def charged(quota: Obj, resource: str, pods: Iterable[Obj], minor: int) -> int | None:
    """How much of one of the quota's resources these pods use. None if it is not about pods."""
    counted = [pod for pod in pods if _in_scope(quota, pod)]
    live = [pod for pod in counted if not is_finished(pod)]
    if resource in ("pods", "count/pods"):
        return len(live if resource == "pods" else counted)
    side, _, name = resource.partition(".")
    if resource in _PLAIN or resource.startswith("hugepages-"):
        side, name = "requests", resource
    if side not in ("requests", "limits") or name == "storage":
        return None
    shown = map(_limits_as_requests, live) if side == "limits" else live
    return sum(pod_requests(pod, minor).get(name, 0) for pod in shown)
