"""What can be wrong, as data. `output/wording.py` has the words, and `cures/causes.py` the causes."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Literal, dataclass_transform

from .._model.scale_down import Hold
from .._model.spread import Spread
from .._objects import Obj


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True, kw_only=True)
class Problem:
    """One thing that is wrong. Users know it by its `kind`, which several classes may share.

    Every subclass is a frozen dataclass too, and needs no decorator.
    """

    kind: ClassVar[str]
    pods: int = 0  # how bad it is: the pods that are missing, held, or beyond the allowed skew
    stalls_rollout: bool = False  # it keeps a rolling restart from ending

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


# A workload lacks pods.


class Shortage(Problem):
    """`pods` of the `wanted` do not run. Of those, `uncreated` wait their turn behind the others."""

    _: KW_ONLY
    wanted: int = 1
    uncreated: int = 0
    ready: int | None = None  # how many are Ready, at the end of a trial


class Unschedulable(Shortage):
    """The scheduler finds no node for pods like `pod`, and says so in `message`."""

    kind = "pending"
    pod: Obj
    message: str
    lacks: Mapping[str, int] = field(default_factory=dict)  # its requests for what has run out


class Gated(Unschedulable):
    """Scheduling gates hold the pods back."""

    kind = "gated"


class PodsRefused(Shortage):
    """The API server refuses what the controller would create, with that message."""

    kind = "refused"
    message: str


class Rejected(Shortage):
    """A kubelet does not admit pods like `pod`."""

    kind = "rejected"
    pod: Obj


class CannotStart(Shortage):
    """Pods like `pod` are bound to a node, and their containers or volumes never come up."""

    kind = "cannot-start"
    pod: Obj
    node_exists: bool


class Stranded(Shortage):
    """Pods are on a node that has gone silent, and nothing replaces them."""

    kind = "stuck"
    because: Literal["no node is Ready", "they tolerate it", "they stay Terminating"]


class ControllerStuck(Shortage):
    """The controller does not get what it wants, for none of the reasons above."""

    kind = "stuck"
    shortfall: str
    terminating: Sequence[str] = ()  # its pods that a snapshot shows stuck Terminating


class NoNode(Problem):
    """A DaemonSet matches no node."""

    kind = "no-node"


# One of its topology spread constraints is violated, or has no effect.


class SpreadProblem(Problem):
    """Something is wrong with the spread constraint at `index` of the workload's newest pod."""

    pod: Obj
    index: int


class Skew(SpreadProblem):
    """The pods are spread less evenly than the constraint allows."""

    kind = "skew"
    spread: Spread


class IdleSelector(SpreadProblem):
    """The constraint's labelSelector matches no pod."""

    kind = "matches-nothing"


class UnknownTopologyKey(SpreadProblem):
    """No node has the constraint's topologyKey."""

    kind = "matches-nothing"


# A disruption costs it pods, or it stops the disruption.


class EvictionRefused(Problem):
    """These PodDisruptionBudgets keep pods like `pod` on a node that is drained."""

    kind = "blocked"
    pod: Obj
    pdbs: Sequence[str]
    overlap: bool


class Preempted(Problem):
    """The scheduler has preempted these pods, which broke those PodDisruptionBudgets."""

    kind = "preempted"
    victims: Sequence[Obj]
    pdbs: Sequence[str] = ()
    replacement: Literal["runs", "has no room", "has no controller"] = "runs"


class TooFewReady(Problem):
    """Only `ready` of the `wanted` pods were Ready for that many seconds, or with None, to the end.

    `by` is what took the others: the `key` and `place` of a `Disruption`, one drain after another,
    its own rollout, or the preemption of the `victims`. With "replicas", it never had enough.
    """

    kind = "degraded"
    key: str = ""
    place: str = ""
    _: KW_ONLY
    ready: int = 0
    wanted: int = 0
    seconds: int | None = None
    by: Literal["place", "drains", "rollout", "preemption", "replicas"] = "place"
    needed: int = 0  # by the PodDisruptionBudget `pdb`, or without one, by its annotation
    annotated: int | str = 0  # that annotation as it is written, which may be a percentage
    pdb: str = ""
    victims: Sequence[Obj] = ()


class Outage(TooFewReady):
    """None of two or more pods was Ready."""

    kind = "outage"


class PodLost(Problem):
    """A pod without a controller is gone."""

    kind = "lost"


class JobFailed(Problem):
    """A Job has failed for good, because its pods were taken away."""

    kind = "job-failed"


class OnlyReplicaAway(Problem):
    """Its single pod is away for that many seconds, until another is Ready."""

    kind = "away"
    seconds: int


class RestartTakesAll(Problem):
    """Its update strategy takes all its pods at once."""

    kind = "away"


