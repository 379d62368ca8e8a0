"""Karpenter's NodePool, which makes each node to the measure of its pods."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import ClassVar

from ..._explain.proposals import Path
from ..._model.labels import HOSTNAME, LEGACY_REGION, POOL, REGION, ZONE, domain_of, meets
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

Rules = dict[str, list[Obj]]  # requirements, by their key


def usual_key(key: str) -> str:
    """Karpenter reads old labels, and the zone labels of CSI drivers, as the usual ones."""
    is_zone = key.startswith(_PLACE_LABELS) and key.endswith("/zone")
    return ZONE if is_zone else _ALIASES.get(key, key)


def _by_key(rules: Iterable[Obj]) -> Rules:
    return grouped(rules, lambda rule: usual_key(rule["key"]))


def as_requirements(labels: dict[str, str] | None) -> list[Obj]:
    """Labels, or a nodeSelector, in the form of requirements."""
    return [{"key": k, "operator": "In", "values": [v]} for k, v in (labels or {}).items()]


def _allows(rules: Iterable[Obj], value: str | None) -> bool:
    return all(meets(rule, {} if value is None else {rule["key"]: value}) for rule in rules)


def _named(rules: Iterable[Obj]) -> Iterator[str]:
    """Values that may meet the rules."""
    for rule in rules:
        if rule["operator"] == "In":
            yield from rule["values"]
        elif rule["operator"] in ("Gt", "Lt") and rule["values"][0].isdecimal():
            yield str(int(rule["values"][0]) + (1 if rule["operator"] == "Gt" else -1))


def topology_keys(pod: Obj) -> list[str]:
    """The labels other than the hostname whose values matter to the pod's rules on other pods."""
    terms = (*required_terms(pod, "podAffinity"), *required_terms(pod, "podAntiAffinity"))
    return sorted({rule["topologyKey"] for rule in (*constraints_of(pod), *terms)} - {HOSTNAME})


