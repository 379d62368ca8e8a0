"""The line of a field. Reading keeps only each object's, so the file is read again for it."""

from contextlib import suppress
from functools import cache
from pathlib import Path as FilePath
from typing import Any

import yaml

from ..._documents.sources import Document
from ..._explain.proposals import Path
from ..._objects import name_of

_MAX_BYTES = 2 * 1024**2  # the node graph takes many times that


def _field(node: yaml.Node | None, step: str | int) -> tuple[yaml.Node, yaml.Node] | None:
    """Where it is named, and its value."""
    if isinstance(node, yaml.MappingNode):
        return next(((key, value) for key, value in node.value if key.value == step), None)
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    return None


def _value(node: yaml.Node, *path: str) -> Any:
    """The text at that path, or the pairs of nodes of a mapping there. None if there is nothing."""
    for step in path:
        if not (found := _field(node, step)):
            return None
        node = found[1]
    return node.value


def _line(node: yaml.Node, path: Path = ()) -> int:
    """The line of the field, or of the nearest thing above it that the node has."""
    mark = node.start_mark
    for step in path:
        if not (found := _field(node, step)):
            break
        mark, node = found[0].start_mark, found[1]
    return int(mark.line) + 1


def _objects(file: str) -> list[yaml.Node]:
    """The documents of a file and the items of its lists. Empty if it cannot be read again."""
    path, found = FilePath(file), list[yaml.Node]()
    with suppress(OSError, yaml.YAMLError):  # it has changed since
        if path.is_file() and path.stat().st_size <= _MAX_BYTES:
            for root in yaml.compose_all(path.read_bytes(), yaml.CSafeLoader):
                items = listed[1] if (listed := _field(root, "items")) else root
                found += [root, *items.value] if isinstance(items, yaml.SequenceNode) else [root]
    return [each for each in found if isinstance(each, yaml.MappingNode)]


class Lines:
    """Finds the lines of fields in the user's files, and reads each file once."""

    def __init__(self) -> None:
        self._objects = cache(_objects)

    def of(self, document: Document, path: Path) -> int | None:
        """The line of a field of an object of the input."""
        for node in self._objects(document.file) if document.file else ():
            is_named = _value(node, "metadata", "name") == name_of(document.data)
            if is_named and _line(node) == document.line:
                return _line(node, path)
        return document.line

    def in_config(self, file: str, kind: str, path: Path) -> int | None:
        """The line of a field of the configuration of that kind, which may be in a ConfigMap."""
        nodes = self._objects(file)
        for node in nodes:
            if _value(node, "kind") == kind or (len(nodes) == 1 and not _field(node, "kind")):
                return _line(node, path)
            texts = _value(node, "data") if _value(node, "kind") == "ConfigMap" else None
            if not isinstance(texts, list):
                continue
            for text in (text for _, text in texts if kind in text.value):
                if text.style != "|":  # no other style keeps the lines of the text
                    return _line(text)
                with suppress(yaml.YAMLError):
                    if inner := yaml.compose(text.value, yaml.CSafeLoader):
                        return _line(text) + _line(inner, path)
        return None
