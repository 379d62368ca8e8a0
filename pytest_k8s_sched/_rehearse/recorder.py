"""Diagnoses and pictures, taken while the twin shows a step's trouble."""

import time
from dataclasses import asdict, dataclass, field

from .._explain import report
from .._explain.diagnosis import diagnose
from .._explain.evidence import Evidence
from .._model.state import ClusterState
from .._objects import Obj
from .._sync.view import View
from .findings import PLACEMENT, POLICY, Finding, Key, Step, label_of
from .output import wording


@dataclass
class Recorder:
    """An observer of a rehearsal, which keeps what `--json` and the HTML report show of each step."""

    view: View
    with_pictures: bool
    pictures: list[Obj] = field(default_factory=list)
    _diagnosed: list[tuple[set[Key], str]] = field(default_factory=list)
    _since: float = field(default_factory=time.monotonic)
    _moments: int = 0  # how many of the history's are in earlier pictures
    _known: set[tuple[str, str]] = field(default_factory=set)

    def diagnoses(self, findings: list[Finding]) -> list[str]:
        """The diagnoses about any of these findings: a policy may have mended the others."""
        keys = {finding.key for finding in findings}
        return [text for about, text in self._diagnosed if about & keys]

    def __call__(self, step: Step, state: ClusterState, reported: list[Finding]) -> list[Finding]:
        found = [each for each in reported if not each.warning]
        # Only a workload's first such finding is diagnosed: the next zone would repeat it.
        new = [each for each in found if (each.kind, each.workload) not in self._known]
        self._known |= {(each.kind, each.workload) for each in found}
        if new and step != POLICY:
            names, keys = {each.workload for each in new}, {each.key for each in new}
            pods = [pod for w in state.workloads if label_of(w.owner) in names for pod in w.pods]
            for text in diagnose(Evidence(self.view, rehearsed=True), pods):
                text = text if step == PLACEMENT else wording.after(step, text)
                self._diagnosed.append((keys, text))
        if self.with_pictures:
            outcome = {
                "name": step.name,
                "outcome": "failed" if found else "passed",
                "seconds": round(time.monotonic() - self._since, 3),
                "message": "\n".join(f"{each.workload} {each.message}".strip() for each in found),
                "trial": asdict(step),
                "about": [[each.kind, each.workload, each.after] for each in reported],
            }
            evidence = Evidence(self.view, rehearsed=True)
            self.pictures.append(
                outcome | report.picture(evidence, failed=bool(found), skip=self._moments)
            )
            self._moments, self._since = len(evidence.history.moments), time.monotonic()
        return reported
