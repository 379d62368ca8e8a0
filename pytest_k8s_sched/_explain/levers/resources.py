"""Levers for a pod that finds too little of something on a node: CPU, memory, slots or devices."""

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.podspec import priority_of
from ..._objects import dig
from .. import amounts
from ..filters.devices import DeviceRequest
from ..filters.resources import PodLimit, ResourceFit, ResourceOffered
from ..proposals import SCHEDULER, Cost, Edit, NewNodes, Ref
from ..subject import Subject
from ..words import near
from .nodes import NODES, larger
from .table import Changes, Nodes, rejected_by

LESS = "The pods are promised less than they asked for. Check what they really use."
PACKS = "The scheduler then packs all pods tightly. Many managed clusters do not let you set that."
_PREEMPTS = "It then preempts other pods, which need room elsewhere."

FIT, SLOTS, DEVICES = rejected_by(ResourceFit), rejected_by(PodLimit), rejected_by(DeviceRequest)


def scoring(subject: Subject, strategy: str) -> Edit:
    """The change to how the pod's scheduler scores a node's free room."""
    profile = Ref(SCHEDULER, "", subject.spec.get("schedulerName") or "default-scheduler")
    return Edit(profile, ("NodeResourcesFit", "scoringStrategy", "type"), strategy)


def _priority(subject: Subject) -> Changes:
    if not priority_of(subject.pod):
        metadata = {"name": f"{subject.ref.name}-first"}
        kind = {**PRIORITY_CLASS.header, "metadata": metadata, "value": 1}
        yield Edit(Ref.to(kind), (), kind)
        yield subject.edit("priorityClassName", to=metadata["name"])


@rejected_by(ResourceOffered).lever(Cost.TYPO)
def _misspelt_resource(rule: ResourceOffered, nodes: Nodes) -> Changes:
    for share in amounts.shares(rule.subject, rule.resource):
        for side in ("requests", "limits"):
            if share.path and rule.meant and (old := dig(share.written, side, rule.resource)):
                yield rule.subject.edit(*share.path, side, rule.resource, to=None)
                yield rule.subject.edit(*share.path, side, rule.meant, to=old)


@FIT.lever(Cost.TYPO)
def _misspelt_unit(rule: ResourceFit, nodes: Nodes) -> Changes:
    yield from amounts.typos(rule.subject, rule.resource)


@FIT.lever(Cost.SETTING, PACKS)
def _most_allocated(rule: ResourceFit, nodes: Nodes) -> Changes:
    if rule.is_fragmented(nodes) and not rule.state.in_trial:
        yield (edit := scoring(rule.subject, "MostAllocated"))
        if rule.resource not in ("cpu", "memory"):  # only those are scored by default
            weights = {"cpu": 1, "memory": 1, rule.resource: 5}
            scored = [{"name": name, "weight": weight} for name, weight in weights.items()]
            yield Edit(edit.target, (*edit.path[:-1], "resources"), scored)


@FIT.lever(Cost.SETTING, _PREEMPTS)
def _daemons_first(rule: ResourceFit, nodes: Nodes) -> Changes:
    if rule.subject.ref.kind == "DaemonSet" and rule.size(nodes[0]) >= rule.wanted:
        yield from _priority(rule.subject)


@FIT.lever(Cost.CAPACITY, NODES)
def _room_for_daemons(rule: ResourceFit, nodes: Nodes) -> Changes:
    state, resource = rule.state, rule.resource
    needed = rule.wanted + max(state.usage[node].requested.get(resource, 0) for node in nodes)
    if rule.subject.ref.kind == "DaemonSet" and (size := larger(resource, needed)):
        yield NewNodes(state.nodes[nodes[0]], 0, {resource: size})


@FIT.lever(Cost.TRADE_OFF, _PREEMPTS)
def _may_preempt(rule: ResourceFit, nodes: Nodes) -> Changes:
    spec = rule.subject.spec
    if spec.get("preemptionPolicy") == "Never" and (name := spec.get("priorityClassName")):
        yield Edit(Ref(PRIORITY_CLASS.name, "", name), ("preemptionPolicy",), None)
    elif rule.is_fragmented(nodes):
        yield from _priority(rule.subject)


@FIT.lever(Cost.TRADE_OFF, LESS)
def _lower_request(rule: ResourceFit, nodes: Nodes) -> Changes:
    """By half at most, never to all that a node has, and never the memory of what has state."""
    target = min(rule.fitting(nodes), max(map(rule.size, nodes)) * 9 // 10)
    if target * 2 >= rule.wanted and not (rule.subject.has_state and rule.resource == "memory"):
        yield from amounts.lowered(rule.subject, rule.resource, target)


@FIT.lever(Cost.LAST_RESORT, LESS)
def _cut_request(rule: ResourceFit, nodes: Nodes) -> Changes:
    if rule.subject.ref.kind == "DaemonSet":  # no further node would take its pod
        yield from amounts.lowered(rule.subject, rule.resource, rule.fitting(nodes))


@SLOTS.lever(Cost.SETTING, _PREEMPTS)
def _slot_for_daemons(rule: PodLimit, nodes: Nodes) -> Changes:
    if rule.subject.ref.kind == "DaemonSet":
        yield from _priority(rule.subject)


@SLOTS.lever(
    Cost.SETTING, "That is the kubelet's maxPods. Each pod needs an address of its node's."
)
def _max_pods(rule: PodLimit, nodes: Nodes) -> Changes:
    used = rule.state.usage[nodes[0]]
    if (needed := used.pods + -(-rule.subject.missing // len(nodes))) <= 110:  # the default
        yield NewNodes(rule.state.nodes[nodes[0]], 0, {"pods": str(needed)})


@DEVICES.lever(Cost.TYPO)
def _misspelt_device_class(rule: DeviceRequest, nodes: Nodes) -> Changes:
    known = rule.state.named("DeviceClass")
    if rule.class_name not in known and (meant := near(rule.class_name, known)):
        yield Edit(Ref.to(rule.source), (*rule.path, "deviceClassName"), meant)


@DEVICES.lever(Cost.CAPACITY)
def _more_devices(rule: DeviceRequest, nodes: Nodes) -> Changes:
    yield f"Add a node with devices of class {rule.class_name}."


@DEVICES.lever(Cost.TRADE_OFF, LESS)
def _fewer_devices(rule: DeviceRequest, nodes: Nodes) -> Changes:
    if 0 < (most := max(len(rule.free(node)) for node in nodes)) < rule.count:
        yield Edit(Ref.to(rule.source), (*rule.path, "count"), most)
