"""What a kubelet checks before it takes a pod. The reasons and messages are the real one's."""

from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from ...._model import versions
from ...._model.feasibility import mismatch, taints_of, tolerations_for
from ...._model.labels import UNSAFE_SYSCTLS
from ...._model.podspec import HostPort
from ...._model.resources.quantity import amount, is_extended
from ...._model.resources.requests import Amounts
from ...._objects import Obj, annotations_of, dig, labels_of

_OS = "kubernetes.io/os"
_FIRST = ("pods", "cpu", "memory", "ephemeral-storage")


class Rejection(NamedTuple):
    """Why a kubelet turns a pod away, in its own words."""

    reason: str
    message: str


class Needs(NamedTuple):
    """What a pod takes up on its node."""

    requests: Amounts
    ports: list[HostPort]


def _is_optional(resource: str) -> bool:
    """A node that does not list it leaves it to others to count."""
    return is_extended(resource) or resource.startswith("deviceclass.resource.kubernetes.io/")


@dataclass
class Allocation:
    """What the admitted pods of one node hold, as running totals."""

    pods: dict[str, Needs] = field(default_factory=dict)
    _used: Counter[str] = field(default_factory=Counter)

    def add(self, uid: str, needs: Needs) -> None:
        """Count a pod as admitted."""
        self.pods[uid] = needs
        self._used.update(needs.requests)

    def remove(self, uid: str) -> Needs | None:
        """Stop counting a pod. Returns what it took up, if it was counted."""
        if needs := self.pods.pop(uid, None):
            self._used.subtract(needs.requests)
        return needs

    def shortage(self, node: Obj, needs: Needs) -> Rejection | None:
        """The first resource of which the node has too little left, if there is one."""
        offered, requests = dig(node, "status", "allocatable") or {}, needs.requests
        for name in (*_FIRST, *sorted(requests.keys() - _FIRST)):
            if not (wanted := requests.get(name)) or (_is_optional(name) and name not in offered):
                continue
            used, capacity = self._used[name], amount(name, offered.get(name, 0))
            if wanted > capacity - used:
                figures = f"{name}, requested: {wanted}, used: {used}, capacity: {capacity}"
                return Rejection(f"OutOf{name}", f"Node didn't have enough resource: {figures}")
        return None

    def has_taken(self, port: HostPort) -> bool:
        """Whether an admitted pod holds that host port."""
        return any(port.clashes(held) for needs in self.pods.values() for held in needs.ports)


def _platform(node: Obj, pod: Obj, minor: int) -> Rejection | None:
    for sysctl in dig(pod, "spec", "securityContext", "sysctls") or ():
        name = sysctl["name"].replace("/", ".")
        safe = (names for since, names in versions.SAFE_SYSCTLS.items() if since <= minor)
        allowed = " ".join((*safe, annotations_of(node).get(UNSAFE_SYSCTLS, "")))
        if not any(fnmatchcase(name, pattern) for pattern in allowed.replace(",", " ").split()):
            return Rejection("SysctlForbidden", f'forbidden sysctl: "{name}" not allowlisted')
    system = labels_of(node).get(_OS, "linux")
    if labels_of(pod).get(_OS, system) != system:
        return Rejection(
            "PodOSSelectorNodeLabelDoesNotMatch",
            f"Failed to admit pod as the `{_OS}` label doesn't match node label",
        )
    if (dig(pod, "spec", "os", "name") or system) != system:
        return Rejection(
            "PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"
        )
    return None


def _predicates(node: Obj, admitted: Allocation, pod: Obj, needs: Needs) -> Rejection | None:
    if mismatch(node, pod):
        name, text = "NodeAffinity", "didn't match Pod's node affinity/selector"
    elif any(map(admitted.has_taken, needs.ports)):
        name, text = "NodePorts", "didn't have free ports for the requested pod ports"
    elif any(t["effect"] == "NoExecute" and not tolerations_for(pod, t) for t in taints_of(node)):
        name, text = "TaintToleration", "had taints that the pod didn't tolerate"
    else:
        return None
    return Rejection(name, f"Predicate {name} failed: node(s) {text}")


def refusal(
    node: Obj, admitted: Allocation, pod: Obj, needs: Needs, minor: int
) -> Rejection | None:
    """Why the node's kubelet would reject the pod, if it would."""
    return (
        _platform(node, pod, minor)
        or admitted.shortage(node, needs)
        or _predicates(node, admitted, pod, needs)
    )
