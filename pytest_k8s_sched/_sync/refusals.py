"""Whether the API server refuses what a controller would create next, and will go on refusing.

Only some controllers report a refusal, and they keep the report after its cause has gone. So we
show the server the same object, in a dry run.
"""

from collections.abc import Iterable, Iterator, Sequence

from .._errors import ApiError
from .._kube.kinds import CLAIM, POD, QUOTA, REPLICA_SET
from .._kube.transport import retrying
from .._model.controllers import WorkloadState, lacks_pods, lacks_set, refusal
from .._model.labels import REVISION_HASH
from .._model.messages import MAY_NOT_CREATE, POD_FORBIDDEN, QUOTA_EXCEEDED, QUOTA_UNCOUNTED
from .._model.resources.quantity import amount
from .._model.resources.quotas import charged
from .._objects import Obj, dig, labels_of, name_of, namespace_of, uid_of
from .view import View

# How long a quota may go on counting pods that are gone, before we take its word.
_RECOUNT_SECONDS = 10


def _stateful(workload: WorkloadState, pod: Obj) -> Iterator[Obj]:
    """The next pod of a StatefulSet, after its claims."""
    owner, taken = workload.owner, set(map(name_of, workload.active))
    first = dig(owner, "spec", "ordinals", "start") or 0
    names = (f"{name_of(owner)}-{first + n}" for n in range(len(taken) + 1))
    name = next(each for each in names if each not in taken)
    volumes = {each["name"]: each for each in pod["spec"].get("volumes") or ()}
    for template in owner["spec"].get("volumeClaimTemplates") or ():
        claim = f"{name_of(template)}-{name}"
        source = {"persistentVolumeClaim": {"claimName": claim}}
        volumes[name_of(template)] = {"name": name_of(template), **source}
        yield {**CLAIM.header, "metadata": {"name": claim}, "spec": template["spec"]}
    labels = labels_of(pod) | {REVISION_HASH: dig(owner, "status", "updateRevision") or ""}
    yield pod | {
        "metadata": pod["metadata"] | {"name": name, "labels": labels},
        "spec": pod["spec"] | {"hostname": name, "volumes": list(volumes.values())},
    }


def _next_objects(workload: WorkloadState) -> Iterable[Obj]:
    owner, template = workload.owner, workload.owner["spec"]["template"]
    named = {"generateName": f"{name_of(owner)}-"}
    if owner["kind"] == "Deployment":
        spec = {key: owner["spec"][key] for key in ("selector", "template")}
        return [{**REPLICA_SET.header, "metadata": named, "spec": spec}]
    metadata = {key: dig(template, "metadata", key) for key in ("labels", "annotations")}
    pod = {**POD.header, "metadata": metadata | named, "spec": template["spec"]}
    return _stateful(workload, pod) if owner["kind"] == "StatefulSet" else [pod]


def _trails(view: View, namespace: str, error: BaseException) -> bool:
    """Whether a quota refuses because it has not yet counted, or counts pods that are gone."""
    if QUOTA_UNCOUNTED in str(error):
        return True
    if not (found := QUOTA_EXCEEDED.search(str(error))):
        return False
    quota = view.api.find(QUOTA.path(namespace, found[1]))
    if not quota:
        return True
    pods = view.pods(namespace)
    for resource, _, used in (each.partition("=") for each in found[3].split(",")):
        real = charged(quota, resource, pods, view.minor)
        if real is not None and amount(resource.rpartition(".")[2], used) > real:
            return True
    return False


def _ask(view: View, workload: WorkloadState) -> str | None:
    """The API server's refusal of what the controller would create next, if it refuses."""
    namespace = namespace_of(workload.owner)
    patiently = retrying(lambda error: _trails(view, namespace, error), _RECOUNT_SECONDS)
    for obj in _next_objects(workload):
        kind = view.api.kind_of(obj)
        if name_of(obj) and view.api.find(kind.path(namespace, name_of(obj))):
            continue
        try:
            patiently(view.api.dry_run, "POST", kind.path(namespace), obj)
        except ApiError as error:
            if not error.status:
                raise
            if MAY_NOT_CREATE in str(error):  # we may not, but the controller may
                return refusal(workload)
            if error.reason != "AlreadyExists":
                # Without the pod's name, which is new each time.
                return POD_FORBIDDEN.sub("", str(error).removesuffix(f" (HTTP {error.status})"))
    return None


def _creators(workload: WorkloadState, nodes: Sequence[Obj]) -> list[WorkloadState]:
    controllers = (*workload.sets, workload)
    return [each for each in controllers if lacks_pods(each, nodes) or lacks_set(each)]


def refusal_of(view: View, workload: WorkloadState, nodes: Sequence[Obj]) -> str | None:
    """Why the controller cannot create what it lacks, if it cannot."""
    return next(filter(None, (_ask(view, each) for each in _creators(workload, nodes))), None)


class Refusals:
    """The server's answers during one wait. Each holds until pods come or go."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._refused: dict[tuple[str, object], bool] = {}

    def _key(self, workload: WorkloadState) -> tuple[str, object]:
        return uid_of(workload.owner), self._view.progress()

    def may_hold(self, workload: WorkloadState) -> bool:
        """Whether the controller is refused. True too if nobody has asked, so that the wait does."""
        return self._refused.get(self._key(workload), True)

    def unasked(self, workloads: Iterable[WorkloadState]) -> list[WorkloadState]:
        """The controllers that lack an object, and for which there is no current answer."""
        nodes = self._view.nodes()
        creators = (each for workload in workloads for each in _creators(workload, nodes))
        return [each for each in creators if self._key(each) not in self._refused]

    def ask(self, workloads: Iterable[WorkloadState]) -> None:
        """Show the API server, in a dry run, what each of these would create next."""
        for workload in workloads:
            key = self._key(workload)  # as of before the question
            self._refused[key] = bool(_ask(self._view, workload))
