"""A result as Markdown, for a comment or a job summary.

All that comes from the input stands in code, where no link, mention or HTML is live.
"""

import re
from collections.abc import Iterable, Iterator

from ..._objects import printable
from ..findings import PLACEMENT
from ..result import Result
from . import wording
from .comparison import baseline_notes, key_text, tally
from .findings import notes, unchecked
from .growth import growth_lines
from .overview import Overview
from .scale_down import scale_down_lines
from .tables import changes_text, usage_text
from .text import WIDTH

# With ten sections, this keeps it under the 65,536 characters of a GitHub comment.
_MAX_SECTION = 6000
_MAX_FENCE = 20
_MAX_ROWS = 15
_MARKS = {"fine": "✓ {}", "warning": "⚠ {}", "finding": "**✗ {}**"}
_UNSAFE = re.compile(r"[^\w./-]", re.ASCII)  # in a workload's name, for a cell of a table


def _fenced(parts: Iterable[str], joint: str = "\n") -> str:
    text = re.sub(rf"`{{{_MAX_FENCE},}}", "`" * _MAX_FENCE, printable(joint.join(parts)))
    if len(text) > _MAX_SECTION:
        text = f"{text[:_MAX_SECTION]}\n... cut short; --json has all"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _grid(overview: Overview) -> Iterator[str]:
    """A column for each kind of trial, with the worst of its trials."""
    rows = overview.grid()
    steps = [PLACEMENT, *(each.step for each in overview.result.trials)]
    kinds = {step.kind: wording.during(step) for step in steps}
    lines = [["workload", *kinds.values()], [":--", *[":-:"] * len(kinds)]]
    for name, row in list(rows.items())[:_MAX_ROWS]:
        worst = {step.kind: row[step] for step in sorted(row, key=lambda s: row[s].severity)}
        cells = (_MARKS[c.level].format(c.text) if (c := worst.get(k)) else "·" for k in kinds)
        lines.append([f"`{_UNSAFE.sub('?', name)}`", *cells])
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    rest = f" {len(rows) - _MAX_ROWS} more are left out." if len(rows) > _MAX_ROWS else ""
    yield (
        "The fewest pods that were Ready, of those wanted. ✗ is a finding, ⚠ is a warning, "
        f"and · means that no such trial touched the workload.{rest}"
    )


def _folded(title: str, parts: list[str], joint: str = "\n") -> Iterator[str]:
    if parts:
        yield f"<details><summary>{title}</summary>\n\n{_fenced(parts, joint)}\n\n</details>"


def _parts(overview: Overview) -> Iterator[str]:
    result, comparison = overview.result, overview.result.comparison
    yield f"### k8s-sched check: {overview.verdict}"
    against = f" Against the baseline: {tally(comparison)}." if comparison else ""
    yield f"{overview.extent}.{against}"
    if result.trials and result.at_rest:
        yield from _grid(overview)
    if failing := [each for each in overview.entries if each.finding.fails(strict=overview.strict)]:
        yield _fenced((each.paragraph(WIDTH) for each in failing), "\n\n")
    sections = {
        "Growth": list(growth_lines(result)),
        "Scale-down": list(scale_down_lines(result)),
        "Not checked": list(unchecked(result).values()),
        "Gone": [key_text(each.key) for each in comparison.gone] if comparison else [],
    }
    yield from (f"**{title}**\n\n{_fenced(lines)}" for title, lines in sections.items() if lines)
    for title, group in (("Also in the baseline", overview.known), ("Warnings", overview.warnings)):
        rest = [each.paragraph(WIDTH, verbose=True) for each in group if each not in failing]
        yield from _folded(f"{title} ({len(rest)})", rest, "\n\n")
    remarks = notes(result)
    if comparison:
        remarks += baseline_notes(comparison)
        remarks += [f"not tried this time: {key_text(each.key)}" for each in comparison.untried]
        if comparison.capacity:
            yield from _folded("What changed in capacity", [changes_text(comparison.capacity)])
    yield from _folded("Capacity", [usage_text(result.capacity)])
    yield from _folded("Notes", remarks)


def markdown(result: Result, *, strict: bool) -> str:
    """The whole document. Only what makes the exit code 1 is unfolded."""
    return "\n\n".join(_parts(Overview(result, strict=strict))) + "\n"
