"""What is the matter with one workload."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import ParamSpec

from ..._errors import SchedError, WaitTimeout
from ..._model.controllers import WorkloadState, refusal
from ..._model.messages import QUOTA_EXCEEDED
from ..._model.pods import (
    is_tied_to_node,
    newest,
    node_of,
    rejection_of,
    start_failure_of,
    volume_wait_of,
)
from ..._model.state import ClusterState
from ..._objects import plural, uid_of
from ..._sync.view import View
from ..live import Prober, capture
from ..proposals import Cause, Ref
from ..subject import Subject
from .kubelet import why_not_started, why_rejected
from .pdb import why_not_evicted
from .pending import obstacles, why_pending
from .refusals import why_refused
from .rollout import old_pods, why_rollout_waits

P = ParamSpec("P")
_MAX_WORKLOADS = 5


def guarded(why: Callable[P, Cause], *args: P.args, **kwargs: P.kwargs) -> Cause:
    """Call `why`. An object that we misread must not cost the user the failure itself."""
    try:
        return why(*args, **kwargs)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        return Cause([f"We failed to work out the cause, which is a bug of ours: {error!r}"])


def _in_rollout(cause: Cause, rollout: Cause) -> Cause:
    """The pod's trouble is told first, and the rollout's cure is tried first."""
    return replace(cause, proposals=[]) + rollout + cause


def why_waiting(subject: Subject, prober: Prober) -> Cause:
    """Why the pod has no node, and why its controller does not get past that."""
    state, old = subject.state, set(map(uid_of, old_pods(subject.workload)))
    without = state.with_pods(each for each in state.pods if uid_of(each) not in old)
    in_the_way = bool(old) and not obstacles(subject.on(without))
    rollout = why_rollout_waits(subject, subject.pod, old_in_the_way=in_the_way)
    opening = Cause(["The new pod has no node."] if old else [])
    return opening + _in_rollout(why_pending(subject, prober), rollout)


def why_not_created(state: ClusterState, workload: WorkloadState, message: str) -> Cause:
    """Why the API server refuses its pods with that message, and why no old pod makes room."""
    over_quota = bool(QUOTA_EXCEEDED.search(message))
    subject = Subject.of_template(state, workload)
    rollout = why_rollout_waits(subject, None, old_in_the_way=over_quota)
    return _in_rollout(why_refused(subject, message), rollout)


def why_stuck(state: ClusterState, workload: WorkloadState, prober: Prober) -> Cause:
    """Why it lacks pods. Empty if it has them all, or if we see no reason why not."""
    cause = Cause()
    if message := state.refusals.get(uid_of(workload.owner)) or refusal(workload):
        cause = why_not_created(state, workload, message)
    if waiting := [pod for pod in workload.active if not node_of(pod)]:
        cause += why_waiting(Subject(state, workload, newest(waiting)), prober)
    elif rejected := list(filter(rejection_of, workload.pods)):
        cause += why_rejected(Subject(state, workload, rejected[0]))
    elif stalled := [p for p in workload.active if start_failure_of(p) or volume_wait_of(p)]:
        cause += why_not_started(Subject(state, workload, stalled[0]))
    return cause


def why_blocked(subject: Subject, prober: Prober) -> Cause:
    """Why the pod does not leave a node that is drained."""
    state, kept = subject.state, why_not_evicted(subject)
    covered = (pod for pdb in state.pdbs_of(subject.pod) for pod in state.covered_by(pdb))
    workloads = {uid_of(w.owner): w for w in map(state.workload_of, (subject.pod, *covered))}
    for workload in workloads.values() if kept else ():
        if stuck := why_stuck(state, workload, prober):
            whose = "" if workload is subject.workload else f" of {Ref.to(workload.owner)}"
            return kept + Cause([f"It waits for a pod{whose} that does not come."]) + stuck
    return kept


def _diagnosis(
    state: ClusterState, workload: WorkloadState, prober: Prober, draining: str
) -> tuple[str, Cause]:
    if draining:
        left = [p for p in workload.active if node_of(p) == draining and not is_tied_to_node(p)]
        if not left:
            return "", Cause()
        return "stays", guarded(why_blocked, Subject(state, workload, left[0]), prober)
    cause = guarded(why_stuck, state, workload, prober)
    if not (waiting := sum(not node_of(pod) for pod in workload.active)):
        return "is stuck", cause
    alone = workload.owner["kind"] == "Pod"
    return "is Pending" if alone else f"has {plural(waiting, 'Pending pod')}", cause


def paragraphs(
    state: ClusterState, workloads: Iterable[WorkloadState], prober: Prober, draining: str = ""
) -> dict[str, str]:
    """A paragraph for each workload that is stuck, or stays on the node `draining`, by its UID."""
    found: dict[str, str] = {}
    for workload in workloads:
        headline, cause = _diagnosis(state, workload, prober, draining)
        if cause and len(found) == _MAX_WORKLOADS:
            return found | {"": "More workloads are stuck. See cluster.explain(pod).cause."}
        if cause:
            ref = Ref.to(workload.owner)
            lines = [f"{ref} {headline}:", *cause.text(ref).splitlines()]
            found[uid_of(workload.owner)] = "\n  ".join(lines)
    return found


@contextmanager
def explaining(
    view: View, workloads: Callable[[], list[WorkloadState]], *, draining: str = ""
) -> Iterator[None]:
    """Add to a wait that fails why these workloads are stuck."""
    try:
        yield
    except WaitTimeout as error:
        if not hasattr(error, "_sched_explained"):
            with suppress(SchedError, WaitTimeout):  # the failure matters more than its cause
                found = paragraphs(capture(view), workloads(), Prober(view), draining)
                error.args = ("\n\n".join([str(error), *found.values()]),)
                error._sched_explained = set(found)  # type: ignore[attr-defined]
        raise
