"""Comparing a result with an earlier one, by kind, workload and kind of trial."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..._documents.sources import read
from ..._errors import InputError
from ..._objects import Obj, dig
from ..capacity.usage import changes
from ..findings import PLACEMENT, POLICY, Finding, Key, Novelty, Step
from ..problems import Shortage, Unschedulable
from ..result import Result
from .shortages import Short, Shortages

VERSION = 1  # of what `--json` prints
# Release 0.1.0 does not store a trial's kind. It shows in the first words of the trial's name.
_STORED_NAMES = {
    "the policy": "policy",
    "losing zone": "zone",
    "draining": "drain",
    "losing the nodes": "lose",
    "removing": "remove",
    "replacing": "upgrade",
    "a rolling restart": "restart",
}


@dataclass(frozen=True)
class Stored:
    """A finding of the baseline."""

    kind: str
    workload: str
    trial: str
    message: str

    @property
    def key(self) -> Key:
        """As `Finding.key`."""
        return self.kind, self.workload, self.trial


@dataclass(frozen=True)
class Comparison:
    """A result's findings against the baseline in `file`."""

    file: str
    present: Mapping[str, Sequence[Finding]]  # the worst of each key: "new", "worse" and "known"
    gone: Sequence[Stored]
    untried: Sequence[Stored]  # their kind of trial did not run this time
    capacity: list[Obj] | None
    new_trials: Sequence[str]  # the kinds that the baseline did not run
    nameless_blocks: bool  # the baseline does not say which workload blocks a drain


def _trial_kind(name: str) -> str:
    kinds = (kind for start, kind in _STORED_NAMES.items() if name.startswith(start))
    return next(kinds, name or PLACEMENT.kind)


def _stored(finding: Obj) -> Stored:
    trial = POLICY.kind if finding["kind"] == "loop" else _trial_kind(finding.get("after") or "")
    trial = finding.get("trial") or trial
    return Stored(finding["kind"], finding["workload"], trial, finding["message"])


def _pods(result: Obj, finding: Obj) -> int | None:
    """How many pods a stored finding is about. Where it does not say, the tables may."""
    if "pods" in finding:
        return int(finding["pods"])
    name, after = finding["workload"], finding.get("after")
    rows = (r for t in result.get("trials") or () if t["trial"] == after for r in t["workloads"])
    effect = next((row for row in rows if row["workload"] == name), None)
    if finding["kind"] == "outage" and effect:
        return int(effect["before"])
    if finding["kind"] != "pending" or (after and not effect):
        return None
    waiting = sum(row["pending"] for row in result["workloads"] if row["workload"] == name)
    return int(waiting + (effect["before"] - effect["after"] if effect else 0))


def _worst(pairs: Iterable[tuple[Key, int | None]]) -> dict[Key, int | None]:
    """The most pods that each trouble cost in any one trial. None where that is not known."""
    worst: dict[Key, int | None] = {}
    for key, pods in pairs:
        earlier = worst.get(key, 0)
        worst[key] = None if pods is None or earlier is None else max(pods, earlier)
    return worst


def _tried(trials: Iterable[str], policy: Obj | None) -> set[str]:
    """The kinds of step that a rehearsal with those trials and that policy has run."""
    return {PLACEMENT.kind, *trials, POLICY.kind} if policy else {PLACEMENT.kind, *trials}


def _placed(workloads: Iterable[Obj]) -> dict[str, int]:
    return {row["workload"]: sum(row["nodes"].values()) for row in workloads}


def _stored_short(finding: Obj) -> Short:
    step = Step(finding["trial"], finding["after"])
    lacks = {resource: int(amount) for resource, amount in finding["lacks"].items()}
    return Short(finding["workload"], step, int(finding["pods"]), lacks)


def _short(finding: Finding) -> Short:
    lacks = finding.problem.lacks if isinstance(finding.problem, Unschedulable) else {}
    return Short(finding.workload, finding.trial, finding.pods, lacks)


