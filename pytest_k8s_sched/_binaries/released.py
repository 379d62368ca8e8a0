"""Finding a program that is released as a container image: as given, on PATH, or in that image."""

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .._errors import InputError, SchedError
from .._settings import Settings, flag


class Absent(SchedError):
    """Something that is needed cannot be had. A test that needs it may skip."""

    def __init__(self, what: str, why: str) -> None:
        super().__init__(f"no {what}: {why}")
        self.what, self.why = what, why


@dataclass(frozen=True)
class Released:
    """Such a program. The setting `option` names a file of it, and `option`_image an image."""

    name: str  # of its file on PATH
    option: str
    repository: str  # of its official image
    path: str  # in that image

    def source(
        self, settings: Settings, tag: str, suits: Callable[[Path], bool] = lambda _: True
    ) -> Path | str:
        """A program, or the image to take it from. Nothing is fetched."""
        given: Path | None = getattr(settings, self.option)
        image: str | None = getattr(settings, f"{self.option}_image")
        if given:
            if not shutil.which(given):
                raise InputError(f"{flag(self.option)}: {given} is not an executable file")
            return given
        if not image and (on_path := shutil.which(self.name)) and suits(Path(on_path)):
            return Path(on_path)
        if image and ":" in image.rpartition("/")[2]:
            return image
        return f"{image or self.repository}:{tag}"

    def fetch(self, source: Path | str, settings: Settings) -> Path:
        """The program from that source. Raises Absent if an image cannot be had."""
        program = _from_image(self, source, settings) if isinstance(source, str) else source
        if isinstance(program, Path):
            return program
        option = flag(self.option)
        raise Absent(
            self.name,
            f"{program}. Put a {self.name} on PATH, name one with {option}, "
            f"or name a mirror of its image with {option}-image.",
        )


@cache  # one failed download is enough for a run
def _from_image(program: Released, image: str, settings: Settings) -> Path | str:
    """The program in the user's cache, or why it is not there."""
    from .cache import Damaged, cached  # this module loads in every pytest run

    def fill(folder: Path) -> None:
        from .image import extract

        extract(image, program.path, folder / program.name, settings.say)

    if sys.platform != "linux":
        return "its image holds a program for Linux only"
    name, install = re.sub(r"[^\w.-]", "_", image), f"--{program.option}-image {image}"
    try:
        return cached(name, fill, settings, [program.name], install) / program.name
    except Damaged:
        raise
    except SchedError as error:
        return str(error)
