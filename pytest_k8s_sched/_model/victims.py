"""Which of other people's pods an action of ours could cost their place."""

from collections.abc import Iterable, Mapping

from .._objects import Obj, labels_of
from .feasibility import exclusion, tolerations_for
from .labels import selects
from .pods import node_of
from .podspec import ports_clash, required_terms
from .resources.requests import Usage, pod_requests


def evicted_by(taint: Obj, pods: Iterable[Obj]) -> list[Obj]:
    """The pods that a NoExecute taint would remove, at once or in time."""
    return [
        pod
        for pod in pods
        if not (matching := tolerations_for(pod, taint))
        or any("tolerationSeconds" in each for each in matching)
    ]


def _shuns(pod: Obj, other: Obj) -> bool:
    # The two are in different namespaces, so only terms that reach beyond their own matter.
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
            or _shuns(pod, other)
            or _shuns(other, pod)
        )
    ]
