"""The `autoscaler` fixture: the real program decides, and we add, drain and remove the nodes.

Its own drains keep real time, with pauses of 5 and 10 s. Ours use the same Eviction API on the
simulated clock, and the test's end can undo them.
"""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from .._actions.drain import come_to_rest, drain, skip_until_evictable
from .._actions.pools import add_copies, free_names, remove_nodes
from .._errors import DrainBlocked, EvictionLoop, InputError
from .._model.labels import POOL
from .._model.pods import is_movable, node_of
from .._objects import Obj, full_name, grouped, labels_of, name_of, some
from .._providers.embedded.node_specs import template
from .._session.scope import Scope
from ._decision import Decider, Decision, ManagedPool

_GOAL = "the autoscaler to finish"


@dataclass
class Scaling:
    """What one run of the autoscaler did, and why it did no more."""

    added: list[str] = field(default_factory=list)  # node names
    removed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # node name to why it stays
    unhelped: dict[str, str] = field(default_factory=dict)  # Pending pod to why it gets no node


class Autoscaler:
    """The real cluster-autoscaler, which runs only when it is told to."""

    def __init__(self, scope: Scope, program: Path) -> None:
        self._scope, self._program = scope, program

    def run(self, timeout: float | None = None) -> Scaling:
        """Let it add and remove nodes until it has nothing more to do."""
        view, result = self._scope.view, Scaling()
        if not any(pool.bounds for pool in self._scope.workers.pools):
            raise InputError(
                "The autoscaler has no pool to manage. Give one a max: "
                '@pytest.mark.pool("general", 1, max=4)'
            )
        decider = Decider(self._scope, self._program)
        # Without a limit for the call, each step has the default one.
        with nullcontext() if timeout is None else view.limited(_GOAL, timeout):
            while True:
                with view.limited(_GOAL, None, len(view.pods())):
                    come_to_rest(self._scope, _GOAL)
                    decision = decider.decide(list(self._pools()))
                    if decision.add and result.removed and decider.is_loop():
                        raise EvictionLoop(
                            "The autoscaler keeps adding nodes that it then removes. "
                            f"It has added {some(result.added)}, and removed {some(result.removed)}."
                        )
                    if decision.add:
                        result.added += self._add(decision.add)
                    elif decision.remove:
                        result.removed += self._remove(decision.remove, decider)
                    elif not self._await_pdbs(decision):
                        break
        result.kept = {name: kept.text for name, kept in decision.kept.items()}
        result.unhelped = dict(decision.unhelped)
        reasons = [f"it keeps {name}: {why}" for name, why in result.kept.items()]
        reasons += [f"it adds no node for {name}: {why}" for name, why in result.unhelped.items()]
        view.history.note("change", some(["the autoscaler is done", *reasons], 10, "\n    "))
        return result

    def _pools(self) -> Iterator[ManagedPool]:
        scope = self._scope
        own = {*scope.chosen(), *scope.added}  # an outer scope may have another pool of that name
        ours = (node for node in scope.view.nodes() if name_of(node) in own)
        members = grouped(ours, lambda node: labels_of(node).get(POOL))
        for pool in scope.workers.pools:
            if pool.bounds:
                (least, most), nodes = pool.bounds, members.get(pool.name, [])
                zones = dict.fromkeys(pool.zones or [None])
                templates = [template(pool, zone, scope.view.version) for zone in zones]
                yield ManagedPool(pool.name, nodes, least, max(0, most - len(nodes)), templates)

    def _add(self, wanted: Sequence[tuple[ManagedPool, Obj]]) -> list[str]:
        names = {pool.name: free_names(self._scope, pool.name) for pool, _ in wanted}
        added = add_copies(self._scope, {next(names[pool.name]): each for pool, each in wanted})
        self._scope.added += added
        return added

    def _remove(self, names: Sequence[str], decider: Decider) -> list[str]:
        """Drain and remove these nodes, and return those for which that has worked."""
        scope = self._scope
        used = set(map(node_of, filter(is_movable, scope.view.pods())))

        def try_drain(name: str) -> bool:
            try:
                if name in used:
                    drain(scope, name, None)
            except DrainBlocked:
                return False
            return True

        drained = decider.drain(names, try_drain)
        if emptied := [node for node in scope.view.nodes() if name_of(node) in drained]:
            remove_nodes(scope, emptied)
        return list(map(name_of, emptied))

    def _await_pdbs(self, decision: Decision) -> bool:
        """Move the clock if a PDB that keeps a node only waits for a slow pod. True if it moved."""
        held = {kept.pod for kept in decision.kept.values()}
        pods = [pod for pod in self._scope.view.pods() if full_name(pod) in held]
        return any(skip_until_evictable(self._scope, _GOAL, [pod]) for pod in pods)
