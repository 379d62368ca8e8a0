"""The descheduler's plugins. Arguments are its own, in snake case, with values as in YAML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

Nested = Mapping[str, Any] | None
Names = Sequence[str] | None


class Plugin:
    _point: ClassVar[str]


@dataclass(frozen=True, kw_only=True)
class DefaultEvictor(Plugin):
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
    _point = "balance"
    namespaces: Nested = None
    exclude_owner_kinds: Names = None


@dataclass(frozen=True, kw_only=True)
class _Utilization(Plugin):
    _point = "balance"
    thresholds: Mapping[str, float]
    number_of_nodes: int | None = None
    evictable_namespaces: Nested = None


@dataclass(frozen=True, kw_only=True)
class LowNodeUtilization(_Utilization):
    target_thresholds: Mapping[str, float]
    use_deviation_thresholds: bool | None = None
    eviction_limits: Nested = None
    metrics_utilization: Nested = None


@dataclass(frozen=True, kw_only=True)
class HighNodeUtilization(_Utilization):
    eviction_modes: Names = None


@dataclass(frozen=True, kw_only=True)
class _Selective(Plugin):
    _point = "deschedule"
    namespaces: Nested = None
    label_selector: Nested = None


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingTopologySpreadConstraint(_Selective):
    _point = "balance"
    constraints: Names = None
    topology_balance_node_fit: bool | None = None


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingNodeAffinity(_Selective):
    node_affinity_type: Sequence[str] = ("requiredDuringSchedulingIgnoredDuringExecution",)


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingNodeTaints(_Selective):
    include_prefer_no_schedule: bool | None = None
    excluded_taints: Names = None
    included_taints: Names = None


@dataclass(frozen=True, kw_only=True)
class RemovePodsViolatingInterPodAntiAffinity(_Selective):
    pass


@dataclass(frozen=True, kw_only=True)
class RemovePodsHavingTooManyRestarts(_Selective):
    pod_restart_threshold: int
    including_init_containers: bool | None = None
    states: Names = None


@dataclass(frozen=True, kw_only=True)
class PodLifeTime(_Selective):
    max_pod_life_time_seconds: int | None = None  # required before 0.35.1
    states: Names = None
    including_init_containers: bool | None = None
    including_ephemeral_containers: bool | None = None
    owner_kinds: Nested = None
    conditions: Sequence[Mapping[str, Any]] | None = None
    exit_codes: Sequence[int] | None = None


@dataclass(frozen=True, kw_only=True)
class RemoveFailedPods(_Selective):
    exclude_owner_kinds: Names = None
    min_pod_lifetime_seconds: int | None = None  # the descheduler's default is an hour
    reasons: Names = None
    exit_codes: Sequence[int] | None = None
    including_init_containers: bool | None = None


_ALL: list[type[Plugin]] = [
    RemoveDuplicates,
    *_Utilization.__subclasses__(),
    *_Selective.__subclasses__(),
]
STRATEGIES = {each.__name__: each for each in _ALL}
