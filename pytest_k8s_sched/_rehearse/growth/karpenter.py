"""Karpenter's NodePool, which makes each node to the measure of its pods."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import ClassVar, NamedTuple

from ..._explain.proposals import Path
from ..._model.labels import HOSTNAME, LEGACY_REGION, POOL, REGION, ZONE, domain_of, meets, zone_of
from ..._model.nodes import mirrored
from ..._model.podspec import PREFERRED, REQUIRED, constraints_of, node_terms, required_terms
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, dig, grouped, labels_of, name_of
from ..._providers.embedded import node_specs
from .pools import Basis, GrowingPool, Offer, Site
from .shapes import shapes, trait_of

NODE_POOL = "karpenter.sh/nodepool"
_CAPACITY_TYPE = "karpenter.sh/capacity-type"
# What a node can have of these, the one that Karpenter would choose first.
_CHOICES = {
    _CAPACITY_TYPE: ("spot", "on-demand", "reserved"),
    "kubernetes.io/arch": ("amd64", "arm64"),
    "kubernetes.io/os": ("linux", "windows"),
}
# The labels that its cloud providers set, which a pod may ask for though no NodePool names them.
_CLOUD_LABELS = (
    *("karpenter.k8s.", "karpenter.azure.com/", "kubernetes.azure.com/sku-", "topology.k8s.aws/"),
    *("eks.amazonaws.com/instance-", "eks.amazonaws.com/compute-type", REGION),
    *("node.kubernetes.io/instance-type", "node.kubernetes.io/windows-build"),
)
_ALIASES = {
    **{f"beta.{key}": key for key in ("kubernetes.io/arch", "kubernetes.io/os")},
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    LEGACY_REGION: REGION,
}
_PLACE_LABELS = ("topology.", "failure-domain.")
_ANY_VALUE = "any"
_MAX_PLACES = 64


def usual_key(key: str) -> str:
    """Karpenter reads old labels, and the zone labels of CSI drivers, as the usual ones."""
    is_zone = key.startswith(_PLACE_LABELS) and key.endswith("/zone")
    return ZONE if is_zone else _ALIASES.get(key, key)


def as_requirements(labels: dict[str, str] | None) -> list[Obj]:
    """Labels, or a nodeSelector, in the form of requirements."""
    return [{"key": k, "operator": "In", "values": [v]} for k, v in (labels or {}).items()]


class _Requirements(dict[str, list[Obj]]):
    """Requirements on a node's labels, by their `usual_key`."""

    def __init__(self, rules: Iterable[Obj]) -> None:
        super().__init__(grouped(rules, lambda rule: usual_key(rule["key"])))

    def allow(self, key: str, value: str | None) -> bool:
        """Whether that label may have that value. None stands for a missing label."""
        rules = self.get(key, ())
        return all(meets(rule, {} if value is None else {rule["key"]: value}) for rule in rules)

    def named(self, key: str) -> Iterator[str]:
        """The values that they list for that label, and those just inside their bounds."""
        for rule in self.get(key, ()):
            if rule["operator"] == "In":
                yield from rule["values"]
            elif rule["operator"] in ("Gt", "Lt") and rule["values"][0].isdecimal():
                yield str(int(rule["values"][0]) + (1 if rule["operator"] == "Gt" else -1))


def topology_keys(pod: Obj) -> list[str]:
    """The labels other than the hostname whose values matter to the pod's rules on other pods."""
    terms = (*required_terms(pod, "podAffinity"), *required_terms(pod, "podAntiAffinity"))
    return sorted({rule["topologyKey"] for rule in (*constraints_of(pod), *terms)} - {HOSTNAME})


