"""Building kustomizations, so that each object knows its source file."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from io import BytesIO
from pathlib import Path

import orjson

from ..._documents.sources import KUSTOMIZATIONS, Document, read_file, read_stream
from ..._errors import InputError
from ..._objects import Obj, annotations_of, dig, name_of
from .tools import Tools, as_typed

_ORIGIN = "config.kubernetes.io/origin"
# Before its real complaint, kustomize says of each folder on the way that it is no file.
_DETOURS = re.compile(r"accumulating resources: .*recursed accumulation of path '[^']*': ")
# What these hold may happen to be the name of a folder.
_NO_PATHS = ("metadata", "namespace", "images", "labels", "commonLabels", "replicas", "namePrefix")


def kustomization_in(folder: Path) -> Obj | None:
    """What the folder's kustomization says, if it has one. Only kustomize judges that file."""
    for file in (folder / name for name in KUSTOMIZATIONS):
        if os.path.isfile(file):
            with suppress(InputError):
                return next((d.data for d in read_file(file) if isinstance(d.data, dict)), {})
            return {}
    return None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.rpartition("=")[2]  # a generator's file may come with its key
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def included(*paths: Path) -> set[Path]:
    """These paths, and each file and folder that their kustomizations lead to."""
    found: set[Path] = set()
    queue = list(paths)
    while queue:
        if (path := Path(os.path.realpath(queue.pop()))) in found:
            continue
        found.add(path)
        fields = dict(kustomization_in(path) or {})
        if charts := fields.get("helmCharts"):
            home = str(dig(fields, "helmGlobals", "chartHome") or "charts")
            fields["charts"] = [f"{home}/{name}" for name in _texts(charts)]
        texts = _texts([value for key, value in fields.items() if key not in _NO_PATHS])
        queue += (path / text for text in texts if text and os.path.exists(path / text))
    return found


class _Origins:
    """Finds the file and line that each built object comes from, and reads each file once."""

    def __init__(self, wrapper: Path) -> None:
        self._wrapper, self._read = wrapper, cache(self._documents)

    @staticmethod
    def _documents(file: Path) -> list[Document]:
        with suppress(InputError):
            return [each for each in read_file(file) if dig(each.data, "metadata", "name")]
        return []

    def of(self, obj: Obj, default: Path) -> str:
        """Take kustomize's annotation off the object, and turn it into an origin."""
        note = annotations_of(obj).pop(_ORIGIN, "")
        origin: Obj = next((each.data for each in read_stream(BytesIO(note.encode()), _ORIGIN)), {})
        if origin.get("repo") or not (name := origin.get("path") or origin.get("configuredIn")):
            return str(default)
        if not (file := as_typed(self._wrapper / name)).is_file():
            return str(default)
        # Its name may have gained a prefix and a suffix.
        alike = (each for each in self._read(file) if each.data.get("kind") == obj["kind"])
        named = (each for each in alike if name_of(each.data) in name_of(obj))
        source = max(named, key=lambda each: len(name_of(each.data)), default=None)
        return source.origin if source else str(file)


def build(
    tools: Tools,
    folder: Path,
    fields: Obj | None = None,
    resources: Sequence[Path] = (),
    *,
    any_file: bool = False,
) -> list[Document]:
    """Build the folder, or else those resources, inside a kustomization of ours with these fields.

    With `any_file`, a kustomization may name files outside its folder, as under Flux.
    """
    wrapper, fields = tools.folder(), dict(fields or {})
    components = [folder / str(each) for each in fields.get("components") or ()]
    parts = {"resources": resources or [folder], "components": components}
    fields |= {key: [os.path.relpath(p.resolve(), wrapper) for p in parts[key]] for key in parts}
    fields |= {"buildMetadata": ["originAnnotations"]}
    (wrapper / KUSTOMIZATIONS[0]).write_bytes(orjson.dumps(fields))
    flags = ["--load-restrictor=LoadRestrictionsNone"] if any_file else []
    reached = included(*parts["resources"], *components)
    if any(dig(kustomization_in(each), "helmCharts") for each in reached):
        flags += ["--enable-helm", f"--helm-command={tools.locate('helm')}"]
    try:
        output = tools.run("kustomize", "build", wrapper, *flags, about=folder)
    except InputError as error:
        raise InputError(_DETOURS.sub("", str(error))) from None
    origins = _Origins(wrapper)
    return [
        replace(each, origin=origins.of(each.data, folder), release=str(wrapper), argo=True)
        for each in read_stream(BytesIO(output), f"the build of {folder}")
    ]
