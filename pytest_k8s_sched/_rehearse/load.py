"""The one way from an inventory to a twin at rest."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from .._documents.sources import Document
from .._kube import kinds
from .._model.controllers import WorkloadState
from .._model.labels import ZONE
from .._providers.embedded import node_specs
from .._providers.embedded.intake import can_be_held
from .._session.order import start_dispatcher
from .._session.scope import Scope
from .._sync.dispatcher import held
from .._tuning import Ties
from .growth.setup import grower_for, needs_workers
from .input.adaptation import adapted
from .input.inventory import Inventory
from .loading import manifests
from .loading.admission import enforce_policies, validate_as_written
from .loading.existing import restore_existing
from .loading.settler import Settler
from .loading.volumes import order_equal_volumes


@dataclass(frozen=True)
class Setup:
    """How an input becomes a twin."""

    workers: node_specs.Workers | None = None  # if the input has no nodes; default: the scope's
    zones: Sequence[str] = ("a", "b", "c")
    hpa: str = "min"
    ties: Ties = "worst"  # a seed also shuffles the workloads
    has_workers: bool = False  # they were asked for, so NodePools do not replace them
    skips_invalid: bool = False  # an invalid object is then a finding, and no error


def nodes_of(
    inventory: Inventory, setup: Setup, version: str, size: node_specs.Workers
) -> list[Document]:
    """The input's nodes, or else workers of that size, which take the zones in turn."""
    if (nodes := inventory.of(kinds.NODE)) or inventory.pools:
        return nodes
    if not setup.has_workers and not needs_workers(inventory):
        return []
    for node, zone in zip(node_specs.workers(version, size), cycle(setup.zones)):
        node["metadata"]["labels"][ZONE] = zone
        nodes.append(Document(node, ""))
    return nodes


def load(
    scope: Scope,
    inventory: Inventory,
    setup: Setup,
    settle: Settler,
    on_passing: Callable[[list[WorkloadState]], None] = lambda workloads: None,
) -> Inventory:
    """Make an empty cluster the twin. `on_passing` sees each hook and CronJob's run before it ends.

    Returns the inventory with the notes and findings that loading adds.
    """
    view, size = scope.view, setup.workers or scope.workers
    nodes = nodes_of(inventory, setup, view.version, size)
    draft = adapted(inventory, nodes, view.version, size, scope.provider.profiles)
    scope.take_no_time()
    order_equal_volumes(draft)
    start_dispatcher(scope).start(setup.ties)
    for pod in draft.objects(kinds.POD):
        if can_be_held(pod, scope.provider.profiles):  # a restored one passes no webhook
            pod |= held(pod)
    view.history.note("change", f"loaded a twin of {len(nodes)} nodes")
    with warnings.catch_warnings(action="ignore"):  # the inventory has its own
        validate_as_written(scope, inventory, draft)
        restore_existing(scope, draft)
        settle(manifests.GOAL)
        settle.grower = grower_for(scope, inventory, setup.zones)
        enforce_policies(scope, inventory, draft)
        manifests.Applier(scope, draft, settle, on_passing).apply(setup.hpa, setup.ties)
    if not setup.skips_invalid:
        draft.require_valid()
    done, remarks = draft.frozen(), ("notes", "untried", "findings", "operated")
    return replace(inventory, **{name: getattr(done, name) for name in remarks})
