"""Creating objects in an order in which no pod can overtake what it depends on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._documents.sources import Document
from .._errors import ApiError, InputError
from .._kube import kinds
from .._kube.kinds import POD, REPLICA_SET
from .._kube.transport import PATIENCE, retrying
from .._model.controllers import adopts, replicas_of
from .._model.labels import CREATED_BY
from .._model.pods import constraints_of, node_of, template_of
from .._objects import (
    Obj,
    controller_of,
    dig,
    holds,
    labels_of,
    name_of,
    namespace_of,
    title_of,
    uid_of,
)
from . import guards, volumes
from .builder import controller, probe_pod
from .scope import Scope
from .settling import await_budgets

_SPREAD_BY_OWNER = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")


@contextmanager
def blamed(document: Document) -> Iterator[None]:
    """Name the file and line in an error about this document."""
    try:
        yield
    except (ApiError, InputError) as error:
        if document.origin:
            error.args = (f"{document.origin}: {error}",)
        raise


def put(scope: Scope, document: Document, *, strict: bool = True) -> Obj:
    """Create the object, or update it if this test made it."""
    obj = document.data
    with blamed(document):
        try:
            return scope.create(obj, strict=strict)
        except ApiError as error:
            if error.reason != "AlreadyExists" or not document.origin:
                raise
            mark = labels_of(scope.api.get(scope.api.path_of(obj))).get(CREATED_BY)
            if namespace_of(obj) not in scope.namespaces and mark != scope.mark:
                raise
        scope.history.note("change", f"applied {title_of(obj)} again")
        scope.history.opened()
        return scope.api.patch(obj, obj)


def await_priority_class(scope: Scope, name: str) -> None:
    """Admission has a cache of its own, which cannot be watched."""
    probe = probe_pod(scope.settings.image, priority_class_name=name)
    path = POD.path(scope.session.helpers)
    retrying(lambda error: "no PriorityClass with name" in str(error))(
        scope.api.write, "POST", path, probe, {"dryRun": "All"}
    )


def _is_in_force(obj: Obj) -> bool:
    if obj["kind"] == kinds.QUOTA.name:
        return bool(dig(obj, "status", "used") or not dig(obj, "spec", "hard"))
    if obj["kind"] == kinds.VOLUME.name:
        return dig(obj, "status", "phase") not in (None, "Pending")
    if obj["kind"] == kinds.CLAIM.name:
        return bool(dig(obj, "status", "phase") == "Bound")
    return holds(obj, "Established")


def await_in_force(scope: Scope, objects: Sequence[Obj]) -> None:
    """Wait for the controllers that must act on these objects before they take effect."""
    wanted = {uid_of(obj) for obj in objects}
    for kind in {scope.api.kind_of(obj) for obj in objects}:
        with scope.cache.following(kind.path(_only_namespace(objects))) as live:

            def late() -> str | None:
                waiting = (o for o in live.all() if uid_of(o) in wanted and not _is_in_force(o))
                return next((f"{title_of(obj)} is not yet in force" for obj in waiting), None)

            scope.cache.wait(kind.plural, late, PATIENCE + len(objects) / 20)


def _only_namespace(objects: Sequence[Obj]) -> str:
    namespaces = set(map(namespace_of, objects))
    return namespaces.pop() if len(namespaces) == 1 else ""


def _prepare(scope: Scope, documents: Sequence[Document], *, strict: bool) -> list[Obj]:
    created = []
    for document in documents:
        created.append(obj := put(scope, document, strict=strict))
        if obj["kind"] == kinds.PRIORITY_CLASS.name:
            await_priority_class(scope, name_of(obj))
        elif obj["kind"] in (kinds.QUOTA.name, kinds.DEFINITION.name):
            await_in_force(scope, [obj])
        if obj["kind"] == kinds.DEFINITION.name:
            spec = obj["spec"]  # discovery would list it only a moment later
            for version in spec["versions"]:
                key = f"{spec['group']}/{version['name']}", spec["names"]["kind"]
                scope.api.kinds[key] = kinds.Kind(
                    *key, spec["names"]["plural"], spec["scope"] == "Namespaced"
                )
    if created:
        scope.history.opened()
    return created


def _starts_empty(scope: Scope, owner: Obj, pods: Sequence[Obj]) -> bool:
    """Built-in spreading works only for pods whose owner the scheduler already knows."""
    return (
        owner["kind"] in _SPREAD_BY_OWNER
        and replicas_of(owner) > 1
        and not constraints_of(owner["spec"]["template"])
        and not owner["spec"].get("paused")
        and not scope.cache[scope.api.kind_of(owner)].get(name_of(owner), namespace_of(owner))
        and not any(adopts(owner, pod) for pod in pods)
    )


def _await_replica_sets(scope: Scope, owners: Sequence[Obj]) -> None:
    wanted = {uid_of(owner) for owner in owners if owner["kind"] == "Deployment"}

    def missing() -> str | None:
        late = wanted - {controller_of(each).get("uid") for each in scope.cache[REPLICA_SET].all()}
        return f"{len(late)} have no ReplicaSet yet" if late else None

    scope.cache.wait("new Deployments", missing, PATIENCE)


def _await_adoptable(scope: Scope) -> None:
    """Return once the controller manager has seen every pod so far.

    A controller that misses a pod it should adopt makes another. A ReplicaSet of none deletes
    any pod that it sees, which tells us how far that shared cache has come.
    """
    helpers, image = scope.session.helpers, scope.settings.image
    bait = probe_pod(image, helpers, scheduler_name="nobody", labels={"app": "bait"})
    if not scope.cache[REPLICA_SET].get("bait", helpers):
        template = {"metadata": {"labels": labels_of(bait)}, "spec": bait["spec"]}
        trap = controller(REPLICA_SET, helpers, "bait", 0, template)
        trap["metadata"]["labels"] = labels_of(bait)
        scope.api.create(trap)
    scope.api.create(bait)
    pods = scope.cache[POD]
    scope.cache.wait(
        "the ReplicaSet controller",
        lambda: "it has not seen our pods" if pods.get(name_of(bait), helpers) else None,
        PATIENCE,
    )


def _complete(scope: Scope, documents: Sequence[Document]) -> None:
    """Give pods the scheduler's only profile, and the service accounts that they name."""
    profiles = scope.session.provider.profiles
    accounts = set()
    for document in documents:
        spec = (template_of(document.data) or {})["spec"]
        if len(profiles) == 1 and not spec.get("schedulerName"):
            spec["schedulerName"] = profiles[0]
        if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
            accounts.add((namespace_of(document.data), account))
    scope.api.each(lambda account: scope.session.create_account(*account), accounts)


