"""A program of the user's, under the same wrapper as our own components."""

import os
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, STDOUT

from .._errors import SchedError, WaitTimeout
from .._kube.limits import Limit
from .process import Child

_STOP_SECONDS = 3
_PORT_INTERVAL = 0.02  # a port cannot be watched


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Program(Child):
    """A running program of the user's. Its output passes through us, so a wait hears of each line."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str],
        log: Path,
        on_exit: Callable[[], None],
    ) -> None:
        def exited() -> None:
            self._notify()
            on_exit()

        self._news = threading.Condition()
        log.touch(0o600)
        # Python would keep its output back, since that goes to a pipe.
        env = {"PYTHONUNBUFFERED": "1", **os.environ, **env}
        super().__init__(name, command, log, exited, env=env, stdout=PIPE, stderr=STDOUT)
        self._copier = threading.Thread(target=self._copy, name="k8s-sched-output", daemon=True)
        self._copier.start()

    def _notify(self) -> None:
        with self._news:
            self._news.notify_all()

    def _copy(self) -> None:
        assert self._process.stdout
        with (
            open(os.dup(self._process.stdout.fileno()), "rb", 0) as pipe,
            self.log.open("ab", 0) as log,
        ):
            while chunk := pipe.read(1 << 16):
                log.write(chunk)
                self._notify()

    @property
    def is_running(self) -> bool:
        """Whether it has neither exited nor been stopped."""
        return not self._stopped and self._process.poll() is None

    def check(self) -> None:
        """Raise, with the end of its output, if it has died."""
        if self.has_died():
            self._copier.join(1)  # a child of its own may keep the pipe open
            super().check()

    def await_ready(self, sign: str | int, limit: Limit) -> None:
        """Wait until that text is in its output, or that loopback port accepts connections.

        A program that never gets there is stopped, so that this error is the only one about it.
        """
        try:
            self._await(sign, limit)
        except (SchedError, WaitTimeout):
            self.stop()
            raise

    def _await(self, sign: str | int, limit: Limit) -> None:
        port, wanted, seen = isinstance(sign, int), str(sign).encode(), b""
        with self.log.open("rb") as log:
            while True:
                with self._news:
                    seen = seen[-len(wanted) :] + log.read()
                    if _is_listening(int(sign)) if port else wanted in seen:
                        return
                    if self.is_running and limit.left() > 0:
                        self._news.wait(_PORT_INTERVAL if port else limit.left())
                        continue
                self.check()
                missing = f"nothing listens on 127.0.0.1:{sign}" if port else f"no {sign!r}"
                raise limit.exceeded(f"{missing}. The end of its log:\n{self.log_tail()}")

    def stop(self) -> None:
        """SIGTERM, and soon after SIGKILL for it and all its children."""
        self._stopped = True
        with self._group:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
        self._copier.join(1)


def require_free(port: int) -> None:
    """Raise SchedError if something listens on that loopback port."""
    if _is_listening(port):
        raise SchedError(
            f"Something listens on 127.0.0.1:{port} already, so that could not show that the "
            "program is ready. Take a port from cluster.free_port()."
        )


def free_port() -> int:
    """A loopback port that nothing uses at the moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
