"""Label selectors as kubectl writes them, for choosing nodes."""

import re
from collections.abc import Iterable, Sequence

from ..._errors import InputError
from ..._model.labels import meets
from ..._objects import Obj, labels_of, name_of, some, suggestion

_REQUIREMENT = re.compile(
    r"\s*(?:!\s*(?P<absent>[\w./-]+)|(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?)\s*"
)


def _requirements(selector: str) -> list[Obj]:
    found = []
    for part in re.split(r",(?![^(]*\))", selector):
        if not (match := _REQUIREMENT.fullmatch(part)):
            raise InputError(
                f"{selector!r} is not a label selector, such as tier=spot or 'tier in (a,b),!gpu'"
            )
        text = match["value"] if match["sign"] else match["values"]
        if text is None:
            operator = "DoesNotExist" if match["absent"] else "Exists"
        else:
            operator = "NotIn" if (match["sign"] or match["word"]) in ("!=", "notin") else "In"
        values = [value.strip() for value in (text or "").split(",")]
        key = match["absent"] or match["key"]
        found.append({"key": key, "operator": operator, "values": values})
    return found


def matching(selector: str, nodes: Iterable[Obj]) -> set[str]:
    """The names of the nodes that the selector matches. Raises InputError for a malformed one."""
    wanted = _requirements(selector)
    return {name_of(node) for node in nodes if all(meets(r, labels_of(node)) for r in wanted)}


def nearest(selector: str, nodes: Sequence[Obj]) -> str:
    """A hint at what was meant by a selector that matches no node."""
    pairs = sorted({pair for node in nodes for pair in labels_of(node).items()})
    for each in _requirements(selector):
        key = each["key"]
        if any(meets(each, labels_of(node)) for node in nodes):
            continue
        if values := [value for name, value in pairs if name == key]:
            close = suggestion(each["values"][0], values)
            return f"{close}. The nodes have {key} = {some(values, 10)}"
        tails = [f"{k}={v}" for k, v in pairs if key in (k.rpartition("/")[2], v)]
        tails.sort(key=lambda text: not text.endswith(f"={each['values'][0]}"))
        return f" (did you mean {tails[0]!r}?)" if tails else suggestion(key, dict(pairs))
    return ""
