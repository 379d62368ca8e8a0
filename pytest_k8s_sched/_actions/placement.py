"""What builder arguments need of the cluster, above all `placement`: bound pods to adopt."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from .._documents.sources import Document
from .._errors import InputError
from .._kube.kinds import DEPLOYMENT, REPLICA_SET
from .._model import builder
from .._model.controllers import replicas_of
from .._model.labels import TEMPLATE_HASH
from .._model.nodes import is_simulated, remarks
from .._model.pods import describe, node_of, rejection_of, volume_wait_of
from .._objects import (
    Obj,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    some,
    suffix,
    title_of,
    uid_of,
)
from .._session.scope import Scope
from .._sync.rest import is_parked
from .._sync.settling import first_of
from .devices import prepare_claims
from .launch import launch

# The fields that a ReplicaSet has in common with its Deployment.
_SHARED = ("replicas", "selector", "template", "minReadySeconds")


def prepare_for(scope: Scope, namespace: str, arguments: Mapping[str, Any]) -> None:
    """Check that the cluster can serve these builder arguments, and create what they refer to."""
    if arguments.get("linger") and not all(map(is_simulated, scope.view.nodes())):
        scope.settings.skip("linger=True needs simulated nodes, and these have real kubelets")
    if arguments.get("node") is not None:
        scope.view.sync()
        name, known = builder.node_name(arguments["node"]), list(map(name_of, scope.view.nodes()))
        if name not in known:
            raise InputError(f"There is no node {name!r}. The cluster has: {some(known, 10)}")
    prepare_claims(scope, namespace, arguments.get("devices"))


def _await_adoption(scope: Scope, owner: Obj, count: int) -> None:
    def late() -> str | None:
        now = scope.view.index.of(owner)
        is_done = now and dig(now.owner, "status", "observedGeneration") and len(now.pods) >= count
        return None if is_done else "its controller has not yet done so"

    scope.view.wait(f"{title_of(owner)} to adopt its pods", late, None, count)


def _require_admission(scope: Scope, pods: Sequence[Obj], counts: Mapping[str, int]) -> None:
    """Raise if a kubelet rejects a placed pod, which its controller would quietly put elsewhere."""
    view = scope.view
    problems: list[Obj] = []

    def undecided() -> Iterator[str]:
        problems.clear()
        for made in pods:
            past = view.history.pods.get(uid_of(made))
            pod = past.pod if past else made
            is_leaving = is_terminating(pod) or (past and past.gone)
            if rejection_of(pod) or is_parked(view, pod) or is_leaving:
                problems.append(pod)
            elif not dig(pod, "status", "startTime"):
                yield describe(pod)

    goal = "the kubelets to admit the placed pods"
    view.wait(goal, lambda: first_of(undecided()), None, len(pods))
    if not problems:
        return
    scope.write.force_delete(pods)
    pod, node = problems[0], problems[0]["spec"]["nodeName"]
    refused = sum(node_of(each) == node for each in problems)
    if rejection_of(pod):
        why = f"{pod['status']['reason']}: {rejection_of(pod)}"
    elif not (why := volume_wait_of(pod)):
        why = "it is " + ", ".join(remarks(view.host_of(pod) or {}) or ["silent"])
    raise InputError(
        f"This placement does not fit: {node} takes only {counts[node] - refused} of its "
        f"{counts[node]} pods ({why}). Place fewer there, or change the pods or the node."
    )


def launch_placed(scope: Scope, owner: Obj, placement: Mapping[object, int]) -> list[Obj]:
    """Create bound pods, and then the controller that adopts them."""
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
        direct["spec"] = {key: value for key, value in direct["spec"].items() if key in _SHARED}
        direct["spec"]["selector"]["matchLabels"][TEMPLATE_HASH] = revision
        for part in (direct, direct["spec"]["template"]):
            part["metadata"]["labels"][TEMPLATE_HASH] = revision
    template = direct["spec"]["template"]
    pods = []
    for node in Counter(counts).elements():
        bound = template | {"spec": template["spec"] | {"nodeName": node}}
        pods.append(builder.pod(namespace_of(owner), f"{name_of(direct)}-{suffix()}", bound))
    _require_admission(scope, launch(scope, [Document(pod, "") for pod in pods]), counts)
    created = launch(scope, [Document(direct, "")])
    _await_adoption(scope, created[0], len(pods))
    if owner["kind"] == DEPLOYMENT.name:
        owner["spec"]["template"]["spec"] = template["spec"]
        created = [scope.write.create(owner)]
        _await_adoption(scope, created[0], len(pods))
    return created
