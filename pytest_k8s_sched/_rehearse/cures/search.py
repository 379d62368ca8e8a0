"""Trying cures on the twin, the least drastic first, within a number of tries and a time."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..._documents.sources import Document
from ..._errors import ApiError, InputError, WaitTimeout
from ..._explain.proposals import Proposal, Ref, ranked
from ..._kube import limits
from ..._model.state import ClusterState
from ..._objects import Obj, grouped
from ..findings import PLACEMENT, Cure, Finding, Step
from ..input.describe import describe
from ..input.inventory import Inventory
from ..output import wording
from ..problems import Missing
from ..result import Result
from ..run import Observer, Plan, Rehearsal
from .causes import Causes
from .patching import Patched, Patcher, Unpatchable

SECONDS = 30
TRIES = 24
_TRIES_EACH = 6
_STEPS = 3  # a cure may bring the next trouble to light, whose cure is then added to it


def _trouble(finding: Finding) -> tuple[str, ...]:
    """Equal for one problem in any run and in any trial of a kind, whatever its cause."""
    problem = finding.problem
    return (
        (*finding.key, problem.what, problem.name) if isinstance(problem, Missing) else finding.key
    )


def _identity(finding: Finding) -> object:
    """Equal for one problem with one cause, which has one cure."""
    return _trouble(finding), finding.why.blames


class _Refuted(Exception):
    """A try has failed. `further` are the proposals for what it ran into."""

    def __init__(self, further: Sequence[Proposal] = ()) -> None:
        self.further = further


@dataclass
class _Case:
    """Findings with one identity, and the state of the search for their cure."""

    findings: list[Finding]
    queue: list[tuple[Proposal, int]]  # each with the number of steps that it is made of
    # As patches, since different proposals may come to the same change.
    refuted: list[list[Obj]] = field(default_factory=list)
    cure: Cure | None = None
    winner: Proposal | None = None

    @property
    def about(self) -> Ref | None:
        return Ref.of_label(workload) if (workload := self.findings[0].workload) else None

    @property
    def is_open(self) -> bool:
        return bool(self.queue and not self.cure and len(self.refuted) < _TRIES_EACH)


def _urgency(case: _Case) -> tuple[int, int]:
    """Each finding has its first try before any has its second."""
    return len(case.refuted), case.queue[0][0].cost


@dataclass
class Search:
    """The search for cures. Each try is a rehearsal of patched copies of the `documents`."""

    rehearsal: Rehearsal
    documents: Sequence[Document]
    plan: Plan
    strict: bool = False  # warnings fail the check too
    seconds: float = SECONDS
    describe: Callable[[Sequence[Document]], Inventory] = describe
    excused: Callable[[Finding], bool] = lambda finding: False  # it is worth no try

    def rehearse(self, inventory: Inventory, observer: Observer | None = None) -> Result:
        """One rehearsal, with causes and cures. `observer` sees each step of the first run."""
        view, start = self.rehearsal.scope.view, time.monotonic()

        def explain(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
            found = list(map(Causes(view, state, inventory.sources).added_to, found))
            return observer(step, state, found) if observer else found

        result = self.rehearsal.run(inventory, self.plan, explain)
        self.cure(result, time.monotonic() - start)
        return result

    def _try(self, case: _Case, patched: Patched, plan: Plan) -> Result:
        """Raises _Refuted at the first finding that is the case's own, or is new or has grown."""
        inventory, view = self.describe(patched.documents), self.rehearsal.scope.view
        own, steps = case.findings[0], {each.trial for each in case.findings}
        others = self._cases.keys() - {_identity(own)}

        def grew(finding: Finding) -> bool:
            return finding.pods > self._before.get(_trouble(finding), -1)

        def is_suspect(finding: Finding) -> bool:
            counts = finding.fails(strict=self.strict)
            return counts and (_trouble(finding) == _trouble(own) or grew(finding))

        def judge(finding: Finding) -> None:
            # The same trouble may stay in other steps, where it is known to have another cause.
            if grew(finding) or finding.trial in steps or _identity(finding) not in others:
                raise _Refuted(finding.why.proposals)

        def watch(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
            causes = Causes(view, state, inventory.sources, probing=False)
            for index in (i for i, each in enumerate(found) if is_suspect(each)):
                found[index] = causes.added_to(found[index])
                if not (plan.descheduler and step == PLACEMENT):  # the policy may mend it
                    judge(found[index])
            if self._limit.left() <= 0:
                raise self._limit.exceeded("more trials")
            return found

        result = self.rehearsal.run(inventory, replace(plan, setup=patched.setup), watch)
        for finding in filter(is_suspect, result.reported):
            judge(finding)
        if result.timed_out:
            raise _Refuted
        return result

    def _advance(self, case: _Case, plan: Plan) -> bool:
        """Go on with the case's next proposal. Returns whether that took a try."""
        proposal, steps = case.queue[0]
        try:
            patched = self._patcher.patched(proposal, case.about)
        except Unpatchable:
            patched = None
        if not patched or patched.patch in case.refuted:
            del case.queue[0]
            return False
        try:
            left = set(map(_trouble, self._try(case, patched, plan).reported))
        except (InputError, ApiError, _Refuted) as error:
            if isinstance(error, ApiError) and not 400 <= error.status < 500:
                raise
            del case.queue[0]
            case.refuted.append(patched.patch)
            further = error.further if isinstance(error, _Refuted) and steps < _STEPS else ()
            longer = [proposal.then(each) for each in further if each.edits][:2]
            case.queue += [(each, steps + 1) for each in longer]
            case.queue.sort(key=lambda each: each[0].cost)
            return True
        for other in self._cases.values():
            same = other.about == case.about and plan is self.plan and not other.cure
            if other is case or (same and _trouble(other.findings[0]) not in left):
                other.cure, other.winner = patched.cure(tried=True), proposal
        return True

    def _search(self, took: float) -> str | None:
        """Returns a note if a bound has cut the search short."""
        cases, tries = self._cases.values(), 0
        while case := min((each for each in cases if each.is_open), key=_urgency, default=None):
            if tries == TRIES:
                return wording.search_stopped(tries=TRIES)
            if self._limit.left() <= 0:
                return wording.search_stopped(seconds=self.seconds)
            plan = self.plan
            if took * 3 > self.seconds:
                # Not that trial alone: ties fall otherwise in each run, so the pod may be elsewhere.
                alike = [each for each in plan.trials if each.kind == case.findings[0].trial.kind]
                plan = replace(plan, trials=alike)
            try:
                tries += self._advance(case, plan)
            except WaitTimeout:
                return wording.search_stopped(seconds=0 if self._limit.left() > 0 else self.seconds)
        if any(each.queue and not each.cure for each in cases):
            return wording.search_stopped(each=_TRIES_EACH)
        return None

    def _cure_of(self, case: _Case, finding: Finding) -> Cure | None:
        """The cure that was tried, or the finding's best proposal that was not shown to fail."""
        proposals = finding.why.proposals
        if case.cure and case.winner:
            # What cannot be tried here may still be the better way.
            gentler = [p for p in proposals if not p.edits and p.cost < case.winner.cost]
            return replace(case.cure, text=wording.or_untried(case.cure.text, gentler))
        for proposal in [*proposals, *(each for each, _ in case.queue)]:
            try:
                patched = self._patcher.patched(proposal, case.about)
            except Unpatchable:
                return Cure("\n".join(proposal.lines(case.about)), [], False)
            if patched.patch not in case.refuted:
                return patched.cure(tried=False)
        return None

    def cure(self, result: Result, took: float = 0) -> None:
        """Give each of the result's findings its cure. The twin is left as the last try left it.

        `took` is how long the rehearsal did. If it was slow, a try has only its kind of trial.
        """
        self._patcher = Patcher(self.documents, result.inventory, self.plan.setup)
        self._limit = limits.Limit("the search for cures", self.seconds)
        self._before: Counter[object] = Counter()
        for finding in result.failing(strict=self.strict):
            self._before[_trouble(finding)] = max(self._before[_trouble(finding)], finding.pods)
        self._cases: dict[object, _Case] = {}
        for identity, alike in grouped([*result.findings, *result.warnings], _identity).items():
            first = alike[0]
            wanted = (
                first.fails(strict=self.strict) and self.seconds > 0 and not self.excused(first)
            )
            queue = [(each, 1) for each in ranked(first.why.proposals) if each.edits and wanted]
            self._cases[identity] = _Case([f for f in alike if f.warning == first.warning], queue)
        if note := self._search(took):
            result.notes.append(note)
        result.reported = [
            replace(each, cure=self._cure_of(self._cases[_identity(each)], each))
            for each in result.reported
        ]
