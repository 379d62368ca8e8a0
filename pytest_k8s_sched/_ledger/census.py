"""Finding by comparison what other clients did to a cluster that is ours alone.

It serves an inner scope of the embedded cluster. A checkpoint would also take back what outer
scopes have done meanwhile.
"""

from collections.abc import Callable, Iterator
from functools import partial

from .._kube import kinds
from .._kube.api import Api, Reader, unless_gone
from .._model.labels import TTL
from .._objects import (
    Obj,
    annotations_of,
    dig,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    revision_of,
    uid_of,
)
from .._providers.embedded.node.storage_classes import PROVISIONED
from . import entries, fields

Census = dict[str, Obj]  # by path

# What the control plane writes in its own time, in answer to other objects.
_DERIVED = ("endpoints", "ipaddresses.networking.k8s.io", "volumeattachments.storage.k8s.io")
_STANDARD = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))
_BINDINGS = ("nodeName", "claimRef", "volumeName")
_NOTES = (
    *("pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/"),
    *("deployment.kubernetes.io/", TTL),
)


def _is_standard(obj: Obj) -> bool:
    identity = "apiserver.kubernetes.io/identity" in labels_of(obj)
    return identity or (obj["kind"], name_of(obj)) in _STANDARD


def _is_owned(obj: Obj) -> bool:
    """It goes when its owner or its claim does."""
    dependent = dig(obj, "metadata", "ownerReferences") and namespace_of(obj)
    return bool(dependent) or PROVISIONED in annotations_of(obj)


def _of_kind(api: Reader, kind: kinds.Kind) -> Census:
    objects = unless_gone(lambda: api.items(kind.path())) or []
    return {kind.path(namespace_of(obj), name_of(obj)): obj for obj in objects}


def take(api: Api) -> Census:
    """Every object that does not go with an owner, and that the control plane does not make."""

    def counts(obj: Obj) -> bool:
        return not _is_standard(obj) and not _is_owned(obj)

    served = (kind for kind in api.served() if kind.resource not in _DERIVED)
    found = api.each(partial(_of_kind, api), served)
    return {path: obj for each in found for path, obj in each.items() if counts(obj)}


def _edits(old: Obj, new: Obj) -> fields.Edits:
    def is_derived(field: fields.Field) -> bool:
        return (
            (field[0] == "status" and not kinds.NODE.matches(old))
            or (field[0] == "spec" and kinds.LEASE.matches(old))
            or (field[0] == "rules" and "aggregationRule" in old)
            or (field[0] == "spec" and field[-1] in _BINDINGS)
            or (field[:2] == ("metadata", "annotations") and field[2].startswith(_NOTES))
        )

    return {f: value for f, value in fields.difference(old, new).items() if not is_derived(f)}


def compare(before: Census, after: Census, ignored: Callable[[str, Obj], bool]) -> Iterator[Obj]:
    """The journal entries that those changes would have had."""
    namespaces = filter(kinds.NAMESPACE.matches, before.values())
    closed = set(map(name_of, filter(is_terminating, namespaces)))
    for path in before | after:
        old, new = before.get(path), after.get(path)
        obj = new or before[path]
        if ignored(path, obj) or namespace_of(obj) in closed or (old and is_terminating(old)):
            continue
        if old and new and uid_of(old) == uid_of(new) and not is_terminating(new):
            if revision_of(old) != revision_of(new):
                yield from entries.changed(path, old, _edits(old, new))
            continue
        if old:
            yield from entries.deleted(path, old)
        if new:
            yield entries.created(path, new)
