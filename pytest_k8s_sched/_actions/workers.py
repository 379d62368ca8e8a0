"""Choosing a test's workers on a cluster that may have more, fewer or other ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice

from .._errors import SchedError, Unsupported
from .._kube.kinds import NODE
from .._kube.transport import PATIENCE
from .._ledger import records
from .._ledger.fields import Edits
from .._model.feasibility import is_cordoned
from .._model.labels import POOL, is_control_plane
from .._model.nodes import is_open
from .._model.resources.quantity import amount
from .._objects import Obj, dig, labels_of, name_of, some
from .._providers.embedded import node_specs
from .._providers.embedded.node_specs import Workers
from .._session.scope import Scope
from .._session.session import Session
from .._settings import Settings
from .._sync.settling import wait_stable
from .pools import provide_pools
from .real_workers import across_zones, require_closed_control_plane, select


def _usable(scope: Scope) -> list[Obj]:
    """The open workers. An inner scope takes only those of its size that are in no pool."""
    sizes = {"cpu": scope.workers.cpu, "memory": scope.workers.memory}

    def has_size(node: Obj) -> bool:
        capacity = dig(node, "status", "capacity") or {}
        return all(amount(r, capacity.get(r, 0)) == amount(r, size) for r, size in sizes.items())

    usable = [node for node in scope.view.nodes() if is_open(node) and not is_control_plane(node)]
    if scope.parent:
        return [node for node in usable if has_size(node) and POOL not in labels_of(node)]
    return usable


def _supply(scope: Scope) -> None:
    """Add the workers that an inner scope lacks. Those of the outer scope stay."""
    view = scope.view
    if scope.provider.fleet and (missing := scope.workers.count - len(_usable(scope))) > 0:
        taken = set(map(name_of, view.nodes()))
        free = islice((index for index in count() if f"worker-{index}" not in taken), missing)
        specs = [node_specs.node(f"worker-{i}", i + 1, view.version, scope.workers) for i in free]
        scope.api.each(scope.write.create, specs)
        scope.provider.fleet.await_nodes()


@contextmanager
def _skipping(settings: Settings) -> Iterator[None]:
    """Turn the pure choice's refusal into a skip, or whatever stands for one."""
    try:
        yield
    except Unsupported as error:
        settings.skip(str(error))


def require_before_turn(session: Session, workers: Workers, *, claimed: bool) -> None:
    """Skip a test for which a shared cluster will have too few nodes, without a wait for the lock."""

    def require(nodes: list[Obj]) -> None:
        select(nodes, workers)
        if claimed:
            require_closed_control_plane(nodes)

    try:
        require(session.connection.cache[NODE].all())
    except Unsupported:  # perhaps only for what another test has done to them
        with _skipping(session.settings):
            require(records.nodes_between_turns(session.connection.api))


def choose(scope: Scope) -> dict[str, Edits]:
    """The nodes for the test's pools and its plain workers, each with the edits that it needs."""
    scope.view.sync()
    with _skipping(scope.settings):
        if not scope.provider.fleet:
            return select(scope.view.nodes(), scope.workers)
        pooled = provide_pools(scope)
        usable = [node for node in _usable(scope) if name_of(node) not in pooled]
        return {name: {} for name in (*pooled, *across_zones(usable, scope.workers.count))}


def claim(scope: Scope) -> list[str]:
    """Leave exactly the chosen workers open, on a stable cluster. Inner scopes get the same."""
    view = scope.view
    if chosen := scope.chosen():
        return chosen
    if not view.serial:
        raise SchedError(
            "This test asks for nodes while it runs, too late to get the cluster to itself. "
            "Name the fixture as an argument, or mark the test with @pytest.mark.serial."
        )
    if scope.provider.fleet and not scope.has_own_workers():
        chosen = scope.provider.fleet.workers()  # as made, whatever was done to them since
    else:
        _supply(scope)
        edits = choose(scope)
        chosen = sorted(edits)
        if needed := {name: own for name, own in edits.items() if own}:
            scope.write.edit_nodes(needed, "set the pools' nodes up")
    nodes = view.nodes()
    with _skipping(scope.settings):
        require_closed_control_plane(nodes)
    rest = {name_of(n) for n in nodes if not is_control_plane(n) and not is_cordoned(n)} - {*chosen}
    rest -= {*scope.added}
    if rest and (scope.provider.shared or scope.has_own_workers()):
        scope.write.cordon(rest, f"cordoned the surplus {some(sorted(rest))}")
    if not view.own_pods():  # an outer scope may keep a pod Pending on purpose
        wait_stable(view, max(view.settings.timeout or view.provider.wait_limit, PATIENCE))
    scope.innermost.claimed = chosen
    return chosen
