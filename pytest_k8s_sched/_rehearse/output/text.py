"""A rehearsal's result, as text."""

from collections.abc import Iterator, Sequence

from ..._explain.tables import table
from ..._objects import Obj, plural, some
from ...descheduler._passes import refused
from ..gate.baseline import Comparison
from ..result import Result, StepResult
from .findings import growth, key_text, notes, section, unchecked
from .json import baseline_notes
from .tables import changes_text, usage_text

_MAX_WORKLOADS = 40
_MAX_LINES = 20


def _counts(counts: dict[str, int]) -> str:
    return some((f"{name}={count}" for name, count in counts.items()), 6) or "-"


def _capped(headers: list[str], rows: list[list[object]]) -> str:
    text, rest = table(headers, rows[:_MAX_WORKLOADS]), len(rows) - _MAX_WORKLOADS
    return f"{text}\nand {rest} more; --json has all" if rest > 0 else text


def _placements(workloads: list[Obj]) -> str:
    rows: list[list[object]] = [
        [w["workload"], w["pods"], w["pending"], _counts(w["zones"]), _counts(w["nodes"])]
        for w in sorted(workloads, key=lambda each: not each["pending"])
    ]
    return _capped(["workload", "pods", "pending", "zones", "nodes"], rows)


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


def _steps(steps: Sequence[StepResult]) -> Iterator[str]:
    rows: list[list[object]] = [
        [each.step.name, e.workload, e.before, e.before - e.survived, e.after]
        for each in steps
        for e in each.effects
    ]
    if rows:
        # Lasting losses first, because the table may be cut.
        rows.sort(key=lambda row: row[2] == row[4])
        yield _capped(["after", "workload", "pods", "lost at once", "in the end"], rows)
    if calm := [each.step.name for each in steps if each.clean and not each.effects]:
        yield f"Every workload keeps its pods in each of these trials: {some(calm, joint='; ')}."


def _rates(result: Result, runs: int) -> Iterator[str]:
    counts = {key_text(each.key): round((each.rate or 0) * runs) for each in result.findings}
    ending = ":" if counts else ", no finding."
    yield f"In {plural(runs, 'run')}, with the workloads in varied order{ending}"
    for name, count in sorted(counts.items(), key=lambda pair: -pair[1]):
        yield f"- {name}: {count} of {runs} runs"


def tally(comparison: Comparison) -> str:
    """How many findings are new, worse, known and gone."""
    groups = {**comparison.present, "gone": comparison.gone}
    return ", ".join(f"{len(found)} {state}" for state, found in groups.items())


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield f"Against {comparison.file}: {tally(comparison)}."
    for state, lines in {
        "new": [key_text(each.key) for each in comparison.present["new"]],
        "worse": [f"{key_text(each.key)}: {growth(each)}" for each in comparison.present["worse"]],
        "gone": [key_text(each.key) for each in comparison.gone],
        "not tried this time": [key_text(each.key) for each in comparison.untried],
    }.items():
        yield from (f"- {state}: {line}" for line in lines[:_MAX_LINES])
        if len(lines) > _MAX_LINES:
            yield f"  and {plural(len(lines) - _MAX_LINES, 'other')}; --json has all"
    yield from (f"Note: {note}" for note in baseline_notes(comparison))
    if comparison.capacity:
        yield f"\nWhat changed in capacity:\n{changes_text(comparison.capacity)}"


def _parts(result: Result) -> Iterator[str]:
    yield f"Kubernetes {result.kubernetes}, {plural(result.nodes, 'node')}"
    if found := notes(result):
        yield "\n".join(f"Note: {note}" for note in found)
    yield _placements(result.workloads) if result.workloads else "No workloads."
    if result.policy:
        yield from _policy(result.policy, result.workloads)
    yield usage_text(result.capacity)
    yield from _steps(result.steps)
    if left := unchecked(result):
        yield "\n".join(["Not checked:", *(f"- {line}" for line in left.values())])
    if result.warnings:
        yield section(result.warnings, "warning")
    yield section(result.findings, "finding")
    if result.runs:
        yield "\n".join(_rates(result, result.runs))
    if result.comparison:
        yield "\n".join(_comparison(result.comparison))


def summary(result: Result) -> str:
    """All that `check` prints."""
    return "\n\n".join(_parts(result))
