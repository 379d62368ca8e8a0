"""Asking the real program what it would do next.

It goes through nodes in a random order. So it is offered the candidates for removal in an order of
ours, and one cluster gives one answer.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from .._errors import SchedError
from .._explain.causes.scale_down import why_pods_stay
from .._explain.causes.workload import guarded
from .._explain.live import capture
from .._kube.kinds import NODE
from .._model.labels import zone_of
from .._model.pods import is_active, is_movable, is_tied_to_node, node_of, workload_of
from .._model.podspec import priority_of
from .._model.scale_down import EXPENDABLE_BELOW
from .._objects import (
    Obj,
    controller_of,
    dig,
    full_name,
    grouped,
    holds,
    labels_of,
    name_of,
    plural,
    some,
)
from .._session.scope import Scope
from ._cloud import Cloud, CloudGroup
from ._log import HALTED, KeepReason, Kept, Loop
from ._program import running
from ._protobuf import Message

_REFUSED = "its drain failed, because a PodDisruptionBudget refuses an eviction"
# Another candidate that it removes in its simulation may have used up what this one needs.
_SHARED = (KeepReason.NO_ROOM, KeepReason.PDB)


@dataclass(frozen=True)
class ManagedPool:
    """A pool that the autoscaler manages, as it stands."""

    name: str
    nodes: Sequence[Obj]
    least: int
    room: int = 0  # for more nodes
    templates: Sequence[Obj] = ()  # a new node in each of its zones

    def group_of(self, node: Obj) -> str:
        """The name of the node group of that node or template. There is one for each zone."""
        return f"{self.name}/{zone_of(node) or ''}"


@dataclass(frozen=True)
class Decision:
    """Nodes to add or to remove. If there are none, it is done, and has reasons instead."""

    add: Sequence[tuple[ManagedPool, Obj]] = ()  # each with its template
    remove: Sequence[str] = ()
    kept: Mapping[str, Kept] = field(default_factory=dict)
    unhelped: Mapping[str, str] = field(default_factory=dict)


def _as_protobuf(scope: Scope, node: Obj) -> bytes:
    """The API server encodes it in a dry run. Its reply wraps the object in field 2."""
    metadata = {"generateName": "k8s-sched-template-", "labels": labels_of(node)}
    accept = {"Accept": "application/vnd.kubernetes.protobuf"}
    body, query = node | {"metadata": metadata}, {"dryRun": "All"}
    reply = scope.api.transport.open("POST", NODE.path(), body, query, accept).data
    return Message(reply.removeprefix(b"k8s\0")).parts[2]


def _is_ready(node: Obj) -> bool:
    """As the autoscaler sees it."""
    troubled = holds(node, "DiskPressure") or holds(node, "NetworkUnavailable")
    return holds(node, "Ready") and not troubled


def _groups(scope: Scope, pool: ManagedPool) -> Iterator[CloudGroup]:
    templates = {pool.group_of(each): each for each in pool.templates}
    members = grouped(pool.nodes, pool.group_of)
    for name in sorted(templates.keys() | members.keys()):
        nodes, room = members.get(name, []), pool.room if name in templates else 0
        template = _as_protobuf(scope, templates.get(name) or nodes[0])
        size = sum(map(_is_ready, nodes))
        yield CloudGroup(name, list(map(name_of, nodes)), size, room, template)


def _ordered(pool: ManagedPool, orders: Mapping[str, int]) -> list[Obj]:
    """The templates of the new nodes. The zones share the pool's room, and the smallest go first."""
    sizes = Counter(map(pool.group_of, pool.nodes))
    wanted = [
        (sizes[pool.group_of(template)] + index, template)
        for template in pool.templates
        for index in range(orders.get(pool.group_of(template), 0))
    ]
    return [template for _, template in sorted(wanted, key=lambda each: each[0])[: pool.room]]


def _batches(
    pools: Sequence[ManagedPool], candidates: Set[str], pods: Sequence[Obj]
) -> Iterator[set[str]]:
    """The candidates: all empty nodes at once, and then the others singly, as it removes them by default."""
    load = Counter(map(node_of, filter(is_movable, pods)))
    empty = []
    for pool in pools:
        names = (name for name in map(name_of, pool.nodes) if name in candidates and not load[name])
        empty += sorted(names, reverse=True)[: len(pool.nodes) - pool.least]
    if empty:
        yield set(empty)
    for name in sorted(sorted(candidates, reverse=True), key=load.__getitem__):
        if name not in empty:
            yield {name}


