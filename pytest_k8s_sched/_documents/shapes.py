"""Enough checks to read an object safely. The API server does the real validation."""

from typing import Any

from . import helm
from .sources import Document, nature_of

_NAMES = {dict: "a mapping", list: "a list", str: "text", int: "a whole number"}

# A dict lists the keys that we read, with "*" for all; a list holds the shape of its items.
_TEXT = {"*": str}
_METADATA = {
    "name": str,
    "namespace": str,
    "labels": _TEXT,
    "annotations": _TEXT,
    "ownerReferences": [{"kind": str, "name": str}],
}
_CLAIM = {"storageClassName": str, "accessModes": [str], "resources": {"requests": dict}}
_CONTAINER = {"resources": {"requests": dict, "limits": dict}, "ports": [dict]}
_SELECTOR = {"matchLabels": _TEXT, "matchExpressions": [{"values": [str]}]}
_POD_SPEC = {
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "volumes": [
        {
            "name": str,
            "persistentVolumeClaim": {"claimName": str},
            "ephemeral": {"volumeClaimTemplate": {"spec": _CLAIM}},
        }
    ],
    **{key: [dict] for key in ("tolerations", "resourceClaims", "schedulingGates")},
    "topologySpreadConstraints": [{"labelSelector": _SELECTOR}],
    "affinity": {"*": dict},
    "nodeSelector": _TEXT,
    "priority": int,
    "overhead": dict,
    "preemptionPolicy": str,
    **dict.fromkeys(
        ("nodeName", "priorityClassName", "runtimeClassName", "serviceAccountName"), str
    ),
}
_OWNER = {
    "replicas": int,
    "selector": _SELECTOR,
    "template": {"metadata": _METADATA, "spec": _POD_SPEC},
    "volumeClaimTemplates": [{"metadata": _METADATA, "spec": _CLAIM}],
}
_OWNERS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job")
_SPECS: dict[str, Any] = {
    "Pod": _POD_SPEC,
    "Node": {"taints": [dict]},
    "PersistentVolumeClaim": _CLAIM,
    **dict.fromkeys(("Service", "PersistentVolume", "PodDisruptionBudget"), dict),
    **dict.fromkeys(_OWNERS, _OWNER),
}
_STATUS = {"conditions": [dict], "capacity": dict, "allocatable": dict}


def fault_in(value: Any, shape: Any, path: str = "") -> str | None:
    """The first part of the value that has another type than the shape gives it."""
    expected: Any = shape if isinstance(shape, type) else type(shape)
    if not isinstance(value, expected):
        hint = "; put it in quotes" if expected is str and isinstance(value, int | float) else ""
        return f"{path} must be {_NAMES[expected]}, not {nature_of(value)}{hint}"
    if expected is int and not -(2**31) <= value < 2**31:
        return f"{path} must fit in 32 bits"
    if isinstance(shape, list):
        for index, item in enumerate(value):
            if fault := fault_in(item, shape[0], f"{path}[{index}]"):
                return fault
    elif isinstance(shape, dict):
        for key, item in value.items():
            inner = item is not None and (shape.get(key) or shape.get("*"))
            if inner and (fault := fault_in(item, inner, f"{path}.{key}" if path else key)):
                return fault
    return None


def checked(document: Document) -> Document:
    """The document, if the parts that we read have the right types."""
    data = document.data
    if not isinstance(data, dict):
        hint = " (give a file as a Path)" if document.origin.startswith("<text>") else ""
        raise document.error(f"expected a Kubernetes object, found {nature_of(data)}{hint}")
    for key in ("apiVersion", "kind"):
        if not data.get(key) or not isinstance(data[key], str):
            hint = "" if "metadata" in data else helm.values_advice(document.file)
            raise document.error(f"not a Kubernetes object: it has no {key}{hint}")
    data["metadata"] = data.get("metadata") or {}
    kind, shape = data["kind"], {"metadata": _METADATA}
    built_in = "." not in data["apiVersion"]
    if built_in and kind in _SPECS:
        data["spec"] = data.get("spec") or {}
        shape |= {"spec": _SPECS[kind], "status": _STATUS}
    if fault := fault_in(data, shape):
        raise document.error(f"{kind}: {fault}")
    if built_in and kind in ("Pod", *_OWNERS):
        pod = data if kind == "Pod" else data["spec"].get("template") or {}
        if not (pod.get("spec") or {}).get("containers"):
            place = "spec" if kind == "Pod" else "spec.template.spec"
            raise document.error(f"{kind}: {place}.containers is missing")
    return document
