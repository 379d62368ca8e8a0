"""Changing the input just enough for the embedded cluster, and supplying what it refers to."""

from collections.abc import Sequence

from .._actions import volumes
from .._documents.sources import Document
from .._kube import kinds
from .._model.exported import is_exported
from .._model.labels import HOSTNAME, SIMULATED
from .._model.pods import template_of
from .._objects import Obj, annotations_of, dig, full_name, labels_of, name_of, namespace_of
from .._providers.embedded import node_specs
from .inventory import Inventory, key_of

_SYSTEM_CLASSES = ("system-node-critical", "system-cluster-critical")


def _node(node: Obj, index: int, version: str, size: node_specs.Workers) -> None:
    usual = node_specs.node(name_of(node), index, version, size)
    status = node["status"] = node.get("status") or {}
    given = status.get("allocatable") or status.get("capacity") or {}
    defaults = usual["status"]["allocatable"] if not is_exported(node) else {}
    status["allocatable"] = defaults | given
    status["capacity"] = status["allocatable"] | (status.get("capacity") or {})
    status["conditions"] = status.get("conditions") or usual["status"]["conditions"]
    status["addresses"] = usual["status"]["addresses"]  # the API server must not dial a real node
    known = {HOSTNAME: name_of(node)} if is_exported(node) else labels_of(usual)
    labels = {key: value for key, value in known.items() if not key.startswith("beta.")}
    node["metadata"]["labels"] = labels | labels_of(node)
    node["metadata"]["annotations"] = annotations_of(node) | {SIMULATED: "true"}


def _adapt(obj: Obj) -> None:
    spec = obj.get("spec") or {}
    match obj["kind"]:
        case "Service":  # only its selector matters, and addresses would clash
            obj["spec"] = {"selector": spec.get("selector"), "clusterIP": "None"}
        case "Namespace":  # a snapshot holds no security contexts
            labels = labels_of(obj).items()
            obj["metadata"]["labels"] = {
                k: v for k, v in labels if not k.startswith("pod-security.")
            }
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
        case "StorageClass":  # stand-in volumes exist in every zone, so let the pod choose
            obj["volumeBindingMode"] = "WaitForFirstConsumer"
        case "CSINode":
            for driver in spec.get("drivers") or ():
                driver["nodeID"] = name_of(obj)
        case "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet":
            spec.pop("minReadySeconds", None)  # no container runs, so there is nothing to wait out


def _supply(inventory: Inventory, obj: Obj, supplied: list[str]) -> None:
    if key_of(obj) not in inventory.standing and key_of(obj) not in inventory.new:
        inventory.standing[key_of(obj)] = Document(obj, "")
        supplied.append(f"{obj['kind']} {full_name(obj)}")


def _references(inventory: Inventory, obj: Obj, spec: Obj, supplied: list[str]) -> None:
    name = spec.get("priorityClassName")
    if not name and spec.get("priority") and obj["kind"] == "Pod":
        name = spec["priorityClassName"] = f"priority-{spec['priority']}".replace("--", "-minus-")
    if name and name not in _SYSTEM_CLASSES:
        fields = {
            "value": spec.get("priority") or 0,
            "preemptionPolicy": spec.get("preemptionPolicy"),
        }
        _supply(
            inventory,
            {**kinds.PRIORITY_CLASS.header, "metadata": {"name": name}, **fields},
            supplied,
        )
    if name := spec.get("runtimeClassName"):
        overhead = {"podFixed": spec["overhead"]} if spec.get("overhead") else None
        fields = {"handler": "stand-in", "overhead": overhead}
        _supply(
            inventory,
            {**kinds.RUNTIME_CLASS.header, "metadata": {"name": name}, **fields},
            supplied,
        )
    templates = {
        dig(each, "metadata", "name") for each in obj["spec"].get("volumeClaimTemplates") or ()
    }
    for volume in spec.get("volumes") or ():
        name = dig(volume, "persistentVolumeClaim", "claimName")
        if name and volume.get("name") not in templates:
            metadata = {"name": name, "namespace": namespace_of(obj)}
            claim = {
                "accessModes": ["ReadWriteMany"],
                "resources": {"requests": {"storage": "1Gi"}},
            }
            _supply(
                inventory, {**kinds.CLAIM.header, "metadata": metadata, "spec": claim}, supplied
            )


def adapt(
    inventory: Inventory, version: str, size: node_specs.Workers, profiles: Sequence[str]
) -> None:
    for index, document in enumerate(inventory.of(kinds.NODE)):
        _node(document.data, index, version, size)
    for name in _SYSTEM_CLASSES:
        inventory.standing.pop((kinds.PRIORITY_CLASS.name, "", name), None)
    # Classes must exist before the standing pods that name them, wherever they were given.
    for key in [key for key in inventory.new if not key[1] and key not in inventory.standing]:
        if inventory.of(kinds.POD) and key[0] != kinds.VOLUME.name:
            inventory.standing[key] = inventory.new.pop(key)
    supplied: list[str] = []
    redirected = []
    # Pods first: only they show the value of a priority class that is missing.
    for obj in sorted(inventory.everything(), key=lambda obj: obj["kind"] != "Pod"):
        _adapt(obj)
        if template := template_of(obj):
            spec = template["spec"]
            _references(inventory, obj, spec, supplied)
            if (wanted := spec.get("schedulerName") or "default-scheduler") not in profiles:
                redirected.append(wanted)
                spec["schedulerName"] = profiles[0]
    inventory.note("made up what the input refers to and lacks", supplied)
    inventory.note(f"{profiles[0]} stands in for schedulers that do not run here", redirected)
