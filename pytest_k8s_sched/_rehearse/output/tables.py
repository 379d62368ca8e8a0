"""The tables of a result: where the pods are, what is free, and what each trial did."""

from collections.abc import Iterator, Mapping, Sequence, Sized

from ..._explain.amounts import is_bytes, shown
from ..._explain.tables import table
from ..._objects import Obj, some
from ..capacity.usage import BASIC, groups
from ..checks.readiness import Effect
from ..result import StepResult
from .wording import duration

_MAX_ROWS = 40


def left_out(items: Sized, limit: int) -> list[str]:
    """The line that ends a list which was cut at that limit, or no line if it is whole."""
    return [f"and {len(items) - limit} more; --json has all"] if len(items) > limit else []


def _capped(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join([table(headers, rows[:_MAX_ROWS]), *left_out(rows, _MAX_ROWS)])


def _counts(counts: Mapping[str, int]) -> str:
    return some((f"{name}={count}" for name, count in counts.items()), 6) or "-"


def placements_text(workloads: Sequence[Obj]) -> str:
    """Where the pods of each workload are. Those with Pending pods come first."""
    rows = [
        [w["workload"], w["pods"], w["pending"], _counts(w["zones"]), _counts(w["nodes"])]
        for w in sorted(workloads, key=lambda each: not each["pending"])
    ]
    return _capped(["workload", "pods", "pending", "zones", "nodes"], rows)


def effects_text(steps: Sequence[StepResult]) -> str:
    """What each step did to the Ready pods of each workload. Empty if none touched any."""

    def lasted(effect: Effect) -> str:
        if effect.seconds is None:
            return "the rest"
        return duration(effect.seconds) if effect.fewest < effect.before else "-"

    pairs = [(each.step.name, effect) for each in steps for effect in each.effects]
    pairs.sort(key=lambda pair: pair[1].seconds is not None)  # the table may be cut
    rows = [[name, e.workload, e.before, e.fewest, lasted(e), e.after] for name, e in pairs]
    headers = ["trial", "workload", "Ready before", "fewest", "for", "in the end"]
    return _capped(headers, rows) if rows else ""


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
    text, empty = _capped(["", *headers], rows), found["total"]["empty"]
    return f"{text}\nEmpty, DaemonSets aside: {some(empty, 10)}" if empty else text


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
    return _capped(["", *columns.values()], rows)
