"""The smallest sets of a pod's filters that no node meets together."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import combinations

from .._model.labels import is_control_plane
from .._model.podspec import priority_of
from .filters import devices, node_affinity, pod_affinity, resources, topology_spread, volumes
from .filters.base import Filter
from .filters.taints import states, untolerated
from .subject import Subject

_EXHAUSTIVE = 16  # filters, up to which all pairs and triples are tried
_MAX_ROUNDS = 12


@dataclass
class Conflict:
    """Filters that together reject all these nodes, and the node that comes nearest to passing."""

    filters: list[Filter]  # those with `comes_first`, and the fewest others that it takes
    nodes: list[str]
    nearest: str

    @property
    def blamed(self) -> list[Filter]:
        """The filters that reject the nearest node."""
        return [each for each in self.filters if self.nearest in each.rejected]

    def alone(self, rule: Filter) -> list[str]:
        """The nodes that nothing else in the conflict shuts out."""
        return left_by((each for each in self.filters if each is not rule), self.nodes)


def left_by(filters: Iterable[Filter], nodes: Iterable[str]) -> list[str]:
    """The nodes that pass all these filters."""
    rejected = set[str]().union(*(each.rejected for each in filters))
    return [node for node in nodes if node not in rejected]


def smallest(filters: Sequence[Filter], nodes: Sequence[str]) -> list[Filter]:
    """The fewest filters that together shut out all the nodes, given that all of them do."""
    useful = [each for each in filters if not each.rejected.isdisjoint(nodes)]
    for size in (1, 2, 3) if len(useful) <= _EXHAUSTIVE else (1,):
        for chosen in combinations(useful, size):
            if not left_by(chosen, nodes):
                return list(chosen)
    for rule in useful[::-1]:
        if not left_by(rest := [each for each in useful if each is not rule], nodes):
            useful = rest
    return useful


def _conflict(filters: Sequence[Filter], nodes: list[str], later: Sequence[Filter]) -> Conflict:
    def distance(node: str) -> tuple[bool, int, float]:
        gaps = [each.gap(node) for each in (*filters, *later) if node in each.rejected]
        return max(gaps) > 1, len(gaps), sum(gaps)

    chosen: list[Filter] = []
    for rule in (each for each in filters if each.comes_first):
        if not rule.rejected.isdisjoint(left_by(chosen, nodes)):
            chosen.append(rule)
    if left := left_by(chosen, nodes):
        chosen += smallest(filters, left)
    return Conflict(chosen, nodes, min(nodes, key=distance))


def relaxed(subject: Subject, filters: Iterable[Filter]) -> Subject:
    """The subject without these requirements, or with their typos mended."""
    spec = deepcopy(subject.spec)
    for rule in filters:
        rule.relax(spec)
    return subject.with_spec(spec)


def _static_filters(subject: Subject) -> tuple[list[Filter], list[str]]:
    """What decides whether a node is a candidate, and the nodes that are worth a thought."""
    nodes = subject.state.nodes
    required = [*node_affinity.labels(subject), *resources.offers(subject)]
    taints = list(untolerated(subject))
    tolerated = set(left_by(taints, nodes))
    workers = [name for name in nodes if not is_control_plane(nodes[name]) or name in tolerated]
    # The control plane counts only for a pod that asks for it.
    asks = not left_by(required, workers) and left_by(required, nodes)
    return required + taints, list(nodes) if asks or not workers else workers


def _dynamic_filters(subject: Subject, *, preempting: bool) -> Iterator[Filter]:
    """The filters that depend on other pods or on the nodes' state, in the order of a cause."""
    state, own = subject.state, priority_of(subject.pod)
    yield from states(subject)
    yield from volumes.claims(subject)
    yield from devices.claims(subject)
    yield from topology_spread.constraints(subject)
    yield from pod_affinity.affinities(subject)
    staying = [pod for pod in state.placed if priority_of(pod) >= own]
    may = preempting and subject.spec.get("preemptionPolicy") != "Never"
    if clears := may and len(staying) < len(state.placed):
        subject = subject.on(state.with_pods(staying))
    for rule in (*pod_affinity.anti_affinities(subject), *resources.fit(subject)):
        if clears:
            rule.can_probe, rule.preempting = False, True  # a probe displaces nobody
        yield rule


@dataclass
class Analysis:
    """All of a pod's conflicts. Each is found with the blamed filters of earlier ones relaxed."""

    subject: Subject  # without the blamed filters of `unmatched`
    unmatched: list[Conflict] = field(default_factory=list)  # no node is a candidate
    unfit: list[Conflict] = field(default_factory=list)  # no candidate has a place
    static: list[Filter] = field(default_factory=list)
    dynamic: list[Filter] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)

    @property
    def candidates(self) -> list[str]:
        """The nodes that pass the static filters."""
        return left_by(self.static, self.nodes)

    @property
    def conflicts(self) -> list[Conflict]:
        """All of them, in the order in which they were found."""
        return self.unmatched + self.unfit


def eligibility(subject: Subject) -> Analysis:
    """The conflicts among the filters that do not depend on other pods or on the nodes' state."""
    found = Analysis(subject)
    for _ in range(_MAX_ROUNDS):
        found.static, found.nodes = _static_filters(found.subject)
        if found.candidates:
            break
        conflict = _conflict(found.static, found.nodes, list(resources.fit(found.subject)))
        found.unmatched.append(conflict)
        found.subject = relaxed(found.subject, conflict.blamed)
    return found


def analyse(subject: Subject, *, preempting: bool = True) -> Analysis:
    """All conflicts. With `preempting`, pods of lower priority are taken to make way."""
    found = eligibility(subject)
    filters = found.dynamic = list(_dynamic_filters(found.subject, preempting=preempting))
    nodes = found.candidates
    while nodes and not left_by(filters, nodes):
        found.unfit.append(conflict := _conflict(filters, nodes, ()))
        filters = [each for each in filters if each not in conflict.blamed]
    if not found.conflicts and any(each.preempting for each in filters):
        return analyse(subject, preempting=False)  # the profile may have no preemption
    return found