class Returns(Problem):
    """Evicted pods come back to the drained node, which their nodeName names."""

    kind = "returns"


class KeepsNode(Problem):
    """A node autoscaler would not remove a node that holds a pod like `pod`, though a drain does."""

    kind = "keeps-node"
    pod: Obj
    reason: Hold
    nodes: Sequence[str] = ()  # those that the real cluster-autoscaler has kept for it


class AutoscalerLoop(Problem):
    """cluster-autoscaler keeps removing nodes, and their pods or the policy bring new ones."""

    kind = "loop"
    removed: Sequence[str]
    with_policy: bool


# Hazards, which hold wherever the pods happened to land


class ToleratesCordon(Problem):
    """Its pods tolerate a cordon, so one that a drain evicts may come back to the same node."""

    kind = "returns"


class OtherPlatform(Problem):
    """Nothing keeps its pods off nodes whose label `key`, an OS or architecture, is not `own`."""

    kind = "platform"
    key: str
    own: str
    others: Sequence[str]


class VolumeMayStay(Problem):
    """A rollout keeps the old pod, whose node holds that ReadWriteOnce PVC, until the new one runs."""

    kind = "cannot-start"
    claim: str


class DaemonKeptOff(Problem):
    """A DaemonSet has no pod on these nodes, because its toleration just misses their taint."""

    kind = "no-node"
    nodes: Sequence[str]


# The descheduler's policy


class PolicyLoop(Problem):
    """After that many passes, the policy still evicts pods of these workloads."""

    kind = "loop"
    passes: int
    workloads: Sequence[str]
    # The nodes that the last passes evicted from, by workload and strategy.
    evicted: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    policy: Obj = field(default_factory=dict)
    # The nodes that cluster-autoscaler has removed, if the policy had settled before that.
    removed: Sequence[str] = ()


class DoubtfulThreshold(Problem):
    """A percentage of the policy looks like a fraction. `remark` is the policy validator's."""

    kind = "threshold"
    remark: str


# The input alone shows these.


class Missing(Problem):
    """An object names a `what` that the input lacks. A snapshot makes it `certain` that none exists.

    `what` is a kind, or "scheduler". A StorageClass without a name is the default one.
    """

    kind = "missing"
    what: str
    name: str
    nearest: str | None = None
    certain: bool = False
    others: Sequence[str] = ()  # further workloads that miss it, if it is only a warning


class AppliedLater(Problem):
    """Its pods need that object, which Helm, or else Argo CD, applies only once they have run."""

    kind = "missing"
    what: str
    namespace: str
    name: str
    argo: bool
    ahead: Mapping[str, str | None]  # the annotations with which it would come first


class UndercutsAutoscaler(Problem):
    """Its manifest states fewer `replicas` than the `least` of that autoscaler."""

    kind = "undercut"
    replicas: int
    least: int
    autoscaler: str


class RepeatedKey(Problem):
    """A mapping has that key twice, with different values."""

    kind = "unused"
    key: str


class NodeNameSkipsBinding(Problem):
    """Its pods bypass the scheduler, so nothing chooses a node for that WaitForFirstConsumer PVC."""

    kind = "cannot-start"
    claim: str
    storage_class: str


class ObjectRefused(Problem):
    """Admission refuses the object itself, with that message."""

    kind = "refused"
    message: str


class Invalid(Problem):
    """An object would not pass validation. A warning if the twin only stands in for it."""

    kind = "invalid"
    message: str


class UnknownFields(Problem):
    """It has fields that this Kubernetes does not know. If not `dropped`, they get it refused."""

    kind = "unknown-field"
    names: Sequence[str]
    dropped: bool = True


class GatesLifted(Problem):
    """It was tried without these scheduling gates."""

    kind = "gated"
    gates: Sequence[str]


class Paused(Problem):
    """It is paused or suspended, so it makes no pods."""

    kind = "paused"
    suspended: bool = False


class PdbMatchesNothing(Problem):
    """A PodDisruptionBudget with that selector covers no pod of the input."""

    kind = "matches-nothing"
    selector: str


class VersionMismatch(Problem):
    """A snapshot of the minor version `snapshot` runs on the version `twin`."""

    kind = "version"
    snapshot: int
    twin: str


class Duplicate(Problem):
    """An object is given twice, and replaces the one at `origin`."""

    kind = "unused"
    origin: str


class WrongCount(Problem):
    """A snapshot does not hold as many objects as it states."""

    kind = "unused"
    stated: object
    found: int


class NoEffect(Problem):
    """These arguments of the command had no effect."""

    kind = "unused"
    arguments: Sequence[str]
    because: Literal["it is empty", "the input has Nodes", "nothing is autoscaled"]


class NothingToTry(Problem):
    """The input holds no workload."""

    kind = "nothing"
