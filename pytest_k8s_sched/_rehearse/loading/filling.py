"""From an inventory to a twin at rest, in an order that is the same in every run."""

import random
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from ..._actions.launch import blamed, launch
from ..._documents.sources import Document
from ..._errors import ApiError, InputError
from ..._kube import kinds
from ..._model.controllers import WorkloadState, replicas_of
from ..._model.exported import creatable, is_exported
from ..._model.labels import ZONE
from ..._model.messages import unknown_fields
from ..._objects import Obj, dig, name_of, namespace_of
from ..._providers.embedded import node_specs
from ..._session.scope import Scope
from ..findings import Finding, label_of
from ..input import ownership
from ..input.adaptation import adapt
from ..input.catalog import is_built_in
from ..input.inventory import Inventory, key_of
from ..input.versions import mismatches
from ..input.workloads import stands_for_custom
from ..problems import Invalid, ObjectRefused, UnknownFields
from .clearing import remove_workloads
from .loader import Loader, leniently
from .settler import Settler

_GOAL = "the twin to settle"


@dataclass(frozen=True)
class Setup:
    """How an input becomes a twin."""

    workers: node_specs.Workers | None = None  # if the input has no nodes; default: the scope's
    zones: Sequence[str] = ("a", "b", "c")
    hpa: str = "min"
    shuffle: int | None = None  # a seed for the order of workloads, in place of the input's


def _needs_volume(obj: Obj) -> bool:
    unbound = obj["kind"] == kinds.CLAIM.name and not dig(obj, "spec", "volumeName")
    return unbound or bool(dig(obj, "spec", "volumeClaimTemplates") and not is_exported(obj))


def nodes_of(
    inventory: Inventory, setup: Setup, version: str, size: node_specs.Workers
) -> list[Document]:
    if (nodes := inventory.of(kinds.NODE)) or inventory.pools:
        return nodes
    for node, zone in zip(node_specs.workers(version, size), cycle(setup.zones)):
        node["metadata"]["labels"][ZONE] = zone
        nodes.append(Document(node, ""))
    return nodes


@dataclass
class Filling:
    scope: Scope
    inventory: Inventory
    setup: Setup
    settle: Settler
    # Sees hooks and CronJobs' runs before they end.
    on_passing: Callable[[list[WorkloadState]], None] = lambda families: None

    def _put(self, document: Document, put: Callable[[bool], Obj]) -> Obj | None:
        """A refusal costs only this object."""
        source = self.inventory.manifests.get(key_of(document.data), document)
        try:
            return leniently(self.inventory, source, put)
        except ApiError as error:
            if error.status in (400, 422) and stands_for_custom(document.data):
                what = "custom resources that make no valid Deployment"
                self.inventory.leave(what, f"{label_of(document.data)} ({error})")
                return None
            if error.status != 403:
                raise
            cause = str(error).removeprefix(f"{document.origin}: ").removesuffix(" (HTTP 403)")
            pods = replicas_of(source.data) if kinds.makes_pods(source.data) else 0
            self.inventory.findings.append(
                Finding(ObjectRefused(cause, pods=pods), label_of(document.data))
            )
            return None

    def _validate(self, document: Document) -> None:
        """The server never gets an autoscaler or a CronJob, so would miss `minReplica: 6`."""
        obj, view = document.data, self.scope.view
        if is_exported(obj) or not is_built_in(obj):
            return
        body = creatable(obj) | {"metadata": {"name": name_of(obj)}}
        try:
            path = view.api.kind_of(obj).path(view.helpers)
            view.api.dry_run("POST", path, body, {"fieldValidation": "Strict"})
        except (ApiError, InputError) as error:
            if isinstance(error, ApiError) and error.status not in (400, 422):
                raise
            names = unknown_fields(str(error))
            self.inventory.warn(
                UnknownFields(names, dropped=False) if names else Invalid(str(error)), obj
            )

    def _launch(self, documents: Sequence[Document]) -> list[Obj]:
        bodies = [replace(document, data=creatable(document.data)) for document in documents]
        return launch(
            self.scope, bodies, through=self._put, started=lambda obj: self.settle(_GOAL, [obj])
        )

    def _make_way(self, documents: Sequence[Document]) -> None:
        """Pods and Jobs cannot be changed, so whoever installs one again replaces it."""
        cache = self.scope.view.cache
        old = (
            cache[kind].get(name_of(each.data), namespace_of(each.data))
            for each in documents
            for kind in (kinds.POD, kinds.JOB)
            if kind.matches(each.data)
        )
        if present := list(filter(None, old)):
            remove_workloads(self.scope, present)

    def _pass(self, groups: list[list[Document]]) -> None:
        for group in groups:
            self._make_way(group)
            if made := self._launch(group):
                self.on_passing(self.settle.workloads(made))
                remove_workloads(self.scope, made)
                self.settle(_GOAL)

    def autoscale(self) -> None:
        for (kind, namespace, name), (least, most) in self.inventory.ranges.items():
            found = (k for k in kinds.CONTROLLERS if k.name == kind)
            owners = (self.scope.view.cache[k].get(name, namespace) for k in found)
            if not (owner := next(owners, None)) or not replicas_of(owner):
                continue
            size = most if self.setup.hpa == "max" else min(max(replicas_of(owner), least), most)
            if size != replicas_of(owner):
                self.scope.view.barrier()
                with blamed(
                    self.inventory.manifests.get(key_of(owner))
                    or self.inventory.existing[key_of(owner)]
                ):
                    self.scope.write.patch(owner, {"spec": {"replicas": size}})
                self.settle(_GOAL, [owner])

    def _apply(self) -> None:
        for document in self.inventory.replaced:
            self._validate(document)
        documents = list(self.inventory.manifests.values())
        workloads = [document for document in documents if kinds.makes_pods(document.data)]
        if self.setup.shuffle is not None:
            random.Random(self.setup.shuffle).shuffle(workloads)
        # On a real cluster, a node gets its daemons before anything else.
        workloads.sort(key=lambda document: not kinds.DAEMON_SET.matches(document.data))
        self._launch([document for document in documents if not kinds.makes_pods(document.data)])
        if any(kinds.CLAIM.matches(document.data) for document in documents):
            self.settle.await_claims()
        self._pass(self.inventory.before)
        self._make_way(workloads)
        self._launch(workloads)
        self.autoscale()
        self.scope.view.barrier()
        self.settle(_GOAL)
        self._pass(self.inventory.after)

    def run(self) -> None:
        self.scope.take_no_time()
        self.inventory.findings += mismatches(self.inventory, self.scope.view.version)
        scope, inventory = self.scope, self.inventory
        version, size = scope.view.version, self.setup.workers or scope.workers
        ownership.reconcile(inventory)
        adapt(inventory, version, size, scope.provider.profiles)
        nodes = nodes_of(inventory, self.setup, version, size)
        if inventory.skipped:
            listed = ", ".join(
                f"{count} {kind}" for kind, count in sorted(inventory.skipped.items())
            )
            inventory.notes.append(f"skipped, as they have no bearing on scheduling: {listed}")
        if any(map(_needs_volume, inventory.everything())):
            inventory.notes.append(
                "claims without a volume get a stand-in, tied to a zone or node as their class would"
            )
        scope.view.history.note("change", f"loaded a twin of {len(nodes)} nodes")
        with warnings.catch_warnings(action="ignore"):  # the inventory has its own
            loader = Loader(scope, inventory)
            loader.namespaces()
            loader.standing(nodes)
            self.settle(_GOAL)
            self._apply()
