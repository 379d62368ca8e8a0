"""What a step of a trial did, which is all that the checks know of trials."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from ..._objects import Obj


@dataclass(frozen=True)
class Disruption:
    """What was done to the twin, and what was seen while it lasted. Workloads go by `label_of`."""

    # What the lost nodes had in common: a topology key and its value, or "" and a label selector.
    key: str = ""
    place: str = ""
    emptied: Set[str] = frozenset()  # the nodes whose pods had to go
    silent: Set[str] = frozenset()  # those of them that went silent, and still show their pods
    cordoned: Set[str] = frozenset()  # those of them that stay, and should stay empty
    restarted: Set[str] = frozenset()  # the workloads that were rolled
    permanent: bool = False  # no node will return, so no PodDisruptionBudget excuses a shortage
    # The fewest pods that served at any moment, for workloads whose pods did not all go at once.
    fewest: Mapping[str, int] = field(default_factory=dict)
    blocked: Sequence[Obj] = ()  # the pods that a drain could not evict
    preempted: Sequence[Obj] = ()  # as they were last seen
