"""Flux's substitution of variables after a build."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._documents.nested import entries
from ..._documents.sources import Document, read_text
from ..._errors import InputError
from ..._objects import Obj, annotations_of, dig, labels_of, namespace_of
from ..input.inventory import key_of

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)(?::?[=-]([^{}]*))?\}")
_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
# No value below these fields bears on scheduling.
_FREE_TEXT = ("annotations", "args", "command", "data", "env", "image", "nfs", "hostAliases")


def _known(kustomization: Obj, objects: Sequence[Obj]) -> tuple[dict[str, Any], bool]:
    """Its variables, and whether these are all. Those of Secrets are never read."""
    build, values, complete = kustomization["spec"]["postBuild"], dict[str, Any](), True
    maps = {key_of(obj): obj.get("data") for obj in objects if obj["kind"] == "ConfigMap"}
    for source in dig(build, "substituteFrom") or ():
        data = maps.get(("ConfigMap", namespace_of(kustomization), str(dig(source, "name"))))
        if isinstance(data, dict) and source.get("kind") == "ConfigMap":
            values |= data
        else:
            complete = False
    own = dig(build, "substitute")
    return values | (own if isinstance(own, dict) else {}), complete


def _substituted(value: Any, values: Mapping[str, Any], complete: bool) -> Any:
    if isinstance(value, dict):
        return {key: _substituted(each, values, complete) for key, each in value.items()}
    if isinstance(value, list):
        return [_substituted(each, values, complete) for each in value]
    if not isinstance(value, str):
        return value

    def lookup(found: re.Match[str]) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found[0][1:]
        if name in values or default is not None or complete:
            return str(values.get(name) or default or "")
        return found[0]

    text = _VARIABLE.sub(lookup, value)
    if text != value and value.startswith("${") and "\n" not in text:
        with suppress(InputError):  # Flux substitutes in the YAML text, where 3 is a number
            return next(read_text(f"value: {text}", "")).data["value"]
    return text


def _has_variables(obj: Obj) -> bool:
    return any(isinstance(each, str) and "${" in each for _, each in entries(obj, _FREE_TEXT))


def substitute(kustomization: Obj, built: Sequence[Document], objects: Sequence[Obj]) -> None:
    """Fill in what the Flux Kustomization has built. `objects` may hold its ConfigMaps."""
    if not dig(kustomization, "spec", "postBuild"):
        return
    values, complete = _known(kustomization, objects)
    for document in built:
        if (labels_of(obj := document.data) | annotations_of(obj)).get(_SWITCH) != "disabled":
            obj.update(_substituted(obj, values, complete))
            document.has_variables = not complete and _has_variables(obj)
