"""What one loop of cluster-autoscaler has found. Only its log says why it does not act."""

import re
from dataclasses import dataclass
from enum import Enum, auto


class KeepReason(Enum):
    """The kinds of reason for which it keeps a node."""

    MINIMUM = auto()  # of its pool
    DISABLED = auto()  # by an annotation of the node
    BUSY = auto()
    NO_ROOM = auto()  # for its pods elsewhere
    PDB = auto()
    POD = auto()  # one that it will not evict, whatever the PDBs say
    HALTED = auto()  # too many nodes are not Ready


@dataclass(frozen=True)
class Kept:
    """Why it keeps a node. `pod` is the namespace and name of a pod that its PDB holds."""

    reason: KeepReason
    text: str
    pod: str = ""

    @property
    def is_for_pods(self) -> bool:
        """Whether it would have gone on to look for room elsewhere, but for certain pods."""
        return self.reason in (KeepReason.PDB, KeepReason.POD)


_PREFIX = "cluster-autoscaler.kubernetes.io"
_BLOCKED = r"[Nn]ode (?P<node>\S+) cannot be removed: "
# The first pattern that a line matches counts. Its groups fill in our text.
_KEPT = (
    (
        r"Skipping (?P<node>\S+) from delete consideration - the node is marked as no scale down",
        KeepReason.DISABLED,
        f"it has the annotation {_PREFIX}/scale-down-disabled",
    ),
    (
        r"Node (?P<node>\S+) unremovable: (?P<resource>\S+) requested \((?P<share>\d+(\.\d)?)",
        KeepReason.BUSY,
        "its pods request {share}% of its {resource}, above the utilization threshold of 50%",
    ),
    (
        r"[Nn]ode (?P<node>\S+) is not suitable for removal",
        KeepReason.NO_ROOM,
        "there is no room for its pods on the other nodes",
    ),
    (
        _BLOCKED + r"not enough pod disruption budget to move (?P<pod>\S+)",
        KeepReason.PDB,
        "a PodDisruptionBudget allows no disruption of {pod}",
    ),
    (
        _BLOCKED + r"pod annotated as not safe to evict present: (?P<name>\S+)",
        KeepReason.POD,
        f'{{name}} has the annotation {_PREFIX}/safe-to-evict: "false"',
    ),
    (
        _BLOCKED + r"pod with local storage present: (?P<name>\S+)",
        KeepReason.POD,
        "{name} has local storage: an emptyDir or hostPath volume",
    ),
    (
        _BLOCKED + r"(?P<name>\S+) is not replicated",
        KeepReason.POD,
        "{name} has no controller that the autoscaler knows",
    ),
    (
        _BLOCKED + r".* kube-system pod present: (?P<name>\S+)",
        KeepReason.POD,
        "{name} runs in kube-system, and has no PodDisruptionBudget",
    ),
    (_BLOCKED + r"(?P<said>.*)", KeepReason.POD, "{said}"),
)
_UNNEEDED = r"[Nn]ode (\S+) may be removed"
# The filter's reasons stand in brackets from 1.33 on.
_REJECTED = (
    r"Pod (\S+) can't be scheduled on (\S+), predicate checking error: "
    r".*?(?:predicateReasons=\[|; reasons: )(.*?)(?:\]\)$|\]?; debugInfo=)"
)
_TOO_NEW = r"Pod (\S+) is \S+ seconds old, too new"
_HALTED = "Cluster is not ready for autoscaling"
HALTED = Kept(KeepReason.HALTED, "the autoscaler has stopped, because too many nodes are not Ready")


class Loop:
    """What it has said in one loop, from its log at verbosity 4."""

    def __init__(self, log: str) -> None:
        self.is_halted = _HALTED in log
        # It got as far as judging the nodes, or said why it will not.
        self.is_complete = self.is_halted or "Calculating unneeded nodes" in log
        self.unneeded: set[str] = set(re.findall(_UNNEEDED, log))
        self.delayed: set[str] = set(re.findall(_TOO_NEW, log))  # Pending pods that are too new
        self.kept: dict[str, Kept] = {}
        for pattern, reason, text in _KEPT:
            for found in re.finditer(pattern, log):
                parts = found.groupdict()
                kept = Kept(reason, text.format_map(parts), parts.get("pod", ""))
                self.kept.setdefault(parts["node"], kept)
        # Why a new node would not take a pod, by the pod's namespace and name, and then by node
        # group. It asks for only one of the pods of a controller that are alike.
        self.rejected: dict[str, dict[str, str]] = {}
        for pod, group, why in re.findall(_REJECTED, log, re.MULTILINE):
            self.rejected.setdefault(pod, {})[group] = why
