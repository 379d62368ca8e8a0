"""Our inference of why a node was closed to a pod. The scheduler logs only the totals."""

from .._model.feasibility import exclusion
from .._model.pods import is_finished, node_of
from .._model.podspec import ports_clash
from .._model.resources.requests import pod_requests, usage
from .._objects import Obj, grouped, name_of, some
from .evidence import Evidence
from .filters import devices, pod_affinity, topology_spread, volumes


def rejections(evidence: Evidence, pod: Obj) -> dict[str, str]:
    others = [other for other in evidence.neighbours_of(pod) if not is_finished(other)]
    used, pods_by_node = usage(evidence.nodes, others, evidence.minor), grouped(others, node_of)
    wanted = pod_requests(pod, evidence.minor) | {"pods": 1}
    subject = evidence.ground.supposing(others).subject(pod)
    # A placed pod's claims were bound after the choice, so did not decide it.
    claims = () if node_of(pod) else (*volumes.claims(subject), *devices.claims(subject))
    rules = (*pod_affinity.rivals(subject), *pod_affinity.partners(subject))
    filters = (*claims, *topology_spread.constraints(subject), *rules)
    closed = {name: each for each in filters for name in each.rejected}
    result = {}
    for name, node in evidence.by_name.items():
        short = some(r for r, value in wanted.items() if value and value > used[name].free(r))
        clash = some(
            name_of(other) for other in pods_by_node.get(name, ()) if ports_clash(pod, other)
        )
        reason = (
            exclusion(node, pod)
            or (clash and f"its hostPort is taken by {clash}")
            or (short and f"insufficient {short}")
            or (closed[name].label(name) if name in closed else None)
        )
        if reason and name != node_of(pod):
            result[name] = reason
    return result
