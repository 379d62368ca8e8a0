"""The nodes of a test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import overload

from .._actions import fillers
from .._errors import InputError
from .._model.feasibility import feasible_nodes
from .._model.labels import ZONE, domain_of
from .._model.pods import template_of
from .._objects import Obj, grouped, name_of, some
from .._session.scope import Scope
from .node import Node
from .pod import Pod
from .workload import Workload


@dataclass(frozen=True)
class Utilization:
    """Requests as fractions of allocatable."""

    cpu: float
    memory: float


class Nodes(Sequence[Node]):
    def __init__(self, scope: Scope, names: Iterable[str]) -> None:
        self._scope, self._names = scope, list(names)

    def __repr__(self) -> str:
        return f"<Nodes {some(self._names, 8)}>"

    def __len__(self) -> int:
        return len(self._names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @overload
    def __getitem__(self, index: int | str) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> "Nodes": ...
    def __getitem__(self, index: int | str | slice) -> "Node | Nodes":
        if isinstance(index, slice):
            return Nodes(self._scope, self._names[index])
        if isinstance(index, str) and index not in self._names:
            raise KeyError(f"{index} is not among {self}")
        return Node(self._scope, index if isinstance(index, str) else self._names[index])

    def _raw(self) -> list[Obj]:
        self._scope.view.sync()
        names = set(self._names)
        return [node for node in self._scope.view.nodes() if name_of(node) in names]

    def label_zones(self, *names: str) -> None:
        """Deal the zones out to the nodes, round robin."""
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError('label_zones takes one or more names: label_zones("a", "b")')
        zones = dict(zip(self._names, cycle(names)))
        self._scope.write.edit_nodes(
            {node: {("metadata", "labels", ZONE): zone} for node, zone in zones.items()},
            "zones " + some(f"{node}={zone}" for node, zone in zones.items()),
        )

    def _zones(self) -> dict[str, "Nodes"]:
        if not any(domain_of(node, ZONE) for node in self._raw()):
            self.label_zones("a", "b", "c")
        groups = grouped(self._raw(), lambda node: domain_of(node, ZONE) or "")
        return {z: Nodes(self._scope, map(name_of, groups[z])) for z in sorted(groups) if z}

    def balance(self, ratio: float = 0.0) -> None:
        """Add pods until all usable nodes are equally used, and at least to `ratio`."""
        fillers.level(self._scope, set(self._names), ratio)

    def utilization(self) -> dict[str, Utilization]:
        used = fillers.usage_of(self._scope, set(self._names))
        return {
            n: Utilization(each.fraction("cpu"), each.fraction("memory"))
            for n, each in used.items()
        }

    def feasible_for(self, subject: Pod | Workload | Iterable[Pod]) -> "Nodes":
        """The nodes that taints, cordons, nodeSelector and required node affinity leave open."""
        nodes = self._raw()
        if isinstance(subject, Workload):
            pods = [template_of(family.owner) or {} for family in subject._families()]
        else:
            pods = [pod._raw for pod in ([subject] if isinstance(subject, Pod) else subject)]
        return Nodes(self._scope, feasible_nodes(pods, nodes))
