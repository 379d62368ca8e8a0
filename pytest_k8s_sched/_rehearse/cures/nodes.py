"""New nodes, in the terms of the input: a larger Pool, other flags, or further Node documents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from ..._explain.proposals import COMMAND, Edit, NewNodes, Ref
from ..._kube import kinds
from ..._model.labels import POOL, ZONE
from ..._model.resources.quantity import amount
from ..._objects import Obj, grouped, labels_of, name_of
from ..._providers.embedded.node_specs import Workers
from ..input.inventory import Inventory
from ..input.pools import HEADER
from ..load import Setup

_PLAIN = "worker"  # stands for the workers of an input that has no nodes
_POOL_SIZES = {"cpu", "memory", "pods"}


def _zone(new: NewNodes) -> str:
    return labels_of(new.node("")).get(ZONE, "")


def _among(zones: Sequence[str], new: NewNodes) -> int:
    """How many nodes in these zones would serve."""
    return sum(not new.zones or zone in new.zones for zone in zones)


def _largest(wanted: Sequence[NewNodes]) -> dict[str, str]:
    sizes = [size for new in wanted for size in new.sizes.items()]
    return dict(sorted(sizes, key=lambda size: amount(*size)))


def _in_turn(wanted: Sequence[NewNodes], zones: Sequence[str], size: int) -> list[str]:
    """The zones of the fewest further nodes that serve, in a pool that takes the zones in turn."""
    added: list[str] = []
    for new in wanted:
        while _among(zones, new) and _among(added, new) < new.count:
            added.append(zones[(size + len(added)) % len(zones)])
    return added


class NodePlan:
    """What it takes for an input to have all these nodes. One node may serve several wishes."""

    def __init__(self, wanted: Sequence[NewNodes], inventory: Inventory, setup: Setup) -> None:
        self._inventory, self._setup = inventory, setup
        self._added: dict[object, list[str]] = {}  # the zone of each new node, by its group
        self.edits: list[Edit] = []
        self.copies: list[tuple[NewNodes, Obj]] = []  # each new Node, with what it is for
        for group, alike in grouped(wanted, self.group_of).items():
            if group == _PLAIN and not inventory.pools:
                self.edits += self._workers(alike)
            elif isinstance(group, str):
                self.edits += self._pool(group, alike)
            else:
                self._copy(group, alike)

    def group_of(self, new: NewNodes) -> object:
        """The name of the pool that gets these nodes, or else what is equal for nodes alike."""
        inventory, pool = self._inventory, labels_of(new.like).get(POOL, "")
        if not (inventory.pools or inventory.of(kinds.NODE)):
            return _PLAIN
        is_member = pool in inventory.pools and f"pool/{pool}" in inventory.sources
        if is_member and not new.labels and new.sizes.keys() <= _POOL_SIZES:
            return pool
        node = new.node("")
        labels = (pair for pair in labels_of(node).items() if not pair[0].endswith("/zone"))
        sizes = ((r, amount(r, value)) for r, value in node["status"]["allocatable"].items())
        return frozenset((*labels, *sizes))

    def on_top(self, new: NewNodes) -> NewNodes:
        """For nodes that are still lacking once these are there: how many that makes in all."""
        added = _among(self._added.get(self.group_of(new), ()), new)
        return replace(new, count=new.count + added) if new.count else new

    def _pool(self, name: str, wanted: Sequence[NewNodes]) -> Iterator[Edit]:
        pool, ref = self._inventory.pools[name], Ref(HEADER["kind"], "", name)
        yield from (Edit(ref, ("spec", key), size) for key, size in _largest(wanted).items())
        more = [new for new in wanted if not new.sizes]
        if more and not pool.bounds:  # a pool that grows needs a higher limit instead
            added = self._added[name] = _in_turn(more, pool.zones or [_zone(more[0])], pool.count)
            yield Edit(ref, ("spec", "count"), pool.count + len(added))

    def _workers(self, wanted: Sequence[NewNodes]) -> Iterator[Edit]:
        workers, sizes = self._setup.workers or Workers(), _largest(wanted)
        labels = {key: value for new in wanted for key, value in new.labels.items() if key != ZONE}
        zones = list(dict.fromkeys([*self._setup.zones, *map(_zone, wanted)]))
        more = [new for new in wanted if not (new.sizes or new.labels)]
        added = self._added[_PLAIN] = _in_turn(more, zones, workers.count)
        is_wider = len(zones) > len(self._setup.zones)
        total = max(workers.count + len(added), len(zones) if is_wider else 0)
        if labels or sizes.keys() - {"cpu", "memory"}:  # no flag says that
            spec: Obj = {"count": total, "cpu": workers.cpu, "memory": workers.memory}
            spec |= {key: size for key, size in sizes.items() if key in _POOL_SIZES}
            special = {key: size for key, size in sizes.items() if key not in _POOL_SIZES}
            rest = {"zones": zones, "labels": labels, "resources": special}
            spec |= {key: value for key, value in rest.items() if value}
            pool = {**HEADER, "metadata": {"name": _PLAIN}, "spec": spec}
            yield Edit(Ref.to(pool), (), pool)
            return
        flags: Obj = {f"--{key}": size for key, size in sizes.items()}
        if total > workers.count:
            flags["--nodes"] = total
        if is_wider:
            flags["--zones"] = ",".join(zones)
        yield from (Edit(Ref(COMMAND, "", ""), (flag,), value) for flag, value in flags.items())

    def _copy(self, group: object, wanted: Sequence[NewNodes]) -> None:
        added = self._added[group] = []
        for new in wanted:
            # It may be like a node of an earlier try, which the user has never seen.
            model = next((each for each in wanted if _zone(each) == _zone(new)), new)
            stem = name_of(model.like).partition("-new-")[0][:50]
            while _among(added, new) < new.count:
                taken = {name_of(node) for _, node in self.copies}
                name = next(n for i in count() if (n := f"{stem}-new-{i}") not in taken)
                self.copies.append((model, model.node(name)))
                added.append(_zone(model))
