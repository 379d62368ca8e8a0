"""Ports on the node itself."""

from collections.abc import Iterator, Sequence

from ..._model.pods import node_of
from ..._model.podspec import HostPort, host_ports
from ..._objects import Obj, grouped, name_of, some, uid_of
from ..subject import Subject
from ..words import listed, verb
from .base import Filter


def _holders(subject: Subject, port: HostPort) -> list[Obj]:
    return [pod for pod in subject.state.placed if any(map(port.clashes, host_ports(pod)))]


class HostPorts(Filter):
    """NodePorts: some host ports of the pod's, which the same other pods hold."""

    key: list[int]

    def __init__(self, subject: Subject, ports: list[HostPort]) -> None:
        super().__init__(subject)
        self._ports, self.holders = ports, _holders(subject, ports[0])
        self.key = [port.number for port in ports]
        numbers = listed(f"{number}/{protocol}" for number, protocol, *_ in ports)
        self.noun = f"its hostPort {numbers}"
        self.rejected = {pod["spec"]["nodeName"] for pod in self.holders}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        holders = self.locations(pod for pod in self.holders if node_of(pod) in nodes)
        yield f"{verb(self._ports, 'it is', 'they are')} taken by {holders}"
        if self.subject.spec.get("hostNetwork"):
            yield "With hostNetwork: true, each containerPort is a hostPort."

    def label(self, node: str) -> str:
        holders = some(name_of(pod) for pod in self.holders if node_of(pod) == node)
        return f"its hostPort is taken by {holders}"

    def add_to_probe(self, spec: Obj) -> None:
        spec["containers"][0].setdefault("ports", []).extend(
            {"containerPort": number, "hostPort": number, "protocol": protocol, "hostIP": address}
            for number, protocol, address, *_ in self._ports
        )


def requested(subject: Subject) -> Iterator[Filter]:
    """A filter for each group of its host ports that the same pods hold."""
    groups = grouped(host_ports(subject.pod), lambda p: tuple(map(uid_of, _holders(subject, p))))
    return (HostPorts(subject, ports) for ports in groups.values())
