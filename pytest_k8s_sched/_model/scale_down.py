"""The pods for which a node autoscaler keeps a node, whatever PodDisruptionBudgets say."""

import re
from typing import Literal

from .._objects import Obj, annotations_of, controller_of, dig
from .pods import is_active, is_tied_to_node

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SAFE_VOLUMES = f"{SAFE_TO_EVICT}-local-volumes"
_DURATION = re.compile(r"([\d.]+(ms|s|m|h))+")

EXPENDABLE_BELOW = -10  # for cluster-autoscaler, a pod of lower priority gets and keeps no node
_KNOWN_CONTROLLERS = ("ReplicaSet", "ReplicationController", "StatefulSet", "Job")

Hold = Literal[
    "do-not-disrupt", "safe-to-evict", "local storage", "no controller", "PDB", "kube-system"
]


def is_safe_to_evict(pod: Obj) -> bool:
    """Whether its annotation tells cluster-autoscaler to evict it, whatever else speaks against that."""
    return annotations_of(pod).get(SAFE_TO_EVICT) == "true"


def local_volumes(pod: Obj) -> list[str]:
    """Its volumes on the node's disk, other than those that its annotation calls safe to lose."""
    safe = annotations_of(pod).get(SAFE_VOLUMES, "").split(",")
    return [
        each["name"]
        for each in pod["spec"].get("volumes") or ()
        if "hostPath" in each
        or ("emptyDir" in each and dig(each, "emptyDir", "medium") != "Memory")
        if each["name"] not in safe
    ]


def hold_on_karpenter(pod: Obj) -> Hold | None:
    """Why Karpenter would keep the pod's node. The annotation may also name a time for that."""
    value = annotations_of(pod).get(DO_NOT_DISRUPT, "")
    is_set = value == "true" or _DURATION.fullmatch(value)
    return "do-not-disrupt" if is_set and is_active(pod) else None


def hold_on_cluster_autoscaler(pod: Obj) -> Hold | None:
    """Why cluster-autoscaler would keep the pod's node, with its default flags."""
    if not is_active(pod) or is_tied_to_node(pod) or is_safe_to_evict(pod):
        return None
    if annotations_of(pod).get(SAFE_TO_EVICT) == "false":
        return "safe-to-evict"
    if controller_of(pod).get("kind") not in _KNOWN_CONTROLLERS:
        return "no controller"
    return "local storage" if local_volumes(pod) else None
