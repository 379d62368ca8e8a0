"""Which pods are to blame where cluster-autoscaler keeps a node for its pods."""

from collections.abc import Iterable, Iterator

from ..._model.pods import is_active, is_tied_to_node
from ..._model.podspec import priority_of
from ..._model.scale_down import (
    EXPENDABLE_BELOW,
    Hold,
    hold_on_cluster_autoscaler,
    is_safe_to_evict,
)
from ..._model.state import ClusterState
from ..._objects import Obj, dig, grouped, namespace_of
from ..findings import Finding, label_of
from ..problems import KeepsNode


def _holds(state: ClusterState, pod: Obj) -> Iterator[Hold]:
    if not is_active(pod) or is_tied_to_node(pod) or priority_of(pod) < EXPENDABLE_BELOW:
        return
    if hold := hold_on_cluster_autoscaler(pod):
        yield hold
    pdbs = state.pdbs_of(pod)
    if len(pdbs) > 1 or any(not dig(each, "status", "disruptionsAllowed") for each in pdbs):
        yield "PDB"
    if namespace_of(pod) == "kube-system" and not pdbs and not is_safe_to_evict(pod):
        yield "kube-system"


def check_held_nodes(state: ClusterState, nodes: Iterable[str]) -> Iterator[Finding]:
    """A warning for each workload and reason. The program names only one of them, by chance."""
    pods = (pod for name in sorted(nodes) for pod in state.pods_by_node.get(name, ()))
    pairs = ((pod, hold) for pod in pods for hold in _holds(state, pod))
    found = grouped(pairs, lambda pair: (label_of(state.workload_of(pair[0]).owner), pair[1]))
    for (workload, hold), alike in sorted(found.items()):
        held = sorted({pod["spec"]["nodeName"] for pod, _ in alike})
        yield Finding(KeepsNode(alike[0][0], hold, held, pods=len(alike)), workload, warning=True)
