"""Ports on the node itself."""

from collections.abc import Iterator, Sequence
from itertools import count

from ..._model.pods import node_of
from ..._model.podspec import HostPort, host_ports
from ..._objects import Obj, grouped, uid_of
from ..proposals import Cost, Proposal, propose
from ..subject import Subject
from ..words import listed, verb
from .base import Filter

Port = HostPort


def _holders(subject: Subject, port: Port) -> list[Obj]:
    def clashes(other: Port) -> bool:
        return other[:2] == port[:2] and (other[2] == port[2] or "0.0.0.0" in (other[2], port[2]))

    return [pod for pod in subject.ground.placed if any(map(clashes, host_ports(pod)))]


class HostPorts(Filter):
    """Those that the same pods hold."""

    def __init__(self, subject: Subject, ports: list[Port]) -> None:
        super().__init__(subject)
        self._ports, self._holders = ports, _holders(subject, ports[0])
        numbers = listed(f"{number}/{protocol}" for number, protocol, *_ in ports)
        self.name = f"its hostPort {numbers}"
        self.rejected = {pod["spec"]["nodeName"] for pod in self._holders}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        holders = self.locations(pod for pod in self._holders if node_of(pod) in nodes)
        yield f"{verb(self._ports, 'it is', 'they are')} taken by {holders}"
        if self.subject.spec.get("hostNetwork"):
            yield "With hostNetwork: true, each containerPort is a hostPort."

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        subject, own = self.subject, set(map(uid_of, self.subject.workload.pods))
        on_host, numbers = subject.spec.get("hostNetwork"), {port[0] for port in self._ports}
        places = [
            (("containers", i, "ports", j), port)
            for i, container in enumerate(subject.written["containers"])
            for j, port in enumerate(container.get("ports") or ())
            if (port.get("hostPort") or (on_host and port["containerPort"])) in numbers
        ]
        if any(uid_of(pod) not in own for pod in self._holders):
            taken = {
                each[0] for pod in (*self.ground.placed, subject.pod) for each in host_ports(pod)
            }
            edits = []
            for path, port in places:
                first = port.get("hostPort") or port["containerPort"]
                taken.add(free := next(number for number in count(first) if number not in taken))
                fields = ("hostPort", "containerPort") if on_host else ("hostPort",)
                edits += [subject.edit(*path, field, to=free) for field in fields if field in port]
            yield propose(Cost.SETTING, *edits, remark="Its clients must use the new port.")
        else:
            yield from self.more_nodes(nodes[0], 1)
            yield from self.fewer_replicas()
        edits = [subject.edit(*path, "hostPort", to=None) for path, p in places if "hostPort" in p]
        edits += [subject.edit("hostNetwork", to=None)] if on_host else []
        yield propose(Cost.DELETE, *edits, remark="Reach the pods through a Service instead.")

    def add_to_probe(self, spec: Obj) -> None:
        spec["containers"][0].setdefault("ports", []).extend(
            {"containerPort": number, "hostPort": number, "protocol": protocol, "hostIP": address}
            for number, protocol, address, _ in self._ports
        )


def claimed(subject: Subject) -> Iterator[Filter]:
    own = dict.fromkeys(host_ports(subject.pod))
    groups = grouped(own, lambda port: tuple(map(uid_of, _holders(subject, port))))
    return (HostPorts(subject, ports) for ports in groups.values())
