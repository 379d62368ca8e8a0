"""Comparing a result with an earlier one, by kind, workload and kind of trial."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..._documents.sources import read
from ..._errors import InputError
from ..._objects import Obj, plural
from ..capacity.usage import changes, changes_text
from ..check import VERSION
from ..findings import POLICY, SHORTAGES, Finding, trial_kind

Key = tuple[str, str, str]
_MAX_LINES = 20


def key_of(finding: Obj) -> Key:
    after = POLICY.name if finding["kind"] == "loop" else finding.get("after") or ""
    return finding["kind"], finding["workload"], finding.get("trial") or trial_kind(after)


def _tried(result: Obj) -> set[str]:
    kinds = {trial_kind(each["trial"]) for each in result.get("trials") or ()}
    return kinds | {"placement"} | ({"policy"} if result.get("policy") else set())


def _from_tables(result: Obj, finding: Obj) -> int | None:
    """How many pods it is about, for a result whose findings do not say."""
    name, after = finding["workload"], finding.get("after")
    rows = (
        row for t in result.get("trials") or () if t["trial"] == after for row in t["workloads"]
    )
    effect = next((row for row in rows if row["workload"] == name), None)
    if finding["kind"] == "outage" and effect:
        return int(effect["before"])
    if finding["kind"] != "pending" or (after and not effect):
        return None
    waiting = sum(row["pending"] for row in result["workloads"] if row["workload"] == name)
    return int(waiting + (effect["before"] - effect["after"] if effect else 0))


def _worst(result: Obj, findings: list[Obj]) -> dict[Key, int | None]:
    """The most pods that each trouble cost in any one trial. None where that is not known."""
    worst: dict[Key, int | None] = {}
    for finding in findings:
        pods = int(finding["pods"]) if "pods" in finding else _from_tables(result, finding)
        earlier = worst.get(key_of(finding), 0)
        worst[key_of(finding)] = None if pods is None or earlier is None else max(pods, earlier)
    return worst


def _placed(result: Obj) -> dict[str, int]:
    rows = result.get("workloads") or ()
    return {row["workload"]: sum(row["nodes"].values()) for row in rows}


def _brief(finding: Obj) -> Obj:
    kind, workload, trial = key_of(finding)
    return {"kind": kind, "workload": workload, "trial": trial, "message": finding["message"]}


@dataclass(frozen=True)
class Baseline:
    file: str
    result: Obj

    @staticmethod
    def load(path: Path) -> "Baseline":
        advice = "Make one with `k8s-sched check --json`"
        found = [] if path.is_dir() else [document.data for document in read(path)]
        result = found[0] if len(found) == 1 and isinstance(found[0], dict) else {}
        if not {"version", "findings", "workloads"} <= result.keys():
            state = "is no result of check" if found or path.is_dir() else "is empty"
            raise InputError(f"The baseline {path} {state}. {advice}")
        if result["version"] != VERSION:
            raise InputError(
                f"The baseline {path} has a format version that this release cannot read. {advice}"
            )
        baseline = Baseline(str(path), result)
        try:  # comparing reads every part that is needed later
            list(lines(baseline.judge(result)))
            list(lines(baseline.judge({"findings": [], "warnings": [], "workloads": []})))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"The baseline {path} was edited or damaged. {advice}") from None
        return baseline

    @cached_property
    def _earlier(self) -> dict[str, dict[Key, int | None]]:
        """What excuses a finding, and what a warning."""
        old, warned = self.result["findings"], self.result.get("warnings") or []
        return {"findings": _worst(self.result, old), "warnings": _worst(self.result, old + warned)}

    def _marked(self, result: Obj, findings: list[Obj], old: dict[Key, int | None]) -> list[Obj]:
        now = _worst(result, findings)
        existed, placed = _placed(self.result), _placed(result)

        def mark(key: Key) -> Obj:
            # The first release did not say whose pods block a drain.
            nameless = key[0] == "blocked" and key[1] in existed and key not in old
            match = (key[0], "", key[2]) if nameless else key
            if match not in old:
                return {"baseline": "new"}
            if (was := old[match]) is not None and (now[key] or 0) > was:
                return {"baseline": "worse", "pods_before": was}
            # With fewer replicas asked for, as many can be missing while fewer run.
            before = existed.get(key[1], 0)
            if (
                key[2] == "placement"
                and key[0] in SHORTAGES
                and placed.get(key[1], before) < before
            ):
                return {"baseline": "worse", "placed_before": before}
            return {"baseline": "known"}

        return [finding | mark(key_of(finding)) for finding in findings]

    def knows(self, finding: Finding) -> bool:
        earlier = self._earlier["warnings" if finding.warning else "findings"]
        return bool(self._marked({}, [finding.as_json()], earlier)[0]["baseline"] == "known")

    def judge(self, result: Obj) -> Obj:
        """The result, with each finding and warning marked as new, worse or known."""
        old = self.result["findings"]
        marked = {
            name: self._marked(result, result.get(name) or [], earlier)
            for name, earlier in self._earlier.items()
        }
        present = {key_of(finding) for finding in marked["findings"]}
        present |= {(kind, "", trial) for kind, _, trial in present if kind == "blocked"}
        absent = {key_of(each): _brief(each) for each in old if key_of(each) not in present}
        tried = _tried(result)

        def having(state: str) -> list[Obj]:
            found = [each for each in marked["findings"] if each["baseline"] == state]
            found.sort(key=lambda each: each.get("pods", 0))  # the worst stays
            return list({key_of(each): each for each in found}.values())

        notes = [
            f"the baseline has no trial of the kind {kind}, so all that it finds is new"
            for kind in sorted(tried - _tried(self.result))
        ]
        if any(key_of(each)[:2] == ("blocked", "") for each in old):
            notes.append(
                "the baseline does not say which workload blocks a drain, and so excuses "
                "each that it lists. Make a new one"
            )
        comparison = {
            "file": self.file,
            **{state: having(state) for state in ("new", "worse", "known")},
            "gone": [each for each in absent.values() if each["trial"] in tried],
            "untried": [each for each in absent.values() if each["trial"] not in tried],
            "capacity": changes(self.result.get("capacity"), result.get("capacity")),
            "notes": notes,
        }
        return result | marked | {"baseline": comparison}


def failing(result: Obj, *, strict: bool) -> list[Obj]:
    """What makes the exit code 1."""
    told = result["findings"] + (result["warnings"] if strict else [])
    return [each for each in told if each.get("baseline") != "known"]


def describe(finding: Obj) -> str:
    kind, workload, trial = key_of(finding)
    return f"{workload} {kind} ({trial})".lstrip()


def growth_of(finding: Obj) -> str:
    if "placed_before" in finding:
        return f"fewer pods have a node than the {finding['placed_before']} before"
    return f"{finding['pods_before']} before, now {finding['pods']}"


def tally(comparison: Obj) -> str:
    states = ("new", "worse", "known", "gone")
    return ", ".join(f"{len(comparison[state])} {state}" for state in states)


def lines(result: Obj) -> Iterator[str]:
    comparison = result["baseline"]
    yield f"Against {comparison['file']}: {tally(comparison)}."
    for state in ("new", "worse", "gone", "untried"):
        for each in comparison[state][:_MAX_LINES]:
            growth = f": {growth_of(each)}" if state == "worse" else ""
            yield f"- {state.replace('untried', 'not tried this time')}: {describe(each)}{growth}"
        if (rest := len(comparison[state]) - _MAX_LINES) > 0:
            yield f"  and {plural(rest, 'other')}; --json has all"
    yield from (f"Note: {note}" for note in comparison["notes"])
    if comparison["capacity"]:
        yield f"\nWhat changed in capacity:\n{changes_text(comparison['capacity'])}"
