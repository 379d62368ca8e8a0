"""The user's cache of programs. An entry exists whole or not at all, and damage is noticed."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from .._errors import SchedError
from .._objects import Obj
from .._settings import Settings

# The seal lists the size, time and digest that each program had when it was installed.
_SEAL, _SEAL_VERSION = "k8s-sched-seal.json", 1


class Damaged(SchedError):
    """What was installed has changed since."""


def _stamp(file: Path) -> list[int]:
    return [(status := file.stat()).st_size, status.st_mtime_ns]


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _seal(folder: Path, programs: Sequence[str]) -> None:
    files = {name: [_stamp(folder / name), _digest(folder / name)] for name in programs}
    draft = folder / f"{_SEAL}.{os.getpid()}"
    draft.write_text(json.dumps({"version": _SEAL_VERSION, "files": files}))
    draft.replace(folder / _SEAL)


def _read_seal(folder: Path) -> Obj:
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (seal := json.loads((folder / _SEAL).read_bytes()))["version"] == _SEAL_VERSION:
            return dict(seal["files"])
    return {}


def _is_installed(folder: Path, programs: Sequence[str]) -> bool:
    """Programs without a seal cannot be checked, so they count as absent."""
    return folder.exists() and _read_seal(folder).keys() >= set(programs)


def _damaged(folder: Path, programs: Sequence[str], thorough: bool) -> list[str]:
    """The programs that differ from the seal. Unless `thorough`, only touched files are read."""
    sealed = _read_seal(folder)
    broken = [name for name in programs if not os.access(folder / name, os.X_OK)]
    present = [name for name in programs if name not in broken]
    touched = [name for name in present if _stamp(folder / name) != sealed[name][0]]
    suspects = present if thorough else touched
    broken += [name for name in suspects if _digest(folder / name) != sealed[name][1]]
    if touched and not broken:
        with suppress(OSError):  # a cache may be read-only
            _seal(folder, programs)
    return broken


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait until no other process holds the file's lock, and hold it for the length of the block."""
    with file.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _install(folder: Path, fill: Callable[[Path], None], programs: Sequence[str]) -> None:
    """Fill a scratch folder, and then move it into place."""
    scratch = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        (result := scratch / "result").mkdir(parents=True)
        fill(result)
        if programs:
            _seal(result, programs)
        with suppress(FileNotFoundError):
            folder.rename(scratch / "damaged")
        result.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def cached(
    name: str,
    fill: Callable[[Path], None],
    settings: Settings,
    programs: Sequence[str] = (),
    install: str = "",
) -> Path:
    """A folder, filled by one process at a time. `install` has the flags that repair `programs`."""
    root = user_cache_path("pytest-k8s-sched")
    folder = root / name
    if _is_installed(folder, programs):
        if not (broken := _damaged(folder, programs, settings.repair)):
            return folder
        damage = f"{folder} is damaged ({', '.join(broken)})"
        if not settings.repair:
            raise Damaged(f"{damage}. Repair it with: k8s-sched install {install}".rstrip())
        settings.say(f"{damage}, so it is installed again")
    try:
        root.mkdir(parents=True, exist_ok=True)
        with locked(root / f"{name}.lock"):  # another process may install it meanwhile
            if not _is_installed(folder, programs) or _damaged(folder, programs, settings.repair):
                _install(folder, fill, programs)
                settings.say(f"installed in {folder}")
    except OSError as error:
        raise SchedError(f"Cannot install into {root}: {error}. XDG_CACHE_HOME moves it.") from None
    return folder
