"""One ConfigMap for each process on a shared cluster: its journal, its lock, its sign of life."""

import os
import socket
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from .._errors import ApiError, SchedError
from .._kube.connection import Connection
from .._kube.kinds import CONFIG_MAP
from .._objects import Obj, name_of, suffix
from .._providers.existing import RECORDS_NAMESPACE
from . import journal

PATH = CONFIG_MAP.path(RECORDS_NAMESPACE)
LABEL = "k8s-sched.io/record"
SELECTOR = {"labelSelector": LABEL}
HEARTBEAT = 5
SILENCE = 60


def _machine() -> str:
    """Equal for two processes if they see the same process ids. Empty where that is unknown."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return ""


def _started(pid: int) -> str:
    """When the process started, which tells it from a later one with its id. Empty if it is dead."""
    try:
        state, *rest = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ""
    return "" if state in "ZX" else rest[18]


def is_alive(record: Obj, now: float) -> bool:
    data = record["data"]
    if data["machine"] and data["machine"] == _machine():
        return bool(_started(int(data["pid"])) == data["started"])
    return now - float(data["heartbeat"]) < SILENCE


def describe(record: Obj) -> str:
    return f"{name_of(record)} (process {record['data']['pid']} on {record['data']['host']})"


class OwnRecord:
    def __init__(self, connection: Connection) -> None:
        self.name = f"k8s-sched-run-{suffix(8)}"
        self._api = api = connection.api
        self._stop = threading.Event()
        data = {
            "version": journal.version_of([]),
            "host": socket.gethostname(),
            "machine": _machine(),
            "pid": str(os.getpid()),
            "started": _started(os.getpid()),
            "heartbeat": f"{api.transport.now():.0f}",
            "journal": "[]",
        }
        metadata = {"name": self.name, "namespace": RECORDS_NAMESPACE, "labels": {LABEL: "true"}}
        self._stack = ExitStack()
        self.everyone = self._stack.enter_context(connection.cache.following(PATH, SELECTOR))
        self._record = api.create({**CONFIG_MAP.header, "metadata": metadata, "data": data})
        threading.Thread(target=self._beat, name="k8s-sched-heartbeat", daemon=True).start()

    def _beat(self) -> None:
        while not self._stop.wait(HEARTBEAT):
            with suppress(SchedError):  # the next change by the test meets the same error
                self.update(heartbeat=f"{self._api.transport.now():.0f}")

    def update(self, **data: str | None) -> Obj:
        try:
            record = self._api.patch(self._record, {"data": data})
            if "cleaner" not in record["data"]:
                return record
        except ApiError as error:
            if error.status != 404:
                raise
        raise SchedError(
            f"This run's record {self.name} was taken over or deleted, so its changes can no "
            f"longer be undone. Other machines take a run for dead after {SILENCE} s of silence."
        )

    def save(self, entries: list[Obj]) -> None:
        self.update(journal=journal.stored(entries), version=journal.version_of(entries))

    def close(self, *, finished: bool) -> None:
        """An unfinished record stays, for the next run to finish."""
        self._stop.set()
        with self._stack:
            if finished:
                self._api.delete(self._api.path_of(self._record))
