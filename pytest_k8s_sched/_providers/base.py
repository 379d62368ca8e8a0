"""What every provider gives."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from .._errors import ApiError
from .._kube.api import Api
from .._kube.connection import Connection
from .._kube.kinds import POD
from .._objects import name_of

# Reads the lines that the scheduler has logged since the reader was made.
LogReader = Callable[[], Iterable[str]]

VERBOSITY = "schedule_one=10,generic_scheduler=10"
_LOG_LIMIT = 64 * 1024**2


class Provider(Protocol):
    label: str
    folder: Path  # private, and gone when the provider closes
    connection: Connection
    profiles: list[str]  # the scheduler names that are known to be served

    def scheduler_log(self) -> LogReader: ...

    def without_scores(self) -> str:
        """Why the log may hold no scores, and how to get them."""

    def close(self) -> None: ...


def scheduler_pod_log(api: Api) -> LogReader:
    since = datetime.fromtimestamp(api.transport.now() - 2, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def read() -> Iterable[str]:
        query = {"sinceTime": since, "limitBytes": _LOG_LIMIT}
        try:
            for pod in api.items(
                POD.path("kube-system"), {"labelSelector": "component=kube-scheduler"}
            ):
                path = POD.path("kube-system", name_of(pod), "log")
                text = api.call("GET", path, query=query, patience=0)
                yield from text.decode(errors="replace").splitlines()
        except ApiError:
            return  # reported as a log without scores

    return read
