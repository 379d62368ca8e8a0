"""Handing a twin's pods to running controllers, which spares them a restart.

They hear of owners and of pods on separate watches, so an owner must not exist before they have
seen its pods. The pods then come first, as orphans. That gives the same twin only if each finds
its own owner, and no owner has anything else to do.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..._actions.launch import await_adoptable
from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import (
    WorkloadState,
    current_set,
    is_unobserved,
    replicas_of,
    selector_of,
    wanted_pods,
)
from ..._model.labels import selects
from ..._model.pods import is_active, node_of
from ..._model.podspec import claims_of
from ..._objects import Obj, controller_of, dig, grouped, labels_of, name_of, namespace_of, some
from ..._session.scope import Scope
from ..input.adaptation import ENFORCE
from ..input.inventory import Inventory, key_of, owner_key

_MOST = 200  # objects. Each costs a request more, and a restart costs about that many


def _finds_its_owner(obj: Obj, owners: Sequence[Obj]) -> bool:
    takers = [
        key_of(owner)
        for owner in owners
        if namespace_of(owner) == namespace_of(obj) and selects(selector_of(owner), labels_of(obj))
    ]
    return takers == list(filter(None, [owner_key(obj)]))


def _is_content(owner: Obj, children: list[Obj], nodes: Sequence[Obj]) -> bool:
    if owner["kind"] == "Deployment":
        current = current_set(WorkloadState(owner, sets=list(map(WorkloadState, children))))
        sizes = [replicas_of(each) for each in (owner, *children)]
        return bool(current) and sizes[1:] == sizes[:1]
    if owner["kind"] == "Job":  # it would start to count the failures of a pod that it adopts
        return not children
    if owner["kind"] == "StatefulSet":
        first = dig(owner, "spec", "ordinals", "start") or 0
        names = {f"{name_of(owner)}-{first + n}" for n in range(replicas_of(owner))}
        if names != set(map(name_of, children)):
            return False
    if owner["kind"] == "DaemonSet" and any(map(claims_of, children)):
        return False  # its pods come before the nodes, and claims after them
    standing = all(is_active(pod) and node_of(pod) for pod in children)
    return standing and len(children) == wanted_pods(WorkloadState(owner, children), nodes)


def can_adopt(inventory: Inventory, nodes: Sequence[Obj]) -> bool:
    def of(*wanted: kinds.Kind) -> list[Obj]:
        return [document.data for document in inventory.of(*wanted)]

    pods, owners, sets = of(kinds.POD), of(*kinds.CONTROLLERS), of(kinds.REPLICA_SET)
    if any(dig(pod, "spec", "resourceClaims") for pod in pods):
        return False
    if not owners and all(map(node_of, pods)):
        return True
    if len(pods) + len(owners) > _MOST:
        return False
    secured = any(ENFORCE in labels_of(each) for each in of(kinds.NAMESPACE))
    if (secured or of(kinds.QUOTA, kinds.LIMIT_RANGE)) and not all(map(node_of, pods)):
        return False  # one that waits may preempt, and a replacement must meet the rules
    tops = of(kinds.DEPLOYMENT)
    makers = [owner for owner in owners if owner["kind"] != "Deployment"]
    children = grouped((*pods, *owners), owner_key)
    return (
        all(_finds_its_owner(pod, makers) for pod in pods)
        and all(_finds_its_owner(each, tops if each in sets else ()) for each in owners)
        and all(_is_content(each, children.get(key_of(each), []), nodes) for each in owners)
    )


def barren(document: Document) -> Document:
    """A ReplicaSet can miss a pod at the moment of its adoption. This one cannot make another."""
    spec = document.data["spec"]
    pod = spec["template"]["spec"] | {"priorityClassName": "k8s-sched-not-yet"}
    template = spec["template"] | {"spec": pod}
    return replace(document, data=document.data | {"spec": spec | {"template": template}})


def await_adoption(scope: Scope, kind: kinds.Kind, orphans: Sequence[Obj]) -> None:
    def left() -> str | None:
        live = (scope.view.cache[kind].get(name_of(each), namespace_of(each)) for each in orphans)
        return some(name_of(each) for each in live if each and not controller_of(each)) or None

    scope.view.expect(f"the {kind.plural} to be adopted", left)


def release(scope: Scope, sets: Sequence[tuple[Obj, Obj]]) -> None:
    """Give each barren set its own template. Returns once the controllers have seen that."""

    def restore(pair: tuple[Obj, Obj]) -> Obj:
        name = pair[1]["spec"]["template"]["spec"].get("priorityClassName")
        change = {"spec": {"template": {"spec": {"priorityClassName": name}}}}
        return scope.write.patch(pair[0], change, manifest=True)

    def unseen() -> str | None:
        caches = ((scope.view.cache[scope.api.kind_of(each)], each) for each in restored)
        live = filter(None, (c.get(name_of(each), namespace_of(each)) for c, each in caches))
        return some(name_of(each) for each in live if is_unobserved(each)) or None

    if sets:
        await_adoptable(scope)
        restored = scope.api.each(restore, sets)
        scope.view.expect("the ReplicaSet controller", unseen)
