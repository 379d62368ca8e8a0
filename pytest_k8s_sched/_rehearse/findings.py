"""A finding: a problem, whose it is, which step of a trial showed it, and what is known about it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .._explain.proposals import Cause, Ref
from .._objects import Obj
from .output import wording
from .problems import PolicyLoop, Problem

Key = tuple[str, str, str]  # the kind of problem, the workload, and the kind of trial
# Why a problem that would be a finding is only a warning.
Excuse = Literal[
    "within its PDB",
    "waits for its place",  # most of its pods serve, and the others need their own node or domain
    "gives way",  # it has a negative priority
    "has an operator",  # which does not run on the twin, and may deal with the problem
    "accepted",
]


@dataclass(frozen=True)
class Step:
    """Names one step of a trial. Most trials have only one."""

    kind: str
    target: str = ""  # a zone, a node, several with commas, or a selector

    @property
    def name(self) -> str:
        """Such as "draining worker-0"."""
        return wording.STEPS[self.kind].format(self.target)


PLACEMENT, POLICY = Step("placement"), Step("policy")


@dataclass(frozen=True)
class Cure:
    """A change to the user's files, in words and as a patch."""

    text: str
    patch: Any = None
    tried: bool = False  # the twin showed that it works
    other: Any = None  # the patch of a second cure, which the text offers too


@dataclass(frozen=True)
class Novelty:
    """How a finding compares with the baseline. If it is worse, one of the numbers says how."""

    state: Literal["new", "worse", "known"]
    pods_before: int | None = None  # it affected fewer pods
    placed_before: int | None = None  # more of the workload's pods had a node
    moved_from: str | None = None  # it is known because that workload was short of the same room


@dataclass(frozen=True)
class Finding:
    """A problem that would break a real cluster. With `warning`, it is only worth a look."""

    problem: Problem
    workload: str = ""  # see label_of
    warning: bool = False
    trial: Step = PLACEMENT
    excuse: Excuse | None = None
    file: str | None = None
    line: int | None = None
    why: Cause = field(default_factory=Cause)
    cure: Cure | None = None
    by_chance: bool = False  # where the scheduler's ties fall otherwise, it does not happen
    seed: int | None = None  # one with which `--repeat` saw it
    rate: float | None = None  # the share of the runs of `--repeat` that showed it
    novelty: Novelty | None = None

    @property
    def kind(self) -> str:
        """The kind of problem, such as "pending"."""
        return self.problem.kind

    @property
    def pods(self) -> int:
        """How many pods are affected."""
        return self.problem.pods

    @property
    def message(self) -> str:
        """The problem in one sentence, with the workload as its subject."""
        return wording.message(self)

    @property
    def cause(self) -> str | None:
        """`why` as text. A cure is tried, so only a doubt about the cause is worth a line."""
        return "\n".join(filter(None, [*self.why.lines, self.why.doubt])) or None

    @property
    def accepted(self) -> bool:
        """Whether it is a warning only because its workload's annotation says so."""
        return self.excuse == "accepted"

    @property
    def after(self) -> str:
        """The name of the disruption that brought it about, if one did."""
        undisturbed = self.trial == PLACEMENT or isinstance(self.problem, PolicyLoop)
        return "" if undisturbed else self.trial.name

    @property
    def key(self) -> Key:
        """Equal for the same trouble in another run, whatever the pods and nodes are called."""
        return self.kind, self.workload, self.trial.kind

    def fails(self, *, strict: bool) -> bool:
        """Whether it makes the exit code 1."""
        known = self.novelty is not None and self.novelty.state == "known"
        return (strict or not self.warning) and not known


def label_of(obj: Obj) -> str:
    """How results name an object: "shop/deployment/web"."""
    return Ref.to(obj).label
