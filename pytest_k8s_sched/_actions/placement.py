"""What builder arguments need of the cluster, above all `placement`: bound pods to adopt."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from .._documents.sources import Document
from .._errors import InputError
from .._kube.kinds import DEPLOYMENT, NODE, REPLICA_SET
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
        for workload in scope.view.workloads(namespace_of(owner)):
            seen = dig(workload.owner, "status", "observedGeneration")
            if uid_of(workload.owner) == uid_of(owner) and seen and len(workload.pods) >= count:
                return None
        return "its controller has not yet done so"

    scope.view.wait(f"{title_of(owner)} to adopt its pods", late, None, count)


def _require_admission(scope: Scope, pods: Sequence[Obj], counts: Mapping[str, int]) -> None:
    """Its controller would quietly put another pod elsewhere for each that a kubelet rejects."""
    view = scope.view
    problems: list[Obj] = []

    def undecided() -> Iterator[str]:
        problems.clear()
        for made in pods:
            past = view.history.pods.get(uid_of(made))
            pod = past.pod if past else made
            if (
                rejection_of(pod)
                or is_parked(view, pod)
                or is_terminating(pod)
                or (past and past.gone)
            ):
                problems.append(pod)
            elif not dig(pod, "status", "startTime"):
                yield describe(pod)

    view.wait(
        "the kubelets to admit the placed pods", lambda: first_of(undecided()), None, len(pods)
    )
    if problems:
        scope.api.each(lambda pod: scope.write.delete(pod, gracePeriodSeconds=0), pods)
        pod, node = problems[0], problems[0]["spec"]["nodeName"]
        refused = sum(node_of(each) == node for each in problems)
        why = (
            f"{pod['status']['reason']}: {rejection_of(pod)}"
            if rejection_of(pod)
            else volume_wait_of(pod)
        )
        why = why or "it is " + ", ".join(remarks(view.cache[NODE].get(node) or {}) or ["silent"])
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
    pods = [
        builder.pod(
            namespace_of(owner),
            f"{name_of(direct)}-{suffix()}",
            template | {"spec": template["spec"] | {"nodeName": node}},
        )
        for node, count in counts.items()
        for _ in range(count)
    ]
    _require_admission(scope, launch(scope, [Document(pod, "") for pod in pods]), counts)
    created = launch(scope, [Document(direct, "")])
    _await_adoption(scope, created[0], len(pods))
    if owner["kind"] == DEPLOYMENT.name:
        owner["spec"]["template"]["spec"] = template["spec"]
        created = [scope.write.create(owner)]
        _await_adoption(scope, created[0], len(pods))
    return created
