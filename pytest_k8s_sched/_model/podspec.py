"""The one reader of a pod's spec. Each function takes a pod, or a pod template."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

from .._objects import Obj, dig, name_of

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_ANY_ADDRESS = "0.0.0.0"


class Container(NamedTuple):
    """A container, with the path to it in the pod's spec."""

    path: tuple[str, int]
    role: str  # "container", "sidecar" or "init container"
    spec: Obj

    @property
    def is_init(self) -> bool:
        """Whether it ends before the others start. A sidecar does not."""
        return self.role == "init container"


def containers_of(pod: Obj) -> Iterator[Container]:
    """The regular containers, and then the init containers and sidecars in their order."""
    for index, each in enumerate(pod["spec"].get("containers") or ()):
        yield Container(("containers", index), "container", each)
    for index, each in enumerate(pod["spec"].get("initContainers") or ()):
        role = "sidecar" if each.get("restartPolicy") == "Always" else "init container"
        yield Container(("initContainers", index), role, each)


def with_default_requests(pod: Obj) -> Obj:
    """A copy in which a container requests its limits, unless it says otherwise, as in a pod."""
    pod = pod | {"spec": deepcopy(pod["spec"])}
    for _, _, each in containers_of(pod):
        if limits := dig(each, "resources", "limits"):
            each["resources"]["requests"] = limits | (each["resources"].get("requests") or {})
    return pod


class HostPort(NamedTuple):
    """A port that a pod takes on its node, with its entry in `ports` and the path to that."""

    number: int
    protocol: str
    address: str
    path: tuple[str | int, ...]
    entry: Obj

    def clashes(self, other: "HostPort") -> bool:
        """Whether one node cannot serve both."""
        overlap = self.address == other.address or _ANY_ADDRESS in (self.address, other.address)
        return overlap and (self.number, self.protocol) == (other.number, other.protocol)


def host_ports(pod: Obj) -> Iterator[HostPort]:
    """The ports of its containers and sidecars. With hostNetwork, each containerPort is one."""
    for container in containers_of(pod):
        for index, port in enumerate(container.spec.get("ports") or ()):
            on_host = pod["spec"].get("hostNetwork") and port.get("containerPort")
            if (number := port.get("hostPort") or on_host) and not container.is_init:
                protocol, address = port.get("protocol"), port.get("hostIP")
                path = (*container.path, "ports", index)
                yield HostPort(number, protocol or "TCP", address or _ANY_ADDRESS, path, port)


def ports_clash(pod: Obj, other: Obj) -> bool:
    """Whether their host ports keep the two off one node."""
    return any(ours.clashes(theirs) for ours in host_ports(pod) for theirs in host_ports(other))


def claims_by_volume(pod: Obj) -> dict[int, str]:
    """The name of each PersistentVolumeClaim that it mounts, by the index in `volumes`."""
    return {
        index: dig(each, "persistentVolumeClaim", "claimName") or f"{name_of(pod)}-{each['name']}"
        for index, each in enumerate(pod["spec"].get("volumes") or ())
        if "persistentVolumeClaim" in each or "ephemeral" in each
    }


def claims_of(pod: Obj) -> list[str]:
    """The names of the PersistentVolumeClaims that it mounts."""
    return list(claims_by_volume(pod).values())


def priority_of(pod: Obj) -> int:
    """The priority that admission took from its PriorityClass."""
    return pod["spec"].get("priority") or 0


def node_terms(pod: Obj) -> list[Obj]:
    """The terms of its required node affinity, of which a node must meet one."""
    return dig(pod, "spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or []


def pinned_node(pod: Obj) -> str | None:
    """The node that its affinity names, as that of a DaemonSet's pod does."""
    fields = (each for term in node_terms(pod) for each in term.get("matchFields") or ())
    return next((each["values"][0] for each in fields if each["operator"] == "In"), None)


def template_of(obj: Obj) -> Obj | None:
    """The pod, or the pod template, that an object leads to."""
    if obj["kind"] == "Pod" and "." not in obj.get("apiVersion", ""):
        return obj
    found = dig(obj, "spec", "template") or dig(obj, "spec", "jobTemplate", "spec", "template")
    return found if isinstance(dig(found, "spec", "containers"), list) else None


def constraints_of(pod: Obj) -> list[Obj]:
    """Its topology spread constraints."""
    return pod["spec"].get("topologySpreadConstraints") or []


def required_terms(pod: Obj, kind: str) -> list[Obj]:
    """The required terms of `podAffinity` or `podAntiAffinity`."""
    return dig(pod, "spec", "affinity", kind, REQUIRED) or []


def _selecting_terms(pod: Obj) -> Iterator[Obj]:
    yield from constraints_of(pod)
    for kind in ("podAffinity", "podAntiAffinity"):
        yield from required_terms(pod, kind)
        soft = dig(pod, "spec", "affinity", kind, PREFERRED)
        yield from (each["podAffinityTerm"] for each in soft or ())


def spec_to_resubmit(pod: Obj) -> Obj:
    """A stored pod's spec, without the server's own additions, which it refuses on create."""
    spec: Obj = deepcopy(pod["spec"])
    spec.pop("ephemeralContainers", None)
    for term in _selecting_terms({"spec": spec}):
        merged = (term.get("matchLabelKeys") or []) + (term.get("mismatchLabelKeys") or [])
        if expressions := dig(term, "labelSelector", "matchExpressions"):
            expressions[:] = [each for each in expressions if each["key"] not in merged]
    return spec
