"""Room on a node: CPU, memory, extended resources and pod slots."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial

from ..._model.feasibility import exclusion
from ..._model.pods import node_of
from ..._model.podspec import containers_of, pinned_node, priority_of
from ..._model.resources.quantity import is_extended, quantity
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, dig, grouped, is_terminating, plural, some
from .. import amounts
from ..amounts import is_special, shown
from ..proposals import Ref
from ..subject import Subject
from ..words import listed, near, verb
from . import ports
from .base import Filter


class ResourceOffered(Filter):
    """NodeResourcesFit: whether the node has such a resource at all."""

    static = True

    def __init__(self, subject: Subject, resource: str) -> None:
        super().__init__(subject)
        self.key = self.resource = resource
        used = self.state.usage
        self.noun = f"its request for {resource}"
        self.rejected = {name for name in used if not used[name].allocatable.get(resource)}
        offered = {r for each in used.values() for r, value in each.allocatable.items() if value}
        self._others = sorted(r for r in offered if is_special(r) and r != resource)
        self.meant = None if resource in offered else near(resource, self._others)

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        if having := sorted(self.state.nodes.keys() - self.rejected):
            yield f"only {listed(having)} {verb(having, 'offers', 'offer')} it"
        elif self._others:
            yield f"no node offers it. The nearest on offer is {self.meant or some(self._others)}"
        else:
            source = "device plugin" if is_extended(self.resource) else "kernel setting"
            yield f"no node offers it, so the {source} or the nodes that have it are missing"

    def relax(self, spec: Obj) -> None:
        for holder in (spec, *(each.spec for each in containers_of({"spec": spec}))):
            requests = dig(holder, "resources", "requests") or {}
            if (value := requests.pop(self.resource, None)) and self.meant:
                requests[self.meant] = value


class ResourceFit(Filter):
    """NodeResourcesFit: whether the node has enough of one resource free."""

    def __init__(self, subject: Subject, resource: str, wanted: int) -> None:
        super().__init__(subject)
        self.key = self.resource = resource
        self.wanted = wanted
        self.noun = f"its request for {shown(resource, wanted)} {resource}"
        self.rejected = {name for name in self.state.nodes if self._free(name) < wanted}

    def _free(self, node: str) -> int:
        return max(0, self.state.usage[node].free(self.resource))

    def size(self, node: str) -> int:
        """What the node has of the resource when it is empty."""
        return self.state.usage[node].allocatable.get(self.resource, 0)

    def _held(self, pod: Obj) -> int:
        return pod_requests(pod, self.state.minor).get(self.resource, 0)

    def label(self, node: str) -> str:
        return f"insufficient {self.resource}"

    def gap(self, node: str) -> float:
        return 1 - self._free(node) / self.wanted

    def is_fragmented(self, nodes: Sequence[str]) -> bool:
        """Whether the missing pods would fit, if only the free room were in larger pieces."""
        enough = sum(map(self._free, nodes)) >= self.wanted * self.subject.missing
        return enough and not self._outnumbers(nodes)

    def _places(self, nodes: Sequence[str]) -> int:
        """How many pods of this size the nodes hold when they are empty."""
        return sum(self.size(node) // self.wanted for node in nodes)

    def _outnumbers(self, nodes: Sequence[str]) -> bool:
        """Whether the workload has more pods than that, so that no packing helps."""
        there = (pod for pod in self.subject.running if node_of(pod) in nodes)
        alike = sum(self._held(pod) == self.wanted for pod in there)
        return alike + self.subject.missing > self._places(nodes)

    def _holders(self, node: str) -> str:
        def title(pod: Obj) -> str:
            owner = self.state.workload_of(pod).owner
            if pod["metadata"]["namespace"].startswith("k8s-sched-helpers-"):
                return "the test's load"
            own = self.pod_name(owner) if owner is pod else f"{Ref.to(owner)}"
            return f"{own} (terminating)" if is_terminating(pod) else own

        groups = grouped(filter(self._held, self.state.pods_by_node[node]), title)
        held = sorted((-sum(map(self._held, pods)), name) for name, pods in groups.items())
        return listed(f"{name} holds {shown(self.resource, -value)}" for value, name in held)

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        text = partial(shown, self.resource)
        best, largest = max(nodes, key=self._free), max(nodes, key=self.size)
        free, total = self._free(best), sum(map(self._free, nodes))
        if self.size(largest) < self.wanted:
            which = f"the largest, {largest}," if len(nodes) > 1 else "it"
            yield f"{which} has only {text(self.size(largest))} allocatable, even when empty"
        else:
            most = f"the most that one has free is {text(free)}, on {best}"
            most = most if len(nodes) > 1 else f"it has {text(free)} free"
            holders = self._holders(best)
            yield f"{most}, where {holders} of its {text(self.size(best))}" if holders else most
            if total >= self.wanted and self._outnumbers(nodes):
                places = plural(self._places(nodes), "pod")
                yield f"Even when empty, they hold only {places} of that size."
            elif total >= self.wanted:
                yield f"Together they have {text(total)} free, so the room is fragmented."
                if (missing := self.subject.missing) * self.wanted > total:
                    yield f"But its {missing} missing pods need {text(missing * self.wanted)}."
            elif len(nodes) > 1 and total:
                yield f"Together they have only {text(total)} free."
            yield from self._priorities(nodes)
        if source := amounts.origin(self.subject, self.resource):
            yield f"That request is {source}."
        yield from dict.fromkeys(amounts.typos(self.subject, self.resource).values())

    def _priorities(self, nodes: Sequence[str]) -> Iterator[str]:
        spec = self.subject.spec
        own, name = priority_of(self.subject.pod), spec.get("priorityClassName")
        there = (pod for node in nodes for pod in self.state.pods_by_node[node])
        lower = [pod for pod in there if self._held(pod) and priority_of(pod) < own]
        if self.preempting:
            yield f"That is with all pods of a priority below its {own} preempted."
        elif lower and spec.get("preemptionPolicy") == "Never":
            yield f"It displaces nobody, because PriorityClass {name} has preemptionPolicy: Never."
        elif name and not lower:
            yield f"It displaces nobody: no pod there has a priority below its {own} ({name})."

    def fitting(self, nodes: Sequence[str]) -> int:
        """The largest request at which all its pods have room."""
        subject = self.subject
        if subject.ref.kind == "DaemonSet":
            pins = {pinned_node(pod) or "" for pod in subject.workload.active if not node_of(pod)}
            return min(map(self._free, pins & self.rejected or nodes))
        own = grouped(subject.running, node_of)
        usable = {n for n, node in self.state.nodes.items() if not exclusion(node, subject.pod)}
        usable = set(nodes) | (usable & own.keys())
        rooms = [self._free(n) + sum(map(self._held, own.get(n, ()))) for n in usable]
        pods = max(len(subject.workload.active), subject.replicas or 1)

        def too_large(request: int) -> bool:
            return sum(room // request for room in rooms) < pods

        return bisect_left(range(1, self.wanted), True, key=too_large)

    def add_to_probe(self, spec: Obj) -> None:
        resources = spec["containers"][0]["resources"]
        for side in ("requests", "limits") if is_special(self.resource) else ("requests",):
            resources.setdefault(side, {})[self.resource] = quantity(self.resource, self.wanted)
        if self.resource.startswith("hugepages-"):  # the server refuses them on their own
            resources["requests"].setdefault("memory", "0")


class PodLimit(Filter):
    """NodeResourcesFit: whether the node may run one more pod."""

    noun = "the limit on pods per node"
    can_probe = False

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.rejected = {name for name, used in self.state.usage.items() if used.free("pods") < 1}

    def label(self, node: str) -> str:
        return "insufficient pods"

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        used = self.state.usage[nodes[0]]
        limit = used.allocatable.get("pods", 0)
        yield f"{nodes[0]} runs {plural(used.pods, 'pod')}, and its allocatable pods is {limit}"


def requests_of(subject: Subject) -> dict[str, int]:
    """The requests that a node's allocatable must cover, so none that a DeviceClass serves."""
    wanted = pod_requests(subject.pod, subject.state.minor)
    if any("/" in resource for resource in wanted):
        for name, each in subject.state.named("DeviceClass").items():
            wanted.pop(dig(each, "spec", "extendedResourceName"), None)
            wanted.pop(f"deviceclass.resource.kubernetes.io/{name}", None)
    return {resource: value for resource, value in sorted(wanted.items()) if value}


def offers(subject: Subject) -> Iterator[Filter]:
    """A filter for each requested resource that only some nodes have."""
    return (ResourceOffered(subject, each) for each in requests_of(subject) if is_special(each))


def fit(subject: Subject) -> Iterator[Filter]:
    """The filters on what other pods leave of a node: ports, pod slots and each resource."""
    yield from ports.requested(subject)
    yield PodLimit(subject)
    yield from (ResourceFit(subject, *each) for each in requests_of(subject).items())
