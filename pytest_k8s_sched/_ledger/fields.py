"""Single fields of an object: reading them, patching them, and working out their undo.

A field is a path. In a node's two keyed lists, the rest of the path picks the item:
("spec", "taints", key, effect) and ("status", "conditions", type).
"""

from collections.abc import Iterable, Mapping
from typing import Any

from .._model.resources.quantity import amount
from .._objects import Obj, dig, uid_of

Field = tuple[str, ...]
Edits = Mapping[Field, Any]  # None removes

_OPEN_MAPS = (("metadata", "labels"), ("metadata", "annotations"), ("data",))
_BOOKKEEPING = ("resourceVersion", "generation", "managedFields")
_DELETION = ("deletionTimestamp", "deletionGracePeriodSeconds")
_SERVERS_OWN = {("metadata", key) for key in (*_BOOKKEEPING, *_DELETION)}

_LIST_KEYS: dict[Field, Field] = {
    ("spec", "taints"): ("key", "effect"),
    ("status", "conditions"): ("type",),
}


def _position(items: list[Obj], field: Field) -> int | None:
    keys = _LIST_KEYS[field[:2]]
    found = (i for i, item in enumerate(items) if tuple(item[k] for k in keys) == field[2:])
    return next(found, None)


def _is_item(field: Field) -> bool:
    return len(field) > 2 and field[:2] in _LIST_KEYS


def read(obj: Obj, field: Field) -> Any:
    """The field's value, or None."""
    if not _is_item(field):
        return dig(obj, *field)
    items = dig(obj, *field[:2]) or []
    return None if (index := _position(items, field)) is None else items[index]


def resource(name: str, size: object) -> Edits:
    """The edits with which a node offers that much of a resource."""
    return {("status", part, name): size for part in ("capacity", "allocatable")}


def _same(field: Field, one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):  # the server adds empty times as null
        return all(one.get(key) == other.get(key) for key in one.keys() | other.keys())
    is_amount = field[:2] in (("status", "capacity"), ("status", "allocatable"))
    if one is None or other is None or not is_amount:
        return bool(one == other)
    return amount(field[-1], one) == amount(field[-1], other)  # the server writes 1000 as 1k


def _with(obj: Obj | None, field: Field, value: Any) -> Obj:
    key, rest = field[0], field[1:]
    return (obj or {}) | {key: _with(dig(obj, key), rest, value) if rest else value}


def _without(obj: Obj | None, field: Field) -> Obj:
    key, rest = field[0], field[1:]
    others = {name: value for name, value in (obj or {}).items() if name != key}
    return others | {key: _without(dig(obj, key), rest)} if rest else others


def _write(obj: Obj, patch: Obj, field: Field, value: Any, index: int | None = None) -> Obj:
    """Add one edit to a merge patch. Returns the object as it will then be."""
    if _is_item(field):
        items = list(dig(obj, *field[:2]) or [])
        if (present := _position(items, field)) is not None:
            del items[present]
            index = present
        if value is not None:
            items.insert(len(items) if index is None else index, value)
        field, value = field[:2], items or None
    patch |= _with(patch, field, value)
    return _without(obj, field) if value is None else _with(obj, field, value)


def edited(obj: Obj, edits: Edits) -> Obj:
    """A copy of the object, as the edits would leave it."""
    for field, value in edits.items():
        obj = _write(obj, {}, field, value)
    return obj


def changes(obj: Obj, edits: Edits, path: str = "") -> list[Obj]:
    """The journal entries for the edits that change something. All but a node need their path."""
    entries = []
    identity = {"object": path} if path else {"node": obj["metadata"]["name"]}
    for field, value in edits.items():
        if not _same(field, before := read(obj, field), value):
            entry = {**identity, "uid": obj["metadata"]["uid"], "field": list(field)}
            entry |= {"before": before, "after": value}
            if _is_item(field) and value is None:
                entry["index"] = _position(dig(obj, *field[:2]), field)
            entries.append(entry)
            obj = _write(obj, {}, field, value)
    return entries


def difference(old: Obj, new: Obj) -> dict[Field, Any]:
    """The edits that lead from one version of an object to another."""
    edits: dict[Field, Any] = {}

    def compare(field: Field, one: Any, other: Any) -> None:
        if one == other or field in _SERVERS_OWN:
            return
        if old["kind"] == "Node" and (keys := _LIST_KEYS.get(field)):
            for item in (*(one or ()), *(other or ())):
                place = (*field, *(item[key] for key in keys))
                if read(old, place) != read(new, place):
                    edits[place] = read(new, place)
        # Others add their own labels. Any other mapping that comes or goes is valid only whole.
        elif field in _OPEN_MAPS or (isinstance(one, dict) and isinstance(other, dict)):
            for key in (one or {}) | (other or {}):
                compare((*field, key), dig(one, key), dig(other, key))
        else:
            edits[field] = other

    compare((), old, new)
    return edits


def redo(obj: Obj, entries: Iterable[Obj]) -> Obj:
    """The patch that makes the changes which the entries record."""
    patch: Obj = {}
    for entry in entries:
        obj = _write(obj, patch, tuple(entry["field"]), entry["after"])
    return patch


def _take_back(obj: Obj, entries: list[Obj], patch: Obj) -> Obj:
    for entry in reversed(entries):
        field = tuple(entry["field"])
        if entry["uid"] == uid_of(obj) and _same(field, read(obj, field), entry["after"]):
            obj = _write(obj, patch, field, entry["before"], entry.get("index"))
    return obj


def undo(obj: Obj, entries: list[Obj]) -> Obj:
    """The patch that takes back what is still ours. What others changed since stays."""
    patch: Obj = {}
    _take_back(obj, entries, patch)
    return patch


def undone(obj: Obj, entries: list[Obj]) -> Obj:
    """A copy of the object, as that patch would leave it."""
    return _take_back(obj, entries, {})
