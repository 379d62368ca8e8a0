"""A child process that cannot outlive us, and whose death is noticed at once."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .._errors import SchedError

# Leads the process group, and kills it when our end of the pipe closes, even by kill -9.
_GUARD = ("/bin/sh", "-c", "read -r _; kill -KILL 0")
# etcd reserves its log in pieces of 64 MB, and starts with two.
_LOW_MEGABYTES = 70
_NEEDED_MEGABYTES = 300


@contextmanager
def guarded(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command that is killed, with its children, when the block or this process ends.

    It gets a process group of its own, so that Ctrl-C leaves us time to clean up.
    """
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as guard:
        try:
            child = subprocess.Popen(command, stdin=quiet, process_group=guard.pid, **options)
        except OSError as error:
            raise SchedError(f"Cannot run {command[0]}: {error.strerror}") from None
        with child:
            try:
                yield child
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(guard.pid, signal.SIGKILL)
                child.wait()


def tail(stream: IO[bytes], start: int = 0) -> str:
    """The last lines of a log, from the offset `start` on, indented for an error message."""
    stream.seek(max(start, stream.seek(0, os.SEEK_END) - 16384))
    text = stream.read().decode(errors="replace").splitlines()
    return "\n".join(f"  {line[:400]}" for line in text[-15:]) or "  (empty)"


def ending(code: int) -> str:
    """How a process ended, in words."""
    killed = f" ({signal.strsignal(-code)})" if code < 0 else ""
    return f"exited with code {code}{killed}"


def _lack_of_space(folder: Path) -> str:
    """A line about a disk that is all but full. A Go program that dies of that seldom says so."""
    if (free := shutil.disk_usage(folder).free // 10**6) >= _LOW_MEGABYTES:
        return ""
    return (
        f"The temporary folder {folder.parent} is full: it has {free} MB free, and a control plane "
        f"needs about {_NEEDED_MEGABYTES} MB. Make room, or name another folder in TMPDIR.\n"
    )


class Child:
    """A long-running child process whose output ends up in a log file."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        log: Path,
        on_exit: Callable[[], None],
        **options: Any,
    ) -> None:
        self.name, self.log, self._stopped = name, log, False
        self._start = log.stat().st_size  # an earlier one of that name wrote the rest
        self._group = ExitStack()
        self._process = self._group.enter_context(guarded(command, **options))

        def await_exit() -> None:
            self._process.wait()
            on_exit()

        threading.Thread(target=await_exit, name=f"k8s-sched-{name}", daemon=True).start()

    def log_tail(self) -> str:
        """The last lines that this process has logged."""
        with self.log.open("rb") as log:
            return tail(log, start=self._start if self._start < self.log.stat().st_size else 0)

    def has_died(self) -> bool:
        """Whether it has exited without being stopped."""
        return self._process.poll() is not None and not self._stopped

    def check(self) -> None:
        """Raise, with the end of its log, if it has died."""
        if self.has_died():
            raise SchedError(self._death_message())

    def _death_message(self) -> str:
        return f"{self.name} {ending(self._process.returncode)}. The end of its log:\n{self.log_tail()}"

    def send_signal(self, number: int) -> None:
        """Send it a signal, without waiting for the effect."""
        self._process.send_signal(number)

    def is_suspended(self) -> bool:
        """Whether a signal has suspended it. False where the system cannot say."""
        with suppress(ChildProcessError, AttributeError):
            flags = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
            return os.waitid(os.P_PID, self._process.pid, flags) is not None
        return False

    def stop(self) -> None:
        """Kill it and its children, and wait for its end."""
        self._stopped = True
        self._group.close()


class Server(Child):
    """A component of ours, which runs in a folder and logs to a file there."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        folder: Path,
        env: Mapping[str, str],
        on_exit: Callable[[], None],
    ) -> None:
        with (file := folder / f"{name}.log").open("ab") as log:
            super().__init__(
                name, command, file, on_exit, cwd=folder, env=env, stdout=log, stderr=log
            )

    def _death_message(self) -> str:
        return _lack_of_space(self.log.parent) + super()._death_message()


def interrupt_on_sigterm() -> None:
    """Let SIGTERM unwind like Ctrl-C, unless somebody else handles it."""
    main = threading.current_thread() is threading.main_thread()
    if main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
