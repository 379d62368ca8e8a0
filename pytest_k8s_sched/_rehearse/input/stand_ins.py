"""A stand-in is a built-in object that the twin runs in place of a custom resource or a CronJob.

Its field map leads from each of its fields back to the one that the user wrote.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..._documents.shapes import checked
from ..._documents.sources import Document
from ..._errors import InputError
from ..._explain.proposals import Path, path_text
from ..._model.labels import STANDS_FOR
from ..._objects import Obj, annotations_of

Field = tuple[str, Path]  # an object's label, and a path in it
FieldMap = Mapping[Path, Field | None]  # None where the user cannot set that field

# A path that a message gives as the name of a field, such as spec.containers[0].name. One in other
# quotes is a value, as of a fieldRef. Go's JSON decoder puts a type before it.
_PATH = re.compile(
    r'(?:(?<=Go struct field )\w*\.|(?<=field ")|(?<![\w./"-]))(spec(?:\.\w+|\[[^\]]*\])+)'
)
_STEP = re.compile(r"\[([^\]]*)\]|(\w+)")
# How our own shape check and the API server name the object that they refuse.
_SUBJECT = re.compile(r'^\w+: |\S+ "[^"]*" is invalid: |\w+ in version "\w+" cannot be [^:]*: ')


def stands_for_custom(obj: Obj) -> bool:
    """Whether it is a workload that we made for a custom resource."""
    title = annotations_of(obj).get(STANDS_FOR)
    return bool(title) and not str(title).startswith(("cronjob/", "job/"))


def written_at(fields: FieldMap, path: Path) -> Field | None:
    """Where the user sets that field, by the longest start of the path that the map knows."""
    size = next((n for n in range(len(path), -1, -1) if path[:n] in fields), None)
    if size is None or not (found := fields[path[:size]]):
        return None
    return found[0], (*found[1], *path[size:])


def _without_indices(path: Path) -> Path:
    return tuple(step for step in path if isinstance(step, str))


def _own_path(fields: FieldMap, text: str) -> str:
    """The user's path for one of the stand-in, or "" if there is none."""
    steps = (index or key for index, key in _STEP.findall(text))
    path = tuple(int(step) if step.isdecimal() else step for step in steps)
    # Go's JSON decoder leaves the indices out, so its path may fit several fields.
    indexed = (known for known in fields if known != path)
    alike = (fields[known] for known in indexed if _without_indices(known) == path)
    if names := {path_text(_without_indices(own[1])) for own in alike if own}:
        return " or ".join(sorted(names))
    return path_text(found[1]) if (found := written_at(fields, path)) else ""


def in_own_terms(fields: FieldMap, message: str) -> str:
    """A complaint about a stand-in, with the user's own fields in place of the stand-in's."""
    own = {path: _own_path(fields, path) for path in _PATH.findall(message)}
    if own and all(own.values()):
        message = _SUBJECT.sub("", message, count=1)
    return _PATH.sub(lambda found: own.get(found[1]) or found[0], message)


def stand_in(document: Document, obj: Obj, fields: FieldMap) -> Document:
    """The object in the document's place. Raises InputError if it has the wrong shape."""
    try:
        return checked(replace(document, data=obj))
    except InputError as error:
        raise document.error(in_own_terms(fields, document.cause_of(error))) from None
