"""Levers for a pod that has no place, whatever the reason: more nodes, or fewer pods."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._model.feasibility import exclusion, taints_of
from ..._model.labels import HOSTNAME, ZONE
from ..._model.messages import Reason, mentions
from ..._model.nodes import UNREACHABLE
from ..._model.pods import is_active, is_tied_to_node, node_of
from ..._model.podspec import host_ports, pinned_node, required_terms
from ..._model.resources.quantity import amount
from ..._model.resources.requests import pod_requests
from ..._model.state import ClusterState
from ..._objects import Obj, labels_of, name_of
from ..amounts import exact, is_bytes, is_special
from ..conflicts import analyse, eligibility, left_by
from ..filters.node_affinity import NodeLabel
from ..filters.pod_affinity import matches
from ..filters.resources import requests_of
from ..proposals import COMMAND, Edit, NewNodes, Proposal, Ref
from ..subject import Subject
from .table import Levers, capacity, last_resort, setting

NODES = "Nodes cost money."
FEWER = "That is as many as fit, and fewer than were wanted."
_MAX_PODS = 1000  # that new nodes are to take; more is a mistake, or a case for `size`
_MAX_UNITS = {"cpu": 256, "memory": 4096}  # cores and Gi of the largest machines

# For an upgrade in which a pod has no place.
SURGE = setting(
    "Each pool has one more node while the upgrade lasts.",
    Edit(Ref(COMMAND, "", ""), ("--surge",), 1),
)


def larger(resource: str, needed: int) -> str | None:
    """The usual size of a node that has that much, and some to spare. None if there is none."""
    if resource != "cpu" and not is_bytes(resource):
        return str(needed)
    unit = 1000 if resource == "cpu" else 1024**3
    units = 1 << (needed // unit).bit_length()
    return str(exact(resource, units * unit)) if units <= _MAX_UNITS.get(resource, units) else None


def _needs(state: ClusterState, pod: Obj) -> Counter[str]:
    return Counter(pod_requests(pod, state.minor)) + Counter(pods=1)


def _room(state: ClusterState, new: NewNodes) -> Counter[str]:
    """What one of the nodes has free once its daemons run."""
    like = name_of(new.like)
    room = Counter(state.usage[like].allocatable | {r: amount(r, v) for r, v in new.sizes.items()})
    for pod in filter(is_tied_to_node, state.pods_by_node[like]):
        room.subtract(_needs(state, pod))
    return room


def _possible_nodes(subject: Subject) -> Iterator[NewNodes]:
    """One new node for each sort that there is, with the size and labels that the pod lacks."""
    state, found = subject.state, eligibility(subject)
    rules = [rule for each in found.unmatched for rule in each.filters]
    taints = ((name, taint) for name, node in state.nodes.items() for taint in taints_of(node))
    lost = {name for name, taint in taints if taint["key"] == UNREACHABLE["key"]}
    zones = state.domains(ZONE, state.nodes.keys() - lost)

    def sort(name: str) -> object:
        sizes = state.usage[name].allocatable
        passes = tuple(name in rule.rejected for rule in (*rules, *found.static))
        return state.domain(name, ZONE), sizes.get("cpu"), sizes.get("memory", 0) >> 30, passes

    for name in {sort(name): name for name in reversed(found.nodes)}.values():
        labels = {
            rule.key: (rule.rule.get("values") or ["true"])[0]
            for rule in rules
            if isinstance(rule, NodeLabel) and name in rule.rejected and rule.key != HOSTNAME
            if rule.rule["operator"] in ("In", "Exists")
        }
        room, has, sizes = _room(state, NewNodes(state.nodes[name], 1)), state.usage[name], {}
        for resource, wanted in requests_of(subject).items():
            needed = wanted + has.allocatable.get(resource, 0) - room[resource]
            if wanted > room[resource] and (size := larger(resource, needed)):
                sizes[resource] = size
        new = NewNodes(state.nodes[name], 1, sizes, labels)
        if state.in_trial and state.domain(name, ZONE) not in (None, *zones):  # that zone is lost
            yield from (replace(new, labels=labels | {ZONE: zone}) for zone in zones)
        else:
            yield new


def _taking(subject: Subject, offers: Sequence[NewNodes]) -> list[NewNodes]:
    """Those that would take the pod, by our model of the scheduler's filters."""
    state, named = subject.state, {f"new/{index}": each for index, each in enumerate(offers)}
    nodes = {**state.nodes, **{name: new.node(name) for name, new in named.items()}}
    daemons = [
        pod | {"spec": pod["spec"] | {"nodeName": name}}
        for name, new in named.items()
        for pod in filter(is_tied_to_node, state.pods_by_node[name_of(new.like)])
    ]
    supposed = replace(state, nodes=nodes, pods=[*state.pods, *daemons])
    found = analyse(subject.on(supposed), preempting=False)
    passing = () if found.unmatched else left_by(found.dynamic, found.candidates)
    return [named[name] for name in passing if name in named]


