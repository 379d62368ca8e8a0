"""The search for cures. Each try is one rehearsal, with the next proposal of many findings at once.

Cures that have worked stay applied, so the last try shows that all of them work together.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..._documents.sources import Document
from ..._errors import ApiError, InputError, WaitTimeout
from ..._explain.proposals import COMMAND, POLICY, SCHEDULER, Cost, Proposal, Ref, ranked
from ..._model.state import ClusterState
from ..._objects import Obj, grouped
from ..findings import PLACEMENT, Cure, Finding, Step
from ..gate.luck import mark_luck
from ..input.describe import describe
from ..input.inventory import Inventory
from ..output import wording
from ..problems import KeepsNode, Missing
from ..result import Result
from ..run import Observer, Plan, Rehearsal
from ..trials.base import Trial
from .causes import Causes
from .patching import Patched, Patcher, Unpatchable

# Tries are counted and not timed, so that a busy machine prints the same cures.
TRIES = 12
_MIN_TRIES = 4
_WORK = 100_000  # pods times steps, over all tries
_STEPS = 4  # a cure may bring the next trouble to light, whose cure is then added to it
_SHARED = (SCHEDULER, POLICY, COMMAND, "ResourceQuota", "Node", "Pool", "NodePool")


def _trouble(finding: Finding) -> tuple[str, ...]:
    """Equal for one problem in any run and in any trial of a kind, whatever its cause."""
    problem = finding.problem
    return (
        (*finding.key, problem.what, problem.name) if isinstance(problem, Missing) else finding.key
    )


def _identity(finding: Finding) -> object:
    """Equal for one problem with one cause, which has one cure."""
    return _trouble(finding), finding.why.blames, finding.warning


def _is_shared(proposal: Proposal) -> bool:
    """Whether it changes something for all workloads, and so may cure others' findings too."""
    return bool(proposal.nodes) or any(edit.target.kind in _SHARED for edit in proposal.edits)


class _Refuted(Exception):
    """Every proposal of a try has failed, so the rest of it would show nothing."""


@dataclass(eq=False)
class _Case:
    """Findings with one identity, and the state of the search for their cure."""

    findings: list[Finding]
    dearest: Cost  # of the proposals that it is worth
    queue: list[Proposal] = field(default_factory=list)
    cure: Proposal | None = None
    extended: int = 0  # how often a proposal has been taken further

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def about(self) -> Ref | None:
        return Ref.of_label(self.first.workload) if self.first.workload else None

    @property
    def proposals(self) -> list[Proposal]:
        """Those of its first finding. New nodes must be enough for the others too."""
        others = [p for each in self.findings[1:] for p in each.why.proposals if p.nodes]

        def for_all(own: Proposal) -> Proposal:
            more = (new for each in others if each.levers == own.levers for new in each.nodes)
            return replace(own, nodes=(*own.nodes, *more)) if own.nodes else own

        return [for_all(p) for p in ranked(self.first.why.proposals) if p.cost <= self.dearest]

    def refute(self, proposal: Proposal, by: Finding | None, patched: Patched) -> None:
        """Drop the proposal. If it got somewhere, queue it with the cure for what it ran into.

        One that changed nothing is only ever taken further, so that no cure has an idle edit.
        """
        self.cure, self.queue = None, [each for each in self.queue if each is not proposal]
        if not by or self.extended == _STEPS:
            return
        moved = (_trouble(by), by.why.blames) != (_trouble(self.first), self.first.why.blames)
        further = (
            patched.on_top(each)
            for each in ranked(by.why.proposals)
            if not each.is_advice and each.cost <= self.dearest
            if (moved and each.edits != proposal.edits) or each.levers <= proposal.levers
        )
        if _trouble(by) != _trouble(self.first):
            if self.dearest <= Cost.CAPACITY and by.workload != self.first.workload:
                return  # a warning is not worth changing other workloads for
            proposal = replace(proposal, remarks=(*proposal.remarks, wording.not_enough(by)))
        longer = [both for each in further if (both := proposal + each) != proposal][:2]
        self.extended += bool(longer)
        self.queue = sorted([*self.queue, *longer], key=lambda each: each.cost)


