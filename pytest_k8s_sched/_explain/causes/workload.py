"""What is the matter with one workload."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import ParamSpec

from ..._errors import SchedError, WaitTimeout
from ..._model.controllers import WorkloadState, refusal
from ..._model.pods import is_tied_to_node, node_of, rejection_of, start_failure_of, volume_wait_of
from ..._objects import name_of, plural, uid_of
from ..._sync.view import View
from ..live import ground_of
from ..proposals import Cause, Ref
from ..subject import Ground, Subject
from .kubelet import why_not_started, why_rejected
from .pdb import why_not_evicted
from .pending import obstacles, why_pending
from .refusals import why_refused
from .rollout import old_pods, why_rollout_waits

P = ParamSpec("P")
_MAX_WORKLOADS = 5


def guarded(why: Callable[P, Cause], *args: P.args, **kwargs: P.kwargs) -> Cause:
    """An object that we misread must not cost the user the failure itself."""
    try:
        return why(*args, **kwargs)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        return Cause([f"We failed to work out the cause, which is a bug of ours: {error!r}"])


def why_waiting(subject: Subject) -> Cause:
    """Why the pod has no node, and why its controller does not get past that."""
    ground, workload, pod = subject.ground, subject.workload, subject.pod
    old = set(map(uid_of, old_pods(workload)))
    cause = why_pending(subject)
    without = ground.supposing(each for each in ground.pods if uid_of(each) not in old)
    in_the_way = bool(old) and not obstacles(subject.on(without))
    held = why_rollout_waits(workload, pod, old_in_the_way=in_the_way)
    cause = Cause(cause.lines, held.proposals, cause.proof) + held + cause
    if old:
        cause.lines.insert(0, "The new pod has no node.")
    return cause


def why_stuck(ground: Ground, workload: WorkloadState, refused: str | None = None) -> Cause:
    """Empty if it has all its pods, or if we see no reason why not."""
    cause = Cause()
    if refused := refused or refusal(workload):
        cause += why_refused(Subject.of_template(ground, workload), refused)
        if old_pods(workload):
            held = why_rollout_waits(workload, None, old_in_the_way="exceeded quota" in refused)
            cause = Cause(cause.lines, held.proposals) + held + cause
    if waiting := [pod for pod in workload.active if not node_of(pod)]:
        newest = max(waiting, key=lambda pod: (pod["metadata"]["creationTimestamp"], name_of(pod)))
        cause += why_waiting(Subject(ground, workload, newest))
    elif rejected := list(filter(rejection_of, workload.pods)):
        cause += why_rejected(Subject(ground, workload, rejected[0]))
    elif stalled := [p for p in workload.active if start_failure_of(p) or volume_wait_of(p)]:
        cause += why_not_started(Subject(ground, workload, stalled[0]))
        cause += why_rollout_waits(workload, stalled[0], old_in_the_way=False)
    return cause


def why_blocked(ground: Ground, workload: WorkloadState, node: str) -> Cause:
    """Why its pods do not leave a node that is drained."""
    left = [pod for pod in workload.active if node_of(pod) == node and not is_tied_to_node(pod)]
    kept = why_not_evicted(Subject(ground, workload, left[0])) if left else Cause()
    if kept and (stuck := why_stuck(ground, workload)):
        kept += Cause(["It waits for a pod that does not come."]) + stuck
    return kept


def _state(workload: WorkloadState) -> str:
    waiting = sum(not node_of(pod) for pod in workload.active)
    if not waiting:
        return "is stuck"
    return (
        "is Pending" if workload.owner["kind"] == "Pod" else f"has {plural(waiting, 'Pending pod')}"
    )


def paragraphs(
    ground: Ground, workloads: Iterable[WorkloadState], draining: str = ""
) -> dict[str, str]:
    """One for each workload that is stuck, by its UID."""
    found: dict[str, str] = {}
    for workload in workloads:
        why = partial(why_blocked, node=draining) if draining else why_stuck
        if cause := guarded(why, ground, workload):
            if len(found) == _MAX_WORKLOADS:
                return found | {"": "More workloads are stuck. See cluster.explain(pod).cause."}
            ref, state = Ref.to(workload.owner), "stays" if draining else _state(workload)
            lines = [f"{ref} {state}:", *cause.text(ref).splitlines()]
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
                found = paragraphs(ground_of(view), workloads(), draining)
                error.args = ("\n\n".join([str(error), *found.values()]),)
                error._sched_explained = set(found)  # type: ignore[attr-defined]
        raise