def _count(subject: Subject, new: NewNodes) -> int:
    """How many of them its missing pods fill, with the others that wait for room."""
    state, pod, room, node = subject.state, subject.pod, _room(subject.state, new), new.node("new")
    terms = required_terms(pod, "podAntiAffinity")
    one_each = any(
        term["topologyKey"] == HOSTNAME and matches(state, term, pod, pod) for term in terms
    )
    own = Counter(requests_of(subject)) + Counter(pods=1)
    waiting = [
        _needs(state, other)
        for other in state.pods
        if not node_of(other) and is_active(other) and state.workload_of(other) != subject.workload
        if mentions(state.message_for(other), Reason.RESOURCES) and not exclusion(node, other)
    ][:_MAX_PODS]
    nodes: list[Counter[str]] = []
    if one_each or any(host_ports(pod)):
        nodes = [room - own for _ in range(subject.missing)]
    else:
        waiting += [own] * subject.missing
    room = +room
    for needs in sorted(waiting, key=lambda each: (-each["cpu"], -each["memory"])):
        if needs <= room:
            if not (fitting := [free for free in nodes if needs <= free]):
                nodes += (fitting := [room.copy()])
            fitting[0].subtract(needs)
    return len(nodes)


def _more_nodes(subject: Subject) -> Levers:
    state, wanted = subject.state, requests_of(subject)

    def rank(new: NewNodes) -> tuple[object, ...]:
        sizes = state.usage[name_of(new.like)].allocatable
        wasted = any(is_special(r) and value and r not in wanted for r, value in sizes.items())
        return len(new.labels), len(new.sizes), wasted, -sizes.get("cpu", 0), name_of(new.like)

    if taking := _taking(subject, list(_possible_nodes(subject))):
        best = min(taking, key=rank)
        alike = (new for new in taking if (new.sizes, new.labels) == (best.sizes, best.labels))
        zones = {labels_of(new.node("new")).get(ZONE, "") for new in alike}
        anywhere = zones >= set(state.domains(ZONE, state.nodes))
        new = replace(best, count=_count(subject, best), zones=() if anywhere else sorted(zones))
        proposal = capacity(NODES, new)
        if new.labels.keys() - {ZONE}:
            proposal += Proposal(remarks=("Labelling a node that suits the pods does as well.",))
        yield proposal


def no_place(subject: Subject) -> Levers:
    """A pod has no place, whichever filters are to blame."""
    is_pinned = subject.ref.kind == "DaemonSet" or pinned_node(subject.pod)
    if not is_pinned and subject.missing <= _MAX_PODS:
        yield from _more_nodes(subject)
    settled = not (subject.is_rolling or subject.state.in_trial)
    if settled and 0 < len(subject.running) < (subject.replicas or 0):
        yield last_resort(FEWER, subject.set("replicas", to=len(subject.running)))
