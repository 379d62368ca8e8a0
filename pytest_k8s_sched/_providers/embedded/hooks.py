"""The server at which the scheduler reaches the tie-breaker, and the API server the intake."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import orjson

from ..._errors import SchedError
from ..._kube.connection import Connection
from ..._model.messages import EXTENDER_FAILED
from ..._objects import Obj
from .intake import Intake, registration
from .server import HttpsServer
from .ties import TieBreaker


class Hooks:
    """The tie-breaker and the intake at work, and what has gone wrong with either."""

    def __init__(self, connection: Connection, intake: Intake, url: str, log: Path) -> None:
        folder = log.parent
        self.ties, self.intake = TieBreaker(connection), intake
        self.failed_extenders: set[str] = set()  # the addresses of the user's that gave an error
        self.is_registered = False  # the API server calls the intake
        self._api, self._cache, self.url = connection.api, connection.cache, url
        self._registration = registration(f"{url}/admit", (folder / "ca.crt").read_bytes())
        self._error = ""
        log.touch()
        self._log = log.open("rb", buffering=0)
        self._log.seek(0, os.SEEK_END)
        self._server = HttpsServer(folder, self._answer, port=urlsplit(url).port or 0)

    def register(self) -> None:
        """Have the API server call the intake, which it starts to do a moment later."""
        self._api.create(self._registration)
        self.is_registered = True

    def unregister(self) -> None:
        """Undo `register`."""
        self.is_registered = False
        with suppress(SchedError):  # the control plane has ended, and the webhook with it
            self._api.delete(self._api.path_of(self._registration))

    def check(self) -> None:
        """Raise SchedError if a call has failed. The scheduler only logs that, and goes on."""
        if os.fstat(self._log.fileno()).st_size < self._log.tell():  # it was emptied
            self._log.seek(0)
        for found in EXTENDER_FAILED.finditer(self._log.read()):
            error, extender = (part.decode(errors="replace") for part in found.groups())
            if extender == self.url:
                self._error = self._error or error.replace(self.url, "")
            else:
                self.failed_extenders.add(extender)
        if self._error:
            raise SchedError(f"The scheduler's ties could not be decided: {self._error}")

    def close(self) -> None:
        """Stop serving."""
        self._server.close()
        self._log.close()

    def _answer(self, target: str, body: bytes) -> Obj | list[Obj] | None:
        verbs: dict[str, Callable[[Obj], Obj | list[Obj]]] = {
            "prioritize": self.ties.prioritize,
            "preempt": self.ties.preempt,
            "admit": self.intake.review,
        }
        secret, _, verb = target.partition("?")[0].rpartition("/")
        if not secret or not self.url.endswith(secret) or verb not in verbs:
            return None
        try:
            return verbs[verb](orjson.loads(body))
        except Exception as error:
            self._error = repr(error)
            self._cache.alarm()
            raise
