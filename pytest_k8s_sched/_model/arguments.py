"""The keyword arguments of the builders. Type checkers and the builders read the same classes."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict

Fields = Mapping[str, Any]  # as in YAML


class Named(Protocol):
    """A Node."""

    name: str


class Conveniences(TypedDict, total=False):
    """The arguments that are no field of a PodSpec."""

    requests: Mapping[str, str | float] | None
    limits: Mapping[str, str | float] | None
    labels: Mapping[str, str | None] | None
    annotations: Mapping[str, str | None] | None
    image: str | None
    command: Sequence[str] | None
    ports: Sequence[Fields] | None
    node: Named | str | None
    devices: Mapping[str, int] | None
    linger: bool
    ready_after: float | None


class PodArguments(Conveniences, total=False):
    """What every builder takes. None leaves a field out."""

    active_deadline_seconds: int | None
    affinity: Fields | None
    automount_service_account_token: bool | None
    containers: Sequence[Fields]
    dns_config: Fields | None
    dns_policy: str | None
    enable_service_links: bool | None
    host_aliases: Sequence[Fields] | None
    host_ipc: bool | None
    host_network: bool | None
    host_pid: bool | None
    host_users: bool | None
    hostname: str | None
    hostname_override: str | None
    image_pull_secrets: Sequence[Fields] | None
    init_containers: Sequence[Fields] | None
    node_name: str | None
    node_selector: Mapping[str, str] | None
    os: Fields | None
    overhead: Fields | None
    preemption_policy: str | None
    priority: int | None
    priority_class_name: str | None
    readiness_gates: Sequence[Fields] | None
    resource_claims: Sequence[Fields] | None
    resources: Fields | None
    restart_policy: str | None
    runtime_class_name: str | None
    scheduler_name: str | None
    scheduling_gates: Sequence[Fields] | None
    security_context: Fields | None
    service_account: str | None
    service_account_name: str | None
    set_hostname_as_fqdn: bool | None
    share_process_namespace: bool | None
    subdomain: str | None
    termination_grace_period_seconds: int | None
    tolerations: str | Sequence[str | Fields] | None
    topology_spread_constraints: Sequence[Fields] | None
    volumes: Sequence[Fields] | None


class ReplicaArguments(PodArguments, total=False):
    """For a ReplicaSet or a ReplicationController."""

    min_ready_seconds: int | None


class RolloutArguments(ReplicaArguments, total=False):
    """For a DaemonSet, and for whatever else rolls its pods."""

    strategy: Fields | None
    revision_history_limit: int | None


class DeploymentArguments(RolloutArguments, total=False):
    """For a Deployment."""

    paused: bool | None
    progress_deadline_seconds: int | None


class StatefulSetArguments(RolloutArguments, total=False):
    """For a StatefulSet."""

    pod_management_policy: str | None
    volume_claim_templates: Sequence[Fields] | None


class JobArguments(PodArguments, total=False):
    """For a Job. Here `active_deadline_seconds` is the Job's own."""

    backoff_limit: int | None
    completion_mode: str | None
    completions: int | None
    parallelism: int | None
    pod_failure_policy: Fields | None
    pod_replacement_policy: str | None
    suspend: bool | None
    ttl_seconds_after_finished: int | None


def _own(arguments: Any) -> frozenset[str]:
    return frozenset(arguments.__optional_keys__) - PodArguments.__optional_keys__


# The arguments that go into the spec of each kind of controller, and not into its pod template.
CONTROLLER_FIELDS = {
    "ReplicaSet": _own(ReplicaArguments),
    "ReplicationController": _own(ReplicaArguments),
    "DaemonSet": _own(RolloutArguments),
    "Deployment": _own(DeploymentArguments),
    "StatefulSet": _own(StatefulSetArguments),
    "Job": _own(JobArguments) | {"active_deadline_seconds"},
}
