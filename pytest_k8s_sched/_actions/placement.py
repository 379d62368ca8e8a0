"""An exact start for a controller: bound pods, which it adopts."""

from collections.abc import Mapping
from copy import deepcopy

from .._documents.sources import Document
from .._errors import InputError
from .._kube.kinds import DEPLOYMENT, REPLICA_SET
from .._model import builder
from .._model.controllers import replicas_of
from .._model.labels import TEMPLATE_HASH
from .._objects import Obj, dig, name_of, namespace_of, suffix, title_of, uid_of
from .._session.scope import Scope
from .launch import launch


def _await_adoption(scope: Scope, owner: Obj, count: int) -> None:
    def late() -> str | None:
        for family in scope.view.families(namespace_of(owner)):
            seen = dig(family.owner, "status", "observedGeneration")
            if uid_of(family.owner) == uid_of(owner) and seen and len(family.pods) >= count:
                return None
        return "its controller has not yet done so"

    scope.view.wait(f"{title_of(owner)} to adopt its pods", late, None, count)


def launch_placed(scope: Scope, owner: Obj, placement: Mapping[object, int]) -> list[Obj]:
    counts = {builder.node_name(node): count for node, count in placement.items()}
    scope.view.sync()
    if unknown := counts.keys() - set(map(name_of, scope.view.nodes())):
        raise InputError(f"placement names nodes that do not exist: {', '.join(sorted(unknown))}")
    if min(counts.values()) < 0 or sum(counts.values()) > replicas_of(owner):
        raise InputError(f"placement {counts} does not fit {replicas_of(owner)} replicas")
    direct = deepcopy(owner)
    if owner["kind"] == DEPLOYMENT.name:
        # The Deployment then adopts this ReplicaSet, whose template equals its own.
        revision = suffix(9)
        direct |= REPLICA_SET.header
        direct["metadata"]["name"] += f"-{revision}"
        direct["spec"]["selector"]["matchLabels"][TEMPLATE_HASH] = revision
        for part in (direct, direct["spec"]["template"]):
            part["metadata"]["labels"][TEMPLATE_HASH] = revision
    template = direct["spec"]["template"]
    pods = [
        builder.pod(
            namespace_of(owner),
            f"{name_of(direct)}-{suffix()}",
            template | {"spec": template["spec"] | {"nodeName": node}},
        )
        for node, count in counts.items()
        for _ in range(count)
    ]
    created = launch(scope, [Document(obj, "") for obj in (*pods, direct)])
    _await_adoption(scope, created[0], len(pods))
    if owner["kind"] == DEPLOYMENT.name:
        owner["spec"]["template"]["spec"] = template["spec"]
        created = [scope.write.create(owner)]
        _await_adoption(scope, created[0], len(pods))
    return created
