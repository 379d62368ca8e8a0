"""Rendering Helm charts, without writing into them."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import orjson

from ..._documents.nested import list_at
from ..._documents.sources import Document, read_text
from ..._objects import Obj
from .tools import Tools, fields_of

_LOCAL = "file://"


def _dependencies(fields: Obj) -> list[Obj]:
    return [each for each in list_at(fields, "dependencies") if isinstance(each, dict)]


def _folder_of(chart: Path, dependency: Obj) -> Path | None:
    address = str(dependency.get("repository"))
    return (chart / address.removeprefix(_LOCAL)).resolve() if address.startswith(_LOCAL) else None


def local_dependencies(chart: Path) -> set[Path]:
    """The folders of the charts that it takes from the disk."""
    listed = _dependencies(fields_of(chart / "Chart.yaml"))
    return {folder for each in listed if (folder := _folder_of(chart, each))}


def is_library(chart: Path) -> bool:
    """Whether the chart only serves other charts."""
    return fields_of(chart / "Chart.yaml").get("type") == "library"


def _with_dependencies(tools: Tools, chart: Path) -> Path:
    """The chart if it is complete, or else a copy with the versions that its Chart.lock names."""
    fields = fields_of(chart / "Chart.yaml")
    held = [each.name for each in chart.glob("charts/*")]
    names = (str(each.get("name")) for each in _dependencies(fields))
    if all(any(each == n or each.startswith(f"{n}-") for each in held) for n in names):
        return chart
    copy, locked = tools.folder() / "chart", _dependencies(fields_of(chart / "Chart.lock"))
    leave_out = shutil.ignore_patterns("Chart.lock", ".git")
    shutil.copytree(chart, copy, ignore=leave_out, ignore_dangling_symlinks=True)
    for dependency, lock in zip(_dependencies(fields), locked, strict=False):
        if lock.get("name") == dependency.get("name"):
            dependency["version"] = lock.get("version")
    for dependency in _dependencies(fields):
        if folder := _folder_of(chart, dependency):
            dependency["repository"] = f"{_LOCAL}{folder}"
    (copy / "Chart.yaml").write_bytes(orjson.dumps(fields))
    tools.run("helm", "dependency", "update", copy, about=chart)
    return copy


def template(
    tools: Tools,
    chart: Path,
    namespace: str,
    values: Sequence[Path] = (),
    name: str = "",
    flags: Sequence[str] = (),
) -> list[Document]:
    """What `helm install` would create. The release has the chart's name, unless it is given one."""
    name = name or str(fields_of(chart / "Chart.yaml").get("name") or "release").lower()[:53]
    # Helm reads the value of --values as a row of a CSV file.
    files = ('--values="{}"'.format(str(each.absolute()).replace('"', '""')) for each in values)
    arguments = [f"--namespace={namespace}", f"--kube-version={tools.settings.version}", *files]
    source = _with_dependencies(tools, chart).absolute()
    command = ("template", "--skip-tests", *arguments, *flags, "--", name, str(source))
    output = tools.run("helm", *command, about=chart)

    def placed(each: Document) -> Document:
        origin = chart if each.line else chart / each.origin.partition("/")[2]
        return replace(each, origin=str(origin), release=f"{chart} as {namespace}/{name}")

    return list(map(placed, read_text(output, f"<{chart}, rendered>")))
