"""Workloads by trials: the fewest Ready pods of each in each, for the HTML and the Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..checks.readiness import Effect
from ..findings import PLACEMENT, Step
from ..result import Result
from .findings import Entry

LEVELS = ("fine", "warning", "finding")


@dataclass(frozen=True)
class Cell:
    """What a trial did to a workload. A trial that did not touch it has no cell."""

    effect: Effect
    level: str = "fine"  # one of LEVELS
    entry: int | None = None  # the index of the entry that tells of it

    @property
    def text(self) -> str:
        """Such as "2/3"."""
        return f"{self.effect.fewest}/{self.effect.wanted}"

    @property
    def severity(self) -> tuple[int, int]:
        """Higher is worse."""
        return LEVELS.index(self.level), -self.effect.fewest


def grid(result: Result, entries: Sequence[Entry]) -> dict[str, dict[Step, Cell]]:
    """The cells of each workload. Those with findings come first, and then those with warnings."""
    rows = {name: {PLACEMENT: Cell(effect)} for name, effect in sorted(result.at_rest.items())}
    for trial in result.trials:
        for effect in (each for each in trial.effects if each.workload in rows):
            rows[effect.workload][trial.step] = Cell(effect)
    # The drains of an upgrade are shown in its last step.
    last = {each.step.kind: each.step for each in result.steps}
    whole = {each.step: last[each.step.kind] for each in result.steps if each.goes_on}
    for index, entry in enumerate(entries):
        for finding in (each for each in entry.members if each.workload in rows):
            row, step = rows[finding.workload], whole.get(finding.trial, finding.trial)
            cell = row.get(step) or Cell(row[PLACEMENT].effect)
            marked = replace(cell, level="warning" if finding.warning else "finding", entry=index)
            row[step] = max(cell, marked, key=lambda each: each.severity)

    def worst(name: str) -> int:
        return -max(cell.severity[0] for cell in rows[name].values())

    return {name: rows[name] for name in sorted(rows, key=worst)}
