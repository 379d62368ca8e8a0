"""Emptying a twin, so that the next one needs no new control plane."""

from collections.abc import Collection, Iterable
from functools import partial

from ..._kube import kinds
from ..._kube.api import unless_gone
from ..._kube.transport import PATIENCE
from ..._ledger import admission
from ..._model.builder import probe_pod
from ..._objects import (
    Obj,
    finalizers_of,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    plural,
)
from ..._session.scope import Scope
from ..input.essentials import SHAPES
from ..input.references import SYSTEM_CLASSES

_ATTACHMENT = kinds.Kind("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", False)
# Namespaces stay, because one takes seconds to go, and some cannot.
_SEPARATE = (kinds.NAMESPACE, kinds.NODE, kinds.POD, *kinds.CONTROLLERS)
_BEFORE_VOLUMES = [k for k in SHAPES if k not in (*_SEPARATE, kinds.VOLUME)]


def remove(scope: Scope, objects: Iterable[Obj]) -> None:
    """At once, whatever would hold them."""

    def remove_one(obj: Obj) -> None:
        scope.write.delete(obj, gracePeriodSeconds=0)
        if finalizers_of(obj) or obj["kind"] != kinds.POD.name:
            unless_gone(partial(scope.write.patch, obj, {"metadata": {"finalizers": None}}))

    scope.api.each(remove_one, objects)


def see_pods(scope: Scope) -> None:
    """Like a refresh of the cache, at a cost that does not grow: the watch keeps its order."""
    marker = probe_pod(scope.settings.image, scope.view.helpers, scheduler_name="nobody")
    scope.write.delete(scope.write.create(marker), gracePeriodSeconds=0)
    scope.view.cache.catch_up()


def remove_workloads(scope: Scope, owners: Iterable[Obj]) -> None:
    """Their pods are left to the garbage collector. It shares the controllers' caches, so once
    it has come to a pod, no controller will replace that.
    """
    view, owners = scope.view, list(owners)
    roots = {owner["metadata"]["uid"] for owner in owners}
    namespaces = set(map(namespace_of, owners))

    def left(*wanted: kinds.Kind) -> list[Obj]:
        found = (obj for kind in wanted for n in namespaces for obj in view.cache[kind].all(n))
        return [obj for obj in found if view.history.descends(obj, roots)]

    def untouched() -> str | None:
        count = sum(not is_terminating(obj) for obj in left(kinds.POD, *kinds.CONTROLLERS))
        return f"{plural(count, 'object')} left" if count else None

    patience = PATIENCE + len(view.pods()) / 20
    scope.api.each(scope.write.delete, owners)
    view.cache.wait("the garbage collector", untouched, patience)
    while pods := left(kinds.POD):
        remove(scope, pods)
        view.cache.refresh(kinds.POD)


def clear(scope: Scope, resources: Collection[str] | None = None) -> None:
    """`resources` are the only ones that it may hold, where that is known."""
    view = scope.view

    def loaded(kind: kinds.Kind) -> list[Obj]:
        if resources is not None and kind.resource not in resources:
            return []
        return [
            obj
            for obj in unless_gone(partial(scope.api.items, kind.path())) or ()
            if namespace_of(obj) != view.helpers
            if not (kind is kinds.PRIORITY_CLASS and name_of(obj) in SYSTEM_CLASSES)
            if labels_of(obj).get("component") != "apiserver" or kind is not kinds.SERVICE
        ]

    view.sync()
    while owners := [family.owner for family in view.own_workloads()]:
        remove_workloads(scope, owners)
    found = [obj for objects in scope.api.each(loaded, _BEFORE_VOLUMES) for obj in objects]
    remove(scope, found)
    remove(scope, (o for k in (kinds.VOLUME, _ATTACHMENT, kinds.REVISION) for o in loaded(k)))
    scope.write.restore_nodes()
    scope.failed.clear()
    for obj in filter(kinds.PRIORITY_CLASS.matches, found):
        admission.await_priority_class(scope.api, view.helpers, name_of(obj), None)
    view.cache.refresh(kinds.BUDGET)
    with view.cache.lock:
        view.history.pods.clear()
        view.history.moments.clear()
    view.verified.clear()
    view.read_log = scope.provider.scheduler_log()
