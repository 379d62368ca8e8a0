"""Waiting until scheduler and controllers have nothing more to do."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from .._errors import ApiError, gave_up
from .._kube.kinds import BUDGET, NAMESPACE, NODE, POD
from .._model import versions
from .._model.builder import PROBE_PREFIX
from .._model.controllers import WorkloadState, shortfall, size_of
from .._model.labels import KEEP_STATUS, PROBE, is_control_plane
from .._model.messages import is_about_volumes, is_provisional, is_unschedulable, scheduler_message
from .._model.pdb import status_lag
from .._model.pods import (
    describe,
    is_active,
    is_finished,
    is_held,
    node_of,
    phase_of,
    start_failure_of,
)
from .._model.podspec import spec_to_resubmit
from .._model.resources.requests import pod_requests, usage
from .._objects import (
    Obj,
    annotations_of,
    controller_of,
    dig,
    epoch_seconds,
    grouped,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    reference_to,
    suffix,
    uid_of,
)
from .refusals import Refusals
from .rest import is_parked, move_of, runaway
from .view import View

# For this long, somebody else's pod may be on its way. After that it is just stuck.
_FOREIGN_SECONDS = 10
_MAX_BACKOFF = 10


def first_of(obstacles: Iterable[str | None]) -> str | None:
    """The first three obstacles as one text, or None if there is none."""
    found = [each.removesuffix(".") for each in islice(filter(None, obstacles), 4)]
    if len(found) > 3:
        found[3] = "and more"
    return "; ".join(found) or None


def wait_stable(view: View, timeout: float | None) -> None:
    """Return once no pod is unscheduled or terminating, and no controller has a move to make."""

    def is_fresh(pod: Obj, since: str) -> bool:
        return view.api.transport.now() - epoch_seconds(pod["metadata"][since]) < _FOREIGN_SECONDS

    def is_moving(pod: Obj, own: bool) -> bool:
        if is_terminating(pod):
            return own or is_fresh(pod, "deletionTimestamp")
        if node_of(pod):  # a simulated kubelet may yet reject it
            return bool(view.provider.fleet) and is_restless(view, pod)
        return own or (not scheduler_message(pod) and is_fresh(pod, "creationTimestamp"))

    def obstacles() -> Iterator[str | None]:
        nodes = view.nodes()
        ignored = {name_of(node) for node in nodes if is_control_plane(node)}
        for workload in view.workloads():
            own = view.owns(workload.owner)
            if own and (loop := runaway(view, workload)):
                raise gave_up("a stable cluster", f"{loop}.")
            for pod in workload.pods:
                if node_of(pod) not in ignored and not is_parked(view, pod) and is_moving(pod, own):
                    yield f"{namespace_of(pod)}/{describe(pod)}"
            # Other kinds of foreign controller can wait for ever without saying so.
            for each in [workload] if own else workload.sets or [workload]:
                if own or each.owner["kind"] in ("ReplicaSet", "ReplicationController"):
                    yield move_of(view, each, nodes)

    with view.limited("a stable cluster", timeout, len(view.pods())):
        view.sync(everything=True)
        view.cache.wait("a stable cluster", lambda: first_of(obstacles()))


def is_restless(view: View, pod: Obj, *, started: bool = True) -> bool:
    """Whether the pod is about to change by itself. Its start counts only with `started`."""
    if is_finished(pod) or is_parked(view, pod):
        return False
    if is_terminating(pod):
        return True
    if is_held(pod):
        return False
    if node_of(pod):
        return started and phase_of(pod) == "Pending" and not _stays_pending(pod)
    if not (message := scheduler_message(pod)) or is_provisional(message):
        return True
    # A nominated pod is about to fit, unless its victims will not go.
    nominated = dig(pod, "status", "nominatedNodeName")
    return bool(nominated) and not awaits_victims(view, pod, partial(is_parked, view))


def awaits_victims(view: View, pod: Obj, is_slow: Callable[[Obj], bool]) -> bool:
    """Whether all of a preemptor's victims are terminating, and one of them is slow to go."""
    name = dig(pod, "status", "nominatedNodeName")
    if not name or not (node := view.cache[NODE].get(name)):
        return False
    there = [each for each in view.pods() if node_of(each) == name]
    if not any(is_terminating(each) and is_slow(each) for each in there):
        return False
    # The scheduler deletes them one by one, after it has nominated the pod.
    left = usage([node], filter(is_active, there), view.minor)[name]
    wanted = pod_requests(pod, view.minor).items()
    return all(amount <= left.free(resource) for resource, amount in wanted if amount)


