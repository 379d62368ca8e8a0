"""Pods and controllers from keyword arguments."""

import hashlib
import math
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .._errors import InputError
from .._kube.kinds import JOB, POD, REPLICATION_CONTROLLER, STATEFUL_SET, Kind
from .._objects import Obj, labels_of, suffix, suggestion
from .._settings import Settings
from .arguments import CONTROLLER_FIELDS, Conveniences, PodArguments
from .feasibility import parse_taint
from .health import NEVER
from .labels import LINGER, PROBE
from .podspec import REQUIRED
from .resources.quantity import amount, is_extended

MAIN = "workload"
PROBE_PREFIX = "k8s-sched-probe-"
TOLERATE_ALL = [{"operator": "Exists"}]
# What the restricted Pod Security level demands.
_POD_SECURITY = {
    "runAsNonRoot": True,
    "runAsUser": 65535,
    "seccompProfile": {"type": "RuntimeDefault"},
}
_CONTAINER_SECURITY = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def camel(name: str) -> str:
    """The field that an argument in snake case stands for."""
    first, *rest = name.split("_")
    return first + "".join(w.upper() if w in ("ipc", "pid", "fqdn") else w.title() for w in rest)


def node_name(node: object) -> str:
    """The name of a Node, or the name itself."""
    name = node if isinstance(node, str) else getattr(node, "name", None)
    if not isinstance(name, str):
        raise TypeError(f"expected a Node or a node's name, not {node!r}")
    return name


def _quantities(values: Mapping[str, str | float] | None) -> dict[str, str]:
    for resource, value in (values or {}).items():
        amount(resource, value)
    return {resource: str(value) for resource, value in (values or {}).items()}


def _pin(spec: Obj, node: object) -> None:
    """Add to the pod's node affinity that it needs that node."""
    affinity = spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    for term in affinity.setdefault(REQUIRED, {}).setdefault("nodeSelectorTerms", [{}]):
        term["matchFields"] = [
            {"key": "metadata.name", "operator": "In", "values": [node_name(node)]}
        ]


def _set_resources(container: Obj, arguments: Mapping[str, Any]) -> None:
    resources = container.setdefault("resources", {})
    if "limits" in arguments:
        resources["limits"] = _quantities(arguments["limits"])
    if "requests" in arguments:
        resources["requests"] = _quantities(arguments["requests"])

    def must_match(resource: str) -> bool:
        """Whether the API server wants a limit that equals the request."""
        return is_extended(resource) or resource.startswith("hugepages-")

    limits = resources.get("limits") or {}
    if "limits" not in arguments:
        limits = {name: value for name, value in limits.items() if not must_match(name)}
    copies = {n: value for n, value in (resources.get("requests") or {}).items() if must_match(n)}
    resources["limits"] = copies | limits


def claim_name(devices: Mapping[str, int]) -> str:
    """The name of the ResourceClaimTemplate for these devices."""
    counts = devices.values() if isinstance(devices, Mapping) else [None]
    if not all(type(count) is int and count > 0 for count in counts):
        raise InputError(
            f'devices takes counts by class, such as {{"gpu.example.com": 1}}, not {devices!r}'
        )
    return "devices-" + hashlib.sha256(repr(sorted(devices.items())).encode()).hexdigest()[:10]


def _set_devices(spec: Obj, devices: Mapping[str, int] | None) -> None:
    """Replace the claim named "devices", in the pod and in its first container."""
    resources = spec["containers"][0].setdefault("resources", {})
    for holder, key in ((spec, "resourceClaims"), (resources, "claims")):
        holder[key] = [each for each in holder.get(key) or () if each["name"] != "devices"]
    if devices:
        claim = {"name": "devices"}
        resources["claims"].append(claim)
        spec["resourceClaims"].append(claim | {"resourceClaimTemplateName": claim_name(devices)})


def _tolerations(given: Any) -> list[Obj]:
    """Each is as in YAML, or is written like the taint that it tolerates."""

    def toleration(text: str) -> Obj:
        taint = parse_taint(text)
        return taint | {"operator": "Equal" if "value" in taint else "Exists"}

    items = [given] if isinstance(given, str | Mapping) else given
    return [toleration(each) if isinstance(each, str) else deepcopy(dict(each)) for each in items]


def _set_ready_after(container: Obj, seconds: object, settings: Settings) -> None:
    """A readiness probe that passes at its first try, so that real kubelets keep the time too."""
    if isinstance(seconds, bool) or not isinstance(seconds, int | float | None):
        raise TypeError(f"ready_after is a number of seconds, not {seconds!r}")
    if not seconds:
        container.pop("readinessProbe", None)
        return
    if not seconds > 0:  # negative, or NaN
        raise InputError(f"ready_after must be from 0 up, not {seconds!r}")
    if container.get("image") in (None, settings.image) and not container.get("command"):
        container |= {"image": settings.probe_image, "command": ["sleep", str(NEVER)]}
    container["readinessProbe"] = {
        "exec": {"command": ["true"]},
        "initialDelaySeconds": math.ceil(min(seconds, NEVER)),
        "periodSeconds": 1,
        "timeoutSeconds": 10,
    }


