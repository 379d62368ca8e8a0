"""Waiting until admission and the controllers know of what we created."""

from collections.abc import Sequence

from .._kube import kinds
from .._kube.kinds import REPLICA_SET
from .._kube.transport import PATIENCE
from .._ledger import admission
from .._model.controllers import WorkloadState, lacks_set
from .._objects import Obj, controller_of, dig, holds, name_of, namespace_of, title_of, uid_of
from .view import View


def await_priority_class(view: View, obj: Obj) -> None:
    """Return once admission gives pods the value of this new PriorityClass."""
    with view.step("admission"):
        admission.await_priority_class(view.api, view.helpers, name_of(obj), obj.get("value", 0))


def _is_in_force(obj: Obj) -> bool:
    if obj["kind"] == kinds.QUOTA.name:
        return bool((dig(obj, "status", "hard") or {}) == (dig(obj, "spec", "hard") or {}))
    if obj["kind"] == kinds.VOLUME.name:
        return dig(obj, "status", "phase") not in (None, "Pending")
    if obj["kind"] == kinds.CLAIM.name:
        return bool(dig(obj, "status", "phase") == "Bound")
    return holds(obj, "Established")


def await_in_force(view: View, objects: Sequence[Obj]) -> None:
    """Wait for the controllers that must act on these objects before they take effect."""
    wanted, namespaces = set(map(uid_of, objects)), set(map(namespace_of, objects))
    namespace = namespaces.pop() if len(namespaces) == 1 else ""
    for kind in {view.api.kind_of(obj) for obj in objects}:
        with view.cache.following(kind.path(namespace)) as live:

            def late() -> str | None:
                waiting = (o for o in live.all() if uid_of(o) in wanted and not _is_in_force(o))
                return next((f"{title_of(obj)} is not yet in force" for obj in waiting), None)

            view.expect(kind.plural, late, PATIENCE + len(objects) / 20)


def await_replica_sets(view: View, owners: Sequence[Obj]) -> None:
    """Return once each of these Deployments has a ReplicaSet, or has failed to create one."""
    wanted = {uid_of(owner) for owner in owners if owner["kind"] == "Deployment"}

    def missing() -> str | None:
        late = wanted - {controller_of(each).get("uid") for each in view.cache[REPLICA_SET].all()}
        if late:
            deployments = view.cache[kinds.DEPLOYMENT].all()
            late -= {uid_of(each) for each in deployments if lacks_set(WorkloadState(each))}
        return f"{len(late)} have no ReplicaSet yet" if late else None

    view.expect("new Deployments", missing)
