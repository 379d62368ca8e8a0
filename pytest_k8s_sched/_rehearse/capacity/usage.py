"""Where the pods are, and what is requested and free in each pool and zone."""

from collections import Counter
from collections.abc import Sequence

from ..._model.feasibility import is_cordoned
from ..._model.labels import is_control_plane, zone_of
from ..._model.pods import is_tied_to_node, node_of
from ..._model.resources.quantity import is_extended
from ..._model.state import ClusterState
from ..._objects import Obj, grouped, holds, name_of
from ..findings import label_of
from ..input.pools import pool_of

BASIC = ("cpu", "memory", "pods")


def placements(state: ClusterState) -> list[Obj]:
    """Where the pods of each workload are, as `--json` has it."""
    rows = []
    for workload in state.workloads:
        pods, name = workload.active, label_of(workload.owner)
        placed = sorted(filter(None, map(node_of, pods)))
        zones = sorted(filter(None, (zone_of(state.nodes.get(n, {})) for n in placed)))
        if pods or workload.owner["kind"] not in ("Pod", "Job"):
            counts = {"nodes": dict(Counter(placed)), "zones": dict(Counter(zones))}
            rows.append(
                {"workload": name, "pods": len(pods), "pending": len(pods) - len(placed), **counts}
            )
    return sorted(rows, key=lambda row: row["workload"])


def capacity(state: ClusterState) -> Obj:
    """The figures of each pool and zone, and of all nodes. CPU is in millicores.

    A cordoned or unready node has nothing free.
    """
    nodes, used = list(state.nodes.values()), state.usage
    busy = {node_of(pod) for pod in state.placed if not is_tied_to_node(pod)}
    requested = {resource for each in used.values() for resource in each.requested}

    def figures(group: Sequence[Obj]) -> Obj:
        own = [used[name_of(node)] for node in group]
        usable = [used[name_of(n)] for n in group if holds(n, "Ready") and not is_cordoned(n)]
        offered = {name for each in own for name, value in each.allocatable.items() if value}
        others = sorted(r for r in offered - {*BASIC} if is_extended(r) or r in requested)
        workers = (name_of(node) for node in group if not is_control_plane(node))
        result: Obj = {"nodes": len(group), "empty": [n for n in workers if n not in busy]}
        for resource in (*BASIC, *others):
            allocatable = sum(each.allocatable.get(resource, 0) for each in own)
            free = [max(0, each.free(resource)) for each in usable]
            for part, value in {
                "allocatable": allocatable,
                "requested": allocatable - sum(each.free(resource) for each in own),
                "free": sum(free),
                "most_free": max(free, default=0),
            }.items():
                result.setdefault(part, {})[resource] = value
        return result

    zones = grouped(nodes, lambda node: zone_of(node) or "")
    return {
        "pools": {name: figures(group) for name, group in sorted(grouped(nodes, pool_of).items())},
        "zones": {name: figures(group) for name, group in sorted(zones.items()) if name},
        "total": figures(nodes),
    }


def groups(found: Obj) -> dict[str, Obj]:
    """The figures of a `capacity`, by the title of their row."""
    pools = {f"pool {name}": each for name, each in found["pools"].items()}
    zones = {f"zone {name}": each for name, each in found["zones"].items()}
    return pools | zones | {"all": found["total"]}


def _flat(each: Obj) -> dict[tuple[str, str], int]:
    parts = ("requested", "free", "most_free")
    amounts = {(part, name): int(value) for part in parts for name, value in each[part].items()}
    return {("nodes", ""): int(each["nodes"]), ("empty", ""): len(each["empty"])} | amounts


def changes(old: Obj | None, new: Obj | None) -> list[Obj] | None:
    """The figures that differ. None if either side has none."""
    if not old or not new:
        return None
    before, after = ({n: _flat(each) for n, each in groups(side).items()} for side in (old, new))
    found = []
    for name in after | before:
        one, other = before.get(name, {}), after.get(name, {})
        for figure, resource in other | one:
            pair = one.get((figure, resource), 0), other.get((figure, resource), 0)
            if pair[0] != pair[1]:
                what = {"of": name, "figure": figure, "resource": resource or None}
                found.append(what | {"before": pair[0], "after": pair[1]})
    return found
