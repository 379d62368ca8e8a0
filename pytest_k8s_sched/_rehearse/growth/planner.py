"""Which nodes to offer the scheduler. This only proposes: a node stays only if a pod lands on it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from ..._explain.filters import pod_affinity, ports, topology_spread, volumes
from ..._explain.filters.base import Filter
from ..._explain.subject import Subject
from ..._model.feasibility import exclusion
from ..._model.labels import HOSTNAME, REVISION_HASH, ZONE, domain_of
from ..._model.podspec import (
    claims_of,
    constraints_of,
    host_ports,
    node_terms,
    priority_of,
    required_terms,
)
from ..._model.resources.quantity import amounts
from ..._model.resources.requests import pod_requests
from ..._model.state import ClusterState
from ..._objects import Obj, controller_of, grouped, labels_of, uid_of
from ..input.storage import label_zone
from .karpenter import insisting, topology_keys
from .pools import GrowingPool, Offer, Site

# A pod, a pool and a place where the scheduler left a node empty, and whether we expected that.
Refusal = tuple[str, str, str, bool]


@dataclass
class Supply:
    """The nodes that the pools of a twin could add, whatever their limits."""

    pools: Sequence[GrowingPool]
    site: Site
    is_lost: Callable[[Obj], bool] = lambda node: False  # a trial has taken such nodes away
    # For each DaemonSet, its pod template and what one of its pods requests.
    daemons: Mapping[str, tuple[Obj, Counter[str]]] = field(default_factory=dict)
    zone_labels: Collection[str] = ()  # of the CSI drivers
    _offers: dict[str, list[Offer]] = field(default_factory=dict)

    def offers(self, pod: Obj, minor: int) -> list[Offer]:
        """Those of all pools. Pods that differ only in CPU and memory get the same."""
        special = [
            each for each in needs_of(pod, minor).items() if each[0] not in ("cpu", "memory")
        ]
        key = repr((pod["spec"].get("nodeSelector"), node_terms(pod), special, topology_keys(pod)))
        if key not in self._offers:
            self._offers[key] = [o for pool in self.pools for o in pool.offers(pod, self.site)]
            for offer in self._offers[key]:
                label_zone(offer.node, self.zone_labels)
        return [self._or_fallback(o, pod) for o in self._offers[key] if o.pool.serves(pod)]

    def _or_fallback(self, offer: Offer, pod: Obj) -> Offer:
        other = offer.fallback if self.is_lost(offer.node) else None
        if other and not self.is_lost(other.node) and not exclusion(other.node, pod):
            return other
        return offer

    def taken_by_daemons(self, offer: Offer) -> Counter[str]:
        """What DaemonSets would request of the node."""
        there = (needs for pod, needs in self.daemons.values() if not exclusion(offer.node, pod))
        return sum(there, Counter())


@dataclass
class NewNode:
    """A node of a plan, with the pods that it is meant for."""

    sizes: list[Offer]  # that would hold them, the smallest first
    pods: list[Obj] = field(default_factory=list)
    needs: Counter[str] = field(default_factory=Counter)
    expected: bool = True  # by our model, they fit there

    @property
    def offer(self) -> Offer:
        """The smallest node that would do."""
        return self.sizes[0]

    def refusals(self) -> Iterator[Refusal]:
        """What to remember if the scheduler leaves it empty."""
        for pod in self.pods:
            for expected in {False, self.expected}:
                yield uid_of(pod), str(self.offer.pool), self.offer.place, expected


def needs_of(pod: Obj, minor: int) -> Counter[str]:
    """What a pod takes of a node."""
    return +Counter(pod_requests(pod, minor) | {"pods": 1})


def _likeness(pod: Obj) -> tuple[str, str]:
    """Equal for pods of one template."""
    return controller_of(pod).get("uid") or uid_of(pod), labels_of(pod).get(REVISION_HASH, "")


def _minds_others(pod: Obj) -> bool:
    """Whether anything but its labels, taints and size could rule a node out."""
    terms = required_terms(pod, "podAffinity") or required_terms(pod, "podAntiAffinity")
    return bool(terms or constraints_of(pod) or claims_of(pod) or any(host_ports(pod)))


def named(node: Obj, name: str) -> Obj:
    """A node that is only supposed, under that name."""
    return node | {"metadata": {"name": name, "labels": labels_of(node) | {HOSTNAME: name}}}


def _size(offer: Offer) -> tuple[int, int, int]:
    return offer.basis, offer.capacity["cpu"], offer.capacity["memory"]


class Planner:
    """Packs Pending pods onto new nodes, the first that fits, as node autoscalers do."""

    def __init__(
        self,
        state: ClusterState,
        supply: Supply,
        refused: Set[Refusal] = frozenset(),
        unlimited: GrowingPool | None = None,
    ) -> None:
        self._state, self.supply, self._refused = state, supply, refused
        self._unlimited = unlimited
        self.new: dict[str, NewNode] = {}
        self.totals = {pool: pool.total(state.nodes.values()) for pool in supply.pools}
        self._zones = Counter(
            (pool, domain_of(node, ZONE))
            for pool in supply.pools
            for node in filter(pool.owns, state.nodes.values())
        )
        self._supposed: list[Obj] = []  # pods, each bound to the node that it is meant for
        self._taken: dict[str, Counter[str]] = {}  # by those, of the nodes that exist
        self._repelling = [pod for pod in state.placed if required_terms(pod, "podAntiAffinity")]
        self._rooms: dict[Offer, Counter[str]] = {}
        self._places: dict[object, list[list[Offer]]] = {}

    def room(self, offer: Offer) -> Counter[str]:
        """What its DaemonSets leave of the node."""
        if offer not in self._rooms:
            whole = Counter(amounts(offer.node["status"]["allocatable"]))
            self._rooms[offer] = whole - self.supply.taken_by_daemons(offer)
        return self._rooms[offer]

    def holds(self, offer: Offer, needs: Counter[str]) -> bool:
        """Whether the node has room for that."""
        room = self.room(offer)
        return all(value <= room[name] for name, value in needs.items())

    def is_allowed(self, offer: Offer, instead: Offer | None = None) -> bool:
        """Whether the pool's limits allow that node, perhaps in place of a planned one."""
        total = self.totals[offer.pool] + offer.capacity
        total -= instead.capacity if instead else Counter()
        return offer.pool is self._unlimited or not offer.pool.exceeded(total)

    def objections(self, pod: Obj, more: Mapping[str, Offer]) -> list[Filter]:
        """The pod's filters on volumes and other pods, with the planned nodes and these as well."""
        state, minds = self._state, _minds_others(pod)
        if not minds and not self._repelling:
            return []
        offers = {name: each.offer for name, each in self.new.items()} | dict(more)
        nodes = {**state.nodes, **{name: named(each.node, name) for name, each in offers.items()}}
        pods = [*state.placed, *self._supposed] if minds else self._repelling
        subject = Subject(replace(state, nodes=nodes, pods=pods), state.workload_of(pod), pod)
        found = [*volumes.claims(subject), *topology_spread.constraints(subject)]
        found += [*pod_affinity.affinities(subject), *pod_affinity.anti_affinities(subject)]
        return [*found, *ports.requested(subject)]

    def _rejected(self, pod: Obj, fresh: Mapping[str, list[Offer]]) -> set[str]:
        filters = self.objections(pod, {name: sizes[0] for name, sizes in fresh.items()})
        return set[str]().union(*(each.rejected for each in filters))

    def _fresh(self, pod: Obj, *, insists: bool, expected: bool = True) -> dict[str, list[Offer]]:
        """For each place where a pool may add a node that suits the pod, the sizes that would do."""
        supply, key = self.supply, (_likeness(pod), insists)
        if key not in self._places:
            needs = needs_of(pod, self._state.minor)
            offers = supply.offers(pod, self._state.minor)
            offers = [each for each in offers if each.pool.karpenter or not insists]
            usable = (
                o for o in offers if not exclusion(o.node, pod) and not supply.is_lost(o.node)
            )
            places = grouped(
                (o for o in usable if self.holds(o, needs)), lambda o: (o.pool, o.place)
            )
            self._places[key] = [sorted(sizes, key=_size) for sizes in places.values()]
        found = {}
        for index, sizes in enumerate(self._places[key]):
            first = next(filter(self.is_allowed, sizes), None)
            if first and (uid_of(pod), str(first.pool), first.place, expected) not in self._refused:
                rest = sizes[sizes.index(first) :]
                found[f"(offer {index})"] = [each for each in rest if each.basis == first.basis]
        return found

    def _suppose(self, pod: Obj, node: str) -> None:
        self._supposed.append(pod | {"spec": pod["spec"] | {"nodeName": node}})
        if required_terms(pod, "podAntiAffinity"):
            self._repelling.append(self._supposed[-1])

    def _use_existing(self, pod: Obj, needs: Counter[str], rejected: Set[str]) -> str | None:
        """Once others are on new nodes, a spread constraint or an affinity may open an old one."""
        for name, node in self._state.nodes.items() if self.new and _minds_others(pod) else ():
            if name not in rejected and not exclusion(node, pod):
                total = self._taken.get(name, Counter()) + needs
                if all(value <= self._state.usage[name].free(r) for r, value in total.items()):
                    self._taken[name] = total
                    return name
        return None

    def _use_planned(self, pod: Obj, needs: Counter[str], rejected: Set[str]) -> str | None:
        for name, node in self.new.items():
            if name in rejected or not self.holds(node.sizes[-1], total := node.needs + needs):
                continue
            sizes = [o for o in node.sizes if self.holds(o, total) and not exclusion(o.node, pod)]
            if sizes and self.is_allowed(sizes[0], node.offer):
                self.totals[node.offer.pool] += sizes[0].capacity
                self.totals[node.offer.pool] -= node.offer.capacity
                node.sizes, node.needs = sizes, total
                node.pods.append(pod)
                return name
        return None

    def _preference(self, sizes: list[Offer]) -> tuple[int, ...]:
        """A cloud balances a group's zones. Karpenter may well choose the same one each time."""
        offer, pool = sizes[0], sizes[0].pool
        crowd = 0 if pool.karpenter else self._zones[pool, domain_of(offer.node, ZONE)]
        return -pool.weight, *_size(offer), crowd

    def _add(self, node: NewNode) -> str:
        self.new[name := f"(new {len(self.new)})"] = node
        self.totals[node.offer.pool] += node.offer.capacity
        self._zones[node.offer.pool, domain_of(node.offer.node, ZONE)] += 1
        return name

    def _place(self, pod: Obj, *, insists: bool) -> str | None:
        """Karpenter `insists` at first: on preferences, and on domains that have no node yet."""
        needs, fresh = needs_of(pod, self._state.minor), self._fresh(pod, insists=insists)
        if insists and not fresh:
            return None
        rejected = self._rejected(pod, fresh if insists else {})
        if name := self._use_existing(pod, needs, rejected):
            return name
        if name := self._use_planned(pod, needs, rejected):
            return name
        rejected = rejected if insists or not fresh else self._rejected(pod, fresh)
        options = (sizes for name, sizes in fresh.items() if name not in rejected)
        best = min(options, key=self._preference, default=None)
        return self._add(NewNode(best, [pod], needs)) if best else None

    def plan(self, pods: Iterable[Obj]) -> list[NewNode]:
        """The nodes for these pods. If our model sees none that helps, those that it doubts."""

        def urgency(pod: Obj) -> tuple[int, int, int]:
            needs = needs_of(pod, self._state.minor)
            return -priority_of(pod), -needs["cpu"], -needs["memory"]

        heeds_wishes = any(pool.karpenter for pool in self.supply.pools)
        # Pods with volumes of their own each need an answer of their own.
        alike = grouped(pods, lambda pod: (_likeness(pod), *claims_of(pod))).values()
        groups = sorted(alike, key=lambda group: urgency(group[0]))
        for group in groups:
            for pod in group:
                name = self._place(insisting(pod), insists=True) if heeds_wishes else None
                if not (name := name or self._place(pod, insists=False)):
                    break
                self._suppose(pod, name)
        if not self.new:
            self._add_doubtful(groups)
        return list(self.new.values())

    def _add_doubtful(self, groups: Iterable[list[Obj]]) -> None:
        places: dict[object, NewNode] = {}
        for group in groups:
            for sizes in self._fresh(group[0], insists=False, expected=False).values():
                key = sizes[0].pool, sizes[0].place, _size(sizes[0])
                if key not in places and self.is_allowed(sizes[0]):
                    self._add(places.setdefault(key, NewNode(sizes, expected=False)))
                if key in places:
                    places[key].pods += group
