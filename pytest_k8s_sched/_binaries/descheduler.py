"""Finding the descheduler: as given, on PATH, or in its container image."""

import re
import shutil
import sys
from functools import cache
from pathlib import Path

from .._errors import InputError, SchedError
from .._settings import Settings
from .conda import cached

_REMEDY = (
    "Put a descheduler on PATH, name one with --sched-descheduler, "
    "or name a mirror of its image with --sched-descheduler-image."
)


@cache  # one failed download is enough for a run
def _from_image(settings: Settings) -> Path | str:
    image = settings.descheduler_image

    def fill(folder: Path) -> None:
        from .image import extract

        extract(image, "bin/descheduler", folder / "descheduler", settings.say)

    if sys.platform != "linux":
        return "its image holds a program for Linux only"
    try:
        return cached(re.sub(r"[^\w.-]", "_", image), fill, settings) / "descheduler"
    except SchedError as error:
        return str(error)


def locate(settings: Settings) -> Path:
    if given := settings.descheduler:
        if not shutil.which(given):
            raise InputError(f"--sched-descheduler: {given} is not an executable file")
        return given
    if on_path := shutil.which("descheduler"):
        return Path(on_path)
    if isinstance(found := _from_image(settings), Path):
        return found
    raise SchedError(f"no descheduler: it is not on PATH, and {found}. {_REMEDY}")


def locate_or_skip(settings: Settings) -> Path:
    try:
        return locate(settings)
    except SchedError as error:
        if settings.descheduler or settings.require_descheduler:
            raise
        return settings.skip(str(error))
