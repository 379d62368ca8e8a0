"""Why a node autoscaler keeps a node for a pod, or removes one in vain."""

from dataclasses import replace

from ..._model.scale_down import Hold
from ..levers.pdb import TOO_LAX
from ..levers.scaling import COMES_BACK, KEEPS_NODE
from ..proposals import Cause
from ..subject import Subject
from .pdb import why_not_evicted


def why_keeps_node(subject: Subject, reason: Hold) -> Cause:
    """Only a PodDisruptionBudget needs more words than the reason itself."""
    if reason == "PDB":
        cause = why_not_evicted(subject)
    elif reason == "kube-system":
        cause = Cause([], TOO_LAX.proposals(subject))
    else:
        cause = Cause([], KEEPS_NODE.proposals(subject, reason))
    return replace(cause, blames=frozenset([reason]))


def why_comes_back(*, with_policy: bool) -> Cause:
    """Why a new node takes the place of each that the autoscaler removes."""
    line = (
        "The pods that the policy evicts do not all find room again, though they had it before."
        if with_policy
        else "The autoscaler finds room for the node's pods where the scheduler does not put them. "
        "It knows neither the scheduler's scores nor, by default, its configuration."
    )
    return Cause([line], COMES_BACK.proposals())
