"""Findings for a reader: each once, with its place, its cause and its cure."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from ..._objects import Obj, grouped, plural, some
from ..findings import STALLED
from ..gate.baseline import growth_of

_WIDTH = 110
_WITNESSES = {"pending": "The scheduler", "refused": "The API server", "rejected": "The kubelet"}


def distinct(findings: Sequence[Obj]) -> list[Obj]:
    """Of those that several trials of a kind share, the first, with the others' names in `also`."""
    seen: Counter[tuple[str, ...]] = Counter()

    def identity(finding: Obj) -> tuple[object, ...]:
        key = finding["kind"], finding["workload"], finding["trial"]
        seen[*key, finding["after"]] += 1
        return *key, seen[*key, finding["after"]]

    groups = grouped(findings, identity).values()
    return [first | {"also": [each["after"] for each in rest]} for first, *rest in groups]


def headline(finding: Obj) -> tuple[str, str]:
    """What happens, and the evidence that is set apart from it."""
    message, evidence = finding["message"], ""
    never_ends = message.endswith(STALLED)
    if finding["cause"] and finding["kind"] in _WITNESSES and ": " in message:
        message, _, words = message.removesuffix(STALLED).partition(": ")
        evidence = f"{_WITNESSES[finding['kind']]} says: {words}"
    if finding["kind"] == "blocked" and finding["trial"] == "drain":
        return message.replace("the drain", finding["after"], 1), evidence
    if never_ends:
        return f"a rolling restart never ends: {message.removesuffix(STALLED)}", evidence
    return f"after {finding['after']}, " * bool(finding["after"]) + message, evidence


def likewise(finding: Obj) -> str:
    if not finding["also"]:
        return ""
    return f"Likewise in {plural(len(finding['also']), 'other trial')}: {some(finding['also'], 4, '; ')}."


def place(finding: Obj) -> str:
    return ":".join(str(part) for part in (finding["file"], finding["line"]) if part)


def cure_title(cure: Obj) -> str:
    return "Cure, tried on the twin:" if cure["tried"] else "Cure, untried:"


def _standing(finding: Obj) -> Iterator[str]:
    if finding["accepted"]:
        yield "Accepted by its annotation."
    if "rate" in finding:
        yield f"In {finding['rate']:.0%} of the runs."
    if finding.get("baseline") == "worse":
        yield f"Worse than in the baseline: {growth_of(finding)}."
    elif finding.get("baseline") == "known":
        yield "Also in the baseline."


def title(finding: Obj) -> str:
    return f"{finding['workload']}: " * bool(finding["workload"]) + headline(finding)[0]


def _lines(finding: Obj, width: int) -> Iterator[str]:
    prose = [*(finding["cause"] or "").splitlines(), headline(finding)[1], likewise(finding)]
    prose += _standing(finding)
    for index, line in enumerate([f"{place(finding)}  {title(finding)}".lstrip(), *prose]):
        yield from textwrap.wrap(
            line,
            width,
            initial_indent="  " * bool(index),
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    if cure := finding["cure"]:
        yield f"  {cure_title(cure)}"
        yield from (f"    {line}" for line in cure["text"].splitlines())


def paragraph(finding: Obj, width: int = sys.maxsize) -> str:
    """For one of the `distinct` findings."""
    return "\n".join(_lines(finding, width))


def section(findings: Sequence[Obj], noun: str) -> str:
    if not (told := distinct(findings)):
        return f"No {noun}s."
    # A pipe gets whole lines, which can be searched.
    width = min(shutil.get_terminal_size().columns, _WIDTH) if sys.stdout.isatty() else sys.maxsize
    return "\n\n".join([f"{plural(len(told), noun)}:", *(paragraph(f, width) for f in told)])
