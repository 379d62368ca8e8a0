"""Removing pods, namespaces and other objects, and seeing them gone."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import orjson

from .._errors import ApiError
from .._kube import kinds
from .._kube.api import METADATA_ONLY, unless_gone
from .._kube.connection import Connection
from .._kube.kinds import NAMESPACE, NODE, POD, Kind
from .._kube.transport import PATIENCE, retrying
from .._model.builder import probe_pod
from .._model.labels import CREATED_BY
from .._model.nodes import is_simulated
from .._model.pods import describe
from .._objects import (
    Obj,
    finalizers_of,
    is_terminating,
    plural,
    revision_of,
    some,
    title_of,
    uid_of,
)

_LIMIT = 120
_SYSTEM_FINALIZERS = ("foregroundDeletion", "customresourcecleanup.apiextensions.k8s.io")
# Kinds that lead to no objects other than each other.
SELF_CONTAINED = {
    *(POD, kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER, kinds.BUDGET),
    *(kinds.SERVICE_ACCOUNT, kinds.CONFIG_MAP, kinds.ROLE_BINDING, kinds.LIMIT_RANGE),
}


def _delete_all(
    connection: Connection,
    kind: Kind,
    namespace: str,
    patience: float = PATIENCE,
    **options: object,
) -> bytes:
    """The reply lists the metadata of what was there."""
    body = {"propagationPolicy": "Background", **options}
    path = kind.path(namespace)
    return connection.api.call("DELETE", path, body, headers=METADATA_ONLY, patience=patience)


def _release(connection: Connection, obj: Obj) -> None:
    unless_gone(lambda: connection.api.patch(obj, {"metadata": {"finalizers": None}}))


def _remove_present_pods(connection: Connection, namespace: str, grace: int) -> None:
    """Return once they are gone, or one turns up that this round has not dealt with."""
    watch = connection.cache[POD]
    # The API server cuts a request off after a minute, and the next one carries on from there.
    patience = PATIENCE + len(watch.all(namespace)) / 20
    reply = connection.api.slowly(
        partial(_delete_all, connection, POD, namespace, patience, gracePeriodSeconds=grace),
        lambda: f"deleting the pods in {namespace}: {len(watch.all(namespace))} are left",
    )
    deleted = [item | POD.header for item in orjson.loads(reply).get("items") or ()]
    connection.api.each(partial(_release, connection), filter(finalizers_of, deleted))
    released = {uid_of(pod): bool(finalizers_of(pod)) for pod in deleted}
    newest = max(map(revision_of, deleted), default=0)

    def is_missed(pod: Obj) -> bool:
        return uid_of(pod) not in released or (
            bool(finalizers_of(pod)) and not released[uid_of(pod)]
        )

    def left() -> str | None:
        if watch.revision < newest:
            return "the watch on pods trails the API server"
        pods = watch.all(namespace)
        if not pods or any(map(is_missed, pods)):
            return None
        return f"{plural(len(pods), 'pod')} left: {some(map(describe, pods[:3]))}"

    connection.cache.wait(f"the pods in {namespace} to go", left, _LIMIT)


def remove_pods(connection: Connection, namespace: str) -> None:
    # A real kubelet confirms that the containers have stopped and freed their ports.
    grace = 0 if all(map(is_simulated, connection.cache[NODE].all())) else 1
    _remove_present_pods(connection, namespace, grace)
    while connection.cache[POD].all(namespace):
        _remove_present_pods(connection, namespace, grace)


def close_namespace(connection: Connection, name: str) -> None:
    """Return once the namespace refuses new pods, so that controllers cannot replace any."""

    def refuse() -> None:
        try:
            connection.api.write("POST", POD.path(name), probe_pod("-"), {"dryRun": "All"})
        except ApiError:
            return
        raise TimeoutError(f"the namespace {name} still accepts pods")

    connection.api.delete(NAMESPACE.path(name=name))
    # Admission has a cache of its own, which cannot be watched.
    retrying(lambda error: isinstance(error, TimeoutError), PATIENCE)(refuse)


def remove_controllers(connection: Connection, namespace: str) -> None:
    for kind in kinds.CONTROLLERS:
        if present := connection.cache[kind].all(namespace):
            _delete_all(connection, kind, namespace)
            for owner in filter(finalizers_of, present):
                _release(connection, owner)


def finalize(connection: Connection, name: str, contents: Collection[Kind]) -> None:
    """Finish a closed namespace that has no pods left, and whose contents we know.

    The namespace controller would spend a hundred requests on finding them, in a later test's time.
    """
    rest = {*contents, kinds.SERVICE_ACCOUNT, kinds.CONFIG_MAP} - {POD, *kinds.CONTROLLERS}
    steps: list[Callable[[], object]] = [partial(remove_controllers, connection, name)]
    steps += [partial(_delete_all, connection, kind, name) for kind in rest]
    connection.api.each(lambda step: step(), steps)
    path = NAMESPACE.path(name=name, subresource="finalize")
    unless_gone(lambda: connection.api.write("PUT", path, {"metadata": {"name": name}}))


def _selector(entry: Obj) -> Obj:
    return {"labelSelector": f"{CREATED_BY}={entry['mark']}"}


def marked(connection: Connection, entry: Obj) -> list[Obj]:
    return unless_gone(lambda: connection.api.items(entry["collection"], _selector(entry))) or []


def remove_objects(connection: Connection, entry: Obj, objects: Sequence[Obj]) -> None:
    api = connection.api

    def remove(obj: Obj) -> bool:
        policy = "Foreground" if api.kind_of(obj) in kinds.CONTROLLERS else "Background"
        reply = api.delete(api.path_of(obj), propagationPolicy=policy) or {"metadata": {}}
        if set(finalizers_of(reply)) - set(_SYSTEM_FINALIZERS):
            _release(connection, obj)
        return is_terminating(reply)

    if any(api.each(remove, objects)):
        await_gone(connection, entry)


def await_gone(connection: Connection, entry: Obj) -> None:
    with connection.cache.following(entry["collection"], _selector(entry)) as left:
        goal = "the test's objects to go"
        connection.cache.wait(goal, lambda: some(map(title_of, left.all())) or None, _LIMIT)
