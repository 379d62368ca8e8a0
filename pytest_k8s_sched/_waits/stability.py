"""Waiting until the whole cluster is stable."""

from collections.abc import Iterator

from .._model.controllers import SCALABLE
from .._model.pods import is_active, is_ready
from .._objects import dig, is_terminating, title_of
from .._sync import settling
from .._sync.consequences import await_consequences
from .._sync.view import View


def await_statuses(view: View) -> None:
    """Return once the status of the test's controllers and PDBs agrees with their pods."""

    def trailing() -> Iterator[str]:
        for workload in view.own_workloads():
            for each in (workload, *workload.sets):
                if each.owner["kind"] in SCALABLE and not is_terminating(each.owner):
                    # Only a StatefulSet counts a pod that is Ready and terminating.
                    ready = list(filter(is_ready, each.pods))
                    counted = dig(each.owner, "status", "readyReplicas") or 0
                    if not sum(map(is_active, ready)) <= counted <= len(ready):
                        yield f"the status of {title_of(each.owner)} trails its pods"

    view.expect("the controllers", lambda: settling.first_of(trailing()))
    settling.await_budgets(view)


def wait_stable(view: View, timeout: float | None) -> None:
    """Return once no pod is unscheduled or terminating, and no component owes a reaction."""
    goal = "a stable cluster"
    with view.limited(goal, timeout, len(view.pods())):
        before = None
        while before != view.changes.room:
            before = view.changes.room
            settling.wait_stable(view, None)
            await_consequences(view, goal)
        await_statuses(view)
