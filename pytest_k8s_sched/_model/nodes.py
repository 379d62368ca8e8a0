"""What state a node is in."""

from .._objects import Obj, annotations_of, condition, dig, holds, labels_of
from .feasibility import CORDON, is_cordoned, taint_text, taints_of
from .labels import BARRIER, SIMULATED

_CONDITION_TAINTS = {
    "False": "node.kubernetes.io/not-ready",
    "Unknown": "node.kubernetes.io/unreachable",
}
_MIRRORED = ("kubernetes.io/os", "kubernetes.io/arch")


def is_simulated(node: Obj) -> bool:
    return SIMULATED in annotations_of(node)


def address_of(node: Obj) -> str | None:
    addresses = dig(node, "status", "addresses") or ()
    return next((each["address"] for each in addresses if each["type"] == "InternalIP"), None)


def is_open(node: Obj) -> bool:
    """Whether a pod with no tolerations could go there."""
    hard = [taint for taint in taints_of(node) if taint["effect"] != "PreferNoSchedule"]
    return holds(node, "Ready") and not is_cordoned(node) and not hard


def own_taints(node: Obj) -> list[Obj]:
    """The taints that do not merely mirror a cordon or the Ready condition."""
    mirrors = (CORDON["key"], *_CONDITION_TAINTS.values())
    return [t for t in taints_of(node) if t["key"] not in mirrors or t["effect"] != "NoSchedule"]


def mirrors_lag(node: Obj) -> bool:
    """Whether the node controller has yet to mirror a cordon, the Ready condition or a label."""
    labels = labels_of(node)
    if any(key in labels and labels[key] != labels.get(f"beta.{key}") for key in _MIRRORED):
        return True
    due = {_CONDITION_TAINTS.get(condition(node, "Ready").get("status", ""))}
    due.add(CORDON["key"] if is_cordoned(node) else None)
    own = own_taints(node)
    return {taint["key"] for taint in taints_of(node) if taint not in own} != due - {None}


def remarks(node: Obj) -> list[str]:
    states = ["cordoned"] * is_cordoned(node) + ["not Ready"] * (not holds(node, "Ready"))
    return states + [taint_text(taint) for taint in own_taints(node)]


def differ(old: Obj | None, new: Obj | None) -> bool:
    """Whether a node came, went or changed in a way that the scheduler cares about."""

    def shape(node: Obj) -> object:
        labels, annotations = labels_of(node) | {BARRIER: ""}, annotations_of(node)
        return labels, annotations, node["spec"], dig(node, "status", "allocatable")

    return not old or not new or shape(old) != shape(new)
