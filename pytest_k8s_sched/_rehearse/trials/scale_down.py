"""The real cluster-autoscaler gives back the nodes that it can do without."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._actions.drain import freshen_budgets
from ..._binaries.autoscaler import locate
from ..._model.labels import is_control_plane
from ..._objects import Obj, grouped, labels_of, name_of
from ...autoscaler._decision import Decider, ManagedPool
from ..checks.disruption import Disruption
from ..findings import Finding
from ..growth.karpenter import NODE_POOL
from ..growth.pools import NodeGroup
from ..input.pools import pool_of
from ..output import wording
from ..problems import AutoscalerLoop, PolicyLoop
from ..result import Shrinking
from .base import Context, Trial
from .draining import PAUSE_SECONDS, drain_node, removal_of
from .nodes import delete_nodes
from .policy import run_policy

_TURNS = 4  # so many turns of the policy and the autoscaler that save no node are a loop


def _groups(context: Context) -> list[NodeGroup]:
    return [pool for pool in context.result.inventory.growing if isinstance(pool, NodeGroup)]


def _workers(context: Context) -> list[Obj]:
    """The nodes that cluster-autoscaler could be in charge of."""
    nodes = context.scope.view.nodes()
    return [n for n in nodes if not is_control_plane(n) and NODE_POOL not in labels_of(n)]


def _pools(context: Context) -> list[ManagedPool]:
    """The pools that it manages. It may not grow them: the twin does, with one answer for one input."""
    nodes = _workers(context)
    if groups := _groups(context):
        return [ManagedPool(g.name, list(filter(g.owns, nodes)), g.min) for g in groups]
    return [ManagedPool(name, own, 1) for name, own in grouped(nodes, pool_of).items()]


def _shrink(context: Context) -> Shrinking:
    """Remove nodes until the autoscaler wants no more gone, or only goes round in a circle."""
    scope, clock, outcome = context.scope, context.clock, Shrinking()
    decider = Decider(scope, locate(scope.settings))
    while not outcome.loops:
        with scope.view.limited("the autoscaler", None, len(scope.view.pods())):
            freshen_budgets(scope)
            decision = decider.decide(_pools(context))
        if not decision.remove:
            asked_at = clock.now
            clock.wait()  # pods that become Ready may open a PDB
            if clock.now == asked_at:
                outcome.kept |= decision.kept
                break
            continue
        if emptied := decider.drain(decision.remove, lambda name: not drain_node(context, name)):
            delete_nodes(scope, set(emptied))
            outcome.removed += emptied
        clock.wait(PAUSE_SECONDS)
        if grower := context.settle.grower:  # it removes nothing while new nodes are on their way
            while grower.due() < math.inf and clock.step():
                pass
        outcome.loops = bool(emptied) and decider.is_loop()
    return outcome


class ScaleDown(Trial):
    """Each node that the autoscaler can do without is drained and deleted, one after the other."""

    kind = "scale-down"

    def expand(self, context: Context) -> Sequence[Trial]:
        result, nodes = context.result, context.start.nodes.values()
        node_pools = {labels_of(node).get(NODE_POOL, "") for node in nodes} - {""}
        result.untried += [(wording.KARPENTER_SCALE_DOWN, name) for name in sorted(node_pools)]
        if not _workers(context):
            return []
        if not _groups(context):
            result.notes.append(wording.ALL_POOLS_SHRINK)
        return [self]

    def disrupt(self, context: Context) -> Disruption:
        context.result.shrinking = outcome = _shrink(context)
        if not outcome.loops:
            names = map(name_of, _workers(context))
            outcome.unmanaged += [name for name in names if name not in outcome.kept]
        held = {name for name, kept in outcome.kept.items() if kept.is_for_pods}
        return replace(removal_of(outcome.removed), held=held)

    def follow_up(self, context: Context) -> Iterator[Finding]:
        """A policy that had settled and the autoscaler take turns, until both are done."""
        first, policy = context.result.shrinking, context.result.policy
        if not first or not first.removed:
            return
        removed, loops = list(first.removed), first.loops
        if not loops and context.descheduler and policy and policy["settles"]:
            sizes = [len(context.scope.view.nodes())]  # after each turn
            while sizes.index(min(sizes)) >= len(sizes) - _TURNS:
                passes, found = run_policy(context.scope, *context.descheduler)
                for problem in (f.problem for f in found if isinstance(f.problem, PolicyLoop)):
                    yield Finding(replace(problem, removed=removed))
                if not passes["settles"] or not passes["evicted"]:
                    return
                context.clock.wait()
                removed += _shrink(context).removed
                sizes.append(len(context.scope.view.nodes()))
            loops = True
        if loops:
            yield Finding(AutoscalerLoop(removed, with_policy=not first.loops, pods=1))
