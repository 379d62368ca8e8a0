"""Evicting a node's pods, as far as disruption budgets allow."""

import math
from collections.abc import Callable
from functools import partial

from .._errors import ApiError, DrainBlocked, WaitTimeout
from .._kube import limits
from .._kube.api import unless_gone
from .._kube.kinds import BUDGET
from .._kube.transport import is_budget_refusal
from .._model import versions
from .._model.controllers import SCALABLE, WorkloadState, replicas_of
from .._model.health import health_of, restarts_of, seconds_until_ready
from .._model.pdb import covering, expected_pods, status_lag, sync_failed
from .._model.pods import (
    describe,
    is_active,
    is_finished,
    is_stuck,
    is_tied_to_node,
    node_of,
    phase_of,
    workload_of,
)
from .._model.rollouts import ordinal_of
from .._objects import (
    Obj,
    controller_of,
    dig,
    finalizers_of,
    full_name,
    grouped,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    some,
    suffix,
    title_of,
    uid_of,
)
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.settling import await_budgets, covered_by, first_of, mistaken_pods, settle_all
from .._sync.timers import is_attended
from .._sync.view import View
from .clock import can_skip, skip_ahead
from .launch import await_adoptable

_RECOUNT = "k8s-sched.io/recount"


def _evict(scope: Scope, reason: str, pod: Obj) -> bool:
    version = "policy/v1" if scope.view.minor >= versions.POLICY_V1_EVICTION else "policy/v1beta1"
    eviction = {"apiVersion": version, "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    try:
        unless_gone(lambda: scope.write.post(pod, "eviction", eviction))
    except ApiError as error:
        if is_budget_refusal(error):
            return False
        raise
    if is_active(pod):
        scope.view.history.blame([pod], reason)
    return True


def _pdbs_over(scope: Scope, *pods: Obj) -> list[Obj]:
    """The PodDisruptionBudgets that select any of these pods."""
    pdbs, namespaces = scope.view.cache[BUDGET], sorted(set(map(namespace_of, pods)))
    return covering((pdb for name in namespaces for pdb in pdbs.all(name)), *pods)


def _are_blocked(scope: Scope, pods: list[Obj]) -> bool:
    """Whether the status of their PDBs allows none of these pods to be evicted."""

    def is_blocked(pod: Obj) -> bool:
        pdbs = _pdbs_over(scope, pod)
        return len(pdbs) > 1 or any(not dig(pdb, "status", "disruptionsAllowed") for pdb in pdbs)

    return all(map(is_blocked, pods))


def _are_held(scope: Scope, pods: list[Obj]) -> bool:
    """Whether all these pods are still active, and still blocked."""
    left = list(filter(is_active, _present(scope, pods)))
    return len(left) == len(pods) and _are_blocked(scope, left)


def _counts_evictions(pdb: Obj) -> bool:
    """Whether the API server has lowered its allowance, and the controller has not counted since."""
    status = pdb.get("status") or {}
    if sync_failed(pdb) or not expected_pods(pdb):
        return False
    spare = max(0, status["currentHealthy"] - status["desiredHealthy"])
    return bool(status.get("disruptedPods")) or status["disruptionsAllowed"] != spare


def _expects_other_size(view: View, pdb: Obj, pods: list[Obj]) -> bool:
    """Whether a PDB that goes by its workloads' replicas has yet to hear that they were scaled."""
    if isinstance(pdb["spec"].get("minAvailable"), int) or sync_failed(pdb) or not pods:
        return False
    owners = {}
    for pod in pods:
        if not (owner := view.index.top_of(pod)) or owner["kind"] not in SCALABLE:
            return False
        if controller_of(owner) or is_terminating(owner):
            return False
        owners[uid_of(owner)] = replicas_of(owner)
    has_limit = {"minAvailable", "maxUnavailable"} & pdb["spec"].keys()
    return bool(has_limit) and expected_pods(pdb) != sum(owners.values())


def freshen_budgets(scope: Scope) -> None:
    """Have the disruption controller count again where it has missed a change, and wait for that.

    A pod's change reaches only one of the PDBs over it, and a workload's none. Any edit does.
    """
    view = scope.view

    def own() -> list[Obj]:
        return [each for name in view.namespaces for each in view.cache[BUDGET].all(name)]

    def has_missed(pdb: Obj) -> bool:
        pods = covered_by(view, pdb)
        return bool(status_lag(pdb, pods) or _expects_other_size(view, pdb, pods))

    def counting() -> str | None:
        pdbs = [pdb for pdb in own() if has_missed(pdb) or _counts_evictions(pdb)]
        is_mistaken = any(mistaken_pods(view, pdb) for pdb in pdbs)
        return None if is_mistaken else some(map(title_of, pdbs)) or None

    while True:
        if late := [pdb for pdb in own() if has_missed(pdb) or mistaken_pods(view, pdb)]:
            await_adoptable(scope)
        elif not any(map(_counts_evictions, own())):
            return
        for pdb in late:
            if mistaken := dict.fromkeys(mistaken_pods(view, pdb)):
                scope.write.patch(pdb, {"status": {"disruptedPods": mistaken}}, "status")
            scope.write.patch(pdb, {"metadata": {"annotations": {_RECOUNT: suffix()}}})
        view.expect("the disruption controller", counting)


def come_to_rest(scope: Scope, goal: str) -> None:
    """Return once the test's pods have settled, and the status of its PDBs is true."""
    settle_all(scope.view, goal)
    await_consequences(scope.view, goal)
    await_budgets(scope.view)
    freshen_budgets(scope)


def _present(scope: Scope, pods: list[Obj]) -> list[Obj]:
    """Those that are still there, as they now are."""
    return list(filter(None, map(scope.view.current, pods)))


def _see_evicted(scope: Scope, pods: list[Obj]) -> None:
    """Wait until the cache shows these evictions, whose replies have no revision to catch up with."""

    def active() -> str | None:
        return first_of(map(describe, filter(is_active, _present(scope, pods))))

    scope.view.cache.wait(limits.current().goal, active)


def evict_all(
    scope: Scope, node: str, settle: Callable[[str], None], wait: Callable[[], bool] = lambda: False
) -> list[Obj]:
    """Cordon the node and empty it. Returns the pods that PDBs hold there, as things are.

    While they hold all that are left, `wait` is called for as long as it says that time has passed.
    """
    with scope.view.limited(f"{node} to drain", None, len(scope.view.pods())):
        scope.write.cordon([node], f"{node}: drain")
        return _evict_residents(scope, node, settle, wait)


def _evict_residents(
    scope: Scope, node: str, settle: Callable[[str], None], wait: Callable[[], bool] = lambda: False
) -> list[Obj]:
    view, goal, limit = scope.view, f"{node} to drain", limits.current()

    def see_off(pods: list[Obj]) -> None:
        """Evict those that have finished, and wait until all are gone."""
        scope.api.each(partial(_evict, scope, "drain"), filter(is_finished, pods))
        view.cache.wait(goal, lambda: first_of(map(describe, _present(scope, pods))))

    def evict_in_turn(pods: list[Obj]) -> list[Obj]:
        return [pod for pod in pods if not _evict(scope, "drain", pod)]

    view.barrier()
    # Like kubectl, we leave alone what comes back past the cordon.
    here = (pod for workload in view.workloads() if node in workload.nodes for pod in workload.pods)
    movable = (pod for pod in here if node_of(pod) == node and not is_tied_to_node(pod))
    found = [pod for pod in movable if view.owns(pod) and not is_stuck(pod)]
    found.sort(key=lambda pod: (workload_of(pod), ordinal_of(pod), full_name(pod)))
    # kubectl asks for all at once, and a budget may open when a finished pod has gone.
    see_off([pod for pod in found if is_finished(pod) and not finalizers_of(pod)])
    refused: list[Obj] = []
    while left := [pod for pod in _present(scope, found) if is_active(pod)]:
        if guarded := bool(_pdbs_over(scope, *left)):
            settle(goal)  # budgets open up again as replacements become Ready
            freshen_budgets(scope)
            while refused and _are_blocked(scope, left) and wait():
                freshen_budgets(scope)
        stuck = len(refused) == len(left) and _are_blocked(scope, left)
        # The order says which pods go under a PDB, and which a StatefulSet replaces first.
        queues = [left] if guarded else grouped(left, workload_of).values()
        refused = [pod for pods in scope.api.each(evict_in_turn, queues) for pod in pods]
        if len(refused) == len(left) and stuck:
            return left
        if limit.left_for_us() <= 0:
            raise limit.exceeded(first_of(map(describe, left)))
        _see_evicted(scope, [pod for pod in left if pod not in refused])
    see_off(_present(scope, found))
    return []


def _counted(scope: Scope, pods: list[Obj]) -> list[WorkloadState]:
    """The workloads that the PDBs over these pods count."""
    view = scope.view
    uids = {uid_of(pod) for pdb in _pdbs_over(scope, *pods) for pod in covered_by(view, pdb)}
    return [each for each in view.own_workloads() if uids & set(map(uid_of, each.pods))]


def skip_until_evictable(scope: Scope, goal: str, pods: list[Obj]) -> bool:
    """Move the clock while PDBs hold all these pods and count one that is slow. True if it moved."""
    view, start = scope.view, scope.view.clock.now
    while view.keeps_time and _are_held(scope, pods) and skip_ahead(scope, _counted(scope, pods)):
        await_consequences(view, goal)
        await_budgets(view)
        freshen_budgets(scope)
    return view.clock.now != start


def _may_open(scope: Scope, pdbs: list[Obj]) -> bool:
    """Whether a pod that these PDBs count is starting in real time, or has just become Ready."""
    view = scope.view

    def is_starting(pod: Obj) -> bool:
        if view.provider.fleet or not is_attended(view, pod) or not is_active(pod):
            return False
        if health_of(pod) or restarts_of(pod) or math.isinf(seconds_until_ready(pod)):
            return False
        return phase_of(pod) == "Running" and not holds(pod, "ContainersReady")

    for pdb in pdbs:
        pods = covered_by(view, pdb)
        if any(map(is_starting, pods)) or status_lag(pdb, pods, pdbs):
            return True
    return False


def drain(scope: Scope, node: str, timeout: float | None) -> None:
    """Empty the node. Where PDBs refuse, wait for as long as something may yet open them."""
    view, goal, settle = scope.view, f"{node} to drain", partial(come_to_rest, scope)

    def refusal(refusing: list[Obj], tried_alone: bool) -> str | None:
        """What holds the pods that are left, or None once an eviction is worth another try."""
        pods = _present(scope, left)
        if not _are_held(scope, left) or (pdbs := _pdbs_over(scope, *pods)) != refusing:
            return None
        text = f"{some(sorted(map(title_of, pdbs)))} will not let {some(map(name_of, pods))} go"
        if not view.has_company() and not _may_open(scope, pdbs):
            if not tried_alone:  # the last act of a thread that has ended may yet take effect
                return None
            raise DrainBlocked(f"Gave up waiting for {goal}: {text}, and nothing else is moving.")
        return None if view.keeps_time and can_skip(view, _counted(scope, pods)) else text

    with view.limited(goal, timeout, len(view.pods())):
        await_consequences(view, goal)  # a pod may be on its way to the node
        left, alone = evict_all(scope, node, settle), False
        while left:
            if not skip_until_evictable(scope, goal, left):
                try:
                    view.cache.wait(goal, partial(refusal, _pdbs_over(scope, *left), alone))
                except WaitTimeout as error:
                    raise DrainBlocked(*error.args) from None
            alone = not view.has_company()
            left = _evict_residents(scope, node, settle)


def evict_one(scope: Scope, pod: Obj) -> bool:
    """One call of the Eviction API, to PDBs whose status is true."""
    view = scope.view
    await_budgets(view)
    freshen_budgets(scope)
    view.barrier()  # its replacement goes to the scheduler
    if evicted := _evict(scope, "eviction", pod):
        with view.limited(f"{name_of(pod)} to be evicted", None):
            _see_evicted(scope, [pod])
    outcome = "evicted" if evicted else "a PodDisruptionBudget refused to evict"
    view.history.note("change", f"{outcome} {name_of(pod)}")
    return evicted
