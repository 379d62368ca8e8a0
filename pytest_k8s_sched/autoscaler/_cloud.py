"""The cloud that cluster-autoscaler sees: a server for its provider `externalgrpc`.

It changes nothing in the cluster. It answers from a fixed list of node groups, and notes each order.
"""

import threading
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from ._protobuf import Message, field

_SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"


@dataclass(frozen=True)
class CloudGroup:
    """The nodes of one pool in one zone."""

    name: str
    nodes: Sequence[str]
    size: int  # the autoscaler takes any that it does not find Ready to be on their way
    room: int  # for more nodes
    template: bytes  # a new Node, as protobuf


class Cloud:
    """The provider's calls. Each loop of the autoscaler begins with Refresh, where it is held."""

    def __init__(self, groups: Sequence[CloudGroup]) -> None:
        self.orders: dict[str, int] = {}  # the number of nodes that it has asked for, by group
        self.held = threading.Semaphore(0)  # released whenever a loop is about to begin
        self._admitted = threading.Semaphore(0)
        self._groups = {group.name: group for group in groups}
        self._group_of = {node: group for group in groups for node in group.nodes}
        self._candidates: Set[str] = frozenset()

    def admit(self, candidates: Set[str]) -> None:
        """Let one loop run, in which only these nodes are candidates for removal."""
        self._candidates = candidates
        self._admitted.release()

    def _refresh(self, _: Message) -> bytes:
        self.held.release()
        self._admitted.acquire()
        return b""

    def _described(self, group: CloudGroup, spare: int = 0) -> bytes:
        least, most = group.size - spare, group.size + group.room
        return field(1, field(1, group.name) + field(2, least) + field(3, most))

    def _group_for_node(self, request: Message) -> bytes:
        """For each node but the candidates, its group is at its minimum."""
        node = Message(request.parts[1]).text(2)
        group = self._group_of.get(node)
        return self._described(group, int(node in self._candidates)) if group else b""

    def _size(self, request: Message) -> bytes:
        name = request.text(1)
        return field(1, self._groups[name].size + self.orders.get(name, 0))

    def _increase(self, request: Message) -> bytes:
        self.orders[request.text(2)] = request.numbers[1]
        return b""

    def _template(self, request: Message) -> bytes:
        """Older releases read only field 1, and 1.35 and later only field 2."""
        node = self._groups[request.text(1)].template
        return field(1, node) + field(2, node)

    def _calls(self) -> dict[str, Callable[[Message], bytes]]:
        """Any other call gets the answer that it is not implemented."""
        return {
            "Refresh": self._refresh,
            "NodeGroups": lambda _: b"".join(map(self._described, self._groups.values())),
            "NodeGroupForNode": self._group_for_node,
            "NodeGroupTargetSize": self._size,
            "NodeGroupIncreaseSize": self._increase,
            "NodeGroupTemplateNodeInfo": self._template,
            "NodeGroupNodes": lambda _: b"",  # it only looks for machines that have no Node
            "GPULabel": lambda _: b"",  # it knows a GPU node by its resources too
            "GetAvailableGPUTypes": lambda _: b"",
        }

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Serve on a free port of loopback, and give the address."""
        import grpc

        def handler(call: Callable[[Message], bytes]) -> object:
            return grpc.unary_unary_rpc_method_handler(lambda request, _: call(request), Message)

        handlers = {name: handler(call) for name, call in self._calls().items()}
        with ThreadPoolExecutor(4, "k8s-sched-cloud") as threads:
            service = grpc.method_handlers_generic_handler(_SERVICE, handlers)
            server = grpc.server(threads, [service], options=[("grpc.so_reuseport", 0)])
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            try:
                yield f"127.0.0.1:{port}"
            finally:
                stopped = server.stop(None)
                self._admitted.release(4)  # no thread may stay held
                stopped.wait()
