"""An input with another number of nodes in one pool."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

from ..._documents.sources import Document
from ..._errors import InputError
from ..._kube import kinds
from ..._model.labels import zone_of
from ..._model.pods import is_active, is_tied_to_node, node_of
from ..._objects import Obj, grouped, name_of, some, suggestion
from ..growth.pools import NODES
from ..input.inventory import Inventory, Key, key_of, owner_key
from ..input.pools import is_pool, pool_of
from ..trials.nodes import belongs_to, renamed


def _in_turn(nodes: Sequence[Obj], load: Counter[str | None]) -> list[Obj]:
    """Zone by zone, the fullest first, so that any first few are spread over the zones."""
    zones = grouped(sorted(nodes, key=lambda n: -load[name_of(n)]), zone_of)
    ranked = [(rank, node) for group in zones.values() for rank, node in enumerate(group)]
    return [node for _, node in sorted(ranked, key=lambda pair: pair[0])]


class Resizer:
    """Makes the input with a given size of one pool. Real nodes are left out, or copied.

    A pool that can grow keeps its nodes, and gets another limit: on nodes, or a NodePool's on cores.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        describe: Callable[[Iterable[Document]], Inventory],
        pool: str,
    ) -> None:
        self._documents, self._describe, self.pool = documents, describe, pool
        inventory = describe(documents)
        nodes = [document.data for document in inventory.of(kinds.NODE)]
        growing = {each.name: each for each in inventory.growing}
        members = [node for node in nodes if pool_of(node) == pool]
        # The zones of a pool can each be a node group, and have no limit in common.
        owners = [each for each in inventory.growing if any(map(each.owns, members))]
        self.growing = growing.get(pool) or (owners[0] if len(owners) == 1 else None)
        if pool not in (known := sorted({*inventory.pools, *growing, *map(pool_of, nodes)})):
            hint = suggestion(pool, known) or (
                f". It has: {some(known, 10)}" if known else ". Describe one in a Pool document"
            )
            raise InputError(f"The input has no pool {pool!r}{hint}")
        self.described = inventory.pools.get(pool)
        pods = (document.data for document in inventory.of(kinds.POD))
        load = Counter(node_of(pod) for pod in pods if is_active(pod))
        self._members = _in_turn(members, load)
        self._count = self.described.count if self.described else len(members)
        self.given: int | None = self._count
        if self.growing:
            in_cores = self.growing.karpenter and NODES not in self.growing.limits
            self.limit, self._unit = ("cpu", 1000) if in_cores else (NODES, 1)
            given = self.growing.limits.get(self.limit)
            self.given = given and given // self._unit

    def used(self, nodes: Iterable[Obj]) -> int:
        """How much of a growing pool's limit these nodes take."""
        return math.ceil(self.growing.total(nodes)[self.limit] / self._unit) if self.growing else 0

    def left_out(self, count: int) -> list[str]:
        """The real nodes that a pool of that size does without."""
        return [] if self.described or self.growing else sorted(map(name_of, self._members[count:]))

    def with_count(self, count: int) -> Inventory:
        """The inventory with that many nodes in the pool, or with that as its limit."""
        if pool := self.growing:
            inventory = self._describe(self._documents)
            limited = replace(pool, limits={**pool.limits, self.limit: count * self._unit})
            pools = [limited if each.ref == pool.ref else each for each in inventory.growing]
            return replace(inventory, growing=pools)

        def resized(document: Document) -> Document:
            if not is_pool(document) or name_of(document.data) != self.pool:
                return document
            spec = document.data["spec"] | {"count": count}
            return replace(document, data=document.data | {"spec": spec})

        inventory = self._describe(map(resized, self._documents))
        if self.described:
            return inventory
        existing = dict(self._without(inventory, set(self.left_out(count))))
        return replace(inventory, existing=existing | self._copies(inventory, count - self._count))

    def _without(self, inventory: Inventory, gone: set[str]) -> Iterator[tuple[Key, Document]]:
        """What exists without these nodes. Their pods need another, as after a drain."""
        for key, document in inventory.existing.items():
            obj = document.data
            if kinds.POD.matches(obj) and node_of(obj) in gone:
                if is_active(obj) and not is_tied_to_node(obj):
                    spec = {k: v for k, v in obj["spec"].items() if k != "nodeName"}
                    unbound = obj | {"spec": spec, "status": {"phase": "Pending"}}
                    yield key, replace(document, data=unbound)
            elif belongs_to(obj) not in gone:
                yield key, document

    def _copies(self, inventory: Inventory, extra: int) -> dict[Key, Document]:
        """That many more nodes with what belongs to each, every one in the smallest zone."""
        copies = {}
        models = list({zone_of(node): node for node in reversed(self._members)}.values())
        sizes = Counter(map(zone_of, self._members))
        parts = grouped(inventory.existing.values(), lambda document: belongs_to(document.data))
        for index in range(extra):
            name = f"{name_of(models[0])[:50].rstrip('-.')}-copy-{index}"
            model = min(models, key=lambda node: sizes[zone_of(node)])
            sizes[zone_of(model)] += 1
            for document in parts[name_of(model)]:
                # A DaemonSet that is in the input makes its own pod.
                owner = owner_key(document.data)
                if not (owner and owner[0] == kinds.DAEMON_SET.name and inventory.has(owner)):
                    copy = renamed(deepcopy(document.data), name)
                    copies[key_of(copy)] = replace(document, data=copy)
        return copies
