"""Time in a trial: how it passes, and what happened to the pods when.

A new pod is Ready once its probes allow. The clock moves only while the twin is at rest, and real
time does not count, so a busy machine gives the same answer. Nothing is made older in etcd, as
`Cluster.advance()` does it, so a move costs only the pods that were waiting for it.
"""

import math
from collections.abc import Collection, Iterator, Set
from contextlib import contextmanager

from ..._model.pods import describe, node_of
from ..._objects import Obj
from ..._session.scope import Scope
from ..._sync.history import PodHistory
from ..._sync.settling import first_of
from ..._sync.timers import is_attended
from ..checks.readiness import PodChange
from ..loading.settler import Settler

_START_SECONDS = 1  # the least that a pod takes from its binding until it is Ready
_GOAL = "the twin to settle"


class TrialClock:
    """Lets time pass on a twin. With `owners`, a call does not wait for PDBs to count the pods."""

    def __init__(self, scope: Scope, settle: Settler) -> None:
        self._view, self._settle = scope.view, settle
        self._prober = scope.fleet("a trial").prober

    @property
    def now(self) -> float:
        """What the clock shows."""
        return self._view.clock.now

    @contextmanager
    def running(self, *, in_waves: bool) -> Iterator[None]:
        """A block in which pods take time.

        With `in_waves`, even a pod without probes waits for the clock. Otherwise it saves a write
        by being Ready at once, and `changes` counts it from the same second all the same.
        """
        clock = self._view.clock
        clock.start_seconds = _START_SECONDS if in_waves else 0
        try:
            yield
        finally:
            clock.start_seconds = None
            self._prober.tick()  # for the pods that a time-out has left starting

    def _unready(self) -> Iterator[Obj]:
        """Pods whose readiness is yet to be reported. The caller holds the cache's lock."""
        slow = (each for each in self._settle.workloads() if not each.is_fully_available)
        pods = (pod for workload in slow for pod in workload.pods if self._prober.follows(pod))
        return (pod for pod in pods if is_attended(self._view, pod))

    def _next_due(self) -> float:
        with self._view.cache.lock:
            times = map(self._prober.ready_at, self._unready())
            return min((due for due in times if due is not None), default=math.inf)

    def _move_to(self, due: float) -> None:
        view = self._view
        with view.cache.lock:
            view.history.move_clock(due)
        self._prober.tick()
        view.expect(
            "the kubelets",
            lambda: first_of(map(describe, filter(self._prober.owes, self._unready()))),
        )

    def step(self, owners: Collection[Obj] | None = None, end: float = math.inf) -> bool:
        """From rest to rest, go to the next thing that is due, or to `end`. False if there is none."""
        grower = self._settle.grower
        new_nodes = grower.due() if grower else math.inf
        due = min(self._next_due(), new_nodes, end)
        if moves := self.now < due < math.inf:
            self._move_to(due)
            self._settle(_GOAL, owners)
            if grower and due == new_nodes:
                grower.grow(self._settle, due)
        return moves

    def wait(self, seconds: float = math.inf, owners: Collection[Obj] | None = None) -> None:
        """Let that much time pass, or by default as much as anything waits for, and end at rest."""
        end = self.now + seconds
        self._settle(_GOAL, owners)
        while self.step(owners, end):
            pass

    def _turns(self, past: PodHistory, since: int, silent: Set[str]) -> Iterator[tuple[int, int]]:
        """The seconds after that step at which the pod became Ready (1) or ceased to be (-1).

        A pod that only came or went has a change of 0.
        """
        clock_at = self._view.history.clock_at
        earlier = sum(step <= since for step, _ in past.readiness)
        if node_of(past.pod) in silent:  # it stopped serving long before anybody noticed
            yield 0, -(earlier % 2)
            return
        if max(past.born, past.ended or 0) > since:
            yield 0, 0
        start, seconds = clock_at(since), 0
        if past.bound and past.bound > since:
            seconds = int(clock_at(past.bound) - start) + _START_SECONDS
        for index, (step, _) in enumerate(past.readiness[earlier:], earlier):
            yield max(seconds, int(clock_at(step) - start)), -1 if index % 2 else 1

    def changes(self, since: int, silent: Set[str]) -> list[PodChange]:
        """What happened to pods after that step of the history, at which those nodes went silent."""
        with self._view.cache.lock:
            pods = self._view.history.pods.values()
            return [PodChange(p.pod, *turn) for p in pods for turn in self._turns(p, since, silent)]
