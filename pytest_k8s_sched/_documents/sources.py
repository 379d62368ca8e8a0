"""Files, folders, text and dicts to Kubernetes objects that know where they came from."""

import os
import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import IO, Any, TypeAlias

from .._errors import InputError, SchedWarning
from .._objects import Obj, dig, some
from . import helm
from .parser import Parser, check_size

Source: TypeAlias = os.PathLike[str] | str | Obj | Sequence["Source"]

SNAPSHOT = {"apiVersion": "k8s-sched.io/v1", "kind": "Snapshot", "version": 1}
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass
class Snapshot:
    """What a snapshot says of itself."""

    file: str
    kinds: list[str]  # those of which it holds every object. Early snapshots do not say
    count: object
    found: int
    kubernetes: str
    taken: str  # when, as a timestamp. A snapshot that was written by hand may not say


@dataclass
class Document:
    """One object of the input, and where it came from."""

    data: Any
    origin: str
    snapshot: Snapshot | None = None
    release: str = ""  # names what is deployed together with it: its chart, folder or file
    argo: bool = False  # Helm does not deploy it, so only Argo CD would run its hooks
    repeated: Sequence[tuple[str, int]] = ()  # keys that it gives twice, with the later line
    has_variables: bool = False  # Flux would fill them in, with values that the input lacks

    @property
    def file(self) -> str | None:
        """The file, if it came from one."""
        if self.line:
            return self.origin.rpartition(":")[0]
        return None if self.origin[:1] in ("", "<") else self.origin

    @property
    def line(self) -> int | None:
        """The line on which it starts."""
        number = self.origin.rpartition(":")[2]
        return int(number) if number.isdecimal() else None

    def error(self, cause: object) -> InputError:
        """An error about it, which names its file and line."""
        return InputError(f"{self.origin}: {cause}")

    def cause_of(self, error: object) -> str:
        """The text of an error about it, without its file and line."""
        return str(error).removeprefix(f"{self.origin}: ")


def nature_of(value: object) -> str:
    """What sort of value it is, for an error, which must not quote a file: it may hold secrets."""
    if isinstance(value, float):
        return "a decimal number" if abs(value) < 2**63 else "so large a number"
    names = {dict: "a mapping", list: "a list", str: "text", int: "a number", bool: "true or false"}
    return names.get(type(value), "nothing" if value is None else type(value).__name__)


def read(source: Source) -> Iterator[Document]:
    """Every document in the source, with lists unpacked. Warns of a key that is given twice."""
    for document in _read(source):
        for key, line in document.repeated:
            text = f"{document.file}:{line}: {key!r} is given twice, and the last value counts"
            warnings.warn(text, SchedWarning, stacklevel=2)
        yield document


def _read(source: Source) -> Iterator[Document]:
    if isinstance(source, os.PathLike):
        yield from _read_path(Path(source))
    elif isinstance(source, str):
        yield from read_text(source, "<text>")
    elif isinstance(source, dict):
        yield from _items(Document(deepcopy(source), "<dict>"))
    elif isinstance(source, list | tuple):
        for part in source:
            yield from _read(part)
    else:
        raise TypeError(f"expected a Path, YAML text, a dict or a list, not {source!r}")


def read_stream(stream: IO[bytes], name: str) -> Iterator[Document]:
    """Every document in a file or a pipe, with lists unpacked.

    What a pipe brings from Helm has the chart's template as its origin.
    """
    parser = Parser(stream, name)
    for data, line, template, repeated in parser.documents():
        release = template.partition("/")[0] if template else name
        for item in _items(Document(data, f"{name}:{line}", release=release)):
            item.origin = f"{name}:{parser.line_of(item.data, line)}"
            if template and name.startswith(("<", "/dev/")):
                item.origin = template
            item.repeated, repeated = repeated, []  # the first item of a list reports them all
            yield item


def read_text(text: str | bytes, name: str) -> Iterator[Document]:
    """Every document in the text, with lists unpacked."""
    return read_stream(BytesIO(text.encode() if isinstance(text, str) else text), name)


