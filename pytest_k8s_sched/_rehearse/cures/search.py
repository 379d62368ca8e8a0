"""Trying cures on the twin, the least drastic first, within a number of tries and a time."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..._documents.sources import Document
from ..._errors import ApiError, InputError, WaitTimeout
from ..._explain.proposals import Cause, Proposal, Ref, ranked
from ..._kube import limits
from ..._objects import Obj
from ..check import Plan, Rehearsal, Result
from ..findings import PLACEMENT, Cure, Finding, Trial
from ..input.inventory import Inventory
from ..input.sorting import take
from .causes import Causes, Trouble, ref_of, trouble_of
from .patching import Patched, Patcher, Unpatchable

SECONDS = 30
TRIES = 24
_TRIES_EACH = 6
_STEPS = 3  # a cure may bring the next trouble to light, whose cure is then added to it


class _Failed(Exception):
    def __init__(self, further: Sequence[Proposal] = ()) -> None:
        self.further = further


@dataclass
class _Case:
    finding: Finding
    cause: Cause
    queue: list[tuple[Proposal, int]]  # each with the number of steps that it is made of
    # As patches, since different proposals may come to the same change.
    refuted: list[list[Obj]] = field(default_factory=list)
    cure: Cure | None = None
    winner: Proposal | None = None

    @property
    def about(self) -> Ref | None:
        return ref_of(self.finding.workload) if self.finding.workload else None

    @property
    def is_open(self) -> bool:
        return bool(self.queue and not self.cure and len(self.refuted) < _TRIES_EACH)


def _urgency(case: _Case) -> tuple[int, int]:
    """Each finding has its first try before any has its second."""
    return len(case.refuted), case.queue[0][0].cost


@dataclass
class Search:
    rehearsal: Rehearsal
    documents: Sequence[Document]
    plan: Plan
    strict: bool = False  # warnings fail the check too
    seconds: float = SECONDS
    take: Callable[[Sequence[Document]], Inventory] = take
    excused: Callable[[Finding], bool] = lambda finding: False  # it is worth no try

    def _counts(self, finding: Finding) -> bool:
        return self.strict or not finding.warning

    def _try(self, case: _Case, patched: Patched, plan: Plan) -> set[Trouble]:
        """Returns the troubles that are left. Stops at the first that is the case's own, or new."""
        taken, own = self.take(patched.documents), trouble_of(case.finding)

        def judge(told: list[Finding], *, live: bool) -> None:
            for finding in filter(self._counts, told):
                trouble = trouble_of(finding)
                if trouble == own or finding.pods > self._before.get(trouble, -1):
                    causes = Causes(self.rehearsal.scope, taken, probing=False)
                    causes(finding.trial, [finding] * live)
                    raise _Failed(causes.known.get(trouble, Cause()).proposals)

        def watch(trial: Trial, told: list[Finding]) -> list[Finding]:
            if not (plan.descheduler and trial == PLACEMENT):  # the policy may mend it
                judge(told, live=True)
            if self._limit.left() <= 0:
                raise self._limit.exceeded("more trials")
            return told

        result = self.rehearsal.run(taken, replace(plan, setup=patched.setup), watch)
        judge(result.told, live=False)
        if result.timed_out:
            raise _Failed
        return set(map(trouble_of, result.told))

    def _advance(self, case: _Case, cases: list[_Case], plan: Plan) -> bool:
        """Whether that took a try."""
        proposal, steps = case.queue[0]
        try:
            patched = self._patcher.patched(proposal, case.about)
        except Unpatchable:
            patched = None
        if not patched or patched.patch in case.refuted:
            del case.queue[0]
            return False
        try:
            left = self._try(case, patched, plan)
        except (InputError, ApiError, _Failed) as error:
            if isinstance(error, ApiError) and not 400 <= error.status < 500:
                raise
            del case.queue[0]
            case.refuted.append(patched.patch)
            further = error.further if isinstance(error, _Failed) and steps < _STEPS else ()
            longer = [proposal.then(each) for each in further if each.edits][:2]
            case.queue += [(each, steps + 1) for each in longer]
            case.queue.sort(key=lambda each: each[0].cost)
            if len(case.refuted) == _TRIES_EACH and case.queue:
                self._bound = f"{_TRIES_EACH} tries for one finding"
            return True
        for other in cases:
            same = other.finding.workload == case.finding.workload and plan is self.plan
            if other is case or (same and not other.cure and trouble_of(other.finding) not in left):
                other.cure, other.winner = patched.cure(tried=True), proposal
        return True

    def _untried(self, case: _Case) -> Cure | None:
        """The best proposal that the twin has not shown to fail."""
        for proposal in [*case.cause.proposals, *(each for each, _ in case.queue)]:
            try:
                patched = self._patcher.patched(proposal, case.about)
            except Unpatchable:
                return Cure("\n".join(proposal.lines(case.about)), [], False)
            if patched.patch not in case.refuted:
                return patched.cure(tried=False)
        return None

    def _final(self, case: _Case) -> Cure | None:
        if not case.cure or not case.winner:
            return self._untried(case)
        # What cannot be tried here may still be the better way.
        gentler = (p for p in case.cause.proposals if not p.edits and p.cost < case.winner.cost)
        if other := next(gentler, None):
            return replace(case.cure, text=f"{case.cure.text}\nOr, untried: {other.remark}")
        return case.cure

    def cure(self, result: Result, causes: Causes, took: float = 0) -> None:
        """Give each of the result's findings its cure. The twin is left as the last try left it.

        `took` is how long the rehearsal did. If it was slow, a try has only its kind of trial.
        """
        self._patcher = Patcher(self.documents, result.taken, self.plan.setup)
        self._limit, self._bound = limits.Limit("the search for cures", self.seconds), ""
        self._before: Counter[Trouble] = Counter()
        cases: dict[Trouble, _Case] = {}
        for finding in sorted(result.told, key=lambda each: each.warning):
            trouble = trouble_of(finding)
            if self._counts(finding):
                self._before[trouble] = max(self._before[trouble], finding.pods)
            cause = causes.known.get(trouble, Cause())
            wanted = self._counts(finding) and self.seconds > 0 and not self.excused(finding)
            queue = [(each, 1) for each in ranked(cause.proposals) if each.edits and wanted]
            cases.setdefault(trouble, _Case(finding, cause, queue))
        every, tries = list(cases.values()), 0
        while case := min((c for c in every if c.is_open), key=_urgency, default=None):
            if tries == TRIES or self._limit.left() <= 0:
                self._bound = f"{TRIES} tries" if tries == TRIES else f"{self.seconds:g} s"
                break
            plan, trial = self.plan, case.finding.trial
            if took * 3 > self.seconds:
                # Not that trial alone: ties fall otherwise in each run, so the pod may be elsewhere.
                alike = [each for each in plan.trials if getattr(each, "kind", each) == trial.kind]
                plan = replace(plan, trials=alike)
            try:
                tries += self._advance(case, every, plan)
            except WaitTimeout:
                self._bound = f"{self.seconds:g} s" if self._limit.left() <= 0 else "a time-out"
                break
        if self._bound:
            note = f"the search for cures stopped at {self._bound}, so some may be untried"
            result.taken.notes.append(note + " (see --cure-time)" * self._bound.endswith(" s"))
        cures = {trouble: self._final(case) for trouble, case in cases.items()}
        result.told = [replace(each, cure=cures[trouble_of(each)]) for each in result.told]


def rehearse(
    search: Search, taken: Inventory, also: Callable[[Trial, list[Finding]], object] | None = None
) -> Result:
    """One rehearsal, with causes and cures. `also` sees each step of the first run."""
    causes, start = Causes(search.rehearsal.scope, taken), time.monotonic()

    def observer(trial: Trial, told: list[Finding]) -> list[Finding]:
        told = causes(trial, told)
        if also:
            also(trial, told)
        return told

    result = search.rehearsal.run(taken, search.plan, observer)
    search.cure(result, causes, time.monotonic() - start)
    return result
