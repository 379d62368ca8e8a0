"""The nodes that pools gained, as JSON and as text."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..._explain.amounts import shown
from ..._objects import Obj, grouped, plural, some
from ..findings import PLACEMENT
from ..growth.grower import Gain
from ..growth.pools import NODE_SECONDS, Basis
from ..result import Result

_BASES = {
    Basis.INPUT: "like its nodes in the input",
    Basis.ORDINARY: "ordinary shapes that its requirements allow",
    Basis.GUESS: "a guess",
}


def _size(gain: Gain) -> str:
    capacity = gain.offer.capacity
    return f"{shown('cpu', capacity['cpu'])} CPU and {shown('memory', capacity['memory'])}"


def growth_json(result: Result) -> list[Obj]:
    """An entry for each pool and step in which it gained nodes."""
    found = grouped(result.gains, lambda gain: (gain.offer.pool, gain.step))
    return [
        {
            "pool": pool.name,
            "kind": pool.kind,
            "trial": step.name,
            "nodes": len(gains),
            "seconds": None if step == PLACEMENT else round(max(gain.at for gain in gains)),
            "sizes": dict(Counter(map(_size, gains))),
        }
        for (pool, step), gains in found.items()
    ]


def assumed_sizes(gains: Iterable[Gain]) -> Iterator[str]:
    """A sentence for each NodePool. Other pools have only one size."""
    made = (gain for gain in gains if gain.offer.pool.karpenter)
    for pool, own in grouped(made, lambda gain: gain.offer.pool).items():
        parts = (
            f"{some(dict.fromkeys(map(_size, alike)), 3, '; ')} ({_BASES[basis]})"
            for basis, alike in sorted(grouped(own, lambda gain: gain.offer.basis).items())
        )
        yield f"The new nodes of {pool} are assumed to have {', or '.join(parts)}."


def _when(entry: Obj) -> str:
    nodes = plural(entry["nodes"], "node")
    if entry["seconds"] is None:
        return f"{nodes} for the placement"
    return f"{nodes} within {entry['seconds']} s of {entry['trial']}"


def growth_lines(result: Result) -> Iterator[str]:
    """How many nodes each pool gained and when, and what was assumed for that."""
    entries = growth_json(result)
    for (kind, name), own in grouped(entries, lambda each: (each["kind"], each["pool"])).items():
        own.sort(key=lambda each: (each["seconds"] is not None, -each["nodes"]))
        yield f"{kind} {name} gains {some(map(_when, own), 4, '; ')}."
    yield from assumed_sizes(result.gains)
    if any(each["seconds"] is not None for each in entries):
        yield f"A new node is assumed to be Ready {NODE_SECONDS} s after a pod finds no room."
