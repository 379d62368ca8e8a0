"""Rehearsals, from input to findings. One control plane serves any number of them."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._errors import WaitTimeout
from .._model.controllers import WorkloadState
from .._objects import Obj, name_of
from .._session.scope import Scope
from .capacity.usage import capacity
from .findings import PLACEMENT, POLICY, Finding, Trial
from .gate.accept import accepted, stale
from .input.inventory import Inventory
from .loading.clearing import clear
from .loading.filling import Filling, Setup
from .loading.settler import Settler
from .trials.disruptions import KINDS, Trials
from .trials.harm import preemptions
from .trials.policy import deschedule
from .trials.survey import label, placement_of, survey

VERSION = 1
AUTOSCALING = (
    "no node autoscaler is modelled. If the cluster has one, it may add a node for a Pending pod"
)
_CROWDED = re.compile("Insufficient|Too many pods|anti-affinity|free ports|spread|volume count")

# Gets a step's findings and warnings while the twin still shows them, and returns them as they
# are to be kept. Placement comes last, after each hook or CronJob that had trouble.
Observer = Callable[[Trial, list[Finding]], list[Finding]]


@dataclass(frozen=True)
class Plan:
    setup: Setup = field(default_factory=Setup)
    descheduler: tuple[Path, Obj] | None = None  # the program, and its policy
    trials: Collection[str | Trial] = ()  # all the trials of a kind, or a single one
    surge: int = 0  # the nodes that an upgrade adds ahead


@dataclass
class Result:
    taken: Inventory
    kubernetes: str
    nodes: int = 0
    workloads: list[Obj] = field(default_factory=list)
    capacity: Obj = field(default_factory=dict)  # once it has settled, before any trial
    policy: Obj | None = None
    trials: list[Obj] = field(default_factory=list)
    told: list[Finding] = field(default_factory=list)  # findings and warnings
    timed_out: bool = False  # something was left unchecked for lack of time

    @property
    def findings(self) -> list[Finding]:
        return [finding for finding in self.told if not finding.warning]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.told if finding.warning]

    @property
    def notes(self) -> list[str]:
        verdicts = [each.message for each in self.told if each.kind == "pending"]
        dormant = any(not pool.count for pool in self.taken.pools.values())
        crowded = any(dormant or _CROWDED.search(verdict) for verdict in verdicts)
        return [*self.taken.all_notes, *stale(self.taken, self.told), *[AUTOSCALING] * crowded]

    def as_json(self) -> Obj:
        return {
            "version": VERSION,
            "kubernetes": self.kubernetes,
            "nodes": self.nodes,
            "notes": self.notes,
            "workloads": self.workloads,
            "policy": self.policy,
            "trials": self.trials,
            "findings": [finding.as_json() for finding in self.findings],
            "warnings": [finding.as_json() for finding in self.warnings],
            "unchecked": self.taken.unchecked,
            "capacity": self.capacity,
        }


class Run:
    def __init__(self, scope: Scope, taken: Inventory, observer: Observer | None) -> None:
        self._scope, self._taken, self._observer = scope, taken, observer
        self._settle = Settler(scope, carry_on=True)
        self.result = Result(taken, scope.view.version)

    def _softened(self, finding: Finding) -> Finding:
        if finding.workload in self._taken.operated and not finding.warning:
            message = (
                f"{finding.message.rstrip('.')}. Its owner does not run here, and may see to that"
            )
            return replace(finding, message=message, warning=True)
        return finding

    def _record(self, trial: Trial, found: list[Finding]) -> None:
        taken = self._taken
        found = [taken.located(accepted(taken, self._softened(finding))) for finding in found]
        self.result.told += self._observer(trial, found) if self._observer else found

    def _placements(self) -> list[Obj]:
        nodes = {name_of(node): node for node in self._scope.view.nodes()}
        return [
            placement_of(family, nodes)
            for family in sorted(self._scope.view.own_workloads(), key=label)
            if family.active or family.owner["kind"] not in ("Pod", "Job")
        ]

    def _measure(self) -> None:
        view = self._scope.view
        self.result.capacity = capacity(view.nodes(), view.pods(), view.minor)

    def _survey(self) -> list[Finding]:
        return survey(self._scope, self._settle.families())

    def place(self, setup: Setup) -> None:
        scope, taken, since = self._scope, self._taken, self._scope.view.changes.step()
        passed: list[str] = []

        def on_passing(families: list[WorkloadState]) -> None:
            passed.extend(map(label, families))
            if found := [each for each in survey(scope, families) if each.kind != "skew"]:
                self._record(PLACEMENT, found)

        Filling(scope, taken, setup, self._settle, on_passing).run()
        taken.note("tried one run of each of these, which then ended", passed)
        self.look(since, passed)

    def look(self, since: int, passed: Collection[str] = ()) -> None:
        """Judge the placement as it stands, with the preemptions after that step."""
        scope, taken = self._scope, self._taken
        self.result.nodes, self.result.workloads = len(scope.view.nodes()), self._placements()
        self._measure()
        found = [*taken.findings, *self._survey()]
        found += preemptions(scope, self._settle.families(), since)
        if not (found or passed or self.result.workloads):
            message = "the input holds no workload that can be tried"
            found.append(Finding("nothing", "", message, warning=True))
        self._record(PLACEMENT, found)

    def deschedule(self, program: Path, policy: Obj) -> None:
        known = {(each.kind, each.workload) for each in self._survey()}
        outcome, found = deschedule(self._scope, program, policy)
        left = self._survey()
        self._measure()
        mended = known - {(each.kind, each.workload) for each in left}
        self.result.policy = outcome | {"workloads": self._placements()}
        self.result.told = [f for f in self.result.told if (f.kind, f.workload) not in mended]
        new = (f for f in left if (f.kind, f.workload) not in known and f.kind != "skew")
        self._record(POLICY, [*(replace(finding, trial=POLICY) for finding in new), *found])

    def disrupt(self, wanted: Collection[str | Trial], surge: int) -> Trials:
        trials = Trials(self._scope, self._taken, self._settle, surge)
        self.result.trials = trials.results
        for kind in KINDS:
            single = [each for each in wanted if isinstance(each, Trial) and each.kind == kind]
            whole = kind in wanted or (
                single and kind == "upgrade"
            )  # its steps build on each other
            for trial in trials.of_kind(kind) if whole else single:
                try:
                    found = trials.run(trial)
                except WaitTimeout as error:
                    self._ran_out(f"{trial.name} ({error})")
                else:
                    self._record(trial, found)
        return trials

    def _ran_out(self, what: str) -> None:
        self.result.timed_out = True
        self._taken.leave("what did not come to rest in time (see --timeout)", what)

    def finish(self) -> Result:
        for workload, seen in self._settle.given_up.items():
            self._ran_out(f"{workload} ({seen})")
        return self.result


class Rehearsal:
    def __init__(self, scope: Scope) -> None:
        """The scope must be doomed, and the outermost: a twin replaces the whole cluster."""
        self.scope = scope
        self._used = False

    def run(self, taken: Inventory, plan: Plan, observer: Observer | None = None) -> Result:
        """An inventory serves one run. The twin stays as the last trial left it, until the next."""
        if self._used:
            clear(self.scope)
        self._used = True
        run = Run(self.scope, taken, observer)
        run.place(plan.setup)
        if plan.descheduler:
            run.deschedule(*plan.descheduler)
        if plan.trials:
            run.disrupt(plan.trials, plan.surge)
        return run.finish()
