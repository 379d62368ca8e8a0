"""Reading nested data whose shape nobody has checked."""

from collections.abc import Collection, Iterator
from typing import Any

from .._objects import dig


def list_at(value: object, *path: str) -> list[Any]:
    """The list at a path. It is empty if there is anything else."""
    return found if isinstance(found := dig(value, *path), list) else []


def entries(value: Any, skip: Collection[str] = (), key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value at any depth with its key, outside the keys to `skip`. Items have their list's key."""
    yield key, value
    if isinstance(value, list):
        for item in value:
            yield from entries(item, skip, key)
    elif isinstance(value, dict):
        for name, inner in value.items():
            if name not in skip:
                yield from entries(inner, skip, name)
