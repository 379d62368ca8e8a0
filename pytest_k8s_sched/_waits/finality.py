"""Giving up a wait early, where nothing is left that could change the scheduler's verdict."""

import threading
from collections.abc import Callable

from .._errors import WaitTimeout
from .._kube.cache import Obstacle
from .._model.controllers import WorkloadState, refusal
from .._model.feasibility import taints_of
from .._model.pods import is_active, node_of
from .._model.victims import evicted_by
from .._objects import Obj, dig, name_of
from .._sync.rest import move_of
from .._sync.settling import is_restless, settle
from .._sync.view import View

# Their controllers act on a timer, or a quota keeps us from asking for a fresh verdict.
_TIMED = {"horizontalpodautoscalers.autoscaling", "cronjobs.batch", "resourcequotas"}


def _has_company(view: View) -> bool:
    """Whether anybody but the waiting thread may act."""
    threads = {t for t in threading.enumerate() if not t.name.startswith("k8s-sched")}
    newcomers = threads - view.changes.early_threads
    in_main = threading.current_thread() is threading.main_thread()
    return bool(view.watched or view.changes.outsiders or newcomers or not in_main)


def _may_yet_move(pod: Obj, nodes: dict[str, Obj]) -> bool:
    spec = pod["spec"]
    if not is_active(pod):
        return False
    if not (name := node_of(pod)):  # claims are served in their controllers' own time
        volumes = spec.get("volumes") or ()
        claims = any("persistentVolumeClaim" in each or "ephemeral" in each for each in volumes)
        return claims or "resourceClaims" in spec
    if name not in nodes or "activeDeadlineSeconds" in spec:
        return True
    return any(t["effect"] == "NoExecute" and evicted_by(t, [pod]) for t in taints_of(nodes[name]))


def _has_timer(workload: WorkloadState) -> bool:
    spec = workload.owner["spec"]
    timers = ("minReadySeconds", "activeDeadlineSeconds")
    return bool(
        refusal(workload) or any(map(spec.get, timers)) or dig(workload.owner, "status", "failed")
    )


def _is_still(view: View) -> bool:
    if not view.provider.fleet or view.written & _TIMED or _has_company(view):
        return False
    nodes = view.nodes()
    by_name = {name_of(node): node for node in nodes}
    return not any(
        _has_timer(workload)
        or any(is_restless(view, pod) or _may_yet_move(pod, by_name) for pod in workload.pods)
        or move_of(view, workload, nodes)
        for workload in view.workloads()
    )


def wait_or_give_up(
    view: View, goal: str, obstacle: Obstacle, refused: Callable[[], object]
) -> None:
    """`refused` says whether the last look at the obstacle met a pod with a verdict."""
    seen = None

    def moving() -> str | None:
        nonlocal seen
        seen = obstacle()
        return None if seen and refused() and _is_still(view) else seen

    view.sync()
    while True:
        view.cache.wait(goal, moving)
        if not seen:
            return
        # The scheduler may have given that verdict before it had heard of some pod's end.
        view.changes.written(room=True)
        step = view.changes.room
        settle(view, goal, view.workloads, None)
        with view.cache.lock:
            if not moving() and seen and view.changes.room == step:
                raise WaitTimeout(
                    f"Gave up waiting for {goal}: {seen}. The cluster is at rest, so that will not change."
                )
