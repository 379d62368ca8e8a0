"""The pods that were evicted, as the watch told it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._errors import SchedError
from .._kube.kinds import POD
from .._model.pods import node_of
from .._objects import name_of, plural, some
from .consequences import await_consequences
from .history import PodHistory
from .view import View

MAX_LINES = 20


@dataclass(frozen=True)
class EvictedPod:
    """One pod that was made to leave. `pod` and `node` are names.

    `reason` is "drain", "taint", "preemption", "descheduler", "eviction" (any other call of the
    Eviction API), "node loss" or "kubelet".
    """

    pod: str
    node: str | None
    reason: str


def _evicted(view: View, namespace: str, since: int = 0) -> list[PodHistory]:
    evicted = (p for p in view.histories(namespace) if p.eviction and (p.ended or 0) > since)
    return sorted(evicted, key=lambda past: past.ended or 0)


def evictions(view: View, namespace: str) -> list[EvictedPod]:
    """Those of one namespace, in the order in which they happened."""
    pods = _evicted(view, namespace)
    return [EvictedPod(name_of(past.pod), node_of(past.pod), past.eviction) for past in pods]


@contextmanager
def observed(view: View) -> Iterator[int]:
    """A block that starts and ends at rest, and whose every event the history has.

    It gives the step at which it starts.
    """
    await_consequences(view)
    gaps = view.cache[POD].gaps
    yield view.changes.step()
    await_consequences(view)
    if view.cache[POD].gaps != gaps:
        raise SchedError(
            "The watch on pods was cut off for so long that the API server no longer had its "
            "events, so nobody can say what held in this block."
        )


@contextmanager
def no_evictions(view: View, namespace: str) -> Iterator[None]:
    """A block that fails if a pod of the namespace is evicted in it."""
    with observed(view) as start:
        yield
    if evicted := _evicted(view, namespace, start):
        lines = [f"  {past.ended_at:9.3f} s  {past.end()}" for past in evicted]
        headline = f"{plural(len(evicted), 'pod')} evicted, where none should be:"
        raise AssertionError(f"{headline}\n" + some(lines, MAX_LINES, "\n"))