def _stays_pending(pod: Obj) -> bool:
    """A twin's pod keeps the status that it had, and a real kubelet may have given up for now."""
    statuses = dig(pod, "status", "containerStatuses") or ()
    reasons = {dig(status, "state", "waiting", "reason") for status in statuses}
    return KEEP_STATUS in annotations_of(pod) or bool(
        reasons - {None, "ContainerCreating", "PodInitializing"} or start_failure_of(pod)
    )


def _stand_in(view: View, pod: Obj) -> Obj:
    """A copy of a Pending pod, which its controller will not adopt."""
    namespace = view.api.get(NAMESPACE.path(name=namespace_of(pod)))
    metadata = {
        "name": PROBE_PREFIX + suffix(8),
        "namespace": namespace_of(pod),
        "labels": labels_of(pod) | {PROBE: "true"},
        "ownerReferences": [reference_to(namespace)],
    }
    return {**POD.header, "metadata": metadata, "spec": spec_to_resubmit(pod)}


def _await_retries(view: View, goal: str, pods: list[Obj]) -> None:
    """The scheduler has heard of the change, and tries again each pod that it may have helped."""
    if view.minor < versions.IDLE_SCHEDULER_SKIPS_BACKOFF:
        now = view.api.transport.now
        born = min(epoch_seconds(pod["metadata"]["creationTimestamp"]) for pod in pods)
        # A back-off doubles, so is at most a second more than the pod's age. It ends on a tick.
        end = now() + min(now() - born + 2, _MAX_BACKOFF) + 1

        def backing_off() -> str | None:
            live = (view.cache[POD].get(name_of(pod), namespace_of(pod)) for pod in pods)
            waiting = next((pod for pod in live if pod and not node_of(pod)), None)
            return f"{name_of(waiting)} may be backing off" if waiting and now() < end else None

        view.cache.wait(goal, backing_off)
    # It takes one pod at a time. The first probe may go ahead of them, and a binding trails.
    for _ in range(3):
        view.round_trip()