class Baseline:
    """An earlier result, as `--json` of any release printed it."""

    def __init__(self, file: str, result: Obj) -> None:
        self._file, self._placed = file, _placed(result["workloads"])
        self._capacity = result.get("capacity")
        changes(self._capacity, self._capacity)  # so that damage shows now, and not after the work
        found, warned = result["findings"], result.get("warnings") or []
        self._findings = {each.key: each for each in map(_stored, found)}
        self._worst = {  # what excuses a finding, and what a warning
            warning: _worst((_stored(each).key, _pods(result, each)) for each in findings)
            for warning, findings in ((False, found), (True, found + warned))
        }
        self._gaps = set(dig(result, "coverage", "gaps") or ())
        shorts = (_stored_short(each) for each in found + warned if each.get("lacks"))
        self._shortages = Shortages(shorts, self._capacity)
        trials = (t.get("kind") or _trial_kind(t["trial"]) for t in result.get("trials") or ())
        self._tried = _tried(trials, result.get("policy"))

    @staticmethod
    def load(path: Path) -> "Baseline":
        """Read the file. Raises InputError if it cannot serve."""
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
        try:
            return Baseline(str(path), result)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(f"The baseline {path} was edited or damaged. {advice}") from None

    def _novelty(self, finding: Finding, pods: int, placed: Mapping[str, int]) -> Novelty:
        old, key = self._worst[finding.warning], finding.key
        if finding.kind == "blocked" and finding.workload in self._placed and key not in old:
            key = finding.kind, "", finding.trial.kind  # 0.1.0 did not say whose pods block a drain
        if key not in old:
            return Novelty("new")
        if (was := old[key]) is not None and pods > was:
            return Novelty("worse", pods_before=was)
        # With fewer replicas asked for, as many can be missing while fewer run.
        before = self._placed.get(finding.workload, 0)
        short = finding.trial == PLACEMENT and isinstance(finding.problem, Shortage)
        if short and placed.get(finding.workload, before) < before:
            return Novelty("worse", placed_before=before)
        return Novelty("known")

    def knows(self, finding: Finding) -> bool:
        """Whether it has that finding, with at least as many pods."""
        return self._novelty(finding, finding.pods, {}).state == "known"

    def compare(self, result: Result) -> None:
        """Give each finding and warning its novelty, and the result its comparison."""
        placed, result.known_gaps = _placed(result.workloads), self._gaps
        pods_now = {  # of the findings, and of the warnings
            warning: _worst((f.key, f.pods) for f in found)
            for warning, found in ((False, result.findings), (True, result.warnings))
        }
        shortages = Shortages(map(_short, result.reported), result.capacity)

        def novelty(finding: Finding) -> Novelty:
            own = self._novelty(finding, pods_now[finding.warning][finding.key] or 0, placed)
            if own.state == "known" or not _short(finding).lacks:
                return own
            other = shortages.moved_from(self._shortages, finding.trial.kind)
            return Novelty("known", moved_from=other) if other else own

        result.reported = [replace(each, novelty=novelty(each)) for each in result.reported]
        present: dict[str, list[Finding]] = {"new": [], "worse": [], "known": []}
        for finding in {f.key: f for f in sorted(result.findings, key=lambda f: f.pods)}.values():
            assert finding.novelty
            present[finding.novelty.state].append(finding)
        keys = {f.key for f in result.findings}
        keys |= {(kind, "", trial) for kind, _, trial in keys if kind == "blocked"}  # as in 0.1.0
        absent = [each for key, each in self._findings.items() if key not in keys]
        tried = _tried((each.step.kind for each in result.steps), result.policy)
        result.comparison = Comparison(
            self._file,
            present,
            gone=[each for each in absent if each.trial in tried],
            untried=[each for each in absent if each.trial not in tried],
            capacity=changes(self._capacity, result.capacity),
            new_trials=sorted(tried - self._tried),
            nameless_blocks=any(key[:2] == ("blocked", "") for key in self._findings),
        )
