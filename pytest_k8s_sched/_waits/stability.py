"""Waiting until the whole cluster is stable."""

from .._sync import settling
from .._sync.consequences import await_consequences
from .._sync.statuses import await_statuses
from .._sync.view import View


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
