"""Levers for a node autoscaler that does not add a node, or does not give one back."""

from collections.abc import Mapping

from ..._model.scale_down import DO_NOT_DISRUPT, SAFE_TO_EVICT, SAFE_VOLUMES, Hold, local_volumes
from ..._objects import annotations_of
from ..proposals import Cost, Edit, Path, Ref
from ..subject import Subject
from .nodes import larger
from .table import Changes, Fault

AT_LIMIT = Fault[[Ref, Mapping[Path, str | int]]]()  # the pool, and the limits that would do
TOO_SMALL = Fault[[Ref, str, int]]()  # the pool, a resource, and how much of it a node needs
KEEPS_NODE = Fault[[Subject, Hold]]()
COMES_BACK = Fault[[]]()  # each node that the autoscaler removes is needed again


@AT_LIMIT.lever(Cost.CAPACITY, "The pool may then grow further, and nodes cost money.")
def _raise_limit(pool: Ref, limits: Mapping[Path, str | int]) -> Changes:
    yield from (Edit(pool, path, value) for path, value in limits.items())


@TOO_SMALL.lever(Cost.CAPACITY, "Larger nodes cost more.")
def _larger_nodes(pool: Ref, resource: str, needed: int) -> Changes:
    if pool.kind == "Pool" and (size := larger(resource, needed)):
        path = (resource,) if resource in ("cpu", "memory") else ("resources", resource)
        yield Edit(pool, ("spec", *path), size)


@TOO_SMALL.lever(Cost.CAPACITY)
def _wider_requirements(pool: Ref, resource: str, needed: int) -> Changes:
    if pool.kind == "NodePool" and (size := larger(resource, needed)):
        yield f"Let the requirements of {pool} allow a node with {size} {resource}."


def _annotate(subject: Subject, key: str, value: str | None) -> Edit:
    root = () if subject.ref.kind == "Pod" else ("spec", "template")
    return Edit(subject.ref, (*root, "metadata", "annotations", key), value)


@KEEPS_NODE.lever(Cost.SETTING, "What a pod keeps in those volumes is lost when it is moved.")
def _safe_volumes(subject: Subject, reason: Hold) -> Changes:
    if reason == "local storage":
        safe = filter(None, [annotations_of(subject.pod).get(SAFE_VOLUMES)])
        yield _annotate(subject, SAFE_VOLUMES, ",".join([*safe, *local_volumes(subject.pod)]))


@KEEPS_NODE.lever(Cost.TRADE_OFF, "The autoscaler may then evict the pods at any time.")
def _no_annotation(subject: Subject, reason: Hold) -> Changes:
    if key := {"do-not-disrupt": DO_NOT_DISRUPT, "safe-to-evict": SAFE_TO_EVICT}.get(reason):
        yield _annotate(subject, key, None)


@KEEPS_NODE.lever(Cost.SETTING)
def _controller(subject: Subject, reason: Hold) -> Changes:
    if reason == "no controller":
        yield f'If something replaces the pod, or it may be lost, annotate it {SAFE_TO_EVICT}: "true".'


@COMES_BACK.lever(Cost.CAPACITY)
def _raise_minimum() -> Changes:
    yield "Raise the pool's min, so that the autoscaler keeps the node."
