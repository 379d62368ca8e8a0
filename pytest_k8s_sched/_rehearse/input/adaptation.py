"""Changing the input just enough for the embedded cluster."""

from collections.abc import Sequence
from copy import deepcopy

from ..._actions import volumes
from ..._documents.sources import Document
from ..._kube import kinds
from ..._model import versions
from ..._model.exported import is_exported
from ..._model.labels import UNSAFE_SYSCTLS
from ..._model.pods import phase_of
from ..._model.podspec import containers_of, template_of
from ..._objects import Obj, annotations_of, controller_of, dig, labels_of, name_of, namespace_of
from ..._providers.embedded import node_specs
from ..findings import label_of
from ..problems import GatesLifted, Paused
from .ages import keep_ages
from .essentials import CSI_DRIVER, DEVICE_KINDS, DEVICE_TAINT_RULE, VOLUME_FIELDS
from .finished_runs import is_finished_run
from .inventory import Draft, Inventory, key_of
from .ownership import reconcile
from .progress import resume
from .references import SYSTEM_CLASSES, resolve
from .remarks import Gap, Note
from .replicas import bound_replicas
from .storage import label_zone, zone_labels
from .versions import mismatches

ENFORCE = "pod-security.kubernetes.io/enforce"
_RESTRICTED_POD = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
_RESTRICTED_CONTAINER = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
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
            obj["spec"] = {key: spec.get(key) for key in (*VOLUME_FIELDS, "claimRef")}
            obj["spec"]["csi"] = {"driver": driver, "volumeHandle": name_of(obj)}
        case "CSINode":
            for driver in spec.get("drivers") or ():
                driver["nodeID"] = name_of(obj)
        case "CSIDriver":  # anything else would have the scheduler wait for the driver's objects
            obj["spec"] = {"preventPodSchedulingIfMissing": True}
        case "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet":
            spec.pop("minReadySeconds", None)  # no time passes on a twin
        case "Job":  # nor for these, and no other controller runs there
            for key in ("activeDeadlineSeconds", "ttlSecondsAfterFinished", "managedBy"):
                spec.pop(key, None)


def _supply_mounted_volumes(template: Obj) -> None:
    """A snapshot keeps a mount that has options, whatever its volume was."""
    spec = template["spec"]
    mounts = (m for each in containers_of(template) for m in each.spec.get("volumeMounts") or ())
    names = {mount.get("name") for mount in mounts}
    names -= {volume.get("name") for volume in spec.get("volumes") or ()}
    if names:
        added = ({"name": name, "downwardAPI": {}} for name in sorted(map(str, names)))
        spec["volumes"] = [*(spec.get("volumes") or ()), *added]


def _assume_restricted(template: Obj) -> None:
    """The first snapshots left security contexts out, and their pods were admitted."""
    template["spec"]["securityContext"] = dict(_RESTRICTED_POD)
    for container in containers_of(template):
        container.spec["securityContext"] = dict(_RESTRICTED_CONTAINER)


def _open_gates(draft: Draft, obj: Obj, spec: Obj) -> None:
    """Lift its gates, because whoever opens them does not run here."""
    if spec.pop("schedulingGroup", None) and not controller_of(obj):
        draft.leave(Gap.GANGS, label_of(obj))
    if spec.pop("readinessGates", None) and not controller_of(obj):
        draft.leave(Gap.READINESS_GATES, label_of(obj))
    if not is_exported(obj) and (gates := spec.pop("schedulingGates", None)):
        draft.warn(GatesLifted([str(dig(gate, "name")) for gate in gates]), obj)


def _note_sidecar_injection(draft: Draft, obj: Obj) -> None:
    marked = template_of(obj) or (obj if obj["kind"] == "Namespace" else {})
    marks = labels_of(marked) | annotations_of(marked)
    asks = any(marks.get(key) not in (None, "false", "disabled") for key in _INJECTION)
    if asks and marks.get("sidecar.istio.io/inject") != "false" and not controller_of(obj):
        draft.leave(Gap.SIDECARS, label_of(obj))


def _note_idle(draft: Draft, obj: Obj) -> None:
    if kinds.DEPLOYMENT.matches(obj) and obj["spec"].get("paused"):
        draft.warn(Paused(), obj)
    elif is_exported(obj) or not kinds.makes_pods(obj) or is_finished_run(obj):
        return
    elif obj["spec"].get("suspend"):
        draft.warn(Paused(suspended=True), obj)
    elif 0 in (obj["spec"].get("replicas"), obj["spec"].get("parallelism")):
        draft.leave(Gap.NO_REPLICAS, label_of(obj))


