"""Why a node autoscaler keeps a node for a pod."""

from dataclasses import replace

from ..._model.scale_down import Hold
from ..levers.pdb import TOO_LAX
from ..levers.scaling import KEEPS_NODE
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
