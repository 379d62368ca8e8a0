"""Waiting for a twin, without letting one workload hold up the others for long."""

from collections.abc import Collection
from itertools import filterfalse
from typing import TYPE_CHECKING

from ..._errors import WaitTimeout
from ..._kube import limits
from ..._kube.kinds import JOB
from ..._model.controllers import WorkloadState, size_of, wanted_pods
from ..._model.labels import JOB_TRACKING
from ..._model.messages import scheduler_message
from ..._model.pods import describe, is_active, is_held
from ..._objects import Obj, controller_of, finalizers_of, is_terminating, uid_of
from ..._session.scope import Scope
from ..._sync.refusals import refusal_of
from ..._sync.rest import move_of
from ..._sync.settling import await_budgets, first_of, is_restless, settle
from ..findings import label_of

if TYPE_CHECKING:
    from ..growth.grower import Grower


class Settler:
    """Call it to wait until workloads are at rest."""

    def __init__(self, scope: Scope, *, carry_on: bool) -> None:
        """With `carry_on`, a workload that outlasts the time limit is noted and left aside."""
        self._scope, self._carry_on = scope, carry_on
        self.given_up: dict[str, str] = {}  # with what was last seen
        self._restarted = 0  # the step at which it last restarted the controllers
        self.grower: Grower | None = None  # of a twin whose pools can grow

    def grow(self) -> None:
        """Let the pools of a twin at rest add all the nodes that help, in no time."""
        if self.grower:
            self.grower.grow(self)

    def workloads(self, owners: Collection[Obj] | None = None) -> list[WorkloadState]:
        """Those of these owners, or all, except the ones that it has given up on."""
        view = self._scope.view
        wanted = view.own_workloads() if owners is None else map(view.index.of, owners)
        found = list(filter(None, wanted))
        if self.given_up:
            return [workload for workload in found if label_of(workload.owner) not in self.given_up]
        return found

    def _unrest(self, workload: WorkloadState) -> str | None:
        view, nodes = self._scope.view, self._scope.view.nodes()
        move = move_of(view, workload, nodes, lambda each: refusal_of(view, each, nodes))
        return first_of([move, *(describe(p) for p in workload.pods if is_restless(view, p))])

    def _give_up(self) -> bool:
        """Leave aside the workloads that hold up the others. False if there are none."""
        workloads = [each for each in self.workloads() if not each.is_fully_available]
        late = {label_of(each.owner): seen for each in workloads if (seen := self._unrest(each))}
        if not late:  # then there was too little time to show the scheduler all pods
            for each in workloads:
                untried = (p for p in each.active if is_held(p) and not scheduler_message(p))
                if seen := first_of(map(describe, untried)):
                    late[label_of(each.owner)] = seen
        self.given_up |= late
        return bool(late)

    def _backs_off(self, workload: WorkloadState) -> bool:
        """Whether it is a Job that has counted the loss of a pod, and has not replaced that."""
        job = workload.owner
        if not JOB.matches(job) or len(workload.active) >= wanted_pods(workload, ()):
            return False
        if any(JOB_TRACKING in finalizers_of(pod) for pod in workload.pods if not is_active(pod)):
            return False
        ended = (p.pod for p in self._scope.view.histories() if (p.ended or 0) > self._restarted)
        deleted = filter(is_terminating, ended)
        return any(controller_of(pod).get("uid") == uid_of(job) for pod in deleted)

    def _settle(self, goal: str) -> None:
        view = self._scope.view
        while True:
            settle(view, goal, lambda: list(filterfalse(self._backs_off, self.workloads())), None)
            if not any(map(self._backs_off, self.workloads())):
                return
            self._restarted = view.changes.step()  # a restart ends a back-off of minutes
            self._scope.components("a twin").restart_controllers()

    def __call__(self, goal: str, owners: Collection[Obj] | None = None) -> None:
        """Wait for all workloads. With `owners`, which have changed, PDBs may still trail."""
        view = self._scope.view
        view.sync()
        try:
            with view.limited(goal, None, sum(map(size_of, self.workloads(owners)))):
                self._settle(goal)
        except WaitTimeout:
            if not self._carry_on or limits.current().left() <= 0 or not self._give_up():
                raise
            self(goal, owners)
        if owners is None:
            await_budgets(view)
