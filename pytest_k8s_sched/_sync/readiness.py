"""Waiting until admission and the controllers know of what we created."""

from collections.abc import Sequence

from .._kube import kinds
from .._kube.kinds import POD, REPLICA_SET
from .._kube.transport import PATIENCE, retrying
from .._model.builder import controller, probe_pod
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
from .._session.scope import Scope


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


def await_replica_sets(scope: Scope, owners: Sequence[Obj]) -> None:
    wanted = {uid_of(owner) for owner in owners if owner["kind"] == "Deployment"}

    def missing() -> str | None:
        late = wanted - {controller_of(each).get("uid") for each in scope.cache[REPLICA_SET].all()}
        return f"{len(late)} have no ReplicaSet yet" if late else None

    scope.cache.wait("new Deployments", missing, PATIENCE)


def await_adoptable(scope: Scope) -> None:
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
