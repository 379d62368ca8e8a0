"""Each change is noted before it is made, so that it can be taken back, even by another process.

Format version 1 is a JSON list of three kinds of entry:

    {"namespace": name}
    {"collection": API path, "mark": the objects' k8s-sched.io/created-by label}
    {"node": name, "uid": uid, "field": path, "before": value, "after": value, "index"?: number}
"""

import threading
from collections.abc import Callable, Iterable

from .._objects import Obj

VERSION = "1"


class Journal:
    def __init__(self, save: Callable[[list[Obj]], None] = lambda entries: None) -> None:
        self.entries: list[Obj] = []
        self._save = save
        self._lock = threading.Lock()

    def record(self, entries: Iterable[Obj]) -> None:
        with self._lock:
            self._replace([*self.entries, *entries])

    def forget(self, entries: Iterable[Obj]) -> None:
        done = set(map(id, entries))
        with self._lock:
            self._replace([entry for entry in self.entries if id(entry) not in done])

    def _replace(self, entries: list[Obj]) -> None:
        if len(entries) != len(self.entries):
            self._save(entries)
            self.entries = entries
