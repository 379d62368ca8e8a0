"""A rehearsal's result, as text."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

from ..._explain.tables import table
from ..._objects import Obj, plural, some
from ...descheduler._passes import refused
from ..checks.readiness import Effect
from ..gate.baseline import Comparison
from ..result import Result, StepResult
from .closing import extent, verdict
from .findings import Entry, brief_notes, entries, key_text, notes, unchecked, wrapped
from .growth import growth_lines
from .json import baseline_notes
from .scale_down import scale_down_lines
from .tables import changes_text, usage_text
from .wording import duration

_MAX_WORKLOADS = 40
_MAX_LINES = 20
WIDTH = 110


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


def _steps(steps: Sequence[StepResult]) -> Iterator[str]:
    def lasted(effect: Effect) -> str:
        if effect.seconds is None:
            return "the rest"
        return duration(effect.seconds) if effect.fewest < effect.before else "-"

    pairs = [(each.step.name, effect) for each in steps for effect in each.effects]
    pairs.sort(key=lambda pair: pair[1].seconds is not None)  # the table may be cut
    rows: list[list[object]] = [
        [name, e.workload, e.before, e.fewest, lasted(e), e.after] for name, e in pairs
    ]
    if rows:
        yield _capped(["trial", "workload", "Ready before", "fewest", "for", "in the end"], rows)
    if idle := [each.step.name for each in steps if each.clean and not each.effects]:
        yield f"These trials touched no workload: {some(idle, joint='; ')}."


def _tables(result: Result) -> Iterator[str]:
    """What `--verbose` adds."""
    yield f"Kubernetes {result.kubernetes}, {plural(result.nodes, 'node')}"
    yield _placements(result.workloads) if result.workloads else "No workloads."
    if (policy := result.policy) and policy["evicted"]:
        yield policy["story"]
        if moved := [each for each in policy["workloads"] if each not in result.workloads]:
            yield f"After the policy:\n{_placements(moved)}"
    yield usage_text(result.capacity)
    yield from _steps(result.trials)
    if result.comparison and result.comparison.capacity:
        yield f"What changed in capacity:\n{changes_text(result.comparison.capacity)}"


def _policy(policy: Obj) -> Iterator[str]:
    counts = some((str(len(each["evictions"])) for each in policy["passes"]), 30)
    yield f"The policy {'settles' if policy['settles'] else 'loops'}. Evictions in each pass: {counts}"
    if evicted := [f"{count} of {name}" for name, count in policy["evicted"].items()]:
        yield f"It evicts {some(evicted)}."
    if policy["cause"]:
        yield from ("It evicts nothing.", *policy["cause"].splitlines())
    if reasons := [each["reason"] for run in policy["passes"] for each in run["refusals"]]:
        yield f"Over all passes, {' and '.join(refused(reasons))}."


def tally(comparison: Comparison) -> str:
    """How many findings are new, worse, known and gone."""
    groups = {**comparison.present, "gone": comparison.gone}
    return ", ".join(f"{len(found)} {state}" for state, found in groups.items())


def _comparison(comparison: Comparison, known: Sequence[Entry]) -> Iterator[str]:
    yield f"Against {comparison.file}: {tally(comparison)}."
    for state, keys in {
        "also in the baseline": [each.finding.key for each in known],
        "gone": [each.key for each in comparison.gone],
        "not tried this time": [each.key for each in comparison.untried],
    }.items():
        yield from (f"- {state}: {key_text(key)}" for key in keys[:_MAX_LINES])
        if len(keys) > _MAX_LINES:
            yield f"  and {plural(len(keys) - _MAX_LINES, 'other')}; --json has all"
    yield from (f"Note: {note}" for note in baseline_notes(comparison))


def _brief(result: Result, strict: bool, verbose: bool, width: int) -> Iterator[str]:
    """The findings, the warnings, what else there is to know, and the closing line."""

    def block(lines: Iterable[str]) -> str:
        return "\n".join(wrapped(line, width) for line in lines)

    known = []
    for each in entries(result.reported, strict=strict):
        if each.finding.warning:
            yield each.paragraph(width, verbose=verbose, lead="warning: ")
        elif verbose or each.finding.fails(strict=strict):
            yield each.paragraph(width, verbose=verbose)
        else:
            known.append(each)
    if result.policy:
        yield block(_policy(result.policy))
    yield block(growth_lines(result))
    yield block(scale_down_lines(result, verbose=verbose))
    if result.comparison:
        yield block(_comparison(result.comparison, known))
    yield block(f"Note: {note}" for note in (notes if verbose else brief_notes)(result))
    yield block(f"Not checked: {line}" for line in unchecked(result).values())
    yield f"{verdict(result, strict=strict)}. {extent(result)}."


def summary(result: Result, *, strict: bool = False, verbose: bool = False) -> str:
    """All that `check` prints."""
    # A pipe gets whole lines, which can be searched.
    width = min(shutil.get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else sys.maxsize
    parts = [*(_tables(result) if verbose else ()), *_brief(result, strict, verbose, width)]
    return "\n\n".join(filter(None, parts))
