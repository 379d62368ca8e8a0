"""The HTML report of a check, which opens on workloads by trials, and each finding once."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from ..._explain import report
from ..._objects import Obj, plural
from ..findings import PLACEMENT, Step
from ..result import Result
from .closing import extent, verdict
from .findings import Entry, cure_title, notes, problems, unchecked

_MAX_CALM_ROWS = 40
_MAX_COLUMNS = 30  # beyond which trials with nothing to tell are left out
_TITLES = {"zone": "lose a zone", "placement": "", "restart": "", "policy": ""}


def _article(entry: Entry, number: int, pictures: Sequence[Obj]) -> Obj:
    finding = entry.finding
    about = [finding.kind, finding.workload, finding.after]
    return {
        "number": number,
        "workload": "",
        "place": entry.place,
        "headline": entry.title,
        "cause": entry.causes,
        "asides": list(entry.asides(verbose=True)),
        "cure": finding.cure and asdict(finding.cure),
        "cure_title": finding.cure and cure_title(finding.cure),
        "picture": next((i for i, each in enumerate(pictures) if about in each["about"]), None),
    }


def _overview(result: Result, pictures: Sequence[Obj], strict: bool) -> Obj:
    findings, warnings = problems(result.findings), problems(result.warnings)
    articles = []
    marks: dict[tuple[str, Step], list[int]] = {}
    for number, entry in enumerate((*findings, *warnings), 1):
        articles.append(_article(entry, number, pictures))
        for finding in (entry.finding, *entry.alike):
            marks.setdefault((finding.workload, finding.trial), []).append(number)
    # Hooks have pictures of their own, before the placement's last.
    steps = {Step(**each["trial"]): index for index, each in enumerate(pictures)}
    marked = {step for _, step in marks} | {PLACEMENT}
    shown = [step for step in steps if step in marked or len(steps) <= _MAX_COLUMNS]
    hit = {(effect.workload, each.step) for each in result.steps for effect in each.effects}

    def cell(workload: str, step: Step) -> Obj:
        mark = "fine" if not step.target or (workload, step) in hit else ""
        if numbers := marks.get((workload, step), []):
            mark = "finding" if numbers[0] <= len(findings) else "warning"
        return {"mark": mark, "numbers": numbers}

    troubled = list(dict.fromkeys(workload for workload, _ in marks if workload))
    calm = [each["workload"] for each in result.workloads if each["workload"] not in troubled]
    left_out = {"workload": len(calm) - _MAX_CALM_ROWS, "trial": len(steps) - len(shown)}
    omitted = " and ".join(plural(count, noun) for noun, count in left_out.items() if count > 0)
    return {
        "title": verdict(result, strict=strict),
        "subtitle": extent(result),
        "groups": [
            {"name": _TITLES.get(kind, kind), "size": len(list(group))}
            for kind, group in groupby(shown, lambda step: step.kind)
        ],
        "columns": [{"name": step.target or step.name, "picture": steps[step]} for step in shown],
        "rows": [
            {"workload": workload, "cells": [cell(workload, step) for step in shown]}
            for workload in troubled + calm[:_MAX_CALM_ROWS]
        ],
        "omitted": omitted and f"Left out, with nothing to tell: {omitted}.",
        "findings": articles[: len(findings)],
        "warnings": articles[len(findings) :],
        "policy": ((result.policy or {}).get("cause") or "").splitlines(),
        "unchecked": list(unchecked(result).values()),
        "notes": notes(result),
    }


def write_report(
    folder: Path, cluster: str, result: Result, pictures: list[Obj], *, strict: bool = False
) -> Path:
    """Write the report, with the pictures that a `Recorder` took, and return its page."""
    return report.write(folder, cluster, pictures, _overview(result, pictures, strict))
