"""Pools of nodes: finding them in a cluster, and making nodes come and go."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import count

from .._documents.sources import Document
from .._kube.kinds import NODE
from .._model.exported import creatable
from .._model.feasibility import is_cordoned, taints_of
from .._model.labels import POOL, zone_of
from .._model.nodes import address_of, own_taints
from .._objects import Obj, annotations_of, labels_of, name_of, some, title_of
from .._providers.embedded import node_specs
from .._providers.embedded.pools import Pool
from .._session.scope import Scope
from .devices import remove_devices
from .launch import blamed, put
from .outage import lose_pods, require_simulated, residents
from .real_workers import is_in_service


def _free_places(scope: Scope) -> Iterator[int]:
    taken = set(map(address_of, scope.view.nodes()))
    return (place for place in count(1) if node_specs.address(place) not in taken)


def _arrived(scope: Scope, names: Sequence[str]) -> None:
    """Return once these new nodes are Ready, and the scheduler is set up for that many."""
    scope.view.sync()
    if components := scope.provider.components:
        components.use_scheduler(components.current_config, len(scope.view.nodes()))
    with scope.view.step("new nodes"):
        scope.fleet("a new node").await_nodes()
    scope.view.history.note("change", f"added {some(names)}")


def free_names(scope: Scope, pool: str) -> Iterator[str]:
    """Names for new nodes of that pool."""
    # The name of a node that was removed is not used again: handles still refer to it.
    taken = {*map(name_of, scope.view.nodes()), *scope.chosen(), *scope.added}
    return (name for index in count() if (name := f"{pool}-{index}") not in taken)


def add_copies(scope: Scope, models: Mapping[str, Obj]) -> list[str]:
    """Add a node for each name, like its model. Returns the names once the nodes are Ready."""
    scope.fleet("a new node")
    places = _free_places(scope)
    specs = [node_specs.copy(model, name, next(places)) for name, model in models.items()]
    scope.api.each(scope.write.create, specs)
    _arrived(scope, list(models))
    return list(models)


def _create(scope: Scope, pool: Pool, zones: Sequence[str | None]) -> list[str]:
    models = (node_specs.template(pool, zone, scope.view.version) for zone in zones)
    return add_copies(scope, dict(zip(free_names(scope, pool.name), models, strict=False)))


def add_nodes(scope: Scope, pool: Pool) -> list[str]:
    """Add a pool's nodes, each to the zone where the pool has the fewest, as an autoscaler would."""
    scope.view.sync()
    members = (node for node in scope.view.nodes() if labels_of(node).get(POOL) == pool.name)
    sizes = Counter(map(zone_of, members))
    zones = []
    for _ in range(pool.count):
        zones.append(min(pool.zones or [None], key=sizes.__getitem__))
        sizes[zones[-1]] += 1
    made = _create(scope, pool, zones)
    scope.added += made
    return made


def _change_node(scope: Scope, node: Obj, given: Obj) -> None:
    """Set what a manifest says of a node that the test did not make. A list of taints is whole."""
    edits: dict[tuple[str, ...], object] = {}
    status = given.get("status") or {}
    sizes = (status.get("capacity") or {}) | (status.get("allocatable") or {})
    parts = {
        ("metadata", "labels"): labels_of(given),
        ("metadata", "annotations"): annotations_of(given),
        ("status", "capacity"): sizes | (status.get("capacity") or {}),
        ("status", "allocatable"): sizes,
        ("spec",): given.get("spec") or {},
    }
    for path, values in parts.items():
        edits |= {(*path, key): value for key, value in values.items()}
    if "unschedulable" in parts["spec",]:  # the API server stores no false
        edits["spec", "unschedulable"] = is_cordoned(given) or None
    if edits.pop(("spec", "taints"), None) is not None:
        edits |= {("spec", "taints", t["key"], t["effect"]): None for t in own_taints(node)}
        for taint in taints_of(given):
            edits["spec", "taints", taint.get("key", ""), taint.get("effect", "")] = taint
    if sizes:
        require_simulated(scope, node, "apply")
    scope.write.edit_nodes({name_of(node): edits}, f"applied {title_of(node)}")


def apply_nodes(scope: Scope, documents: Sequence[Document]) -> None:
    """A Node of a manifest becomes a simulated one, with the status that the manifest gives it."""
    scope.view.sync()
    ours = []
    for document in documents:
        known = scope.view.cache[NODE].get(name_of(document.data))
        if known and not scope.write.is_ours(known):
            with blamed(document):
                _change_node(scope, known, document.data)
        else:
            ours.append(document)
    if not ours:
        return
    if guards := scope.write.gate.guards:
        guards.objects(document.data for document in ours)
    places = _free_places(scope)
    for document in ours:
        node = deepcopy(document.data)
        node_specs.complete(node, next(places), scope.view.version)
        known = scope.view.cache[NODE].get(name_of(node))
        made = put(scope, Document(creatable(node) | {"status": node["status"]}, document.origin))
        if known:  # applying leaves a status alone
            sizes = {
                part: dict.fromkeys(made["status"][part]) | node["status"][part]
                for part in ("capacity", "allocatable")
            }
            scope.write.patch(made, {"status": sizes}, "status")
        scope.added.append(name_of(made))
    _arrived(scope, [name_of(document.data) for document in ours])


def remove_nodes(scope: Scope, nodes: Sequence[Obj]) -> None:
    """Delete nodes, and their pods at once. The real garbage collector takes about a minute."""
    scope.fleet("Node.remove()")
    view, names = scope.view, list(map(name_of, nodes))
    view.history.note("change", f"removed {some(names)}")
    scope.api.each(scope.write.delete, nodes)
    view.expect("nodes to go", lambda: some(filter(view.cache[NODE].get, names)) or None)
    view.barrier()
    for name in names:
        scope.innermost.failed.pop(name, None)
        remove_devices(scope, name)
    lose_pods(scope, residents(scope, nodes, "remove"))


def provide_pools(scope: Scope) -> list[str]:
    """The embedded cluster's nodes for the scope's pools. Those that it lacks are made."""
    nodes = list(filter(is_in_service, scope.view.nodes()))
    chosen = []
    for pool in scope.workers.pools:
        # An outer scope's nodes serve if it has the same pool.
        inherited = scope.parent is None or pool in scope.parent.workers.pools
        free = [node for node in nodes if inherited and labels_of(node).get(POOL) == pool.name]
        missing = []
        for zone in map(pool.zone_of, range(pool.count)):
            if node := next((node for node in free if not pool.lacks(node, zone)), None):
                free.remove(node)
                chosen.append(name_of(node))
            else:
                missing.append(zone)
        if missing:
            chosen += _create(scope, pool, missing)
    return chosen
