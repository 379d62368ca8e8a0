"""Diagnoses and pictures, taken while the twin shows a step's trouble."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .._explain import report
from .._explain.diagnosis import diagnose
from .._explain.evidence import Evidence
from .._objects import Obj
from .._session.scope import Scope
from .findings import PLACEMENT, POLICY, Finding, Trial
from .overview import overview
from .trials.survey import label


@dataclass
class Witness:
    scope: Scope
    with_pictures: bool
    pictures: list[Obj] = field(default_factory=list)
    _diagnosed: list[tuple[list[Finding], str]] = field(default_factory=list)
    _since: float = field(default_factory=time.monotonic)
    _told: int = 0  # the moments that earlier pictures have
    _known: set[tuple[str, str]] = field(default_factory=set)

    def diagnoses(self, findings: list[Finding]) -> list[str]:
        """Those that are about any of these findings: a policy may have mended the others."""
        keys = {finding.key for finding in findings}
        return [text for about, text in self._diagnosed if any(f.key in keys for f in about)]

    def __call__(self, trial: Trial, told: list[Finding]) -> list[Finding]:
        view, found = self.scope.view, [each for each in told if not each.warning]
        # Only a workload's first such finding is diagnosed: the next zone would repeat it.
        new = [each for each in found if (each.kind, each.workload) not in self._known]
        self._known |= {(each.kind, each.workload) for each in found}
        if new and trial != POLICY:
            names = {each.workload for each in new}
            pods = [
                pod for each in view.own_workloads() if label(each) in names for pod in each.pods
            ]
            prefix = "" if trial == PLACEMENT else f"After {trial.name}: "
            self._diagnosed += [
                (new, prefix + text) for text in diagnose(Evidence.of(view, rehearsed=True), pods)
            ]
        if self.with_pictures:
            message = "\n".join(f"{each.workload} {each.message}".strip() for each in found)
            outcome = {
                "name": trial.name,
                "outcome": "failed" if found else "passed",
                "seconds": round(time.monotonic() - self._since, 3),
                "trial": asdict(trial),
                "about": [[each.kind, each.workload, each.after] for each in told],
            }
            evidence = Evidence.of(view, rehearsed=True)
            picture = report.picture(evidence, failed=bool(found), skip=self._told)
            self._told = len(evidence.history.moments)
            self.pictures.append(outcome | {"message": message} | picture)
            self._since = time.monotonic()
        return told

    def write(self, folder: Path, result: Obj) -> Path:
        """The report. `result` is what `--json` prints."""
        check = overview(result, self.pictures)
        return report.write(folder, self.scope.provider.label, self.pictures, check)
