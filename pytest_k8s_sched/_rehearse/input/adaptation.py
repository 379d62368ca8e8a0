"""Changing the input just enough for the embedded cluster."""

from collections.abc import Sequence
from copy import deepcopy

from ..._actions import volumes
from ..._kube import kinds
from ..._model.exported import is_exported
from ..._model.labels import UNSAFE_SYSCTLS
from ..._model.pods import phase_of
from ..._model.podspec import template_of
from ..._objects import (
    Obj,
    annotations_of,
    controller_of,
    dig,
    labels_of,
    name_of,
    namespace_of,
    title_of,
)
from ..._providers.embedded import node_specs
from ..problems import GatesLifted, Paused
from .essentials import DEVICE_KINDS
from .finished_runs import is_finished_run
from .inventory import Inventory, key_of
from .ownership import HELD
from .references import SYSTEM_CLASSES, resolve

ENFORCE = "pod-security.kubernetes.io/enforce"
_FIRST_WITH_DEVICES = 34
_INJECTION = (
    *("istio-injection", "istio.io/rev", "sidecar.istio.io/inject", "linkerd.io/inject"),
    *("vault.hashicorp.com/agent-inject", "consul.hashicorp.com/connect-inject"),
    *("dapr.io/enabled", "sidecar.opentelemetry.io/inject", "kuma.io/sidecar-injection"),
)


def _adapt(obj: Obj) -> None:
    spec = obj.get("spec") or {}
    match obj["kind"]:
        case "Service":  # only its selector matters, and addresses would clash
            obj["spec"] = {"selector": spec.get("selector"), "clusterIP": "None"}
        case "PersistentVolume" if is_exported(obj):
            driver = dig(spec, "csi", "driver") or volumes.DRIVER
            kept = (
                "capacity",
                "accessModes",
                "nodeAffinity",
                "storageClassName",
                "volumeMode",
                "claimRef",
            )
            obj["spec"] = {key: spec.get(key) for key in kept}
            obj["spec"]["csi"] = {"driver": driver, "volumeHandle": name_of(obj)}
        case "CSINode":
            for driver in spec.get("drivers") or ():
                driver["nodeID"] = name_of(obj)
        case "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet":
            spec.pop("minReadySeconds", None)  # no container runs, so there is nothing to wait out
        case "Job":  # nothing here runs long enough to fail, or to meet a deadline
            for key in (
                "podFailurePolicy",
                "podReplacementPolicy",
                "activeDeadlineSeconds",
                "managedBy",
            ):
                spec.pop(key, None)


def _assume_restricted(spec: Obj) -> None:
    """The first snapshots left security contexts out, and their pods were admitted."""
    spec["securityContext"] = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        container["securityContext"] = {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        }


def _open_gates(inventory: Inventory, obj: Obj, spec: Obj) -> None:
    """Whoever opens them does not run here."""
    if spec.pop("readinessGates", None) and not controller_of(obj):
        inventory.leave("the readiness gates of", title_of(obj))
    if not is_exported(obj) and (gates := spec.pop("schedulingGates", None)):
        inventory.warn(GatesLifted([str(dig(gate, "name")) for gate in gates]), obj)


def _name_injection(inventory: Inventory, obj: Obj) -> None:
    marked = template_of(obj) or (obj if obj["kind"] == "Namespace" else {})
    marks = labels_of(marked) | annotations_of(marked)
    asks = any(marks.get(key) not in (None, "false", "disabled") for key in _INJECTION)
    if asks and marks.get("sidecar.istio.io/inject") != "false" and not controller_of(obj):
        inventory.leave("the sidecars that a webhook would inject into", title_of(obj))


def _name_idle(inventory: Inventory, obj: Obj) -> None:
    if (
        kinds.DEPLOYMENT.matches(obj)
        and obj["spec"].get("paused")
        and HELD not in annotations_of(obj)
    ):
        inventory.warn(Paused(), obj)
    elif is_exported(obj) or not kinds.makes_pods(obj) or is_finished_run(obj):
        return
    elif obj["spec"].get("suspend"):
        inventory.warn(Paused(suspended=True), obj)
    elif 0 in (obj["spec"].get("replicas"), obj["spec"].get("parallelism")):
        inventory.leave("the pod templates of workloads with 0 replicas", title_of(obj))


def _keep_immutable(old: Obj, new: Obj) -> None:
    """A snapshot holds only a part of these, and the server lets nobody add the rest."""
    templates = new["spec"].get("volumeClaimTemplates") or ()

    def gist(templates: Sequence[Obj]) -> list[object]:
        return [(dig(t, "metadata", "name"), dig(t, "spec", "resources")) for t in templates]

    if gist(templates) == gist(old["spec"].get("volumeClaimTemplates") or ()):
        old["spec"]["volumeClaimTemplates"] = deepcopy(templates) or None
    old["spec"]["revisionHistoryLimit"] = new["spec"].get("revisionHistoryLimit")


def adapt(
    inventory: Inventory, version: str, size: node_specs.Workers, profiles: Sequence[str]
) -> None:
    # What the kubelets allow shows only in the pods that they run.
    running = (d.data for d in inventory.of(kinds.POD) if phase_of(d.data) == "Running")
    lists = (dig(pod, "spec", "securityContext", "sysctls") or () for pod in running)
    sysctls = ",".join(sorted({str(dig(each, "name")) for found in lists for each in found}))
    for index, document in enumerate(inventory.of(kinds.NODE)):
        node_specs.complete(document.data, index, version, size)
        if sysctls:
            document.data["metadata"]["annotations"].setdefault(UNSAFE_SYSCTLS, sysctls)
    for name in SYSTEM_CLASSES:
        inventory.existing.pop((kinds.PRIORITY_CLASS.name, "", name), None)
    if int(version.split(".")[1]) < _FIRST_WITH_DEVICES:
        for part in (inventory.existing, inventory.manifests):
            for key in [key for key in part if key[0] in DEVICE_KINDS]:
                inventory.leave("devices, which need Kubernetes 1.34", title_of(part.pop(key).data))
        inventory.complete_kinds -= DEVICE_KINDS.keys()
    # Classes must exist before the standing pods that name them, wherever they were given.
    for key in [key for key in inventory.manifests if not key[1] and key not in inventory.existing]:
        if inventory.of(kinds.POD) and key[0] != kinds.VOLUME.name:
            inventory.existing[key] = inventory.manifests.pop(key)
    restricted = {
        name_of(document.data)
        for document in inventory.of(kinds.NAMESPACE)
        if labels_of(document.data).get(ENFORCE) == "restricted"
    }
    for document in inventory.documents():
        obj = document.data
        _adapt(obj)
        _name_injection(inventory, obj)
        successor = inventory.manifests.get(key_of(obj), document)
        if successor is document:
            _name_idle(inventory, obj)
        elif document.snapshot and kinds.STATEFUL_SET.matches(obj):
            _keep_immutable(obj, successor.data)
        if template := template_of(obj):
            _open_gates(inventory, obj, template["spec"])
            bare = document.snapshot and not document.snapshot.kinds
            if bare and namespace_of(obj) in restricted:
                _assume_restricted(template["spec"])
    resolve(inventory, profiles)
