"""Threads that make the requests of the simulated parts, which a watch's thread must not."""

import queue
import threading
from collections.abc import Callable

from ...._errors import ApiError

_THREADS = 4


class WorkerPool:
    """Runs tasks in the order in which they came, several at a time."""

    def __init__(self, on_error: Callable[[], None]) -> None:
        self.error: Exception | None = None  # what a task raised
        self._on_error = on_error
        self._work: queue.Queue[Callable[[], object] | None] = queue.Queue()
        for _ in range(_THREADS):
            threading.Thread(target=self._run, name="k8s-sched-kubelet", daemon=True).start()

    def submit(self, task: Callable[[], object]) -> None:
        """Run the task soon."""
        self._work.put(task)

    def wait(self) -> None:
        """Return once no task runs or waits."""
        self._work.join()

    def close(self) -> None:
        """End its threads after the tasks so far, without waiting for that."""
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
                    self._on_error()
            finally:
                self._work.task_done()
