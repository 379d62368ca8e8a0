"""Warnings of the pods for which a node autoscaler would not give a node back."""

from collections.abc import Iterable, Iterator

from ..._model.pods import node_of
from ..._model.podspec import containers_of, template_of
from ..._model.scale_down import Hold, hold_on_cluster_autoscaler, hold_on_karpenter
from ..._model.state import ClusterState
from ..._objects import Obj, grouped, labels_of
from ..findings import Finding, label_of
from ..input.inventory import Inventory
from ..problems import KeepsNode
from .karpenter import NODE_POOL


def _runs_cluster_autoscaler(inventory: Inventory) -> bool:
    pods = filter(None, map(template_of, inventory.everything()))
    images = (str(each.spec.get("image")) for pod in pods for each in containers_of(pod))
    return any("cluster-autoscaler" in image.rpartition("/")[2] for image in images)


def check_kept(
    state: ClusterState, nodes: Iterable[str], inventory: Inventory
) -> Iterator[Finding]:
    """One for each workload and reason, on those of these nodes that an autoscaler manages."""
    groups = [pool for pool in inventory.growing if not pool.karpenter]
    has_node_pools = len(groups) < len(inventory.growing)
    manages_all = not groups and _runs_cluster_autoscaler(inventory)

    def hold_of(pod: Obj) -> Hold | None:
        node = state.nodes[node_of(pod) or ""]
        if NODE_POOL in labels_of(node):
            return hold_on_karpenter(pod)
        owner = next((pool for pool in groups if pool.owns(node)), None)
        # A Pool document does not say which autoscaler it has.
        either = owner.kind == "Pool" if owner else has_node_pools
        first = hold_on_karpenter(pod) if either else None
        return first or (hold_on_cluster_autoscaler(pod) if owner or manages_all else None)

    pods = (pod for name in nodes for pod in state.pods_by_node.get(name, ()))
    found = grouped(pods, lambda pod: (label_of(state.workload_of(pod).owner), hold_of(pod)))
    for (workload, hold), held in sorted(found.items(), key=lambda each: str(each[0])):
        if hold:
            yield Finding(KeepsNode(held[0], hold, pods=len(held)), workload, warning=True)
