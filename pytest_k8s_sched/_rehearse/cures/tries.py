"""Tries: each is one rehearsal, with the next proposal of many cases at once.

Cures that have worked stay applied, so the last try shows that all of them work together.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace

from ..._documents.sources import Document
from ..._errors import ApiError, InputError, WaitTimeout
from ..._explain.proposals import COMMAND, POLICY, SCHEDULER, Proposal
from ..._model.state import ClusterState
from ..._objects import Obj, grouped
from ..findings import PLACEMENT, Finding, Step
from ..input.inventory import Inventory
from ..result import Result
from ..run import Rehearsal
from ..trials.base import Trial
from .cases import Case, identity_of, trouble_of
from .causes import Causes
from .patching import Patched, Patcher

_SHARED = (SCHEDULER, POLICY, COMMAND, "ResourceQuota", "Node", "Pool", "NodePool")


def is_shared(proposal: Proposal) -> bool:
    """Whether it changes something for all workloads, and so may cure others' findings too."""
    return bool(proposal.nodes) or any(edit.target.kind in _SHARED for edit in proposal.edits)


def _severity(finding: Finding) -> tuple[bool, int]:
    return not finding.warning, finding.pods


class _Refuted(Exception):
    """Every proposal of a try has failed, so the rest of it would show nothing."""


class OutOfTime(Exception):
    """The time for cures is over, or a try did not come to rest."""


