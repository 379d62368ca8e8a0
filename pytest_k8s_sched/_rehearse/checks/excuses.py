"""When pods that stay away after a disruption are only worth a warning."""

from dataclasses import replace

from ..._explain.conflicts import eligibility, left_by
from ..._explain.filters import pod_affinity, ports, taints, topology_spread, volumes
from ..._explain.subject import Subject
from ..._model import pdb
from ..._model.controllers import WorkloadState
from ..._model.pods import node_of
from ..._model.state import ClusterState
from ..._objects import Obj
from ..findings import Excuse
from ..problems import Shortage, Stranded, Unschedulable
from .disruption import Disruption
from .pods import running, serving
from .preemption import is_placeholder


def _waits_for_its_place(state: ClusterState, workload: WorkloadState, pod: Obj) -> bool:
    """Whether its volumes and its one-to-a-domain rules shut out every node that is left.

    More room would then not help, so the cluster is looked at without any other workload.
    """
    subject = Subject(replace(state, pods=workload.pods, workloads=[workload]), workload, pod)
    spread = topology_spread.constraints(subject)
    rules = [
        *taints.states(subject),
        *(each for each in volumes.claims(subject) if each.comes_first),  # those that are bound
        *pod_affinity.anti_affinities(subject),
        *ports.requested(subject),
        *(each for each in spread if max(each.counts.values(), default=0) <= 1),
    ]
    return not left_by(rules, eligibility(subject).candidates)


def excuse_for(
    state: ClusterState, workload: WorkloadState, problem: Shortage, disruption: Disruption
) -> Excuse | None:
    """Why the workload can bear that shortage until the nodes return, if it can."""
    silent = disruption.silent
    if isinstance(problem, Unschedulable) and is_placeholder(problem.pod):
        return "gives way"
    if disruption.permanent:
        return None
    if pdbs := state.pdbs_of(*workload.pods):
        left = ((b, [p for p in state.covered_by(b) if node_of(p) not in silent]) for b in pdbs)
        return "within its PDB" if all(pdb.is_met(*each) for each in left) else None
    # In the middle of an upgrade, pods that are starting will serve in a moment.
    pods = (running if disruption.goes_on else serving)(workload, silent)
    if 2 * len(pods) <= problem.wanted:
        return None
    if isinstance(problem, Unschedulable):
        return "waits for its place" if _waits_for_its_place(state, workload, problem.pod) else None
    return "waits for its place" if isinstance(problem, Stranded) else None
