"""What to do about an uneven spread, in the sentences that follow a diagnosis."""

from ..._model.feasibility import taint_text, taints_of, tolerations_for
from ..._model.labels import TEMPLATE_HASH
from ..._objects import Obj, name_of, some
from ..scores import EXTENDERS, LOAD_PLUGINS

LABEL_NODES = "Label every node that the pods should use."
HONOR_TAINTS = "Set nodeTaintsPolicy: Honor on it."
EACH_REVISION = f"Add matchLabelKeys: [{TEMPLATE_HASH}] to it."
REBALANCE = "Restart it, or run the descheduler's RemovePodsViolatingTopologySpreadConstraint."


def on_score(plugin: str, pod: Obj, node: Obj, rehearsed: bool) -> str:
    """For a plugin whose score kept the pod off that node. A rehearsal has no test to change."""
    hard = "or use a DoNotSchedule constraint."
    if plugin in LOAD_PLUGINS and rehearsed:
        return "The nodes are unevenly loaded, and only a DoNotSchedule constraint outweighs that."
    if plugin in LOAD_PLUGINS:
        return f"The nodes are unevenly loaded. Call nodes.balance() first, {hard}"
    if plugin == "TaintToleration":
        named = some(taint_text(t) for t in taints_of(node) if not tolerations_for(pod, t))
        return (
            f"{name_of(node)} has a PreferNoSchedule taint ({named}). Tolerate or remove it, {hard}"
        )
    if plugin in ("NodeAffinity", "InterPodAffinity"):
        kind = "node" if plugin == "NodeAffinity" else "pod"
        return f"A preferred {kind} affinity pulls the pods away. Drop that preference, {hard}"
    if plugin == EXTENDERS:
        return f"We cannot see why an extender prefers that node. Lower its weight, {hard}"
    return f"Lower the weight of {plugin}, {hard}"
