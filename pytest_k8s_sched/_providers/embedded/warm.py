"""A control plane that a keeper process holds between runs, from the side of a run.

A run locks a slot, so two at once get a keeper each. It ends with "done", and the keeper then
cleans up. If the line closes without that word, the keeper ends, and its control plane with it.
"""

import fcntl
import hashlib
import os
import pickle
import queue
import stat
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partialmethod
from itertools import count
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from ..._binaries.control_plane import COMPONENTS, locate
from ..._errors import SchedError
from ..._settings import Settings
from .control_plane import SCHEDULER, Build, ControlPlane

_KEEPER = "pytest_k8s_sched._keeper"
_MAX_SOCKET_PATH = 103


def home() -> Path:
    """The folder of the keepers' sockets. Whoever enters it can reach the clusters, so it is private."""
    folder = Path(tempfile.gettempdir(), f"k8s-warm-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
        raise SchedError(f"{folder} is not a private folder of yours. Remove it, or set TMPDIR.")
    return folder


def _key(settings: Settings) -> str:
    """Equal for runs that can share a control plane. A different scheduler is simply restarted."""
    programs = (locate(settings) / name for name in COMPONENTS if name != SCHEDULER)
    code = sorted(Path(__file__).parent.glob("*.py"))  # which holds our own flags
    parts = [Build.of(file) for file in (*programs, *code)], settings.feature_gates, settings.flag
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _reach(address: Path) -> tuple[Connection, Path] | None:
    """The line to its keeper, and the control plane's folder, once that is clean."""
    with suppress(OSError, EOFError):
        line = Client(str(address), "AF_UNIX")
        return line, line.recv()
    return None


def _start_keeper(settings: Settings, address: Path) -> tuple[Connection, Path]:
    """Start a keeper at that address, and reach it."""
    needed = Settings(
        bin_dir=locate(settings),
        scheduler_bin=settings.scheduler_bin,
        feature_gates=settings.feature_gates,
        flag=settings.flag,
    )
    keeper = subprocess.run(  # returns once the keeper has detached, and listens
        [sys.executable, "-P", "-m", _KEEPER, address],
        input=pickle.dumps(needed),
        capture_output=True,
        cwd="/",
        start_new_session=True,
    )
    if keeper.stdout:
        raise SchedError(keeper.stdout.decode(errors="replace"))
    if not (reached := _reach(address)):
        raise SchedError("The warm control plane ended as it started. Try without --sched-warm.")
    return reached


class WarmPlane:
    """Stands in for a ControlPlane whose API server is up, and passes its calls to the keeper."""

    def __init__(self, settings: Settings) -> None:
        self.on_exit: Callable[[], None] = lambda: None
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._failure, self._turn = "", threading.Lock()
        with ExitStack() as stack:
            address = self._take_slot(stack, f"{home()}/{_key(settings)}")
            self._line, self.folder = _reach(address) or _start_keeper(settings, address)
            self._slot = stack.pop_all()
        self.kubeconfig = self.folder / "kubeconfig"
        threading.Thread(target=self._listen, name="k8s-sched-keeper", daemon=True).start()

    @staticmethod
    def _take_slot(stack: ExitStack, stem: str) -> Path:
        if len(stem) + len("-99.sock") > _MAX_SOCKET_PATH:
            raise SchedError(
                f"{stem} is too long a path for a socket. Set TMPDIR to a shorter one."
            )
        for slot in count():
            lock = stack.enter_context(open(f"{stem}-{slot}.lock", "w"))  # noqa: SIM115
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
        return Path(f"{stem}-{slot}.sock")

    def _listen(self) -> None:
        with suppress(OSError, EOFError), self._line:
            while True:
                outcome, value = self._line.recv()
                if outcome == "died":
                    self._failure = value
                    self.on_exit()
                else:
                    self._replies.put((outcome, value))
        self._failure = self._failure or "The warm control plane has ended, as by `k8s-sched down`."
        self._replies.put(("error", self._failure))
        self.on_exit()

    def _call(self, method: str, *arguments: object, **named: object) -> Any:
        with self._turn:
            try:
                self._line.send((method, arguments, named))
            except OSError:
                raise SchedError(self._failure or "The warm control plane has ended.") from None
            outcome, value = self._replies.get()
        if outcome == "error":
            raise SchedError(value)
        return value

    hooks_url = partialmethod(_call, "hooks_url")
    start_controllers = partialmethod(_call, "start_controllers")
    start_scheduler = partialmethod(_call, "start_scheduler")
    send_signal = partialmethod(_call, "send_signal")
    stop = partialmethod(_call, "stop")
    stopped = partialmethod(_call, "stopped")
    paused = ControlPlane.paused  # its block runs here, and only its signals go to the keeper

    def check_health(self) -> None:
        """Raise SchedError if the keeper has reported an end, or has ended itself."""
        if self._failure:
            raise SchedError(self._failure)

    def close(self) -> None:
        """Give the control plane back."""
        with self._slot, suppress(OSError):
            self._line.send(("done", (), {}))
