"""Losing simulated nodes."""

from .._ledger.fields import Edits, read
from .._model.nodes import is_simulated
from .._model.pods import node_of
from .._objects import Obj, full_name, name_of, some, timestamp
from .._session.scope import Scope


def require_simulated(scope: Scope, node: Obj, verb: str) -> None:
    if not is_simulated(node):
        scope.settings.skip(
            f"Node.{verb}() needs a simulated node, and {name_of(node)} has a real kubelet"
        )


def fail_nodes(scope: Scope, nodes: list[Obj]) -> None:
    """Lose several nodes together, so that no pod moves from one of them to another."""
    edits: dict[str, Edits] = {}
    silent = {
        "type": "Ready",
        "status": "Unknown",
        "reason": "NodeStatusUnknown",
        "lastTransitionTime": timestamp(),
    }
    for node in nodes:
        require_simulated(scope, node, "fail")
        lost: Edits = {
            ("status", "conditions", "Ready"): silent,
            ("status", "allocatable", "pods"): "0",
        }
        scope.innermost.failed.setdefault(
            name_of(node), {field: read(node, field) for field in lost}
        )
        edits[name_of(node)] = lost
    doomed = [pod for pod in scope.view.pods() if node_of(pod) in edits]
    if foreign := [full_name(pod) for pod in doomed if not scope.view.owns(pod)]:
        scope.settings.skip(f"Node.fail() would destroy foreign pods: {some(foreign)}")
    scope.write.edit_nodes(edits, f"{some(edits)}: fail")
    scope.view.barrier()
    pods = [pod for pod in scope.view.pods() if node_of(pod) in edits and scope.view.owns(pod)]
    scope.api.each(lambda pod: scope.write.delete(pod, gracePeriodSeconds=0), pods)
