"""Further schedulers. A pod's schedulerName is all that we know of one, and it may not exist."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress

from ..._errors import SchedWarning, WaitTimeout
from .barrier import Barrier, Unreadable

_FIRST_ANSWER = 3.0


class Schedulers:
    """The barriers of the schedulers that the test's pods have named."""

    def __init__(self, first: Barrier) -> None:
        self.names: set[str] = set()
        self.unreadable: set[str] = set()
        self._first = first
        self._barriers: dict[str, Barrier | None] = {}  # None where we cannot hold one

    @property
    def answering(self) -> list[str]:
        """The names of those that are known to run."""
        return [name for name, barrier in self._barriers.items() if barrier]

    def forget(self) -> None:
        """Find out anew which of them run, because a program has started or stopped."""
        self._barriers.clear()

    def _answering(self, at_work: Collection[str]) -> Iterator[tuple[str, Barrier]]:
        for name in sorted(self.names):
            if name not in self._barriers or (name in at_work and not self._barriers[name]):
                self._barriers[name], barrier = None, self._first.for_scheduler(name)
                with suppress(WaitTimeout):
                    barrier.round_trip(_FIRST_ANSWER)
                    self._barriers[name] = barrier
                if name in at_work and not self._barriers[name]:
                    self._give_up(name, "it does not refuse a pod that fits nowhere")
            if found := self._barriers[name]:
                yield name, found

    def _give_up(self, name: str, why: object) -> None:
        self.names.discard(name)
        self.unreadable.add(name)
        text = f"A pod may overtake a change inside the scheduler {name}: {why}"
        warnings.warn(text, SchedWarning, stacklevel=2)

    def wait(self, at_work: Collection[str], *, may_label: bool) -> None:
        """Hold a barrier for each. Those `at_work` have placed or refused a pod, so certainly exist."""
        for name, barrier in self._answering(at_work):
            try:
                barrier.wait(may_label=may_label)
            except Unreadable as error:
                self._give_up(name, error)