def _judged(loop: Loop, candidates: Set[str]) -> dict[str, Kept]:
    """Why it keeps each of the candidates that it has not found unneeded."""
    needed = candidates - loop.unneeded
    if loop.is_halted:
        return dict.fromkeys(needed, HALTED)
    if unexplained := needed - loop.kept.keys():
        raise SchedError(
            f"The log of this cluster-autoscaler does not say what it makes of {some(sorted(unexplained))}. "
            "Take a release from 1.29 to 1.36."
        )
    return {name: loop.kept[name] for name in needed}


def _why_unhelped(
    pod: Obj, pending: Sequence[Obj], pools: Sequence[ManagedPool], loop: Loop
) -> str:
    """Why it adds no node for a Pending pod."""
    if loop.is_halted:
        return HALTED.text
    if dig(pod, "spec", "schedulingGates"):
        return "it has scheduling gates"
    if is_tied_to_node(pod):
        return "the autoscaler adds no node for a DaemonSet"
    if (priority := priority_of(pod)) < EXPENDABLE_BELOW:
        return f"it is expendable: its priority {priority} is below {EXPENDABLE_BELOW}"
    if name_of(pod) in loop.delayed:
        return "it is younger than its annotation pod-scale-up-delay asks for"
    owner = controller_of(pod)
    alike = [pod, *(each for each in pending if owner and controller_of(each) == owner)]
    rejected = next(filter(None, (loop.rejected.get(full_name(each)) for each in alike)), {})
    reasons = []
    for pool in pools:
        filters = sorted({rejected.get(pool.group_of(each), "") for each in pool.templates})
        if not pool.room:
            size = plural(len(pool.nodes), "node")
            reasons.append(f"pool {pool.name} is at its max size of {size}")
        elif all(filters):
            reasons.append(f"it would not fit a new node of pool {pool.name}: {', '.join(filters)}")
        else:
            return (
                "the autoscaler finds room for it on a node that exists, and the scheduler does not"
            )
    return "; ".join(reasons)


class Decider:
    """Asks the program for one move after another, and remembers what came of the earlier ones."""

    def __init__(self, scope: Scope, program: Path) -> None:
        self._scope, self._program = scope, program
        self._undrainable: set[str] = set()
        self._placements = Counter[object]()

    def decide(self, pools: Sequence[ManagedPool]) -> Decision:
        """Its next move on a cluster at rest."""
        scope, pods = self._scope, self._scope.view.pods()
        kept = dict.fromkeys(self._undrainable, Kept(KeepReason.PDB, _REFUSED))
        for pool in (each for each in pools if len(each.nodes) <= each.least):
            text = f"pool {pool.name} is at its min size of {plural(pool.least, 'node')}"
            kept |= dict.fromkeys(map(name_of, pool.nodes), Kept(KeepReason.MINIMUM, text))
        candidates = {name_of(node) for pool in pools for node in pool.nodes} - kept.keys()
        cloud = Cloud([group for pool in pools for group in _groups(scope, pool)])
        with running(scope, self._program, cloud) as run_loop:
            first = run_loop(candidates)
            if cloud.orders:
                return Decision(add=[(p, new) for p in pools for new in _ordered(p, cloud.orders)])
            kept |= _judged(first, candidates)
            undecided = {n for n in candidates if n not in kept or kept[n].reason in _SHARED}
            batches = _batches(pools, undecided, pods) if first.unneeded else ()
            for batch in batches:
                if (answer := run_loop(batch)).unneeded:
                    return Decision(remove=sorted(answer.unneeded))
                kept |= _judged(answer, batch)
        state = capture(scope.view)
        for name in [name for name in kept if kept[name].reason is KeepReason.NO_ROOM]:
            if rules := guarded(why_pods_stay, state, name):
                kept[name] = Kept(KeepReason.NO_ROOM, rules.text())
        pending = [pod for pod in pods if is_active(pod) and not node_of(pod)]
        unhelped = {name_of(pod): _why_unhelped(pod, pending, pools, first) for pod in pending}
        return Decision(kept=dict(sorted(kept.items())), unhelped=dict(sorted(unhelped.items())))

    def drain(self, names: Sequence[str], try_drain: Callable[[str], bool]) -> list[str]:
        """Returns the nodes that `try_drain` has emptied. Any other is uncordoned, and stays."""
        for name in names:
            if not try_drain(name):
                self._scope.write.uncordon([name], f"{name}: kept")
                self._undrainable.add(name)
        return [name for name in names if name not in self._undrainable]

    def is_loop(self) -> bool:
        """Count the present placement, whatever its nodes are called. Its third time is a loop."""
        view = self._scope.view
        nodes = grouped(filter(is_active, view.pods()), node_of).values()
        shares = sorted(sorted(map(workload_of, pods)) for pods in nodes)
        placement = len(view.nodes()), *map(tuple, shares)
        self._placements[placement] += 1
        return self._placements[placement] >= 3  # twice may be chance
