"""What preemptions and lost nodes cost a workload, and whether its budgets allow that."""

from collections.abc import Collection, Iterable, Iterator

from ..._actions.drain import budgets_of
from ..._model.controllers import WorkloadState, wanted_pods
from ..._model.pdb import covering
from ..._model.pods import is_active, is_ready, node_of
from ..._objects import (
    Obj,
    controller_of,
    dig,
    grouped,
    name_of,
    namespace_of,
    plural,
    some,
    uid_of,
)
from ..._session.scope import Scope
from ..findings import Finding, label_of
from .survey import label, serving


def keeps_budgets(scope: Scope, pods: Iterable[Obj], lost: Collection[str]) -> bool:
    """Whether these pods have a budget, and each such budget still has the pods that it asks for."""
    budgets = {uid_of(each): each for pod in pods for each in budgets_of(scope, pod)}

    def is_met(budget: Obj) -> bool:
        near = scope.view.pods(namespace_of(budget))
        up = [p for p in near if is_active(p) and is_ready(p) and node_of(p) not in lost]
        healthy = sum(bool(covering([budget], pod)) for pod in up)
        return bool(healthy >= (dig(budget, "status", "desiredHealthy") or 0))

    return bool(budgets) and all(map(is_met, budgets.values()))


def _broken(scope: Scope, pods: list[Obj], victims: list[Obj]) -> list[str]:
    names = set()
    for budget in (each for pod in pods for each in budgets_of(scope, pod)):
        near = (each for each in victims if namespace_of(each) == namespace_of(budget))
        hit = sum(bool(covering([budget], each)) for each in near)
        status = budget.get("status") or {}
        if hit > status.get("expectedPods", 0) - status.get("desiredHealthy", 0):
            names.add(name_of(budget))
    return sorted(names)


def preemptions(scope: Scope, families: list[WorkloadState], since: int) -> Iterator[Finding]:
    """Those after that step of the history."""
    view = scope.view
    with view.cache.lock:
        lives = list(view.history.pods.values())
    victims = [e.pod for e in lives if e.cause == "preempted" and (e.ended or 0) > since]
    if not victims:
        return
    tops = {uid_of(each.owner): family for family in families for each in (family, *family.sets)}
    nodes = view.nodes()

    def owner_of(pod: Obj) -> str:
        family = tops.get(controller_of(pod).get("uid", ""))
        return uid_of(family.owner) if family else uid_of(pod)

    for uid, pods in grouped(victims, owner_of).items():
        where = some(sorted({node_of(pod) or "" for pod in pods}))
        if not (family := tops.get(uid)):
            if not controller_of(pods[0]):
                message = f"is preempted on {where}, and has no controller to replace it"
                yield Finding("preempted", label_of(pods[0]), message, 1)
            continue
        message = f"has {plural(len(pods), 'pod')} preempted on {where}"
        budgets = _broken(scope, pods, victims)
        short = len(serving(family)) < wanted_pods(family, nodes)
        message += f", against the budget {some(budgets)}" * bool(budgets)
        message += ", with no room for a replacement" * short
        yield Finding(
            "preempted", label(family), message, len(pods), warning=not (budgets or short)
        )
