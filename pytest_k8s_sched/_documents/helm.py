"""What people give in place of a rendered chart, and the command that would render it."""

import re
import shlex
from collections import deque
from pathlib import Path

_PULLED = (
    "these are Helm's messages about a download. Fetch the chart first, and render the copy: "
    "`helm pull oci://... --untar`, then `helm template NAME ./CHART`"
)
_INSTALL = (
    "this is the report of `helm install`, `upgrade` or `get`, with its NOTES. "
    "Give the output of `helm template NAME CHART`"
)
# How Helm's own lines start. No Kubernetes object has such a key at its top.
_ADVICE = {"Pulled": _PULLED, "NOTES": _INSTALL, "LAST DEPLOYED": _INSTALL, "MANIFEST": _INSTALL}
_LINE = re.compile(rf"^({'|'.join(_ADVICE)}):\s", re.M)
_SOURCE = "# Source: "


def own_output_in(text: str) -> tuple[int, str] | None:
    """The first line that Helm printed beside the manifests, and the advice for it."""
    found = _LINE.search(text)
    return (text.count("\n", 0, found.start()) + 1, _ADVICE[found[1]]) if found else None


def templates_in(text: str) -> deque[tuple[int, str]]:
    """The line of each comment in which `helm template` names a document's file, and that file."""
    lines = text.split("\n") if _SOURCE in text else ()
    comments = ((n, line) for n, line in enumerate(lines, 1) if line.startswith(_SOURCE))
    return deque((n, line.removeprefix(_SOURCE).strip()) for n, line in comments if "/" in line)


def is_chart(folder: Path) -> bool:
    """Whether the folder is a Helm chart."""
    return (folder / "Chart.yaml").is_file()


def _command(chart: Path) -> str:
    return f"`{shlex.join(['helm', 'template', 'NAME', str(chart)])}`"


def unrendered(path: Path) -> str | None:
    """The advice for a chart, or for a part of one that is never a manifest."""
    chart = path.parent if path.name == "Chart.yaml" else path
    if path.name == "NOTES.txt":
        return _INSTALL
    if is_chart(chart) or path.suffix == ".tgz":
        return f"is a Helm chart. Give the output of {_command(chart)}"
    return None


def template_advice(path: Path) -> str:
    """The advice for a file that could not be parsed."""
    folders = (each.parent for each in path.parents if each.name == "templates")
    chart = next(filter(is_chart, folders), None)
    return f". It is a chart's template: give the output of {_command(chart)}" if chart else ""


def values_advice(file: str | None) -> str:
    """The advice for a mapping that is no Kubernetes object."""
    path = Path(file if file and not file.startswith("<") else "FILE")
    chart = path.parent if path.is_file() and is_chart(path.parent) else None
    command = shlex.join(["k8s-sched", "check", str(chart or "CHART"), "--values", str(path)])
    return f". If these are a Helm chart's values, give them with the chart: `{command}`"
