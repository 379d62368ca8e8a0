"""Writing a file that the user has named, without harm to what is there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .._errors import InputError
from .._objects import suffix


@contextmanager
def writing(file: Path) -> Iterator[None]:
    """Turn an OSError of the block into an InputError that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None


@contextmanager
def replacing(file: Path, *, private: bool = False) -> Iterator[IO[str]]:
    """A stream whose text takes the file's place, whole, if the block ends without an error.

    The file keeps its mode and owner, unless it is to be `private`. A symbolic link is followed.
    A device or a pipe is written to as it is.
    """
    with writing(file):
        if file.exists() and not file.is_file():
            with file.open("w", encoding="utf-8") as out:
                yield out
            return
        target = Path(os.path.realpath(file))
        draft = target.with_name(f".{target.name}.{suffix()}")
        try:
            draft.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
            with draft.open("w", encoding="utf-8") as out:
                if target.exists() and not private:
                    with suppress(PermissionError):  # only root may give a file away
                        os.chown(draft, target.stat().st_uid, target.stat().st_gid)
                    shutil.copymode(target, draft)
                yield out
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
