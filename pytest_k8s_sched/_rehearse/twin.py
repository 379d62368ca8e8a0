"""The embedded cluster as a copy of another."""

from collections.abc import Sequence
from itertools import cycle

from .._actions.launch import launch
from .._documents.sources import Document, Source, read
from .._errors import InputError, SchedError
from .._handles.namespace import Namespace
from .._handles.nodes import Nodes
from .._kube.kinds import CLAIM, NODE
from .._model.exported import creatable, is_exported
from .._model.labels import ZONE
from .._objects import Obj, dig, name_of, some
from .._providers.embedded import node_specs
from .._session.scope import Scope
from .._sync.settling import settle_all
from . import inventory, ownership
from .adaptation import adapt
from .inventory import Inventory
from .loader import Loader


def require_objects(taken: Inventory) -> Inventory:
    if not taken.standing and not taken.new:
        found = f", only {some(taken.skipped)}" if taken.skipped else ""
        raise InputError(f"The input holds nothing that bears on scheduling{found}.")
    return taken


def _needs_volume(obj: Obj) -> bool:
    unbound = obj["kind"] == CLAIM.name and not dig(obj, "spec", "volumeName")
    return unbound or bool(dig(obj, "spec", "volumeClaimTemplates") and not is_exported(obj))


def _keep_replicas(taken: Inventory) -> None:
    """An export does not say who set the number, and a manifest leaves it out for an autoscaler."""
    for key in taken.new.keys() & taken.standing.keys():
        old, new = taken.standing[key].data, taken.new[key].data
        if is_exported(old) and (replicas := dig(old, "spec", "replicas")) is not None:
            new["spec"] = {"replicas": replicas} | new["spec"]


class Twin:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._loaded = False
        self.notes: list[str] = []  # where the twin differs from its input

    def load(self, source: Source) -> Nodes:
        """Replace the nodes with the input's, load the rest, and wait until all has settled."""
        return self._load(require_objects(inventory.take(read(source))), ("a", "b", "c"))

    def namespace(self, name: str = "default") -> Namespace:
        """One of the loaded namespaces."""
        if name not in self._scope.view.namespaces:
            raise InputError(
                f"The twin has no namespace {name!r}. It has: {some(self._scope.view.namespaces, 10)}"
            )
        return Namespace(self._scope, name)

    def _load(self, taken: Inventory, zones: Sequence[str]) -> Nodes:
        scope = self._scope
        if scope.parent or scope.innermost is not scope:
            raise SchedError(
                "A twin replaces the whole cluster, so it cannot be loaded inside another scope, "
                "such as module_cluster. Move this test to a module of its own."
            )
        if self._loaded or scope.view.pods() or scope.write.edited_nodes():
            raise SchedError(
                "Call twin.load() once, before the test creates pods or changes nodes."
            )
        self._loaded = True
        scope.doom()
        version = scope.view.version
        ownership.reconcile(taken)
        adapt(taken, version, scope.workers, scope.provider.profiles)
        nodes = taken.of(NODE)
        if not nodes:
            for node, zone in zip(node_specs.workers(version, scope.workers), cycle(zones)):
                node["metadata"]["labels"][ZONE] = zone
                nodes.append(Document(node, ""))
        if taken.skipped:
            listed = (f"{count} {kind}" for kind, count in sorted(taken.skipped.items()))
            taken.notes.append(
                f"skipped, as they have no bearing on scheduling: {', '.join(listed)}"
            )
        if any(map(_needs_volume, taken.everything())):
            taken.notes.append(
                "claims without a volume get a stand-in that ties its pod to one zone"
            )
        self.notes = taken.notes
        scope.view.history.note("change", f"loaded a twin of {len(nodes)} nodes")
        loader = Loader(scope, taken)
        loader.namespaces()
        loader.standing(nodes)
        if taken.new:
            settle_all(scope.view, "the twin to settle")
            _keep_replicas(taken)
            launch(scope, [Document(creatable(d.data), d.origin) for d in taken.new.values()])
        scope.view.barrier()
        settle_all(scope.view, "the twin to settle")
        return Nodes(scope, map(name_of, scope.view.nodes()))
