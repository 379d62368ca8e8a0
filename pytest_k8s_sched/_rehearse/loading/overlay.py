"""Manifests on top of exported objects. What `kubectl apply` calls unchanged must change nothing.

A snapshot holds only a part of each object. Where a manifest agrees with that part, it supplies
the rest.
"""

from typing import Any

from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import WorkloadState, current_set
from ..._model.exported import is_exported
from ..._model.labels import TEMPLATE_HASH
from ..._model.podspec import template_of
from ..._objects import Obj, annotations_of, labels_of
from ..._session.scope import Scope
from ..findings import label_of
from ..input.essentials import DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE, LOADED, PROBES, essentials
from ..input.inventory import Draft, key_of, owner_key
from ..input.remarks import Gap
from .admission import admitted, is_valid

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"  # which `kubectl apply` leaves alone
# What a snapshot lacks of these cannot be added later, so it is left out of the manifest too.
_IMMUTABLE = (kinds.STORAGE_CLASS, kinds.VOLUME, kinds.CLAIM, DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE)
_JOB_POLICIES = ("backoffLimit", "podFailurePolicy", "podReplacementPolicy")


def _pruned(value: Any, *unseen: str) -> Any:
    """Without what is empty, is no reason for a rollout, or has one of those keys."""
    if isinstance(value, list):
        return [_pruned(each, *unseen) for each in value]
    if not isinstance(value, dict):
        return value
    keys = value.keys() - {_RESTARTED_AT, *unseen}
    parts = ((key, _pruned(each, *unseen)) for key, each in value.items() if key in keys)
    return {key: each for key, each in parts if each not in (None, {}, [])}


def _with_hash(template: Obj, replica_set: Obj) -> Obj:
    labels = labels_of(replica_set["spec"]["template"])
    own = {TEMPLATE_HASH: labels[TEMPLATE_HASH]} if TEMPLATE_HASH in labels else {}
    return template | {"metadata": template["metadata"] | {"labels": labels_of(template) | own}}


def _overlay_workload(scope: Scope, draft: Draft, old: Document, new: Document) -> None:
    obj, key = old.data, key_of(old.data)
    had, given = (admitted(scope, draft, each) for each in (old, new))
    before, after = (  # not every snapshot has probes
        _pruned(essentials(each, LOADED[key[0]]), *PROBES) if old.snapshot else _pruned(each)
        for each in (had, given)
    )
    if key[0] in ("Pod", "Job"):  # which cannot be changed, so that any change replaces them
        pods = [(template_of(each) or {})["spec"] | {"nodeName": None} for each in (before, after)]
        if pods[0] == pods[1]:
            obj["spec"] |= {k: given["spec"][k] for k in _JOB_POLICIES if k in given["spec"]}
            del draft.manifests[key]
        return
    same = [k for k in given["spec"] if before["spec"].get(k) == after["spec"].get(k)]
    if "template" in same:
        sets = (each for each in draft.objects(kinds.REPLICA_SET) if owner_key(each) == key)
        if current := current_set(WorkloadState(obj, sets=list(map(WorkloadState, sets)))):
            current.owner["spec"]["template"] = _with_hash(given["spec"]["template"], current.owner)
        if old.snapshot:
            draft.leave(Gap.UNSEEN_CHANGES, label_of(obj))
    obj["spec"] |= {field: given["spec"][field] for field in same}


def overlay(scope: Scope, draft: Draft) -> None:
    """Prepare each exported object that a manifest is about to be applied to, and that manifest."""
    for key, new in list(draft.manifests.items()):
        old = draft.existing.get(key)
        if not (old and is_exported(old.data) and is_valid(scope, draft, new)):
            continue
        if kinds.makes_pods(old.data):
            _overlay_workload(scope, draft, old, new)
        elif LOADED[key[0]] in _IMMUTABLE and (old.snapshot or kinds.VOLUME.matches(old.data)):
            notes = {"annotations": annotations_of(new.data)}
            new.data = _pruned(essentials(new.data, LOADED[key[0]]))
            new.data["metadata"] |= notes
            if kinds.VOLUME.matches(old.data):  # whose source we have replaced
                new.data["spec"]["csi"] = old.data["spec"]["csi"]
