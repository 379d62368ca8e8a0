"""Finding the descheduler: as given, on PATH, or in its container image."""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .._errors import InputError, SchedError
from .._settings import Settings

_REPOSITORY, _DEFAULT = "registry.k8s.io/descheduler/descheduler", "0.34"
_LAST_PATCHES = {"0.30": 2, "0.32": 2, "0.35": 1}
_REMEDY = (
    "Put a descheduler on PATH, name one with --sched-descheduler, "
    "or name a mirror of its image with --sched-descheduler-image."
)


class Absent(SchedError):
    """There is no descheduler, and nobody insisted on a certain one."""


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
    """A plain `go build` leaves it out, and then only the user can say."""
    wanted = _wanted(settings)
    return _stated(program) or (_in_full(wanted) if wanted else None)


def _suits(program: Path, wanted: str) -> bool:
    return not wanted or f"{_stated(program)}.".startswith(f"v{wanted}.")


def source(settings: Settings) -> Path | str:
    """A program, or the image to take it from. Nothing is fetched."""
    wanted, image = _wanted(settings), settings.descheduler_image
    if given := settings.descheduler:
        if not shutil.which(given):
            raise InputError(f"--sched-descheduler: {given} is not an executable file")
        return given
    if not image and (on_path := shutil.which("descheduler")) and _suits(Path(on_path), wanted):
        return Path(on_path)
    if image and ":" in image.rpartition("/")[2]:
        return image
    return f"{image or _REPOSITORY}:{_in_full(wanted or _DEFAULT)}"


@cache  # one failed download is enough for a run
def _from_image(image: str, settings: Settings) -> Path | str:
    from .cache import Damaged, cached

    def fill(folder: Path) -> None:
        from .image import extract

        extract(image, "bin/descheduler", folder / "descheduler", settings.say)

    if sys.platform != "linux":
        return "its image holds a program for Linux only"
    name, install = re.sub(r"[^\w.-]", "_", image), f"--descheduler --descheduler-image {image}"
    try:
        return cached(name, fill, settings, ["descheduler"], install) / "descheduler"
    except Damaged:
        raise
    except SchedError as error:
        return str(error)


def locate(settings: Settings) -> Path:
    wanted, found = _wanted(settings), source(settings)
    program = _from_image(found, settings) if isinstance(found, str) else found
    if isinstance(program, str):
        if wanted:
            raise SchedError(f"no descheduler {wanted}: {program}. {_REMEDY}")
        raise Absent(f"no descheduler: {program}. {_REMEDY}")
    if not _suits(program, wanted) and (stated := _stated(program)):
        raise InputError(f"--sched-descheduler-version is {wanted}, and {found} is {stated}")
    return program
