"""The HTML report of a check: a grid of workloads by trials, each finding once, and timelines.

Users store its data as report.json, so fields are only ever added.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import groupby, pairwise
from pathlib import Path

from ..._explain import report
from ..._objects import Obj, plural
from ..checks.readiness import Effect
from ..findings import PLACEMENT, Step
from ..result import Result
from . import wording
from .findings import Entry, notes, unchecked
from .growth import growth_lines
from .overview import Cell, Overview
from .scale_down import scale_down_lines

_MAX_CALM_ROWS = 40
_MAX_COLUMNS = 30  # beyond which trials with nothing to tell are left out
_MAX_TIMELINES = 8  # of one workload
_MAX_SPANS = 12  # of one timeline


def _article(entry: Entry, number: int, rows: Sequence[str], pictures: Sequence[Obj]) -> Obj:
    finding = entry.finding
    about = [finding.kind, finding.workload, finding.after]
    workloads = sorted({each.workload for each in entry.members})
    cures = [(title, asdict(cure)) for title, cure in entry.cures]
    return {
        "number": number,
        "workload": finding.workload,
        "place": entry.place,
        "headline": entry.title,
        "cause": entry.causes,
        "asides": list(entry.asides(verbose=True)),
        "cure_title": cures[0][0] if cures else None,
        "cure": cures[0][1] if cures else None,
        "other_cures": cures[1:],
        "details": [_article(each, number, (), ()) for each in entry.details(verbose=True)],
        "rows": [rows.index(name) for name in workloads if name in rows],
        "picture": next((i for i, each in enumerate(pictures) if about in each["about"]), None),
    }


def _spans(effect: Effect) -> list[Obj]:
    """Each number of Ready pods in turn, with how long it lasted. Of many, those around the fewest."""
    spans = [(effect.before, "before" if effect.counts else "throughout")]
    spans += [
        (n, wording.duration(end - start)) for (start, n), (end, _) in pairwise(effect.counts)
    ]
    spans += [(effect.after, "in the end")] if effect.counts else []
    worst = [ready for ready, _ in spans].index(effect.fewest)
    start = max(0, min(worst - _MAX_SPANS // 2, len(spans) - _MAX_SPANS))
    return [{"ready": ready, "time": time} for ready, time in spans[start : start + _MAX_SPANS]]


def _row(workload: str, cells: Mapping[Step, Cell], columns: Sequence[Step]) -> Obj:
    def shown(cell: Cell | None) -> Obj:
        if not cell:
            return {"mark": "", "numbers": [], "text": "·"}
        numbers = [] if cell.entry is None else [cell.entry + 1]
        return {"mark": cell.level, "numbers": numbers, "text": cell.text}

    # The placement is where each trial starts, so it needs a line only if it has something to tell.
    steps = [s for s in cells if s != PLACEMENT or cells[s].level != "fine"] or [PLACEMENT]
    worst = sorted(steps, key=lambda step: cells[step].severity, reverse=True)[:_MAX_TIMELINES]
    return {
        "workload": workload,
        "cells": [shown(cells.get(step)) for step in columns],
        "timelines": [
            {
                "trial": step.name,
                "level": cells[step].level,
                "wanted": cells[step].effect.wanted,
                "fewest": cells[step].effect.fewest,
                "spans": _spans(cells[step].effect),
            }
            for step in worst
        ],
    }


def _check(overview: Overview, pictures: Sequence[Obj]) -> Obj:
    result, cells = overview.result, overview.grid()
    marked = [(n, step) for n, row in cells.items() for step in row if row[step].level != "fine"]
    troubled, telling = {name for name, _ in marked}, {step for _, step in marked} | {PLACEMENT}
    rows = list(cells)[: len(troubled) + _MAX_CALM_ROWS]
    # Hooks have pictures of their own, before the placement's last.
    pictured = {Step(**each["trial"]): index for index, each in enumerate(pictures)}
    trials = {each.step for each in result.trials}
    calm = trials - telling if len(trials) > _MAX_COLUMNS else set()
    columns = [step for step in pictured if step in (trials | telling) - calm]
    left_out = {"workload": len(cells) - len(rows), "trial": len(calm)}
    omitted = " and ".join(plural(count, noun) for noun, count in left_out.items() if count)
    articles = [_article(each, n, rows, pictures) for n, each in enumerate(overview.entries, 1)]
    return {
        "title": overview.verdict,
        "subtitle": overview.extent,
        "groups": [
            {"name": name, "size": len(list(group))}
            for name, group in groupby(columns, lambda s: wording.during(s) if s.target else "")
        ],
        "columns": [{"name": s.target or s.name, "picture": pictured[s]} for s in columns],
        "rows": [_row(name, cells[name], columns) for name in rows],
        "omitted": omitted and f"Left out, with nothing to tell: {omitted}.",
        "findings": articles[: len(overview.findings)],
        "warnings": articles[len(overview.findings) :],
        "policy": ((result.policy or {}).get("cause") or "").splitlines(),
        "unchecked": list(unchecked(result).values()),
        "notes": [*growth_lines(result), *scale_down_lines(result, verbose=True), *notes(result)],
    }


def write_report(
    folder: Path, cluster: str, result: Result, pictures: list[Obj], *, strict: bool = False
) -> Path:
    """Write the report, with the pictures that a `Recorder` took, and return its page."""
    return report.write(
        folder, cluster, pictures, _check(Overview(result, strict=strict), pictures)
    )
