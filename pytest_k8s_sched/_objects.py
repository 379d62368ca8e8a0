"""Kubernetes objects stay plain dicts. These read the parts that every layer needs."""

import re
import secrets
import time
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from difflib import get_close_matches
from typing import Any, TypeVar

Obj = dict[str, Any]
# Starts each token that we make, so that one can be recognised.
TOKEN_PREFIX = "k8s-sched-token-"
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def dig(obj: Any, *path: str) -> Any:
    """The value at a path, or None where any step is missing."""
    for key in path:
        if not isinstance(obj, dict):
            return None
        obj = obj.get(key)
    return obj


def name_of(obj: Obj) -> str:
    return str(obj["metadata"].get("name", ""))


def api_group_of(obj: Obj) -> str:
    """Its API group, which is empty for the core group."""
    return str(obj.get("apiVersion")).rpartition("/")[0]


def namespace_of(obj: Obj) -> str:
    return obj["metadata"].get("namespace") or ""


def uid_of(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def labels_of(obj: Obj) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("labels") or {}


def annotations_of(obj: Obj) -> dict[str, str]:
    return (obj.get("metadata") or {}).get("annotations") or {}


def finalizers_of(obj: Obj) -> list[str]:
    return obj["metadata"].get("finalizers") or []


def revision_of(obj: Obj) -> int:
    return int(obj["metadata"].get("resourceVersion") or 0)


def full_name(obj: Obj) -> str:
    """Its namespace/name, or only the name of an object that has no namespace."""
    return f"{namespace_of(obj)}/{name_of(obj)}".lstrip("/")


def title_of(obj: Obj) -> str:
    """As kubectl names it, such as deployment/web."""
    return f"{obj['kind'].lower()}/{name_of(obj)}"


def condition(obj: Obj, kind: str) -> Obj:
    """The status condition of that type, or an empty dict."""
    for each in dig(obj, "status", "conditions") or ():
        if each.get("type") == kind:
            return each  # type: ignore[no-any-return]
    return {}


def holds(obj: Obj, kind: str) -> bool:
    """Whether the status condition of that type is True."""
    return condition(obj, kind).get("status") == "True"


def is_terminating(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def controller_of(obj: Obj) -> Obj:
    """The owner reference that controls the object, or an empty dict."""
    for owner in obj["metadata"].get("ownerReferences") or ():
        if owner.get("controller"):
            return owner  # type: ignore[no-any-return]
    return {}


def reference_to(owner: Obj) -> Obj:
    """An owner reference that makes `owner` the controller."""
    identity = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
    return {**identity, "name": name_of(owner), "uid": uid_of(owner), "controller": True}


def timestamp(seconds: float | None = None) -> str:
    """A time as Kubernetes stores it. By default, now."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def epoch_seconds(stamp: str) -> float:
    """A stored time as a number."""
    return datetime.fromisoformat(stamp).timestamp()


def suffix(length: int = 5) -> str:
    """Random text for a name. Immune to tests that seed `random`."""
    return "".join(secrets.choice("bcdfghjklmnpqrstvwxz2456789") for _ in range(length))


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items by their keys, both in the order in which they came."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def some(items: Iterable[str], limit: int = 5, joint: str = ", ") -> str:
    """A list for a message: the first few items, and how many are left."""
    items = list(items)
    rest = f"{joint}and {len(items) - limit} more" if len(items) > limit else ""
    return joint.join(items[:limit]) + rest


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that was probably meant."""
    return next(iter(get_close_matches(word, list(known), n=1)), None)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word, or nothing."""
    return f" (did you mean {close!r}?)" if (close := closest(word, known)) else ""


def printable(text: str) -> str:
    """With escapes for what could steer a terminal, or has no place in XML."""
    controls = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
    return re.sub(controls, lambda found: ascii(found[0])[1:-1], text)
