"""Preparing existing rollouts, Jobs and deletions, so that they go on from where they were."""

from collections.abc import Mapping, Sequence

from ..._kube import kinds
from ..._model.controllers import replicas_of
from ..._model.exported import is_exported
from ..._model.labels import LINGER, REVISION_HASH, STUCK
from ..._model.pods import is_active, is_ready, node_of
from ..._objects import Obj, annotations_of, dig, full_name, grouped, labels_of, title_of
from .ages import seconds_since
from .inventory import Draft, Key, add_metadata, key_of, owner_key
from .remarks import Gap, Note

_REVISION = "deployment.kubernetes.io/revision"
_SUPERSEDED = "k8s-sched.io/superseded"
_GENERATION = "pod-template-generation"
_PROGRESS_DEADLINE = 600
_OVERDUE_SECONDS = 2

Children = Mapping[Key | None, Sequence[Obj]]


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() else 0


def _newest_set(draft: Draft, deployment: Obj, children: Children) -> Sequence[Obj]:
    """The pods of its newest ReplicaSet. Older ones are marked, or dropped if they are empty."""
    sets = children.get(key_of(deployment), ())
    if not sets:
        return ()
    newest = max(sets, key=lambda s: (_number(annotations_of(s).get(_REVISION)), replicas_of(s)))
    for old in (each for each in sets if each is not newest):
        if replicas_of(old) or key_of(old) in children:
            # Without its environment, an old template could pass for the current one.
            add_metadata(old["spec"]["template"], "annotations", {_SUPERSEDED: "true"})
        else:
            del draft.existing[key_of(old)]
    return children.get(key_of(newest), ())


def _newest_daemons(daemon_set: Obj, pods: Sequence[Obj]) -> list[Obj]:
    """The controller knows its pods by their generation too, which needs no hash of the template."""
    last = max(map(labels_of, pods), key=lambda each: _number(each.get(_GENERATION)), default={})
    generation = str(_number(last.get(_GENERATION)) or 1)
    add_metadata(
        daemon_set, "annotations", {"deprecated.daemonset.template.generation": generation}
    )
    newest = [pod for pod in pods if labels_of(pod).get(REVISION_HASH) == last.get(REVISION_HASH)]
    for pod in newest:
        add_metadata(pod, "labels", {_GENERATION: generation})
    return newest


def newest_members(stateful_set: Obj, pods: Sequence[Obj]) -> list[Obj]:
    """The pods of a StatefulSet that have its template. All of them, unless its status says."""
    revision = dig(stateful_set, "status", "updateRevision")
    return [pod for pod in pods if revision in (None, labels_of(pod).get(REVISION_HASH))]


def _is_starting(pod: Obj) -> bool:
    """Whether it is not yet Ready, is young, and shows no sign of trouble."""
    lists = ("containerStatuses", "initContainerStatuses")
    statuses = [each for name in lists for each in dig(pod, "status", name) or ()]
    reasons = {dig(each, "state", "waiting", "reason") for each in statuses}
    troubled = reasons - {None, "ContainerCreating", "PodInitializing"}
    if troubled or any(dig(each, "restartCount") for each in statuses) or is_ready(pod):
        return False
    young = seconds_since(pod, "creationTimestamp") < _PROGRESS_DEADLINE
    return young and bool(node_of(pod)) and is_active(pod)


def _resume_rollouts(draft: Draft, children: Children) -> None:
    resumed = []
    for owner in draft.objects(kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.DAEMON_SET):
        pods = children.get(key_of(owner), ())
        if kinds.DEPLOYMENT.matches(owner):
            pods = [pod for each in pods for pod in children.get(key_of(each), ())]
            newest = _newest_set(draft, owner, children)
        elif kinds.DAEMON_SET.matches(owner):
            newest = _newest_daemons(owner, pods)
        else:
            newest = newest_members(owner, pods)
        if sum(map(is_active, newest)) < sum(map(is_active, pods)):
            for pod in filter(_is_starting, newest):
                pod["status"] = {"phase": "Running"}
                resumed.append(title_of(owner))
    draft.note(Note.STILL_STARTING, resumed)


def _resume_jobs(draft: Draft, children: Children) -> None:
    for job in draft.objects(kinds.JOB):
        spec, pods = job["spec"], children.get(key_of(job), ())
        if not job.get("status"):  # nothing says what is done, so it keeps the pods that it has
            spec["parallelism"] = sum(map(is_active, pods))
        if not spec.get("selector"):
            spec["selector"] = {"matchLabels": {"k8s-sched.io/job": job["metadata"]["name"]}}
            for member in (spec["template"], *pods):
                add_metadata(member, "labels", spec["selector"]["matchLabels"])
        spec["manualSelector"] = True


def _mark_stuck_pods(draft: Draft) -> None:
    """Something holds a pod that is past its grace period. The others are about to go."""
    for pod in draft.objects(kinds.POD):
        if is_exported(pod) and seconds_since(pod, "deletionTimestamp") > _OVERDUE_SECONDS:
            add_metadata(pod, "annotations", {LINGER: STUCK})
            draft.leave(Gap.STUCK_TERMINATING, full_name(pod))


def resume(draft: Draft) -> None:
    """Mark what is of its owner's newest revision, what Jobs have left, and what is stuck."""
    children = grouped(draft.objects(kinds.POD, kinds.REPLICA_SET), owner_key)
    _resume_rollouts(draft, children)
    _resume_jobs(draft, children)
    _mark_stuck_pods(draft)
