"""Waiting until the status of controllers agrees with their pods."""

from collections.abc import Iterator

from .._kube.transport import PATIENCE
from .._model.controllers import SCALABLE, WorkloadState
from .._model.pods import is_active, is_ready
from .._objects import Obj, condition, dig, is_terminating, title_of
from .settling import await_budgets, first_of
from .timers import not_yet_available, seconds_since
from .view import View


def _is_overdue(view: View, owner: Obj) -> bool:
    """Whether a Deployment has yet to report that its progress deadline has passed."""
    progress = condition(owner, "Progressing")
    deadline = owner["spec"].get("progressDeadlineSeconds")
    if not deadline or progress.get("reason") not in ("ReplicaSetUpdated", "NewReplicaSetCreated"):
        return False
    return bool(seconds_since(view, progress["lastUpdateTime"]) > deadline)


def _trails(view: View, workload: WorkloadState) -> bool:
    owner, ready = workload.owner, list(filter(is_ready, workload.pods))
    serving = sum(map(is_active, ready))
    # Only a StatefulSet counts a pod that is Ready and terminating.
    if not serving <= (dig(owner, "status", "readyReplicas") or 0) <= len(ready):
        return True
    available = serving - len(list(not_yet_available(view, workload)))
    is_timed = view.keeps_time and owner["spec"].get("minReadySeconds")
    if is_timed and (dig(owner, "status", "availableReplicas") or 0) < available:
        return True
    return _is_overdue(view, owner)


def await_statuses(view: View, patience: float = PATIENCE) -> None:
    """Return once the test's controllers and PDBs have counted their pods."""

    def trailing() -> Iterator[str]:
        for each in (each for top in view.own_workloads() for each in (top, *top.sets)):
            counts = each.owner["kind"] in SCALABLE and not is_terminating(each.owner)
            if counts and _trails(view, each):
                yield f"the status of {title_of(each.owner)} trails its pods"

    view.expect("the controllers", lambda: first_of(trailing()), patience)
    await_budgets(view)
