"""Letting one dry run serve all objects that differ only in their names and label values."""

import re
from collections.abc import Hashable, Sequence

import orjson

from ..._kube import kinds
from ..._model.exported import is_exported
from ..._model.pods import node_of
from ..._objects import Obj, dig, name_of
from ..input.inventory import key_of

# A cluster has many of these, and the API server derives none of their fields from their names.
_NUMEROUS = ("Pod", "Node", "Deployment", "ReplicaSet")
_LABELS = (
    ("metadata", "labels"),
    ("spec", "selector", "matchLabels"),
    ("spec", "template", "metadata", "labels"),
)
_IDENTITY = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp", "ownerReferences")
_OF_ONE_NODE = ("addresses", "conditions")
_PLAIN = re.compile(r"(?=.{1,63}$)[a-z0-9]+([-.][a-z0-9]+)*")  # valid as a name and a label value
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)


def _updated(obj: Obj, path: Sequence[str], values: Obj) -> Obj:
    """A copy in which the mapping at that path has these values."""
    if not path:
        return obj | values
    return obj | {path[0]: _updated(obj.get(path[0]) or {}, path[1:], values)}


def _with_numbered_labels(obj: Obj) -> Obj:
    """With a number for each plain label value. Equal values stay equal, as a selector needs."""
    numbers: dict[str, int] = {}
    for path in _LABELS:
        if isinstance(labels := dig(obj, *path), dict):
            plain = (key for key, value in labels.items() if _PLAIN.fullmatch(str(value)))
            numbered = {key: numbers.setdefault(str(labels[key]), len(numbers)) for key in plain}
            obj = _updated(obj, path, numbered)
    return obj


def likeness(obj: Obj) -> Hashable:
    """Equal for objects of which the API server makes the same, but for what `own_result` adds."""
    if obj["kind"] not in _NUMEROUS or not _PLAIN.fullmatch(name_of(obj)):
        return key_of(obj)
    # The server compares label values with a selector's expressions, and copies them for
    # matchLabelKeys and mismatchLabelKeys.
    spec, exported = orjson.dumps(obj["spec"]), is_exported(obj)
    if b"atchLabelKeys" not in spec and not dig(obj, "spec", "selector", "matchExpressions"):
        obj = _with_numbered_labels(obj)
    obj = _updated(obj, ["metadata"], dict.fromkeys(_IDENTITY))
    if kinds.NODE.matches(obj):
        state = obj["status"]["conditions"]
        obj = _updated(obj, ["status"], dict.fromkeys(_OF_ONE_NODE))
    else:
        state = obj.pop("status", None)
    if kinds.POD.matches(obj):
        obj = _updated(obj, ["spec"], {"nodeName": bool(node_of(obj))})
    # The state must only be readable, and an export's times have been read already.
    return exported, orjson.dumps(obj), orjson.dumps(state).translate(_ZEROS if exported else None)


def own_result(result: Obj, obj: Obj) -> Obj:
    """The result of a dry run of an object with the same likeness, with this one's labels."""
    if obj["kind"] not in _NUMEROUS:
        return result
    for path in _LABELS:
        if isinstance(labels := dig(obj, *path), dict):
            result = _updated(result, path, labels)
    if kinds.NODE.matches(obj):
        result = _updated(result, ["status"], {part: obj["status"][part] for part in _OF_ONE_NODE})
    return result
