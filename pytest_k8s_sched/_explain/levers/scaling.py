"""Levers for a node autoscaler that does not add a node, or does not give one back."""

from collections.abc import Mapping

from ..._model.scale_down import SAFE_TO_EVICT, SAFE_VOLUMES, Hold
from ..proposals import Cost, Edit, Path, Ref
from .nodes import larger
from .table import Changes, Fault

AT_LIMIT = Fault[[Ref, Mapping[Path, str | int]]]()  # the pool, and the limits that would do
TOO_SMALL = Fault[[Ref, str, int]]()  # the pool, a resource, and how much of it a node needs
KEEPS_NODE = Fault[[Hold]]()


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


@KEEPS_NODE.lever(Cost.SETTING)
def _let_go(reason: Hold) -> Changes:
    yield {
        "local storage": f"If that data may be lost, name the volumes in the pod's annotation {SAFE_VOLUMES}.",
        "no controller": f'If the pod may be lost, give it the annotation {SAFE_TO_EVICT}: "true".',
    }.get(reason, "If the pods may be moved, remove the annotation.")
