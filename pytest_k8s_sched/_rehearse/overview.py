"""What the report of a check opens on: workloads by trials, and each finding once."""

from collections.abc import Sequence
from itertools import groupby

from .._objects import Obj, plural
from .cures.wording import cure_title, distinct, headline, likewise, place

_MAX_CALM_ROWS = 40
_MAX_COLUMNS = 30  # beyond which trials with nothing to tell are left out
_TITLES = {"zone": "lose a zone", "drain": "drain", "placement": "", "restart": "", "policy": ""}


def _entry(finding: Obj, number: int, pictures: Sequence[Obj]) -> Obj:
    what, evidence = headline(finding)
    about = [finding["kind"], finding["workload"], finding["after"]]
    return {
        "number": number,
        "workload": finding["workload"],
        "place": place(finding),
        "headline": what,
        "cause": (finding["cause"] or "").splitlines(),
        "asides": list(filter(None, (evidence, likewise(finding)))),
        "cure": finding["cure"],
        "cure_title": finding["cure"] and cure_title(finding["cure"]),
        "picture": next((i for i, each in enumerate(pictures) if about in each["about"]), None),
    }


def overview(result: Obj, pictures: Sequence[Obj]) -> Obj:
    """`result` is what `--json` prints."""
    findings, warnings = distinct(result["findings"]), distinct(result["warnings"])
    entries = []
    marks: dict[tuple[str, str], list[int]] = {}
    for number, finding in enumerate((*findings, *warnings), 1):
        entries.append(_entry(finding, number, pictures))
        for after in (finding["after"], *finding["also"]):
            marks.setdefault((finding["workload"], after or "placement"), []).append(number)
    # Hooks have pictures of their own, before the placement's last.
    trials = {each["name"]: (index, each["trial"]) for index, each in enumerate(pictures)}
    told = {name for _, name in marks} | {"placement"}
    shown = [name for name in trials if name in told or len(trials) <= _MAX_COLUMNS]
    hit = {(e["workload"], each["trial"]) for each in result["trials"] for e in each["workloads"]}

    def cell(workload: str, name: str) -> Obj:
        touched = not trials[name][1]["target"] or (workload, name) in hit
        if numbers := marks.get((workload, name), []):
            return {
                "mark": "finding" if numbers[0] <= len(findings) else "warning",
                "numbers": numbers,
            }
        return {"mark": "fine" * touched, "numbers": numbers}

    troubled = list(dict.fromkeys(each["workload"] for each in entries if each["workload"]))
    calm = [each["workload"] for each in result["workloads"] if each["workload"] not in troubled]
    left_out = {"workload": len(calm) - _MAX_CALM_ROWS, "trial": len(trials) - len(shown)}
    omitted = " and ".join(plural(count, noun) for noun, count in left_out.items() if count > 0)
    counts = [plural(len(findings), "finding") if findings else "No findings"]
    sizes = (
        (len(result["workloads"]), "workload"),
        (result["nodes"], "node"),
        (len(trials), "trial"),
    )
    return {
        "title": ", ".join(counts + [plural(len(warnings), "warning")] * bool(warnings)),
        "subtitle": ", ".join(plural(*each) for each in sizes),
        "groups": [
            {"name": _TITLES.get(kind, kind), "size": len(list(names))}
            for kind, names in groupby(shown, lambda name: trials[name][1]["kind"])
        ],
        "columns": [
            {"name": trials[name][1]["target"] or name, "picture": trials[name][0]}
            for name in shown
        ],
        "rows": [
            {"workload": workload, "cells": [cell(workload, name) for name in shown]}
            for workload in troubled + calm[:_MAX_CALM_ROWS]
        ],
        "omitted": omitted and f"Left out, with nothing to tell: {omitted}.",
        "findings": entries[: len(findings)],
        "warnings": entries[len(findings) :],
        "policy": ((result["policy"] or {}).get("cause") or "").splitlines(),
        "unchecked": result["unchecked"],
        "notes": [note for note in result["notes"] if not note.startswith("not checked: ")],
    }
