"""One rehearsal, from loaded input to findings."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from .._explain import report
from .._explain.diagnosis import diagnose
from .._explain.evidence import Evidence
from .._objects import Obj, name_of, some
from .._session.scope import Scope
from ..descheduler import Descheduler
from ..descheduler._passes import slowed, story
from .findings import Finding, label, placement_of, survey
from .inventory import Inventory
from .trials import Trials
from .twin import Twin

VERSION = 1
_PASSES = 10  # not counting those that a budget or limit slows down
_MAX_PASSES = 200


@dataclass
class Rehearsal:
    scope: Scope
    with_pictures: bool
    findings: list[Finding] = field(default_factory=list)
    pictures: list[Obj] = field(default_factory=list)
    diagnoses: list[str] = field(default_factory=list)

    def _diagnose(self, workloads: Collection[str]) -> list[str]:
        families = (each for each in self.scope.view.own_families() if label(each) in workloads)
        return diagnose(
            Evidence.of(self.scope.view), [pod for each in families for pod in each.pods]
        )

    def _record_trial(self, name: str, findings: list[Finding]) -> None:
        """Only a workload's first such finding is diagnosed: the next zone would repeat it."""
        known = {(each.kind, each.workload) for each in self.findings}
        new = {each.workload for each in findings if (each.kind, each.workload) not in known}
        if new:
            self.diagnoses += [f"After {name}: {text}" for text in self._diagnose(new)]
        self._record(name, findings)

    def _record(self, name: str, findings: list[Finding]) -> None:
        self.findings += findings
        if self.with_pictures:
            message = "\n".join(f"{each.workload} {each.message}".strip() for each in findings)
            outcome = {"name": name, "outcome": "failed" if findings else "passed", "seconds": 0.0}
            self.pictures.append(
                outcome
                | {"message": message}
                | report.picture(Evidence.of(self.scope.view), failed=bool(findings))
            )

    def _placements(self) -> list[Obj]:
        nodes = {name_of(node): node for node in self.scope.view.nodes()}
        families = sorted(self.scope.view.own_families(), key=label)
        return [
            placement_of(f, nodes)
            for f in families
            if f.active or f.owner["kind"] not in ("Pod", "Job")
        ]

    def _deschedule(self, program: Path, policy: Obj) -> Obj:
        known = {(each.kind, each.workload) for each in survey(self.scope)}
        passes = []
        for each in Descheduler(self.scope, program)._passes(policy):
            passes.append(each)
            if len(passes) >= min(_PASSES + slowed(passes), _MAX_PASSES):
                break
            if len(passes) % _PASSES == 0:
                self.scope.settings.say(f"the policy still evicts after {len(passes)} passes")
        runs = [each.run for each in passes]
        settles = not runs[-1].evictions
        found = [
            replace(f, after="the policy")
            for f in survey(self.scope)
            if (f.kind, f.workload) not in known and f.kind != "skew"
        ]
        if not settles:
            names = sorted({f"{each.namespace}/{each.workload}" for each in runs[-1].evictions})
            message = f"the policy loops: after {len(runs)} passes it still evicts {some(names)}"
            found.append(Finding("loop", "", message))
        self._record("the policy", found)
        evicted = Counter(
            f"{each.namespace}/{each.workload}" for run in runs for each in run.evictions
        )
        return {
            "settles": settles,
            "passes": [
                {
                    "evictions": list(map(asdict, run.evictions)),
                    "refusals": list(map(asdict, run.refusals)),
                }
                for run in runs
            ],
            "evicted": dict(sorted(evicted.items())),
            "story": story(passes),
            "workloads": self._placements(),
        }

    def run(
        self,
        taken: Inventory,
        zones: Sequence[str],
        descheduler: tuple[Path, Obj] | None,
        disruptions: Collection[str],
    ) -> Obj:
        scope, twin = self.scope, Twin(self.scope)
        nodes = twin._load(taken, zones)
        result = {"version": VERSION, "kubernetes": scope.view.version, "nodes": len(nodes)}
        result |= {
            "notes": twin.notes,
            "workloads": self._placements(),
            "policy": None,
            "trials": [],
        }
        first = survey(scope)
        self.diagnoses = self._diagnose({each.workload for each in first})
        self._record("placement", first)
        if descheduler:
            result["policy"] = self._deschedule(*descheduler)
            # What the policy mends is no finding.
            left = {(each.kind, each.workload) for each in survey(scope)}
            self.findings = [
                f
                for f in self.findings
                if f.after or f.kind == "loop" or (f.kind, f.workload) in left
            ]
            if not set(first) & set(self.findings):
                self.diagnoses = []
        if disruptions:
            trials = Trials(scope, self._record_trial)
            for name, trial in (
                ("lose_zones", trials.lose_zones),
                ("drain_nodes", trials.drain_nodes),
                ("restart", trials.restart),
            ):
                if name in disruptions:
                    trial()
            result["trials"] = trials.results
        return result | {"diagnoses": self.diagnoses, "findings": list(map(asdict, self.findings))}