def settle(
    view: View,
    goal: str,
    select: Callable[[], list[WorkloadState]],
    timeout: float | None,
    *,
    moving: Callable[[WorkloadState, Obj], bool] | None = None,
    also: Callable[[], str | None] = lambda: None,
) -> None:
    """Return once each pod has a node, or a refusal by the scheduler that still holds.

    `moving` says which pods to wait for, if not all that are about to change.

    The scheduler keeps an old message on a pod while it backs off. If the cluster has changed
    since, a stand-in for the pod gets a fresh one at once. Where the user's code could count a
    stand-in, we wait for the scheduler's own next try. On a twin, the dispatcher shows it the pod.
    """
    history, changes = view.history, view.changes
    refusals = Refusals(view)
    fits: dict[str, int] = {}  # pods whose stand-in got a node, with the step at which it did

    def unsettled() -> list[WorkloadState]:
        return [workload for workload in select() if not workload.is_fully_available]

    def obstacles() -> Iterator[str | None]:
        nodes = view.nodes()
        for workload in unsettled():
            yield move_of(view, workload, nodes, refusals.may_hold)
            for pod in workload.pods:
                if moving(workload, pod) if moving else is_restless(view, pod):
                    yield describe(pod)
                elif fits.get(uid_of(pod)) == changes.room:
                    yield f"{name_of(pod)} fits now, and waits for the scheduler's next try"
        yield also()

    def is_doubtful(pod: Obj) -> bool:
        """Whether the scheduler has yet to see a held pod, or its refusal may be out of date."""
        message = scheduler_message(pod) or ""
        if is_held(pod) and is_active(pod) and not message:
            return True
        if not is_active(pod) or not is_unschedulable(message):
            return False
        if dig(pod, "status", "nominatedNodeName"):
            return False  # a stand-in would take victims of its own
        if uid_of(pod) in view.verified:
            return view.verified[uid_of(pod)][0] < changes.room
        past = history.pods.get(uid_of(pod))
        # Claims and volumes change without our watching them.
        return not past or past.born < changes.room or is_about_volumes(message)

    def verify(doubtful: list[Obj], step: int) -> None:
        if view.dispatcher and (held := list(filter(is_held, doubtful))):
            view.dispatcher.dispatch(goal, held)
            return
        view.barrier()
        if view.watched:
            _await_retries(view, goal, doubtful)
            view.verified |= {uid_of(pod): (step, "") for pod in doubtful}
            return
        for pods in grouped(doubtful, likeness).values():
            try:
                answer = view.ask(_stand_in(view, pods[0]))
            except ApiError as error:
                if error.status != 403:  # such as a quota: the old message is all that we can have
                    raise
                answer = pods[0]
            if node_of(answer) or dig(answer, "status", "nominatedNodeName"):
                fits[uid_of(pods[0])] = step
                return
            view.verified |= {uid_of(pod): (step, scheduler_message(answer) or "") for pod in pods}

    view.sync()
    with view.limited(goal, timeout, sum(map(size_of, select()))) as limit:
        while True:
            view.cache.wait(goal, lambda: first_of(obstacles()))
            with view.cache.lock:
                if first_of(obstacles()):
                    continue
                step = changes.room
                workloads = unsettled()
                doubtful = [pod for each in workloads for pod in each.pods if is_doubtful(pod)]
                unasked = refusals.unasked(workloads)
            if unasked:
                if limit.left_for_us() <= 0:
                    raise limit.exceeded(shortfall(unasked[0], view.nodes()))
                refusals.ask(unasked)
            elif doubtful:
                if limit.left_for_us() <= 0:
                    raise limit.exceeded(f"the cluster keeps changing, and {describe(doubtful[0])}")
                verify(doubtful, step)
            else:
                return


def likeness(pod: Obj) -> str:
    """A key that is equal for pods which must get the same answer from the scheduler."""
    owner = controller_of(pod)
    return str(owner["uid"]) if owner.get("kind", "").startswith("Replica") else uid_of(pod)


def current_message(view: View, pod: Obj) -> str:
    """The scheduler's message for the pod, or the newer one for its stand-in."""
    return view.verified.get(uid_of(pod), (0, ""))[1] or scheduler_message(pod) or ""


def settle_all(view: View, goal: str, timeout: float | None = None) -> None:
    """Settle all of the test's workloads, and let their PDBs count them."""
    view.sync()
    with view.limited(goal, timeout, sum(map(size_of, view.own_workloads()))):
        settle(view, goal, view.own_workloads, None)
        await_budgets(view)


def covered_by(view: View, budget: Obj) -> list[Obj]:
    """The pods that a PodDisruptionBudget selects."""
    return view.index.selected(namespace_of(budget), budget["spec"].get("selector"))


def mistaken_pods(view: View, pdb: Obj) -> list[str]:
    """The pods that a PDB holds to be evicted, though they are the successors of the same name.

    The disruption controller makes that mistake if a StatefulSet is quick, and then for two minutes.
    """
    names = dig(pdb, "status", "disruptedPods") or ()
    pods = (view.cache[POD].get(name, namespace_of(pdb)) for name in names)
    return [name_of(pod) for pod in pods if pod and is_active(pod)]


def await_budgets(view: View) -> None:
    """Return once the status of the test's PodDisruptionBudgets agrees with their pods."""

    def lags() -> Iterator[str | None]:
        for namespace in view.namespaces:
            for pdb in (pdbs := view.cache[BUDGET].all(namespace)):
                if not mistaken_pods(view, pdb):
                    yield status_lag(pdb, covered_by(view, pdb), pdbs)

    if view.changes.outsiders:
        view.cache.refresh(BUDGET)
    view.expect("the disruption controller", lambda: first_of(lags()))
