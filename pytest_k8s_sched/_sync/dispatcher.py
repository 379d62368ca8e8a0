"""Handing a twin's pods to the scheduler one at a time, in an order that leaves nothing to chance.

While a dispatcher is at work, each new pod is *held*: it has a label that hides it from the
scheduler. `settle` waits until all else is at rest, and then starts a *round*. In that, each held
pod gets its turn, and is held again if it fits nowhere. The kubelets start no pod until the round
is over, so no controller makes a move in the middle of it.
"""

import math
import random
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from .._kube import kinds
from .._model.controllers import WorkloadState
from .._model.labels import HELD, KEEP_STATUS
from .._model.messages import Reason, is_provisional, mentions, scheduler_message
from .._model.pods import describe, given_labels, is_active, is_held, node_of
from .._model.podspec import pinned_node, priority_of
from .._model.rollouts import ordinal_of
from .._objects import (
    Obj,
    annotations_of,
    dig,
    epoch_seconds,
    full_name,
    labels_of,
    name_of,
    namespace_of,
    timestamp,
    uid_of,
)
from .._providers.base import Components
from .._providers.embedded.intake import can_be_held
from .._tuning import Ties
from .claims import await_claims
from .settling import await_budgets, first_of, is_restless, likeness
from .view import View

_COST = "controller.kubernetes.io/pod-deletion-cost"
_GIVEN_COST = "k8s-sched.io/given-deletion-cost"  # what the pod had before we set its cost


def _with_metadata(pod: Obj, **fields: Obj) -> Obj:
    return pod | {"metadata": pod["metadata"] | fields}


def _with_status(pod: Obj, **fields: object) -> Obj:
    return pod | {"status": pod["status"] | fields}


def held(pod: Obj) -> Obj:
    """The pod with the label that hides it from the scheduler."""
    return _with_metadata(pod, labels=labels_of(pod) | {HELD: "true"})


def _released(pod: Obj) -> Obj:
    """The pod without that label, and without the scheduler's last message, so that the next shows."""
    if not is_held(pod):
        return pod
    pod = _with_metadata(pod, labels=given_labels(pod))
    # A binding that was under way can overtake the label.
    return pod if node_of(pod) else _with_status(pod, conditions=None)


def _identity(obj: Obj) -> tuple[str, str, str]:
    return namespace_of(obj), obj["kind"], name_of(obj)


