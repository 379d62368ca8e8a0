"""What a step of a trial did, which is all that the checks know of trials."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Literal

from ..._objects import Obj


@dataclass(frozen=True)
class Disruption:
    """What was done to the twin, and what was seen while it lasted. Workloads go by `label_of`."""

    # What the lost nodes had in common: a topology key and its value, or "" and a label selector.
    key: str = ""
    place: str = ""
    # "drains" if nodes were drained one after the other, and so had nothing in common.
    by: Literal["place", "drains"] = "place"
    silent: Set[str] = frozenset()  # the nodes that went silent, and still show their pods
    cordoned: Set[str] = frozenset()  # the drained nodes that stay, and should stay empty
    restarted: Set[str] = frozenset()  # the workloads that were rolled
    permanent: bool = False  # no node will return, so nothing excuses a shortage
    # Further steps follow before all pods are Ready. The last step answers for all their moments.
    goes_on: bool = False
    blocked: Sequence[Obj] = ()  # the pods that a drain could not evict
    held: Set[str] = frozenset()  # the nodes that cluster-autoscaler keeps for certain pods
    forced: Sequence[Obj] = ()  # blocked pods of earlier steps, which were deleted all the same
    preempted: Sequence[Obj] = ()  # as they were last seen
