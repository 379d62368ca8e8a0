"""Our inference of why a node was closed to a pod. The scheduler logs only the totals."""

from .._model.feasibility import exclusion
from .._model.pods import node_of
from .._objects import Obj
from .evidence import Evidence
from .filters import devices, pod_affinity, resources, topology_spread, volumes
from .subject import Subject


def rejections(evidence: Evidence, pod: Obj) -> dict[str, str]:
    """The reasons for each node that was closed to the pod when it was placed, or is so now."""
    subject = Subject.of(evidence.state, pod)
    subject = subject.on(evidence.state.with_pods(evidence.neighbours_of(pod)))
    filters = [*resources.fit(subject), *topology_spread.constraints(subject)]
    filters += [*pod_affinity.anti_affinities(subject), *pod_affinity.affinities(subject)]
    if not node_of(pod):  # a placed pod's claims were bound after the choice, so did not decide it
        filters += [*volumes.claims(subject), *devices.claims(subject)]
    reasons = {
        name: exclusion(node, pod)
        or ", ".join(dict.fromkeys(each.label(name) for each in filters if name in each.rejected))
        for name, node in evidence.state.nodes.items()
    }
    return {name: reason for name, reason in reasons.items() if reason and name != node_of(pod)}
