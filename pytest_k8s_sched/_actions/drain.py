"""Evicting a node's pods, as far as disruption budgets allow."""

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
    version = "policy/v1" if scope.view.minor >= 22 else "policy/v1beta1"
    eviction = {"apiVersion": version, "kind": "Eviction", "metadata": {"name": name_of(pod)}}
    try:
        unless_gone(lambda: scope.write.post(pod, "eviction", eviction))
    except ApiError as error:
        if is_budget_refusal(error):
            return False
        raise
    return True


def _budgets(scope: Scope, pod: Obj) -> list[Obj]:
    budgets = scope.view.cache[BUDGET].all(namespace_of(pod))
    return [each for each in budgets if selects(each["spec"].get("selector"), labels_of(pod))]


def _is_blocked(scope: Scope, pod: Obj) -> bool:
    budgets = _budgets(scope, pod)
    return len(budgets) > 1 or any(not dig(b, "status", "disruptionsAllowed") for b in budgets)


def drain(scope: Scope, node: str, timeout: float | None) -> None:
    view, goal = scope.view, f"{node} to drain"

    def residents() -> list[Obj]:
        movable = (p for p in view.pods() if node_of(p) == node and not is_tied_to_node(p))
        return sorted(filter(view.owns, movable), key=name_of)

    with view.limited(goal, timeout, len(view.pods())) as limit:
        scope.write.edit_nodes({node: {("spec", "unschedulable"): True}}, f"{node}: drain")
        view.barrier()
        refused: list[Obj] = []
        while left := [pod for pod in residents() if is_active(pod)]:
            if any(_budgets(scope, pod) for pod in left):
                settle_all(view, goal)  # budgets open up again as replacements become Ready
            stuck = len(refused) == len(left) and all(_is_blocked(scope, pod) for pod in left)
            refused = [pod for pod in left if not _evict(scope, pod)]
            if len(refused) == len(left) and (stuck or limit.left() <= 0):
                budgets = sorted({title_of(b) for pod in left for b in _budgets(scope, pod)})
                raise WaitTimeout(
                    f"Gave up waiting for {goal}: {some(budgets)} will not let "
                    f"{some(map(name_of, left))} go, and nothing else is moving."
                )
            if limit.left_for_us() <= 0:
                raise limit.exceeded(first_of(map(describe, left)))
            for namespace in set(map(namespace_of, left)):
                view.cache.refresh(POD, namespace)
        view.cache.wait(goal, lambda: first_of(map(describe, residents())))
