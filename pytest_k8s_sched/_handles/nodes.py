"""The nodes of a test."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, overload

from .._actions import fillers
from .._actions.pools import add_nodes
from .._errors import InputError
from .._kube.kinds import NODE
from .._model.feasibility import feasible_nodes
from .._model.labels import POOL, ZONE, zone_of
from .._model.podspec import template_of
from .._objects import Obj, grouped, labels_of, name_of, plural, some
from .._providers.embedded.pools import Pool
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
    """A sequence of nodes, which is also indexed by name."""

    def __init__(self, scope: Scope, names: Iterable[str], *, whole: bool = True) -> None:
        """A `whole` one follows the nodes that come and go. A selection stays as it was made."""
        self._scope, self._given, self._whole = scope, list(names), whole
        self._current: tuple[object, list[str]] = None, self._given

    @property
    def _names(self) -> list[str]:
        if self._whole and self._scope.is_open:
            live, added = self._scope.view.cache[NODE], self._scope.added
            if (moment := (live.revision, len(added))) != self._current[0]:
                self._current = moment, list(filter(live.get, dict.fromkeys(self._given + added)))
        return self._current[1]

    def _some(self, names: Iterable[str]) -> "Nodes":
        return Nodes(self._scope, names, whole=False)

    def __iter__(self) -> Iterator[Node]:
        return (Node(self._scope, name) for name in self._names)

    def __contains__(self, node: object) -> bool:
        return (node.name if isinstance(node, Node) else node) in self._names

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
            return self._some(self._names[index])
        if isinstance(index, str) and index not in self._names:
            raise KeyError(f"{index} is not among {self}")
        if isinstance(index, int) and not -len(self) <= index < len(self):
            wanted = max(index + 1, -index)
            problem = f"there is no node {index} among the {plural(len(self), 'node')} of {self}"
            if self._whole:
                problem += f". Ask for more with @pytest.mark.workers({wanted}), or nodes.add()"
            raise IndexError(problem)
        return Node(self._scope, index if isinstance(index, str) else self._names[index])

    def _raw(self) -> list[Obj]:
        self._scope.view.sync()
        names = set(self._names)
        return [node for node in self._scope.view.nodes() if name_of(node) in names]

    def add(self, count: int = 1, name: str = "worker", **arguments: Any) -> "Nodes":
        """Add nodes, with the arguments of the pool marker, and return them.

        With the `name` of one of the test's pools, they are like its nodes, but for what is given.
        """
        pool, workers = Pool.of(name, count, arguments), self._scope.workers
        if pool.bounds:
            raise InputError("min and max belong in the pool marker, not in nodes.add()")
        plain = Pool.of(name, 0, {"cpu": workers.cpu, "memory": workers.memory})
        base = next((each for each in workers.pools if each.name == name), plain)
        pool = replace(
            pool,
            sizes=base.sizes + pool.sizes,
            labels=base.labels + pool.labels,
            taints=pool.taints if "taints" in arguments else base.taints,
            zones=pool.zones if "zones" in arguments else base.zones,
        )
        return self._some(add_nodes(self._scope, pool))

    def where(self, labels: Mapping[str, str]) -> "Nodes":
        """Those that have all these labels."""
        if not isinstance(labels, Mapping) or not all(isinstance(v, str) for v in labels.values()):
            raise TypeError(
                f'where() takes a dict of texts, such as {{"disk": "ssd"}}, not {labels!r}'
            )
        found = {name_of(n) for n in self._raw() if labels.items() <= labels_of(n).items()}
        return self._some(name for name in self._names if name in found)

    def pool(self, name: str) -> "Nodes":
        """Those of one pool."""
        known = {pool.name for pool in self._scope.workers.pools}
        known |= {labels_of(node).get(POOL, "") for node in self._scope.view.nodes()} - {""}
        if name not in known:
            raise KeyError(
                f"there is no pool {name!r}. The pools are: {some(sorted(known)) or 'none'}"
            )
        return self.where({POOL: name})

    def label_zones(self, *names: str) -> None:
        """Give the nodes these zones, in turn."""
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError('label_zones takes one or more names: label_zones("a", "b")')
        zones = dict(zip(self._names, cycle(names)))
        self._scope.write.edit_nodes(
            {node: {("metadata", "labels", ZONE): zone} for node, zone in zones.items()},
            "zones " + some(f"{node}={zone}" for node, zone in zones.items()),
        )

    def _zones(self) -> dict[str, "Nodes"]:
        if not any(map(zone_of, self._raw())):
            self.label_zones("a", "b", "c")
        groups = grouped(self._raw(), lambda node: zone_of(node) or "")
        return {z: self._some(map(name_of, groups[z])) for z in sorted(groups) if z}

    def balance(self, ratio: float = 0.0) -> None:
        """Add pods until all usable nodes are equally used, and at least to `ratio`."""
        fillers.level(self._scope, set(self._names), ratio)

    def utilization(self) -> dict[str, Utilization]:
        """What is requested of each node, by its name."""
        used = fillers.usage_of(self._scope, set(self._names))
        return {n: Utilization(u.fraction("cpu"), u.fraction("memory")) for n, u in used.items()}

    def feasible_for(self, subject: Pod | Workload | Iterable[Pod]) -> "Nodes":
        """The nodes that taints, cordons, nodeSelector and required node affinity leave open."""
        nodes = self._raw()
        if isinstance(subject, Workload):
            pods = [template_of(state.owner) or {} for state in subject._states()]
        else:
            pods = [pod._raw for pod in ([subject] if isinstance(subject, Pod) else subject)]
        return self._some(feasible_nodes(pods, nodes))
