"""Which descheduler a run takes, and which version that is."""

import re
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .._errors import InputError, SchedError
from .._settings import Settings
from .released import Absent, Released

_PROGRAM = Released(
    "descheduler", "descheduler", "registry.k8s.io/descheduler/descheduler", "bin/descheduler"
)
_DEFAULT = "0.34"
_LAST_PATCHES = {"0.30": 2, "0.32": 2, "0.35": 1}


class Release(NamedTuple):
    """A version of the descheduler, whose major number is always 0."""

    minor: int
    patch: int

    def __str__(self) -> str:
        return f"v0.{self.minor}.{self.patch}"


def _wanted(settings: Settings) -> str:
    text = settings.descheduler_version or ""
    if text and not re.fullmatch(r"v?0\.[3-9]\d(\.\d+)?", text):
        raise InputError(
            f"--sched-descheduler-version must be 0.30 or later, like 0.34 or 0.32.2, not {text!r}"
        )
    return text.removeprefix("v")


def _in_full(text: str) -> Release:
    _, minor, patch, *_ = [*text.split("."), _LAST_PATCHES.get(text, 0)]
    return Release(int(minor), int(patch))


@cache
def _stated(program: Path) -> Release | None:
    """The version that the program reports, if it does."""
    try:
        done = subprocess.run(
            [program, "version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None  # the first pass will say why
    # Such as v0.34.0, v20250101-v0.32.2 or v20250101-descheduler-helm-chart-0.32.2-3-gabc.
    found = re.search(rb"GitVersion:\S*?\bv?0\.(\d+)\.(\d+)", done.stdout)
    return Release(int(found[1]), int(found[2])) if found else None


def version_of(program: Path, settings: Settings) -> Release | None:
    """The program's version. A plain `go build` leaves it out, and then only the user can say."""
    wanted = _wanted(settings)
    return _stated(program) or (_in_full(wanted) if wanted else None)


def _suits(program: Path, wanted: str) -> bool:
    return not wanted or f"{_stated(program)}.".startswith(f"v{wanted}.")


def source(settings: Settings) -> Path | str:
    """A program, or the image to take it from. Nothing is fetched."""
    wanted = _wanted(settings)
    tag = str(_in_full(wanted or _DEFAULT))
    return _PROGRAM.source(settings, tag, lambda program: _suits(program, wanted))


def locate(settings: Settings) -> Path:
    """The program. Raises Absent if there is none, unless a certain version was asked for."""
    wanted, found = _wanted(settings), source(settings)
    try:
        program = _PROGRAM.fetch(found, settings)
    except Absent as error:
        if wanted:
            raise SchedError(f"no descheduler {wanted}: {error.why}") from None
        raise
    if not _suits(program, wanted) and (stated := _stated(program)):
        raise InputError(f"--sched-descheduler-version is {wanted}, and {found} is {stated}")
    return program
