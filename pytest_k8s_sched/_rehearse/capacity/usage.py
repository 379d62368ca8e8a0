"""What is requested and what is free, in each pool and zone."""

from collections.abc import Iterator, Sequence

from ..._explain.amounts import is_bytes, shown
from ..._explain.tables import table
from ..._model.feasibility import is_cordoned
from ..._model.labels import ZONE, domain_of, is_control_plane
from ..._model.pods import is_finished, is_tied_to_node, node_of
from ..._model.resources.quantity import is_extended
from ..._model.resources.requests import usage
from ..._objects import Obj, grouped, holds, name_of, plural, some
from ..input.pools import pool_of

_BASIC = ("cpu", "memory", "pods")
_MAX_ROWS = 30


def capacity(nodes: Sequence[Obj], pods: Sequence[Obj], minor: int) -> Obj:
    """CPU in millicores, the rest in whole units. A cordoned or unready node has nothing free."""
    used = usage(nodes, pods, minor)
    busy = {node_of(pod) for pod in pods if not is_finished(pod) and not is_tied_to_node(pod)}
    requested = {resource for each in used.values() for resource in each.requested}

    def figures(group: Sequence[Obj]) -> Obj:
        own = [used[name_of(node)] for node in group]
        usable = [used[name_of(n)] for n in group if holds(n, "Ready") and not is_cordoned(n)]
        offered = {name for each in own for name, value in each.allocatable.items() if value}
        others = sorted(r for r in offered - {*_BASIC} if is_extended(r) or r in requested)
        workers = (name_of(node) for node in group if not is_control_plane(node))
        result: Obj = {"nodes": len(group), "empty": [n for n in workers if n not in busy]}
        for resource in (*_BASIC, *others):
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

    zones = grouped(nodes, lambda node: domain_of(node, ZONE) or "")
    return {
        "pools": {name: figures(group) for name, group in sorted(grouped(nodes, pool_of).items())},
        "zones": {name: figures(group) for name, group in sorted(zones.items()) if name},
        "total": figures(nodes),
    }


def _groups(found: Obj) -> dict[str, Obj]:
    named = {
        f"{part[:-1]} {n}": each for part in ("pools", "zones") for n, each in found[part].items()
    }
    return named | {"all": found["total"]}


def _amount(resource: str, value: int) -> str:
    if resource == "cpu":
        return f"{value / 1000:.3f}".rstrip("0").rstrip(".")
    if is_bytes(resource) and value >= 1024**3:
        return f"{value / 1024**3:.1f}".removesuffix(".0") + "Gi"
    return shown(resource, value)


def usage_text(found: Obj) -> str:
    def cells(each: Obj) -> Iterator[object]:
        yield from (each["nodes"], len(each["empty"]))
        for resource in _BASIC[:2]:
            asked, offered = each["requested"][resource], each["allocatable"][resource]
            yield f"{_amount(resource, asked)} ({asked / (offered or 1):.0%})"
            yield _amount(resource, each["free"][resource])
        rest = ((r, value) for r, value in each["free"].items() if r not in _BASIC[:2])
        yield some(f"{_amount(resource, value)} {resource}" for resource, value in rest)

    rows = [[name, *cells(each)] for name, each in _groups(found).items()]
    if len(found["pools"]) == 1:
        rows.pop()  # it would repeat that pool
    headers = [
        "",
        "nodes",
        "empty",
        "cpu requested",
        "free",
        "memory requested",
        "free",
        "also free",
    ]
    lines = [table(headers, rows[:_MAX_ROWS])]
    if len(rows) > _MAX_ROWS:
        lines.append(f"and {plural(len(rows) - _MAX_ROWS, 'more row')}; --json has all")
    if empty := found["total"]["empty"]:
        lines.append(f"Empty, DaemonSets aside: {some(empty, 10)}")
    return "\n".join(lines)


def _flat(each: Obj) -> dict[tuple[str, str], int]:
    parts = ("requested", "free", "most_free")
    amounts = {(part, name): int(value) for part in parts for name, value in each[part].items()}
    return {("nodes", ""): int(each["nodes"]), ("empty", ""): len(each["empty"])} | amounts


def changes(old: Obj | None, new: Obj | None) -> list[Obj] | None:
    """The figures that differ. None if either side has none."""
    if not old or not new:
        return None
    before, after = ({n: _flat(each) for n, each in _groups(side).items()} for side in (old, new))
    found = []
    for name in after | before:
        one, other = before.get(name, {}), after.get(name, {})
        for figure, resource in other | one:
            pair = one.get((figure, resource), 0), other.get((figure, resource), 0)
            if pair[0] != pair[1]:
                what = {"of": name, "figure": figure, "resource": resource or None}
                found.append(what | {"before": pair[0], "after": pair[1]})
    return found


def changes_text(found: list[Obj]) -> str:
    columns = {
        ("nodes", None): "nodes",
        ("empty", None): "empty",
        ("free", "cpu"): "free cpu",
        ("most_free", "cpu"): "most on one node",
        ("free", "memory"): "free memory",
    }
    columns |= {
        ("free", each["resource"]): f"free {each['resource']}"
        for each in found
        if each["figure"] == "free" and each["resource"] != "cpu"
    }
    cells = {
        (each["of"], each["figure"], each["resource"]): " -> ".join(
            _amount(each["resource"] or "", each[side]) for side in ("before", "after")
        )
        for each in found
    }
    names = dict.fromkeys(name for name, *column in cells if tuple(column) in columns)
    rows = [[name, *(cells.get((name, *each), "same") for each in columns)] for name in names]
    return table(["", *columns.values()], rows[:_MAX_ROWS])
