"""A private temporary folder. If its process is killed, the next run sweeps it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

_PREFIX = "k8s-sched-"
_CLAIMED = "claimed"
# While a folder holds this file, it is the only record of a kind cluster that we must delete.
KIND_RECORD = "kind-cluster"


class Workspace:
    """A folder that only this user can read, locked for as long as this process lives."""

    def __init__(self, release: Callable[[Path], None] | None = None) -> None:
        """`release` deals with the kind cluster of an abandoned folder."""
        sweep(release)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = os.open(self.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        (self.path / _CLAIMED).touch()

    def close(self) -> None:
        """Remove the folder, unless it still records a kind cluster."""
        if not (self.path / KIND_RECORD).exists():
            shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)


def sweep(release: Callable[[Path], None] | None = None) -> None:
    """Remove the folders of this user's processes that have died."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        try:
            if folder.lstat().st_uid != os.getuid() or not (folder / _CLAIMED).exists():
                continue
            lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        except OSError:
            continue  # another run has just swept it
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if release and (folder / KIND_RECORD).exists():
                release(folder)
            if not (folder / KIND_RECORD).exists():
                shutil.rmtree(folder, ignore_errors=True)
        except BlockingIOError:
            pass  # its run is alive
        finally:
            os.close(lock)
