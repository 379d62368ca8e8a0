"""Turning an object that was read from a server back into one that can be created."""

from .._objects import Obj, dig, labels_of
from .podspec import spec_to_resubmit

_KEPT = ("name", "generateName", "namespace", "labels", "annotations", "finalizers")
_JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_BINDING = ("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")


def is_exported(obj: Obj) -> bool:
    """Whether it was read from an API server, and not written by hand."""
    return bool(obj["metadata"].get("uid") or obj["metadata"].get("creationTimestamp"))


def _without(mapping: Obj | None, *keys: str) -> Obj:
    return {key: value for key, value in (mapping or {}).items() if key not in keys}


def creatable(obj: Obj) -> Obj:
    """A copy without status and without what the server assigns."""
    if not is_exported(obj):
        return _without(obj, "status") | {"metadata": _without(obj["metadata"], "resourceVersion")}
    metadata = {key: obj["metadata"][key] for key in _KEPT if key in obj["metadata"]}
    metadata["annotations"] = _without(
        metadata.get("annotations"), "kubectl.kubernetes.io/last-applied-configuration", *_BINDING
    )
    result = _without(obj, "status") | {"metadata": metadata}
    spec = obj.get("spec") or {}
    match obj["kind"]:
        case "Pod":
            result["spec"] = spec_to_resubmit(obj)
        case "Service" if spec.get("clusterIP") != "None":
            ports = [_without(port, "nodePort") for port in spec.get("ports") or ()]
            assigned = ("clusterIP", "clusterIPs", "healthCheckNodePort")
            result["spec"] = _without(spec, *assigned) | {"ports": ports}
        case "PersistentVolume" if spec.get("claimRef"):
            claim = _without(spec["claimRef"], "uid", "resourceVersion")
            result["spec"] = spec | {"claimRef": claim}
        case "Job" if not spec.get("manualSelector"):
            template = spec["template"]
            labels = {"labels": _without(labels_of(template), *_JOB_LABELS)}
            template = template | {"metadata": (dig(template, "metadata") or {}) | labels}
            result["spec"] = _without(spec, "selector") | {"template": template}
    return result
