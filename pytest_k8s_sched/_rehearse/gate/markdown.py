"""A result as Markdown, for a comment or a job summary.

All that comes from the input stands in fenced blocks, where no link, mention or HTML is live.
"""

import re
from collections.abc import Iterator

from ..._objects import Obj, plural, printable
from ..capacity.usage import changes_text, usage_text
from ..cures.wording import distinct, paragraph
from .baseline import describe, failing, tally

# With eight sections, this keeps it under the 65,536 characters of a GitHub comment.
_MAX_SECTION = 7000
_MAX_FENCE = 20


def _fenced(parts: list[str], joint: str) -> str:
    text = re.sub(rf"`{{{_MAX_FENCE},}}", "`" * _MAX_FENCE, printable(joint.join(parts)))
    if len(text) > _MAX_SECTION:
        text = f"{text[:_MAX_SECTION]}\n... cut short; --json has all"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _paragraphs(findings: list[Obj]) -> list[str]:
    return list(map(paragraph, distinct(findings)))


def _folded(title: str, parts: list[str], joint: str = "\n") -> Iterator[str]:
    if parts:
        yield f"<details><summary>{title}</summary>\n\n{_fenced(parts, joint)}\n\n</details>"


def _parts(result: Obj, strict: bool) -> Iterator[str]:
    failed, comparison = failing(result, strict=strict), result.get("baseline")
    shown, which = _paragraphs(failed), "new or worse " * bool(comparison)
    verdict = plural(len(shown), f"{which}finding") if shown else f"no {which}findings"
    yield f"### k8s-sched check: {verdict}"
    sizes = [plural(result["nodes"], "node"), plural(len(result["workloads"]), "workload")]
    sizes += [plural(len(result["trials"]), "trial"), plural(result.get("runs", 1), "run")]
    yield ", ".join(sizes) + (
        f". Against the baseline: {tally(comparison)}." if comparison else "."
    )
    if shown:
        yield _fenced(shown, "\n\n")
    if result["unchecked"]:
        yield f"**Not checked**\n\n{_fenced(result['unchecked'], chr(10))}"
    if comparison and comparison["gone"]:
        yield f"**Gone**\n\n{_fenced(list(map(describe, comparison['gone'])), chr(10))}"
    ids = set(map(id, failed))
    for name, title in (("findings", "Also in the baseline"), ("warnings", "Warnings")):
        rest = _paragraphs([each for each in result[name] if id(each) not in ids])
        yield from _folded(f"{title} ({len(rest)})", rest, "\n\n")
    notes = [note for note in result["notes"] if not note.startswith("not checked: ")]
    if comparison:
        notes += comparison["notes"]
        notes += [f"not tried this time: {describe(each)}" for each in comparison["untried"]]
        if comparison["capacity"]:
            yield from _folded("What changed in capacity", [changes_text(comparison["capacity"])])
    yield from _folded("Capacity", [usage_text(result["capacity"])])
    yield from _folded("Notes", notes)


def markdown(result: Obj, *, strict: bool) -> str:
    return "\n\n".join(_parts(result, strict)) + "\n"
