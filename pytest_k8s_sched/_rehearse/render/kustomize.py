"""Building kustomizations, so that each object knows its source file."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import orjson

from ..._documents.nested import entries
from ..._documents.sources import KUSTOMIZATIONS, Document, read_file, read_text
from ..._errors import InputError
from ..._objects import Obj, annotations_of, dig, name_of
from .tools import Tools, as_typed, fields_of

_ORIGIN = "config.kubernetes.io/origin"
# Before its real complaint, kustomize says of each folder on the way that it is no file.
_DETOURS = re.compile(r"accumulating resources: .*recursed accumulation of path '[^']*': ")
# What these hold may happen to be the name of a folder.
_NO_PATHS = ("metadata", "namespace", "images", "labels", "commonLabels", "replicas", "namePrefix")


def kustomization_in(folder: Path) -> Obj | None:
    """What the folder's kustomization says, if it has one. Only kustomize judges that file."""
    files = (folder / name for name in KUSTOMIZATIONS)
    return next((fields_of(file) for file in files if os.path.isfile(file)), None)


def _texts(value: object) -> list[str]:
    """Each text that could be a path. A generator's file may come as KEY=PATH."""
    return [each.rpartition("=")[2] for _, each in entries(value) if isinstance(each, str)]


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


def _named_objects(file: Path) -> list[Document]:
    with suppress(InputError):
        return [each for each in read_file(file) if dig(each.data, "metadata", "name")]
    return []


def _take_origin(obj: Obj, wrapper: Path, read: Callable[[Path], list[Document]]) -> str | None:
    """Take kustomize's annotation off a built object, and find the file and line that it names."""
    note = annotations_of(obj).pop(_ORIGIN, "")
    origin: Obj = next((each.data for each in read_text(note, _ORIGIN)), {})
    name = origin.get("path") or origin.get("configuredIn")
    if origin.get("repo") or not name or not (file := as_typed(wrapper / name)).is_file():
        return None
    # Its name may have gained a prefix and a suffix.
    alike = (each for each in read(file) if each.data.get("kind") == obj["kind"])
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
    documents, read_once = list(read_text(output, f"the build of {folder}")), cache(_named_objects)
    for each in documents:
        each.origin = _take_origin(each.data, wrapper, read_once) or str(folder)
        each.release, each.argo = str(wrapper), True
    return documents