class _Tries:
    """One series of tries, which gives cures to the cases that have a queue."""

    def __init__(self, search: "Search", result: Result, cases: Sequence[_Case]) -> None:
        self._search, self._cases = search, cases
        self.patcher = search.patcher(result.inventory)
        self._before: dict[object, Finding] = {
            _trouble(each): each for each in sorted(result.reported, key=_gravity)
        }
        self._identities = set(map(_identity, result.reported))
        self._cured: list[_Case] = []  # in the order of their cures, of which the later prevails
        self._width = len(cases)  # the most proposals in one try
        self.outcome: Result | None = None  # of all trials, with exactly the cures that there are

    @property
    def total(self) -> Proposal:
        """All the cures as one."""
        return sum((case.cure for case in self._cured if case.cure), Proposal())

    @property
    def open(self) -> list[_Case]:
        """The cases that have no cure, and something left to try."""
        for case in self._cases:
            while case.queue and not self.patcher.changes(case.queue[0]):
                del case.queue[0]
        return [case for case in self._cases if case.queue and not case.cure]

    def _batch(self) -> list[_Case]:
        """Cases whose next proposals cannot be taken for each other's cure.

        Changes to a workload's own objects come first, one for each workload. Shared ones follow,
        those of one cost together.
        """

        def rank(case: _Case) -> int:
            return case.queue[0].cost if _is_shared(case.queue[0]) else -1

        ranks = grouped(self.open, rank)
        first = ranks[min(ranks)] if ranks else []
        if first and rank(first[0]) < 0:
            first = [own[0] for own in grouped(first, lambda case: case.about).values()]
        return first[: self._width]

    def run(self, tries: int) -> None:
        """Go on until each case has a cure or nothing left, for at most that many tries."""
        for _ in range(tries):
            if not (batch := self._batch()) and (self.outcome or not self._cured):
                return
            self._try(batch)

    def confirm(self) -> None:
        """Once the tries are used up, drop cures until the rest are shown to work together."""
        while self._cured and not self.outcome:
            self._try([])

    def _is_left(self, finding: Finding, case: _Case) -> bool:
        """Whether the finding is the case's own. Its trouble may stay where it has another cause."""
        if _trouble(finding) != _trouble(case.first):
            return False
        is_own = any(finding.trial == each.trial for each in case.findings)
        is_other = _identity(finding) in self._identities - {_identity(case.first)}
        counts = case.first.warning or finding.fails(strict=self._search.strict)
        return counts and (is_own or not is_other)

    def _is_harm(self, finding: Finding) -> bool:
        old = self._before.get(_trouble(finding))
        return not finding.warning and (not old or _gravity(finding) > _gravity(old))

    def _blamed(self, finding: Finding, batch: Sequence[_Case]) -> list[_Case]:
        """The cases whose proposal or cure has not done away with the finding, or has brought it."""
        if left := [case for case in (*batch, *self._cured) if self._is_left(finding, case)]:
            return left
        if not self._is_harm(finding):
            return []
        if any(case.queue[0].nodes for case in batch):  # new nodes are everybody's
            return list(batch)
        own = [case for case in (*batch, *self._cured) if case.first.workload == finding.workload]
        return own[:1] or list(batch or self._cured[-1:])

    def _try(self, batch: Sequence[_Case]) -> None:
        tried = {case: case.queue[0] for case in batch}
        patched = self.patcher.patched(sum(tried.values(), self.total), None)
        waiting = [case for case in self.open if case not in tried]
        # The trials that showed these findings come first, with those of the findings that the same
        # levers might cure. The others run only if this may be the last try.
        levers = frozenset().union(*(each.levers for each in tried.values()))
        alike = [case for case in waiting if any(each.levers & levers for each in case.queue)]
        kinds = [case.first.trial.kind for case in (*batch, *alike)]
        trials = sorted(patched.plan.trials, key=lambda each: each.kind not in kinds)
        trials = [each for each in trials if each.kind in kinds or not (batch and waiting)]
        faults: dict[_Case, Finding | None] = {}
        troubles = {_trouble(case.first) for case in (*batch, *self._cured)}

        def judge(found: Iterable[Finding]) -> None:
            for finding in found:
                for case in self._blamed(finding, batch):
                    faults.setdefault(case, finding)
            if faults and faults.keys() >= tried.keys():
                raise _Refuted

        result = None
        with suppress(_Refuted):
            result = self._search.rehearse_patched(
                replace(patched, plan=replace(patched.plan, trials=trials)),
                lambda finding: _trouble(finding) in troubles or self._is_harm(finding),
                judge,
            )
        if not result and not faults:  # it was refused, or did not come to rest
            faults = dict.fromkeys(batch or self._cured[-1:])
        # A fault that is not a case's own may be that of any proposal in the try.
        unclear = any(not by or by.workload != case.first.workload for case, by in faults.items())
        if unclear and len(batch) > 1 and not all(each.nodes for each in tried.values()):
            self._width = len(batch) // 2
            return
        for case, finding in faults.items():
            self._refute(case, tried.get(case) or case.cure, finding, patched)
        if result:
            self._accept({c: p for c, p in tried.items() if c not in faults}, result, trials)
            is_whole = len(trials) == len(patched.plan.trials) and not faults
            self.outcome = result if is_whole else None

    def _refute(
        self, case: _Case, proposal: Proposal | None, by: Finding | None, patched: Patched
    ) -> None:
        for other in [each for each in self._cured if each.cure is proposal]:
            other.cure, self.outcome = None, None
            self._cured.remove(other)
        if proposal:
            case.refute(proposal, by, patched)

    def _accept(
        self, cures: dict[_Case, Proposal], result: Result, trials: Sequence[Trial]
    ) -> None:
        """Give these cases their cures, and with them the other cases whose findings have gone."""
        skipped = {each.kind for each in self._search.plan.trials} - {each.kind for each in trials}
        left = {_trouble(each) for each in result.reported}
        shared = [each for each in cures.values() if _is_shared(each)]
        for case in self._cases:
            gone = case.first.trial.kind not in skipped and _trouble(case.first) not in left
            own = [cure for other, cure in cures.items() if other.about == case.about]
            if not case.cure and (case in cures or (gone and cures)):
                case.cure = cures.get(case) or (own or shared or list(cures.values()))[0]
                self._cured.append(case)


