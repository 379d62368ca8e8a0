"""A namespace of the test's own, and the things that it can make there."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from os import PathLike
from typing import Any, Unpack

from .._actions.launch import is_namespaced, launch
from .._actions.placement import launch_placed, prepare_for
from .._actions.pools import apply_nodes
from .._documents.shapes import checked
from .._documents.sources import Document, Source, read
from .._errors import InputError
from .._kube import kinds
from .._kube.kinds import Kind
from .._model import builder
from .._model.arguments import (
    DeploymentArguments,
    JobArguments,
    PodArguments,
    ReplicaArguments,
    RolloutArguments,
    StatefulSetArguments,
)
from .._model.controllers import SCALABLE, selector_of
from .._model.exported import creatable
from .._model.podspec import template_of
from .._objects import (
    Obj,
    api_group_of,
    controller_of,
    dig,
    labels_of,
    name_of,
    namespace_of,
    some,
    suffix,
    title_of,
)
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.events import events
from .._sync.evictions import EvictedPod, evictions, no_evictions
from .._sync.preemptions import Preemption, preemptions
from .._sync.settling import await_budgets
from .._waits.blocks import Block
from .._waits.objects import wait_for
from .pod import Pod
from .workload import Workload

_SHORT = {
    "po": "pod",
    "deploy": "deployment",
    "rs": "replicaset",
    "rc": "replicationcontroller",
    "sts": "statefulset",
    "ds": "daemonset",
}
Placement = Mapping[Any, int]


class Namespace:
    """A namespace that belongs to the test. All that is in it goes when the scope ends."""

    def __init__(self, scope: Scope, name: str) -> None:
        self._scope = scope
        self.name: str = name
        self._homes: dict[tuple[str, str, str], Document] = {}  # where applied objects came from

    def __repr__(self) -> str:
        return f"<Namespace {self.name}>"

    def _template(self, name: str, arguments: Mapping[str, Any]) -> Obj:
        view, wanted = self._scope.view, str(arguments.get("priority_class_name"))
        if wanted in view.renamed and not view.api.find(kinds.PRIORITY_CLASS.path(name=wanted)):
            raise InputError(
                f"priority_class({wanted!r}, ...) named the class {view.renamed[wanted]}, so that "
                "tests cannot clash. Give priority_class_name the name that it returned."
            )
        privileged = self.name in self._scope.view.privileged
        template = builder.template(name, arguments, self._scope.settings, privileged=privileged)
        prepare_for(self._scope, self.name, arguments)
        return template

    def _create(self, kind: Kind, name: str, spec: Obj) -> None:
        metadata = {"name": name, "namespace": self.name}
        launch(self._scope, [Document({**kind.header, "metadata": metadata, "spec": spec}, "")])

    def pod(self, name: str, **arguments: Unpack[PodArguments]) -> Workload:
        """Create a pod that no controller owns."""
        pod = builder.pod(self.name, name, self._template(name, arguments))
        return Workload(self._scope, name, self.name, launch(self._scope, [Document(pod, "")]))

    def _controller(
        self,
        kind: Kind,
        name: str,
        arguments: Mapping[str, Any],
        replicas: int | None = None,
        placement: Placement | None = None,
    ) -> Workload:
        if replicas is None and kind.name in SCALABLE:
            replicas = sum(placement.values()) if placement else 1
        fields, rest = builder.split(kind.name, arguments)
        owner = builder.controller(kind, self.name, name, replicas, self._template(name, rest))
        owner["spec"] |= {key: value for key, value in fields.items() if value is not None}
        if placement:
            created = launch_placed(self._scope, owner, placement)
        else:
            created = launch(self._scope, [Document(owner, "")])
        return Workload(self._scope, name, self.name, created)

    def replica_set(
        self,
        name: str,
        replicas: int | None = None,
        *,
        placement: Placement | None = None,
        **arguments: Unpack[ReplicaArguments],
    ) -> Workload:
        """Create a ReplicaSet. `placement` says how many of its first pods each node gets."""
        return self._controller(kinds.REPLICA_SET, name, arguments, replicas, placement)

    def deployment(
        self,
        name: str,
        replicas: int | None = None,
        *,
        placement: Placement | None = None,
        **arguments: Unpack[DeploymentArguments],
    ) -> Workload:
        """Create a Deployment. `placement` says how many of its first pods each node gets."""
        return self._controller(kinds.DEPLOYMENT, name, arguments, replicas, placement)

    def replication_controller(
        self,
        name: str,
        replicas: int | None = None,
        *,
        placement: Placement | None = None,
        **arguments: Unpack[ReplicaArguments],
    ) -> Workload:
        """Create a ReplicationController. `placement` is as for a ReplicaSet."""
        return self._controller(kinds.REPLICATION_CONTROLLER, name, arguments, replicas, placement)

    def stateful_set(
        self, name: str, replicas: int = 1, **arguments: Unpack[StatefulSetArguments]
    ) -> Workload:
        """Create a StatefulSet. `strategy` is its updateStrategy."""
        return self._controller(kinds.STATEFUL_SET, name, arguments, replicas)

    def daemon_set(self, name: str, **arguments: Unpack[RolloutArguments]) -> Workload:
        """Create a DaemonSet. `strategy` is its updateStrategy."""
        return self._controller(kinds.DAEMON_SET, name, arguments)

    def job(self, name: str, **arguments: Unpack[JobArguments]) -> Workload:
        """Create a Job. Its pods run until their `command` ends, or `succeed()` or `fail()`."""
        return self._controller(kinds.JOB, name, {"restart_policy": "Never", **arguments})

    def disruption_budget(
        self,
        workload: Workload,
        min_available: int | str | None = None,
        max_unavailable: int | str | None = None,
        **fields: Any,
    ) -> str:
        """Create a PodDisruptionBudget over the workload. Returns its name once its status is true.

        `fields` are those of its spec, in snake case.
        """
        if (min_available is None) == (max_unavailable is None):
            raise InputError("disruption_budget() takes one of min_available and max_unavailable")
        if not isinstance(workload, Workload):
            raise TypeError(f"expected a workload, not {workload!r}")
        if workload._namespace != self.name:
            raise InputError(f"{workload} is in {workload._namespace}, and not in {self.name}")
        view, owner = self._scope.view, workload._only_owner("disruption_budget")
        fields |= {"min_available": min_available, "max_unavailable": max_unavailable}
        spec = {builder.camel(name): value for name, value in fields.items() if value is not None}
        spec.setdefault("selector", selector_of(owner) or {"matchLabels": labels_of(owner)})
        name = name_of(owner)
        if view.cache[kinds.BUDGET].get(name, self.name):
            name += f"-{suffix()}"
        self._create(kinds.BUDGET, name, spec)
        await_consequences(view)
        await_budgets(view)
        return name

    def service(self, name: str, selector: Mapping[str, str]) -> None:
        """A headless Service, which makes the scheduler spread the pods that it selects."""
        self._create(kinds.SERVICE, name, {"selector": dict(selector), "clusterIP": "None"})

    def apply(self, source: Source) -> Workload:
        """Create or update the objects of a file, folder, YAML text, dict or list, in here."""
        documents = [checked(document) for document in read(source)]
        if not documents:
            what = source if isinstance(source, PathLike) else "The input"
            raise InputError(f"{what} holds no objects.")
        if nodes := [d for d in documents if kinds.NODE.matches(d.data)]:
            apply_nodes(self._scope, nodes)
        created = launch(self._scope, list(self._moved_here(documents)))
        name = some((name_of(obj) for obj in created if template_of(obj)), 3)
        return Workload(self._scope, name or "the applied objects", self.name, created)

    def _moved_here(self, documents: list[Document]) -> Iterator[Document]:
        """What to create of a manifest, with this namespace in place of its own."""
        objects = [document.data for document in documents]
        given = {(obj["kind"], name_of(obj)) for obj in objects}
        moved = {"default", *map(namespace_of, objects)}
        definitions = list(filter(kinds.DEFINITION.matches, objects))
        for document in documents:
            if kinds.NAMESPACE.matches(document.data) or kinds.NODE.matches(document.data):
                continue
            owner = controller_of(document.data)
            if (owner.get("kind"), owner.get("name")) in given:
                continue  # its owner makes it anew
            obj = creatable(document.data)
            if namespaced := is_namespaced(self._scope, document, definitions):
                self._require_distinct(document)
            obj["metadata"]["namespace"] = self.name if namespaced else None
            for reference in (*(obj.get("subjects") or ()), dig(obj, "spec", "claimRef")):
                if isinstance(reference, dict) and reference.get("namespace") in moved:
                    reference["namespace"] = self.name
            yield Document(obj, document.origin)

    def _require_distinct(self, document: Document) -> None:
        obj = document.data
        if not name_of(obj) or namespace_of(obj) in ("", self.name):
            return
        first = self._homes.setdefault((api_group_of(obj), obj["kind"], name_of(obj)), document)
        if namespace_of(first.data) != namespace_of(obj):
            raise document.error(
                f"{title_of(obj)} of the namespace {namespace_of(obj)} would replace the one of "
                f"{namespace_of(first.data)} ({first.origin}), because apply() moves both here. "
                "Apply each to its own cluster.namespace(), or rename one"
            )

    def workload(self, reference: str) -> Workload:
        """An existing workload, named as for kubectl: "deployment/web"."""
        word, _, name = reference.partition("/")
        view, word = self._scope.view, word.lower().partition(".")[0]
        view.sync()
        for kind in (kinds.POD, *kinds.CONTROLLERS):
            is_kind = _SHORT.get(word, word) in (kind.name.lower(), kind.plural)
            if is_kind and (owner := view.cache[kind].get(name, self.name)):
                return Workload(self._scope, name, self.name, [owner])
        present = some((title_of(state.owner) for state in view.workloads(self.name)), 10)
        raise InputError(f"{self.name} has no workload {reference!r}. It has: {present or 'none'}")

    def pods(self) -> list[Pod]:
        """All its pods, terminating and finished ones too, sorted by name."""
        await_consequences(self._scope.view)
        pods = sorted(self._scope.view.pods(self.name), key=name_of)
        return [Pod(self._scope, pod) for pod in pods]

    def wait_for(
        self,
        reference: str,
        predicate: Callable[[dict[str, Any]], object] = bool,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Wait until "kind/name", or any object of "kind", exists and satisfies the predicate."""
        return wait_for(self._scope, self.name, reference, predicate, timeout)

    def preemptions(self) -> list[Preemption]:
        """Its pods that the scheduler has displaced so far, in that order."""
        await_consequences(self._scope.view)
        return preemptions(self._scope.view, self.name)

    def evictions(self) -> list[EvictedPod]:
        """Its pods that were evicted so far, in that order, each with the reason."""
        await_consequences(self._scope.view)
        return evictions(self._scope.view, self.name)

    def no_evictions(self) -> AbstractContextManager[None]:
        """A block that fails if one of its pods is evicted by anything that is done inside."""
        return Block("no_evictions", no_evictions(self._scope.view, self.name))

    def events(self) -> list[dict[str, Any]]:
        """Its `events.k8s.io/v1` Events, oldest first, with those about what a wait has seen."""
        await_consequences(self._scope.view)
        return events(self._scope.view, self.name)
