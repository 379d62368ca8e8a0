"""What a twin's node autoscaler starts from."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..._kube import kinds
from ..._model.feasibility import repels
from ..._model.labels import ZONE, zone_of
from ..._model.podspec import node_terms, template_of
from ..._objects import Obj, dig
from ..._session.scope import Scope
from ..input.inventory import Inventory
from ..input.storage import zone_labels
from .grower import Grower
from .karpenter import NODE_POOL, NodePool, usual_key
from .planner import Supply
from .pools import Site


def _node_pools(inventory: Inventory) -> list[NodePool]:
    return [pool for pool in inventory.growing if isinstance(pool, NodePool)]


def needs_workers(inventory: Inventory) -> bool:
    """Whether an input without nodes gets plain workers, or has NodePools that stand for all.

    Karpenter itself runs on other nodes, and so does a pod that the taints of every NodePool repel.
    """
    pools = _node_pools(inventory)

    def runs_elsewhere(pod: Obj) -> bool:
        rules = (rule for term in node_terms(pod) for rule in dig(term, "matchExpressions") or ())
        if any((dig(r, "key"), dig(r, "operator")) == (NODE_POOL, "DoesNotExist") for r in rules):
            return True
        return all(repels({"spec": {"taints": pool.taints}}, pod) for pool in pools)

    owners = (obj for obj in inventory.everything() if not kinds.DAEMON_SET.matches(obj))
    return not pools or any(map(runs_elsewhere, filter(None, map(template_of, owners))))


def _zones_in(data: Any) -> Iterator[str]:
    """The zones that selectors and requirements name, at any depth."""
    if isinstance(data, list | tuple):
        for each in data:
            yield from _zones_in(each)
    elif isinstance(data, dict):
        if usual_key(str(data.get("key"))) == ZONE and data.get("operator", "In") == "In":
            yield from map(str, data.get("values") or ())
        for key, value in data.items():
            yield from [str(value)] if usual_key(str(key)) == ZONE else _zones_in(value)


def _zones(inventory: Inventory, nodes: Sequence[Obj], usual: Sequence[str]) -> list[str]:
    """Where a NodePool that names no zone has subnets, for all that the input shows."""
    given = [document.data for document in inventory.of(kinds.NODE)]
    known = set(map(zone_of, given)).union(*(pool.zones for pool in inventory.pools.values()))
    rules = [pool.requirements for pool in _node_pools(inventory)]
    if any(known):
        volumes = list(filter(kinds.VOLUME.matches, inventory.everything()))
        return sorted(filter(None, known.union(_zones_in([rules, volumes]))))
    # Then any zone that a pod or a StorageClass names is taken to exist.
    named = sorted(set(_zones_in([rules, inventory.everything()])))
    zones = named + [zone for zone in usual if zone not in named]
    has_plain_workers = nodes and not given  # which are in the usual zones
    return zones if has_plain_workers else zones[: max(len(named), len(usual))]


def grower_for(scope: Scope, inventory: Inventory, zones: Sequence[str]) -> Grower | None:
    """The Grower for a twin that has its nodes, or None if no pool can grow."""
    if not inventory.growing:
        return None
    nodes = scope.view.nodes()
    zones = _zones(inventory, nodes, zones) if _node_pools(inventory) else ()
    site = Site(nodes, zones, scope.view.version, scope.view.minor)
    keys = zone_labels(inventory.everything())
    return Grower(scope, Supply(inventory.growing, site, zone_labels=keys))
