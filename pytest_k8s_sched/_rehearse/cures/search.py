"""The search for cures: which findings get tries, and what each is told in the end."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..._documents.sources import Document
from ..._explain.proposals import POLICY, SCHEDULER, Cost, Proposal
from ..._model.state import ClusterState
from ..._objects import grouped
from ..findings import Cure, Finding, Step
from ..gate.luck import mark_luck
from ..input.describe import describe
from ..input.inventory import Inventory
from ..output import wording
from ..problems import KeepsNode
from ..render.tools import as_typed
from ..result import Result
from ..run import Observer, Plan, Rehearsal
from .cases import Case, identity_of
from .causes import Causes
from .patching import Patcher
from .tries import OutOfTime, Tries, Workbench, is_shared

# Tries are counted and not timed, so that a busy machine prints the same cures.
TRIES = 12
_MIN_TRIES = 4
_SECOND_TRIES = 2
_WORK = 100_000  # pods times steps, over all tries


def _is_other_way(proposal: Proposal, cure: Proposal) -> bool:
    return proposal.levers.isdisjoint(cure.levers) and not proposal.is_variant_of(cure)


@dataclass
class Search:
    """The search for cures. Each try is a rehearsal of patched copies of the `documents`."""

    rehearsal: Rehearsal
    documents: Sequence[Document]
    plan: Plan
    strict: bool = False  # warnings fail the check too
    seconds: float = math.inf
    describe: Callable[[Sequence[Document]], Inventory] = describe
    excused: Callable[[Finding], bool] = lambda finding: False  # whether a finding needs no cure
    policy_file: Path | None = None  # where the plan's descheduler policy is from

    def rehearse(self, inventory: Inventory, observer: Observer | None = None) -> Result:
        """One rehearsal, with causes and cures. `observer` sees each step of the first run."""
        view = self.rehearsal.scope.view

        def explain(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
            found = list(map(Causes(view, state, inventory.sources).added_to, found))
            return observer(step, state, found) if observer else found

        result = self.rehearsal.run(inventory, self.plan, explain)
        mark_luck(self.rehearsal, inventory, self.plan, result, strict=self.strict)
        self.cure(result)
        return result

    def _cases(self, result: Result) -> dict[object, Case]:
        cases = {}
        for identity, alike in grouped([*result.findings, *result.warnings], identity_of).items():
            # A warning is not worth giving something up for, unless it fails the check.
            fails = alike[0].fails(strict=self.strict)
            case = cases[identity] = Case(alike, Cost.LAST_RESORT if fails else Cost.CAPACITY)
            if isinstance(alike[0].problem, KeepsNode):  # its cause is a protection that must yield
                case.dearest = Cost.TRADE_OFF
            if any(each.is_advice for each in case.proposals):  # which is better than giving up
                case.dearest = min(case.dearest, Cost.TRADE_OFF)
            if self.seconds > 0 and not (self.excused(alike[0]) or alike[0].accepted):
                case.queue = [each for each in case.proposals if not each.is_advice]
        return cases

    def _second(self, case: Case) -> Case | None:
        """The search for another way, if the cure costs money or is not the owner's alone to make."""
        cure = case.cure
        if not cure or case.first.warning or (cure.cost < Cost.CAPACITY and not is_shared(cure)):
            return None
        others = [p for p in case.queue if p.cost <= Cost.TRADE_OFF and _is_other_way(p, cure)]
        return Case(case.findings, Cost.TRADE_OFF, others)

    def cure(self, result: Result) -> None:
        """Give each of the result's findings its cure. The twin is left as the last try left it."""
        scope = self.rehearsal.scope
        config = scope.components("a cure").current_config
        own = scope.settings.scheduler_config
        files = {SCHEDULER: as_typed(own) if own else None, POLICY: self.policy_file}
        patcher = Patcher(self.documents, result.inventory, self.plan, config, files)
        bench = Workbench(self.rehearsal, patcher, self.describe, time.monotonic() + self.seconds)
        work = (1 + sum(each["pods"] for each in result.workloads)) * (1 + len(result.steps))
        most, cases = min(TRIES, max(_MIN_TRIES, _WORK // work)), self._cases(result)
        tries, others = Tries(bench, result, [*cases.values()], self.strict), dict[Case, Case]()
        try:
            tries.run(most)
            tries.confirm()
            if tries.unsolved():
                result.notes.append(wording.search_stopped(most))
            others = {case: other for case in cases.values() if (other := self._second(case))}
            Tries(bench, result, [*others.values()], self.strict).run(_SECOND_TRIES)
        except OutOfTime:
            result.notes.append(wording.SEARCH_TIMED_OUT)
        bench.use_scheduler(config)
        cures = {
            identity: self._cure_of(case, others.get(case), patcher, tries.total)
            for identity, case in cases.items()
        }
        result.reported = [replace(each, cure=cures[identity_of(each)]) for each in result.reported]
        failed = (case for case in cases.values() if case.first.fails(strict=self.strict))
        if tries.outcome and any(case.cure for case in failed):
            left = [f for f in tries.outcome.failing(strict=self.strict) if not self.excused(f)]
            result.notes.append(wording.together(left))

    def _cure_of(
        self, case: Case, second: Case | None, patcher: Patcher, total: Proposal
    ) -> Cure | None:
        """The cure that was tried, or else the best that cannot be. Other advice is left out."""
        by_hand = []
        for proposal in case.proposals:
            if not (patched := patcher.attempt(proposal, case.about)):
                by_hand.append(proposal)
            elif patched.patch and not self.seconds:
                return patched.cure(tried=False)
        if not case.cure:
            return Cure("\n".join(by_hand[0].lines(case.about)), []) if by_hand else None
        cure = patcher.patched(patcher.within(case.cure, total), case.about).cure(tried=True)
        if second and second.cure and _is_other_way(second.cure, case.cure):
            other = patcher.patched(second.cure, case.about).cure(tried=True)
            return replace(cure, text=wording.either(cure.text, other), other=other.patch)
        for proposal in by_hand:
            if proposal.cost < case.cure.cost and not proposal.is_variant_of(case.cure):
                other = Cure("\n".join(proposal.lines(case.about)))
                return replace(cure, text=wording.either(cure.text, other))
        return cure
