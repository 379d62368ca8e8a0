"""Resource requests, counted as the scheduler of each version counts them.

The scheduler has two views. Its filter uses true requests. Its NodeResourcesFit score also
charges a default for each container that lacks a CPU or memory request.

Feature gates need no test here: the API server stores pod-level resources, and a container's
resources in its status, only while their gates are on.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce

from ..._objects import Obj, condition, dig, name_of
from .. import versions
from ..pods import is_finished, node_of
from ..podspec import containers_of
from .quantity import amounts

Amounts = dict[str, int]
SCORE_DEFAULTS = {"cpu": 100, "memory": 200 * 1024**2}
_POD_LEVEL = ("cpu", "memory", "hugepages-")


def _add(total: Amounts, more: Amounts) -> Amounts:
    return total | {name: total.get(name, 0) + value for name, value in more.items()}


def _larger(one: Amounts, other: Amounts) -> Amounts:
    return one | {name: max(one.get(name, 0), value) for name, value in other.items()}


def _is_infeasible(pod: Obj) -> bool:
    return condition(pod, "PodResizePending").get("reason") == "Infeasible"


def _asked(holder: Obj) -> Amounts:
    """The requests of a container, a pod's spec, or the status of either."""
    return amounts(dig(holder, "resources", "requests"))


def _in_effect(pod: Obj, spec: Obj, status: Obj) -> Amounts:
    """During a resize, the most of what is wanted, allocated and applied."""
    if status.get("resources") is None:
        return _asked(spec)
    given = _larger(_asked(status), amounts(status.get("allocatedResources")))
    return given if _is_infeasible(pod) else _larger(_asked(spec), given)


def _statuses(pod: Obj) -> dict[str, Obj]:
    keys = ("containerStatuses", "initContainerStatuses")
    return {each["name"]: each for key in keys for each in dig(pod, "status", key) or ()}


def _parts(pod: Obj, size: Callable[[Obj], Amounts]) -> tuple[Amounts, Amounts, list[Amounts]]:
    """The sum of the containers, the sum of the sidecars, and the need at each init step."""
    containers, sidecars, steps = Amounts(), Amounts(), []
    for each in containers_of(pod):
        if each.role == "container":
            containers = _add(containers, size(each.spec))
            continue
        steps.append(_add(sidecars, size(each.spec)))
        if each.role == "sidecar":
            sidecars = steps[-1]
    return containers, sidecars, steps


def _peak(pod: Obj, size: Callable[[Obj], Amounts], defaults: Amounts) -> Amounts:
    containers, sidecars, steps = _parts(pod, lambda container: defaults | size(container))
    return reduce(_larger, steps, _add(containers, sidecars))


def _by_container(pod: Obj, defaults: Amounts) -> Amounts:
    """Up to 1.36, each running container counts with the largest of its sizes."""
    statuses = _statuses(pod)
    for each in containers_of(pod):
        if each.is_init:
            statuses.pop(each.spec.get("name", ""), None)
    return _peak(pod, lambda c: _in_effect(pod, c, statuses.get(c.get("name", ""), {})), defaults)


def _by_pod(pod: Obj, defaults: Amounts) -> Amounts:
    """From 1.37, the largest of three sums counts: the wanted, the allocated and the applied."""
    status, statuses, infeasible = pod.get("status") or {}, _statuses(pod), _is_infeasible(pod)

    def allocated(container: Obj) -> Amounts:
        given = dig(statuses.get(container.get("name", "")), "allocatedResources")
        return amounts(given) if given or infeasible else _asked(container)

    def applied(container: Obj) -> Amounts:
        return _asked(statuses.get(container.get("name", ""), {})) or allocated(container)

    if status.get("allocatedResources") and _asked(status):
        sums = [amounts(status["allocatedResources"]), _asked(status)]
    else:
        sums = [_peak(pod, allocated, defaults), _peak(pod, applied, defaults)]
    return reduce(_larger, sums, {} if infeasible else _peak(pod, _asked, defaults))


def _with_pod_level(pod: Obj, containers: Amounts, minor: int) -> Amounts:
    spec = pod["spec"]
    own = _in_effect(pod, spec, pod.get("status") or {}) if _asked(spec) else {}
    if minor < versions.WHOLE_POD_RESIZE:
        own = {name: own.get(name, 0) for name in _asked(spec)}
    own = {name: value for name, value in own.items() if name.startswith(_POD_LEVEL)}
    return _add(containers | own, amounts(spec.get("overhead")))


def pod_requests(pod: Obj, minor: int, defaults: Amounts | None = None) -> Amounts:
    """What a pod requests, as the filter counts it. `defaults` fill in what a container leaves out."""
    count = _by_container if minor < versions.WHOLE_POD_RESIZE else _by_pod
    return _with_pod_level(pod, count(pod, defaults or {}), minor)


def scored_requests(pod: Obj, minor: int) -> Amounts:
    """The score's view of a pod that is already on a node."""
    if minor < versions.SIDECARS_SCORED:
        # Sidecars count only towards the init peak, whose steps get their defaults as a whole.
        statuses = _statuses(pod)

        def size(container: Obj) -> Amounts:
            return _in_effect(pod, container, statuses.get(container.get("name", ""), {}))

        containers = _parts(pod, lambda container: SCORE_DEFAULTS | size(container))[0]
        steps = [SCORE_DEFAULTS | step for step in _parts(pod, _asked)[2]]
        return _with_pod_level(pod, reduce(_larger, steps, containers), minor)
    named = pod_requests(pod, minor) if _asked(pod["spec"]) else {}
    defaults = {name: value for name, value in SCORE_DEFAULTS.items() if name not in named}
    return pod_requests(pod, minor, defaults)


@dataclass
class Usage:
    """What one node offers, and what its pods ask of it in both views."""

    allocatable: Amounts
    requested: Amounts = field(default_factory=dict)
    scored: Amounts = field(default_factory=dict)
    pods: int = 0

    def fraction(self, resource: str) -> float:
        """The share of a resource that is requested."""
        offered = self.allocatable.get(resource, 0)
        return self.requested.get(resource, 0) / offered if offered else 0.0

    def free(self, resource: str) -> int:
        """What is left of a resource. Negative where the node is overcommitted."""
        used = self.pods if resource == "pods" else self.requested.get(resource, 0)
        return self.allocatable.get(resource, 0) - used


def usage(nodes: Iterable[Obj], pods: Iterable[Obj], minor: int) -> dict[str, Usage]:
    """The usage of each node, by name."""
    result = {name_of(node): Usage(amounts(dig(node, "status", "allocatable"))) for node in nodes}
    for pod in pods:
        if (used := result.get(node_of(pod) or "")) and not is_finished(pod):
            used.requested = _add(used.requested, pod_requests(pod, minor))
            used.scored = _add(used.scored, scored_requests(pod, minor))
            used.pods += 1
    return result
