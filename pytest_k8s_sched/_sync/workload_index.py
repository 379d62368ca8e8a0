"""Pods by owner and by label, kept up from the watches, so that a look costs only what changed."""

from collections import defaultdict
from collections.abc import Iterator

from .._kube.cache import Cache
from .._kube.kinds import CONTROLLERS, POD
from .._model.controllers import WorkloadState, group_by_owner
from .._model.labels import selects
from .._model.pods import is_probe
from .._objects import Obj, controller_of, labels_of, namespace_of, uid_of


def _owner(obj: Obj) -> str:
    return str(controller_of(obj).get("uid", ""))


def _filed_under(obj: Obj | None) -> object:
    return obj and (_owner(obj), labels_of(obj))


def _keys(obj: Obj | None) -> list[object]:
    if not obj:
        return []
    labels = labels_of(obj).items() if obj["kind"] == POD.name else ()
    return [_owner(obj), *((namespace_of(obj), *label) for label in labels)]


class WorkloadIndex:
    """A WorkloadState is never changed. It stays the same object for as long as its members do."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._objects: dict[str, Obj] = {}
        self._index: defaultdict[object, dict[str, None]] = defaultdict(dict)  # UIDs, in order
        self._tops: dict[str, dict[str, WorkloadState]] = {}  # by namespace
        self._stale: dict[str, None] = {}
        with cache.lock:
            for kind in (POD, *CONTROLLERS):
                cache[kind].listeners.append(self._changed)
                for obj in cache[kind].all():
                    self._changed(None, obj)

    def _parent(self, obj: Obj) -> Obj | None:
        parent = self._objects.get(_owner(obj))
        return parent if parent and parent["kind"] != POD.name else None

    def _touch(self, obj: Obj | None) -> None:
        seen = set()
        while obj and (uid := uid_of(obj)) not in seen:
            seen.add(uid)
            self._stale[uid] = None
            obj = self._parent(obj)

    def _drop(self, obj: Obj) -> None:
        tops = self._tops.get(namespace_of(obj), {})
        if tops.pop(uid_of(obj), None) and not tops:
            del self._tops[namespace_of(obj)]

    def _changed(self, before: Obj | None, after: Obj | None) -> None:
        uid = uid_of(after or before or {})
        old, new = self._objects.get(uid), after if after and not is_probe(after) else None
        self._touch(old)
        if _filed_under(old) != _filed_under(new):  # most events change only a status
            were, are = _keys(old), _keys(new)
            for key in set(were).difference(are):
                del self._index[key][uid]
                if not self._index[key]:
                    del self._index[key]
            for key in are:
                self._index[key][uid] = None
            self._stale |= self._index.get(uid, {})  # its children gain or lose their owner
        if new:
            self._objects[uid] = new
            self._touch(new)
        elif old:
            del self._objects[uid], self._stale[uid]
            self._drop(old)

    def _members(self, obj: Obj) -> Iterator[Obj]:
        yield obj
        for uid in self._index.get(uid_of(obj), ()) if obj["kind"] != POD.name else ():
            yield from self._members(self._objects[uid])

    def _refresh(self) -> None:
        for obj in map(self._objects.__getitem__, self._stale):
            if self._parent(obj):
                self._drop(obj)
                continue
            members = list(self._members(obj))
            pods = [each for each in members if each["kind"] == POD.name]
            owners = [each for each in members if each["kind"] != POD.name]
            (workload,) = group_by_owner(owners, pods)
            self._tops.setdefault(namespace_of(obj), {})[uid_of(obj)] = workload
        self._stale.clear()

    def all(self, namespace: str | None = None) -> list[WorkloadState]:
        """The workloads of one namespace, or of all."""
        with self._cache.lock:
            self._refresh()
            if namespace is not None:
                return list(self._tops.get(namespace, {}).values())
            return [workload for tops in self._tops.values() for workload in tops.values()]

    def of(self, owner: Obj) -> WorkloadState | None:
        """The workload whose top controller, or only pod, is that object."""
        with self._cache.lock:
            self._refresh()
            return self._tops.get(namespace_of(owner), {}).get(uid_of(owner))

    def top_of(self, obj: Obj) -> Obj | None:
        """The highest of an object's controllers that we watch, if there is one."""
        with self._cache.lock:
            parent = self._parent(obj)
            return parent and (self._parent(parent) or parent)

    def selected(self, namespace: str, selector: Obj | None) -> list[Obj]:
        """The pods there that a label selector matches."""
        with self._cache.lock:
            if wanted := (selector or {}).get("matchLabels"):
                fewest = min(
                    (self._index.get((namespace, *e), {}) for e in wanted.items()), key=len
                )
                pods = [self._objects[uid] for uid in fewest]
            else:
                pods = [pod for pod in self._cache[POD].all(namespace) if not is_probe(pod)]
        return [pod for pod in pods if selects(selector, labels_of(pod))]
