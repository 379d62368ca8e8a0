"""Small helpers for sentences."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from .._model.controllers import scaled
from .._objects import some


def near(word: str, known: Iterable[str]) -> str | None:
    """What was probably meant: in another case, under another prefix, or with a typo."""

    def bare(text: str) -> str:
        return text.lower().rpartition("/")[2]

    others = sorted(set(known) - {word})
    for simple in (str.lower, bare):
        if same := [each for each in others if simple(each) == simple(word)]:
            return max(same, key=lambda each: "beta" not in each)
    # Long prefixes that are equal would make any two keys look alike.
    alike = [o for o in others if get_close_matches(bare(word), [bare(o)], cutoff=0.65)]
    return next(iter(get_close_matches(word, alike, n=1, cutoff=0.5)), None)


def quoted(value: str) -> str:
    """In double quotes, so that an empty value shows."""
    return f'"{value}"'


def listed(items: Iterable[str], limit: int = 3, joint: str = "and") -> str:
    """Items as in "a, b and c", or the first few and how many are left."""
    items = list(items)
    if not 1 < len(items) <= limit:
        return some(items, limit)
    return f"{', '.join(items[:-1])} {joint} {items[-1]}"


def verb(items: Sequence[object], one: str, many: str) -> str:
    """The form that agrees with the number of items."""
    return one if len(items) == 1 else many


def capital(text: str) -> str:
    """With its first letter in upper case, and the rest as it is."""
    return text[:1].upper() + text[1:]


def nearest(meant: str | None) -> str:
    """A further sentence on what `near` found, if it found anything."""
    return f". The nearest is {meant}" if meant else ""


def portion(value: int | str, whole: int, *, up: bool) -> str:
    """A number as it is, or a percentage with the arithmetic by which Kubernetes counts it."""
    if isinstance(value, int):
        return str(value)
    exact = scaled(value, whole, up=True) == scaled(value, whole, up=False)
    how = "is" if exact else f"rounds {'up' if up else 'down'} to"
    return f"{value} of {whole}, which {how} {scaled(value, whole, up=up)}"
