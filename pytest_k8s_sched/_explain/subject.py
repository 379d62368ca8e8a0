"""The pod that a cause is about."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from .._model.controllers import WorkloadState, asked_replicas
from .._model.pods import given_labels, node_of
from .._model.podspec import claims_of, template_of, with_default_requests
from .._model.state import ClusterState
from .._objects import Obj, controller_of, dig, labels_of, name_of, namespace_of, uid_of
from .proposals import Edit, Ref


@dataclass(frozen=True)
class Subject:
    """A pod in a cluster state, with the workload in which a person would change it."""

    state: ClusterState
    workload: WorkloadState
    pod: Obj

    @classmethod
    def of(cls, state: ClusterState, pod: Obj) -> "Subject":
        """A pod that exists."""
        return cls(state, state.workload_of(pod), pod)

    @classmethod
    def of_template(cls, state: ClusterState, workload: WorkloadState) -> "Subject":
        """The pod that a controller would create. It may have none."""
        owner, template = workload.owner, template_of(workload.owner) or {}
        metadata: Obj = {"uid": "", "namespace": namespace_of(owner), "name": name_of(owner)}
        pod = {"metadata": metadata | {"labels": labels_of(template)}, "spec": template["spec"]}
        return cls(state, workload, with_default_requests(pod))

    @property
    def spec(self) -> Obj:
        """The pod's spec."""
        return self.pod["spec"]  # type: ignore[no-any-return]

    @property
    def namespace(self) -> str:
        """The pod's namespace."""
        return namespace_of(self.pod)

    @property
    def ref(self) -> Ref:
        """The object that an edit goes to."""
        return Ref.to(self.workload.owner)

    @property
    def template(self) -> Obj:
        """The pod as it was written, before admission and controllers added to it."""
        return template_of(self.workload.owner) or self.pod

    @property
    def written(self) -> Obj:
        """The spec of the `template`."""
        return self.template["spec"]  # type: ignore[no-any-return]

    @property
    def own_labels(self) -> dict[str, str]:
        """The labels by which its controller selects its pods."""
        return dig(self.workload.owner, "spec", "selector", "matchLabels") or {}

    @property
    def selector(self) -> Obj:
        """A label selector for its pods."""
        return {"matchLabels": self.own_labels or given_labels(self.pod)}

    @property
    def has_state(self) -> bool:
        """Whether one pod cannot stand in for another, as far as the manifest shows."""
        owner = self.workload.owner
        on_host = any("hostPath" in each for each in self.written.get("volumes") or ())
        never_two = dig(owner, "spec", "strategy", "type") == "Recreate"
        return owner["kind"] == "StatefulSet" or bool(claims_of(self.pod)) or on_host or never_two

    @property
    def replicas(self) -> int | None:
        """The workload's replicas. None for what is not scaled by a number."""
        owner = self.workload.owner
        return asked_replicas(owner) if "replicas" in owner["spec"] else None

    @property
    def running(self) -> list[Obj]:
        """The workload's active pods that have a node."""
        return [pod for pod in self.workload.active if node_of(pod)]

    @property
    def missing(self) -> int:
        """How many pods still need a node, this one at least."""
        return max(max(len(self.workload.active), self.replicas or 0) - len(self.running), 1)

    @property
    def is_rolling(self) -> bool:
        """Whether pods of another ReplicaSet still run."""
        return any(controller_of(p) != controller_of(self.pod) for p in self.running)

    def owns(self, pods: Iterable[Obj]) -> bool:
        """Whether these are all pods of its workload."""
        return set(map(uid_of, pods)) <= set(map(uid_of, self.workload.pods))

    def among(self, nodes: Iterable[str]) -> "Subject":
        """The same pod, supposing that the cluster had only these nodes."""
        state = self.state
        return self.on(replace(state, nodes={name: state.nodes[name] for name in nodes}))

    def on(self, state: ClusterState) -> "Subject":
        """The same pod in another cluster state."""
        return replace(self, state=state)

    def with_spec(self, spec: Obj) -> "Subject":
        """The same pod with another spec."""
        return replace(self, pod=self.pod | {"spec": spec})

    def edit(self, *path: str | int, to: Any) -> Edit:
        """A change to the pod's spec, in the object that it comes from."""
        root = ("spec",) if self.ref.kind == "Pod" else ("spec", "template", "spec")
        return Edit(self.ref, (*root, *path), to)

    def set(self, *path: str | int, to: Any) -> Edit:
        """A change to the workload's own spec."""
        return Edit(self.ref, ("spec", *path), to)