class Dispatcher:
    """Decides in which order pods reach the scheduler, and which of equal pods has to go."""

    def __init__(self, view: View, components: Components) -> None:
        self._view, self._components, self._hooks = view, components, components.hooks()
        self._ties: Ties = "worst"
        self._applied: dict[tuple[str, str, str], int] = {}  # the place of each workload
        self._turns: dict[str, int] = {}  # the order in which pods got their nodes, by UID
        self._unbindable: set[str] = set()

    def start(self, ties: Ties) -> None:
        """Forget the last twin, so that the same input takes the same course."""
        self._ties = ties
        self._components.use_ties(ties)
        self._applied.clear()
        self._turns.clear()
        self._hooks.intake.forget_names()
        self._hooks.failed_extenders.clear()

    def enlist(self, workload: Obj) -> None:
        """Give the workload's pods the next place in line, for where priority does not decide."""
        self._applied.setdefault(_identity(workload), len(self._applied))

    def hold_all(self) -> None:
        """Hold the pods that wait for a node, and each new one from now on."""
        view = self._view
        self._hooks.intake.is_active, self._hooks.ties.preemptors = True, set()
        view.sync()
        waiting = (pod for pod in view.pods() if not node_of(pod))
        view.api.each(self._hold, (p for p in waiting if not dig(p, "status", "nominatedNodeName")))

    def stop(self) -> None:
        """Leave new pods to the scheduler from now on."""
        self._hooks.intake.is_active, self._hooks.ties.preemptors = False, None

    def release_all(self) -> None:
        """Show the scheduler all pods that are held."""
        self._view.sync()
        for pod in sorted(filter(is_held, self._view.pods()), key=self._place_in_line):
            self._rewrite(pod, _released)

    def await_claims(self) -> None:
        """Wait for the PersistentVolumeClaims that can be bound without a pod."""
        self._unbindable |= await_claims(self._view, self._unbindable)

    # A round

    def dispatch(self, goal: str, pods: Sequence[Obj]) -> None:
        """Give these held pods their turns. A preemption ends the round, because it moves others."""
        view, placed = self._view, list[Obj]()
        refusals: dict[str, str] = {}  # the messages since the last pod got a node, by likeness
        with self._components.starts_deferred():
            view.round_trip()  # the scheduler must know the pods' owners too
            for pod in sorted(pods, key=self._place_in_line):
                if scheduler_message(pod) and (message := refusals.get(likeness(pod))):
                    view.verified[uid_of(pod)] = view.changes.room, message
                    continue
                now = self._turn(goal, pod)
                if now and mentions(scheduler_message(now), Reason.UNBOUND_CLAIM):
                    self.await_claims()
                    view.round_trip()
                    now = self._turn(goal, now)
                candidates = self._hooks.ties.victims.get(uid_of(pod))
                if now and candidates:
                    now = self._preempt(goal, now, candidates)
                if now and node_of(now):
                    placed.append(now)
                    refusals.clear()
                elif now:
                    refusals[likeness(now)] = scheduler_message(now) or ""
                if candidates:
                    break
            tops = {uid_of(top): top for top in filter(None, map(view.index.top_of, placed))}
            workloads = filter(None, map(view.index.of, tops.values()))
            self.fix_scale_down(w for w in workloads if sum(bool(s.active) for s in w.sets) > 1)

    def _place_in_line(self, pod: Obj) -> tuple[object, ...]:
        """As in the scheduler's queue, priority comes first, and then who has waited longer."""
        top = self._view.index.top_of(pod) or pod
        is_daemon, identity = top["kind"] == kinds.DAEMON_SET.name, _identity(top)
        draw = 0.0
        if isinstance(self._ties, int):
            draw = random.Random(f"{self._ties}/{identity}").random()
        return (
            *(-priority_of(pod), not is_daemon, not scheduler_message(pod)),
            *(self._applied.get(identity, -1), draw, identity),
            *(pinned_node(pod) or "", name_of(pod).rpartition("-")[0], ordinal_of(pod)),
        )

    def _turn(self, goal: str, pod: Obj) -> Obj | None:
        """Show the scheduler the pod. Returns it with the decision, unless it has gone."""
        view, now = self._view, None
        self._hooks.ties.victims.clear()
        self._rewrite(pod, _released)

        def undecided() -> str | None:
            nonlocal now
            now = view.current(pod)
            if not now or node_of(now) or not is_active(now):
                return None
            message = scheduler_message(now)
            return None if message and not is_provisional(message) else describe(now)

        view.cache.wait(goal, undecided)
        if now and node_of(now):
            self._turns[uid_of(pod)] = len(self._turns) + 1
        elif now:
            view.verified[uid_of(pod)] = view.changes.room, ""
            # A nomination keeps its room only while the scheduler sees the pod.
            if not dig(now, "status", "nominatedNodeName"):
                self._hold(now)
        return now

    def _hold(self, pod: Obj) -> None:
        profiles = self._view.provider.profiles
        self._rewrite(pod, lambda now: held(now) if can_be_held(now, profiles) else now)

    def _rewrite(self, pod: Obj, change: Callable[[Obj], Obj]) -> bool:
        """Change the pod in etcd, which costs less than a request. Returns whether it differed."""
        api, now = self._view.api, self._view.current(pod)
        while now and uid_of(now) == uid_of(pod) and (changed := change(now)) != now:
            if self._components.store.replace(changed):
                return True
            now = api.find(api.path_of(pod))
        return False

    # Which pods have to go

    def _age(self, pod: Obj) -> tuple[object, ...]:
        """Lower for a pod that started earlier. Real time tells that only of a snapshot's pods."""
        started = dig(pod, "status", "startTime") if KEEP_STATUS in annotations_of(pod) else None
        return self._turns.get(uid_of(pod), 0), not started, started or "", full_name(pod)

    def _preempt(self, goal: str, pod: Obj, nodes: Collection[str]) -> Obj | None:
        """Give the pod a turn in which it may preempt, and another once its victims have gone."""
        view, ties = self._view, self._hooks.ties
        self._order_start_times(pod, nodes)
        await_budgets(view)
        view.round_trip()
        ties.preemptors = {uid_of(pod)}
        try:
            now = self._turn(goal, pod)
        finally:
            ties.preemptors = set()
        if not now or node_of(now) or not (node := dig(now, "status", "nominatedNodeName")):
            return now
        victims = ties.victims.get(uid_of(pod), {}).get(node, [])
        self._hold(now)  # the scheduler's own next try could come too early, or minutes late

        def staying() -> str | None:
            left = filter(None, map(view.current, victims))
            return first_of(describe(p) for p in left if is_active(p) or is_restless(view, p))

        view.cache.wait(goal, staying)
        view.round_trip()
        return self._turn(goal, now)

    def _order_start_times(self, pod: Obj, nodes: Collection[str]) -> None:
        """The scheduler takes the victims that started last, but knows only whole seconds.

        So the pods that it could take for this one get different start times, in their true order.
        """
        lower = (p for p in self._view.pods() if priority_of(p) < priority_of(pod))
        started = (p for p in lower if node_of(p) in nodes and dig(p, "status", "startTime"))
        start = math.inf
        for each in sorted(started, key=self._age, reverse=True):
            own = epoch_seconds(each["status"]["startTime"])
            if (start := min(own, start - 1)) != own:
                self._rewrite(each, partial(_with_status, startTime=timestamp(start)))

    def fix_scale_down(self, workloads: Iterable[WorkloadState]) -> bool:
        """Give their pods deletion costs, so that a ReplicaSet does not choose among them by UID.

        The order is its own: by the pods' given costs, then those that share a node with the most
        others, then the newest. Returns whether any pod had to change.
        """
        changed = False
        for workload in workloads:
            nodes = list(map(node_of, workload.active))
            for members in (each.active for each in workload.sets or [workload]):
                order = sorted(members, key=self._age)
                order.sort(key=lambda pod: (-int(_given_cost(pod)), nodes.count(node_of(pod))))
                cost = 1
                for pod in order if len(order) > 1 else ():  # from the pod that is to go last
                    notes = annotations_of(pod)
                    cost = min(cost - 1, int(notes[_COST]) if _GIVEN_COST in notes else 0)
                    changed |= self._set_cost(pod, str(cost))
        return changed

    def _set_cost(self, pod: Obj, cost: str) -> bool:
        if _GIVEN_COST in annotations_of(pod) and annotations_of(pod)[_COST] == cost:
            return False
        notes = {_GIVEN_COST: _given_cost(pod), _COST: cost}
        return self._rewrite(
            pod, lambda now: _with_metadata(now, annotations=annotations_of(now) | notes)
        )


def _given_cost(pod: Obj) -> str:
    notes = annotations_of(pod)
    return notes.get(_GIVEN_COST) or notes.get(_COST) or "0"
