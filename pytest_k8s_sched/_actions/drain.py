"""Evicting a node's pods, as far as disruption budgets allow."""

from collections.abc import Callable
from functools import partial

from .._errors import ApiError, WaitTimeout
from .._kube.api import unless_gone
from .._kube.kinds import BUDGET, POD
from .._kube.transport import is_budget_refusal
from .._model import versions
from .._model.pdb import covering, status_lag
from .._model.pods import describe, is_active, is_finished, is_tied_to_node, node_of
from .._objects import (
    Obj,
    dig,
    finalizers_of,
    name_of,
    namespace_of,
    some,
    suffix,
    title_of,
    uid_of,
)
from .._session.scope import Scope
from .._sync.settling import covered_by, first_of, settle_all
from .launch import await_adoptable

_RECOUNT = "k8s-sched.io/recount"


def _evict(scope: Scope, pod: Obj) -> bool:
    version = "policy/v1" if scope.view.minor >= versions.POLICY_V1_EVICTION else "policy/v1beta1"
    eviction = {"apiVersion": version, "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    try:
        unless_gone(lambda: scope.write.post(pod, "eviction", eviction))
    except ApiError as error:
        if is_budget_refusal(error):
            return False
        raise
    return True


def budgets_of(scope: Scope, pod: Obj) -> list[Obj]:
    return covering(scope.view.cache[BUDGET].all(namespace_of(pod)), pod)


def _is_blocked(scope: Scope, pod: Obj) -> bool:
    budgets = budgets_of(scope, pod)
    return len(budgets) > 1 or any(not dig(b, "status", "disruptionsAllowed") for b in budgets)


def freshen_budgets(scope: Scope) -> None:
    """A pod's change reaches only one of the budgets over it. Any edit has the others counted."""
    view = scope.view

    def lagging() -> list[Obj]:
        budgets = (each for name in view.namespaces for each in view.cache[BUDGET].all(name))
        return [each for each in budgets if status_lag(each, covered_by(view, each))]

    if late := lagging():
        await_adoptable(scope)
        for budget in late:
            scope.write.patch(budget, {"metadata": {"annotations": {_RECOUNT: suffix()}}})
        view.expect("the disruption controller", lambda: some(map(title_of, lagging())) or None)


def _present(scope: Scope, pods: list[Obj]) -> list[Obj]:
    """Those that are still there, as they now are."""
    cache = scope.view.cache[POD]
    pairs = ((pod, cache.get(name_of(pod), namespace_of(pod))) for pod in pods)
    return [now for pod, now in pairs if now and uid_of(now) == uid_of(pod)]


def _see_evicted(scope: Scope, goal: str, pods: list[Obj]) -> None:
    """An eviction's reply has no revision for the cache to catch up with."""
    scope.view.cache.wait(
        goal, lambda: first_of(map(describe, filter(is_active, _present(scope, pods))))
    )


def evict_all(
    scope: Scope, node: str, timeout: float | None, settle: Callable[[str], None]
) -> list[Obj]:
    """Cordon the node and empty it. Returns the pods that budgets hold there for good."""
    view, goal = scope.view, f"{node} to drain"

    def residents() -> list[Obj]:
        return _present(scope, found)

    with view.limited(goal, timeout, len(view.pods())) as limit:
        scope.write.edit_nodes({node: {("spec", "unschedulable"): True}}, f"{node}: drain")
        view.barrier()
        # Like kubectl, we leave alone what comes back past the cordon.
        here = (
            pod for workload in view.workloads() if node in workload.nodes for pod in workload.pods
        )
        movable = (pod for pod in here if node_of(pod) == node and not is_tied_to_node(pod))
        found = sorted(filter(view.owns, movable), key=name_of)
        # kubectl asks for all at once, and a budget may open when a finished pod has gone.
        if ended := [pod for pod in found if is_finished(pod) and not finalizers_of(pod)]:
            scope.api.each(partial(_evict, scope), ended)
            view.cache.wait(goal, lambda: first_of(map(describe, _present(scope, ended))))
        refused: list[Obj] = []
        while left := [pod for pod in residents() if is_active(pod)]:
            if guarded := any(budgets_of(scope, pod) for pod in left):
                settle(goal)  # budgets open up again as replacements become Ready
                freshen_budgets(scope)
            stuck = len(refused) == len(left) and all(_is_blocked(scope, pod) for pod in left)
            # Under a budget, the order says which pods go.
            evict = partial(_evict, scope)
            gone = list(map(evict, left)) if guarded else scope.api.each(evict, left)
            refused = [pod for pod, went in zip(left, gone, strict=True) if not went]
            if len(refused) == len(left) and stuck:
                return left
            if limit.left_for_us() <= 0:
                raise limit.exceeded(first_of(map(describe, left)))
            _see_evicted(scope, goal, [pod for pod in left if pod not in refused])
        scope.api.each(partial(_evict, scope), filter(is_finished, residents()))
        view.cache.wait(goal, lambda: first_of(map(describe, residents())))
    return []


def drain(scope: Scope, node: str, timeout: float | None) -> None:
    if left := evict_all(scope, node, timeout, lambda goal: settle_all(scope.view, goal)):
        budgets = sorted({title_of(budget) for pod in left for budget in budgets_of(scope, pod)})
        raise WaitTimeout(
            f"Gave up waiting for {node} to drain: {some(budgets)} will not let "
            f"{some(map(name_of, left))} go, and nothing else is moving."
        )
