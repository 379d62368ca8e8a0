"""Levers for a pod that finds too little of something on a node: CPU, memory, slots or devices."""

import math
from collections.abc import Iterator
from itertools import product

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.podspec import priority_of
from ..._objects import dig
from .. import amounts
from ..filters.devices import DeviceRequest
from ..filters.resources import PodLimit, ResourceFit, ResourceOffered
from ..proposals import SCHEDULER, Cost, Edit, NewNodes, Ref
from ..subject import Subject
from .nodes import NODES, larger
from .table import Levers, Nodes, against, by_hand, capacity, last_resort, setting, trade_off, typo

LESS = "The pods are promised less than they asked for. Check what they really use."
PACKS = "The scheduler then packs all pods tightly. Many managed clusters do not let you set that."
_PREEMPTS = "It then preempts other pods, which need room elsewhere."


def scoring(subject: Subject, strategy: str) -> Edit:
    """The change to how the pod's scheduler scores a node's free room."""
    profile = Ref(SCHEDULER, "", subject.spec.get("schedulerName") or "default-scheduler")
    return Edit(profile, ("NodeResourcesFit", "scoringStrategy", "type"), strategy)


def _priority(subject: Subject) -> Iterator[Edit]:
    if not priority_of(subject.pod):
        metadata = {"name": f"{subject.ref.name}-first"}
        kind = {**PRIORITY_CLASS.header, "metadata": metadata, "value": 1}
        yield Edit(Ref.to(kind), (), kind)
        yield subject.edit("priorityClassName", to=metadata["name"])


def _packing(rule: ResourceFit) -> Iterator[Edit]:
    yield (edit := scoring(rule.subject, "MostAllocated"))
    if rule.resource not in ("cpu", "memory"):  # only those are scored by default
        weights = {"cpu": 1, "memory": 1, rule.resource: 5}
        scored = [{"name": name, "weight": weight} for name, weight in weights.items()]
        yield Edit(edit.target, (*edit.path[:-1], "resources"), scored)


@against.register
def _not_offered(rule: ResourceOffered, nodes: Nodes) -> Levers:
    subject, edits = rule.subject, []
    for share, side in product(amounts.shares(subject, rule.resource), ("requests", "limits")):
        if share.path and rule.meant and (old := dig(share.written, side, rule.resource)):
            edits.append(subject.edit(*share.path, side, rule.resource, to=None))
            edits.append(subject.edit(*share.path, side, rule.meant, to=old))
    yield typo(*edits)


@against.register
def _no_room(rule: ResourceFit, nodes: Nodes) -> Levers:
    subject, state, resource = rule.subject, rule.state, rule.resource
    is_fragmented, fitting = rule.is_fragmented(nodes), rule.fitting(nodes)
    yield typo(*amounts.typos(subject, resource))
    if is_fragmented and not state.in_trial:
        yield setting(PACKS, *_packing(rule))
    if subject.ref.kind == "DaemonSet":  # no further node would take its pod
        if rule.size(nodes[0]) >= rule.wanted:
            yield setting(_PREEMPTS, *_priority(subject))
        taken = max(state.usage[node].requested.get(resource, 0) for node in nodes)
        if size := larger(resource, taken + rule.wanted):
            yield capacity(NODES, NewNodes(state.nodes[nodes[0]], 0, {resource: size}))
    name = subject.spec.get("priorityClassName")
    if name and subject.spec.get("preemptionPolicy") == "Never":
        yield trade_off(
            _PREEMPTS, Edit(Ref(PRIORITY_CLASS.name, "", name), ("preemptionPolicy",), None)
        )
    elif is_fragmented:
        yield trade_off(_PREEMPTS, *_priority(subject))
    # Lower it by half at most, never to all that a node has, and never the memory of what has state.
    target = min(fitting, max(map(rule.size, nodes)) * 9 // 10)
    if target * 2 >= rule.wanted and not (subject.has_state and resource == "memory"):
        yield trade_off(LESS, *amounts.lowered(subject, resource, target))
    if subject.ref.kind == "DaemonSet":
        yield last_resort(LESS, *amounts.lowered(subject, resource, fitting))


@against.register
def _no_slot(rule: PodLimit, nodes: Nodes) -> Levers:
    if rule.subject.ref.kind == "DaemonSet":
        yield setting(_PREEMPTS, *_priority(rule.subject))
    needed = rule.state.usage[nodes[0]].pods + math.ceil(rule.subject.missing / len(nodes))
    if needed <= 110:  # the default
        price = "That is the kubelet's maxPods. Each pod needs an address of its node's."
        yield setting(price, NewNodes(rule.state.nodes[nodes[0]], 0, {"pods": str(needed)}))


@against.register
def _no_devices(rule: DeviceRequest, nodes: Nodes) -> Levers:
    if rule.meant:
        yield typo(Edit(Ref.to(rule.source), (*rule.path, "deviceClassName"), rule.meant))
    yield by_hand(Cost.CAPACITY, f"Add a node with devices of class {rule.class_name}.")
    if 0 < (most := max(len(rule.free(node)) for node in nodes)) < rule.count:
        yield trade_off(LESS, Edit(Ref.to(rule.source), (*rule.path, "count"), most))
