"""The smallest sets of a pod's demands that no node meets together."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import combinations

from ..._model.labels import is_control_plane
from ..demands import devices, neighbours, resources, selection, spreading, volumes
from ..demands.base import Demand
from ..demands.taints import Away, states, untolerated
from ..ground import Subject

_EXHAUSTIVE = 16  # demands, up to which all pairs and triples are tried
_MAX_ROUNDS = 12


@dataclass
class Conflict:
    demands: list[Demand]  # together they shut out all the nodes, and without any one they do not
    nodes: list[str]
    nearest: str

    @property
    def culprits(self) -> list[Demand]:
        return [each for each in self.demands if self.nearest in each.closed]

    def alone(self, demand: Demand) -> list[str]:
        """The nodes that nothing else in the conflict shuts out."""
        return left_by((each for each in self.demands if each is not demand), self.nodes)


def left_by(demands: Iterable[Demand], nodes: Iterable[str]) -> list[str]:
    closed = set[str]().union(*(each.closed for each in demands))
    return [node for node in nodes if node not in closed]


def smallest(demands: Sequence[Demand], nodes: Sequence[str]) -> list[Demand]:
    """The fewest demands that together shut out all the nodes, given that all of them do."""
    useful = [each for each in demands if not each.closed.isdisjoint(nodes)]
    for size in (1, 2, 3) if len(useful) <= _EXHAUSTIVE else (1,):
        for chosen in combinations(useful, size):
            if not left_by(chosen, nodes):
                return list(chosen)
    for demand in useful[::-1]:
        if not left_by(rest := [each for each in useful if each is not demand], nodes):
            useful = rest
    return useful


def _conflict(demands: Sequence[Demand], nodes: list[str], later: Sequence[Demand]) -> Conflict:
    def distance(node: str) -> tuple[bool, int, float]:
        gaps = [each.gap(node) for each in (*demands, *later) if node in each.closed]
        return max(gaps) > 1, len(gaps), sum(gaps)

    # Whatever else is true of a node that is away is beside the point.
    away = [d for d in demands if isinstance(d, Away) and not d.closed.isdisjoint(nodes)]
    present = left_by(away, nodes)
    chosen = away + (smallest(demands, present) if present else [])
    return Conflict(chosen, nodes, min(nodes, key=distance))


def waived(subject: Subject, demands: Iterable[Demand]) -> Subject:
    spec = deepcopy(subject.spec)
    for demand in demands:
        demand.waive(spec)
    return subject.with_spec(spec)


def _standing(subject: Subject) -> tuple[list[Demand], list[str]]:
    """What decides whether a node is a candidate, and the nodes that are worth a thought."""
    nodes = subject.ground.nodes
    wishes = [*selection.labels(subject), *resources.offers(subject)]
    taints = list(untolerated(subject))
    tolerated = set(left_by(taints, nodes))
    workers = [name for name in nodes if not is_control_plane(nodes[name]) or name in tolerated]
    # The control plane counts only for a pod that asks for it.
    asks = not left_by(wishes, workers) and left_by(wishes, nodes)
    return wishes + taints, list(nodes) if asks or not workers else workers


def _passing(subject: Subject, *, preempting: bool) -> Iterator[Demand]:
    """In the order in which they are told."""
    ground, own = subject.ground, subject.spec.get("priority") or 0
    yield from states(subject)
    yield from volumes.claims(subject)
    yield from devices.claims(subject)
    yield from spreading.constraints(subject)
    yield from neighbours.partners(subject)
    staying = [pod for pod in ground.placed if (pod["spec"].get("priority") or 0) >= own]
    may = preempting and subject.spec.get("preemptionPolicy") != "Never"
    if clears := may and len(staying) < len(ground.placed):
        subject = subject.on(ground.supposing(staying))
    for demand in (*neighbours.rivals(subject), *resources.room(subject)):
        if clears:
            demand.askable, demand.preempting = False, True  # a probe displaces nobody
        yield demand


@dataclass
class Analysis:
    """Each conflict is found with the culprits of the earlier ones mended or taken out."""

    subject: Subject  # without the culprits of `barred`
    barred: list[Conflict] = field(default_factory=list)  # no node is a candidate
    crowded: list[Conflict] = field(default_factory=list)  # no candidate has a place
    standing: list[Demand] = field(default_factory=list)
    passing: list[Demand] = field(default_factory=list)
    nodes: list[str] = field(default_factory=list)

    @property
    def candidates(self) -> list[str]:
        return left_by(self.standing, self.nodes)

    @property
    def conflicts(self) -> list[Conflict]:
        return self.barred + self.crowded


def eligibility(subject: Subject) -> Analysis:
    found = Analysis(subject)
    for _ in range(_MAX_ROUNDS):
        found.standing, found.nodes = _standing(found.subject)
        if found.candidates:
            break
        conflict = _conflict(found.standing, found.nodes, list(resources.room(found.subject)))
        found.barred.append(conflict)
        found.subject = waived(found.subject, conflict.culprits)
    return found


def analyse(subject: Subject, *, preempting: bool = True) -> Analysis:
    found = eligibility(subject)
    demands = found.passing = list(_passing(found.subject, preempting=preempting))
    nodes = found.candidates
    while nodes and not left_by(demands, nodes):
        found.crowded.append(conflict := _conflict(demands, nodes, ()))
        demands = [each for each in demands if each not in conflict.culprits]
    if not found.conflicts and any(each.preempting for each in demands):
        return analyse(subject, preempting=False)  # the profile may have no preemption
    return found
