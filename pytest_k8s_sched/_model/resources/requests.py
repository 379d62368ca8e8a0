"""Resource requests, counted as the scheduler of each version counts them.

The scheduler has two views. Its filter uses true requests. Its NodeResourcesFit score also
charges a default for each container that lacks a CPU or memory request.

Feature gates need no test here: the API server stores pod-level resources, and a container's
resources in its status, only while their gates are on.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..._objects import Obj, condition, dig, name_of
from ..pods import is_finished, node_of
from .quantity import amounts

Amounts = dict[str, int]
SCORE_DEFAULTS = {"cpu": 100, "memory": 200 * 1024**2}


def _add(total: Amounts, more: Amounts) -> Amounts:
    return total | {name: total.get(name, 0) + value for name, value in more.items()}


def _larger(one: Amounts, other: Amounts) -> Amounts:
    return one | {name: max(one.get(name, 0), value) for name, value in other.items()}


def _container(pod: Obj, container: Obj, statuses: str) -> Amounts:
    wanted = amounts(dig(container, "resources", "requests"))
    if not statuses:
        return wanted
    for status in dig(pod, "status", statuses) or ():
        if status["name"] == container["name"] and status.get("resources") is not None:
            given = amounts(status["resources"].get("requests"))
            given = _larger(given, amounts(status.get("allocatedResources")))
            if condition(pod, "PodResizePending").get("reason") == "Infeasible":
                return given
            return _larger(wanted, given)
    return wanted


def _parts(pod: Obj, defaults: Amounts) -> tuple[Amounts, Amounts, list[Amounts]]:
    """The sum of the containers, the sum of the sidecars, and the need at each init step."""
    containers: Amounts = {}
    for each in pod["spec"]["containers"]:
        containers = _add(containers, defaults | _container(pod, each, "containerStatuses"))
    sidecars: Amounts = {}
    steps = []
    for each in pod["spec"].get("initContainers") or ():
        stays = each.get("restartPolicy") == "Always"
        own = _container(pod, each, "initContainerStatuses" if stays else "")
        steps.append(_add(sidecars, defaults | own))
        if stays:
            sidecars = steps[-1]
    return containers, sidecars, steps


def _pod_level(pod: Obj) -> Amounts:
    return amounts(dig(pod, "spec", "resources", "requests"))


def _total(pod: Obj, running: Amounts, steps: list[Amounts]) -> Amounts:
    for step in steps:
        running = _larger(running, step)
    return _add(running | _pod_level(pod), amounts(pod["spec"].get("overhead")))


def pod_requests(pod: Obj, minor: int, defaults: Amounts | None = None) -> Amounts:
    """The filter's view, unless containers are given `defaults`."""
    containers, sidecars, steps = _parts(pod, defaults or {})
    return _total(pod, _add(containers, sidecars), steps)


def scored_requests(pod: Obj, minor: int) -> Amounts:
    """The score's view of a pod that is already on a node."""
    if minor < 32:
        # Sidecars count only towards the init peak, whose steps get their defaults as a whole.
        containers = _parts(pod, SCORE_DEFAULTS)[0]
        steps = [SCORE_DEFAULTS | step for step in _parts(pod, {})[2]]
        return _total(pod, containers, steps)
    named = pod_requests(pod, minor) if _pod_level(pod) else {}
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
        offered = self.allocatable.get(resource, 0)
        return self.requested.get(resource, 0) / offered if offered else 0.0

    def free(self, resource: str) -> int:
        used = self.pods if resource == "pods" else self.requested.get(resource, 0)
        return self.allocatable.get(resource, 0) - used


def usage(nodes: Iterable[Obj], pods: Iterable[Obj], minor: int) -> dict[str, Usage]:
    result = {name_of(node): Usage(amounts(dig(node, "status", "allocatable"))) for node in nodes}
    for pod in pods:
        if (used := result.get(node_of(pod) or "")) and not is_finished(pod):
            used.requested = _add(used.requested, pod_requests(pod, minor))
            used.scored = _add(used.scored, scored_requests(pod, minor))
            used.pods += 1
    return result
