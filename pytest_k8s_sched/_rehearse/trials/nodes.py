"""Nodes that go and come in a trial, each with what belongs to it."""

from collections.abc import Iterable, Set
from copy import deepcopy
from functools import partial
from itertools import count

from ..._actions.pools import apply_nodes, remove_nodes
from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.feasibility import CORDON, taints_of
from ..._model.labels import HOSTNAME, JOB_TRACKING
from ..._model.pods import is_active, is_tied_to_node, node_of
from ..._model.state import ClusterState
from ..._objects import Obj, controller_of, finalizers_of, grouped, name_of
from ..._session.checkpoint import erase, restore
from ..._session.scope import Scope
from ..input.essentials import DEVICE_SLICE


def belongs_to(obj: Obj) -> str | None:
    """The node that the object is, describes or cannot leave."""
    if obj["kind"] in (kinds.NODE.name, kinds.CSI_NODE.name):
        return name_of(obj)
    if DEVICE_SLICE.matches(obj) or (kinds.POD.matches(obj) and is_tied_to_node(obj)):
        return node_of(obj)
    return None


def renamed(obj: Obj, node: str) -> Obj:
    """Change the object so that it belongs to a fresh node of that name."""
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


def delete_nodes(scope: Scope, names: Set[str]) -> None:
    """As when their machines are gone: the Nodes are deleted, and their pods with them."""
    remove_nodes(scope, [node for node in scope.view.nodes() if name_of(node) in names])
    scope.view.cache.refresh(kinds.POD)
    pods = [pod for pod in scope.view.pods() if node_of(pod) in names]
    # A Job must see its pods being deleted, to count them as failures.
    counted = grouped(pods, lambda pod: JOB_TRACKING in finalizers_of(pod))
    scope.api.each(partial(scope.write.delete, gracePeriodSeconds=0), counted.get(True, ()))
    erase(scope, counted.get(False, ()))


class Successors:
    """Adds copies of the nodes of a state. Their names are new, so nothing is tied to them."""

    def __init__(self, scope: Scope, state: ClusterState) -> None:
        self._scope, self._nodes = scope, state.nodes
        parts = [o for k in (kinds.CSI_NODE, DEVICE_SLICE) for o in state.named(k.name).values()]
        static = (p for p in state.pods if controller_of(p).get("kind") != kinds.DAEMON_SET.name)
        self._parts = grouped([*parts, *filter(is_active, static)], belongs_to)
        self._names: dict[str, str] = {}

    def add(self, names: Iterable[str]) -> None:
        """Add the successor of each of these nodes, unless it has one."""
        for name in (each for each in names if each not in self._names):
            used, stem = {*self._nodes, *self._names.values()}, name[:52].rstrip("-.")
            choices = (f"{stem}-new{index or ''}" for index in count())
            new = self._names[name] = next(each for each in choices if each not in used)
            self.copy_parts(name, new)
            apply_nodes(self._scope, [Document(renamed(deepcopy(self._nodes[name]), new), "")])

    def copy_parts(self, name: str, new: str) -> None:
        """Give a node that is about to come the CSINode, devices and static pods of another.

        They come first, or other pods would take the static pods' room.
        """
        parts = [renamed(deepcopy(obj), new) for obj in self._parts.get(name, ())]
        for part in parts:
            del part["metadata"]["uid"]
            if not kinds.POD.matches(part):  # its owner is the old node
                part["metadata"].pop("ownerReferences", None)
        if parts:
            restore(self._scope, parts)
