"""Why a node autoscaler keeps a node for a pod, or removes one in vain."""

from dataclasses import replace

from ..._model.pods import is_movable
from ..._model.podspec import priority_of
from ..._model.scale_down import EXPENDABLE_BELOW, Hold
from ..._model.state import ClusterState
from ..conflicts import analyse
from ..filters.base import Filter
from ..filters.pod_affinity import PodAffinity
from ..filters.resources import PodLimit, ResourceFit
from ..levers.scaling import COMES_BACK, keeps_node
from ..proposals import Cause, ranked
from ..subject import Subject
from ..words import listed
from .pdb import why_not_evicted


def why_keeps_node(subject: Subject, reason: Hold) -> Cause:
    """Why the pod keeps its node. Only a PDB needs more words than the reason itself."""
    if reason == "PDB":
        return replace(why_not_evicted(subject), blames=frozenset([reason]))
    return Cause([], ranked(keeps_node(subject, reason)), frozenset([reason]))


def _is_conclusive(rule: Filter) -> bool:
    """Whether it is about more than room. A partner on the pod's own node may move with it."""
    if isinstance(rule, PodAffinity):
        return bool(rule.partners)
    return not isinstance(rule, ResourceFit | PodLimit)


def why_pods_stay(state: ClusterState, node: str) -> Cause:
    """A clause on the rules that keep one of the node's pods off all others. Empty if room does.

    cluster-autoscaler only logs that it finds no place for the pods.
    """
    others = [name for name in state.nodes if name != node]
    pods = filter(is_movable, state.pods_by_node[node])
    subjects = (Subject.of(state, pod) for pod in pods if priority_of(pod) >= EXPENDABLE_BELOW)
    for label, subject in sorted({each.ref.label: each for each in subjects}.items()):
        conflicts = analyse(subject.among(others), preempting=False).conflicts if others else []
        if conflicts and any(map(_is_conclusive, conflicts[0].filters)):
            rules = listed(each.name for each in conflicts[0].filters)
            return Cause([f"{label} is kept off the other nodes by {rules}"])
    return Cause()


def why_comes_back(*, with_policy: bool) -> Cause:
    """Why a new node takes the place of each that the autoscaler removes."""
    line = (
        "The pods that the policy evicts do not all find room again, though they had it before."
        if with_policy
        else "The autoscaler finds room for the node's pods where the scheduler does not put them. "
        "It knows neither the scheduler's scores nor, by default, its configuration."
    )
    return Cause([line], [COMES_BACK])
