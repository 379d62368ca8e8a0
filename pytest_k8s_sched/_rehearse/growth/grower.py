"""The twin's node autoscaler: it offers nodes to the real scheduler, and keeps those that it uses."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from ..._actions.pools import add_copies
from ..._explain.live import capture
from ..._kube.kinds import DAEMON_SET
from ..._model.feasibility import CORDON, taints_of
from ..._model.messages import is_unschedulable, scheduler_message
from ..._model.pods import is_movable, is_tied_to_node, node_of
from ..._model.podspec import with_default_requests
from ..._model.state import ClusterState
from ..._objects import Obj, dig, full_name, name_of, some, uid_of
from ..._providers.embedded import node_specs
from ..._session.scope import Scope
from ..findings import PLACEMENT, Finding, Step, label_of
from ..loading.settler import Settler
from ..problems import Unschedulable
from ..trials.nodes import Successors, delete_nodes
from .planner import NewNode, Planner, Refusal, Supply, needs_of
from .pools import NODE_SECONDS, Offer

_OWN_TAINT = {"key": "CriticalAddonsOnly", "value": "true", "effect": "NoSchedule"}


@dataclass(frozen=True)
class Gain:
    """A node that a pool has gained."""

    offer: Offer
    at: float  # the seconds since its step began
    workloads: Sequence[str]  # whose pods landed on it, by `label_of`
    step: Step = PLACEMENT


def waits_for_node(pod: Obj) -> bool:
    """Whether a node autoscaler would consider a new node for the pod."""
    if node_of(pod) or not is_movable(pod):
        return False
    return is_unschedulable(scheduler_message(pod)) and not dig(pod, "status", "nominatedNodeName")


def waiting_pods(state: ClusterState) -> list[Obj]:
    """All such pods, in a fixed order."""
    pods = (pod for each in state.workloads if None in each.nodes for pod in each.pods)
    return sorted(filter(waits_for_node, pods), key=full_name)


class Grower:
    """Grows the pools of one twin."""

    def __init__(self, scope: Scope, supply: Supply) -> None:
        self._scope, self.supply = scope, supply
        self._successors = Successors(scope, capture(scope.view))
        self._refused: set[Refusal] = set()
        self._gains: list[Gain] = []
        self._added: set[str] = set()
        self.begin()

    def begin(self) -> None:
        """Start a trial: nothing is lost yet, and no node of the last trial is left."""
        self.lose(lambda node: False)
        self._names = set(map(name_of, self._scope.view.nodes()))  # never given to a new node
        self._due: dict[str, float] = {}  # by the UID of a pod that a node might help
        self.take_gains(PLACEMENT)

    def take_gains(self, step: Step) -> list[Gain]:
        """The nodes that were gained since the last call, which was when that step began."""
        gains, self._gains = self._gains, []
        self._step_began = self._scope.view.clock.now
        return [replace(gain, step=step) for gain in gains]

    def lose(self, is_lost: Callable[[Obj], bool]) -> None:
        """For the rest of this trial, the cloud has no new node of which that is true."""
        self.supply.is_lost = is_lost

    def add_own_node(self) -> None:
        """Karpenter runs on other nodes than it makes. If the input has none, add one for that.

        It matters once all the rest are lost, because the node controller would then evict nothing.
        """
        site = self.supply.site
        if not site.nodes and any(pool.karpenter for pool in self.supply.pools):
            node = node_specs.node("karpenter", 0, site.version)
            add_copies(self._scope, {"karpenter": node | {"spec": {"taints": [_OWN_TAINT]}}})

    def _note_daemons(self, state: ClusterState) -> bool:
        """Note what each DaemonSet's pods request, and return whether that is news.

        A pod tells more than its template, since admission may add to its requests.
        """
        known, found = self.supply.daemons, {}
        for each in (w for w in state.workloads if DAEMON_SET.matches(w.owner)):
            key, template = uid_of(each.owner), each.owner["spec"]["template"]
            needs = needs_of(next(iter(each.active), with_default_requests(template)), state.minor)
            found[key] = template, needs | (known[key][1] if key in known else Counter())
        self.supply.daemons = found
        return found != known

    def _plan(self) -> list[tuple[float, NewNode]]:
        """The nodes that might help, each with the time at which it would be Ready."""
        view, plan = self._scope.view, []
        if any(None in workload.nodes for workload in view.own_workloads()):
            self._note_daemons(state := capture(view))
            plan = Planner(state, self.supply, self._refused).plan(waiting_pods(state))
        uids = (uid_of(pod) for node in plan for pod in node.pods)
        self._due = {uid: self._due.get(uid, view.clock.now + NODE_SECONDS) for uid in uids}
        return [(min(self._due[uid_of(pod)] for pod in node.pods), node) for node in plan]

    def due(self) -> float:
        """When the next new node would be Ready, if ever. Ask at rest, before the clock moves."""
        return min((due for due, _ in self._plan()), default=math.inf)

    def grow(self, settle: Settler, until: float = math.inf) -> None:
        """Add the nodes that are due by then, and return at rest."""
        while nodes := [node for due, node in self._plan() if due <= until]:
            self._offer({self._name_for(node.offer): node for node in nodes}, settle)

    def without_helped(self, found: Iterable[Finding]) -> list[Finding]:
        """The findings other than those about pods for which a node is on its way."""

        def is_helped(problem: object) -> bool:
            return isinstance(problem, Unschedulable) and uid_of(problem.pod) in self._due

        self._plan()
        return [each for each in found if not is_helped(each.problem)]

    def _name_for(self, offer: Offer) -> str:
        stem = re.sub("[^a-z0-9]+", "-", offer.pool.name.lower())[:54].strip("-")
        name = next(n for index in count() if (n := f"{stem}-new-{index}") not in self._names)
        self._names.add(name)
        return name

    def _offer(self, plan: dict[str, NewNode], settle: Settler) -> None:
        """Add these nodes, and keep those that the scheduler uses.

        They are cordoned until they have their DaemonSets' pods, which tolerate that.
        """
        scope, view, cordoned = self._scope, self._scope.view, {}
        for name, node in plan.items():
            self._successors.copy_parts(node.offer.model, name)
            spec = {"unschedulable": True, "taints": [*taints_of(node.offer.node), CORDON]}
            cordoned[name] = node.offer.node | {"spec": spec}
        add_copies(scope, cordoned)
        settle("the DaemonSets to reach the new nodes", view.cache[DAEMON_SET].all())
        learned = self._note_daemons(capture(view))
        scope.write.uncordon(plan, f"opened {some(plan)}")
        settle("the new nodes to fill")
        used = self._keep_used(plan, settle)
        at = view.clock.now - self._step_began
        self._gains += [Gain(plan[name].offer, at, users) for name, users in used.items()]
        self._added.update(used)
        if not used and not learned:
            self._refused.update(each for node in plan.values() for each in node.refusals())

    def _keep_used(self, names: Collection[str], settle: Settler) -> dict[str, list[str]]:
        """Remove those of these nodes that only have their own pods. Returns the others' workloads."""
        state, used = capture(self._scope.view), {}
        for name in names:
            pods = (pod for pod in state.pods_by_node.get(name, ()) if not is_tied_to_node(pod))
            if users := {label_of(state.workload_of(pod).owner) for pod in pods}:
                used[name] = sorted(users)
        if unused := set(names) - used.keys():
            delete_nodes(self._scope, unused)
            settle("the unused nodes to go")
        return used

    def give_back(self, settle: Settler) -> None:
        """Remove the nodes that were gained for pods which have ended since."""
        self._added = set(self._keep_used(self._added, settle))
