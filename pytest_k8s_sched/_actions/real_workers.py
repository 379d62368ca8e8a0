"""Which of a shared cluster's nodes serve a test, and what makes them fit its pools. No I/O."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from .._errors import Unsupported
from .._ledger import fields
from .._ledger.fields import Edits
from .._model.feasibility import is_cordoned, parse_taint
from .._model.labels import POOL, ZONE, is_control_plane, zone_of
from .._model.nodes import is_open
from .._model.resources.quantity import is_extended
from .._objects import Obj, grouped, holds, name_of, plural, some
from .._providers.embedded.node_specs import Workers
from .._providers.embedded.pools import Pool


def _additions(pool: Pool, node: Obj, zone: str | None) -> Edits:
    """The pool's labels, zone, taints and extended resources that the node does not have at all."""
    wanted: dict[fields.Field, object] = {("metadata", "labels", k): v for k, v in pool.labels}
    if zone and not zone_of(node):
        wanted["metadata", "labels", ZONE] = zone
    for taint in map(parse_taint, pool.taints):
        wanted["spec", "taints", taint["key"], taint["effect"]] = taint
    for name, size in pool.sizes:
        if is_extended(name):
            wanted |= fields.resource(name, size)
    # A kubelet leaves 0 behind of a resource that it once had.
    return {
        field: value
        for field, value in wanted.items()
        if fields.read(node, field) in ((None, "0") if field[0] == "status" else (None,))
    }


def _lacks(pool: Pool, node: Obj, zone: str | None) -> Sequence[str]:
    """What keeps the node out of the pool even with those additions."""
    return pool.lacks(fields.edited(node, _additions(pool, node, zone)), zone)


def _fill(pool: Pool, free: list[Obj]) -> dict[str, Edits]:
    """Take the pool's nodes out of `free`: those that need the fewest additions."""

    def distance(zone: str | None, node: Obj) -> tuple[int, int]:
        return len(_lacks(pool, node, zone)), len(_additions(pool, node, zone))

    need = f"the pool {pool.name} needs {plural(pool.count, 'node')}"
    chosen: dict[str, Edits] = {}
    for zone in map(pool.zone_of, range(pool.count)):
        short = f"{need}, and the cluster has {len(chosen)} to match"
        if not (nearest := min(free, key=partial(distance, zone), default=None)):
            raise Unsupported(f"{short}: no other worker is usable")
        if lacking := ", ".join(_lacks(pool, nearest, zone)):
            raise Unsupported(
                f"{short}: {name_of(nearest)} comes nearest, and would need {lacking}"
            )
        free.remove(nearest)
        label: Edits = {("metadata", "labels", POOL): pool.name}
        chosen[name_of(nearest)] = {**_additions(pool, nearest, zone), **label}
    return chosen


def is_in_service(node: Obj) -> bool:
    """Whether it is Ready and not cordoned. It may still have taints."""
    return holds(node, "Ready") and not is_cordoned(node)


def across_zones(nodes: Sequence[Obj], count: int) -> list[str]:
    """That many of the nodes, from as many zones as possible."""
    if len(nodes) < count:
        raise Unsupported(
            f"needs {plural(count, 'worker')}, and the cluster has {len(nodes)} usable"
        )
    zones = grouped(nodes, zone_of)
    return [name_of(node) for row in zip_longest(*zones.values()) for node in row if node][:count]


def select(nodes: Sequence[Obj], workers: Workers) -> dict[str, Edits]:
    """The chosen nodes, each with its edits. Raises Unsupported if the cluster has too few."""
    free = [node for node in nodes if is_in_service(node) and not is_control_plane(node)]

    def choices(pool: Pool) -> tuple[int, int]:
        zone = pool.zone_of(0)
        as_they_are = sum(not pool.lacks(node, zone) for node in free)
        return sum(not _lacks(pool, node, zone) for node in free), as_they_are or len(free)

    chosen: dict[str, Edits] = {}
    # The choosiest first, so that a pool of any nodes does not take the special ones.
    for pool in sorted(workers.pools, key=choices):
        chosen |= _fill(pool, free)
    plain = across_zones(list(filter(is_open, free)), workers.count)
    return chosen | {name: {} for name in plain}


def require_closed_control_plane(nodes: Sequence[Obj]) -> None:
    """A test that is to have exactly its workers needs every other node closed to pods."""
    if names := some(name_of(node) for node in nodes if is_control_plane(node) and is_open(node)):
        raise Unsupported(f"the control-plane node {names} takes pods, and we never cordon one")
