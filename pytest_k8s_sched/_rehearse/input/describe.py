"""From documents to an inventory."""

from collections.abc import Iterable
from dataclasses import replace

from ..._documents.shapes import checked
from ..._documents.sources import Document
from ..._errors import InputError
from ..._kube import kinds
from ..._model.controllers import adopts
from ..._model.exported import is_exported
from ..._model.pods import node_of
from ..._objects import (
    Obj,
    controller_of,
    dig,
    grouped,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    some,
    title_of,
)
from ..findings import Finding, label_of
from ..growth.reading import add_growing, describes_growth
from ..problems import Duplicate, WrongCount
from . import catalog, finished_runs, pools, workloads
from .essentials import CSI_DRIVER, DEVICE_KINDS, FIRST_KINDS, LOADED
from .inventory import Draft, Inventory, copy_of, key_of, owner_key

_EARLY_DEVICES = ("resource.k8s.io/v1alpha", "resource.k8s.io/v1beta")


def _loaded_as(document: Document) -> kinds.Kind | None:
    obj = document.data
    if not (kind := LOADED.get(obj["kind"])) or catalog.group_of(obj) != kind.group:
        return None
    if kind is kinds.SERVICE and not dig(obj, "spec", "selector"):
        return None
    if kind is CSI_DRIVER and not dig(obj, "spec", "preventPodSchedulingIfMissing"):
        return None
    if obj["apiVersion"] != kind.api_version:
        if kind is not kinds.BUDGET:  # charts pick its old version when rendered without a cluster
            raise document.error(
                f"a {kind.name} needs apiVersion {kind.api_version}, not {obj['apiVersion']}"
            )
        obj["apiVersion"] = kind.api_version
    return kind


def _pass_over(draft: Draft, obj: Obj) -> None:
    if what := catalog.untried(obj):
        draft.leave(what, title_of(obj))
    else:
        draft.skipped["Service (no selector)" if obj["kind"] == "Service" else obj["kind"]] += 1


def _identify(document: Document, index: int, namespace: str | None) -> None:
    metadata = document.data["metadata"]
    if not metadata.get("name"):
        if not metadata.get("generateName"):
            raise document.error(f"this {document.data['kind']} has no metadata.name")
        metadata["name"] = f"{metadata['generateName']}{index}"  # the same in every run
    metadata["namespace"] = namespace and (metadata.get("namespace") or namespace)
    metadata.pop("managedFields", None)


def _file(draft: Draft, document: Document) -> None:
    obj = document.data
    exists = obj["kind"] in ("Node", "Namespace") or (obj["kind"] == "Pod" and node_of(obj))
    part = draft.existing if exists or is_exported(obj) else draft.manifests
    if (earlier := part.get(key_of(obj))) and earlier.data != obj:
        if is_exported(earlier.data) and not is_exported(obj) and obj["kind"] == "Namespace":
            obj["metadata"]["labels"] = labels_of(earlier.data) | labels_of(obj)
        elif is_exported(obj) and not is_exported(earlier.data) and obj["kind"] == "Namespace":
            obj["metadata"]["labels"] = labels_of(obj) | labels_of(earlier.data)
        else:
            draft.warn(Duplicate(earlier.origin), obj)
    part[key_of(obj)] = document


def _read_snapshots(draft: Draft, documents: list[Document]) -> None:
    for snapshot in {id(d.snapshot): d.snapshot for d in documents if d.snapshot}.values():
        draft.complete_kinds.update(snapshot.kinds or FIRST_KINDS)
        draft.versions[snapshot.file] = snapshot.kubernetes
        if snapshot.count != snapshot.found:
            problem = WrongCount(snapshot.count, snapshot.found)
            draft.findings.append(Finding(problem, warning=True, file=snapshot.file))


def _choose_sides(draft: Draft) -> None:
    """Decide what exists already: a controller does if its pods do."""
    pods = [document.data for document in draft.of(kinds.POD)]
    orphans = grouped((pod for pod in pods if not controller_of(pod)), namespace_of)
    for key, document in list(draft.manifests.items()):
        near = orphans.get(key[1], ())
        if key not in draft.existing and any(adopts(document.data, pod) for pod in near):
            draft.existing[key] = draft.manifests.pop(key)
    if pods or draft.complete_kinds:
        return
    # Exported without any pod, they are manifests like the others.
    for document in draft.of(*kinds.CONTROLLERS):
        key, obj = key_of(document.data), document.data
        if not controller_of(obj) and key not in draft.manifests and not workloads.is_over(obj):
            draft.manifests[key] = draft.existing.pop(key)
        elif (owner := owner_key(obj)) and owner[0] == "Deployment" and draft.has(owner):
            del draft.existing[key]


def describe(documents: Iterable[Document], namespace: str = "default") -> Inventory:
    """The inventory of these documents. They stay as they are, and can be described again."""
    given, draft = list(map(checked, documents)), Draft()
    defined = {str(dig(d.data, "spec", "group")) for d in given if kinds.DEFINITION.matches(d.data)}
    others, hooks = draft.replaced, []
    for index, source in enumerate(given):
        if pools.is_pool(source):
            draft.sources[label_of(source.data)] = source
            continue
        if describes_growth(source.data):
            continue
        catalog.require_spelling(source, defined)
        document = replace(source, data=source.data | {"metadata": dict(source.data["metadata"])})
        obj = document.data
        if obj["kind"] in DEVICE_KINDS and obj["apiVersion"].startswith(_EARLY_DEVICES):
            draft.leave("devices in a beta version of their API", title_of(obj))
            continue
        if not (kind := _loaded_as(document)) and not workloads.is_translated(obj):
            _pass_over(draft, obj)
            draft.unloaded.add((obj["kind"], namespace_of(obj) or namespace, name_of(obj)))
            continue
        if kind is not kinds.POD:  # of which there are many, and only the metadata changes here
            obj = (document := copy_of(document)).data
        _identify(document, index, None if kind and not kind.namespaced else namespace)
        if not is_exported(obj) or label_of(obj) not in draft.sources:
            draft.sources[label_of(obj)] = source
        if not kind:
            others.append(document)
            if stand_in := workloads.as_deployment(draft, document, given):
                _file(draft, stand_in)
        elif kind is kinds.POD and is_terminating(obj) and not node_of(obj):
            continue  # it holds nothing, and nobody counts it
        elif not is_exported(obj) and workloads.is_hook(obj):
            hooks.append(document)
        else:
            _file(draft, document)
    pools.add_pools(draft, filter(pools.is_pool, given))
    add_growing(draft, (each for each in given if describes_growth(each.data)))
    _read_snapshots(draft, given)
    _choose_sides(draft)
    workloads.arrange_hooks(draft, hooks)
    workloads.arrange_runs(draft, others)
    finished_runs.leave_finished_runs(draft)
    workloads.apply_autoscalers(draft, others)
    if not draft.documents() and not draft.pools and not draft.growing:
        names = [*draft.skipped, *(n for each in draft.untried.values() for n in each)]
        found = f", only {some(names)}" if names else ""
        raise InputError(
            f"The input holds nothing that bears on scheduling and can be tried{found}."
        )
    return draft.frozen()
