"""Room on a node: CPU, memory, extended resources and pod slots."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from ..._model.feasibility import exclusion
from ..._model.pods import is_tied_to_node, node_of
from ..._model.podspec import pinned_node
from ..._model.resources.quantity import is_extended, quantity
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, controller_of, dig, grouped, is_terminating, plural, some
from .. import amounts
from ..amounts import shown
from ..proposals import Cost, Proposal, Ref, propose
from ..subject import Subject
from ..words import listed, near, verb
from . import ports
from .base import Filter


class ResourceOffered(Filter):
    """That the node has such a resource at all."""

    static = True

    def __init__(self, subject: Subject, resource: str) -> None:
        super().__init__(subject)
        self.resource, used = resource, self.ground.usage
        self.name = f"its request for {resource}"
        self.rejected = {name for name in used if not used[name].allocatable.get(resource)}
        offered = {r for each in used.values() for r, value in each.allocatable.items() if value}
        self._others = sorted(r for r in offered if _is_special(r) and r != resource)
        self._meant = None if resource in offered else near(resource, self._others)

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        if having := sorted(self.ground.nodes.keys() - self.rejected):
            yield f"only {listed(having)} {verb(having, 'offers', 'offer')} it"
        elif self._others:
            yield f"no node offers it. The nearest on offer is {self._meant or some(self._others)}"
        else:
            source = "device plugin" if is_extended(self.resource) else "kernel setting"
            yield f"no node offers it, so the {source} or the nodes that have it are missing"

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        edits = [
            self.subject.edit(*share.path, side, name, to=value)
            for share in amounts.shares(self.subject, self.resource)
            for side in ("requests", "limits")
            if share.path and self._meant and (old := dig(share.written, side, self.resource))
            for name, value in ((self.resource, None), (self._meant, old))
        ]
        if edits:
            yield propose(Cost.TYPO, *edits)
        yield propose(Cost.RESIZE, remark=f"Add a node that offers {self.resource}.")

    def relax(self, spec: Obj) -> None:
        for holder in (spec, *spec["containers"], *(spec.get("initContainers") or ())):
            requests = dig(holder, "resources", "requests") or {}
            if (value := requests.pop(self.resource, None)) and self._meant:
                requests[self._meant] = value


class ResourceFit(Filter):
    def __init__(self, subject: Subject, resource: str, wanted: int) -> None:
        super().__init__(subject)
        self.resource, self.wanted = resource, wanted
        source = amounts.origin(subject, resource)
        self.name = f"its request for {shown(resource, wanted)} {resource}"
        self._source = f"That request is {source}." if source else ""
        self.rejected = {name for name in self.ground.nodes if self._free(name) < wanted}

    def _free(self, node: str) -> int:
        return max(0, self.ground.usage[node].free(self.resource))

    def _size(self, node: str) -> int:
        return self.ground.usage[node].allocatable.get(self.resource, 0)

    def _held(self, pod: Obj) -> int:
        return pod_requests(pod, self.ground.minor).get(self.resource, 0)

    def gap(self, node: str) -> float:
        return 1 - self._free(node) / self.wanted

    def _holders(self, node: str) -> str:
        def title(pod: Obj) -> str:
            owner = self.ground.family_of(pod).owner
            if pod["metadata"]["namespace"].startswith("k8s-sched-helpers-"):
                return "the test's load"
            own = self.pod_name(owner) if owner is pod else f"{Ref.to(owner)}"
            return own + " (terminating)" * is_terminating(pod)

        groups = grouped(filter(self._held, self.ground.pods_by_node[node]), title)
        held = sorted((-sum(map(self._held, pods)), name) for name, pods in groups.items())
        return listed(f"{name} holds {shown(self.resource, -value)}" for value, name in held)

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        def size(value: int) -> str:
            return shown(self.resource, value)

        best, largest = max(nodes, key=self._free), max(nodes, key=self._size)
        free, total = self._free(best), sum(map(self._free, nodes))
        if self._size(largest) < self.wanted:
            which = f"the largest, {largest}," if len(nodes) > 1 else "it"
            yield f"{which} has only {size(self._size(largest))} allocatable, even when empty"
        else:
            most = f"the most that one has free is {size(free)}, on {best}"
            most = most if len(nodes) > 1 else f"it has {size(free)} free"
            holders = self._holders(best)
            yield most + f", where {holders} of its {size(self._size(best))}" * bool(holders)
            if total >= self.wanted:
                yield f"Together they have {size(total)} free, so the room is fragmented."
                if (missing := self.subject.missing) * self.wanted > total:
                    yield f"But its {missing} missing pods need {size(missing * self.wanted)}."
            elif len(nodes) > 1 and total:
                yield f"Together they have only {size(total)} free."
            yield from self._priorities(nodes)
        if self._source:
            yield self._source
        yield from amounts.typos(self.subject, self.resource).lines

    def _priorities(self, nodes: Sequence[str]) -> Iterator[str]:
        spec = self.subject.spec
        own, name = spec.get("priority") or 0, spec.get("priorityClassName")
        holders = [
            pod for node in nodes for pod in self.ground.pods_by_node[node] if self._held(pod)
        ]
        lower = [pod for pod in holders if (pod["spec"].get("priority") or 0) < own]
        if self.preempting:
            yield f"That is with all pods of a priority below its {own} preempted."
        elif lower and spec.get("preemptionPolicy") == "Never":
            yield f"It displaces nobody, because PriorityClass {name} has preemptionPolicy: Never."
        elif name and not lower:
            yield f"It displaces nobody: no pod there has a priority below its {own} ({name})."

    def _fitting(self, nodes: Sequence[str]) -> int:
        """The largest request at which all its pods have room."""
        subject = self.subject
        if subject.ref.kind == "DaemonSet":
            pins = {pinned_node(pod) or "" for pod in subject.workload.active if not node_of(pod)}
            return min(map(self._free, pins & self.rejected or nodes))
        own = grouped(subject.running, node_of)
        usable = {n for n, node in self.ground.nodes.items() if not exclusion(node, subject.pod)}
        usable = set(nodes) | (usable & own.keys())
        rooms = [self._free(n) + sum(map(self._held, own.get(n, ()))) for n in usable]
        pods = max(len(subject.workload.active), subject.replicas or 1)

        def too_large(request: int) -> bool:
            return sum(room // request for room in rooms) < pods

        return bisect_left(range(1, self.wanted), True, key=too_large)

    def _moves(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        """Pods that could leave the emptiest node for the gaps on the others."""
        best = max(nodes, key=self._free)
        gaps = {node: self._free(node) for node in nodes if node != best}
        lacking, moved = self.wanted - self._free(best), []
        for pod in sorted(self.ground.pods_by_node[best], key=self._held, reverse=True):
            size = self._held(pod)
            target = next((node for node, gap in gaps.items() if gap >= size), None)
            if lacking > 0 and size and target and controller_of(pod) and not is_tied_to_node(pod):
                gaps[target] -= size
                lacking -= size
                moved.append(self.pod_name(pod))
        if lacking <= 0 and sum(map(self._free, nodes)) >= self.wanted * self.subject.missing:
            yield from self.higher_priority()
            remark = (
                f"Move {listed(moved)} from {best} to the gaps on other nodes. The scheduler's "
                "MostAllocated scoring keeps such gaps from forming."
            )
            yield propose(Cost.SETTING, remark=remark)

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        yield from amounts.typos(self.subject, self.resource).proposals
        yield from self._moves(nodes)
        if self.subject.ref.kind == "DaemonSet" and self._size(nodes[0]) >= self.wanted:
            yield from self.higher_priority()
        fitting = self._fitting(nodes)
        for target in (fitting, fitting * 3 // 4, fitting // 2):
            if edits := amounts.lowered(self.subject, self.resource, target):
                cost = Cost.RESIZE if target * 2 >= self.wanted else Cost.WEAKEN
                yield propose(cost, *edits, remark="Only if the pods can do with that much.")
        roomy = [node for node in nodes if self._size(node) >= self.wanted]
        if roomy:
            yield from self.more_nodes(roomy[0], self._size(roomy[0]) // self.wanted)
        else:
            size = f"{shown(self.resource, self.wanted)} {self.resource}"
            usual = any(self._size(node) >= self.wanted for node in self.ground.nodes)
            remark = f"Add a node like {nodes[0]}, with at least {size} allocatable."
            yield propose(Cost.RESIZE if usual else Cost.WEAKEN, remark=remark)
        yield from self.fewer_replicas()

    def add_to_probe(self, spec: Obj) -> None:
        resources = spec["containers"][0]["resources"]
        for side in ("requests", "limits") if _is_special(self.resource) else ("requests",):
            resources.setdefault(side, {})[self.resource] = quantity(self.resource, self.wanted)
        if self.resource.startswith("hugepages-"):  # the server refuses them on their own
            resources["requests"].setdefault("memory", "0")


class PodLimit(Filter):
    name = "the limit on pods per node"
    can_probe = False

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.rejected = {name for name, used in self.ground.usage.items() if used.free("pods") < 1}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        used = self.ground.usage[nodes[0]]
        limit = used.allocatable.get("pods", 0)
        yield f"{nodes[0]} runs {plural(used.pods, 'pod')}, and its allocatable pods is {limit}"

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        if self.subject.ref.kind == "DaemonSet":
            yield from self.higher_priority()
        yield propose(Cost.SETTING, remark="Raise the kubelet's maxPods, if the network allows.")
        limit = self.ground.usage[nodes[0]].allocatable.get("pods", 0)
        yield from self.more_nodes(nodes[0], max(limit, 1))
        yield from self.fewer_replicas()


def _is_special(resource: str) -> bool:
    return is_extended(resource) or resource.startswith("hugepages-")


def offers(subject: Subject) -> Iterator[Filter]:
    for resource, wanted in pod_requests(subject.pod, subject.ground.minor).items():
        if wanted and _is_special(resource):
            yield ResourceOffered(subject, resource)


def room(subject: Subject) -> Iterator[Filter]:
    yield from ports.claimed(subject)
    yield PodLimit(subject)
    for resource, wanted in sorted(pod_requests(subject.pod, subject.ground.minor).items()):
        if wanted:
            yield ResourceFit(subject, resource, wanted)