@dataclass(frozen=True)
class Workbench:
    """Rehearses patched copies of one input, until the `deadline` on the monotonic clock."""

    rehearsal: Rehearsal
    patcher: Patcher
    describe: Callable[[Sequence[Document]], Inventory]
    deadline: float

    def use_scheduler(self, config: Obj) -> None:
        """Have the scheduler run with that configuration."""
        scope = self.rehearsal.scope
        if config != scope.components("a cure").current_config:
            self.rehearsal.reset()
            scope.swap_scheduler(config)

    def rehearse(
        self,
        patched: Patched,
        matters: Callable[[Finding], bool],
        judge: Callable[[Iterable[Finding]], None],
    ) -> Result | None:
        """One try. `judge` gets the findings that matter, with their causes, as early as it can.

        Returns None if the change is refused.
        """
        scope, plan = self.rehearsal.scope, patched.plan

        def watch(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
            causes = Causes(scope.view, state, inventory.sources, probing=False)
            found = [causes.added_to(each) if matters(each) else each for each in found]
            if not (plan.descheduler and step == PLACEMENT):  # the policy may mend it
                judge(filter(matters, found))
            if time.monotonic() > self.deadline:
                raise OutOfTime
            return found

        try:
            inventory = self.describe(patched.documents)
            self.use_scheduler(patched.scheduler)
            result = self.rehearsal.run(inventory, plan, watch)
        except WaitTimeout:
            raise OutOfTime from None
        except InputError:
            return None
        except ApiError as error:
            if not 400 <= error.status < 500:
                raise
            return None
        judge(filter(matters, result.reported))
        if result.timed_out:
            raise OutOfTime
        return result


class Tries:
    """One series of tries, which gives cures to the cases that have a queue."""

    def __init__(
        self, bench: Workbench, result: Result, cases: Sequence[Case], strict: bool
    ) -> None:
        self._bench, self._cases, self._strict = bench, cases, strict
        self._before: dict[object, Finding] = {
            trouble_of(each): each for each in sorted(result.reported, key=_severity)
        }
        self._identities = set(map(identity_of, result.reported))
        self._cured: list[Case] = []  # in the order of their cures, of which the later prevails
        self._batch_size = len(cases)  # the most proposals in one try
        self.outcome: Result | None = None  # of all trials, with exactly the cures that there are

    @property
    def total(self) -> Proposal:
        """All the cures as one."""
        return sum((case.cure for case in self._cured if case.cure), Proposal())

    def unsolved(self) -> list[Case]:
        """The cases that have no cure, and something left to try."""
        for case in self._cases:
            while case.queue and not self._bench.patcher.operations(case.queue[0]):
                del case.queue[0]
        return [case for case in self._cases if case.queue and not case.cure]

    def _batch(self) -> list[Case]:
        """Cases whose next proposals cannot be taken for each other's cure.

        Changes to a workload's own objects come first, one for each workload. Shared ones follow,
        those of one cost together.
        """

        def rank(case: Case) -> int:
            return case.queue[0].cost if is_shared(case.queue[0]) else -1

        ranks = grouped(self.unsolved(), rank)
        first = ranks[min(ranks)] if ranks else []
        if first and rank(first[0]) < 0:
            first = [own[0] for own in grouped(first, lambda case: case.about).values()]
        return first[: self._batch_size]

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

    def _is_left(self, finding: Finding, case: Case) -> bool:
        """Whether the finding is the case's own. Its trouble may stay where it has another cause."""
        if trouble_of(finding) != trouble_of(case.first):
            return False
        is_own = any(finding.trial == each.trial for each in case.findings)
        is_other = identity_of(finding) in self._identities - {identity_of(case.first)}
        counts = case.first.warning or finding.fails(strict=self._strict)
        return counts and (is_own or not is_other)

    def _is_harm(self, finding: Finding) -> bool:
        """Whether the finding is new, or worse than it was without any cure."""
        old = self._before.get(trouble_of(finding))
        return not finding.warning and (not old or _severity(finding) > _severity(old))

    def _blamed(self, finding: Finding, batch: Sequence[Case]) -> list[Case]:
        """The cases whose proposal or cure has not done away with the finding, or has brought it."""
        if left := [case for case in (*batch, *self._cured) if self._is_left(finding, case)]:
            return left
        if not self._is_harm(finding):
            return []
        if any(case.queue[0].nodes for case in batch):  # new nodes are everybody's
            return list(batch)
        own = [case for case in (*batch, *self._cured) if case.first.workload == finding.workload]
        return own[:1] or list(batch or self._cured[-1:])

    def _trials(self, tried: Mapping[Case, Proposal], given: Sequence[Trial]) -> list[Trial]:
        """The trials that showed these findings, or others that the same changes might cure.

        If this may be the last try, the rest follow.
        """
        waiting = [case for case in self.unsolved() if case not in tried]
        levers = frozenset().union(*(each.levers for each in tried.values()))
        alike = [case for case in waiting if any(each.levers & levers for each in case.queue)]
        # Otherwise a later try would take the credit for what these do to their own workloads.
        changed = {case.about for case in tried}
        alike += [case for case in self._cases if case.about in changed and not case.cure]
        kinds = {case.first.trial.kind for case in (*tried, *alike)}
        own = [each for each in given if each.kind in kinds]
        return own if tried and waiting else own + [e for e in given if e.kind not in kinds]

    def _try(self, batch: Sequence[Case]) -> None:
        """Rehearse the cures so far with each case's next proposal, and accept or refute those."""
        tried = {case: case.queue[0] for case in batch}
        patched = self._bench.patcher.attempt(sum(tried.values(), self.total))
        if not patched:  # one changes what another has removed
            last = [*self._cured, *batch][-1]
            self._refute(last, tried.get(last) or last.cure, None)
            return
        trials = self._trials(tried, patched.plan.trials)
        skipped = {each.kind for each in patched.plan.trials} - {each.kind for each in trials}
        faults: dict[Case, Finding | None] = {}
        troubles = {trouble_of(case.first) for case in (*batch, *self._cured)}

        def judge(found: Iterable[Finding]) -> None:
            for finding in found:
                for case in self._blamed(finding, batch):
                    faults.setdefault(case, finding)
            if faults and faults.keys() >= tried.keys():
                raise _Refuted

        result = None
        with suppress(_Refuted):
            result = self._bench.rehearse(
                replace(patched, plan=replace(patched.plan, trials=trials)),
                lambda finding: trouble_of(finding) in troubles or self._is_harm(finding),
                judge,
            )
        if not result and not faults:  # the change was refused
            faults = dict.fromkeys(batch or self._cured[-1:])
        # A fault that is not a case's own may be that of any proposal in the try.
        unclear = any(not by or by.workload != case.first.workload for case, by in faults.items())
        if unclear and len(batch) > 1 and not all(each.nodes for each in tried.values()):
            self._batch_size = len(batch) // 2
            return
        for case, finding in faults.items():
            self._refute(case, tried.get(case) or case.cure, finding and patched.rebased(finding))
        if result:
            self._accept({c: p for c, p in tried.items() if c not in faults}, result, skipped)
            self.outcome = None if skipped or faults else result

    def _refute(self, case: Case, proposal: Proposal | None, by: Finding | None) -> None:
        for other in [each for each in self._cured if each.cure is proposal]:
            other.cure, self.outcome = None, None
            self._cured.remove(other)
        if proposal:
            case.refute(proposal, by)

    def _accept(self, cures: dict[Case, Proposal], result: Result, skipped: Set[str]) -> None:
        """Give these cases their cures, and with them the other cases whose findings have gone."""
        left = {trouble_of(each) for each in result.reported}
        shared = [each for each in cures.values() if is_shared(each)]
        for case in self._cases:
            gone = case.first.trial.kind not in skipped and trouble_of(case.first) not in left
            own = [cure for other, cure in cures.items() if other.about == case.about]
            if not case.cure and (case in cures or (gone and cures)):
                case.cure = cures.get(case) or (own or shared or list(cures.values()))[0]
                self._cured.append(case)