def read_file(path: Path) -> list[Document]:
    """Every document in the file, with lists unpacked."""
    if advice := helm.unrendered(path):
        raise InputError(f"{path}: {advice}")
    try:
        check_size(path.stat().st_size, str(path))
        with path.open("rb") as stream:
            return list(read_stream(stream, str(path)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{error}{helm.template_advice(path)}") from None


def walk(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """The YAML and JSON files, kustomizations and charts in a tree, in order. A chart is its folder.

    Links are followed, and what several of them lead to is given once.
    """
    seen = seen or set()
    seen.add(folder.resolve())
    if helm.is_chart(folder):
        yield folder
        return
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    for path in paths:
        if path.name.startswith(".") or (real := Path(os.path.realpath(path))) in seen:
            continue
        if path.is_dir():
            yield from walk(path, seen)
        elif path.suffix.lower() in _SUFFIXES or path.name in KUSTOMIZATIONS:
            seen.add(real)
            if path.is_file() or not path.exists():  # a broken link is an error
                yield path


def files_in(folder: Path) -> list[Path]:
    """What `walk` gives. An error if that is nothing."""
    if not (files := list(walk(folder))):
        raise InputError(f"{folder}: holds no {', '.join(_SUFFIXES)} file")
    return files


def _read_path(path: Path) -> Iterator[Document]:
    files = files_in(path) if path.is_dir() else [path]
    if any(file.name in KUSTOMIZATIONS for file in files):
        raise InputError(f"{path}: holds a kustomization. Give the output of `kustomize build`")
    for file in files:
        yield from read_file(file)


def _items(document: Document) -> Iterator[Document]:
    data = items = document.data
    if isinstance(data, dict):
        kind = str(data.get("kind"))
        if SNAPSHOT["kind"] == kind and str(data.get("apiVersion")).startswith("k8s-sched.io/"):
            document = replace(document, snapshot=_snapshot(document))
        elif not (kind.endswith("List") and "items" in data):
            yield document
            return
        items = data.get("items") or []
    if not isinstance(items, list):
        yield replace(document, data=items)
        return
    for item in filter(None, items):
        if isinstance(item, dict) and isinstance(data, dict) and data["kind"] != "List":
            # The API server leaves the type out of the items of a PodList and its like.
            item.setdefault("kind", data["kind"].removesuffix("List"))
            item.setdefault("apiVersion", data.get("apiVersion"))
        yield from _items(replace(document, data=item))


def _snapshot(document: Document) -> Snapshot:
    data = document.data
    if data.get("version") != SNAPSHOT["version"]:
        raise document.error(
            f"this snapshot has format version {data.get('version')!r}, and this release reads "
            f"version {SNAPSHOT['version']}. Upgrade pytest-k8s-sched"
        )
    if "count" not in data:
        raise document.error("this snapshot is cut short: its last line, `count`, is missing")
    kinds, items = data.get("kinds"), data.get("items")
    file = document.file or document.origin
    names = list(map(str, kinds)) if isinstance(kinds, list) else []
    found = len(items) if isinstance(items, list) else 0
    taken = str(data.get("taken") or "")
    return Snapshot(file, names, data["count"], found, str(data.get("kubernetes")), taken)


def read_config(source: Source, kind: str) -> Document:
    """The one document of that kind, on its own or inside a ConfigMap."""
    documents = list(read(source))
    found = []
    for document in documents:
        if _kind(document) == kind:
            found.append(document)
        elif _kind(document) == "ConfigMap" and isinstance(document.data.get("data"), dict):
            for key, text in document.data["data"].items():
                if isinstance(text, str) and kind in text:
                    inner = read_text(text, f"{document.origin}: {key}")
                    found += [d for d in inner if _kind(d) == kind]
    if not found and len(documents) == 1 and isinstance(documents[0].data, dict):
        found = [d for d in documents if _kind(d) is None]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"more than one {kind}: {some(d.origin for d in found)}")
    name = source if isinstance(source, os.PathLike) else "the input"
    if not documents:
        raise InputError(f"{name} is empty; expected a {kind}")
    if isinstance(source, str) and isinstance(documents[0].data, str):
        raise InputError(f"{source[:60]!r} is no {kind}. A str is YAML text; give a file as a Path")
    kinds = some(sorted({str(_kind(d) or nature_of(d.data)) for d in documents}))
    raise InputError(f"{name} holds no {kind}, on its own or in a ConfigMap; found {kinds}")


def _kind(document: Document) -> Any:
    return dig(document.data, "kind")
