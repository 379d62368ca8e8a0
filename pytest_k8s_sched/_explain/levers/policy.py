"""Levers for a descheduler policy that evicts the same workload for ever."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..._model.labels import HOSTNAME
from ..._model.podspec import PREFERRED
from ..._objects import Obj, dig
from ..proposals import APPEND, POLICY, Cost, Edit, Ref
from ..subject import Subject
from .resources import PACKS, scoring
from .spreading import WAITS, hard_spread
from .table import Changes, Fault

DUPLICATES, HIGH, LOW = "RemoveDuplicates", "HighNodeUtilization", "LowNodeUtilization"
TOPOLOGY = "RemovePodsViolatingTopologySpreadConstraint"
AFFINITY, TAINTS = "RemovePodsViolatingNodeAffinity", "RemovePodsViolatingNodeTaints"


@dataclass(frozen=True)
class EvictionCycle:
    """A strategy that keeps evicting pods of a workload, and what stands against it."""

    subject: Subject  # the pod that was placed last
    strategy: str
    profile: str
    arguments: Obj
    rivals: Sequence[str]  # other strategies that evict the same pods
    key: str = HOSTNAME  # the topology over which the strategy wants them spread
    winner: str = ""  # the scheduler's plugin whose score brings the pod back, if one does
    fits_elsewhere: bool = True

    def edit(self, plugin: str, *path: str, to: object) -> Edit:
        """A change to the arguments of a plugin in the strategy's profile."""
        return Edit(Ref(POLICY, "", self.profile), (plugin, *path), to)


LOOP = Fault[[EvictionCycle]]()


@LOOP.lever(Cost.SETTING, "A pod that fits on no other node then stays where it is.")
def _node_fit(loop: EvictionCycle) -> Changes:
    if not loop.fits_elsewhere:
        yield loop.edit("DefaultEvictor", "nodeFit", to=True)


@LOOP.lever(Cost.SETTING, PACKS)
def _most_allocated(loop: EvictionCycle) -> Changes:
    if loop.strategy == HIGH and loop.fits_elsewhere:
        yield scoring(loop.subject, "MostAllocated")


@LOOP.lever(Cost.SETTING, "The scheduler then no longer packs pods.")
def _least_allocated(loop: EvictionCycle) -> Changes:
    if loop.strategy == LOW and loop.winner == "NodeResourcesFit":
        yield scoring(loop.subject, "LeastAllocated")


@LOOP.lever(Cost.SETTING, WAITS)
def _same_aim(loop: EvictionCycle) -> Changes:
    if loop.strategy in (DUPLICATES, TOPOLOGY) and loop.winner:
        yield from hard_spread(loop.subject, loop.key)


@LOOP.lever(Cost.TRADE_OFF, "The policy no longer does that strategy's work.")
def _one_strategy(loop: EvictionCycle) -> Changes:
    if loop.rivals:
        yield loop.edit(loop.strategy, to=None)


@LOOP.lever(Cost.TRADE_OFF, "The policy no longer moves pods for a mere preference.")
def _hard_rules_only(loop: EvictionCycle) -> Changes:
    if loop.strategy == TOPOLOGY:
        yield loop.edit(TOPOLOGY, "constraints", to=["DoNotSchedule"])
    elif loop.strategy == AFFINITY:
        required = PREFERRED.replace("preferred", "required")
        yield loop.edit(AFFINITY, "nodeAffinityType", to=[required])
    elif loop.strategy == TAINTS:
        yield loop.edit(TAINTS, "includePreferNoSchedule", to=None)


@LOOP.lever(Cost.TRADE_OFF, "The policy leaves nodes as full as they are now.")
def _target_thresholds(loop: EvictionCycle) -> Changes:
    targets = loop.arguments.get("targetThresholds") or {}
    for resource in () if loop.arguments.get("useDeviationThresholds") else targets:
        fullest = max(used.fraction(resource) for used in loop.subject.state.usage.values())
        if targets[resource] < (percent := math.ceil(100 * fullest)) <= 100:
            yield loop.edit(LOW, "targetThresholds", resource, to=percent)


@LOOP.lever(Cost.TRADE_OFF, "The pods no longer prefer those nodes.")
def _no_preference(loop: EvictionCycle) -> Changes:
    kind = {"NodeAffinity": "nodeAffinity", "InterPodAffinity": "podAffinity"}.get(loop.winner, "")
    if dig(loop.subject.written, "affinity", kind, PREFERRED):
        yield loop.subject.edit("affinity", kind, PREFERRED, to=None)


@LOOP.lever(Cost.TRADE_OFF, "No strategy of that profile moves these pods any more.")
def _spare_the_workload(loop: EvictionCycle) -> Changes:
    for key, value in list(loop.subject.own_labels.items())[:1]:
        rule = {"key": key, "operator": "NotIn", "values": [value]}
        yield loop.edit("DefaultEvictor", "labelSelector", "matchExpressions", APPEND, to=rule)
