"""What a cause is worked out from: the cluster as it stands, and two things that it can be asked."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

from .._model.controllers import WorkloadState, replicas_of
from .._model.pods import is_finished, node_of
from .._model.podspec import template_of
from .._model.resources.requests import Usage, usage
from .._objects import Obj, controller_of, dig, grouped, labels_of, name_of, namespace_of, uid_of
from .proposals import Edit, Ref


@dataclass(frozen=True)
class Answer:
    passed: int | None  # how many nodes; None if the scheduler could not be asked
    words: str  # its verdict, or why not


class Oracle(Protocol):
    watched: bool  # users' own code may be counting pods
    schedulers: list[str]  # the names that are known to be served
    foreign: list[str]  # the extenders and plugins that we know of, and cannot see into

    def objects(self, kind: str, namespace: str = "") -> list[Obj]:
        """Empty where the kind is not served, or may not be read."""

    def passes(self, spec: Obj, like: Obj | None) -> Answer:
        """How the scheduler's filters treat these parts of a pod spec, up to pod affinity.

        With `like`, the question has that pod's namespace and labels.
        """


@dataclass
class Ground:
    nodes: dict[str, Obj]
    pods: list[Obj]
    workloads: list[WorkloadState]
    minor: int
    oracle: Oracle
    drill: bool = False  # the nodes that are away were sent away, to see what comes of it
    _read: dict[tuple[str, str], dict[str, Obj]] = field(default_factory=dict)

    @cached_property
    def usage(self) -> dict[str, Usage]:
        return usage(self.nodes.values(), self.pods, self.minor)

    @cached_property
    def placed(self) -> list[Obj]:
        return [pod for pod in self.pods if node_of(pod) in self.nodes and not is_finished(pod)]

    @cached_property
    def pods_by_node(self) -> dict[str, list[Obj]]:
        held = grouped(self.placed, node_of)
        return {name: held.get(name, []) for name in self.nodes}

    @cached_property
    def _family_by_pod(self) -> dict[str, WorkloadState]:
        return {uid_of(pod): workload for workload in self.workloads for pod in workload.pods}

    def family_of(self, pod: Obj) -> WorkloadState:
        return self._family_by_pod.get(uid_of(pod)) or WorkloadState(pod, [pod])

    def named(self, kind: str, namespace: str = "") -> dict[str, Obj]:
        if (kind, namespace) not in self._read:
            found = self.oracle.objects(kind, namespace)
            self._read[kind, namespace] = {name_of(obj): obj for obj in found}
        return self._read[kind, namespace]

    def domain(self, node: str | None, key: str) -> str | None:
        return labels_of(self.nodes.get(node or "", {})).get(key)

    def values(self, key: str, nodes: Iterable[str]) -> list[str]:
        return sorted({value for name in nodes if (value := self.domain(name, key)) is not None})

    def supposing(self, pods: Iterable[Obj]) -> "Ground":
        return replace(self, pods=list(pods))

    def subject(self, pod: Obj) -> "Subject":
        return Subject(self, self.family_of(pod), pod)


@dataclass(frozen=True)
class Subject:
    """A pod, and the object in which a person would change it."""

    ground: Ground
    workload: WorkloadState
    pod: Obj

    @classmethod
    def of_template(cls, ground: Ground, workload: WorkloadState) -> "Subject":
        """For a controller that may have no pod."""
        template = template_of(workload.owner) or {}
        metadata = {"uid": "", "namespace": namespace_of(workload.owner)}
        metadata |= {"name": name_of(workload.owner), "labels": labels_of(template)}  # type: ignore[dict-item]
        spec = deepcopy(template["spec"])
        for container in (*spec["containers"], *(spec.get("initContainers") or ())):
            if limits := dig(container, "resources", "limits"):  # as the server does for a pod
                container["resources"]["requests"] = limits | (
                    dig(container, "resources", "requests") or {}
                )
        return cls(ground, workload, {"metadata": metadata, "spec": spec})

    @property
    def spec(self) -> Obj:
        return self.pod["spec"]  # type: ignore[no-any-return]

    @property
    def namespace(self) -> str:
        return namespace_of(self.pod)

    @property
    def ref(self) -> Ref:
        return Ref.to(self.workload.owner)

    @property
    def written(self) -> Obj:
        """The spec before admission and controllers added to it."""
        return (template_of(self.workload.owner) or self.pod)["spec"]  # type: ignore[no-any-return]

    @property
    def replicas(self) -> int | None:
        """None for what is not scaled by a number."""
        owner = self.workload.owner
        return replicas_of(owner) if "replicas" in owner["spec"] else None

    @property
    def running(self) -> list[Obj]:
        return [pod for pod in self.workload.active if node_of(pod)]

    @property
    def missing(self) -> int:
        """How many pods still need a node, this one at least."""
        return max(max(len(self.workload.active), self.replicas or 0) - len(self.running), 1)

    @property
    def is_rolling(self) -> bool:
        return any(controller_of(p) != controller_of(self.pod) for p in self.running)

    def on(self, ground: Ground) -> "Subject":
        return replace(self, ground=ground)

    def with_spec(self, spec: Obj) -> "Subject":
        return replace(self, pod=self.pod | {"spec": spec})

    def edit(self, *path: str | int, to: Any) -> Edit:
        """Of the pod's spec."""
        root = ("spec",) if self.ref.kind == "Pod" else ("spec", "template", "spec")
        return Edit(self.ref, (*root, *path), to)

    def scaled(self, replicas: int) -> Edit:
        return Edit(self.ref, ("spec", "replicas"), replicas)
