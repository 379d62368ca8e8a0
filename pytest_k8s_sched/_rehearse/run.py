"""A rehearsal: load a twin, check its placement, run the policy, and then each trial."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._errors import WaitTimeout
from .._explain.live import capture
from .._model.controllers import WorkloadState
from .._model.pods import node_of
from .._model.state import ClusterState
from .._objects import Obj, uid_of
from .._session.checkpoint import Checkpoint
from .._session.scope import Scope
from .._sync.refusals import refusal_of
from .._sync.settling import current_message
from .._sync.statuses import await_statuses
from .capacity.usage import capacity, placements
from .checks import check_disruption, check_placement
from .checks.preemption import is_placeholder
from .checks.readiness import effects, undisturbed
from .findings import PLACEMENT, POLICY, Finding, Key, Step, label_of
from .gate.accept import accepts
from .growth.causes import is_dormant, with_pools
from .growth.grower import Grower
from .growth.keeping import check_kept
from .growth.pools import Basis
from .input.inventory import Inventory
from .input.remarks import Gap
from .load import Setup, load
from .loading.settler import Settler
from .output import wording
from .problems import NothingToTry, Skew, TooFewReady
from .result import Result, StepResult
from .trials.base import Context, Trial
from .trials.clock import TrialClock
from .trials.policy import run_policy

# Gets a step's findings and warnings while the twin still shows them, and returns them as they
# are to be kept. Placement comes last, after each hook or CronJob that had trouble.
Observer = Callable[[Step, ClusterState, list[Finding]], list[Finding]]


@dataclass(frozen=True)
class Plan:
    """How to load an input, and what to try on it."""

    setup: Setup = field(default_factory=Setup)
    descheduler: tuple[Path, Obj] | None = None  # the program, and its policy
    trials: Sequence[Trial] = ()


def state_at_rest(scope: Scope, workloads: Sequence[WorkloadState]) -> ClusterState:
    """The state of a twin that has settled, with what the control plane says about these."""
    view = scope.view
    nodes, messages, refusals = view.nodes(), dict[str, str](), {}
    for workload in (each for each in workloads if not each.is_fully_available):
        waiting = (pod for pod in workload.active if not node_of(pod))
        messages |= {uid_of(pod): current_message(view, pod) for pod in waiting}
        if refusal := refusal_of(view, workload, nodes):
            refusals[uid_of(workload.owner)] = refusal
    return replace(capture(view), workloads=workloads, messages=messages, refusals=refusals)


class RehearsalRun:
    """The phases of one rehearsal, each of which adds to `result`."""

    def __init__(
        self,
        scope: Scope,
        inventory: Inventory,
        observer: Observer | None,
        grower: Grower | None = None,  # of a twin that is loaded already
    ) -> None:
        self._scope, self._observer = scope, observer
        self._settle = Settler(scope, carry_on=True)
        self._settle.grower = grower
        self._start: Checkpoint | None = None  # set while a trial's changes can be reverted
        self._descheduler: tuple[Path, Obj] | None = None
        self.result = Result(inventory, scope.view.version)

    @property
    def grower(self) -> Grower | None:
        """What grows the twin's pools, if any can grow."""
        return self._settle.grower

    def _state(self) -> ClusterState:
        return state_at_rest(self._scope, self._settle.workloads())

    def _preempted(self, since: int) -> list[Obj]:
        """The pods that were preempted after that step of the history."""
        ended = (each for each in self._scope.view.histories() if each.cause == "preempted")
        return [each.pod for each in ended if (each.ended or 0) > since]

    def _placeholders(self) -> list[Obj]:
        """The pods of negative priority that have been preempted so far."""
        return list(filter(is_placeholder, self._preempted(0)))

    def _with_source(self, finding: Finding) -> Finding:
        """With the place of its workload, and excused if the input gives a reason to."""
        inventory = self.result.inventory
        if (source := inventory.sources.get(finding.workload)) and not finding.file:
            finding = replace(finding, file=source.file, line=source.line)
        drained = finding.trial.kind in ("drain", "upgrade") or finding.kind == "blocked"
        declared = drained and finding.workload in inventory.declared
        if not finding.warning and (declared or finding.workload in inventory.operated):
            return replace(finding, warning=True, excuse="has an operator")
        if not finding.warning and source and finding.kind in accepts(source.data):
            return replace(finding, warning=True, excuse="accepted")
        return finding

    def _report(self, step: Step, state: ClusterState, found: Iterable[Finding]) -> None:
        if step == PLACEMENT:
            self.result.at_rest |= undisturbed(state)
        found = [self._with_source(replace(each, trial=step)) for each in found]
        if grower := self.grower:
            self.result.gains += grower.take_gains(step)
            found = [each for each in found if not is_dormant(grower.supply, state, each)]
            found = [with_pools(grower.supply, state, each) for each in found]
        self.result.reported += self._observer(step, state, found) if self._observer else found

    def load(self, setup: Setup) -> None:
        """Load the input into an empty cluster, and check each hook's run and the placement."""
        scope, since = self._scope, self._scope.view.changes.step()
        ended: list[str] = []

        def on_passing(workloads: list[WorkloadState]) -> None:
            ended.extend(label_of(each.owner) for each in workloads)
            state = state_at_rest(scope, workloads)
            if found := [f for f in check_placement(state) if not isinstance(f.problem, Skew)]:
                self._report(PLACEMENT, state, found)

        self.result.inventory = load(scope, self.result.inventory, setup, self._settle, on_passing)
        if ended:
            self.result.assumptions.append(wording.ran_once(ended))
        self.check_placement(since, tried=bool(ended))

    def check_placement(self, since: int, *, tried: bool = False) -> None:
        """Check the twin as it stands, with the preemptions after that step of its history."""
        result, state = self.result, self._state()
        result.nodes, result.workloads = len(state.nodes), placements(state)
        result.capacity = capacity(state)
        found = [*result.inventory.findings, *check_placement(state, self._preempted(since))]
        if not (found or tried or result.workloads or result.untried):
            found.append(Finding(NothingToTry(), warning=True))
        self._report(PLACEMENT, state, found)

    def deschedule(self, program: Path, policy: Obj) -> None:
        """Run the policy until it settles. What it mends is no longer a finding."""
        result, known = self.result, {each.key for each in check_placement(self._state())}
        self._descheduler = program, policy
        outcome, found = run_policy(self._scope, program, policy)
        self._settle.grow()
        state = self._state()
        left = check_placement(state, self._placeholders())
        result.capacity, result.policy = capacity(state), outcome | {"workloads": placements(state)}
        mended = known - {each.key for each in left}
        result.reported = [each for each in result.reported if each.key not in mended]
        new = (f for f in left if f.key not in known and not isinstance(f.problem, Skew))
        self._report(POLICY, state, [*new, *found])

    def _try(self, trial: Trial, context: Context, known: list[Finding], spent: list[Obj]) -> None:
        """Run and check its steps. The `known` findings and `spent` placeholders predate all trials."""
        view, clock, clean = self._scope.view, context.clock, True
        worst: dict[tuple[Key, bool], int] = {}
        first = capture(view), view.changes.step()
        for step, disrupt in trial.steps(context):
            last = capture(view), view.changes.step()
            disruption = disrupt()
            clock.wait(0 if disruption.goes_on else math.inf)
            before, since = last if disruption.goes_on else first
            after = replace(self._state(), in_trial=True)
            if given_up := self._settle.given_up:  # they are not in `after`, and have not gone
                watched = [w for w in before.workloads if label_of(w.owner) not in given_up]
                before = replace(before, workloads=watched)
            disruption = replace(disruption, preempted=[*spent, *self._preempted(first[1])])
            losses = effects(before, after, disruption, clock.changes(since, disruption.silent))
            found = check_disruption(before, after, disruption, losses, known)
            if disruption.goes_on and self.grower:
                found = self.grower.without_helped(found)
            clean &= not found  # the last step answers for those that led to it
            passed = not found if disruption.goes_on else clean
            self.result.steps.append(StepResult(step, losses, passed, disruption.goes_on))
            if disruption.goes_on:  # leave out what an earlier step has shown as badly
                found = [f for f in found if f.pods > worst.get((f.key, f.warning), -1)]
                worst |= {(f.key, f.warning): f.pods for f in found}
            elif names := trial.retired(context.start):
                found += check_kept(context.start, names, self.result.inventory)
            self._report(step, after, found)

    def run_trials(self, trials: Sequence[Trial]) -> None:
        """Run each from a checkpoint of the twin as it stands, and leave it as the last one did."""
        view = self._scope.view
        # A status that trails in the checkpoint would be written anew after every revert. That
        # costs only time, so a controller that cannot write its own is no error.
        with suppress(WaitTimeout):
            await_statuses(view, 2 + len(view.own_workloads()) / 50)
        start, state = Checkpoint(self._scope), self._state()
        clock = TrialClock(self._scope, self._settle)
        context = Context(self._scope, self._settle, clock, state, self.result, self._descheduler)
        known, spent = check_placement(state), self._placeholders()
        for trial in trials if self.grower else ():  # only now are its nodes known
            trial.validate(list(state.nodes.values()))
        for trial in [each for given in trials for each in given.expand(context)]:
            self.revert()
            self._start = start
            try:
                with clock.running(in_waves=trial.goes_in_waves(state)):
                    self._try(trial, context, known, spent)
                if found := list(trial.follow_up(context)):
                    self._report(Step(trial.kind, trial.target), self._state(), found)
            except WaitTimeout as error:
                self._ran_out(f"{trial.name} ({error})")

    def revert(self) -> None:
        """Undo the last trial."""
        if self._start:
            self._start.revert()
            self._start = None
            self._settle("the twin to settle")
            if self.grower:
                self.grower.begin()

    def _ran_out(self, what: str) -> None:
        self.result.timed_out = True
        self.result.untried.append((wording.TIMED_OUT, what))

    def finish(self) -> Result:
        """The result, which names the workloads that did not settle in time, or ran on a guess."""
        result, untried = self.result, dict(self.result.inventory.untried)
        result.unsettled = list(self._settle.given_up)
        for workload, seen in self._settle.given_up.items():
            self._ran_out(f"{workload} ({seen})")
        guesses = (gain for gain in result.gains if gain.offer.basis is Basis.GUESS)
        if names := sorted({name for gain in guesses for name in gain.workloads}):
            untried[Gap.GUESSED_NODES] = names
        # A workload whose 0 replicas break its own min-available has been judged after all.
        judged = {f.workload for f in result.findings if isinstance(f.problem, TooFewReady)}
        if names := [name for name in untried.pop(Gap.NO_REPLICAS, ()) if name not in judged]:
            untried[Gap.NO_REPLICAS] = names
        result.inventory = replace(result.inventory, untried=untried)
        for url in sorted(self._scope.components("a twin").hooks().failed_extenders):
            result.untried.append((wording.NO_SCORES, url.rpartition("@")[2]))
        return result


class Rehearsal:
    """Runs any number of rehearsals on one control plane, each from a checkpoint of it empty.

    The scope must be the outermost, because a twin replaces the whole cluster.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._empty: Checkpoint | None = None
        self.grower: Grower | None = None  # of the last twin

    def reset(self) -> None:
        """Take the last twin away."""
        if self._empty:
            self._empty.revert()
        else:
            self._empty = Checkpoint(self.scope)

    def run(self, inventory: Inventory, plan: Plan, observer: Observer | None = None) -> Result:
        """One rehearsal. The twin stays as the last trial left it, until the next."""
        self.reset()
        run = RehearsalRun(self.scope, inventory, observer)
        run.load(plan.setup)
        self.grower = run.grower
        if plan.descheduler:
            run.deschedule(*plan.descheduler)
        if plan.trials:
            run.run_trials(plan.trials)
        return run.finish()
