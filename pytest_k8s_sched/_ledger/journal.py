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
from .._kube.kinds import NAMESPACE
from .._objects import Obj

READABLE_VERSIONS = ("1", "2")
VERSION = READABLE_VERSIONS[-1]
# A ConfigMap holds 1 MiB. The rest is for the small entries that are never refused.
MAX_BYTES = 768 * 1024


def path_of(entry: Obj) -> str:
    """The one object that the entry is about, if there is one."""
    if "node" in entry:
        return f"/api/v1/nodes/{entry['node']}"
    return next((entry[key] for key in ("created", "object", "deleted") if key in entry), "")


def is_secret(entry: Obj) -> bool:
    """Whether it holds what a Secret held. Only a Secret's labels are known to be harmless."""
    if "object" not in entry and "deleted" not in entry:
        return False
    is_label = entry.get("field", [])[:2] == ["metadata", "labels"]
    return paths.parse(path_of(entry)).resource == "secrets" and not is_label


def stored(entries: Iterable[Obj]) -> bytes:
    """The entries as a record holds them. Others can read that, so Secrets stay out.

    The guards let a Secret change only if a recovery would delete it anyway.
    """
    return orjson.dumps([entry for entry in entries if not is_secret(entry)])


class Journal:
    """The entries of all open scopes, oldest first. An owner is a scope's mark."""

    def __init__(self, save: Callable[[list[Obj]], None] | None = None) -> None:
        self._owned: dict[int, tuple[str, Obj]] = {}
        self._save = save
        self._lock = threading.RLock()

    @property
    def entries(self) -> list[Obj]:
        """All entries, oldest first."""
        with self._lock:
            return [entry for _, entry in self._owned.values()]

    def of(self, owner: str) -> list[Obj]:
        """The entries of one scope."""
        with self._lock:
            return [entry for mark, entry in self._owned.values() if mark == owner]

    def has_made(self, path: str) -> bool:
        """Whether this run made the object or its namespace, so that any clean-up deletes it."""
        entries, target = self.entries, paths.parse(path)
        made = {entry["created"] for entry in entries if "created" in entry}
        made |= {NAMESPACE.path(name=e["namespace"]) for e in entries if "namespace" in e}
        return target.object in made or NAMESPACE.path(name=target.namespace) in made

    def record(self, entries: Iterable[Obj], owner: str = "", instead: Iterable[Obj] = ()) -> None:
        """Add entries, in place of those in `instead`, and save the journal if it is stored."""
        with self._lock:
            new = {id(entry): (owner, entry) for entry in entries}
            gone = [self._owned.pop(id(entry), None) for entry in instead]
            self._owned |= new
            if self._save and (new or any(gone)):
                self._save(self.entries)

    def forget(self, entries: Iterable[Obj]) -> None:
        """Drop entries whose change was not made, or has been undone."""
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
