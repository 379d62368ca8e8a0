"""Sorting the input: what bears on scheduling, what stands already, and what is new."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._documents.shapes import checked
from .._documents.sources import Document
from .._kube import kinds
from .._model.controllers import adopts
from .._model.exported import is_exported
from .._model.pods import node_of
from .._objects import (
    Obj,
    controller_of,
    dig,
    grouped,
    is_terminating,
    name_of,
    namespace_of,
    plural,
    some,
    suffix,
    suggestion,
    title_of,
)
from .essentials import SHAPES

Key = tuple[str, str, str]  # kind, namespace, name
_LOADED = {kind.name: kind for kind in (*SHAPES, kinds.QUOTA)}
_POD_SIGNS = ("replicas", "template", "image", "instances")


def key_of(obj: Obj) -> Key:
    return obj["kind"], namespace_of(obj), name_of(obj)


def owner_key(obj: Obj) -> Key | None:
    owner = controller_of(obj)
    return (owner.get("kind", ""), namespace_of(obj), owner.get("name", "")) if owner else None


@dataclass
class Inventory:
    """`standing` is loaded as it was. `new` is then applied, as kubectl would."""

    standing: dict[Key, Document] = field(default_factory=dict)
    new: dict[Key, Document] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def of(self, *wanted: kinds.Kind) -> list[Document]:
        """The standing objects of these kinds."""
        names = {kind.name for kind in wanted}
        return [document for key, document in self.standing.items() if key[0] in names]

    def everything(self) -> list[Obj]:
        return [document.data for part in (self.standing, self.new) for document in part.values()]

    def note(self, text: str, names: Iterable[str]) -> None:
        if unique := list(dict.fromkeys(names)):
            self.notes.append(f"{text}: {some(unique)}")


def _bearing(document: Document) -> kinds.Kind | None:
    obj = document.data
    group, kind = obj["apiVersion"].rpartition("/")[0], _LOADED.get(obj["kind"])
    if not kind:
        # A misspelt Deployment must not pass for a kind that has no bearing.
        miscased = "." not in group and obj["kind"].lower() in map(str.lower, _LOADED)
        if miscased or (group == "apps" and obj["kind"] != kinds.REVISION.name):
            hint = suggestion(obj["kind"].title(), _LOADED)
            raise document.error(f"{obj['apiVersion']} has no kind {obj['kind']}{hint}")
        return None
    if kind is kinds.SERVICE and not dig(obj, "spec", "selector"):
        return None
    if "." in group and group != kind.group:
        return None  # somebody's custom resource of the same name
    if obj["apiVersion"] != kind.api_version:
        if kind is not kinds.BUDGET:  # charts pick its old version when rendered without a cluster
            raise document.error(
                f"a {kind.name} needs apiVersion {kind.api_version}, not {obj['apiVersion']}"
            )
        obj["apiVersion"] = kind.api_version
    return kind


def take(documents: Iterable[Document]) -> Inventory:
    inventory = Inventory()
    leaving, operated = [], []
    for document in map(checked, documents):
        obj, metadata = document.data, document.data["metadata"]
        if not (kind := _bearing(document)):
            if any(dig(obj, "spec", key) for key in _POD_SIGNS) and "." in obj["apiVersion"]:
                operated.append(title_of(obj))
            elif obj["kind"] == kinds.SERVICE.name:
                inventory.skipped["Service (no selector)"] += 1
            else:
                inventory.skipped[obj["kind"]] += 1
            continue
        if not metadata.get("name"):
            if not metadata.get("generateName"):
                raise document.error(f"this {kind.name} has no metadata.name")
            metadata["name"] = f"{metadata['generateName']}{suffix()}"
        metadata["namespace"] = (namespace_of(obj) or "default") if kind.namespaced else None
        metadata.pop("managedFields", None)
        hook = (metadata.get("annotations") or {}).get("helm.sh/hook") or ""
        if hook and "install" not in hook:
            inventory.skipped[f"{kind.name} (Helm {hook} hook)"] += 1
        elif kind is kinds.POD and is_terminating(obj):
            leaving.append(name_of(obj))
        elif (
            kind in (kinds.NODE, kinds.NAMESPACE)
            or is_exported(obj)
            or (kind is kinds.POD and node_of(obj))
        ):
            inventory.standing[key_of(obj)] = document
        else:
            inventory.new[key_of(obj)] = document
    inventory.note(f"left out {plural(len(leaving), 'terminating pod')}", leaving)
    inventory.note("not checked: the pods that an operator would make for", operated)
    orphans = grouped(
        (d.data for d in inventory.of(kinds.POD) if not controller_of(d.data)), namespace_of
    )
    for key, document in list(inventory.new.items()):
        pods = orphans.get(key[1], ())
        if key not in inventory.standing and any(adopts(document.data, pod) for pod in pods):
            inventory.standing[key] = inventory.new.pop(key)
    return inventory
