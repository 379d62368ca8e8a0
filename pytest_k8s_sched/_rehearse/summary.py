"""A rehearsal's result, as text."""

from collections.abc import Iterator

from .._explain.tables import table
from .._objects import Obj, plural, some
from ..descheduler._passes import refused
from .capacity.usage import usage_text
from .cures.wording import section
from .findings import trial_kind
from .gate import baseline, repeat
from .trials.upgrade import UPGRADED

_MAX_WORKLOADS = 40


def _counts(counts: dict[str, int]) -> str:
    return some((f"{name}={count}" for name, count in counts.items()), 6) or "-"


def _capped(headers: list[str], rows: list[list[object]]) -> str:
    rest = len(rows) - _MAX_WORKLOADS
    return table(headers, rows[:_MAX_WORKLOADS]) + (
        f"\nand {rest} more; --json has all" if rest > 0 else ""
    )


def _placements(workloads: list[Obj]) -> str:
    rows: list[list[object]] = [
        [
            each["workload"],
            each["pods"],
            each["pending"],
            _counts(each["zones"]),
            _counts(each["nodes"]),
        ]
        for each in sorted(workloads, key=lambda each: not each["pending"])
    ]
    return (
        _capped(["workload", "pods", "pending", "zones", "nodes"], rows)
        if rows
        else "No workloads."
    )


def _policy(policy: Obj, before: list[Obj]) -> Iterator[str]:
    counts = some((str(len(each["evictions"])) for each in policy["passes"]), 30)
    yield f"The policy {'settles' if policy['settles'] else 'loops'}. Evictions in each pass: {counts}"
    if policy["evicted"]:
        yield policy["story"]
    if policy["cause"]:
        yield f"It evicts nothing.\n{policy['cause']}"
    if reasons := [each["reason"] for run in policy["passes"] for each in run["refusals"]]:
        yield f"Over all passes, {' and '.join(refused(reasons))}."
    if moved := [each for each in policy["workloads"] if each not in before]:
        yield f"Afterwards:\n{_placements(moved)}"


def _trials(trials: list[Obj], failed: set[str]) -> Iterator[str]:
    rows: list[list[object]] = [
        [trial["trial"], e["workload"], e["before"], e["before"] - e["survived"], e["after"]]
        for trial in trials
        for e in trial["workloads"]
    ]
    if rows:
        # Lasting losses first, because the table may be cut.
        rows.sort(key=lambda row: row[2] == row[4])
        yield _capped(["after", "workload", "pods", "lost at once", "in the end"], rows)
    if any(trial_kind(name or "") == UPGRADED.kind for name in failed):
        failed = {*failed, UPGRADED.name}
    if calm := [t["trial"] for t in trials if not t["workloads"] and t["trial"] not in failed]:
        yield f"Every workload keeps its pods in each of these trials: {some(calm, joint='; ')}."


def _parts(result: Obj) -> Iterator[str]:
    yield f"Kubernetes {result['kubernetes']}, {plural(result['nodes'], 'node')}"
    if notes := [note for note in result["notes"] if not note.startswith("not checked: ")]:
        yield "\n".join(f"Note: {note}" for note in notes)
    yield _placements(result["workloads"])
    if result["policy"]:
        yield from _policy(result["policy"], result["workloads"])
    yield usage_text(result["capacity"])
    told = {each["after"] for each in (*result["findings"], *result["warnings"])}
    yield from _trials(result["trials"], told)
    if result["unchecked"]:
        yield "\n".join(["Not checked:", *(f"- {each}" for each in result["unchecked"])])
    if result["warnings"]:
        yield section(result["warnings"], "warning")
    yield section(result["findings"], "finding")
    if "runs" in result:
        yield "\n".join(repeat.lines(result))
    if "baseline" in result:
        yield "\n".join(baseline.lines(result))


def summary(result: Obj) -> str:
    return "\n\n".join(_parts(result))