def _gravity(finding: Finding) -> tuple[bool, int]:
    return not finding.warning, finding.pods


@dataclass
class Search:
    """The search for cures. Each try is a rehearsal of patched copies of the `documents`."""

    rehearsal: Rehearsal
    documents: Sequence[Document]
    plan: Plan
    strict: bool = False  # warnings fail the check too
    seconds: float = math.inf
    describe: Callable[[Sequence[Document]], Inventory] = describe
    excused: Callable[[Finding], bool] = lambda finding: False  # it is worth no try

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

    def patcher(self, inventory: Inventory) -> Patcher:
        """What applies proposals to this input."""
        return Patcher(self.documents, inventory, self.plan, self._scheduler)

    def rehearse_patched(
        self,
        patched: Patched,
        matters: Callable[[Finding], bool],
        judge: Callable[[Iterable[Finding]], None],
    ) -> Result | None:
        """One try. `judge` gets the findings that matter, with their causes, as early as it can.

        Returns None if the change is refused, or the twin does not come to rest with it.
        """
        scope, plan = self.rehearsal.scope, patched.plan

        def watch(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
            causes = Causes(scope.view, state, inventory.sources, probing=False)
            found = [causes.added_to(each) if matters(each) else each for each in found]
            if not (plan.descheduler and step == PLACEMENT):  # the policy may mend it
                judge(filter(matters, found))
            if time.monotonic() > self._deadline:
                raise TimeoutError
            return found

        try:
            inventory = self.describe(patched.documents)
            self._use_scheduler(patched.scheduler)
            result = self.rehearsal.run(inventory, plan, watch)
        except (InputError, WaitTimeout):
            return None
        except ApiError as error:
            if not 400 <= error.status < 500:
                raise
            return None
        judge(filter(matters, result.reported))
        return None if result.timed_out else result

    def _use_scheduler(self, config: Obj) -> None:
        scope = self.rehearsal.scope
        if config != scope.components("a cure").current_config:
            self.rehearsal.reset()
            scope.swap_scheduler(config)

    def _cases(self, result: Result) -> dict[object, _Case]:
        cases = {}
        for identity, alike in grouped([*result.findings, *result.warnings], _identity).items():
            # A warning is not worth giving something up for, unless it fails the check.
            fails = alike[0].fails(strict=self.strict)
            case = cases[identity] = _Case(alike, Cost.LAST_RESORT if fails else Cost.CAPACITY)
            if isinstance(alike[0].problem, KeepsNode):  # a protection is its very cause
                case.dearest = Cost.TRADE_OFF
            if any(each.is_advice for each in case.proposals):  # which is better than giving up
                case.dearest = min(case.dearest, Cost.TRADE_OFF)
            if self.seconds > 0 and not (self.excused(alike[0]) or alike[0].accepted):
                case.queue = [each for each in case.proposals if not each.is_advice]
        return cases

    def _second(self, case: _Case) -> _Case | None:
        """The search for another way, if the cure costs money or is not the owner's alone to make."""
        cure = case.cure
        if not cure or case.first.warning or (cure.cost < Cost.CAPACITY and not _is_shared(cure)):
            return None
        others = [p for p in case.queue if p.cost <= Cost.TRADE_OFF and not p.levers & cure.levers]
        return _Case(case.findings, Cost.TRADE_OFF, others)

    def cure(self, result: Result) -> None:
        """Give each of the result's findings its cure. The twin is left as the last try left it."""
        self._scheduler = self.rehearsal.scope.components("a cure").current_config
        self._deadline = time.monotonic() + self.seconds
        work = (1 + sum(each["pods"] for each in result.workloads)) * (1 + len(result.steps))
        tries, cases = min(TRIES, max(_MIN_TRIES, _WORK // work)), self._cases(result)
        first, seconds = _Tries(self, result, list(cases.values())), dict[_Case, _Case]()
        try:
            first.run(tries)
            first.confirm()
            if first.open:
                result.notes.append(wording.search_stopped(tries))
            seconds = {case: other for case in cases.values() if (other := self._second(case))}
            _Tries(self, result, list(seconds.values())).run(2)
        except TimeoutError:
            result.notes.append(wording.search_timed_out(self.seconds))
        self._use_scheduler(self._scheduler)
        cures = {key: self._cure_of(case, seconds.get(case), first) for key, case in cases.items()}
        result.reported = [replace(each, cure=cures[_identity(each)]) for each in result.reported]
        if first.outcome and any(
            c.cure and c.first.fails(strict=self.strict) for c in cases.values()
        ):
            left = [f for f in first.outcome.failing(strict=self.strict) if not self.excused(f)]
            result.notes.append(wording.together(left))

    def _cure_of(self, case: _Case, second: _Case | None, tries: _Tries) -> Cure | None:
        """The cure that was tried, or else the best that cannot be. Other advice is left out."""
        patcher, untried = tries.patcher, []
        for proposal in case.proposals:
            try:
                if not self.seconds and patcher.changes(proposal):
                    return patcher.patched(proposal, case.about).cure(tried=False)
                patcher.patched(proposal, case.about)
            except Unpatchable:
                untried.append(proposal)
        if not case.cure:
            return Cure("\n".join(untried[0].lines(case.about)), []) if untried else None
        cure = patcher.patched(patcher.within(case.cure, tries.total), case.about).cure(tried=True)
        if second and second.cure and not second.cure.levers & case.cure.levers:
            other = patcher.patched(second.cure, case.about).cure(tried=True)
            return replace(cure, text=wording.either(cure.text, other), other=other.patch)
        if untried and untried[0].cost < case.cure.cost:
            other = Cure("\n".join(untried[0].lines(case.about)))
            return replace(cure, text=wording.either(cure.text, other))
        return cure
