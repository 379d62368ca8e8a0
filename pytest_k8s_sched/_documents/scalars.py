"""What a YAML scalar without quotes means to kubectl, which differs from YAML 1.1 and from 1.2."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml

_WORDS = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_BASES = {
    8: re.compile(r"[-+]?0[oO]?[0-7]+"),
    10: re.compile(r"[-+]?[1-9][0-9]{0,20}"),
    16: re.compile(r"[-+]?0[xX][0-9a-fA-F]+"),
    2: re.compile(r"[-+]?0[bB][01]+|0b[-+][01]+"),
}
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_PYYAML = yaml.SafeLoader("")


def _number(text: str) -> float | None:
    digits = text.replace("_", "")
    for base, form in _BASES.items():
        if form.fullmatch(digits):
            whole = int(digits.removeprefix("0b") if base == 2 else digits, base)
            if -(2**63) <= whole < 2**64:
                return whole
    with suppress(ValueError):  # after a leading dot, an underscore must stand between digits
        if _DECIMAL.fullmatch(digits):
            value = float(text if text[0] == "." else digits)
            return value if math.isfinite(value) else None
    return None


@lru_cache(maxsize=65536)  # also makes equal keys and values share one string
def resolved(text: str, by_pyyaml: bool = False) -> Any:
    """The value of a plain scalar. Raises ValueError for a number that JSON cannot hold.

    PyYAML writes our snapshots, and puts no quotes around text such as `y` or `1e3`.
    """
    if by_pyyaml:
        tag = _PYYAML.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        if tag.endswith(":str"):
            return text
    if text in _WORDS:
        return _WORDS[text]
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(text)
    if text[0] not in "+-.0123456789" or (value := _number(text)) is None:
        return text
    return int(value) if value == int(value) and -(2**63) <= value < 2**63 else float(value)


def as_key(value: Any) -> str:
    """A resolved scalar as the key of a JSON object."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
