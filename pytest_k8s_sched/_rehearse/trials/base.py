"""What every trial is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from ..._model.state import ClusterState
from ..._objects import Obj
from ..._session.scope import Scope
from ..checks.disruption import Disruption
from ..findings import Finding, Step
from ..loading.settler import Settler
from ..result import Result
from .clock import TrialClock

Steps = Iterator[tuple[Step, Callable[[], Disruption]]]


@dataclass(frozen=True)
class Context:
    """The twin that a trial works on."""

    scope: Scope
    settle: Settler
    clock: TrialClock
    start: ClusterState  # at the checkpoint
    result: Result  # for notes, and for what a trial leaves untried
    descheduler: tuple[Path, Obj] | None  # the program and the policy that ran before the trials


@dataclass(frozen=True)
class Trial:
    """One disruption of a twin, which starts from a checkpoint. It acts, and judges nothing.

    A subclass has a `kind`, with a name in `output/wording.py`, and `disrupt` or `steps`.
    """

    kind: ClassVar[str]
    is_kept: ClassVar[bool] = False  # `twin.check()` leaves its changes in place
    target: str = ""

    @property
    def name(self) -> str:
        """Such as "draining worker-0"."""
        return Step(self.kind, self.target).name

    def validate(self, nodes: Sequence[Obj]) -> None:
        """Raise InputError if it cannot be tried on these nodes."""

    def expand(self, context: Context) -> Sequence["Trial"]:
        """The trials that it stands for, such as a drain of each node if it has no target."""
        return [self]

    def goes_in_waves(self, start: ClusterState) -> bool:
        """Whether pods that become Ready let it take others, as in a rollout or under a PDB."""
        return bool(start.pdbs)

    def steps(self, context: Context) -> Steps:
        """Yield each step with the action that is checked. One starts where the last one ended."""
        yield Step(self.kind, self.target), partial(self.disrupt, context)

    def disrupt(self, context: Context) -> Disruption:
        """The action of its only step. The twin need not have settled when it returns."""
        raise NotImplementedError

    def follow_up(self, context: Context) -> Iterable[Finding]:
        """What goes wrong once the trial is over and judged. Pods then take no time."""
        return ()

    def retired(self, start: ClusterState) -> Sequence[str]:
        """The nodes that it takes out of service for good, as a node autoscaler might."""
        return ()

    def nodes_needed(self, full: int, zones: int) -> int:
        """A first guess at the size of a pool that passes it, if the pods fill that many nodes."""
        return full
