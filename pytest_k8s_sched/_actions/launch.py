"""Creating objects in an order in which no pod can overtake what it depends on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from .._documents.sources import Document
from .._errors import ApiError, InputError
from .._kube import kinds
from .._model.builder import controller, probe_pod
from .._model.controllers import SCALABLE, adopts, replicas_of
from .._model.pods import node_of
from .._model.podspec import constraints_of, template_of
from .._objects import (
    Obj,
    api_group_of,
    controller_of,
    dig,
    labels_of,
    name_of,
    namespace_of,
    title_of,
)
from .._session.scope import Scope
from .._sync.readiness import await_in_force, await_priority_class, await_replica_sets
from .._sync.settling import await_budgets
from . import volumes

# Puts a document, with or without strict field validation. None if it was refused.
Through = Callable[[Document, Callable[[bool], Obj]], Obj | None]


@contextmanager
def blamed(document: Document) -> Iterator[None]:
    """Name the file and line in an error about this document."""
    try:
        yield
    except (ApiError, InputError) as error:
        if document.origin:
            error.args = (f"{document.origin}: {error}",)
        raise


def is_custom(obj: Obj) -> bool:
    """Whether it is a custom resource, as far as its API group tells."""
    return "." in api_group_of(obj) and api_group_of(obj) not in kinds.GROUPS


def put(scope: Scope, document: Document, *, strict: bool = True) -> Obj:
    """Create the object, or apply it over one of ours."""
    obj = document.data
    with blamed(document):
        try:
            return scope.write.create(obj, strict=strict)
        except ApiError as error:
            is_applied_again = error.reason == "AlreadyExists" and document.origin
            if not is_applied_again or not scope.write.is_ours(obj):
                raise
        scope.view.history.note("change", f"applied {title_of(obj)} again")
        return scope.write.apply(obj, strict=strict)


def _await_effect(scope: Scope, obj: Obj) -> None:
    """Return once the API server treats later objects as this new one says."""
    if kinds.PRIORITY_CLASS.matches(obj):
        await_priority_class(scope.view, obj)
    elif kinds.QUOTA.matches(obj) or kinds.DEFINITION.matches(obj):
        await_in_force(scope.view, [obj])
    if kinds.DEFINITION.matches(obj):  # discovery would list it only a moment later
        spec, namespaced = obj["spec"], obj["spec"]["scope"] == "Namespaced"
        for version in spec["versions"]:
            key = f"{spec['group']}/{version['name']}", spec["names"]["kind"]
            scope.api.kinds[key] = kinds.Kind(*key, spec["names"]["plural"], namespaced)


def is_namespaced(scope: Scope, document: Document, definitions: Iterable[Obj]) -> bool:
    """Whether the object belongs in a namespace. The `definitions` are yet to be created."""
    obj = document.data
    for spec in (definition.get("spec") for definition in definitions):
        if (dig(spec, "group"), dig(spec, "names", "kind")) == (api_group_of(obj), obj["kind"]):
            return bool(dig(spec, "scope") == "Namespaced")
    with blamed(document):
        return scope.api.kind_of(obj).namespaced


def _starts_empty(scope: Scope, owner: Obj, pods: Sequence[Obj]) -> bool:
    """Whether to create it with no replicas: built-in spreading needs an owner that the scheduler knows."""
    return (
        not scope.view.dispatcher  # which holds all pods back until the scheduler does
        and kinds.makes_pods(owner)
        and owner["kind"] in SCALABLE
        and replicas_of(owner) > 1
        and not constraints_of(owner["spec"]["template"])
        and not owner["spec"].get("paused")
        and not scope.view.cache[scope.api.kind_of(owner)].get(name_of(owner), namespace_of(owner))
        and not any(adopts(owner, pod) for pod in pods)
    )


def create_accounts(scope: Scope, objects: Iterable[Obj]) -> None:
    """Create the ServiceAccounts that these objects name, without which their pods are refused."""
    accounts = set()
    for obj in objects:
        spec = (template_of(obj) or {}).get("spec", {})
        if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
            accounts.add((namespace_of(obj), account))
    scope.api.each(lambda account: scope.write.account(*account), accounts)


def await_adoptable(scope: Scope) -> None:
    """Return once the controller manager has seen every pod so far.

    A controller that misses a pod it should adopt makes another. A ReplicaSet of none deletes
    any pod that it sees, which tells us how far that shared cache has come.
    """
    view, helpers = scope.view, scope.view.helpers
    bait = probe_pod(scope.settings.image, helpers, scheduler_name="nobody", labels={"app": "bait"})
    if not view.cache[kinds.REPLICA_SET].get("bait", helpers):
        template = {"metadata": {"labels": labels_of(bait)}, "spec": bait["spec"]}
        trap = controller(kinds.REPLICA_SET, helpers, "bait", 0, template)
        trap["metadata"]["labels"] = labels_of(bait)
        scope.write.create(trap)
    scope.write.create(bait)

    def unseen() -> str | None:
        present = view.cache[kinds.POD].get(name_of(bait), helpers)
        return "it has not seen our pods" if present else None

    view.expect("the ReplicaSet controller", unseen)


def fix_scale_down(scope: Scope, owners: Iterable[Obj]) -> None:
    """On a twin, take the chance out of which pods these controllers would delete first."""
    view = scope.view
    replicated = (o for o in owners if o["kind"] in SCALABLE and not kinds.STATEFUL_SET.matches(o))
    workloads = filter(None, map(view.index.of, replicated))
    if view.dispatcher and view.dispatcher.fix_scale_down(workloads):
        await_adoptable(scope)


def _use_only_profile(scope: Scope, objects: Iterable[Obj]) -> None:
    """If the scheduler has a single profile, give its name to the pods that name none."""
    if len(profiles := scope.provider.profiles) == 1:
        for template in filter(None, map(template_of, objects)):
            template["spec"]["schedulerName"] = template["spec"].get("schedulerName") or profiles[0]


def launch(
    scope: Scope,
    documents: Sequence[Document],
    *,
    through: Through = lambda document, put: put(True),
    starting: Callable[[Obj], None] = lambda obj: None,
) -> list[Obj]:
    """Create the objects, and return them as created, except pods that one of the others adopts.

    `starting` hears of each workload in turn, which starts only when it returns.
    """

    def send(document: Document) -> Obj | None:
        return through(document, lambda strict: put(scope, document, strict=strict))

    objects = [document.data for document in documents]
    scope.view.sync()
    if guards := scope.write.gate.guards:  # before the first of them exists
        guards.objects(obj for obj in objects if not template_of(obj))
    bearers = [d for d in documents if template_of(d.data)]
    support = [d for d in documents if not template_of(d.data)]
    support += [Document(obj, "") for obj in volumes.stand_ins(scope, objects)]
    # Definitions come before their objects, and classes before the claims that default to them.
    first = (kinds.DEFINITION.name, kinds.STORAGE_CLASS.name)
    support.sort(key=lambda d: d.data["kind"] not in first)
    disks = [d for d in support if kinds.VOLUME.matches(d.data)]
    created = list(filter(None, scope.api.each(send, disks)))
    # A claim that meets a volume before the controller has seen it waits for the next resync.
    await_in_force(scope.view, created)
    for document in support:
        if not kinds.VOLUME.matches(document.data) and (obj := send(document)):
            created.append(obj)
            _await_effect(scope, obj)
    scope.write.await_rules()
    if not bearers:
        return created
    _use_only_profile(scope, objects)
    create_accounts(scope, objects)
    await_budgets(scope.view)

    pods = [d for d in bearers if kinds.POD.matches(d.data)]
    owners = [d for d in bearers if not kinds.POD.matches(d.data)]
    placed = list(filter(None, scope.api.each(send, [d for d in pods if node_of(d.data)])))
    namespaces = {namespace_of(document.data) for document in owners}
    orphans = [document.data for document in pods]
    orphans += [p for name in namespaces for p in scope.view.pods(name) if not controller_of(p)]
    staged = {}
    for index, document in enumerate(owners):
        if _starts_empty(scope, document.data, orphans):
            empty = document.data | {"spec": document.data["spec"] | {"replicas": 0}}
            staged[index] = send(Document(empty, document.origin))
    await_replica_sets(scope.view, list(filter(None, staged.values())))
    scope.view.barrier()
    for document in (d for d in pods if not node_of(d.data)):
        starting(document.data)
        placed += filter(None, [send(document)])
    if any(adopts(document.data, pod) for document in owners for pod in orphans):
        await_adoptable(scope)
    for index, document in enumerate(owners):
        starting(document.data)
        if index not in staged:
            owner = send(document)
        elif owner := staged[index]:
            with blamed(document):
                size = {"spec": {"replicas": replicas_of(document.data)}}
                owner = scope.write.patch(owner, size, manifest=True)
        if owner:
            created.append(owner)
    return created + [pod for pod in placed if not any(adopts(d.data, pod) for d in owners)]
