"""A series of passes: whether it gets anywhere, and its story."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._explain.tables import table
from .._model.pods import is_active, node_of, workload_of
from .._objects import Obj, grouped, namespace_of, plural, some
from ._log import Run

_MAX_WORKLOADS = 5
_MAX_PASSES = 12

# The number of pods of each namespace, workload and node.
Places = Counter[tuple[str, str, str]]


def places(pods: Iterable[Obj]) -> Places:
    """Where the active ones among these pods are."""
    return Counter(
        (namespace_of(pod), workload_of(pod), node_of(pod) or "Pending")
        for pod in pods
        if is_active(pod)
    )


@dataclass(frozen=True)
class Pass:
    """One run in a series, with where its replacements went and where all pods were after it."""

    run: Run
    replacements: Places
    afterwards: Places


def slowed(passes: Sequence[Pass]) -> int:
    """How many were held back by a budget or limit, and yet gave a new placement."""
    return len({frozenset(each.afterwards.items()) for each in passes if each.run.refusals})


def refused(reasons: Iterable[str]) -> list[str]:
    """A clause for each reason of these refusals, with their number."""
    counts = sorted(Counter(reasons).items())
    return [f"a {reason} refused {plural(count, 'eviction')}" for reason, count in counts]


def outcome(run: Run) -> str:
    """What a pass evicted, and what it was refused, in one line."""
    evicted = _tally(Counter(each.workload for each in run.evictions)) or "nothing"
    return "; ".join([f"evicted {evicted}", *refused(each.reason for each in run.refusals)])


def _tally(counts: Counter[str]) -> str:
    return some((f"{name} (x{n})" if n > 1 else name for name, n in sorted(counts.items())), 4)


def story(passes: Sequence[Pass]) -> str:
    """A table of what the last passes evicted, from where, and where it came back."""
    rows: list[list[object]] = []
    for number, each in list(enumerate(passes, 1))[-_MAX_PASSES:]:
        groups = grouped(each.run.evictions, lambda e: (e.namespace, e.workload))
        for key, evictions in list(groups.items())[:_MAX_WORKLOADS]:
            back = Counter({p[2]: count for p, count in each.replacements.items() if p[:2] == key})
            strategies = some(dict.fromkeys(eviction.strategy for eviction in evictions))
            sources = Counter(eviction.node for eviction in evictions)
            rows.append([number, strategies, key[1], _tally(sources), _tally(back) or "-"])
        if len(groups) > _MAX_WORKLOADS:
            rows.append([number, "", f"and {len(groups) - _MAX_WORKLOADS} more", "", ""])
    return table(["pass", "strategy", "workload", "evicted from", "put back on"], rows)


def complaint(passes: Sequence[Pass]) -> str:
    """The message for a policy that has not settled."""
    parts = [f"The policy still evicts after {len(passes)} passes.", story(passes)]
    if slowed(passes) > max(1, len(passes) // 2):
        parts.append(
            f"This may be no loop: a PodDisruptionBudget or a limit held {slowed(passes)} passes back, "
            "and each gave a new placement. Raise max_passes."
        )
    return "\n\n".join(parts)
