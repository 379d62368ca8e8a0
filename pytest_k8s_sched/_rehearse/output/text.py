"""A rehearsal's result, as text."""

import shutil
import sys
from collections.abc import Iterable, Iterator

from ..._objects import Obj, plural, some
from ...descheduler._passes import refused
from ..result import Result
from .comparison import comparison_lines
from .findings import brief_notes, notes, unchecked, wrapped
from .growth import growth_lines
from .overview import Overview
from .scale_down import scale_down_lines
from .tables import changes_text, effects_text, placements_text, usage_text

WIDTH = 110


def _tables(result: Result) -> Iterator[str]:
    """What `--verbose` adds."""
    yield f"Kubernetes {result.kubernetes}, {plural(result.nodes, 'node')}"
    yield placements_text(result.workloads) if result.workloads else "No workloads."
    if (policy := result.policy) and policy["evicted"]:
        yield policy["story"]
        if moved := [each for each in policy["workloads"] if each not in result.workloads]:
            yield f"After the policy:\n{placements_text(moved)}"
    yield usage_text(result.capacity)
    yield effects_text(result.trials)
    if idle := [each.step.name for each in result.trials if each.clean and not each.effects]:
        yield f"These trials touched no workload: {some(idle, joint='; ')}."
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


def _brief(overview: Overview, verbose: bool, width: int) -> Iterator[str]:
    """The findings, the warnings, what else there is to know, and the closing line."""

    def block(lines: Iterable[str]) -> str:
        return "\n".join(wrapped(line, width) for line in lines)

    result, known = overview.result, [] if verbose else overview.known
    yield from (e.paragraph(width, verbose=verbose) for e in overview.findings if e not in known)
    yield from (e.paragraph(width, verbose=verbose, lead="warning: ") for e in overview.warnings)
    if result.policy:
        yield block(_policy(result.policy))
    yield block(growth_lines(result))
    yield block(scale_down_lines(result, verbose=verbose))
    if result.comparison:
        yield block(comparison_lines(result.comparison, known))
    yield block(f"Note: {note}" for note in (notes if verbose else brief_notes)(result))
    yield block(f"Not checked: {line}" for line in unchecked(result).values())
    yield f"{overview.verdict}. {overview.extent}."


def summary(result: Result, *, strict: bool = False, verbose: bool = False) -> str:
    """All that `check` prints."""
    # A pipe gets whole lines, which can be searched.
    width = min(shutil.get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else sys.maxsize
    brief = _brief(Overview(result, strict=strict), verbose, width)
    return "\n\n".join(filter(None, [*_tables(result), *brief] if verbose else brief))
