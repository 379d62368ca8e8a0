"""Trials in which nodes are drained, as far as PodDisruptionBudgets allow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..._actions.drain import evict_all, freshen_budgets
from ..._errors import InputError
from ..._model.labels import HOSTNAME, is_control_plane
from ..._model.pods import is_movable, node_of
from ..._model.state import ClusterState
from ..._objects import Obj, grouped, holds, name_of, some, suggestion
from ..checks.disruption import Disruption
from ..findings import Step
from ..input.pools import pool_of
from ..output import wording
from .base import Context, Steps, Trial
from .nodes import Successors, delete_nodes

# From one node's drain to the next, which does not wait for the replacements to be Ready.
PAUSE_SECONDS = 10


def drain_node(context: Context, node: str) -> Sequence[Obj]:
    """Drain it, and return the pods that PodDisruptionBudgets hold there for good."""
    freshen_budgets(context.scope)
    return evict_all(context.scope, node, context.settle, context.clock.step)


def removal_of(names: Sequence[str]) -> Disruption:
    """These nodes were drained one after the other, and will not return."""
    whole = Disruption(HOSTNAME, " or ".join(names), permanent=True)
    return replace(whole, by="drains") if len(names) > 1 else whole


class DrainNode(Trial):
    """The node `target` is cordoned, and its pods are evicted."""

    kind = "drain"

    def expand(self, context: Context) -> Sequence[Trial]:
        if self.target:
            return [self]
        pods = (pod for workload in context.start.workloads for pod in workload.pods)
        used = set(map(node_of, filter(is_movable, pods)))
        ready = (name for name, node in context.start.nodes.items() if holds(node, "Ready"))
        return [DrainNode(name) for name in ready if name in used]

    def disrupt(self, context: Context) -> Disruption:
        blocked = drain_node(context, self.target)
        return Disruption(HOSTNAME, self.target, cordoned={self.target}, blocked=blocked)

    def nodes_needed(self, full: int, zones: int) -> int:
        return full + 1


class RemoveNodes(Trial):
    """The nodes `target`, with commas, are drained in turn, and each is deleted if it is empty."""

    kind = "remove"

    def validate(self, nodes: Sequence[Obj]) -> None:
        known = list(map(name_of, nodes))
        for name in self.target.split(","):
            if name not in known:
                hint = suggestion(name, known) or f". There are: {some(known, 10)}"
                raise InputError(f"--remove-nodes: there is no node {name!r}{hint}")

    def disrupt(self, context: Context) -> Disruption:
        names = [name for name in self.target.split(",") if name in context.start.nodes]
        # All first, so that no pod moves twice.
        context.scope.write.cordon(names, f"cordoned {some(names)}")
        blocked: list[Obj] = []
        for name in names:
            context.clock.wait(PAUSE_SECONDS)
            blocked += (held := drain_node(context, name))
            if not held:
                delete_nodes(context.scope, {name})
        return replace(removal_of(names), blocked=blocked)

    def retired(self, start: ClusterState) -> Sequence[str]:
        return self.target.split(",")


@dataclass(frozen=True)
class Upgrade(Trial):
    """Pool by pool, each worker is drained, deleted, and replaced by a copy with a new name.

    A pool stays `surge` new nodes ahead of its drains. A node that is blocked is replaced all the
    same, because later ones may be blocked too.
    """

    kind = "upgrade"
    target: str = wording.EVERY_NODE
    surge: int = 0

    def steps(self, context: Context) -> Steps:
        nodes, successors = context.start.nodes, Successors(context.scope, context.start)
        ready = (name for name, node in nodes.items() if holds(node, "Ready"))
        workers = [name for name in ready if not is_control_plane(nodes[name])]
        context.result.untried += [(wording.NOT_UPGRADED, n) for n in sorted({*nodes} - {*workers})]
        if not self.surge:
            context.result.assumptions.append(wording.NO_SURGE)
        forced: list[Obj] = []

        def drain(name: str) -> Disruption:
            forced.extend(blocked := drain_node(context, name))
            return Disruption(HOSTNAME, name, goes_on=True, blocked=blocked)

        for _, pool in sorted(grouped(workers, lambda name: pool_of(nodes[name])).items()):
            for index, name in enumerate(pool):
                successors.add(pool[index : index + self.surge])
                context.clock.wait(PAUSE_SECONDS)
                yield Step(self.kind, name), partial(drain, name)
                delete_nodes(context.scope, {name})
                successors.add([name])
        whole = partial(Disruption, by="drains", permanent=True, forced=forced)
        yield Step(self.kind, self.target), whole

    def retired(self, start: ClusterState) -> Sequence[str]:
        return list(start.nodes)

    def nodes_needed(self, full: int, zones: int) -> int:
        return full + 1