def with_hard_preferences(pod: Obj) -> Obj:
    """The pod with its preferences as requirements, which is how Karpenter first tries it."""
    spec = deepcopy(pod["spec"])
    for constraint in spec.get("topologySpreadConstraints") or ():
        constraint["whenUnsatisfiable"] = "DoNotSchedule"
    for kind, rules in (spec.get("affinity") or {}).items():
        preferred = rules.pop(PREFERRED, None) or []
        if kind != "nodeAffinity":
            terms = [each["podAffinityTerm"] for each in preferred]
            rules[REQUIRED] = (rules.get(REQUIRED) or []) + terms
        elif preferred:
            first = max(preferred, key=lambda each: each["weight"])["preference"]
            terms = node_terms({"spec": spec}) or [{}]
            for term, (part, more) in product(terms, first.items()):
                term[part] = (term.get(part) or []) + more
            rules[REQUIRED] = {"nodeSelectorTerms": terms}
    return pod | {"spec": spec}


@dataclass(frozen=True, eq=False)
class NodePool(GrowingPool):
    """A NodePool. Its `startupTaints` are left out, since a DaemonSet is meant to remove them."""

    karpenter: ClassVar[bool] = True
    requirements: Sequence[Obj] = ()  # with its labels
    taints: Sequence[Obj] = ()
    is_static: bool = False  # it has `replicas`

    def path_of(self, limit: str) -> Path:
        """A static NodePool is limited by its replicas."""
        return ("spec", "replicas") if self.is_static else ("spec", "limits", limit)

    def owns(self, node: Obj) -> bool:
        """Whether the node has its label."""
        return labels_of(node).get(NODE_POOL) == self.name

    def fallback_for(self, offer: Offer) -> Offer | None:
        """The same node on demand, if its requirements allow that."""
        labels = labels_of(offer.node) | {_CAPACITY_TYPE: "on-demand"}
        is_allowed = _Requirements(self.requirements).allow(_CAPACITY_TYPE, "on-demand")
        if labels == labels_of(offer.node) or not is_allowed:
            return None
        node = offer.node | {"metadata": offer.node["metadata"] | {"labels": labels}}
        return replace(offer, node=node, place=f"{offer.place} on-demand")

    def offers(self, pod: Obj, site: Site) -> Iterator[Offer]:
        """Each size in each place, for each term of the pod's node affinity."""
        for term in node_terms(pod) or [{}]:
            yield from _NodeClaim(self, pod, term, site).offers()


class _Size(NamedTuple):
    """A size of node, with the labels that tell of it."""

    status: Obj  # its capacity and allocatable
    labels: dict[str, str]
    basis: Basis
    model: str  # as in an Offer


