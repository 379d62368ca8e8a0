"""Levers for a node autoscaler that does not add a node, or does not give one back."""

from collections.abc import Mapping

from ..._model.scale_down import DO_NOT_DISRUPT, SAFE_TO_EVICT, SAFE_VOLUMES, Hold, local_volumes
from ..._objects import annotations_of
from ..proposals import Cost, Edit, Path, Ref
from ..subject import Subject
from .nodes import larger
from .pdb import too_lax
from .table import Levers, by_hand, capacity, setting, trade_off

# Each node that the autoscaler removes is needed again.
COMES_BACK = by_hand(Cost.CAPACITY, "Raise the pool's min, so that the autoscaler keeps the node.")


def at_limit(pool: Ref, limits: Mapping[Path, str | int]) -> Levers:
    """The pool is at its limit, and these limits would do."""
    edits = (Edit(pool, path, value) for path, value in limits.items())
    yield capacity("The pool may then grow further, and nodes cost money.", *edits)


def too_small(pool: Ref, resource: str, needed: int) -> Levers:
    """The pool has no node with that much of the resource."""
    size = larger(resource, needed)
    if size and pool.kind == "Pool":
        path = (resource,) if resource in ("cpu", "memory") else ("resources", resource)
        yield capacity("Larger nodes cost more.", Edit(pool, ("spec", *path), size))
    elif size and pool.kind == "NodePool":
        advice = f"Let the requirements of {pool} allow a node with {size} {resource}."
        yield by_hand(Cost.CAPACITY, advice)


def _annotate(subject: Subject, key: str, value: str | None) -> Edit:
    root = () if subject.ref.kind == "Pod" else ("spec", "template")
    return Edit(subject.ref, (*root, "metadata", "annotations", key), value)


def keeps_node(subject: Subject, reason: Hold) -> Levers:
    """The autoscaler will not evict the pod, for another reason than a PDB."""
    if reason == "kube-system":
        yield from too_lax(subject)
    elif reason == "local storage":
        safe = filter(None, [annotations_of(subject.pod).get(SAFE_VOLUMES)])
        edit = _annotate(subject, SAFE_VOLUMES, ",".join([*safe, *local_volumes(subject.pod)]))
        yield setting("What a pod keeps in those volumes is lost when it is moved.", edit)
    elif reason == "no controller":
        advice = f'If something replaces the pod, or it may be lost, annotate it {SAFE_TO_EVICT}: "true".'
        yield by_hand(Cost.SETTING, advice)
    else:
        edit = _annotate(
            subject, DO_NOT_DISRUPT if reason == "do-not-disrupt" else SAFE_TO_EVICT, None
        )
        yield trade_off("The autoscaler may then evict the pods at any time.", edit)
