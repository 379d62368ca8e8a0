"""Removing pods, namespaces and other objects, and seeing them gone."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial

import orjson

from .._errors import ApiError, WaitTimeout
from .._kube import kinds
from .._kube.api import METADATA_ONLY, unless_gone
from .._kube.connection import Connection
from .._kube.kinds import NAMESPACE, NODE, POD, Kind
from .._kube.transport import PATIENCE, Query
from .._model.labels import CREATED_BY
from .._model.nodes import is_simulated
from .._model.pods import describe, node_of
from .._model.podspec import template_of
from .._objects import (
    Obj,
    controller_of,
    finalizers_of,
    grouped,
    is_terminating,
    labels_of,
    namespace_of,
    plural,
    revision_of,
    some,
    title_of,
    uid_of,
)

_LIMIT = 120
# The control plane lifts these itself, once it has removed a disk, a load balancer or dependents.
_SYSTEM_FINALIZERS = {
    *("foregroundDeletion", "orphan", "customresourcecleanup.apiextensions.k8s.io"),
    *("kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"),
    *("service.kubernetes.io/load-balancer-cleanup", "resource.kubernetes.io/delete-protection"),
}
# Kinds that lead to no objects other than each other.
SELF_CONTAINED = {
    *(POD, kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER, kinds.BUDGET),
    *(kinds.SERVICE_ACCOUNT, kinds.CONFIG_MAP, kinds.ROLE_BINDING, kinds.LIMIT_RANGE),
}


def selector(mark: str) -> Query:
    """The query for what the scope with that mark has created. Without a mark, for everything."""
    return {"labelSelector": f"{CREATED_BY}={mark}"} if mark else {}


def _is_held(obj: Obj) -> bool:
    return bool(set(finalizers_of(obj)) - _SYSTEM_FINALIZERS)


def _names(objects: Iterable[Obj]) -> str | None:
    return some(f"{title_of(o)} {finalizers_of(o) or ''}".strip() for o in objects) or None


class Remover:
    """Deletes objects, and returns only once they are gone."""

    def __init__(self, connection: Connection, finalizer_seconds: float) -> None:
        """A finalizer gets that long to be lifted by its owner. Then we lift it."""
        self._api, self._cache = connection.api, connection.cache
        self._finalizer_seconds = finalizer_seconds

    def _delete_all(
        self, kind: Kind, namespace: str, mark: str = "", patience: float = PATIENCE, **options: int
    ) -> list[Obj]:
        """Returns the metadata of what was there."""
        body = {"propagationPolicy": "Background", **options}
        reply = self._api.call(
            "DELETE", kind.path(namespace), body, selector(mark), METADATA_ONLY, patience=patience
        )
        return [item | kind.header for item in orjson.loads(reply).get("items") or ()]

    def _release(self, obj: Obj) -> None:
        def change(newest: Obj) -> Obj | None:
            kept = [each for each in finalizers_of(newest) if each in _SYSTEM_FINALIZERS]
            needed = uid_of(newest) == uid_of(obj) and kept != finalizers_of(newest)
            return {"metadata": {"finalizers": kept or None}} if needed else None

        unless_gone(lambda: self._api.modify(obj, change))

    def _see_gone(self, objects: Iterable[Obj]) -> None:
        """Wait for deleted objects that still stand, and lift the finalizers that hold them."""
        places = grouped(objects, lambda obj: self._api.kind_of(obj).path(namespace_of(obj)))
        for path, group in places.items():
            with self._cache.following(path) as live:
                self._outwait(live.all, group)

    def _lift(self, listed: Callable[[], list[Obj]], held: dict[str, Obj]) -> None:
        def waiting() -> str | None:
            return _names(o for o in listed() if uid_of(o) in held and _is_held(o))

        if held and self._finalizer_seconds:
            with suppress(WaitTimeout):
                self._cache.wait("finalizers", waiting, self._finalizer_seconds)
        self._api.each(self._release, held.values())

    def _outwait(self, listed: Callable[[], list[Obj]], objects: Iterable[Obj]) -> None:
        uids = set(map(uid_of, objects))

        def left() -> list[Obj]:
            return [obj for obj in listed() if uid_of(obj) in uids]

        self._lift(listed, {uid_of(obj): obj for obj in left() if _is_held(obj)})
        forced: set[str] = set()

        def stranded() -> list[Obj]:
            return [pod for pod in self._stranded(left()) if uid_of(pod) not in forced]

        def force(pod: Obj) -> None:
            self._api.delete(self._api.path_of(pod), gracePeriodSeconds=0)

        def staying() -> str | None:
            return None if stranded() else _names(left())

        while True:
            self._cache.wait("the test's objects to go", staying, _LIMIT)
            if not (pods := stranded()) and not left():
                return
            forced.update(map(uid_of, pods))
            self._api.each(force, pods)

    def _stranded(self, owners: list[Obj]) -> list[Obj]:
        """Their pods that a simulated kubelet may never finish: it is silent, or they linger."""
        owners = [each for each in owners if "foregroundDeletion" in finalizers_of(each)]
        uids, places = set(map(uid_of, owners)), set(map(namespace_of, owners))

        def owned(kind: Kind) -> list[Obj]:
            near = (obj for place in places for obj in self._cache[kind].all(place))
            return [obj for obj in near if controller_of(obj).get("uid") in uids]

        for kind in kinds.CONTROLLERS:  # such as a Deployment's ReplicaSets
            uids.update(map(uid_of, owned(kind)))
        homes = ((pod, self._cache[NODE].get(node_of(pod) or "")) for pod in owned(POD))
        return [pod for pod, node in homes if is_terminating(pod) and node and is_simulated(node)]

    def _pods(self, namespace: str, mark: str) -> list[Obj]:
        pods = self._cache[POD].all(namespace)
        return [pod for pod in pods if labels_of(pod).get(CREATED_BY) == mark] if mark else pods

    def _remove_present_pods(self, namespace: str, mark: str) -> None:
        """Return once they are gone, or one turns up that this round has not dealt with."""
        watch, present = self._cache[POD], partial(self._pods, namespace, mark)
        # The API server cuts a request off after a minute, and the next one carries on from there.
        patience = PATIENCE + len(present()) / 20
        deleted = self._api.slowly(
            partial(self._delete_all, POD, namespace, mark, patience, **self._grace()),
            lambda: f"deleting the pods in {namespace}: {len(present())} are left",
        )
        held = {uid_of(pod): pod for pod in deleted if finalizers_of(pod)}
        self._lift(watch.all, held)
        seen, newest = set(map(uid_of, deleted)), max(map(revision_of, deleted), default=0)

        def is_missed(pod: Obj) -> bool:
            return uid_of(pod) not in (held if finalizers_of(pod) else seen)

        def left() -> str | None:
            if watch.revision < newest:
                return "the watch on pods trails the API server"
            pods = present()
            if not pods or any(map(is_missed, pods)):
                return None
            return f"{plural(len(pods), 'pod')} left: {some(map(describe, pods[:3]))}"

        self._cache.wait(f"the pods in {namespace} to go", left, _LIMIT)

    def _grace(self) -> Obj:
        # A real kubelet confirms that the containers have stopped and freed their ports.
        return {"gracePeriodSeconds": int(not all(map(is_simulated, self._cache[NODE].all())))}

    def pods(self, namespace: str, mark: str = "") -> None:
        """Remove the pods in a namespace: all, or those that the scope with that mark created."""
        self._remove_present_pods(namespace, mark)  # even if the cache has none yet
        while self._pods(namespace, mark):
            self._remove_present_pods(namespace, mark)

    def contents(self, namespace: str, held: Collection[Kind] | None) -> bool:
        """Delete these kinds there, or every kind. False if we were not allowed to."""
        if held is None:
            held = [kind for kind in self._api.served() if kind.namespaced]
        controllers = {kind for kind in kinds.CONTROLLERS if self._cache[kind].all(namespace)}

        def clear(kind: Kind) -> list[Obj] | None:
            try:
                return self._delete_all(kind, namespace)
            except ApiError as error:
                if error.status not in (403, 404, 405):
                    raise
                return [] if error.status == 404 else None

        found = self._api.each(clear, {*held} - {POD, *kinds.CONTROLLERS} | controllers)
        self._see_gone(obj for objects in found for obj in objects or () if finalizers_of(obj))
        return None not in found

    def finalize(self, name: str) -> None:
        """Finish a closed, empty namespace.

        The namespace controller would spend a hundred requests on it, in a later test's time.
        """
        path = NAMESPACE.path(name=name, subresource="finalize")
        unless_gone(lambda: self._api.write("PUT", path, {"metadata": {"name": name}}))

    def objects(self, objects: Sequence[Obj]) -> None:
        """Remove these very objects, and the pods that they own."""
        api = self._api

        def remove(obj: Obj) -> bool:
            options: Obj = {"preconditions": {"uid": uid_of(obj)}}
            if POD.matches(obj):
                options |= self._grace()
            elif kinds.makes_pods(obj) or template_of(obj):
                options["propagationPolicy"] = "Foreground"
            reply = api.delete(api.path_of(obj), **options)
            return bool(reply and is_terminating(reply))

        definitions = filter(kinds.DEFINITION.matches, objects)
        if instances := [obj for each in definitions for obj in self._instances(each)]:
            self.objects(instances)  # a definition waits for them, and so for their finalizers
        staying = api.each(remove, objects)
        self._see_gone(obj for obj, stays in zip(objects, staying, strict=True) if stays)
        for kind in (POD, NODE):  # so that the next read finds them gone
            if gone := list(filter(kind.matches, objects)):
                self._outwait(self._cache[kind].all, gone)

    def _instances(self, definition: Obj) -> list[Obj]:
        """The objects of the kind that a CustomResourceDefinition defines."""
        spec, names = definition["spec"], definition["spec"]["names"]
        for version in (each["name"] for each in spec["versions"] if each["served"]):
            kind = Kind(f"{spec['group']}/{version}", names["kind"], names["plural"])
            return unless_gone(partial(self._api.items, kind.path())) or []
        return []