class _NodeClaim:
    """What a NodePool allows, and what a pod asks for with one term of its node affinity."""

    def __init__(self, pool: NodePool, pod: Obj, term: Obj, site: Site) -> None:
        self._pool, self._pod, self._site = pool, pod, site
        self._members = list(filter(pool.owns, site.nodes))
        self._own = _Requirements([*pool.requirements, *as_requirements({NODE_POOL: pool.name})])
        selector = as_requirements(dig(pod, "spec", "nodeSelector"))
        self._asked = _Requirements([*selector, *(term.get("matchExpressions") or ())])

    def _values(self, key: str) -> list[str | None]:
        """The values that a node may have for a label: those that the pod asks for, if any is."""
        own, asked = self._own, self._asked
        nodes = self._site.nodes if key == REGION else self._members
        seen = sorted(filter(None, {domain_of(node, key) for node in nodes}))
        known: list[str | None]
        if key in _CHOICES:
            known = [*seen, *_CHOICES[key]]
        elif key == ZONE:
            known = [*own.named(key), *self._site.zones]
        elif key in own or key.startswith(_CLOUD_LABELS):
            known = [*seen, *own.named(key), *asked.named(key), None]
            if key in own or key in asked:
                known.append(_ANY_VALUE)
        else:  # Karpenter knows no other label
            known = [None]
        allowed = [value for value in dict.fromkeys(known) if own.allow(key, value)]
        return [value for value in allowed if asked.allow(key, value)] or allowed

    def _places(self) -> Iterator[dict[str, str]]:
        """The labels that do not depend on size: one set for each domain that matters to the pod."""
        own, asked, spread = self._own, self._asked, set(topology_keys(self._pod))
        written = {rule["key"] for rules in (*own.values(), *asked.values()) for rule in rules}
        varied = {ZONE, *map(usual_key, spread)}
        keys = sorted(key for key in {*_CHOICES, *own, *asked, *varied} if not trait_of(key))
        choices = (self._values(key) if key in varied else self._values(key)[:1] for key in keys)
        neighbours = {zone_of(node): labels_of(node) for node in self._site.nodes}
        for values in islice(product(*choices), _MAX_PLACES):
            chosen = dict(zip(keys, values, strict=True))
            chosen |= {key: chosen.get(usual_key(key)) for key in written | spread}
            near = neighbours.get(chosen[ZONE], {}).items()
            labels = {key: value for key, value in near if key.startswith(_PLACE_LABELS)}
            yield labels | {key: value for key, value in chosen.items() if value is not None}

    def _is_made_up(self, place: dict[str, str]) -> bool:
        """Whether a label of the cloud's has a value that only the pod names."""
        for key in self._asked.keys() & place.keys():
            shown = [*self._own.named(key), *(labels_of(n).get(key) for n in self._site.nodes)]
            if key.startswith(_CLOUD_LABELS) and place[key] not in shown:
                return True
        return False

    def _member_sizes(self) -> Iterator[_Size]:
        """The sizes of the nodes that the NodePool has, as far as it may still make them."""
        for node, *_ in grouped(self._members, lambda n: repr(n["status"]["capacity"])).values():
            labels = {
                key: value
                for key, value in labels_of(node).items()
                if key.startswith((*_CLOUD_LABELS, POOL)) and not key.startswith(_PLACE_LABELS)
            }
            if all(self._own.allow(key, labels[key]) for key in filter(trait_of, labels)):
                status = {part: node["status"][part] for part in ("capacity", "allocatable")}
                yield _Size(status, labels, Basis.INPUT, name_of(node))

    def _shape_sizes(self) -> Iterator[_Size]:
        """The shapes that the NodePool allows, each with the labels that suit the pod best."""
        own, asked = self._own, self._asked
        traits = {key: trait for key in (*own, *asked) if (trait := trait_of(key))}
        values = {key: [*own.named(key), *asked.named(key)] for key in traits}
        for key in (key for key in traits if traits[key] == "type"):  # its nodes show these sizes
            shown = {labels_of(node).get(key) for node in self._members}
            values[key] = [value for value in values[key] if value not in shown]
        needs = pod_requests(self._pod, self._site.minor)
        model = name_of(self._members[0]) if self._members else ""
        for shape in shapes({traits[key]: values[key] for key in traits}, needs):
            labels, extras = {}, shape.extras(needs)
            basis = Basis.ORDINARY if shape.is_ordinary and not extras else Basis.GUESS
            for key, trait in traits.items():
                fits = {v: shape.has(trait, v) for v in (shape.value(trait), *values[key])}
                if not (allowed := [v for v in fits if fits[v] is not False and own.allow(key, v)]):
                    break
                value = min(allowed, key=lambda v: (not asked.allow(key, v), not fits[v]))
                labels[key] = value or _ANY_VALUE
                basis = basis if fits[value] else Basis.GUESS
            else:
                yield _Size(shape.status(extras), labels, basis, model)

    def offers(self) -> Iterator[Offer]:
        """Each size in each place."""
        pool, sizes = self._pool, [*self._member_sizes(), *self._shape_sizes()]
        plain = node_specs.node(f"{pool.name}-template", 0, self._site.version)
        for place in self._places():
            best = Basis.GUESS if self._is_made_up(place) else Basis.INPUT
            for status, size_labels, basis, model in sizes:
                labels = mirrored(labels_of(plain) | size_labels | place)
                labels |= {old: labels[new] for old, new in _ALIASES.items() if new in labels}
                node = plain | {
                    "metadata": plain["metadata"] | {"labels": labels},
                    "spec": {"taints": list(pool.taints)},
                    "status": plain["status"] | status,
                }
                yield Offer(pool, node, repr(sorted(place.items())), max(basis, best), model)
