"""YAML or JSON to plain data, within limits.

libyaml does the parsing. The data is built from its events because PyYAML's own loader keeps
a node graph many times the input's size, overflows the C stack on deep nesting, and reads
scalars and merge keys as kubectl does not.
"""

import sys
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import yaml

from .._errors import InputError
from . import helm, json_text, scalars

MAX_BYTES = 2 * 1024**3
MAX_DEPTH = 100
MAX_ALIASED = 1_000_000
_CHUNK = 1024**2
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null")}


def _text_of(stream: IO[bytes], name: str) -> str:
    data = bytearray()
    while chunk := stream.read(_CHUNK):  # nobody knows a pipe's size beforehand
        data += chunk
        check_size(len(data), name)
    try:
        text: str = yaml.reader.Reader(bytes(data)).prefix(len(data))
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{name}: not UTF-8 or UTF-16 text: {error.reason} at position {error.position}"
        ) from None
    return text.strip("\ufeff\0")  # the byte order mark, and the reader's own end mark


def check_size(size: int, name: str) -> None:
    """Refuse an input of that many bytes, if it is past the limit."""
    if size > MAX_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_BYTES // 1024**3} GiB")


class Parsed(NamedTuple):
    """One document of a file."""

    data: Any
    line: int
    template: str | None  # the chart's file that Helm names above it
    repeated: list[tuple[str, int]]  # each key that is given again with another value, and where


class Parser:
    """Reads the documents of one file or pipe."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        text = _text_of(stream, name)
        if remark := helm.own_output_in(text):
            raise InputError(f"{name}:{remark[0]}: {remark[1]}")
        self._next: Any = yaml.CSafeLoader(json_text.as_yaml(text)).get_event
        self._name = name
        self._anchors: dict[str, Any] = {}
        self._aliased = 0  # how many values the aliases have expanded to
        self._lines: dict[int, int] = {}
        self._templates = helm.templates_in(text)
        self._repeated: list[tuple[str, int]] = []
        self._in_snapshot = False

    def documents(self) -> Iterator[Parsed]:
        """Each document that is not empty."""
        try:
            while not isinstance(event := self._next(), yaml.StreamEndEvent):
                if isinstance(event, yaml.NodeEvent):
                    self._anchors.clear()
                    self._lines.clear()
                    self._repeated, self._in_snapshot, template = [], False, None
                    while self._templates and self._templates[0][0] < _line(event):
                        template = self._templates.popleft()[1]
                    if (data := self._value(event, 0)) not in (None, {}):
                        yield Parsed(data, _line(event), template, self._repeated)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            context = f" {error.context}" if error.context else ""
            if "cannot start any token" in str(error.problem):
                context = " (a tab, ` or @?)"
            elif error.context_mark and error.context_mark.line + 1 != line:
                context += f" that starts on line {error.context_mark.line + 1}"
            raise InputError(f"{self._name}:{line}: {error.problem}{context}") from None

    def line_of(self, item: object, default: int) -> int:
        """The line of an item of a list in the current document."""
        return self._lines.get(id(item), default)

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._name}:{_line(event)}: {cause}")

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth >= MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = self._scalar(event)
        elif kind is yaml.MappingStartEvent:
            self._check_depth(event, depth)
            value = self._mapping(depth + 1)
            if depth <= 2:
                self._lines[id(value)] = _line(event)
        elif kind is yaml.SequenceStartEvent:
            self._check_depth(event, depth)
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        elif event.anchor in self._anchors:
            return self._expanded(event, self._anchors[event.anchor], depth)
        else:
            raise self._error(event, f"the alias *{event.anchor} has no finished anchor")
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any) -> Any:
        if not event.implicit[0] and event.tag not in _TYPED:
            return sys.intern(event.value)
        try:
            return scalars.resolved(event.value, self._in_snapshot)
        except ValueError:
            raise self._error(event, "this is not a usable number; put it in quotes") from None

    def _mapping(self, depth: int) -> dict[str, Any]:
        """As for kubectl, what comes later wins, be it a key or a merge."""
        result: dict[str, Any] = {}
        own: set[str] = set()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                hint = "is this an unrendered template? Give the output of `helm template`"
                raise self._error(event, f"a key must be text ({hint})")
            if type(key := self._scalar(event)) is not str:
                if key is None:
                    raise self._error(event, "a key must be text; put it in quotes")
                key = scalars.as_key(key)
            value = self._value(self._next(), depth)
            if key == "<<" and event.implicit[0]:
                for part in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise self._error(event, "<< can only merge mappings")
                    result |= part
                continue
            if key in own and result[key] != value:
                self._repeated.append((key[:63], _line(event)))
            own.add(key)
            result[key] = value
            if depth == 1 and key == "kind":
                self._in_snapshot = value == "Snapshot"
        return result

    def _expanded(self, alias: Any, value: Any, depth: int) -> Any:
        """A copy of the value that an alias stands for."""
        # Long text and long keys count by their length, as every copy is later sent on.
        text = "".join(value) if isinstance(value, dict) else value
        self._aliased += 1 + (len(text) // 256 if isinstance(text, str) else 0)
        if self._aliased > MAX_ALIASED:
            raise self._error(alias, f"aliases expand past the limit of {MAX_ALIASED:,} values")
        if not isinstance(value, dict | list):
            return value
        self._check_depth(alias, depth)
        if isinstance(value, list):
            return [self._expanded(alias, each, depth + 1) for each in value]
        return {key: self._expanded(alias, each, depth + 1) for key, each in value.items()}


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