def launch(scope: Scope, documents: Sequence[Document], *, strict: bool = True) -> list[Obj]:
    """Returns the objects as created, except pods that one of the others adopts."""
    objects = [document.data for document in documents]
    guards.objects(scope, objects)
    scope.sync()
    bearers = [d for d in documents if template_of(d.data)]
    support = [d for d in documents if not template_of(d.data)]
    support += [Document(obj, "") for obj in volumes.stand_ins(scope, objects)]
    # Definitions come before their objects, and classes before the claims that default to them.
    support.sort(
        key=lambda d: d.data["kind"] not in (kinds.DEFINITION.name, kinds.STORAGE_CLASS.name)
    )
    disks = [d for d in support if d.data["kind"] == kinds.VOLUME.name]
    created = scope.api.each(lambda disk: put(scope, disk, strict=strict), disks)
    # A claim that meets a volume before the controller has seen it waits for the next resync.
    await_in_force(scope, created)
    rest = [d for d in support if d.data["kind"] != kinds.VOLUME.name]
    created += _prepare(scope, rest, strict=strict)
    if not bearers:
        return created
    _complete(scope, bearers)
    for document in bearers:
        guards.preemption(scope, template_of(document.data) or {}, replicas_of(document.data))
    await_budgets(scope)

    pods = [d for d in bearers if d.data["kind"] == "Pod"]
    owners = [d for d in bearers if d.data["kind"] != "Pod"]
    placed = scope.api.each(
        lambda d: put(scope, d, strict=strict), [d for d in pods if node_of(d.data)]
    )
    namespaces = {namespace_of(document.data) for document in owners}
    orphans = [d.data for d in pods] + [
        p for n in namespaces for p in scope.pods(n) if not controller_of(p)
    ]
    staged = {}
    for index, document in enumerate(owners):
        if _starts_empty(scope, document.data, orphans):
            empty = document.data | {"spec": document.data["spec"] | {"replicas": 0}}
            staged[index] = put(scope, Document(empty, document.origin), strict=strict)
    _await_replica_sets(scope, list(staged.values()))
    scope.barrier()
    placed += [put(scope, d, strict=strict) for d in pods if not node_of(d.data)]
    if any(adopts(document.data, pod) for document in owners for pod in orphans):
        _await_adoptable(scope)
    for index, document in enumerate(owners):
        if index in staged:
            with blamed(document):
                size = {"spec": {"replicas": replicas_of(document.data)}}
                created.append(scope.api.patch(staged[index], size))
        else:
            created.append(put(scope, document, strict=strict))
    return created + [pod for pod in placed if not any(adopts(d.data, pod) for d in owners)]
