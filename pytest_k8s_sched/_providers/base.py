"""What every provider gives."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from .._errors import ApiError
from .._kube.api import Api
from .._kube.cache import Cache
from .._kube.kinds import POD
from .._kube.transport import Transport
from .._objects import name_of
from .._settings import Settings

# Reads the lines that the scheduler has logged since the reader was made.
LogReader = Callable[[], Iterable[str]]

VERBOSITY = "schedule_one=10,generic_scheduler=10"
_LOG_LIMIT = 64 * 1024**2


class Connection:
    def __init__(
        self, kubeconfig: Path, settings: Settings, check_health: Callable[[], None] = lambda: None
    ) -> None:
        self.kubeconfig = kubeconfig
        self.api = Api(Transport(kubeconfig, check_health), settings.say)
        self.cache = Cache(self.api)
        # A cluster that is not there at all should not cost a minute.
        release = self.api.get("/version", patience=2)["gitVersion"]
        self.version = re.split(r"[-+]", release.removeprefix("v"))[0]
        self.minor = int(self.version.split(".")[1])

    def close(self) -> None:
        self.cache.close()
        self.api.close()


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
