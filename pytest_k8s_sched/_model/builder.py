"""Pods and controllers from keyword arguments."""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .._errors import InputError
from .._kube.kinds import POD, REPLICATION_CONTROLLER, Kind
from .._objects import Obj, labels_of, suffix, suggestion
from .._settings import Settings
from .labels import LINGER, PROBE
from .podspec import REQUIRED
from .resources.quantity import amount, is_extended

_SPEC_FIELDS = """
    active_deadline_seconds affinity automount_service_account_token containers dns_config
    dns_policy enable_service_links host_aliases host_ipc host_network host_pid host_users hostname
    hostname_override image_pull_secrets init_containers node_name node_selector os overhead
    preemption_policy priority priority_class_name readiness_gates resource_claims resources
    restart_policy runtime_class_name scheduler_name scheduling_gates security_context
    service_account service_account_name set_hostname_as_fqdn share_process_namespace subdomain
    termination_grace_period_seconds tolerations topology_spread_constraints volumes
"""
_OWN = (
    "requests",
    "limits",
    "labels",
    "annotations",
    "image",
    "command",
    "ports",
    "node",
    "devices",
    "linger",
)
_CONTROLLER_FIELDS = """
    strategy update_strategy min_ready_seconds selector paused revision_history_limit
    progress_deadline_seconds volume_claim_templates
"""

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
    first, *rest = name.split("_")
    return first + "".join(w.upper() if w in ("ipc", "pid", "fqdn") else w.title() for w in rest)


def node_name(node: object) -> str:
    name = node if isinstance(node, str) else getattr(node, "name", None)
    if not isinstance(name, str):
        raise TypeError(f"expected a Node or a node's name, not {node!r}")
    return name


def _quantities(values: Mapping[str, str | float] | None) -> dict[str, str]:
    for resource, value in (values or {}).items():
        amount(resource, value)
    return {resource: str(value) for resource, value in (values or {}).items()}


def _pin(spec: Obj, node: object) -> None:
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
        return is_extended(resource) or resource.startswith("hugepages-")

    limits = resources.get("limits") or {}
    if "limits" not in arguments:
        limits = {name: value for name, value in limits.items() if not must_match(name)}
    copies = {n: value for n, value in (resources.get("requests") or {}).items() if must_match(n)}
    resources["limits"] = copies | limits


def claim_name(devices: Mapping[str, int]) -> str:
    """That of the ResourceClaimTemplate for these devices."""
    counts = devices.values() if isinstance(devices, Mapping) else [None]
    if not all(type(count) is int and count > 0 for count in counts):
        raise InputError(
            f'devices takes counts by class, such as {{"gpu.example.com": 1}}, not {devices!r}'
        )
    return "devices-" + hashlib.sha256(repr(sorted(devices.items())).encode()).hexdigest()[:10]


def _set_devices(spec: Obj, devices: Mapping[str, int] | None) -> None:
    resources = spec["containers"][0].setdefault("resources", {})
    source = {"resourceClaimTemplateName": claim_name(devices)} if devices else None
    for holder, key, more in ((spec, "resourceClaims", source), (resources, "claims", {})):
        others = [each for each in holder.get(key) or () if each["name"] != "devices"]
        holder[key] = others + ([{"name": "devices", **(more or {})}] if source else [])


def _way_out(name: str, value: object, known: list[str]) -> str:
    if name in ("cpu", "memory"):
        return f": write requests={ {name: value} }"
    if name in _CONTROLLER_FIELDS.split():
        return f": {camel(name)} belongs to the controller, so give a manifest to namespace.apply()"
    return suggestion(name, {*known, "replicas", "placement"} - {name})


def customized(
    template: Obj, arguments: Mapping[str, Any], settings: Settings, *, privileged: bool
) -> Obj:
    """A copy of a pod template with builder arguments applied."""
    known = [*_OWN, *_SPEC_FIELDS.split()]
    for name in arguments:
        if name not in known:
            hint = _way_out(name, arguments[name], known)
            raise TypeError(f"{name!r} is neither a builder argument nor a PodSpec field{hint}")
    template = deepcopy(template)
    metadata, spec = template.setdefault("metadata", {}), template["spec"]
    for name, value in arguments.items():
        if name in ("labels", "annotations"):
            merged = metadata.get(name, {}) | dict(value or {})
            metadata[name] = {key: text for key, text in merged.items() if text is not None}
        elif name not in _OWN:
            spec[camel(name)] = deepcopy(value)
    template["spec"] = spec = {key: value for key, value in spec.items() if value is not None}
    if not spec.get("containers"):
        raise InputError("a pod needs at least one container")
    first = spec["containers"][0]
    first |= {name: arguments[name] for name in ("image", "command", "ports") if name in arguments}
    if "requests" in arguments or "limits" in arguments:
        _set_resources(first, arguments)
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
    spec = {
        "containers": [{"name": MAIN}],
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
    }
    base = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return customized(base, arguments, settings, privileged=privileged)


def pod(namespace: str, name: str, template: Obj) -> Obj:
    metadata = template["metadata"] | {"name": name, "namespace": namespace}
    return {**POD.header, "metadata": metadata, "spec": template["spec"]}


def controller(kind: Kind, namespace: str, name: str, replicas: int, template: Obj) -> Obj:
    labels = {"app": labels_of(template)["app"]}
    selector = labels if kind is REPLICATION_CONTROLLER else {"matchLabels": labels}
    return {
        **kind.header,
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {"replicas": replicas, "selector": selector, "template": template},
    }


def probe_pod(image: str, namespace: str = "", **arguments: Any) -> Obj:
    """A pod that no node can take."""
    arguments |= {
        "image": image,
        "requests": {"k8s-sched.io/nothing": 1, **arguments.get("requests", {})},
        "tolerations": TOLERATE_ALL,
    }
    arguments["labels"] = {PROBE: "true", **arguments.get("labels", {})}
    return pod(namespace, PROBE_PREFIX + suffix(8), template("probe", arguments, Settings()))
