"""Nodes that go and come in a trial, each with what belongs to it."""

from collections.abc import Collection
from copy import deepcopy
from itertools import count

from ..._actions.pools import apply_nodes, remove_nodes
from ..._documents.sources import Document
from ..._kube import kinds
from ..._kube.api import unless_gone
from ..._model.exported import creatable
from ..._model.feasibility import CORDON, taints_of
from ..._model.labels import HOSTNAME
from ..._model.pods import is_active, is_tied_to_node, node_of
from ..._objects import Obj, controller_of, grouped, name_of
from ..._session.scope import Scope
from ..input.essentials import DEVICE_SLICE
from ..loading.clearing import remove, see_pods
from ..loading.restoring import restore_pod


def belongs_to(obj: Obj) -> str | None:
    """The node that the object is, describes or cannot leave."""
    if obj["kind"] in (kinds.NODE.name, kinds.CSI_NODE.name):
        return name_of(obj)
    if DEVICE_SLICE.matches(obj) or (kinds.POD.matches(obj) and is_tied_to_node(obj)):
        return node_of(obj)
    return None


def renamed(obj: Obj, node: str) -> Obj:
    """Make it belong to a fresh node of that name instead."""
    metadata, spec = obj["metadata"], obj["spec"]
    if kinds.NODE.matches(obj):
        metadata["labels"] = (metadata.get("labels") or {}) | {HOSTNAME: node}
        spec["unschedulable"] = False
        spec["taints"] = [taint for taint in taints_of(obj) if taint["key"] != CORDON["key"]]
    if obj["kind"] in (kinds.NODE.name, kinds.CSI_NODE.name):
        metadata["name"] = node
        return obj
    metadata["name"], spec["nodeName"] = f"{name_of(obj)[:150].rstrip('-.')}-{node}", node
    spec.pop("affinity", None)  # a daemon's names its node
    if pool := spec.get("pool"):
        pool["name"] = f"{pool['name'][:150].rstrip('-./')}-{node}"
    return obj


class Fleet:
    """The nodes as they stand now, to come back to."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._nodes = {name_of(node): node for node in scope.view.nodes()}
        described = [
            obj
            for kind in (kinds.CSI_NODE, DEVICE_SLICE)
            for obj in unless_gone(lambda: scope.api.items(kind.path())) or ()  # noqa: B023
        ]
        self._parts = grouped(described, belongs_to)
        self._copies: list[Obj] = []
        tied = (pod for pod in scope.view.own_pods() if is_active(pod))
        loose = (pod for pod in tied if controller_of(pod).get("kind") != kinds.DAEMON_SET.name)
        self._static = grouped(loose, belongs_to)

    def remove(self, names: Collection[str]) -> None:
        """As when their machines are gone: the Nodes are deleted, and their pods with them."""
        scope = self._scope
        if nodes := [node for node in scope.view.nodes() if name_of(node) in names]:
            remove_nodes(scope, nodes)
            see_pods(scope)
            remove(scope, [pod for pod in scope.view.pods() if node_of(pod) in names])

    def _create(self, nodes: list[Obj], parts: list[Obj]) -> list[Obj]:
        scope = self._scope
        remove(scope, [part for part in parts if kinds.CSI_NODE.matches(part)])
        made = scope.api.each(scope.write.create, map(creatable, parts))
        apply_nodes(scope, [Document(node, "") for node in nodes])
        return made

    def add_successor(self, name: str) -> None:
        """Like that node, under a new name, so that what was tied to the old one stays behind."""
        stem = name[:52].rstrip("-.")
        taken = self._nodes.keys() | set(map(name_of, self._scope.view.nodes()))
        new = next(n for i in count() if (n := f"{stem}-new{i or ''}") not in taken)
        node, *parts = (
            renamed(deepcopy(obj), new) for obj in (self._nodes[name], *self._parts.get(name, ()))
        )
        for pod in self._static.get(name, ()):  # first, or others would take their room
            restore_pod(self._scope, renamed(deepcopy(pod), new))
        self._copies += self._create([node], parts)

    def restore(self) -> bool:
        """Whether any node had come or gone."""
        present = set(map(name_of, self._scope.view.nodes()))
        self.remove(present - self._nodes.keys())
        remove(self._scope, self._copies)
        self._copies = []
        if lost := sorted(self._nodes.keys() - present):
            parts = [part for name in lost for part in self._parts.get(name, ())]
            self._create([self._nodes[name] for name in lost], parts)
        return present != self._nodes.keys()
