"""Why a workload that runs is at risk, or is not everywhere that it should be."""

from ..._model.feasibility import CORDON, tolerations_for
from ..._model.nodes import UNREACHABLE
from .. import levers
from ..filters.taints import near_misses
from ..levers import disruptions
from ..proposals import Cause, ranked, value_text
from ..subject import Subject
from ..words import capital


def why_returns(subject: Subject) -> Cause:
    """Why pods may come back to a drained node: they tolerate its cordon."""
    toleration = value_text(tolerations_for(subject.pod, CORDON)[0])
    line = f"Its toleration {toleration} covers {CORDON['key']}, the taint of a cordoned node."
    return Cause([line], ranked(disruptions.tolerates(subject, CORDON)))


def why_stranded(subject: Subject) -> Cause:
    """Why pods are never evicted from an unreachable node."""
    if not (found := tolerations_for(subject.pod, UNREACHABLE)):
        return Cause()
    line = f"Its toleration {value_text(found[0])} covers {UNREACHABLE['key']}."
    return Cause([line], ranked(disruptions.tolerates(subject, UNREACHABLE)))


def why_kept_off(subject: Subject) -> Cause:
    """Why a DaemonSet misses some nodes: a toleration only nearly matches their taint."""
    cause = Cause()
    for rule, nodes in near_misses(subject).items():
        line = f"{capital(rule.name)} keeps it off: {next(rule.why(nodes))}."
        cause += Cause([line], ranked(levers.against(rule, nodes)))
    return cause


def why_volume_stays(subject: Subject) -> Cause:
    """Why a rolling update may wait for a ReadWriteOnce volume."""
    line = "The PVC is ReadWriteOnce, and the old pod keeps it until the new one is Ready."
    return Cause([line], ranked(levers.startup.one_disk(subject, subject.running[0], is_old=True)))