def _require_known(arguments: Mapping[str, Any]) -> None:
    for name in arguments.keys() - PodArguments.__optional_keys__:
        known = PodArguments.__optional_keys__.union(*CONTROLLER_FIELDS.values())
        if name in ("cpu", "memory"):
            hint = f": write requests={ {name: arguments[name]} }"
        elif owners := [kind for kind, fields in CONTROLLER_FIELDS.items() if name in fields]:
            hint = f": {camel(name)} belongs to a {' or '.join(owners)}"
        else:
            hint = suggestion(name, {*known, "replicas", "placement"} - {name})
        raise TypeError(f"{name!r} is neither a builder argument nor a PodSpec field{hint}")


def split(kind: str, arguments: Mapping[str, Any]) -> tuple[Obj, Obj]:
    """The fields of that kind of controller's own spec, and the arguments left for its pods."""
    own = CONTROLLER_FIELDS[kind]
    fields = {camel(name): deepcopy(value) for name, value in arguments.items() if name in own}
    if "strategy" in fields and kind != "Deployment":
        fields["updateStrategy"] = fields.pop("strategy")
    return fields, {name: value for name, value in arguments.items() if name not in own}


def customized(
    template: Obj, arguments: Mapping[str, Any], settings: Settings, *, privileged: bool
) -> Obj:
    """A copy of a pod template with builder arguments applied."""
    _require_known(arguments)
    template = deepcopy(template)
    metadata, spec = template.setdefault("metadata", {}), template["spec"]
    for name, value in arguments.items():
        if name in ("labels", "annotations"):
            merged = metadata.get(name, {}) | dict(value or {})
            metadata[name] = {key: text for key, text in merged.items() if text is not None}
        elif name == "tolerations" and value is not None:
            spec[name] = _tolerations(value)
        elif name not in Conveniences.__optional_keys__:
            spec[camel(name)] = deepcopy(value)
    template["spec"] = spec = {key: value for key, value in spec.items() if value is not None}
    if not spec.get("containers"):
        raise InputError("a pod needs at least one container")
    first = spec["containers"][0]
    first |= {name: arguments[name] for name in ("image", "command", "ports") if name in arguments}
    if "requests" in arguments or "limits" in arguments:
        _set_resources(first, arguments)
    if "ready_after" in arguments:
        _set_ready_after(first, arguments["ready_after"], settings)
    if "devices" in arguments:
        _set_devices(spec, arguments["devices"])
    if arguments.get("linger"):
        metadata["annotations"] = metadata.get("annotations", {}) | {LINGER: "true"}
        if spec.get("terminationGracePeriodSeconds", 1) <= 1:
            spec["terminationGracePeriodSeconds"] = 3600
    elif "linger" in arguments:
        metadata.get("annotations", {}).pop(LINGER, None)
    if arguments.get("node") is not None:
        _pin(spec, arguments["node"])
    for container in spec["containers"] + spec.get("initContainers", []):
        if not container.get("image"):
            # The pause image has no program to run a command with.
            container["image"] = (
                settings.probe_image if container.get("command") else settings.image
            )
        if not privileged:
            container.setdefault("securityContext", _CONTAINER_SECURITY)
    if not privileged:
        spec["securityContext"] = _POD_SECURITY | spec.get("securityContext", {})
    return template


def template(
    name: str, arguments: Mapping[str, Any], settings: Settings, *, privileged: bool = False
) -> Obj:
    """A pod template of one idle container, with builder arguments applied."""
    spec = {
        "containers": [{"name": MAIN}],
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
    }
    base = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return customized(base, arguments, settings, privileged=privileged)


def pod(namespace: str, name: str, template: Obj) -> Obj:
    """A pod of that template."""
    metadata = template["metadata"] | {"name": name, "namespace": namespace}
    return {**POD.header, "metadata": metadata, "spec": template["spec"]}


def controller(kind: Kind, namespace: str, name: str, replicas: int | None, template: Obj) -> Obj:
    """A controller of that template. DaemonSets and Jobs have no `replicas`."""
    labels = {"app": labels_of(template)["app"]}
    spec: Obj = {"template": template}
    if replicas is not None:
        spec["replicas"] = replicas
    if kind is STATEFUL_SET:
        spec["serviceName"] = name
    if kind is not JOB:  # whose selector the API server makes
        spec["selector"] = labels if kind is REPLICATION_CONTROLLER else {"matchLabels": labels}
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {**kind.header, "metadata": metadata, "spec": spec}


def probe_pod(image: str, namespace: str = "", **arguments: Any) -> Obj:
    """A pod that no node can take."""
    arguments |= {
        "image": image,
        "requests": {"k8s-sched.io/nothing": 1, **arguments.get("requests", {})},
        "tolerations": TOLERATE_ALL,
    }
    arguments["labels"] = {PROBE: "true", **arguments.get("labels", {})}
    return pod(namespace, PROBE_PREFIX + suffix(8), template("probe", arguments, Settings()))
