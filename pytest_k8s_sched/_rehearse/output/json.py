"""A result as `--json` prints it. Users store that as a baseline, so fields are only ever added."""

from dataclasses import asdict

from ..._objects import Obj
from ..checks.readiness import Effect
from ..findings import Finding
from ..gate.baseline import VERSION, Comparison
from ..problems import Unschedulable
from ..result import Result
from .comparison import baseline_notes
from .findings import notes, unchecked
from .growth import growth_json
from .scale_down import scale_down_json


def finding_json(finding: Finding) -> Obj:
    """One finding or warning."""
    names = ("kind", "workload", "message", "pods", "file", "line", "cause", "accepted", "after")
    found = {name: getattr(finding, name) for name in names}
    found |= {"trial": finding.trial.kind, "cure": finding.cure and asdict(finding.cure)}
    optional: Obj = {"rate": finding.rate, **(asdict(finding.novelty) if finding.novelty else {})}
    if isinstance(finding.problem, Unschedulable) and finding.problem.lacks:
        optional["lacks"] = finding.problem.lacks
    optional |= {"by_chance": finding.by_chance or None, "seed": finding.seed}
    optional["baseline"] = optional.pop("state", None)
    return found | {name: value for name, value in optional.items() if value is not None}


def common_json(result: Result) -> Obj:
    """The fields that `check`, `headroom` and `size` all have."""
    left = list(unchecked(result).values())
    return {
        "version": VERSION,
        "kubernetes": result.kubernetes,
        "notes": notes(result) + [f"not checked: {each}" for each in left],
        "unchecked": left,
        "growth": growth_json(result),
        "warnings": list(map(finding_json, result.warnings)),
    }


def _comparison(comparison: Comparison) -> Obj:
    return {
        "file": comparison.file,
        **{state: list(map(finding_json, found)) for state, found in comparison.present.items()},
        "gone": list(map(asdict, comparison.gone)),
        "untried": list(map(asdict, comparison.untried)),
        "capacity": comparison.capacity,
        "notes": list(baseline_notes(comparison)),
    }


def _effect(effect: Effect) -> Obj:
    names = ("workload", "wanted", "before", "seconds", "after")
    return {name: getattr(effect, name) for name in names} | {"survived": effect.fewest}


def result_json(result: Result) -> Obj:
    """The result of `check`."""
    checked, given = result.coverage()
    found = common_json(result) | {
        "nodes": result.nodes,
        "coverage": {"checked": checked, "workloads": given, "gaps": result.gaps()},
        "workloads": result.workloads,
        "policy": result.policy,
        "scale_down": scale_down_json(result),
        "trials": [
            {"trial": s.step.name, "kind": s.step.kind, "workloads": list(map(_effect, s.effects))}
            for s in result.steps
        ],
        "findings": list(map(finding_json, result.findings)),
        "capacity": result.capacity,
        "diagnoses": result.diagnoses,
    }
    if result.runs:
        found["runs"] = result.runs
    if result.comparison:
        found["baseline"] = _comparison(result.comparison)
    return found
