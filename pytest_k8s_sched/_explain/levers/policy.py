"""Levers for a descheduler policy that evicts the same workload for ever."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._model.labels import HOSTNAME
from ..._model.podspec import PREFERRED, REQUIRED
from ..._objects import Obj, dig
from ..proposals import APPEND, POLICY, Edit, Ref
from ..subject import Subject
from .placement import hard_spread
from .resources import PACKS, scoring
from .spreading import WAITS
from .table import Levers, setting, trade_off

DUPLICATES, HIGH, LOW = "RemoveDuplicates", "HighNodeUtilization", "LowNodeUtilization"
TOPOLOGY = "RemovePodsViolatingTopologySpreadConstraint"
AFFINITY, TAINTS = "RemovePodsViolatingNodeAffinity", "RemovePodsViolatingNodeTaints"
# The argument and value with which a strategy heeds no preference.
_HARD_RULES_ONLY: dict[str, tuple[str, object]] = {
    TOPOLOGY: ("constraints", ["DoNotSchedule"]),
    AFFINITY: ("nodeAffinityType", [REQUIRED]),
    TAINTS: ("includePreferNoSchedule", None),
}


@dataclass(frozen=True)
class EvictionCycle:
    """A strategy that keeps evicting pods of a workload, and what stands against it."""

    subject: Subject  # the pod that was placed last
    strategy: str
    profile: str
    target_thresholds: Obj  # percentages by resource, unless they are relative to the average
    rivals: Sequence[str]  # other strategies that evict the same pods
    key: str = HOSTNAME  # the topology over which the strategy wants them spread
    winner: str = ""  # the scheduler's plugin whose score brings the pod back, if one does
    fits_elsewhere: bool = True

    def edit(self, plugin: str, *path: str, to: object) -> Edit:
        """A change to the arguments of a plugin in the strategy's profile."""
        return Edit(Ref(POLICY, "", self.profile), (plugin, *path), to)


def _settings(loop: EvictionCycle) -> Levers:
    if not loop.fits_elsewhere:
        price = "A pod that fits on no other node then stays where it is."
        yield setting(price, loop.edit("DefaultEvictor", "nodeFit", to=True))
    elif loop.strategy == HIGH:
        yield setting(PACKS, scoring(loop.subject, "MostAllocated"))
    if loop.strategy == LOW and loop.winner == "NodeResourcesFit":
        price = "The scheduler then no longer packs pods."
        yield setting(price, scoring(loop.subject, "LeastAllocated"))
    if loop.strategy in (DUPLICATES, TOPOLOGY) and loop.winner:
        yield setting(WAITS, *hard_spread(loop.subject, loop.key))


def _raised_thresholds(loop: EvictionCycle) -> Iterator[Edit]:
    for resource, target in loop.target_thresholds.items():
        fullest = max(used.fraction(resource) for used in loop.subject.state.usage.values())
        if target < (percent := math.ceil(100 * fullest)) <= 100:
            yield loop.edit(LOW, "targetThresholds", resource, to=percent)


def loops(loop: EvictionCycle) -> Levers:
    """The strategy evicts pods, and the scheduler puts them back."""
    subject, strategy = loop.subject, loop.strategy
    yield from _settings(loop)
    if loop.rivals:
        yield trade_off(
            "The policy no longer does that strategy's work.", loop.edit(strategy, to=None)
        )
    if strategy in _HARD_RULES_ONLY:
        argument, value = _HARD_RULES_ONLY[strategy]
        price = "The policy no longer moves pods for a mere preference."
        yield trade_off(price, loop.edit(strategy, argument, to=value))
    yield trade_off("The policy leaves nodes as full as they are now.", *_raised_thresholds(loop))
    kind = {"NodeAffinity": "nodeAffinity", "InterPodAffinity": "podAffinity"}.get(loop.winner, "")
    if dig(subject.written, "affinity", kind, PREFERRED):
        price = "The pods no longer prefer those nodes."
        yield trade_off(price, subject.edit("affinity", kind, PREFERRED, to=None))
    for key, value in list(subject.own_labels.items())[:1]:
        rule = {"key": key, "operator": "NotIn", "values": [value]}
        spared = loop.edit("DefaultEvictor", "labelSelector", "matchExpressions", APPEND, to=rule)
        yield trade_off("No strategy of that profile moves these pods any more.", spared)
