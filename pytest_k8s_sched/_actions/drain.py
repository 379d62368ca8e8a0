"""Evicting a node's pods, as far as disruption budgets allow."""

import time

from .._errors import ApiError, WaitTimeout
from .._kube.api import unless_gone
from .._kube.kinds import BUDGET, POD
from .._kube.transport import is_budget_refusal
from .._model.labels import selects
from .._model.pods import describe, is_active, is_tied_to_node, node_of
from .._objects import Obj, dig, labels_of, name_of, namespace_of, some, title_of
from .._session.scope import Scope
from .._sync.settling import first_of, settle_all


def _evict(scope: Scope, pod: Obj) -> bool:
    version = "policy/v1" if scope.minor >= 22 else "policy/v1beta1"
    eviction = {"apiVersion": version, "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    try:
        unless_gone(lambda: scope.api.write("POST", scope.api.path_of(pod, "eviction"), eviction))
    except ApiError as error:
        if is_budget_refusal(error):
            return False
        raise
    return True


def _budgets(scope: Scope, pod: Obj) -> list[Obj]:
    budgets = scope.cache[BUDGET].all(namespace_of(pod))
    return [each for each in budgets if selects(each["spec"].get("selector"), labels_of(pod))]


def _is_blocked(scope: Scope, pod: Obj) -> bool:
    budgets = _budgets(scope, pod)
    return len(budgets) > 1 or any(not dig(b, "status", "disruptionsAllowed") for b in budgets)


def drain(scope: Scope, node: str, timeout: float | None) -> None:
    def residents() -> list[Obj]:
        movable = (p for p in scope.pods() if node_of(p) == node and not is_tied_to_node(p))
        return sorted(filter(scope.owns, movable), key=name_of)

    goal, limit = f"{node} to drain", scope.limit(timeout)
    deadline = time.monotonic() + limit
    scope.barrier()
    refused: list[Obj] = []
    while left := [pod for pod in residents() if is_active(pod)]:
        if any(_budgets(scope, pod) for pod in left):
            # Budgets open up again as replacements become Ready.
            settle_all(scope, goal, max(0, deadline - time.monotonic()))
        stuck = len(refused) == len(left) and all(_is_blocked(scope, pod) for pod in left)
        refused = [pod for pod in left if not _evict(scope, pod)]
        if len(refused) == len(left) and (stuck or time.monotonic() > deadline):
            budgets = sorted({title_of(budget) for pod in left for budget in _budgets(scope, pod)})
            raise WaitTimeout(
                f"Gave up waiting for {goal}: {some(budgets)} will not let "
                f"{some(map(name_of, left))} go, and nothing else is moving."
            )
        for namespace in set(map(namespace_of, left)):
            scope.cache.refresh(POD, namespace)
    scope.cache.wait(goal, lambda: first_of(map(describe, residents())), limit, deadline)
