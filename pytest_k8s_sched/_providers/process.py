"""A child process that cannot outlive us, and whose death is noticed at once."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
    """Run in a group of its own, so that Ctrl-C leaves us time to clean up."""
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


def tail(stream: IO[bytes], lines: int = 15, start: int = 0) -> str:
    stream.seek(max(start, stream.seek(0, os.SEEK_END) - 16384))
    text = stream.read().decode(errors="replace").splitlines()
    return "\n".join(f"  {line[:400]}" for line in text[-lines:]) or "  (empty)"


def ending(code: int) -> str:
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


class Server:
    """A long-running component that logs to a file."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        folder: Path,
        env: Mapping[str, str],
        on_exit: Callable[[], None],
    ) -> None:
        self.name, self.log = name, folder / f"{name}.log"
        self._exited = threading.Event()
        with self.log.open("ab") as log:
            self._start = log.tell()  # an earlier one of that name wrote the rest
            self._context = guarded(command, cwd=folder, env=env, stdout=log, stderr=log)
            self._process = self._context.__enter__()

        def await_exit() -> None:
            self._process.wait()
            self._exited.set()
            on_exit()

        threading.Thread(target=await_exit, name=f"k8s-sched-{name}", daemon=True).start()

    def log_tail(self) -> str:
        """The last lines that this process has logged."""
        with self.log.open("rb") as log:
            return tail(log, start=self._start if self._start < self.log.stat().st_size else 0)

    def check(self) -> None:
        """Raise, with the end of its log, if it has exited."""
        if self._exited.is_set():
            code = self._process.returncode
            raise SchedError(
                f"{_lack_of_space(self.log.parent)}{self.name} {ending(code)}. "
                f"The end of its log:\n{self.log_tail()}"
            )

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Suspend it for the length of the block."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def is_stopped(self) -> bool:
        """Whether a signal has suspended it. False where the system cannot say."""
        with suppress(ChildProcessError, AttributeError):
            flags = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
            return os.waitid(os.P_PID, self._process.pid, flags) is not None
        return False

    def kill(self) -> None:
        """Send it SIGKILL, without waiting for its end."""
        self._process.kill()

    def stop(self) -> None:
        """Kill it and its children, and wait for its end."""
        self._context.__exit__(None, None, None)


def interrupt_on_sigterm() -> None:
    """Let SIGTERM unwind like Ctrl-C, unless somebody else handles it."""
    main = threading.current_thread() is threading.main_thread()
    if main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
