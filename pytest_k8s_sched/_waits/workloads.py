"""Waiting for the pods of a workload. A wait that fails says why they are stuck."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from .._errors import InputError, gave_up
from .._kube import kinds
from .._kube.limits import Limit
from .._model.controllers import WorkloadState, is_job_over, shortfall, size_of
from .._model.messages import about_workers, brief, scheduler_message
from .._model.pods import describe, is_active, is_finished, node_of, phase_of, start_failure_of
from .._objects import (
    Obj,
    condition,
    controller_of,
    grouped,
    holds,
    is_terminating,
    plural,
    title_of,
    uid_of,
)
from .._sync.history import PodHistory
from .._sync.rest import is_parked, move_of, runaway
from .._sync.settling import current_message, first_of
from .._sync.view import View
from .lineage import Lineage
from .waiting import explained, require_scheduler, settled, wait

_MANY = 100  # pods, of which a few examples no longer show the progress


@contextmanager
def _waiting(lineage: Lineage, goal: str, timeout: float | None) -> Iterator[Limit]:
    view, size = lineage.view, max(lineage.size(), len(lineage.view.history.pods))
    with explained(view, lineage.workloads), view.limited(goal, timeout, size) as limit:
        yield limit


def _require_hope(view: View, goal: str, workload: WorkloadState) -> None:
    """Give up on a Job that has failed, and on pods for a scheduler that does not run."""
    owner = workload.owner
    for kind in ("FailureTarget", "Failed"):  # a Job has the first until its last pod is gone
        if holds(owner, kind):
            reason = condition(owner, kind).get("reason")
            raise gave_up(goal, f"{title_of(owner)} has failed ({reason})")
    require_scheduler(view, goal, workload)


def _fate(root: Obj, past: PodHistory | None) -> str:
    """What became of an object that is no longer there."""
    if not past or past.cause == "finished":
        return "deleted"
    if past.cause == "deleted" and (owner := controller_of(past.pod)) and not controller_of(root):
        return (
            f"adopted by {owner['kind'].lower()}/{owner['name']}, whose selector matches its "
            "labels, and deleted. Give it other labels, or use a Deployment, which adopts no pod"
        )
    return past.cause


def _require_roots(lineage: Lineage, goal: str, workloads: list[WorkloadState]) -> None:
    """Give up if a pod or controller that was created for the lineage has gone."""
    view = lineage.view
    present = {uid_of(obj) for f in workloads for obj in (f.owner, *(s.owner for s in f.sets))}
    for uid, root in lineage.roots.items():
        if uid not in present and kinds.makes_pods(root):
            fate = _fate(root, view.history.pods.get(uid))
            raise gave_up(goal, f"{title_of(root)} was {fate}")


def reaching(
    lineage: Lineage,
    state: str,
    reached: Callable[[Obj], object],
    timeout: float | None,
    count: int | None,
) -> list[Obj]:
    """Wait until all current pods have `reached` the state, or exactly `count` of them."""
    view, fleet = lineage.view, lineage.view.provider.fleet
    if count is not None and (type(count) is not int or count < 0):
        raise InputError(
            f"count must be a whole number from 0 up, not {count!r}. For seconds, write timeout="
        )
    goal = f"{lineage.name} to be {state}" + (f" with {plural(count, 'pod')}" if count else "")
    stuck = False
    result: list[Obj] = []

    def obstacles() -> Iterator[str | None]:
        nonlocal stuck
        stuck = False
        workloads, nodes = lineage.workloads(), view.nodes()
        _require_roots(lineage, goal, workloads)
        result.clear()
        spare = []  # those that the scheduler has refused, which a count may leave out
        for workload in workloads:
            _require_hope(view, goal, workload)
            if loop := runaway(view, workload):
                raise gave_up(goal, f"{loop}.")
            yield (short := shortfall(workload, nodes))
            is_many = count is None and len(workload.pods) > _MANY
            if is_many and (late := sum(not reached(pod) for pod in workload.active)):
                yield f"{late} of {len(workload.active)} pods are not {state}"
            alone, messages = workload.owner["kind"] == "Pod", set()
            for pod in workload.pods:
                if (done := reached(pod)) and is_active(pod):
                    result.append(pod)
                    continue
                if alone and is_finished(pod) and not done:
                    raise gave_up(goal, describe(pod))
                if is_finished(pod) and not alone and workload.owner["kind"] != "Job":
                    continue  # replaced
                if not alone and is_terminating(pod) and is_parked(view, pod):
                    yield short and describe(pod)  # which its controller may be waiting for
                    continue
                if is_active(pod) and not short and start_failure_of(pod):
                    raise gave_up(goal, describe(pod))
                stuck |= bool(message := scheduler_message(pod))
                stuck |= bool(fleet and not done and fleet.prober.follows(pod))
                if count is not None and message and is_active(pod):
                    spare.append(pod)
                    continue
                if message and message in messages:
                    continue  # its replicas would only repeat it
                messages.add(message)
                if is_terminating(pod) or not (done or phase_of(pod) == "Failed"):
                    yield describe(pod)
                elif done:
                    result.append(pod)
        if count not in (None, len(result)):
            stuck = True
            yield f"it has {plural(len(result), 'pod')} {state}, not {count}"
            yield from map(describe, spare[:1])

    def obstacle() -> str | None:
        return first_of(obstacles())

    with _waiting(lineage, goal, timeout):
        wait(lineage.scope, goal, obstacle, lineage.workloads, is_stuck=lambda: stuck)
    return result


def succeeded(lineage: Lineage, timeout: float | None) -> list[Obj]:
    """Wait until each Job is complete, and each other pod has succeeded."""
    view, goal = lineage.view, f"{lineage.name} to succeed"

    def obstacles() -> Iterator[str | None]:
        _require_roots(lineage, goal, workloads := lineage.workloads())
        for workload in workloads:
            owner = workload.owner
            _require_hope(view, goal, workload)
            if owner["kind"] == "Pod" and phase_of(owner) == "Failed":
                raise gave_up(goal, f"{title_of(owner)} has failed")
            yield from (describe(pod) for pod in workload.pods if not is_finished(pod))
            if owner["kind"] != "Pod" and not is_job_over(owner):
                yield f"{title_of(owner)} is not complete"

    with _waiting(lineage, goal, timeout):
        wait(lineage.scope, goal, lambda: first_of(obstacles()), lineage.workloads)
    return [pod for pod in lineage.pods() if phase_of(pod) == "Succeeded"]


def _active(lineage: Lineage, wanted: Callable[[Obj], object]) -> list[Obj]:
    return [pod for pod in lineage.pods() if is_active(pod) and wanted(pod)]


def _settle_with(lineage: Lineage, goal: str, wanted: Callable[[Obj], object]) -> None:
    """Wait until the scheduler has dealt with all pods, and an active one is as wanted."""

    def none() -> str | None:
        if _active(lineage, wanted):
            return None
        if not (pods := lineage.pods()):
            _require_roots(lineage, goal, lineage.workloads())
        return first_of(map(describe, pods)) or "it has no pods"

    settled(lineage, goal, none)


def unschedulable(lineage: Lineage, reason: str | None, timeout: float | None) -> list[Obj]:
    """Wait until the scheduler has refused some pods for that reason, and placed the others."""
    view = lineage.view

    def is_unbound(pod: Obj) -> bool:
        return not node_of(pod)

    def message_for(nodes: list[Obj], pod: Obj) -> str:
        return about_workers(current_message(view, pod), pod, nodes)

    goal = f"{lineage.name} to be unschedulable" + (f" for {reason!r}" if reason else "")
    with _waiting(lineage, goal, timeout) as limit:
        while True:
            _settle_with(lineage, goal, is_unbound)
            step = view.changes.room
            messages = grouped(_active(lineage, is_unbound), partial(message_for, view.nodes()))
            wrong = [message for message in messages if reason and reason not in message]
            if messages and not wrong:
                return [pod for pods in messages.values() for pod in pods]

            def unchanged(step: int = step, wrong: list[str] = wrong) -> str | None:
                same = wrong and (step == view.changes.room or limit.left() <= 0)
                return f"the scheduler's reason is: {brief(wrong[0])}" if same else None

            view.cache.wait(goal, unchanged)


def gated(lineage: Lineage, timeout: float | None) -> list[Obj]:
    """Wait until some pods are behind a scheduling gate, and the others are dealt with."""

    def gates_of(pod: Obj) -> object:
        return pod["spec"].get("schedulingGates")

    goal = f"{lineage.name} to be gated"
    with lineage.view.limited(goal, timeout, lineage.size()):
        _settle_with(lineage, goal, gates_of)
    return _active(lineage, gates_of)


def until(
    lineage: Lineage, goal: str, test: Callable[[list[Obj]], object], timeout: float | None
) -> list[Obj]:
    """Wait until the controllers have made their pods, and those pass the test."""
    view = lineage.view
    pods: list[Obj] = []

    def obstacle() -> str | None:
        nodes = view.nodes()
        for workload in lineage.workloads():  # or all(...) would hold for the first few
            if len(workload.pods) < size_of(workload) and (move := move_of(view, workload, nodes)):
                return move
        pods[:] = lineage.pods()
        return None if test(pods) else first_of(map(describe, pods)) or "it has no pods"

    with _waiting(lineage, goal, timeout):
        wait(lineage.scope, goal, obstacle, lineage.workloads)
    return pods


def gone(lineage: Lineage, timeout: float | None, may_stay: Callable[[Obj], bool]) -> None:
    """Wait until only pods that `may_stay` are left, and no controller is about to make more."""
    view = lineage.view

    def obstacles() -> Iterator[str | None]:
        yield from (describe(pod) for pod in lineage.pods() if not may_stay(pod))
        nodes = view.nodes()
        yield from (move_of(view, workload, nodes) for workload in lineage.workloads())

    goal = f"{lineage.name} to be gone"
    with view.limited(goal, timeout, len(lineage.pods())):
        wait(lineage.scope, goal, lambda: first_of(obstacles()), lineage.workloads)
