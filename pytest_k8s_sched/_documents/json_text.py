"""The two things in JSON files that YAML lacks: surrogate pairs, and objects in a row.

They are respelt, and not handed to a JSON parser, so that lines and limits have one home.
"""

import json
import re

_START = re.compile(r'[\[\s]*\{\s*"')
_PARTS = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|\}\s*+(?=\{)')
_ESCAPES = re.compile(r"((?:\\u[dD][89a-fA-F][0-9a-fA-F]{2})+)|\\.")


def _character(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    units: str = json.loads(f'"{found[1]}"')
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _respelt(found: re.Match[str]) -> str:
    part = found[0]
    if part[0] == "}":
        return "}" + "\n" * max(1, part.count("\n")) + "--- "
    return _ESCAPES.sub(_character, part) if "\\u" in part else part


def as_yaml(text: str) -> str:
    """JSON as YAML spells it. Any other text stays as it is."""
    return _PARTS.sub(_respelt, text) if _START.match(text) else text