def insisting(pod: Obj) -> Obj:
    """The pod with its preferences as requirements, which is how Karpenter first tries it."""
    spec = deepcopy(pod["spec"])
    for constraint in spec.get("topologySpreadConstraints") or ():
        constraint["whenUnsatisfiable"] = "DoNotSchedule"
    for kind, rules in (spec.get("affinity") or {}).items():
        wishes = rules.pop(PREFERRED, None) or []
        if kind != "nodeAffinity":
            rules[REQUIRED] = (rules.get(REQUIRED) or []) + [w["podAffinityTerm"] for w in wishes]
        elif wishes:
            first = max(wishes, key=lambda wish: wish["weight"])["preference"]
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
        return ("spec", "replicas") if self.is_static else ("spec", "limits", limit)

    def owns(self, node: Obj) -> bool:
        return labels_of(node).get(NODE_POOL) == self.name

    def fallback_for(self, offer: Offer) -> Offer | None:
        labels, rules = labels_of(offer.node), _by_key(self.requirements).get(_CAPACITY_TYPE, ())
        if labels.get(_CAPACITY_TYPE) == "on-demand" or not _allows(rules, "on-demand"):
            return None
        metadata = offer.node["metadata"] | {"labels": labels | {_CAPACITY_TYPE: "on-demand"}}
        node = offer.node | {"metadata": metadata}
        return replace(offer, node=node, place=f"{offer.place} on-demand")

    def _values(self, key: str, own: Rules, asked: Rules, site: Site) -> list[str | None]:
        """The values that a node may have for a label: those that the pod asks for, if any is."""
        ours, theirs = own.get(key, []), asked.get(key, [])
        nodes = site.nodes if key == REGION else filter(self.owns, site.nodes)
        seen = sorted(filter(None, {domain_of(node, key) for node in nodes}))
        known: list[str | None]
        if key in _CHOICES:
            known = [*seen, *_CHOICES[key]]
        elif key == ZONE:
            known = [*_named(ours), *site.zones]
        elif ours or key.startswith(_CLOUD_LABELS):
            known = [*seen, *_named(ours), *_named(theirs), None, _ANY_VALUE]
        else:  # Karpenter knows no other label
            known = [None]
        allowed = [value for value in dict.fromkeys(known) if _allows(ours, value)]
        allowed = [value for value in allowed if value != _ANY_VALUE or ours or theirs]
        return [value for value in allowed if _allows(theirs, value)] or allowed

    def _places(self, pod: Obj, own: Rules, asked: Rules, site: Site) -> Iterator[dict[str, str]]:
        """The labels that do not depend on size: one set for each domain that matters to the pod."""
        spread = set(topology_keys(pod))
        written = {rule["key"] for rules in (*own.values(), *asked.values()) for rule in rules}
        varied = {ZONE, *map(usual_key, spread)}
        keys = sorted(k for k in {*_CHOICES, *own, *asked, *varied} if not trait_of(k))
        choices = (self._values(k, own, asked, site)[: None if k in varied else 1] for k in keys)
        neighbours = {domain_of(node, ZONE): labels_of(node) for node in site.nodes}
        for values in islice(product(*choices), _MAX_PLACES):
            chosen = dict(zip(keys, values, strict=True))
            chosen |= {key: chosen.get(usual_key(key)) for key in written | spread}
            near = neighbours.get(chosen[ZONE], {}).items()
            labels = {key: value for key, value in near if key.startswith(_PLACE_LABELS)}
            yield labels | {key: value for key, value in chosen.items() if value is not None}

    def _is_made_up(self, labels: dict[str, str], own: Rules, asked: Rules, site: Site) -> bool:
        """Whether a label of the cloud's has a value that only the pod names."""

        def is_shown(key: str) -> bool:
            nodes = (labels_of(node).get(key) for node in site.nodes)
            return labels[key] in (*_named(own.get(key, ())), *nodes)

        return not all(is_shown(k) for k in asked if k in labels and k.startswith(_CLOUD_LABELS))

    def _own_sizes(self, own: Rules, site: Site) -> Iterator[tuple[Obj, dict[str, str], str]]:
        """The status, labels and name of one node of each size that it has, and may still make."""
        members = grouped(filter(self.owns, site.nodes), lambda n: repr(n["status"]["capacity"]))
        for node, *_ in members.values():
            labels = {
                key: value
                for key, value in labels_of(node).items()
                if key.startswith((*_CLOUD_LABELS, POOL)) and not key.startswith(_PLACE_LABELS)
            }
            if all(_allows(own.get(key, ()), labels[key]) for key in filter(trait_of, labels)):
                sizes = {part: node["status"][part] for part in ("capacity", "allocatable")}
                yield sizes, labels, name_of(node)

    def _other_sizes(
        self, pod: Obj, own: Rules, asked: Rules, site: Site
    ) -> Iterator[tuple[Obj, dict[str, str], Basis]]:
        """The status, labels and basis of each shape that its requirements allow."""
        traits = {key: trait for key in (*own, *asked) if (trait := trait_of(key))}
        values = {key: [*_named(own.get(key, ())), *_named(asked.get(key, ()))] for key in traits}
        for key in (key for key in traits if traits[key] == "type"):  # its nodes show these sizes
            shown = {labels_of(node).get(key) for node in site.nodes if self.owns(node)}
            values[key] = [value for value in values[key] if value not in shown]
        needs = pod_requests(pod, int(site.version.split(".")[1]))
        for shape in shapes({traits[key]: values[key] for key in traits}, needs):
            labels, is_sure = {}, shape.is_ordinary
            for key, trait in traits.items():
                fits = {v: shape.has(trait, v) for v in (shape.value(trait), *values[key])}
                allowed = [v for v in fits if fits[v] is not False and _allows(own.get(key, ()), v)]
                if not allowed:
                    break
                value = min(
                    allowed, key=lambda v: (not _allows(asked.get(key, ()), v), not fits[v])
                )
                labels[key], is_sure = value or _ANY_VALUE, is_sure and bool(fits[value])
            else:
                capacity, allocatable, is_made_up = shape.resources(needs)
                basis = Basis.ORDINARY if is_sure and not is_made_up else Basis.GUESS
                yield {"capacity": capacity, "allocatable": allocatable}, labels, basis

    def offers(self, pod: Obj, site: Site) -> Iterator[Offer]:
        own = _by_key([*self.requirements, *as_requirements({NODE_POOL: self.name})])
        plain = node_specs.node(f"{self.name}-template", 0, site.version)
        member = next((name_of(node) for node in site.nodes if self.owns(node)), "")
        known = [(*each, Basis.INPUT) for each in self._own_sizes(own, site)]
        for term in node_terms(pod) or [{}]:
            selector = as_requirements(dig(pod, "spec", "nodeSelector"))
            asked = _by_key([*selector, *(term.get("matchExpressions") or ())])
            others = self._other_sizes(pod, own, asked, site)
            sizes = known + [(status, labels, member, basis) for status, labels, basis in others]
            for place in self._places(pod, own, asked, site):
                least = Basis.GUESS if self._is_made_up(place, own, asked, site) else Basis.INPUT
                for status, labels, model, basis in sizes:
                    labels = mirrored(labels_of(plain) | labels | place)
                    labels |= {old: labels[new] for old, new in _ALIASES.items() if new in labels}
                    node = plain | {
                        "metadata": plain["metadata"] | {"labels": labels},
                        "spec": {"taints": list(self.taints)},
                        "status": plain["status"] | status,
                    }
                    yield Offer(self, node, repr(sorted(place.items())), max(basis, least), model)