def _adapt_nodes(draft: Draft, version: str, size: node_specs.Workers) -> None:
    # What the kubelets allow shows only in the pods that they run.
    running = (pod for pod in draft.objects(kinds.POD) if phase_of(pod) == "Running")
    lists = (dig(pod, "spec", "securityContext", "sysctls") or () for pod in running)
    sysctls = ",".join(sorted({str(dig(each, "name")) for found in lists for each in found}))
    drivers = [{"name": name_of(obj)} for obj in draft.everything() if CSI_DRIVER.matches(obj)]
    keys = zone_labels(draft.everything())
    for index, node in enumerate(draft.objects(kinds.NODE)):
        node_specs.complete(node, index, version, size)
        if not is_exported(node):
            label_zone(node, keys)
        if sysctls:
            node["metadata"]["annotations"].setdefault(UNSAFE_SYSCTLS, sysctls)
        if drivers and not is_exported(node):  # a node that we made up has every driver
            spec = {"drivers": deepcopy(drivers)}
            csi_node = kinds.CSI_NODE.header | {"metadata": {"name": name_of(node)}, "spec": spec}
            draft.existing.setdefault(key_of(csi_node), Document(csi_node, ""))


def _drop_unserved(draft: Draft, minor: int) -> None:
    """Take out what this version of Kubernetes lacks, or has of itself."""
    for name in SYSTEM_CLASSES:
        draft.existing.pop((kinds.PRIORITY_CLASS.name, "", name), None)
    first = dict.fromkeys(DEVICE_KINDS, versions.DEVICE_ALLOCATION)
    first[DEVICE_TAINT_RULE.name] = versions.DEVICE_TAINT_RULES
    unserved = {kind for kind in first if minor < first[kind]}
    for part in (draft.existing, draft.manifests):
        for key in [key for key in part if key[0] in unserved]:
            draft.leave(Gap.DEVICES, label_of(part.pop(key).data))
    draft.complete_kinds.difference_update(unserved)


def _adapt_objects(draft: Draft) -> None:
    namespaces = draft.objects(kinds.NAMESPACE)
    restricted = {name_of(n) for n in namespaces if labels_of(n).get(ENFORCE) == "restricted"}
    for document in draft.documents():
        obj = document.data
        _adapt(obj)
        _note_sidecar_injection(draft, obj)
        if draft.manifests.get(key_of(obj), document) is document:
            _note_idle(draft, obj)
        if template := template_of(obj):
            _open_gates(draft, obj, template["spec"])
            if document.snapshot:
                _supply_mounted_volumes(template)
                if not document.snapshot.kinds and namespace_of(obj) in restricted:
                    _assume_restricted(template)


def _needs_volume(obj: Obj) -> bool:
    unbound = obj["kind"] == kinds.CLAIM.name and not dig(obj, "spec", "volumeName")
    return unbound or bool(dig(obj, "spec", "volumeClaimTemplates") and not is_exported(obj))


def adapted(
    inventory: Inventory,
    nodes: Sequence[Document],
    version: str,
    size: node_specs.Workers,
    profiles: Sequence[str],
) -> Draft:
    """A copy of the inventory, with these nodes, that a cluster of that version can load."""
    draft, minor = Draft.copy(inventory), int(version.split(".")[1])
    draft.findings.extend(mismatches(inventory, version))
    keep_ages(draft)
    reconcile(draft)
    resume(draft)
    for node in nodes:
        draft.existing.setdefault(key_of(node.data), node)
    _adapt_nodes(draft, version, size)
    _drop_unserved(draft, minor)
    # Classes must be there before the existing pods that name them, wherever they were given.
    for key in list(draft.manifests) if draft.of(kinds.POD) else ():
        if not key[1] and key not in draft.existing and key[0] != kinds.VOLUME.name:
            draft.existing[key] = draft.manifests.pop(key)
    _adapt_objects(draft)
    resolve(draft, profiles)
    bound_replicas(draft, minor)
    draft.note(Note.STAND_IN_VOLUMES, map(label_of, filter(_needs_volume, draft.everything())))
    return draft
