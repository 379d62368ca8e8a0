"""Making standing pods and their owners agree, so that loading causes no churn."""

import re
from copy import deepcopy

from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import replicas_of, selector_of
from ..._model.exported import is_exported
from ..._model.labels import FIXED, TEMPLATE_HASH, selects
from ..._model.pods import is_active, node_of
from ..._objects import (
    Obj,
    annotations_of,
    closest,
    controller_of,
    full_name,
    grouped,
    labels_of,
    name_of,
    namespace_of,
)
from ..findings import Finding, label_of
from ..problems import Missing
from .inventory import Inventory, Key, key_of, owner_key

# On a Deployment that we paused, as opposed to its user.
HELD = "k8s-sched.io/held"
_WORKER = re.compile(r"worker-\d+")  # the nodes of an input that has none


def _set_owner(obj: Obj, kind: kinds.Kind, name: str) -> None:
    obj["metadata"]["ownerReferences"] = [{**kind.header, "name": name, "controller": True}]


def _rebuild_replica_sets(inventory: Inventory) -> None:
    """`kubectl get deployments,pods` leaves out the ReplicaSets between them."""
    for key, pods in grouped((d.data for d in inventory.of(kinds.POD)), owner_key).items():
        if not key or key[0] != kinds.REPLICA_SET.name or key in inventory.existing:
            continue
        revision = labels_of(pods[0]).get(TEMPLATE_HASH, "")
        parent = inventory.existing.get(("Deployment", key[1], key[2].removesuffix(f"-{revision}")))
        if not parent or not selects(selector_of(parent.data), labels_of(pods[0])):
            continue
        spec = deepcopy({part: parent.data["spec"][part] for part in ("selector", "template")})
        labels = labels_of(spec["template"]) | {TEMPLATE_HASH: revision}
        spec["template"]["metadata"]["labels"] = labels
        spec["selector"]["matchLabels"] = (spec["selector"].get("matchLabels") or {}) | {
            TEMPLATE_HASH: revision
        }
        metadata = {"name": key[2], "namespace": key[1], "labels": labels, "uid": "rebuilt"}
        spec["replicas"] = sum(map(is_active, pods))
        rebuilt = {**kinds.REPLICA_SET.header, "metadata": metadata, "spec": spec}
        _set_owner(rebuilt, kinds.DEPLOYMENT, name_of(parent.data))
        inventory.existing[key] = Document(rebuilt, parent.origin)


def _hold_rollouts(inventory: Inventory, children: dict[Key | None, list[Obj]]) -> None:
    held = []
    for document in inventory.of(kinds.DEPLOYMENT):
        sets = children.get(key_of(document.data), [])
        live = [each for each in sets if replicas_of(each) or key_of(each) in children]
        for old in sets:
            # Without its environment, an old revision could pass for the current one.
            if old not in live:
                del inventory.existing[key_of(old)]
        if len(live) > 1 and not document.data["spec"].get("paused"):
            document.data["spec"]["paused"] = True
            document.data["metadata"]["annotations"] = annotations_of(document.data) | {
                HELD: "true"
            }
            if successor := inventory.manifests.get(key_of(document.data)):
                successor.data["spec"]["paused"] = bool(successor.data["spec"].get("paused"))
            else:
                held.append(full_name(document.data))
    inventory.note("paused these Deployments, which were in a rollout", held)


def _freeze_jobs(inventory: Inventory, children: dict[Key | None, list[Obj]]) -> None:
    """A Job's progress cannot be loaded, so it keeps the number of pods that it has."""
    for document in inventory.of(kinds.JOB):
        spec = document.data["spec"]
        spec["parallelism"] = sum(map(is_active, children.get(key_of(document.data), ())))
        spec["manualSelector"] = bool(spec.get("selector"))
        for limit in ("activeDeadlineSeconds", "ttlSecondsAfterFinished"):
            spec.pop(limit, None)


def reconcile(inventory: Inventory) -> None:
    _rebuild_replica_sets(inventory)
    runnable = {(kind.api_version, kind.name) for kind in kinds.CONTROLLERS}
    nodes = {name_of(document.data) for document in inventory.of(kinds.NODE)}
    load, homeless = [], []
    for document in inventory.of(kinds.POD, *kinds.CONTROLLERS):
        obj, owner = document.data, controller_of(document.data)
        runs = (owner.get("apiVersion"), owner.get("kind")) in runnable and owner_key(
            obj
        ) in inventory.existing
        obj["metadata"]["ownerReferences"] = [owner] if runs else []
        if obj["kind"] != "Pod":
            continue
        name = node_of(obj) or ""
        if name and name not in nodes and (nodes or not _WORKER.fullmatch(name)):
            if not is_exported(obj):
                sure = kinds.NODE.name in inventory.complete_kinds
                inventory.findings.append(
                    Finding(
                        Missing("Node", name, closest(name, nodes), sure, pods=1),
                        label_of(obj),
                        warning=not sure,
                    )
                )
            homeless.append(full_name(obj))
            del obj["spec"]["nodeName"]
            obj.pop("status", None)
        elif owner and not runs:
            inventory.operated.add(label_of(obj))
            load.append(f"{namespace_of(obj)}/{name_of(obj)} ({owner.get('kind')})")
            # Like a DaemonSet's pods, static pods neither move nor hold up a drain.
            if owner.get("kind") in ("Node", "DaemonSet"):
                obj["metadata"]["annotations"] = annotations_of(obj) | {FIXED: "true"}
    inventory.note(
        "these pods stay as load, because their owners are missing or cannot run here", load
    )
    inventory.note("scheduled these pods anew, because their nodes are not in the input", homeless)
    children = grouped((d.data for d in inventory.of(kinds.POD, kinds.REPLICA_SET)), owner_key)
    _hold_rollouts(inventory, children)
    _freeze_jobs(inventory, children)
