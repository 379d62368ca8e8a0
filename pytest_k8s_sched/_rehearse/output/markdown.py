"""A result as Markdown, for a comment or a job summary.

All that comes from the input stands in fenced blocks, where no link, mention or HTML is live.
"""

import re
from collections.abc import Iterable, Iterator

from ..._objects import plural, printable
from ..findings import Finding
from ..result import Result
from .findings import entries, key_text, notes, unchecked
from .json import baseline_notes
from .tables import changes_text, usage_text
from .text import tally

# With eight sections, this keeps it under the 65,536 characters of a GitHub comment.
_MAX_SECTION = 7000
_MAX_FENCE = 20


def _fenced(parts: Iterable[str], joint: str = "\n") -> str:
    text = re.sub(rf"`{{{_MAX_FENCE},}}", "`" * _MAX_FENCE, printable(joint.join(parts)))
    if len(text) > _MAX_SECTION:
        text = f"{text[:_MAX_SECTION]}\n... cut short; --json has all"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _paragraphs(findings: Iterable[Finding]) -> list[str]:
    return [each.paragraph() for each in entries(findings)]


def _folded(title: str, parts: list[str], joint: str = "\n") -> Iterator[str]:
    if parts:
        yield f"<details><summary>{title}</summary>\n\n{_fenced(parts, joint)}\n\n</details>"


def _parts(result: Result, strict: bool) -> Iterator[str]:
    failed, comparison = _paragraphs(result.failing(strict=strict)), result.comparison
    noun = "new or worse finding" if comparison else "finding"
    yield f"### k8s-sched check: {plural(len(failed), noun) if failed else f'no {noun}s'}"
    sizes = {"node": result.nodes, "workload": len(result.workloads), "trial": len(result.steps)}
    line = ", ".join(plural(n, what) for what, n in (sizes | {"run": result.runs or 1}).items())
    yield f"{line}. Against the baseline: {tally(comparison)}." if comparison else f"{line}."
    if failed:
        yield _fenced(failed, "\n\n")
    if left := unchecked(result):
        yield f"**Not checked**\n\n{_fenced(left.values())}"
    if comparison and comparison.gone:
        yield f"**Gone**\n\n{_fenced(key_text(each.key) for each in comparison.gone)}"
    for title, found in (("Also in the baseline", result.findings), ("Warnings", result.warnings)):
        rest = _paragraphs(each for each in found if not each.fails(strict=strict))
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
    return "\n\n".join(_parts(result, strict)) + "\n"
