"""Pure functions from cluster states to findings. They make no request, and change nothing."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from ..._model import pdb
from ..._model.pods import node_of
from ..._model.state import ClusterState
from ..._objects import Obj
from ..findings import Finding, label_of
from ..problems import Shortage, Skew
from .availability import Effect, check_drain, check_losses, check_restart, is_movable
from .disruption import Disruption
from .pods import check_pods, serving
from .preemption import check_preemptions
from .spread import check_spread


def check_placement(state: ClusterState) -> list[Finding]:
    """What is wrong with the workloads as they stand."""
    found = [f for w in state.workloads for f in (*check_pods(state, w), *check_spread(state, w))]
    return sorted(found, key=lambda each: each.workload)


def _keeps_its_pdbs(state: ClusterState, pods: Sequence[Obj], silent: Set[str]) -> bool:
    pdbs = state.pdbs_of(*pods)
    return bool(pdbs) and all(
        pdb.is_met(each, (pod for pod in state.covered_by(each) if node_of(pod) not in silent))
        for each in pdbs
    )


def _what_is_left(
    after: ClusterState, disruption: Disruption, preempted: Set[str]
) -> Iterator[Finding]:
    """What is wrong at the end of a disruption, as far as that disruption should not have left it."""
    for workload in after.workloads:
        if disruption.restarted or disruption.permanent:  # while nodes are away, skew is natural
            for finding in check_spread(after, workload):
                # Which pods go first is chance, and so is the skew that they leave.
                yield replace(finding, warning=isinstance(finding.problem, Skew))
        for finding in check_pods(after, workload, disruption.silent):
            if not isinstance(finding.problem, Shortage):
                continue
            if disruption.restarted:
                yield replace(finding, problem=replace(finding.problem, stalls_rollout=True))
            elif is_movable(workload):
                passing = not disruption.permanent and finding.workload not in preempted
                pods = serving(workload, disruption.silent)
                if passing and _keeps_its_pdbs(after, pods, disruption.silent):
                    finding = replace(finding, warning=True, excuse="within its PDB")
                yield finding


def check_disruption(
    before: ClusterState,
    after: ClusterState,
    disruption: Disruption,
    effects: Sequence[Effect],
    known: Sequence[Finding] = (),
) -> list[Finding]:
    """What a disruption has cost. A `known` finding, from before any trial, counts only if it grew."""
    preemptions = list(check_preemptions(after, disruption.preempted))
    preempted = {each.workload for each in preemptions}
    losses = check_losses(before, after, disruption, effects)
    found = [*check_drain(after, disruption), *check_restart(before, disruption), *preemptions]
    found += [each for each in losses if each.workload not in preempted]
    old, troubled = {each.key for each in known}, {each.workload for each in known}
    dead = {
        name for w in before.workloads if not serving(w) and (name := label_of(w.owner)) in troubled
    }
    worse = {each.workload for each in effects if each.after < each.before}
    for finding in sorted(_what_is_left(after, disruption, preempted), key=lambda f: f.workload):
        grew = isinstance(finding.problem, Shortage) and finding.workload in worse
        if grew or not (finding.key in old or finding.workload in dead):
            found.append(finding)
    return found
