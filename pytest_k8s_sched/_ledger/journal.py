"""Each change is noted before it is made, so that it can be taken back, even by another process.

The format is a JSON list. Version 1 has three kinds of entry:

    {"namespace": name}
    {"collection": API path, "mark": the objects' k8s-sched.io/created-by label}
    {"node": name, "uid": uid, "field": path, "before": value, "after": value, "index"?: number}

Version 2 adds three:

    {"created": API path, "uid": uid}
    {"object": API path, "uid": uid, "field": path, "before": value, "after": value}
    {"deleted": API path, "uid": uid, "body": what would create it again}
"""

import threading
from collections.abc import Callable, Iterable

import orjson

from .._kube import paths
from .._objects import Obj

VERSIONS = ("1", "2")
_SINCE_2 = ("created", "object", "deleted")
_MAX_ENTRY = 64 * 1024  # a record holds 1 MiB in all


def path_of(entry: Obj) -> str:
    """The one object that the entry is about, if there is one."""
    if "node" in entry:
        return f"/api/v1/nodes/{entry['node']}"
    return next((entry[key] for key in _SINCE_2 if key in entry), "")


def version_of(entries: list[Obj]) -> str:
    """The oldest that will do, so that older releases on the same cluster can clean up too."""
    return VERSIONS[any(key in entry for entry in entries for key in _SINCE_2)]


def stored(entries: list[Obj]) -> str:
    """Others can read a record, so what a Secret held stays in our memory."""

    def is_storable(entry: Obj) -> bool:
        if "object" not in entry and "deleted" not in entry:
            return True
        secret = paths.parse(path_of(entry)).resource == "secrets"
        return not secret and len(orjson.dumps(entry)) <= _MAX_ENTRY

    return orjson.dumps(list(filter(is_storable, entries))).decode()


class Journal:
    """The entries of all open scopes, oldest first. An owner is a scope's mark."""

    def __init__(self, save: Callable[[list[Obj]], None] | None = None) -> None:
        self._owned: dict[int, tuple[str, Obj]] = {}
        self._save = save
        self._lock = threading.RLock()

    @property
    def entries(self) -> list[Obj]:
        with self._lock:
            return [entry for _, entry in self._owned.values()]

    def of(self, owner: str) -> list[Obj]:
        with self._lock:
            return [entry for mark, entry in self._owned.values() if mark == owner]

    def record(self, entries: Iterable[Obj], owner: str = "", instead: Iterable[Obj] = ()) -> None:
        with self._lock:
            new = {id(entry): (owner, entry) for entry in entries}
            gone = [self._owned.pop(id(entry), None) for entry in instead]
            self._owned |= new
            if self._save and (new or any(gone)):
                self._save(self.entries)

    def forget(self, entries: Iterable[Obj]) -> None:
        self.record((), instead=entries)

    def undone(self, entries: list[Obj]) -> None:
        """Forget these, and let the entries that stay take over from them."""
        with self._lock:
            done, successors = set(map(id, entries)), successors_in(entries)
            before: dict[tuple[object, ...], Obj] = {}
            for entry in self.entries:
                if "field" in entry:
                    key = entry["uid"], *entry["field"]
                    if id(entry) in done:
                        before.setdefault(key, entry)
                    elif key in before:  # an outer scope wrote over an inner one's value
                        entry["before"] = before.pop(key)["before"]
            for entry in self.entries:
                if entry.get("uid") in successors and id(entry) not in done:
                    entry["uid"] = successors[entry["uid"]]
            self.forget(entries)


def successors_in(entries: Iterable[Obj]) -> dict[str, str]:
    """The old and new UID of each deleted object that `undo` has created again."""
    return {entry["uid"]: entry["successor"] for entry in entries if "successor" in entry}
