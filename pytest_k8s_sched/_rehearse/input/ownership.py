"""Making existing pods and their owners agree, so that loading causes no churn."""

import re
from copy import deepcopy

from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import adopts, selector_of
from ..._model.exported import is_exported
from ..._model.labels import FIXED, TEMPLATE_HASH, selects
from ..._model.pods import is_active, is_finished, node_of
from ..._objects import (
    Obj,
    closest,
    controller_of,
    full_name,
    grouped,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
)
from ..findings import Finding, label_of
from ..problems import Missing
from .catalog import is_built_in
from .essentials import LOADED
from .inventory import Draft, add_metadata, key_of, owner_key
from .remarks import Note

_WORKER = re.compile(r"worker-\d+")  # the nodes of an input that has none


def _set_owner(obj: Obj, kind: kinds.Kind, name: str) -> None:
    obj["metadata"]["ownerReferences"] = [{**kind.header, "name": name, "controller": True}]


def _rebuild_replica_sets(draft: Draft) -> None:
    """`kubectl get deployments,pods` leaves out the ReplicaSets between them."""
    for key, pods in grouped(draft.objects(kinds.POD), owner_key).items():
        if not key or key[0] != kinds.REPLICA_SET.name or key in draft.existing:
            continue
        revision = labels_of(pods[0]).get(TEMPLATE_HASH, "")
        parent = draft.existing.get(("Deployment", key[1], key[2].removesuffix(f"-{revision}")))
        if not parent or not selects(selector_of(parent.data), labels_of(pods[0])):
            continue
        spec = deepcopy({part: parent.data["spec"][part] for part in ("selector", "template")})
        add_metadata(spec["template"], "labels", hashed := {TEMPLATE_HASH: revision})
        spec["selector"]["matchLabels"] = (spec["selector"].get("matchLabels") or {}) | hashed
        labels = labels_of(spec["template"])
        uid = controller_of(pods[0]).get("uid") or "rebuilt"
        metadata = {"name": key[2], "namespace": key[1], "labels": labels, "uid": uid}
        spec["replicas"] = sum(map(is_active, pods))
        rebuilt = {**kinds.REPLICA_SET.header, "metadata": metadata, "spec": spec}
        _set_owner(rebuilt, kinds.DEPLOYMENT, name_of(parent.data))
        draft.existing[key] = Document(rebuilt, parent.origin)


def _adopt_orphans(draft: Draft) -> None:
    """A controller can miss a pod at the moment at which it adopts it, and make another."""
    orphans = draft.orphans()
    for owner in draft.objects(*kinds.CONTROLLERS):
        for pod in orphans.get(namespace_of(owner), ()):
            member = re.fullmatch(rf"{re.escape(name_of(owner))}-\d+", name_of(pod))
            if adopts(owner, pod) and (member or not kinds.STATEFUL_SET.matches(owner)):
                _set_owner(pod, LOADED[owner["kind"]], name_of(owner))


def _unbind_homeless_pods(draft: Draft) -> None:
    """A pod whose node is not in the input is scheduled anew."""
    nodes = set(map(name_of, draft.objects(kinds.NODE)))
    homeless, certain = [], kinds.NODE.name in draft.complete_kinds
    for pod in draft.objects(kinds.POD):
        name = node_of(pod)
        if not name or name in nodes or (not nodes and _WORKER.fullmatch(name)):
            continue
        if is_terminating(pod):
            del draft.existing[key_of(pod)]
            continue
        if not is_exported(pod):
            problem = Missing("Node", name, closest(name, nodes), certain, pods=1)
            draft.findings.append(Finding(problem, label_of(pod), warning=not certain))
        homeless.append(full_name(pod))
        del pod["spec"]["nodeName"]
        if not is_finished(pod):
            pod.pop("status", None)
    draft.note(Note.WITHOUT_NODE, homeless)


def _keep_known_owners(draft: Draft) -> None:
    """Drop each reference for which the garbage collector would delete the object.

    It leaves a pod of a custom resource alone, because it cannot look that kind up. So such a pod
    keeps its owner, and a descheduler treats it as on the original.
    """
    load = []
    for obj in draft.objects(kinds.POD, *kinds.CONTROLLERS):
        owner = controller_of(obj)
        kind = kinds.KNOWN.get((owner.get("apiVersion", ""), owner.get("kind", "")))
        runs = kind in kinds.CONTROLLERS and owner_key(obj) in draft.existing
        is_pod = kinds.POD.matches(obj)
        custom = is_pod and owner.get("apiVersion") and not is_built_in(owner)
        obj["metadata"]["ownerReferences"] = [owner] if runs or custom else []
        if is_pod and owner and not runs:
            draft.operated.add(label_of(obj))
            load.append(f"{full_name(obj)} ({owner.get('kind')})")
            # Like a DaemonSet's pods, static pods neither move nor hold up a drain.
            if owner.get("kind") in ("Node", "DaemonSet"):
                add_metadata(obj, "annotations", {FIXED: "true"})
    draft.note(Note.WITHOUT_OWNER, load)


def reconcile(draft: Draft) -> None:
    """Give each existing pod the owner and the node that it can have on the twin."""
    _rebuild_replica_sets(draft)
    _adopt_orphans(draft)
    _keep_known_owners(draft)
    _unbind_homeless_pods(draft)
