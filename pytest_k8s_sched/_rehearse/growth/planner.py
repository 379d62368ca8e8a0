"""Which nodes to offer the scheduler. This only proposes: a node stays only if a pod lands on it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from ..._explain.filters import pod_affinity, ports, topology_spread, volumes
from ..._explain.filters.base import Filter
from ..._explain.subject import Subject
from ..._model.controllers import SCALABLE
from ..._model.feasibility import exclusion
from ..._model.labels import HOSTNAME, REVISION_HASH, zone_of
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
from .karpenter import topology_keys, with_hard_preferences
from .pools import GrowingPool, Offer, Site

# The scheduler left a node empty: the UID of a pod that it was meant for, its pool and its place,
# and whether our model had expected the pod to fit.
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

    def offers(self, pod: Obj) -> list[Offer]:
        """Those of all pools. Pods that differ only in CPU and memory get the same."""
        needs = needs_of(pod, self.site.minor)
        special = {name: needs[name] for name in needs if name not in ("cpu", "memory")}
        key = repr((pod["spec"].get("nodeSelector"), node_terms(pod), special, topology_keys(pod)))
        if key not in self._offers:
            self._offers[key] = [o for pool in self.pools for o in pool.offers(pod, self.site)]
            for offer in self._offers[key]:
                label_zone(offer.node, self.zone_labels)
        return [self._or_fallback(o, pod) for o in self._offers[key] if o.pool.serves(pod)]

    def _or_fallback(self, offer: Offer, pod: Obj) -> Offer:
        """The offer, or in place of a lost one the fallback that suits the pod."""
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


def _template_id(pod: Obj) -> tuple[str, str]:
    """Equal for pods of one template. Those of an operator may each have their own."""
    if (owner := controller_of(pod)).get("kind") in (*SCALABLE, "Job"):
        return owner["uid"], labels_of(pod).get(REVISION_HASH, "")
    return uid_of(pod), ""


def _has_other_rules(pod: Obj) -> bool:
    """Whether anything but its labels, taints and size could rule a node out."""
    terms = required_terms(pod, "podAffinity") or required_terms(pod, "podAntiAffinity")
    return bool(terms or constraints_of(pod) or claims_of(pod) or any(host_ports(pod)))


def named(node: Obj, name: str) -> Obj:
    """A node that is only supposed, under that name."""
    return node | {"metadata": {"name": name, "labels": labels_of(node) | {HOSTNAME: name}}}


class Planner:
    """Packs Pending pods onto new nodes, the first that fits, as node autoscalers do.

    It proposes nothing again that was `refused`, and ignores the limits of the `unlimited` pool.
    """

    def __init__(
        self,
        state: ClusterState,
        supply: Supply,
        refused: Set[Refusal] = frozenset(),
        unlimited: GrowingPool | None = None,
    ) -> None:
        self._state, self.supply, self._refused = state, supply, refused
        self._unlimited = unlimited
        self._new: dict[str, NewNode] = {}
        nodes = state.nodes.values()
        self.totals = {pool: pool.total(nodes) for pool in supply.pools}
        self._zones = {p: Counter(map(zone_of, filter(p.owns, nodes))) for p in supply.pools}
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
        state, has_rules = self._state, _has_other_rules(pod)
        if not has_rules and not self._repelling:
            return []
        offers = {name: each.offer for name, each in self._new.items()} | dict(more)
        nodes = {**state.nodes, **{name: named(each.node, name) for name, each in offers.items()}}
        pods = [*state.placed, *self._supposed] if has_rules else self._repelling
        subject = Subject(replace(state, nodes=nodes, pods=pods), state.workload_of(pod), pod)
        found = [*volumes.claims(subject), *topology_spread.constraints(subject)]
        found += [*pod_affinity.affinities(subject), *pod_affinity.anti_affinities(subject)]
        return [*found, *ports.requested(subject)]

    def _rejected(self, pod: Obj, fresh: Mapping[str, list[Offer]]) -> set[str]:
        """The names of the nodes that those filters rule out."""
        filters = self.objections(pod, {name: sizes[0] for name, sizes in fresh.items()})
        return set[str]().union(*(each.rejected for each in filters))

    def _fresh(self, pod: Obj, *, strict: bool, expected: bool = True) -> dict[str, list[Offer]]:
        """For each place where a pool may add a node that suits the pod, the sizes that would do."""
        supply, key = self.supply, (_template_id(pod), strict)
        if key not in self._places:
            needs = needs_of(pod, self._state.minor)
            offers = (o for o in supply.offers(pod) if o.pool.karpenter or not strict)
            suited = (o for o in offers if not exclusion(o.node, pod) and self.holds(o, needs))
            usable = (o for o in suited if not supply.is_lost(o.node))
            places = grouped(usable, lambda offer: (offer.pool, offer.place)).values()
            self._places[key] = [sorted(sizes, key=lambda each: each.size) for sizes in places]
        found = {}
        for index, sizes in enumerate(self._places[key]):
            first = next(filter(self.is_allowed, sizes), None)
            if first and (uid_of(pod), str(first.pool), first.place, expected) not in self._refused:
                rest = sizes[sizes.index(first) :]
                found[f"(offer {index})"] = [each for each in rest if each.basis == first.basis]
        return found

    def _suppose(self, pod: Obj, node: str) -> None:
        """From now on, the filters see the pod on that node."""
        self._supposed.append(pod | {"spec": pod["spec"] | {"nodeName": node}})
        if required_terms(pod, "podAntiAffinity"):
            self._repelling.append(self._supposed[-1])

    def _use_existing(self, pod: Obj, needs: Counter[str], rejected: Set[str]) -> str | None:
        """Once others are on new nodes, a spread constraint or an affinity may open an old one."""
        for name, node in self._state.nodes.items() if self._new and _has_other_rules(pod) else ():
            if name not in rejected and not exclusion(node, pod):
                total = self._taken.get(name, Counter()) + needs
                if all(value <= self._state.usage[name].free(r) for r, value in total.items()):
                    self._taken[name] = total
                    return name
        return None

    def _use_planned(self, pod: Obj, needs: Counter[str], rejected: Set[str]) -> str | None:
        """Put the pod on the first planned node that holds it, if need be in a larger size."""
        for name, node in self._new.items():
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
        crowd = 0 if pool.karpenter else self._zones[pool][zone_of(offer.node)]
        return -pool.weight, *offer.size, crowd

    def _add(self, node: NewNode) -> str:
        self._new[name := f"(new {len(self._new)})"] = node
        self.totals[node.offer.pool] += node.offer.capacity
        self._zones[node.offer.pool][zone_of(node.offer.node)] += 1
        return name

    def _place(self, pod: Obj, *, strict: bool) -> str | None:
        """The node for the pod: one that exists, else a planned one, else a further one.

        Karpenter's first try is `strict`: a domain that has no node yet counts for the pod's rules.
        """
        needs, fresh = needs_of(pod, self._state.minor), self._fresh(pod, strict=strict)
        if strict and not fresh:
            return None
        rejected = self._rejected(pod, fresh if strict else {})
        name = self._use_existing(pod, needs, rejected) or self._use_planned(pod, needs, rejected)
        if name or not fresh:
            return name
        if not strict:
            rejected = self._rejected(pod, fresh)
        options = (sizes for name, sizes in fresh.items() if name not in rejected)
        best = min(options, key=self._preference, default=None)
        return self._add(NewNode(best, [pod], needs)) if best else None

    def plan(self, pods: Iterable[Obj]) -> list[NewNode]:
        """The nodes for these pods. If our model sees none that helps, those that it doubts."""

        def urgency(pod: Obj) -> tuple[int, int, int]:
            needs = needs_of(pod, self._state.minor)
            return -priority_of(pod), -needs["cpu"], -needs["memory"]

        has_karpenter = any(pool.karpenter for pool in self.supply.pools)
        # Pods with volumes of their own each need an answer of their own.
        alike = grouped(pods, lambda pod: (_template_id(pod), *claims_of(pod))).values()
        groups = sorted(alike, key=lambda group: urgency(group[0]))
        for group in groups:
            for pod in group:
                name = None
                if has_karpenter:
                    name = self._place(with_hard_preferences(pod), strict=True)
                if not (name := name or self._place(pod, strict=False)):
                    break
                self._suppose(pod, name)
        if not self._new:
            self._add_doubtful(groups)
        return list(self._new.values())

    def _add_doubtful(self, groups: Iterable[list[Obj]]) -> None:
        """One node in each place that suits a pod's labels and size, in case our filters err."""
        places: dict[object, NewNode] = {}
        for group in groups:
            for sizes in self._fresh(group[0], strict=False, expected=False).values():
                key = sizes[0].pool, sizes[0].place, sizes[0].size
                if key not in places and self.is_allowed(sizes[0]):
                    self._add(places.setdefault(key, NewNode(sizes, expected=False)))
                if key in places:
                    places[key].pods += group
