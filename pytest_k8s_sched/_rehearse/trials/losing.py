"""Trials in which nodes go without warning."""

import math
from collections.abc import Sequence

from ..._actions.outage import disconnect_nodes
from ..._errors import InputError
from ..._kube.kinds import QUOTA
from ..._model.feasibility import seconds_tolerated
from ..._model.labels import ZONE, zone_of
from ..._model.nodes import UNREACHABLE
from ..._model.state import ClusterState
from ..._model.versions import node_monitor_grace_seconds
from ..._objects import Obj, controller_of, is_terminating, name_of, namespace_of
from ..._session.checkpoint import erase
from ..._session.scope import Scope
from ..checks.disruption import Disruption
from ..output import wording
from .base import Context, Trial
from .nodes import delete_nodes
from .selecting import matching, nearest

_SECONDS_A_NODE = 10  # the node controller's --node-eviction-rate is 0.1
_MAX_TOLERATION = 600  # a pod that tolerates a silent node for longer counts as staying there


def _release_quota(scope: Scope) -> None:
    """A quota stops counting an evicted pod after its grace period, which is real time."""
    limited = set(map(namespace_of, scope.api.items(QUOTA.path())))
    evicted = (pod for name in limited for pod in scope.view.pods(name) if is_terminating(pod))
    erase(scope, [pod for pod in evicted if controller_of(pod).get("kind") != "StatefulSet"])


class LoseZone(Trial):
    """The nodes of the zone `target` go silent, and nobody deletes them."""

    kind = "zone"

    def validate(self, nodes: Sequence[Obj]) -> None:
        if not any(map(zone_of, nodes)):
            raise InputError(f"--lose-zones needs nodes with the label {ZONE}.")

    def expand(self, context: Context) -> Sequence[Trial]:
        zones = {name: zone_of(node) for name, node in context.start.nodes.items()}
        context.result.assumptions.append(wording.SILENT_ZONE)
        context.result.untried += [(wording.NO_ZONE, name) for name in zones if not zones[name]]
        wanted = [self.target] if self.target else sorted(filter(None, set(zones.values())))
        return list(map(LoseZone, wanted))

    def goes_in_waves(self, start: ClusterState) -> bool:
        return False

    def disrupt(self, context: Context) -> Disruption:
        scope, start = context.scope, context.clock.now
        nodes = [node for node in scope.view.nodes() if zone_of(node) == self.target]
        if grower := context.settle.grower:
            grower.lose(lambda node: zone_of(node) == self.target)
            if len(nodes) == len(context.start.nodes):
                grower.add_own_node()
        names, grace = set(map(name_of, nodes)), node_monitor_grace_seconds(scope.view.minor)
        pods = (pod for name in names for pod in context.start.pods_by_node[name])
        tolerated = {max(0, seconds_tolerated(pod, UNREACHABLE)) for pod in pods}
        # The node controller takes the nodes in no fixed order, so any may be the last.
        tainted = start + grace + _SECONDS_A_NODE * (len(nodes) - 1)
        for seconds in sorted(each for each in tolerated if each <= _MAX_TOLERATION) or [0]:
            context.clock.wait(tainted + seconds - context.clock.now)
            disconnect_nodes(scope, nodes, grace + seconds)
            _release_quota(scope)
        return Disruption(ZONE, self.target, silent=names)

    def nodes_needed(self, full: int, zones: int) -> int:
        return math.ceil(full * zones / (zones - 1)) if zones > 1 else full


class LoseNodes(Trial):
    """The nodes that the label selector `target` matches go at once, and their Nodes are deleted."""

    kind = "lose"

    def validate(self, nodes: Sequence[Obj]) -> None:
        if not matching(self.target, nodes):
            raise InputError(f"--lose {self.target} matches no node{nearest(self.target, nodes)}")

    def goes_in_waves(self, start: ClusterState) -> bool:
        return False

    def disrupt(self, context: Context) -> Disruption:
        context.result.assumptions.append(wording.NODES_GONE)
        names = matching(self.target, context.start.nodes.values())
        if grower := context.settle.grower:
            grower.lose(lambda node: bool(matching(self.target, [node])))
        delete_nodes(context.scope, names)
        return Disruption(place=self.target)
