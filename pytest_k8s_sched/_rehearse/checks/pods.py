"""Which of a workload's pods do not run, and at which stage they stop."""

from collections.abc import Iterator, Set
from dataclasses import replace

from ..._model.controllers import WorkloadState, asked_replicas, replicas_of, shortfall, wanted_pods
from ..._model.labels import KEEP_STATUS
from ..._model.messages import brief, insufficient, is_gated
from ..._model.nodes import can_evict
from ..._model.pods import (
    is_active,
    is_finished,
    is_ready,
    is_stuck,
    newest,
    node_of,
    phase_of,
    rejection_of,
    start_failure_of,
)
from ..._model.resources.requests import pod_requests
from ..._model.state import ClusterState
from ..._objects import Obj, annotations_of, grouped, name_of, uid_of
from .. import problems
from ..findings import Finding, label_of


def _cannot_start(pod: Obj) -> bool:
    """For a twin at rest. What was starting when a snapshot was taken is left to start."""
    unstarted = node_of(pod) and phase_of(pod) == "Pending"
    return bool(start_failure_of(pod) or (unstarted and KEEP_STATUS not in annotations_of(pod)))


def running(workload: WorkloadState, without: Set[str] = frozenset()) -> list[Obj]:
    """Its pods that have started or are starting, other than on these nodes."""
    placed = [pod for pod in workload.active if node_of(pod) and node_of(pod) not in without]
    return placed if workload.is_fully_available else [p for p in placed if not _cannot_start(p)]


def serving(workload: WorkloadState, without: Set[str] = frozenset()) -> list[Obj]:
    """Its pods that are Ready, other than on these nodes."""
    return list(filter(is_ready, running(workload, without)))


def wanted_of(state: ClusterState, workload: WorkloadState) -> int:
    """How many pods its owner has asked for."""
    if (owner := workload.owner)["kind"] == "Pod":
        return 1
    nodes = list(state.nodes.values()) if owner["kind"] == "DaemonSet" else ()
    return wanted_pods(workload, nodes) + asked_replicas(owner) - replicas_of(owner)


def _stranded(
    state: ClusterState, workload: WorkloadState, silent: Set[str]
) -> problems.Stranded | None:
    pods = [pod for pod in workload.pods if node_of(pod) in silent and not is_finished(pod)]
    if staying := sum(map(is_active, pods)):
        evicts = can_evict(state.nodes.values())
        return problems.Stranded("they tolerate it" if evicts else "no node is Ready", pods=staying)
    if pods and workload.owner["kind"] == "StatefulSet":
        return problems.Stranded("they stay Terminating", pods=len(pods))
    return None


def _shortages(
    state: ClusterState, workload: WorkloadState, wanted: int, silent: Set[str]
) -> Iterator[problems.Shortage]:
    uncreated, started = max(0, wanted - len(workload.active)), len(running(workload))
    refusal = state.refusals.get(uid_of(workload.owner))
    stranded = _stranded(state, workload, silent)
    behind = 0 if refusal or stranded else uncreated  # a StatefulSet makes one after the other
    waiting = [pod for pod in workload.active if not node_of(pod)]
    for message, pods in grouped(waiting, lambda pod: brief(state.message_for(pod))).items():
        problem = problems.Gated if is_gated(message) else problems.Unschedulable
        requests = pod_requests(pod := newest(pods), state.minor) | {"pods": 1}
        lacks = {resource: requests.get(resource, 0) for resource in insufficient(message)}
        yield problem(pod, message, lacks, pods=len(pods) + behind, uncreated=behind)
        behind = 0
    # A pod that a kubelet turned away matters only if no other has taken its place.
    final = workload.owner["kind"] in ("Pod", "Job") and not started
    if rejected := [p for p in workload.pods if rejection_of(p) and (final or is_active(p))]:
        yield problems.Rejected(rejected[-1], pods=max(1, wanted - started))
    halted = [p for p in workload.active if _cannot_start(p) and node_of(p) not in silent]
    if halted := [pod for pod in halted if not rejection_of(pod)]:
        exists = node_of(halted[0]) in state.nodes
        yield problems.CannotStart(halted[0], exists, pods=len(halted) + behind, uncreated=behind)
    if stranded:
        yield stranded
    if refusal:
        yield problems.PodsRefused(refusal, pods=max(uncreated, 1))
    elif not (waiting or halted or rejected or stranded) and (
        gap := shortfall(workload, list(state.nodes.values()))
    ):
        held = [name_of(p) for p in filter(is_stuck, workload.pods)]
        yield problems.ControllerStuck(gap, held, pods=max(uncreated, 1))


def check_pods(
    state: ClusterState, workload: WorkloadState, silent: Set[str] = frozenset()
) -> Iterator[Finding]:
    """A finding for each reason why pods of it are missing. `silent` are nodes that are lost."""
    if workload.is_fully_available and workload.nodes.isdisjoint(silent):
        return
    owner, name, wanted = workload.owner, label_of(workload.owner), wanted_of(state, workload)
    for problem in _shortages(state, workload, wanted, silent):
        # A pod that was stuck when the snapshot was taken says nothing about how it is scheduled.
        excused = isinstance(problem, problems.ControllerStuck) and bool(problem.terminating)
        warning = excused or isinstance(problem, problems.Gated)
        yield Finding(replace(problem, wanted=wanted or 1), name, warning)
    if owner["kind"] == "DaemonSet" and not wanted:
        yield Finding(problems.NoNode(), name, warning=True)
