"""What the text, the Markdown and the HTML share: a result's entries, its verdict and its grid."""

from dataclasses import dataclass

from ..._objects import plural
from ..checks.readiness import Effect
from ..findings import PLACEMENT, Step
from ..result import Result
from .findings import entries

_LEVELS = ("fine", "warning", "finding")


@dataclass(frozen=True)
class Cell:
    """What a trial did to a workload. A trial that did not touch it has no cell."""

    effect: Effect
    level: str = "fine"  # one of _LEVELS
    entry: int | None = None  # the index of the entry that tells of it

    @property
    def text(self) -> str:
        """Such as "2/3"."""
        return f"{self.effect.fewest}/{self.effect.wanted}"

    @property
    def severity(self) -> tuple[int, int]:
        """Higher is worse."""
        return _LEVELS.index(self.level), -self.effect.fewest


class Overview:
    """A result as a reader sees it, with or without `--strict`."""

    def __init__(self, result: Result, *, strict: bool) -> None:
        self.result, self.strict = result, strict
        self.entries = entries(result.reported, strict=strict)
        self.findings = [each for each in self.entries if not each.finding.warning]
        self.warnings = [each for each in self.entries if each.finding.warning]
        # Without a baseline this is empty, because every finding fails the check.
        self.known = [each for each in self.findings if not each.finding.fails(strict=strict)]

    @property
    def verdict(self) -> str:
        """Such as "1 finding, 2 warnings". It says "No findings" only if the check passes."""
        code = self.result.exit_code(strict=self.strict)
        failing = len(self.findings) - len(self.known)
        text = plural(len(self.findings), "finding") if self.findings or code else "No findings"
        if self.findings and self.result.comparison:
            text += f" ({failing or 'none'} new or worse)"
        if self.warnings:
            text += f", {plural(len(self.warnings), 'warning')}"
        if code == 1 and not failing:
            if gaps := self.result.failing_gaps(strict=self.strict):
                text += f", {plural(len(gaps), 'object')} not checked"
            return f"Failed by --strict: {text}"
        return f"Ran out of time, with {text}" if code == 3 else text

    @property
    def extent(self) -> str:
        """Such as "Checked 11 of 12 workloads in 8 trials, on 3 nodes"."""
        result = self.result
        checked, given = result.coverage()
        text = f"Checked {checked} of {plural(given, 'workload')}"
        if result.trials:
            text += f" in {plural(len(result.trials), 'trial')},"
        text += f" on {plural(result.nodes, 'node')}"
        return f"{text}, in each of {plural(result.runs, 'run')}" if result.runs else text

    def grid(self) -> dict[str, dict[Step, Cell]]:
        """The cells of each workload. Those with findings come first, and then those with warnings."""
        result = self.result
        rows = {name: {PLACEMENT: Cell(effect)} for name, effect in sorted(result.at_rest.items())}
        for trial in result.trials:
            for effect in (each for each in trial.effects if each.workload in rows):
                rows[effect.workload][trial.step] = Cell(effect)
        # The drains of an upgrade are shown in its last step.
        last = {each.step.kind: each.step for each in result.steps}
        whole = {each.step: last[each.step.kind] for each in result.steps if each.goes_on}
        for index, entry in enumerate(self.entries):
            for finding in (each for each in entry.members if each.workload in rows):
                row, step = rows[finding.workload], whole.get(finding.trial, finding.trial)
                cell = row.get(step) or Cell(row[PLACEMENT].effect)
                marked = Cell(cell.effect, "warning" if finding.warning else "finding", index)
                row[step] = max(cell, marked, key=lambda each: each.severity)
        worst = {name: max(cell.severity[0] for cell in row.values()) for name, row in rows.items()}
        return dict(sorted(rows.items(), key=lambda row: -worst[row[0]]))
