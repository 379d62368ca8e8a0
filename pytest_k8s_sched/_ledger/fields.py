"""Single fields of a node: reading them, patching them, and working out their undo.

A field is a path. In the two keyed lists, the rest of the path picks the item:
("spec", "taints", key, effect) and ("status", "conditions", type).
"""

from collections.abc import Iterable, Mapping
from typing import Any

from .._model.quantity import amount
from .._objects import Obj, dig

Field = tuple[str, ...]
Edits = Mapping[Field, Any]  # None removes

_LIST_KEYS = {("spec", "taints"): ("key", "effect"), ("status", "conditions"): ("type",)}


def _position(items: list[Obj], field: Field) -> int | None:
    keys = _LIST_KEYS[field[0], field[1]]
    found = (i for i, item in enumerate(items) if tuple(item[k] for k in keys) == field[2:])
    return next(found, None)


def _is_item(field: Field) -> bool:
    return field[:2] in _LIST_KEYS


def read(node: Obj, field: Field) -> Any:
    if not _is_item(field):
        return dig(node, *field)
    items = dig(node, *field[:2]) or []
    return None if (index := _position(items, field)) is None else items[index]


def _same(field: Field, one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):  # the server adds empty times as null
        return all(one.get(key) == other.get(key) for key in one.keys() | other.keys())
    if (
        one is None
        or other is None
        or field[:2] not in (("status", "capacity"), ("status", "allocatable"))
    ):
        return bool(one == other)
    return amount(field[2], one) == amount(field[2], other)  # the server writes 1000 as 1k


def _write(node: Obj, patch: Obj, field: Field, value: Any, index: int | None = None) -> Obj:
    """Add one edit to a merge patch. Returns the node as it will then be."""
    top, key = field[:2]
    whole: object
    part: object
    if _is_item(field):
        items = list(dig(node, top, key) or [])
        if (present := _position(items, field)) is not None:
            del items[present]
            index = present
        if value is not None:
            items.insert(len(items) if index is None else index, value)
        whole = part = items or None
    elif len(field) == 2:
        whole = part = value
    else:
        whole = (dig(node, top, key) or {}) | {field[2]: value}
        part = (dig(patch, top, key) or {}) | {field[2]: value}
    patch.setdefault(top, {})[key] = part
    return node | {top: node.get(top, {}) | {key: whole}}


def changes(node: Obj, edits: Edits) -> list[Obj]:
    """The journal entries for the edits that change something."""
    entries = []
    for field, value in edits.items():
        if not _same(field, before := read(node, field), value):
            identity = {"node": node["metadata"]["name"], "uid": node["metadata"]["uid"]}
            entry = {**identity, "field": list(field), "before": before, "after": value}
            if _is_item(field) and value is None:
                entry["index"] = _position(dig(node, *field[:2]), field)
            entries.append(entry)
            node = _write(node, {}, field, value)
    return entries


def redo(node: Obj, entries: Iterable[Obj]) -> Obj:
    patch: Obj = {}
    for entry in entries:
        node = _write(node, patch, tuple(entry["field"]), entry["after"])
    return patch


def undo(node: Obj, entries: list[Obj]) -> Obj:
    """The patch that takes back what is still ours. What others changed since stays."""
    patch: Obj = {}
    for entry in reversed(entries):
        field = tuple(entry["field"])
        if entry["uid"] == node["metadata"]["uid"] and _same(
            field, read(node, field), entry["after"]
        ):
            node = _write(node, patch, field, entry["before"], entry.get("index"))
    return patch
