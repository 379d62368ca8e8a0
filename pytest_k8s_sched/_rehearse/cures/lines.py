"""The line of a field. Reading keeps only each object's, so the file is read again for it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path as FilePath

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


def _objects(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    items = found[1] if (found := _field(node, "items")) else node
    if isinstance(items, yaml.SequenceNode):
        yield from items.value


class Lines:
    """Finds the lines of fields in the user's files, and reads each file once."""

    def __init__(self) -> None:
        self._files: dict[str, list[yaml.Node]] = {}

    def _read(self, file: str) -> list[yaml.Node]:
        if file not in self._files:
            self._files[file] = []
            with suppress(OSError, yaml.YAMLError):  # it has changed since
                path = FilePath(file)
                if path.is_file() and path.stat().st_size <= _MAX_BYTES:
                    roots = yaml.compose_all(path.read_bytes(), yaml.CSafeLoader)
                    self._files[file] = [each for root in roots for each in _objects(root)]
        return self._files[file]

    def of(self, document: Document, path: Path) -> int | None:
        """The line of the field, or of the nearest thing above it that the file has."""
        line = document.line
        for node in self._read(document.file) if document.file else ():
            metadata = _field(node, "metadata")
            name = _field(metadata[1], "name") if metadata else None
            if (
                node.start_mark.line + 1 == line
                and name
                and name[1].value == name_of(document.data)
            ):
                for step in path:
                    if not (found := _field(node, step)):
                        break
                    line, node = found[0].start_mark.line + 1, found[1]
                break
        return line
