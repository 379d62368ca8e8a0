"""Filling a template from a custom resource, and remembering where each value came from.

docs/operators.md describes the notation.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import reduce
from typing import Any, NamedTuple

from ..._documents.nested import entries
from ..._documents.scalars import resolved
from ..._errors import InputError
from ..._explain.proposals import Path
from ..._objects import Obj, dig, suggestion
from .stand_ins import FieldMap

_REFERENCE = re.compile(r"\$\(([^():]+)(?::-([^()]*))?\)")
_DIRECTIVES = ("$if", "$unless", "$merge", "$each")
_ROOTS = ("spec", "metadata", "status", "kind", "apiVersion", "item", "index")
_MAX_COPIES = 100


class _Value(NamedTuple):
    """Data whose mappings and lists hold further values, and its path in the custom resource."""

    data: Any = None
    source: Path | None = None

    def step(self, name: str) -> "_Value":
        """The field of a mapping, or the item of a list that has this name."""
        if isinstance(self.data, list):
            return next((each for each in self.data if each.step("name").data == name), _Value())
        absent = _Value(None, None if self.source is None else (*self.source, name))
        return self.data.get(name, absent) if isinstance(self.data, dict) else absent

    def at(self, path: str) -> "_Value":
        """The value at a path with dots."""
        return reduce(_Value.step, path.strip().split("."), self)


def _taken(data: Any, source: Path) -> _Value:
    if isinstance(data, dict):
        data = {key: _taken(each, (*source, key)) for key, each in data.items()}
    elif isinstance(data, list):
        data = [_taken(each, (*source, index)) for index, each in enumerate(data)]
    return _Value(data, source)


def _merged(base: _Value, over: _Value) -> _Value:
    """Mappings merge by key, and lists by the names of their items. Otherwise `over` wins."""
    if over.data is None:
        return _Value(base.data, base.source or over.source)
    if isinstance(base.data, dict) and isinstance(over.data, dict):
        parts = {key: _merged(base.data.get(key, _Value()), v) for key, v in over.data.items()}
        return _Value(base.data | parts, over.source or base.source)
    if isinstance(base.data, list) and isinstance(over.data, list):
        items: dict[object, _Value] = {}
        for index, item in enumerate(base.data + over.data):
            name = item.step("name").data
            key = name if isinstance(name, str) else index
            items[key] = _merged(items.get(key, _Value()), item)
        return _Value(list(items.values()), over.source or base.source)
    return over


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _holds(condition: object, fields: _Value) -> bool:
    path, equals, wanted = str(condition).partition("=")
    value = fields.at(path).data
    return str(value).lower() == wanted.strip().lower() if equals else value is not None


def _referred(reference: re.Match[str], fields: _Value) -> _Value:
    value = fields.at(reference[1])
    if value.data in (None, "") and reference[2] is not None:
        return _Value(resolved(reference[2]), value.source)
    return value


def _filled(template: Any, fields: _Value) -> _Value:
    if isinstance(template, str):
        if whole := _REFERENCE.fullmatch(template):
            return _referred(whole, fields)
        if any(_referred(each, fields).data is None for each in _REFERENCE.finditer(template)):
            return _Value()
        return _Value(_REFERENCE.sub(lambda each: str(_referred(each, fields).data), template))
    if isinstance(template, list):
        items = (_filled(each, fields) for each in template)
        return _Value([each for each in items if each.data is not None])
    if not isinstance(template, dict):
        return _Value(template)
    wanted = all(_holds(each, fields) for each in _listed(template.get("$if")))
    if not wanted or any(_holds(each, fields) for each in _listed(template.get("$unless"))):
        return _Value()
    own = {key: _filled(each, fields) for key, each in template.items() if key not in _DIRECTIVES}
    layers = [_filled(each, fields) for each in _listed(template.get("$merge"))]
    return reduce(_merged, layers, _Value(own if own or not layers else None))


def _plain(value: _Value, path: Path, sources: dict[Path, Path | None]) -> Any:
    # An item that the template adds to a list has no place in the custom resource.
    if value.source or (path and isinstance(path[-1], int)):
        sources[path] = value.source
    if isinstance(value.data, list):
        return [_plain(each, (*path, index), sources) for index, each in enumerate(value.data)]
    if isinstance(value.data, dict):
        parts = {key: _plain(each, (*path, key), sources) for key, each in value.data.items()}
        return {key: each for key, each in parts.items() if each is not None}
    return value.data


def _paths(template: Any) -> Iterator[str]:
    """The path of each field that the template reads. It refuses a misspelt directive."""
    for key, part in entries(template):
        if key.startswith("$") and key not in _DIRECTIVES:
            raise InputError(f"there is no directive {key}{suggestion(key, _DIRECTIVES)}")
        if key in ("$if", "$unless"):
            yield from (str(each).partition("=")[0] for each in _listed(part))
        elif isinstance(part, str):
            yield from (each[1] for each in _REFERENCE.finditer(part))


def require_known_names(template: Any) -> None:
    """Refuse a misspelt directive, and a path that no custom resource has."""
    for path in map(str.strip, _paths(template)):
        if path.partition(".")[0] not in _ROOTS:
            raise InputError(f"the path {path} must start with spec, metadata, status or item")


def near_misses(template: Any, resource: Obj) -> Iterator[tuple[str, str]]:
    """Each field of the resource that is not read, with an unset one of nearly its name that is."""
    paths = [tuple(each.strip().split(".")) for each in _paths(template)]
    read = {path[:size] for path in paths for size in range(2, len(path) + 1)}
    for *parent, name in sorted(read):
        fields = dig(resource, *parent)
        if isinstance(fields, dict) and name not in fields:
            unread = [key for key in fields if (*parent, key) not in read]
            for key in get_close_matches(name, unread, n=1, cutoff=0.9):
                yield ".".join([*parent, key]), ".".join([*parent, name])


def fill(template: Obj, resource: Obj, label: str) -> Iterator[tuple[Obj, FieldMap]]:
    """Each object that the template makes of the resource with that label, and its field map."""
    root = _taken(resource, ())
    items = _filled(template.get("$each", 1), root).data or []
    count = items if type(items) is int else len(items) if isinstance(items, list) else None
    if count is None or count > _MAX_COPIES:
        raise InputError(f"{template['$each']} must be a list or a number, up to {_MAX_COPIES}")
    for index in range(count):
        item = items[index] if isinstance(items, list) else _Value()
        fields = _Value(root.data | {"item": item, "index": _Value(str(index))}, ())
        sources: dict[Path, Path | None] = {}
        if made := _plain(_filled(template, fields), (), sources):
            yield made, {path: (label, at) if at else None for path, at in sources.items()}
