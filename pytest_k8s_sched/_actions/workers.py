"""Choosing a test's workers on a cluster that may have more, fewer or other ones."""

from itertools import zip_longest

from .._errors import SchedError, skip
from .._handles.nodes import Nodes
from .._kube.transport import PATIENCE
from .._ledger.fields import Edits
from .._model.feasibility import is_cordoned
from .._model.labels import ZONE, domain_of, is_control_plane
from .._model.nodes import is_open
from .._objects import grouped, name_of, plural, some
from .._session.scope import Scope
from .._sync.settling import wait_stable


def choose(scope: Scope) -> list[str]:
    """As many usable workers as the test asked for, from as many zones as possible."""
    usable = [node for node in scope.nodes() if is_open(node) and not is_control_plane(node)]
    if len(usable) < scope.workers.count:
        skip(
            f"needs {plural(scope.workers.count, 'worker')}, and the cluster has {len(usable)} usable"
        )
    zones = grouped(usable, lambda node: domain_of(node, ZONE))
    dealt = [node for row in zip_longest(*zones.values()) for node in row if node]
    return sorted(map(name_of, dealt[: scope.workers.count]))


def claim(scope: Scope) -> Nodes:
    """Leave exactly the chosen workers open, on a stable cluster."""
    if not scope.serial:
        raise SchedError(
            "This test asks for nodes while it runs, too late to get the cluster to itself. "
            "Name the fixture as an argument, or mark the test with @pytest.mark.serial."
        )
    chosen, nodes = choose(scope), scope.nodes()
    if open_ones := [name_of(node) for node in nodes if is_control_plane(node) and is_open(node)]:
        skip(f"the control-plane node {some(open_ones)} takes pods, and we never cordon one")
    rest = {name_of(n) for n in nodes if not is_control_plane(n) and not is_cordoned(n)} - set(
        chosen
    )
    if rest:
        cordon: Edits = {("spec", "unschedulable"): True}
        scope.edit_nodes(dict.fromkeys(rest, cordon), f"cordoned the surplus {some(sorted(rest))}")
    wait_stable(scope, max(scope.limit(None), PATIENCE))
    return Nodes(scope, chosen)
