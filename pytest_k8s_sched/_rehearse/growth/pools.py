"""Pools that can grow, and the nodes that they offer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import ClassVar

from ..._explain.proposals import Path, Ref
from ..._model.feasibility import is_cordoned, taints_of
from ..._model.labels import zone_of
from ..._model.podspec import priority_of
from ..._model.resources.quantity import amounts, quantity
from ..._model.scale_down import EXPENDABLE_BELOW
from ..._objects import Obj, annotations_of, grouped, holds, name_of
from ..._providers.embedded import node_specs
from ..._providers.embedded.pools import Pool
from ..input.pools import pool_of

NODES = "nodes"  # among a pool's limits, the one on its number of nodes
NODE_SECONDS = 120  # from when a pod finds no room until a new node is Ready
MAX_SIZE = 1000  # the nodes of a pool that has no such limit
_GROUP = "k8s-sched.io/node-group"  # on a copy, whose name may be too short for all of its group's
# These tell of one node's state, so a new node does not have them.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
)


class Basis(IntEnum):
    """Where the size of a new node comes from, the best first."""

    INPUT = 0
    ORDINARY = 1  # the documented range of shapes
    GUESS = 2  # we cannot tell whether the cloud has such a node


@dataclass(frozen=True)
class Site:
    """The twin as it was before any pool grew."""

    nodes: Sequence[Obj]
    zones: Sequence[str]  # of a NodePool that names none
    version: str
    minor: int


@dataclass(frozen=True, eq=False)
class Offer:
    """A node that a pool could add."""

    pool: "GrowingPool"
    node: Obj
    place: str  # equal for those offers of the pool that differ only in size
    basis: Basis = Basis.INPUT
    model: str = ""  # the node whose CSINode, devices and static pods it gets

    @cached_property
    def capacity(self) -> Counter[str]:
        """What it counts against the pool's limits."""
        return capacity_of(self.node)

    @property
    def size(self) -> tuple[int, int, int]:
        """Sorts offers by how sure we are of their size, and then the smallest first."""
        return self.basis, self.capacity["cpu"], self.capacity["memory"]

    @cached_property
    def fallback(self) -> "Offer | None":
        """What the pool adds instead, if the cloud has no such node."""
        return self.pool.fallback_for(self)


def capacity_of(node: Obj) -> Counter[str]:
    """A node's resources, and 1 for `NODES`."""
    status = node.get("status") or {}
    return Counter(amounts(status.get("capacity") or status.get("allocatable")) | {NODES: 1})


@dataclass(frozen=True, eq=False)
class GrowingPool:
    """Nodes that a node autoscaler manages, and the limits up to which it adds more."""

    karpenter: ClassVar[bool] = False
    kind: str  # of the object that describes it
    name: str
    limits: Mapping[str, int]  # on the sum of its nodes' capacity
    weight: int = 0  # the highest is asked first

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def ref(self) -> Ref:
        """The object that a cure changes."""
        return Ref(self.kind, "", self.name)

    def path_of(self, limit: str) -> Path:
        """The field of that object that holds one of its limits."""
        raise NotImplementedError

    def owns(self, node: Obj) -> bool:
        """Whether the node is one of the pool's."""
        raise NotImplementedError

    def offers(self, pod: Obj, site: Site) -> Iterator[Offer]:
        """The nodes that it could add, as close to what the pod asks for as it can make them."""
        raise NotImplementedError

    def fallback_for(self, offer: Offer) -> Offer | None:
        """What it adds if the cloud has no such node, apart from its other offers."""
        return None

    def serves(self, pod: Obj) -> bool:
        """Whether it grows for a pod of that priority."""
        return self.karpenter or priority_of(pod) >= EXPENDABLE_BELOW

    def ceiling(self) -> Obj:
        """One node with at least as much room as the pool can ever have."""
        nodes = self.limits.get(NODES, MAX_SIZE)
        room = {name: nodes * value for name, value in self._largest().items()}
        room |= {name: self.limits[name] for name in ("cpu", "memory") if name in self.limits}
        return {"status": {"allocatable": {n: quantity(n, value) for n, value in room.items()}}}

    def _largest(self) -> Mapping[str, int]:
        """The most that one of its nodes can have."""
        return {"cpu": 1_000_000, "memory": 2**45, "pods": 256}

    def total(self, nodes: Iterable[Obj]) -> Counter[str]:
        """The capacity of those of these nodes that it owns. Lost and cordoned ones count too."""
        return sum(map(capacity_of, filter(self.owns, nodes)), Counter())

    def exceeded(self, total: Counter[str]) -> list[str]:
        """The limits that this capacity would exceed."""
        limits = {NODES: MAX_SIZE, **self.limits}
        return [name for name, limit in limits.items() if total[name] > limit]


@dataclass(frozen=True, eq=False)
class NodeGroup(GrowingPool):
    """A pool of cluster-autoscaler's, whose nodes differ only in their zone."""

    min: int = 0
    described: Pool | None = None  # without one, new nodes are copies of those that it has
    pool: str = ""  # what `pool_of` says of its nodes. Without it, their names start with its own

    def path_of(self, limit: str) -> Path:
        """Its only limit is on the number of nodes."""
        return "spec", "max"

    def owns(self, node: Obj) -> bool:
        """Whether the node is in its `pool`, or else is named after it."""
        if self.pool:
            return pool_of(node) == self.pool
        stem = self.name if self.name.endswith("-vmss") else f"{self.name}-"  # Azure adds no dash
        return name_of(node).startswith(stem) or annotations_of(node).get(_GROUP) == self.name

    def _largest(self) -> Mapping[str, int]:
        if self.described:
            return capacity_of(node_specs.template(self.described, None, ""))
        return super()._largest()

    def _fresh_copy(self, node: Obj) -> Obj:
        """A new node like one of its own, without what tells of that one's state."""
        taints = [t for t in taints_of(node) if not t["key"].startswith(_PASSING_TAINTS)]
        status = {key: value for key, value in node["status"].items() if key != "images"}
        model = node | {"spec": {"taints": taints}, "status": status}
        copy = node_specs.copy(model, f"{self.name}-template", 0)
        copy["metadata"]["annotations"] = annotations_of(node) | {_GROUP: self.name}
        return copy

    def offers(self, pod: Obj, site: Site) -> Iterator[Offer]:
        """One for each of its zones, modelled on a node there, and on a healthy one if it can be."""
        members = list(filter(self.owns, site.nodes))
        members.sort(key=lambda node: is_cordoned(node) or not holds(node, "Ready"))
        models = {zone: alike[0] for zone, alike in grouped(members, zone_of).items()}
        if self.described:
            zones = dict.fromkeys(self.described.zones or [None])
            nodes = [node_specs.template(self.described, zone, site.version) for zone in zones]
        else:
            nodes = list(map(self._fresh_copy, models.values()))
        names = {zone: name_of(node) for zone, node in models.items()}
        for node in nodes:
            model = names.get(zone_of(node)) or min(names.values(), default="")
            yield Offer(self, node, zone_of(node) or "", model=model)
