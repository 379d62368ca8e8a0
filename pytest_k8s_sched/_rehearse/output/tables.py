"""The tables of a twin's capacity."""

from collections.abc import Iterator

from ..._explain.amounts import is_bytes, shown
from ..._explain.tables import table
from ..._objects import Obj, plural, some
from ..capacity.usage import BASIC, groups

_MAX_ROWS = 30


def _amount(resource: str, value: int) -> str:
    if resource == "cpu":
        return f"{value / 1000:.3f}".rstrip("0").rstrip(".")
    if is_bytes(resource) and value >= 1024**3:
        return f"{value / 1024**3:.1f}".removesuffix(".0") + "Gi"
    return shown(resource, value)


def usage_text(found: Obj) -> str:
    """What is requested and free, by pool and zone."""

    def cells(each: Obj) -> Iterator[object]:
        yield from (each["nodes"], len(each["empty"]))
        for resource in BASIC[:2]:
            asked, offered = each["requested"][resource], each["allocatable"][resource]
            yield f"{_amount(resource, asked)} ({asked / (offered or 1):.0%})"
            yield _amount(resource, each["free"][resource])
        rest = ((r, value) for r, value in each["free"].items() if r not in BASIC[:2])
        yield some(f"{_amount(resource, value)} {resource}" for resource, value in rest)

    rows = [[name, *cells(each)] for name, each in groups(found).items()]
    if len(found["pools"]) == 1:
        rows.pop()  # it would repeat that pool
    headers = ["nodes", "empty", "cpu requested", "free", "memory requested", "free", "also free"]
    lines = [table(["", *headers], rows[:_MAX_ROWS])]
    if len(rows) > _MAX_ROWS:
        lines.append(f"and {plural(len(rows) - _MAX_ROWS, 'more row')}; --json has all")
    if empty := found["total"]["empty"]:
        lines.append(f"Empty, DaemonSets aside: {some(empty, 10)}")
    return "\n".join(lines)


def changes_text(found: list[Obj]) -> str:
    """The figures that differ from the baseline's."""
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
