"""Choosing a test's workers on a cluster that may have more, fewer or other ones."""

from itertools import count, islice, zip_longest

from .._errors import SchedError
from .._kube.transport import PATIENCE
from .._ledger.fields import Edits
from .._model.feasibility import is_cordoned
from .._model.labels import POOL, ZONE, domain_of, is_control_plane
from .._model.nodes import is_open
from .._model.resources.quantity import amount
from .._objects import Obj, dig, grouped, labels_of, name_of, plural, some
from .._providers.embedded import node_specs
from .._session.scope import Scope
from .._sync.settling import wait_stable
from .pools import find_pools


def _usable(scope: Scope) -> list[Obj]:
    def has_size(node: Obj) -> bool:
        return all(
            amount(r, dig(node, "status", "capacity", r) or 0)
            == amount(r, getattr(scope.workers, r))
            for r in ("cpu", "memory")
        )

    usable = [node for node in scope.view.nodes() if is_open(node) and not is_control_plane(node)]
    if scope.provider.fleet and scope.parent:
        return [node for node in usable if has_size(node) and POOL not in labels_of(node)]
    return usable


def _supply(scope: Scope) -> None:
    """An outer scope's workers stay, so those that an inner one lacks come on top."""
    view, missing = scope.view, scope.workers.count - len(_usable(scope))
    if missing > 0 and scope.provider.fleet:
        taken = set(map(name_of, view.nodes()))
        free = islice((index for index in count() if f"worker-{index}" not in taken), missing)
        specs = [node_specs.node(f"worker-{i}", i + 1, view.version, scope.workers) for i in free]
        scope.api.each(scope.write.create, specs)
        scope.provider.fleet.await_nodes()


def choose(scope: Scope) -> dict[str, str | None]:
    """The nodes for the test's pools, and its plain workers from as many zones as possible."""
    scope.view.sync()
    pooled = find_pools(scope)
    usable = [node for node in _usable(scope) if name_of(node) not in pooled]
    wanted = scope.workers.count
    if len(usable) < wanted:
        scope.settings.skip(
            f"needs {plural(wanted, 'worker')}, and the cluster has {len(usable)} usable"
        )
    zones = grouped(usable, lambda node: domain_of(node, ZONE))
    dealt = [node for row in zip_longest(*zones.values()) for node in row if node]
    return {**pooled, **dict.fromkeys(map(name_of, dealt[:wanted]))}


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
        pools = choose(scope)
        chosen = sorted(pools)
        if not scope.provider.fleet and scope.workers.pools:
            labels: dict[str, Edits] = {
                name: {("metadata", "labels", POOL): pool} for name, pool in pools.items()
            }
            scope.write.edit_nodes(labels, "labelled the pools")
    nodes = view.nodes()
    if open_ones := [name_of(node) for node in nodes if is_control_plane(node) and is_open(node)]:
        scope.settings.skip(
            f"the control-plane node {some(open_ones)} takes pods, and we never cordon one"
        )
    rest = {name_of(n) for n in nodes if not is_control_plane(n) and not is_cordoned(n)} - {*chosen}
    rest -= {*scope.added}
    if rest and (scope.provider.shared or scope.has_own_workers()):
        cordon: Edits = {("spec", "unschedulable"): True}
        description = f"cordoned the surplus {some(sorted(rest))}"
        scope.write.edit_nodes(dict.fromkeys(rest, cordon), description)
    if not view.own_pods():  # an outer scope may keep a pod Pending on purpose
        wait_stable(view, max(view.settings.timeout or view.provider.wait_limit, PATIENCE))
    scope.innermost.claimed = chosen
    return chosen
