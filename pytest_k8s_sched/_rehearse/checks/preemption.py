"""What preemptions cost their victims."""

from collections.abc import Iterator, Sequence

from ..._model.controllers import has_failed, wanted_pods
from ..._model.pdb import is_broken_by
from ..._model.podspec import priority_of
from ..._model.state import ClusterState
from ..._objects import Obj, controller_of, grouped, name_of, uid_of
from ..findings import Finding, label_of
from ..problems import JobFailed, Preempted
from .pods import running


def is_placeholder(pod: Obj) -> bool:
    """Whether it has a negative priority, and so holds its room only until another pod needs it."""
    return priority_of(pod) < 0


def check_preemptions(state: ClusterState, victims: Sequence[Obj]) -> Iterator[Finding]:
    """A finding for each workload of these pods. It is a warning if nothing came of it."""
    if not victims:
        return
    yield from (
        Finding(Preempted([pod], replacement="has no controller", pods=1), label_of(pod))
        for pod in victims
        if not controller_of(pod)
    )
    by_owner = grouped(victims, lambda pod: controller_of(pod).get("uid"))
    for workload in state.workloads:
        owners = (uid_of(each.owner) for each in (workload, *workload.sets))
        if not (pods := [pod for uid in owners for pod in by_owner.get(uid, ())]):
            continue
        name = label_of(workload.owner)
        broken = sorted(name_of(b) for b in state.pdbs_of(*pods) if is_broken_by(b, victims))
        short = len(running(workload)) < wanted_pods(workload, list(state.nodes.values()))
        problem = Preempted(pods, broken, "has no room" if short else "runs", pods=len(pods))
        yield Finding(problem, name, warning=not (broken or short))
        if has_failed(workload.owner):
            yield Finding(JobFailed(pods=len(pods)), name)
