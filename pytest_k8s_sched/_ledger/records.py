"""One ConfigMap for each process on a shared cluster: its journal, its lock, its sign of life."""

import os
import socket
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import orjson

from .._errors import ApiError, SchedError
from .._kube.api import Api
from .._kube.connection import Connection
from .._kube.kinds import CONFIG_MAP, NODE
from .._model.feasibility import taints_of
from .._objects import Obj, grouped, name_of, revision_of, suffix
from .._providers.existing import RECORDS_NAMESPACE
from . import fields, journal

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
    """Whether the record's process still runs. On another machine, its heartbeat must tell."""
    data = record["data"]
    if data["machine"] and data["machine"] == _machine():
        return bool(_started(int(data["pid"])) == data["started"])
    return now - float(data["heartbeat"]) < SILENCE


def describe(record: Obj) -> str:
    """The run that the record belongs to, for a message."""
    return f"{name_of(record)} (process {record['data']['pid']} on {record['data']['host']})"


def _lasting_taints(node: Obj) -> list[Obj]:
    """All but those with which the node controller mirrors a cordon or a condition."""
    return [t for t in taints_of(node) if not t["key"].startswith("node.kubernetes.io/")]


def nodes_between_turns(api: Api) -> list[Obj]:
    """The nodes as they will be once every run has undone its changes.

    A change is journalled before it is made and until it is undone, so records and nodes that
    are read at one revision agree.
    """
    found = api.get(PATH, SELECTOR)
    then = {"resourceVersion": revision_of(found), "resourceVersionMatch": "Exact"}
    known = (r["data"] for r in found["items"] if r["data"]["version"] in journal.READABLE_VERSIONS)
    entries = (entry for data in known for entry in orjson.loads(data["journal"]))
    edits = grouped((entry for entry in entries if "node" in entry), lambda entry: entry["node"])
    nodes = api.get(NODE.path(), then)["items"]
    nodes = [fields.undone(node, edits.get(name_of(node), [])) for node in nodes]
    return [fields.edited(node, {("spec", "taints"): _lasting_taints(node)}) for node in nodes]


class OwnRecord:
    """This process's record, which a thread keeps alive."""

    def __init__(self, connection: Connection) -> None:
        self.name = f"k8s-sched-run-{suffix(8)}"
        self._api = api = connection.api
        self._stop = threading.Event()
        data = {
            "version": journal.VERSION,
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
        """Set or remove keys of the record. Raises if another run has taken it over."""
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
        """Store the journal in the record."""
        self.update(journal=journal.stored(entries).decode())

    def close(self, *, finished: bool) -> None:
        """An unfinished record stays, for the next run to finish."""
        self._stop.set()
        with self._stack:
            if finished:
                self._api.delete(self._api.path_of(self._record))
