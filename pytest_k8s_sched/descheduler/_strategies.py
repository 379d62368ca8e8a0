"""The descheduler's plugins. Arguments are its own, in snake case, with values as in YAML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

Nested = Mapping[str, Any] | None
Names = Sequence[str] | None


class Plugin:
    """A plugin of the descheduler. Its fields are its arguments, in snake case."""

    _point: ClassVar[str]


@dataclass(frozen=True, kw_only=True)
class DefaultEvictor(Plugin):
    """Says which pods may be evicted at all."""

    _point = "filter"
    node_selector: str | None = None
    label_selector: Nested = None
    priority_threshold: Nested = None
    node_fit: bool | None = None
    min_replicas: int | None = None
    min_pod_age: str | None = None
    no_eviction_policy: str | None = None
    pod_protections: Nested = None
    namespace_label_selector: Nested = None
    # What pod_protections has replaced since 0.34.
    evict_local_storage_pods: bool | None = None
    evict_daemon_set_pods: bool | None = None
    evict_system_critical_pods: bool | None = None
    evict_failed_bare_pods: bool | None = None
    ignore_pvc_pods: bool | None = None
    ignore_pods_without_pdb: bool | None = None


@dataclass(frozen=True, kw_only=True)
class RemoveDuplicates(Plugin):
    """Evicts replicas that crowd one node."""

    _point = "balance"
    namespaces: Nested = None
    exclude_owner_kinds: Names = None


@dataclass(frozen=True, kw_only=True)
class _ByUtilization(Plugin):
    """The arguments that the two strategies on node utilization share."""

    _point = "balance"
    thresholds: Mapping[str, float]
    number_of_nodes: int | None = None
    evictable_namespaces: Nested = None


@dataclass(frozen=True, kw_only=True)
class LowNodeUtilization(_ByUtilization):
    """Evicts from busy nodes, if there are idle ones."""

    target_thresholds: Mapping[str, float]
    use_deviation_thresholds: bool | None = None
    eviction_limits: Nested = None
    metrics_utilization: Nested = None


@dataclass(frozen=True, kw_only=True)
class HighNodeUtilization(_ByUtilization):
    """Evicts from idle nodes, so that their pods are packed onto others."""

    eviction_modes: Names = None


@dataclass(frozen=True, kw_only=True)
class _Selective(Plugin):
    """The arguments of a strategy that selects pods by namespace and label."""

    _point = "deschedule"
    namespaces: Nested = None
    label_selector: Nested = None


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingTopologySpreadConstraint(_Selective):
    """Evicts the fewest pods that bring a skew back within maxSkew."""

    _point = "balance"
    constraints: Names = None
    topology_balance_node_fit: bool | None = None


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingNodeAffinity(_Selective):
    """Evicts pods whose node affinity another node now serves better."""

    node_affinity_type: Sequence[str] = ("requiredDuringSchedulingIgnoredDuringExecution",)


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingNodeTaints(_Selective):
    """Evicts pods that do not tolerate a NoSchedule taint of their node."""

    include_prefer_no_schedule: bool | None = None
    excluded_taints: Names = None
    included_taints: Names = None


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingInterPodAntiAffinity(_Selective):
    """Evicts pods that are beside a pod which their anti-affinity rules out."""


@dataclass(frozen=True, kw_only=True)
class RemovePodsHavingTooManyRestarts(_Selective):
    """Evicts pods whose containers have restarted that often."""

    pod_restart_threshold: int
    including_init_containers: bool | None = None
    states: Names = None


@dataclass(frozen=True, kw_only=True)
class PodLifeTime(_Selective):
    """Evicts pods above an age."""

    max_pod_life_time_seconds: int | None = None  # required before 0.35.1
    states: Names = None
    including_init_containers: bool | None = None
    including_ephemeral_containers: bool | None = None
    owner_kinds: Nested = None
    conditions: Sequence[Mapping[str, Any]] | None = None
    exit_codes: Sequence[int] | None = None


@dataclass(frozen=True, kw_only=True)
class RemoveFailedPods(_Selective):
    """Evicts pods that have failed."""

    exclude_owner_kinds: Names = None
    min_pod_lifetime_seconds: int | None = None  # the descheduler's default is an hour
    reasons: Names = None
    exit_codes: Sequence[int] | None = None
    including_init_containers: bool | None = None


_ALL: list[type[Plugin]] = [
    RemoveDuplicates,
    *_ByUtilization.__subclasses__(),
    *_Selective.__subclasses__(),
]
STRATEGIES = {each.__name__: each for each in _ALL}
