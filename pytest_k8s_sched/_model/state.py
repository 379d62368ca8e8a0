"""A cluster at one moment, as a value. Checks and causes read nothing else."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._objects import Obj, grouped, labels_of, namespace_of, uid_of
from .controllers import WorkloadState
from .labels import selects
from .messages import scheduler_message
from .pdb import covering
from .pods import is_finished, node_of
from .resources.requests import Usage, usage


@dataclass(frozen=True)
class ClusterState:
    """The nodes, pods, workloads and PodDisruptionBudgets of a cluster at one moment.

    Nobody changes the objects in it. Those of other kinds are rarely needed, so `read` fetches
    them on first use, and must give the same answer from then on.
    """

    nodes: Mapping[str, Obj]  # by name, and sorted
    pods: Sequence[Obj]
    workloads: Sequence[WorkloadState]
    minor: int  # the version of Kubernetes
    pdbs: Sequence[Obj] = ()
    # By UID: a scheduler message that is newer than the pod's own, and why the API server
    # refuses what a workload's controller would create next.
    messages: Mapping[str, str] = field(default_factory=dict)
    refusals: Mapping[str, str] = field(default_factory=dict)
    in_trial: bool = False  # nodes are down or cordoned on purpose, so their return is no cure
    read: Callable[[str, str], Mapping[str, Obj]] = lambda kind, namespace: {}

    @cached_property
    def usage(self) -> dict[str, Usage]:
        """What each node offers, and what its pods request."""
        return usage(self.nodes.values(), self.pods, self.minor)

    @cached_property
    def placed(self) -> list[Obj]:
        """The pods that take up room on a node."""
        return [pod for pod in self.pods if node_of(pod) in self.nodes and not is_finished(pod)]

    @cached_property
    def pods_by_node(self) -> dict[str, list[Obj]]:
        """The placed pods of every node."""
        held = grouped(self.placed, node_of)
        return {name: held.get(name, []) for name in self.nodes}

    @cached_property
    def _workload_by_pod(self) -> dict[str, WorkloadState]:
        return {uid_of(pod): workload for workload in self.workloads for pod in workload.pods}

    @cached_property
    def _pods_by_label(self) -> dict[tuple[str, ...], list[Obj]]:
        index = defaultdict(list)
        for pod in self.pods:
            for label in ((), *labels_of(pod).items()):
                index[namespace_of(pod), *label].append(pod)
        return index

    def workload_of(self, pod: Obj) -> WorkloadState:
        """The workload that the pod belongs to. A pod without a controller is its own."""
        return self._workload_by_pod.get(uid_of(pod)) or WorkloadState(pod, [pod])

    def selected(self, namespace: str, selector: Obj | None) -> list[Obj]:
        """The pods of that namespace that a label selector matches."""
        labels = ((selector or {}).get("matchLabels") or {}).items()
        lists = (self._pods_by_label.get((namespace, *label), []) for label in ((), *labels))
        return [pod for pod in min(lists, key=len) if selects(selector, labels_of(pod))]

    def pdbs_of(self, *pods: Obj) -> list[Obj]:
        """The PodDisruptionBudgets that cover any of these pods."""
        return covering(self.pdbs, *pods)

    def covered_by(self, pdb: Obj) -> list[Obj]:
        """The pods that a PodDisruptionBudget covers, finished ones too."""
        return self.selected(namespace_of(pdb), pdb["spec"].get("selector"))

    def message_for(self, pod: Obj) -> str:
        """The scheduler's latest message about the pod, or nothing."""
        return self.messages.get(uid_of(pod)) or scheduler_message(pod) or ""

    def named(self, kind: str, namespace: str = "") -> Mapping[str, Obj]:
        """The objects of another kind by name, or by namespace/name if those of all namespaces."""
        return self.read(kind, namespace)

    def domain(self, node: str | None, key: str) -> str | None:
        """A node's value of a topology label."""
        return labels_of(self.nodes.get(node or "", {})).get(key)

    def domains(self, key: str, nodes: Iterable[str]) -> list[str]:
        """The values that these nodes have for a topology label."""
        return sorted({value for name in nodes if (value := self.domain(name, key)) is not None})

    def with_pods(self, pods: Iterable[Obj]) -> "ClusterState":
        """The same cluster, supposing that it had these pods."""
        return replace(self, pods=list(pods))
