"""All that one rehearsal found, as data. `output` turns it into each format."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._explain.proposals import Ref
from .._kube import kinds
from .._objects import Obj
from .checks.readiness import Effect
from .findings import Finding, Step, label_of
from .input.inventory import Inventory

if TYPE_CHECKING:
    from ..autoscaler._log import Kept
    from .gate.baseline import Comparison
    from .growth.grower import Gain

# As they stand in a label.
WORKLOAD_KINDS = {name.lower() for name in (*kinds.CONTROLLER_NAMES, "Pod", "CronJob")}


@dataclass(frozen=True)
class StepResult:
    """What one step did to the workloads that it touched, and whether it showed no problem at all."""

    step: Step
    effects: Sequence[Effect] = ()
    clean: bool = True
    goes_on: bool = False  # a later step ends its trial, and has the effects of the whole


@dataclass
class Shrinking:
    """What cluster-autoscaler did with the nodes."""

    removed: list[str] = field(default_factory=list)
    kept: "dict[str, Kept]" = field(default_factory=dict)
    unmanaged: list[str] = field(default_factory=list)
    loops: bool = False  # it was stopped, because the nodes that it removed kept coming back


@dataclass
class Result:
    """The outcome of a rehearsal."""

    inventory: Inventory
    kubernetes: str
    nodes: int = 0
    workloads: list[Obj] = field(default_factory=list)  # where the pods of each are
    capacity: Obj = field(default_factory=dict)  # once it has settled, before any trial
    at_rest: dict[str, Effect] = field(default_factory=dict)  # each one's Ready pods by then
    policy: Obj | None = None
    shrinking: Shrinking | None = None  # with `--scale-down`
    steps: list[StepResult] = field(default_factory=list)
    gains: list["Gain"] = field(default_factory=list)  # the nodes that pools added
    reported: list[Finding] = field(default_factory=list)  # findings and warnings
    notes: list[str] = field(default_factory=list)  # which bear on the verdict
    assumptions: list[str] = field(default_factory=list)  # notes that only `--verbose` prints
    untried: list[tuple[str, str]] = field(default_factory=list)  # what, and of which object
    known_gaps: Collection[str] = ()  # the gaps that the baseline had too
    unsettled: Collection[str] = ()  # the workloads that did not come to rest
    timed_out: bool = False  # something was left unchecked for lack of time
    diagnoses: list[str] = field(default_factory=list)
    runs: int | None = None  # with `--repeat`
    comparison: "Comparison | None" = None  # with `--baseline`

    @property
    def trials(self) -> list[StepResult]:
        """The last step of each trial."""
        return [each for each in self.steps if not each.goes_on]

    @property
    def findings(self) -> list[Finding]:
        """What would break on a real cluster."""
        return [finding for finding in self.reported if not finding.warning]

    @property
    def warnings(self) -> list[Finding]:
        """What is only worth a look."""
        return [finding for finding in self.reported if finding.warning]

    def failing(self, *, strict: bool) -> list[Finding]:
        """What makes the exit code 1."""
        return [each for each in (*self.findings, *self.warnings) if each.fails(strict=strict)]

    def gaps(self) -> list[str]:
        """The objects that would make or change pods, and were not tried."""
        untried = self.inventory.untried
        return sorted({name for gap in untried if gap.bears_on_pods for name in untried[gap]})

    def failing_gaps(self, *, strict: bool) -> list[str]:
        """The gaps that make the exit code 1."""
        return [name for name in self.gaps() if strict and name not in self.known_gaps]

    def coverage(self) -> tuple[int, int]:
        """How many workloads were checked, and how many the input has."""
        inventory = self.inventory
        applied = (each.data for each in inventory.applied() if kinds.makes_pods(each.data))
        tried = {row["workload"] for row in self.workloads} | set(map(label_of, applied))
        left = {n for gap, names in inventory.untried.items() if gap.is_workload for n in names}
        left.update(self.unsettled)
        for name in (each.workload for each in inventory.invalid() if "/" in each.workload):
            if name in tried or Ref.of_label(name).kind in WORKLOAD_KINDS:
                left.add(name)
        return len(tried - left), len(tried | left)

    def exit_code(self, *, strict: bool) -> int:
        """The exit code of `check`."""
        if self.inventory.invalid():
            return 2
        if self.failing(strict=strict) or self.failing_gaps(strict=strict):
            return 1
        return 3 if self.timed_out else 0
