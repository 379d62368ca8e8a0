"""What state a node is in."""

from collections.abc import Iterable

from .._objects import Obj, annotations_of, condition, dig, holds, labels_of
from .feasibility import CORDON, is_cordoned, taint_text, taints_of
from .labels import BARRIER, SILENT, SIMULATED

_CONDITION_TAINTS = {
    "False": "node.kubernetes.io/not-ready",
    "Unknown": "node.kubernetes.io/unreachable",
}
UNREACHABLE = {"key": _CONDITION_TAINTS["Unknown"], "effect": "NoExecute"}
PRESSURES = {
    "MemoryPressure": "node.kubernetes.io/memory-pressure",
    "DiskPressure": "node.kubernetes.io/disk-pressure",
    "PIDPressure": "node.kubernetes.io/pid-pressure",
    "NetworkUnavailable": "node.kubernetes.io/network-unavailable",
}
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
_MIRRORED = ("kubernetes.io/os", "kubernetes.io/arch")


def is_simulated(node: Obj) -> bool:
    """Whether our simulated kubelet runs it."""
    return SIMULATED in annotations_of(node)


def is_silent(node: Obj) -> bool:
    """Whether its kubelet says nothing, while its pods may run on for all that anybody knows."""
    state = condition(node, "Ready").get("status")
    if state != "Unknown":
        return SILENT in annotations_of(node)
    failed = dig(node, "status", "allocatable", "pods") == "0"
    return not failed and all(taint["key"] != _OUT_OF_SERVICE for taint in taints_of(node))


def eviction_taint(node: Obj) -> Obj | None:
    """The NoExecute taint that the node controller gives a node that is not Ready."""
    taints = (t for t in taints_of(node) if t["key"] in _CONDITION_TAINTS.values())
    return next((taint for taint in taints if taint["effect"] == "NoExecute"), None)


def can_evict(nodes: Iterable[Obj]) -> bool:
    """With no node Ready, the node controller blames its own network, and evicts nothing."""
    excluded = "node.kubernetes.io/exclude-disruption"
    return any(holds(node, "Ready") and excluded not in labels_of(node) for node in nodes)


def address_of(node: Obj) -> str | None:
    """Its internal IP address."""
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


def mirrored(labels: dict[str, str]) -> dict[str, str]:
    """With the beta labels that the node controller copies from these."""
    return labels | {f"beta.{key}": labels[key] for key in _MIRRORED if key in labels}


def mirrors_lag(node: Obj) -> bool:
    """Whether the node controller has yet to mirror a cordon, a condition or a label."""
    if mirrored(labels_of(node)) != labels_of(node):
        return True
    if holds(node, "Ready") and eviction_taint(node):
        return True
    present = {taint["key"] for taint in taints_of(node) if taint["effect"] == "NoSchedule"}
    if any(holds(node, kind) != (key in present) for kind, key in PRESSURES.items()):
        return True
    due = {_CONDITION_TAINTS.get(condition(node, "Ready").get("status", ""))}
    due.add(CORDON["key"] if is_cordoned(node) else None)
    own = own_taints(node)
    return {taint["key"] for taint in taints_of(node) if taint not in own} != due - {None}


def remarks(node: Obj) -> list[str]:
    """Its cordon, readiness and taints in a few words each, for a table."""
    states = ["cordoned"] if is_cordoned(node) else []
    if not holds(node, "Ready"):
        states.append("not Ready")
    return states + [taint_text(t) for t in own_taints(node) if t != eviction_taint(node)]


def differ(old: Obj | None, new: Obj | None) -> bool:
    """Whether a node came, went or changed in a way that the scheduler cares about."""

    def shape(node: Obj) -> object:
        labels, annotations = labels_of(node) | {BARRIER: ""}, annotations_of(node)
        return labels, annotations, node["spec"], dig(node, "status", "allocatable")

    return not old or not new or shape(old) != shape(new)
