"""Waiting for a twin, without letting one workload hold up the others for long."""

from collections.abc import Collection
from functools import partial

from ..._errors import WaitTimeout
from ..._kube.kinds import CLAIM, JOB, STORAGE_CLASS, VOLUME
from ..._model.controllers import WorkloadState, size_of, wanted_pods
from ..._model.labels import JOB_TRACKING
from ..._model.messages import Reason, mentions
from ..._model.pods import is_active, node_of
from ..._objects import (
    Obj,
    controller_of,
    dig,
    finalizers_of,
    full_name,
    is_terminating,
    name_of,
    some,
    uid_of,
)
from ..._session.scope import Scope
from ..._sync.settling import await_budgets, current_message, settle
from ..findings import label_of

_BINDING_SECONDS = 5  # several of the volume controller's rounds


def _may_bind(claim: Obj, volumes: list[Obj], classes: list[Obj]) -> bool:
    """Whether the claim can get a volume without waiting for a pod."""
    spec, name = claim["spec"], claim["spec"].get("storageClassName") or ""
    for volume in volumes:
        reserved = {"metadata": dig(volume, "spec", "claimRef") or {}}
        if spec.get("volumeName") == name_of(volume) or full_name(reserved) == full_name(claim):
            return True
    own = next((each for each in classes if name_of(each) == name), {})
    if spec.get("volumeName") or own.get("volumeBindingMode") == "WaitForFirstConsumer":
        return False
    free = (v for v in volumes if not dig(v, "spec", "claimRef"))
    provisioned = own.get("provisioner") not in (None, "kubernetes.io/no-provisioner")
    return provisioned or any((v["spec"].get("storageClassName") or "") == name for v in free)


class Settler:
    """Call it to wait until workloads are at rest."""

    def __init__(self, scope: Scope, *, carry_on: bool) -> None:
        """With `carry_on`, a workload that outlasts the time limit is noted and left aside."""
        self._scope, self._carry_on = scope, carry_on
        self.given_up: dict[str, str] = {}  # with what was last seen
        self._restarted = 0  # the step at which it last restarted the controllers
        self._unbindable: set[str] = set()  # claims that found no volume

    def workloads(self, owners: Collection[Obj] | None = None) -> list[WorkloadState]:
        """Those of these owners, or all, except the ones that it has given up on."""
        view = self._scope.view
        wanted = view.own_workloads() if owners is None else map(view.index.of, owners)
        found = list(filter(None, wanted))
        if self.given_up:
            return [workload for workload in found if label_of(workload.owner) not in self.given_up]
        return found

    def _blame(self, goal: str, owners: Collection[Obj] | None, error: WaitTimeout) -> None:
        known = len(self.given_up)
        for owner in [workload.owner for workload in self.workloads(owners)]:
            try:
                settle(self._scope.view, goal, partial(self.workloads, [owner]), 0)
            except WaitTimeout as own:
                seen = str(own).partition("Last seen: ")[2]
                self.given_up[label_of(owner)] = seen or str(own)
        if len(self.given_up) == known and owners is None:
            raise error

    def await_claims(self) -> None:
        """Wait for the claims that can be bound.

        Until one is, the scheduler refuses its pod in the same words as if it never will be.
        """
        view = self._scope.view
        volumes, classes = (view.api.items(kind.path()) for kind in (VOLUME, STORAGE_CLASS))
        with view.cache.following(CLAIM.path()) as claims:

            def unbound() -> list[Obj]:
                waiting = (c for c in claims.all() if dig(c, "status", "phase") == "Pending")
                hopeful = (c for c in waiting if uid_of(c) not in self._unbindable)
                return [claim for claim in hopeful if _may_bind(claim, volumes, classes)]

            try:
                patience = _BINDING_SECONDS + len(unbound()) / 20
                view.cache.wait("claims", lambda: some(map(name_of, unbound())) or None, patience)
            except WaitTimeout:
                self._unbindable |= set(map(uid_of, unbound()))
        view.changes.written(room=True)

    def _backs_off(self, workload: WorkloadState) -> bool:
        """Whether it is a Job that has counted the loss of a pod, and has not replaced that."""
        if not JOB.matches(job := workload.owner) or len(workload.active) >= wanted_pods(
            workload, ()
        ):
            return False
        if any(JOB_TRACKING in finalizers_of(pod) for pod in workload.pods if not is_active(pod)):
            return False
        with (view := self._scope.view).cache.lock:
            ended = (p.pod for p in view.history.pods.values() if (p.ended or 0) > self._restarted)
            return any(
                controller_of(p).get("uid") == uid_of(job) for p in filter(is_terminating, ended)
            )

    def _settle(self, goal: str, owners: Collection[Obj] | None) -> None:
        view, select = self._scope.view, partial(self.workloads, owners)
        asked: set[str] = set()
        while True:
            settle(view, goal, lambda: [w for w in select() if not self._backs_off(w)], None)
            if any(map(self._backs_off, select())):  # for up to minutes, and only in its memory
                self._restarted = view.changes.step()
                self._scope.components("a twin").restart_controllers()
                continue
            waiting = (workload for workload in select() if None in workload.nodes)
            pods = (pod for workload in waiting for pod in workload.active if not node_of(pod))
            messages = ((uid_of(pod), current_message(view, pod)) for pod in pods)
            unbound = {uid for uid, text in messages if mentions(text, Reason.UNBOUND_CLAIM)}
            if unbound <= asked:
                return
            asked |= unbound
            self.await_claims()

    def __call__(self, goal: str, owners: Collection[Obj] | None = None) -> None:
        """Wait for these workloads, or for all."""
        view = self._scope.view
        view.sync()
        try:
            with view.limited(goal, None, sum(map(size_of, self.workloads(owners)))):
                self._settle(goal, owners)
        except WaitTimeout as error:
            if not self._carry_on:
                raise
            self._blame(goal, owners, error)
        if owners is None:
            await_budgets(view)
