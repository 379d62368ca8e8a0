"""How many of a workload's pods were Ready at each moment of a block."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import InputError
from .._objects import plural, some
from .._sync.evictions import MAX_LINES, observed
from .._sync.history import ReadyCount, ready_counts
from .lineage import Lineage


class Availability:
    """The record of an `always` block. A pod counts while it is Ready and not terminating."""

    def __init__(self, lineage: Lineage, start: int) -> None:
        self._lineage, self._start = lineage, start
        self._final: tuple[int, list[ReadyCount]] | None = None

    def __repr__(self) -> str:
        return f"<Availability of {self._lineage.name}: at least {self.min_ready} Ready>"

    @property
    def min_ready(self) -> int:
        """The fewest pods that were Ready at any moment."""
        first, changes = self._counts()
        return min([first, *(each.count for each in changes)])

    def _counts(self) -> tuple[int, list[ReadyCount]]:
        """The count at the block's start, and each change since."""
        if self._final:
            return self._final
        counts = ready_counts(self._lineage.view.histories(), self._lineage.includes())
        earlier = [each.count for each in counts if each.step < self._start]
        return earlier[-1] if earlier else 0, counts[len(earlier) :]

    def _timeline(self, wanted: int) -> str:
        """The changes, from shortly before the count first fell too low."""
        first, changes = self._counts()
        low = next((n for n, each in enumerate(changes) if each.count < wanted), 0)
        skipped = max(0, low - MAX_LINES // 2) if first >= wanted else 0
        lines = [f"  {'at the start':>12}  {first} Ready"]
        if skipped:
            lines.append(f"  {'':12}  {plural(skipped, 'change')} left out")
        for each in changes[skipped:]:
            mark = "!" if each.count < wanted else " "
            lines.append(f"{mark} {each.seconds:10.3f} s  {each.count} Ready  {each.text()}")
        return some(lines, MAX_LINES, "\n")


@contextmanager
def always(lineage: Lineage, min_ready: int) -> Iterator[Availability]:
    """A block that fails if fewer of these pods were Ready at any moment."""
    if type(min_ready) is not int or min_ready < 0:
        raise InputError(f"min_ready must be a whole number from 0 up, not {min_ready!r}")
    with observed(lineage.view) as start:
        yield (record := Availability(lineage, start))
    record._final = first, _ = record._counts()
    if record.min_ready < min_ready:
        problem = f"{lineage.name} had only {plural(record.min_ready, 'Ready pod')}, and needs {min_ready}"
        if first < min_ready:
            problem += f". It had {first} when the block began: call wait_running() before it"
        raise AssertionError(f"{problem}.\n{record._timeline(min_ready)}")
