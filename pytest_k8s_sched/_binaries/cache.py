"""The user's cache of programs. An entry exists whole or not at all, and damage is noticed."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from .._errors import SchedError
from .._settings import Settings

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


def _starts(program: Path) -> bool:
    try:
        done = subprocess.run([program, "--help"], capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode >= 0


def _damaged(folder: Path, programs: Sequence[str], thorough: bool) -> list[str]:
    """A file is read only if its size or time has changed, or if `thorough`."""
    sealed = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        if (seal := json.loads((folder / _SEAL).read_bytes()))["version"] == _SEAL_VERSION:
            sealed = seal["files"]
    broken, stale = [], False
    for name in programs:
        file, (stamp, digest) = folder / name, sealed.get(name, (None, None))
        if not os.access(file, os.X_OK):
            broken.append(name)
        elif thorough or stamp != _stamp(file):
            stale |= stamp != _stamp(file)
            if not (digest == _digest(file) if digest else _starts(file)):  # 0.1.0 left no seal
                broken.append(name)
    if stale and not broken:
        with suppress(OSError):  # a cache may be read-only
            _seal(folder, programs)
    return broken


def cached(
    name: str,
    fill: Callable[[Path], None],
    settings: Settings,
    programs: Sequence[str] = (),
    install: str = "",
) -> Path:
    """A folder, filled by one process at a time. `install` has the flags that repair `programs`."""
    root = user_cache_path("pytest-k8s-sched")
    folder, partial = root / name, root / f"{name}.partial"
    if folder.exists():
        if not (broken := _damaged(folder, programs, settings.repair)):
            return folder
        damage = f"{folder} is damaged ({', '.join(broken)})"
        if not settings.repair:
            raise Damaged(f"{damage}. Repair it with: k8s-sched install {install}".rstrip())
        settings.say(f"{damage}, so it is installed again")
    from filelock import FileLock  # with asyncio, it would hold up every start

    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / f"{name}.lock"):
            if not folder.exists() or _damaged(folder, programs, settings.repair):
                shutil.rmtree(partial, ignore_errors=True)
                try:
                    (result := partial / "result").mkdir(parents=True)
                    fill(result)
                    if programs:
                        _seal(result, programs)
                    with suppress(FileNotFoundError):
                        folder.rename(partial / "damaged")
                    result.rename(folder)
                    settings.say(f"installed in {folder}")
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise SchedError(f"Cannot install into {root}: {error}. XDG_CACHE_HOME moves it.") from None
    return folder
