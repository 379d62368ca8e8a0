"""Applying manifests through the API server, in an order that is fixed."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..._actions.launch import blamed, fix_scale_down, launch
from ..._documents.sources import Document
from ..._errors import ApiError
from ..._kube import kinds
from ..._kube.transport import PATIENCE
from ..._model.controllers import WorkloadState, asked_replicas, replicas_of
from ..._model.exported import creatable
from ..._model.labels import ASKED_REPLICAS
from ..._model.pods import phase_of
from ..._model.podspec import claims_of, template_of
from ..._objects import Obj, dig, is_terminating, name_of, namespace_of, plural, uid_of
from ..._session.checkpoint import erase
from ..._session.order import start_dispatcher
from ..._session.scope import Scope
from ..._tuning import Ties
from ..findings import Finding, label_of
from ..input.inventory import Draft, Inventory, key_of
from ..input.replicas import worth_trying
from ..problems import NodeNameSkipsBinding
from .admission import leniently, turn_away
from .batches import Batches
from .settler import Settler

GOAL = "the twin to settle"


def _remove(scope: Scope, owners: Iterable[Obj]) -> None:
    """Delete workloads with their pods, which are left to the garbage collector.

    It shares the controllers' caches, so once it has come to a pod, none of them will replace it.
    """
    view, owners = scope.view, list(owners)
    roots, namespaces = set(map(uid_of, owners)), set(map(namespace_of, owners))

    def left() -> list[Obj]:
        caches = view.cache[kinds.POD], view.cache[kinds.JOB]
        found = (obj for cache in caches for name in namespaces for obj in cache.all(name))
        return [obj for obj in found if view.history.descends(obj, roots)]

    def untouched() -> str | None:
        count = sum(not is_terminating(obj) for obj in left())
        return f"{plural(count, 'object')} left" if count else None

    scope.api.each(scope.write.delete, owners)
    view.cache.wait("the garbage collector", untouched, PATIENCE + len(view.pods()) / 20)
    while pods := left():
        erase(scope, pods)
        view.cache.refresh(kinds.POD)


def autoscale(scope: Scope, inventory: Inventory, settle: Settler, to: str) -> None:
    """Bring each autoscaled workload within its range, or with "max" to the top of it."""
    view, controllers = scope.view, {kind.name: kind for kind in kinds.CONTROLLERS}
    ceilings = [pool.ceiling() for pool in inventory.growing]
    for key, (least, most) in inventory.ranges.items():
        kind, namespace, name = key
        owner = view.cache[controllers[kind]].get(name, namespace) if kind in controllers else None
        if not owner or (least and not replicas_of(owner)):  # only KEDA scales up from 0
            continue
        wanted = most if to == "max" else min(max(asked_replicas(owner), least), most)
        size = worth_trying(owner, wanted, [*view.nodes(), *ceilings], view.minor)
        if size != replicas_of(owner):
            fix_scale_down(scope, [owner])
            notes = {"annotations": {ASKED_REPLICAS: str(wanted) if size < wanted else None}}
            with blamed(inventory.manifests.get(key) or inventory.existing[key]):
                scope.write.patch(owner, {"metadata": notes, "spec": {"replicas": size}})
            settle(GOAL, [owner])


@dataclass
class Applier:
    """Applies a draft's manifests, with its hooks and one run of each of its CronJobs."""

    scope: Scope
    draft: Draft
    settle: Settler
    on_passing: Callable[[list[WorkloadState]], None]  # sees hooks and runs before they end

    def apply(self, hpa: str, ties: Ties) -> None:
        """Return once the twin is at rest. A seed shuffles the workloads."""
        made = []
        for phase in self.draft.phases():
            if phase.ends:
                self._run_once(phase.documents)
                continue
            made += self._apply(phase.documents, ties)
            if phase.scales:
                autoscale(self.scope, self.draft, self.settle, hpa)
            self.scope.view.barrier()
            self.settle(GOAL)
            self.settle.grow()
        self._report_unbound_claims(made)

    def _apply(self, documents: Sequence[Document], ties: Ties) -> list[Obj]:
        workloads = [document for document in documents if kinds.makes_pods(document.data)]
        if isinstance(ties, int):
            random.Random(ties).shuffle(workloads)
        # On a real cluster, a node gets its daemons before anything else.
        workloads.sort(key=lambda document: not kinds.DAEMON_SET.matches(document.data))
        self._launch([document for document in documents if not kinds.makes_pods(document.data)])
        if any(kinds.CLAIM.matches(document.data) for document in documents):
            start_dispatcher(self.scope).await_claims()
        return self._launch(workloads)

    def _send(self, document: Document, put: Callable[[bool], Obj]) -> Obj | None:
        """Create the object. If the API server refuses it, the others are still tried."""
        source = self.draft.manifests.get(key_of(document.data), document)
        try:
            return leniently(self.draft, source, put)
        except ApiError as error:
            if error.status not in (400, 403, 422):
                raise
            turn_away(self.draft, source, error)
            return None

    def _launch(self, documents: Sequence[Document]) -> list[Obj]:
        """Pods and Jobs cannot be changed, so one of the same name is removed first."""
        old = (
            self.scope.view.cache[kind].get(name_of(each.data), namespace_of(each.data))
            for each in documents
            for kind in (kinds.POD, kinds.JOB)
            if kind.matches(each.data)
        )
        if present := list(filter(None, old)):
            _remove(self.scope, present)
        bodies = [replace(document, data=creatable(document.data)) for document in documents]
        with Batches(self.scope, partial(self.settle, GOAL)) as batches:
            return launch(self.scope, bodies, through=self._send, starting=batches.add)

    def _run_once(self, documents: Sequence[Document]) -> None:
        if made := self._launch(documents):
            self.settle.grow()
            self.on_passing(self.settle.workloads(made))
            _remove(self.scope, made)
            self.settle(GOAL)
            if self.settle.grower:
                self.settle.grower.give_back(self.settle)

    def _report_unbound_claims(self, owners: Sequence[Obj]) -> None:
        """Report pods whose `nodeName` leaves a WaitForFirstConsumer claim unbound for good.

        Only the scheduler chooses a node for such a claim. A pod that mounts it never starts, which
        is a finding already. This is for pods that only name it.
        """
        api = self.scope.api
        pinned = [obj for obj in owners if dig(template_of(obj), "spec", "nodeName")]
        for workload in self.settle.workloads(pinned):
            running = [pod for pod in workload.active if phase_of(pod) == "Running"]
            for name in claims_of(running[0]) if running else ():
                claim = api.find(kinds.CLAIM.path(namespace_of(workload.owner), name))
                wanted = dig(claim, "spec", "storageClassName")
                if not wanted or dig(claim, "spec", "volumeName"):
                    continue
                mode = dig(api.find(kinds.STORAGE_CLASS.path(name=wanted)), "volumeBindingMode")
                if mode == "WaitForFirstConsumer":
                    problem = NodeNameSkipsBinding(name, wanted, pods=len(running))
                    self.draft.findings.append(Finding(problem, label_of(workload.owner)))
