"""The one loop behind the waits that a user asks for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .._actions.clock import can_skip, skip_ahead
from .._errors import WaitTimeout, gave_up
from .._kube import limits
from .._kube.cache import Obstacle
from .._model.controllers import WorkloadState, refusal, shortfall
from .._model.feasibility import no_execute_taints
from .._model.messages import scheduler_message
from .._model.pods import is_active, node_of
from .._model.podspec import claims_of, template_of
from .._model.victims import evicted_by
from .._objects import Obj, dig, some, suggestion, title_of
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.rest import move_of
from .._sync.settling import is_restless, settle
from .._sync.timers import delays
from .._sync.view import View
from .lineage import Lineage

Workloads = Callable[[], list[WorkloadState]]

# Their controllers act on a timer, or a quota keeps us from asking for a fresh answer.
_TIMED = {"horizontalpodautoscalers.autoscaling", "cronjobs.batch", "resourcequotas"}
_FOR_GOOD = "The cluster is at rest, so that will not change."


def _has_claims(pod: Obj) -> bool:
    return bool(claims_of(pod)) or "resourceClaims" in pod["spec"]


def _may_yet_move(view: View, pod: Obj) -> bool:
    if not is_active(pod):
        return False
    if not node_of(pod):  # claims are served in their controllers' own time
        return _has_claims(pod)
    if not (node := view.host_of(pod)) or "activeDeadlineSeconds" in pod["spec"]:
        return True
    return any(evicted_by(taint, [pod]) for taint in no_execute_taints(node))


def _has_timer(workload: WorkloadState) -> bool:
    """Whether its controller will try again, or act, after some time."""
    spec, backs_off = workload.owner["spec"], dig(workload.owner, "status", "failed")
    is_timed = spec.get("minReadySeconds") or spec.get("activeDeadlineSeconds")
    return bool(refusal(workload) or is_timed or backs_off)


def _others_may_act(view: View) -> bool:
    """Whether a program, client or thread that we know nothing of may change the cluster."""
    return bool(view.watched or view.changes.outsiders or view.has_company())


def _is_alone(view: View) -> bool:
    """Whether only the waiting thread, and components that we know, can change the cluster."""
    return not view.written & _TIMED and not _others_may_act(view)


def require_scheduler(view: View, goal: str, workload: WorkloadState) -> None:
    """Give up if the workload's pods wait for a scheduler that is certain not to run."""
    name = dig(template_of(workload.owner), "spec", "schedulerName")
    if name in (served := view.provider.profiles) or _others_may_act(view):
        return
    unanswered = (pod for pod in workload.active if not node_of(pod) and not scheduler_message(pod))
    names = {pod["spec"]["schedulerName"] for pod in unanswered}
    if name in names and not move_of(view, workload, view.nodes()):  # which may take them away
        raise gave_up(
            goal,
            f"{title_of(workload.owner)} asks for the scheduler {name!r}{suggestion(name, served)}, "
            f"which does not run. Name one that does ({some(served)}), or start yours with "
            "cluster.process().",
        )


def _is_still(view: View) -> bool:
    """Whether nothing is left that could change the cluster."""
    if not _is_alone(view) or any(delays(view, view.own_workloads())):
        return False
    nodes = view.nodes()
    return not any(
        _has_timer(workload)
        or any(is_restless(view, pod) or _may_yet_move(view, pod) for pod in workload.pods)
        or move_of(view, workload, nodes)
        for workload in view.workloads()
    )


@contextmanager
def explained(view: View, subjects: Workloads, *, draining: str = "") -> Iterator[None]:
    """A block in which a wait that fails also says why these workloads are stuck."""
    try:
        yield
    except WaitTimeout:
        from .._explain.causes.workload import explaining  # which a passing test need not load

        with explaining(view, subjects, draining=draining):
            raise


def wait(
    scope: Scope,
    goal: str,
    obstacle: Obstacle,
    subjects: Workloads,
    *,
    is_stuck: Callable[[], object] = lambda: False,
    confirm: Obstacle | None = None,
) -> None:
    """Return once there is no obstacle, with all that the test has set off taken into account.

    Where its `subjects` wait for time to pass, it moves the clock from timer to timer.
    `is_stuck` says whether the last look met a pod that only a change to the cluster can help.
    If nothing can change the cluster any more, the wait then gives up at once.
    `confirm` takes the last look, where `obstacle` reads a watch that may trail the others.
    """
    view, limit = scope.view, limits.current()

    def look() -> str | None:
        with view.cache.lock:
            return obstacle()

    def is_final() -> bool:
        return bool(is_stuck()) and _is_still(view)

    def slow() -> list[WorkloadState]:
        """Another workload's delay may be in the way too, if nothing else can end the wait."""
        mine = subjects()
        may_bind = any(_has_claims(pod) for each in mine for pod in each.active if not node_of(pod))
        return view.own_workloads() if _is_alone(view) and not may_bind else mine

    def needs_us() -> bool:
        return (view.keeps_time and can_skip(view, slow())) or is_final()

    view.sync()
    while True:
        view.cache.wait(goal, lambda: None if (seen := obstacle()) and needs_us() else seen)
        await_consequences(view, goal)
        if not (seen := (confirm or look)()):
            return
        if skip_ahead(scope, slow()):
            await_consequences(view, goal)
        elif is_final():
            # The scheduler may have refused a pod before it had heard of some pod's end.
            view.changes.written(room=True)
            step = view.changes.room
            settle(view, goal, view.workloads, None)
            with view.cache.lock:
                if (seen := obstacle()) and is_final() and view.changes.room == step:
                    raise gave_up(goal, f"{seen}. {_FOR_GOOD}")
        elif limit.left() <= 0:
            raise limit.exceeded(seen)


def settled(lineage: Lineage, goal: str, also: Obstacle = lambda: None) -> None:
    """Return once the scheduler has dealt with all the pods that the controllers can make."""
    view = lineage.view

    def moving(workload: WorkloadState, pod: Obj) -> bool:
        require_scheduler(view, goal, workload)
        return is_restless(view, pod, started=False)

    def incomplete() -> list[WorkloadState]:
        return [each for each in lineage.workloads() if shortfall(each, view.nodes())]

    def obstacle() -> str | None:
        return None if view.keeps_time and can_skip(view, incomplete()) else also()

    with view.limited(goal, None, lineage.size()):
        while True:
            settle(view, goal, lineage.workloads, None, moving=moving, also=obstacle)
            before = view.changes.room
            await_consequences(view, goal)
            if not skip_ahead(lineage.scope, incomplete()) and before == view.changes.room:
                return
