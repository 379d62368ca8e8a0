"""Creating objects in an order in which no pod can overtake what it depends on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from .._documents.sources import Document
from .._errors import ApiError, InputError
from .._kube import kinds
from .._model.controllers import SCALABLE, adopts, replicas_of
from .._model.labels import CREATED_BY
from .._model.pods import constraints_of, node_of, template_of
from .._objects import Obj, controller_of, labels_of, name_of, namespace_of, title_of
from .._session import guards
from .._session.scope import Scope
from .._sync.readiness import (
    await_adoptable,
    await_in_force,
    await_priority_class,
    await_replica_sets,
)
from .._sync.settling import await_budgets
from . import volumes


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
        owner["kind"] in SCALABLE
        and replicas_of(owner) > 1
        and not constraints_of(owner["spec"]["template"])
        and not owner["spec"].get("paused")
        and not scope.cache[scope.api.kind_of(owner)].get(name_of(owner), namespace_of(owner))
        and not any(adopts(owner, pod) for pod in pods)
    )


def create_accounts(scope: Scope, objects: Iterable[Obj]) -> None:
    """Pods are refused until the service accounts that they name exist."""
    accounts = set()
    for obj in objects:
        spec = (template_of(obj) or {}).get("spec", {})
        if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
            accounts.add((namespace_of(obj), account))
    scope.api.each(lambda account: scope.session.create_account(*account), accounts)


def _use_only_profile(scope: Scope, objects: Iterable[Obj]) -> None:
    if len(profiles := scope.session.provider.profiles) == 1:
        for template in filter(None, map(template_of, objects)):
            template["spec"]["schedulerName"] = template["spec"].get("schedulerName") or profiles[0]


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
    _use_only_profile(scope, objects)
    create_accounts(scope, objects)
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
    await_replica_sets(scope, list(staged.values()))
    scope.barrier()
    placed += [put(scope, d, strict=strict) for d in pods if not node_of(d.data)]
    if any(adopts(document.data, pod) for document in owners for pod in orphans):
        await_adoptable(scope)
    for index, document in enumerate(owners):
        if index in staged:
            with blamed(document):
                size = {"spec": {"replicas": replicas_of(document.data)}}
                created.append(scope.api.patch(staged[index], size))
        else:
            created.append(put(scope, document, strict=strict))
    return created + [pod for pod in placed if not any(adopts(d.data, pod) for d in owners)]
