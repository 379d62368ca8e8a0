"""Threads that make the requests of the simulated parts, which a watch's thread must not."""

import queue
import threading
from collections.abc import Callable

from ...._errors import ApiError
from ...._kube.cache import Cache

_THREADS = 4


class WorkerPool:
    def __init__(self, cache: Cache) -> None:
        self.error: Exception | None = None
        self._cache = cache
        self._work: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        for _ in range(_THREADS):
            threading.Thread(target=self._run, name="k8s-sched-kubelet", daemon=True).start()

    def submit(self, task: Callable[[], object]) -> None:
        self._work.put(task)

    def close(self) -> None:
        for _ in range(_THREADS):
            self._work.put(None)

    def _run(self) -> None:
        while task := self._work.get():
            try:
                task()
            except Exception as error:
                # A conflict means that a newer event is on its way.
                if not (isinstance(error, ApiError) and error.status in (404, 409)):
                    self.error = error
                    self._cache.alarm()
