"""Levers for a controller that does not get its pods created or replaced."""

from ..._objects import Obj, dig, name_of
from ..proposals import Cost, Edit, Ref
from ..subject import Subject
from .table import Levers, by_hand, setting, trade_off


def old_pod_stays(subject: Subject, *, is_refused: bool) -> Levers:
    """An old pod is in the new one's way, on a node or, if that `is_refused`, in a quota."""
    is_daemon = subject.ref.kind == "DaemonSet"
    root = ("updateStrategy" if is_daemon else "strategy", "rollingUpdate")
    edits = [subject.set(*root, "maxSurge", to=0)] if is_daemon or is_refused else []
    edits.append(subject.set(*root, "maxUnavailable", to=1))
    if subject.replicas == 1:
        yield trade_off("Its only pod is away during a rollout.", *edits)
    else:
        yield setting("One pod fewer serves during a rollout.", *edits)


def takes_too_many(subject: Subject, wanted: int, needed: int) -> Levers:
    """A rollout leaves fewer than `needed` of the `wanted` pods."""
    field = "updateStrategy" if subject.ref.kind in ("StatefulSet", "DaemonSet") else "strategy"
    strategy = dig(subject.workload.owner, "spec", field) or {}
    most = wanted - needed if needed else min(max(wanted // 4, 1), wanted // 2)
    limits = strategy.get("rollingUpdate")
    if limits and (most > 0 or subject.ref.kind != "StatefulSet"):
        edits = [subject.set(field, "rollingUpdate", "maxUnavailable", to=max(most, 0))]
        if most <= 0 and limits.get("maxSurge") in (None, 0, "0%"):
            edits.append(subject.set(field, "rollingUpdate", "maxSurge", to=1))
        yield setting("A rollout takes longer.", *edits)
    if strategy.get("type") == "Recreate":
        price = "Old and new pods then run at the same time."
        yield trade_off(price, subject.set(field, "type", to="RollingUpdate"))


def waits_for(subject: Subject, pod: Obj) -> Levers:
    """The controller waits for that pod to be Ready."""
    advice = f"Make {name_of(pod)} Ready. Delete it if its template has been mended since."
    yield by_hand(Cost.SETTING, advice)
    in_order = dig(subject.workload.owner, "spec", "podManagementPolicy") == "OrderedReady"
    if in_order and len(subject.workload.active) < (subject.replicas or 0):
        price = "The pods start in any order, and the StatefulSet must be created anew."
        yield trade_off(price, subject.set("podManagementPolicy", to="Parallel"))


def paused(subject: Subject, *, is_suspended: bool) -> Levers:
    """The workload is paused or suspended."""
    field = "suspend" if is_suspended else "paused"
    yield trade_off("It then starts its pods.", subject.set(field, to=None))


def undercut(workload: Ref) -> Levers:
    """Its replicas are below its autoscaler's minimum."""
    price = "The next apply can set one replica, until the autoscaler acts."
    yield setting(price, Edit(workload, ("spec", "replicas"), None))
