"""Which of other people's pods an action of ours could cost their place."""

import math
from collections.abc import Iterable, Mapping

from .._objects import Obj, labels_of
from .feasibility import exclusion, seconds_tolerated
from .labels import selects
from .pods import node_of
from .podspec import ports_clash, required_terms
from .resources.requests import Usage, pod_requests


def evicted_by(taint: Obj, pods: Iterable[Obj]) -> list[Obj]:
    """The pods that a NoExecute taint would remove, at once or in time."""
    return [pod for pod in pods if seconds_tolerated(pod, taint) < math.inf]


def _repels(pod: Obj, other: Obj) -> bool:
    """Whether the pod has anti-affinity to the other, which is in another namespace."""
    return any(
        (term.get("namespaces") or term.get("namespaceSelector") is not None)
        and selects(term.get("labelSelector"), labels_of(other))
        for term in required_terms(pod, "podAntiAffinity")
    )


def possible_victims(
    pod: Obj,
    count: int,
    lower: Iterable[Obj],
    nodes: Mapping[str, Obj],
    usage: Mapping[str, Usage],
    minor: int,
) -> list[Obj]:
    """Those of the `lower`-priority pods whose removal could help `count` copies of `pod` in."""
    wanted = {name for name, value in pod_requests(pod, minor).items() if value}
    return [
        other
        for other in lower
        if (name := node_of(other) or "") in nodes
        and not exclusion(nodes[name], pod)
        and (
            any(pod_requests(other, minor).get(resource) for resource in wanted)
            or usage[name].free("pods") < count
            or ports_clash(pod, other)
            or _repels(pod, other)
            or _repels(other, pod)
        )
    ]
