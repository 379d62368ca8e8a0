"""Descheduler policies, what a pass returns, and independent bounds to check it against."""

from .._errors import EvictionLoop
from .._model.feasibility import feasible_nodes
from ._bounds import allowed_duplicates, fewest_evictions
from ._driver import Descheduler
from ._log import Eviction, Refusal, Run
from ._policy import Policy, SoftTopologyAndDuplicates
from ._strategies import (
    DefaultEvictor,
    HighNodeUtilization,
    LowNodeUtilization,
    PodLifeTime,
    RemoveDuplicates,
    RemoveFailedPods,
    RemovePodsHavingTooManyRestarts,
    RemovePodsViolatingInterPodAntiAffinity,
    RemovePodsViolatingNodeAffinity,
    RemovePodsViolatingNodeTaints,
    RemovePodsViolatingTopologySpreadConstraint,
)

__all__ = [
    "DefaultEvictor",
    "Descheduler",
    "Eviction",
    "EvictionLoop",
    "HighNodeUtilization",
    "LowNodeUtilization",
    "PodLifeTime",
    "Policy",
    "Refusal",
    "RemoveDuplicates",
    "RemoveFailedPods",
    "RemovePodsHavingTooManyRestarts",
    "RemovePodsViolatingInterPodAntiAffinity",
    "RemovePodsViolatingNodeAffinity",
    "RemovePodsViolatingNodeTaints",
    "RemovePodsViolatingTopologySpreadConstraint",
    "Run",
    "SoftTopologyAndDuplicates",
    "allowed_duplicates",
    "feasible_nodes",
    "fewest_evictions",
]
