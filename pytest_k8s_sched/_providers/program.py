"""A program of the user's, under the same wrapper as our own components."""

import os
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from .._errors import SchedError, WaitTimeout
from .._kube.limits import Limit
from .process import ending, guarded, tail

_STOP_SECONDS = 3
_PORT_INTERVAL = 0.02  # a port cannot be watched


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Program:
    """A running program of the user's, whose output goes to a log file."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        env: Mapping[str, str],
        log: Path,
        on_exit: Callable[[], None],
    ) -> None:
        self.name, self.log, self.stopped = name, log, False
        self._output = threading.Condition()
        self._stack = ExitStack()
        log.touch(0o600)
        # Python would keep its output back, since that goes to a pipe.
        env = {"PYTHONUNBUFFERED": "1", **os.environ, **env}
        self._process = self._stack.enter_context(
            guarded(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        )
        self._copier = threading.Thread(target=self._copy, name="k8s-sched-output", daemon=True)
        self._copier.start()

        def await_exit() -> None:
            self._process.wait()
            with self._output:
                self._output.notify_all()
            on_exit()

        threading.Thread(target=await_exit, name="k8s-sched-program", daemon=True).start()

    def _copy(self) -> None:
        assert self._process.stdout
        with (
            open(os.dup(self._process.stdout.fileno()), "rb", 0) as pipe,
            self.log.open("ab", 0) as log,
        ):
            while chunk := pipe.read(1 << 16):
                log.write(chunk)
                with self._output:
                    self._output.notify_all()

    @property
    def is_running(self) -> bool:
        """Whether it has neither exited nor been stopped."""
        return not self.stopped and self._process.poll() is None

    def tail(self) -> str:
        """The last lines of its output."""
        with self.log.open("rb") as log:
            return tail(log)

    def check(self) -> None:
        """Raise, with the end of its output, if it has exited by itself."""
        if not self.stopped and (code := self._process.poll()) is not None:
            self._copier.join(1)  # a child of its own may keep the pipe open
            raise SchedError(f"{self.name} {ending(code)}. The end of its log:\n{self.tail()}")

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
                with self._output:
                    seen = seen[-len(wanted) :] + log.read()
                    if _is_listening(int(sign)) if port else wanted in seen:
                        return
                    if self.is_running and limit.left() > 0:
                        self._output.wait(_PORT_INTERVAL if port else limit.left())
                        continue
                self.check()
                missing = f"nothing listens on 127.0.0.1:{sign}" if port else f"no {sign!r}"
                raise limit.exceeded(f"{missing}. The end of its log:\n{self.tail()}")

    def stop(self) -> None:
        """SIGTERM, and soon after SIGKILL for it and all its children."""
        self.stopped = True
        with self._stack:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
        self._copier.join(1)


def require_free(port: int) -> None:
    if _is_listening(port):
        raise SchedError(
            f"Something listens on 127.0.0.1:{port} already, so that could not show that the "
            "program is ready. Take a port from cluster.free_port()."
        )


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
