"""Whether a workload has enough Ready pods: at rest, and at every moment of a disruption."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._model import pdb
from ..._model.controllers import WorkloadState, has_failed, min_available, scaled
from ..._model.pods import node_of
from ..._model.state import ClusterState
from ..._objects import Obj, dig, grouped, name_of, uid_of
from .. import problems
from ..findings import Finding, label_of
from .disruption import Disruption
from .hazards import tolerates_cordon
from .pods import running, serving, wanted_of
from .readiness import Effect, can_move, owner_finder


def _strategy_takes_all(owner: Obj, wanted: int) -> bool:
    strategy = owner["spec"].get("strategy") or owner["spec"].get("updateStrategy") or {}
    limit = dig(strategy, "rollingUpdate", "maxUnavailable") or 0
    at_once = scaled(limit, wanted, up=owner["kind"] == "DaemonSet")
    return strategy.get("type") == "Recreate" or at_once >= wanted


def _broken_pdb(
    before: ClusterState, workload: WorkloadState, effects: Mapping[str, Effect]
) -> tuple[str, int] | None:
    """The name of a PDB that had too few pods while the workload had its fewest, and its number.

    A PDB counts the pods of all the workloads that it covers.
    """
    own = effects[label_of(workload.owner)]
    worst = [seconds for seconds, count in own.counts if count == own.fewest]
    for each in sorted(before.pdbs_of(*workload.active), key=name_of):
        pods = before.covered_by(each)
        names = {label_of(before.workload_of(pod).owner) for pod in pods} & effects.keys()
        lost = max(sum(effects[n].before - effects[n].at(time) for n in names) for time in worst)
        needed = pdb.desired_healthy(each, pdb.expected_pods(each))
        if pdb.healthy(each, pods) - lost < needed:
            return name_of(each), needed
    return None


def _below_annotation(owner: Obj, problem: problems.TooFewReady) -> problems.TooFewReady | None:
    """The problem with what the min-available annotation asks for, if that is more than it has."""
    annotated = min_available(owner)
    needed = scaled(annotated, problem.wanted, up=True)  # as a PDB rounds its minAvailable
    return replace(problem, needed=needed, annotated=annotated) if problem.ready < needed else None


def check_minimum(state: ClusterState, workload: WorkloadState) -> Iterator[Finding]:
    """A finding if, undisturbed, it has fewer Ready pods than its annotation allows."""
    owner = workload.owner
    if owner["kind"] != "Job" and min_available(owner):  # a Job is judged by whether it fails
        ready, wanted = len(serving(workload)), wanted_of(state, workload)
        if short := _below_annotation(owner, problems.TooFewReady(ready=ready, wanted=wanted)):
            yield Finding(replace(short, by="replicas", pods=short.needed - ready), label_of(owner))


def _too_few(
    before: ClusterState,
    workload: WorkloadState,
    disruption: Disruption,
    effects: Mapping[str, Effect],
    victims: Sequence[Obj],
) -> Finding | None:
    """What is wrong with the fewest Ready pods that a disruption left it, if anything."""
    owner, name = workload.owner, label_of(workload.owner)
    effect, rolled = effects[name], name in disruption.restarted and not victims
    ready, wanted, lasts = effect.fewest, effect.wanted, effect.seconds is None
    problem = (problems.Outage if not ready and wanted > 1 else problems.TooFewReady)(
        disruption.key,
        disruption.place,
        pods=effect.before - ready,
        ready=ready,
        wanted=wanted,
        seconds=effect.seconds,
        by="preemption" if victims else "rollout" if rolled else disruption.by,
        victims=victims,
    )
    if short := _below_annotation(owner, problem):
        return Finding(short, name)
    if 2 * ready >= wanted or not (rolled or can_move(workload)):
        return None
    as_asked = rolled and _strategy_takes_all(owner, wanted)
    if isinstance(problem, problems.Outage) and not as_asked:
        return Finding(problem, name)
    if lasts:  # the pods that stay away are reported, with their cause
        return None
    if broken := _broken_pdb(before, workload, effects):
        return Finding(replace(problem, pdb=broken[0], needed=broken[1]), name)
    if wanted == 1:
        away = problems.OnlyReplicaAway(effect.seconds or 0, pods=1)
        return Finding(away, name, warning=True) if can_move(workload) else None
    return Finding(
        problems.RestartTakesAll(pods=wanted) if as_asked else problem, name, warning=True
    )


def check_availability(
    before: ClusterState, after: ClusterState, disruption: Disruption, effects: Sequence[Effect]
) -> Iterator[Finding]:
    """A finding for each workload that had too few Ready pods at some moment, or has ended."""
    by_name, owner_of = {each.workload: each for each in effects}, owner_finder(before, after)
    now = {uid_of(each.owner): each for each in after.workloads}
    victims = grouped(disruption.preempted, lambda pod: label_of(owner_of(pod)))
    forced = {label_of(owner_of(pod)) for pod in disruption.forced}
    for old in before.workloads:
        if not (effect := by_name.get(name := label_of(old.owner))) or not old.active:
            continue
        new, kind = now.get(uid_of(old.owner)), old.owner["kind"]
        if not new or (kind == "Pod" and not new.active):
            yield Finding(problems.PodLost(pods=len(old.active)), name)
        elif has_failed(new.owner) and not has_failed(old.owner):
            yield Finding(problems.JobFailed(pods=len(running(old))), name)
        elif effect.fewest < effect.before and kind != "Job" and name not in forced:
            found = _too_few(before, old, disruption, by_name, victims.get(name, ()))
            yield from filter(None, [found])


def check_drain(after: ClusterState, disruption: Disruption) -> Iterator[Finding]:
    """A finding for each workload that blocks a drain, and a warning for each that comes back."""
    blocked = grouped(disruption.blocked, lambda pod: label_of(after.workload_of(pod).owner))
    for name, pods in blocked.items():
        pods = max(grouped(pods, node_of).values(), key=len)
        pdbs = sorted(map(name_of, after.pdbs_of(*pods)))
        overlap = any(len(after.pdbs_of(pod)) > 1 for pod in pods)
        yield Finding(problems.EvictionRefused(pods[0], pdbs, overlap, pods=len(pods)), name)
    for workload in (w for w in after.workloads if not w.nodes.isdisjoint(disruption.cordoned)):
        name = label_of(workload.owner)
        back = len(running(workload)) - len(running(workload, disruption.cordoned))
        if back and can_move(workload) and not tolerates_cordon(workload) and name not in blocked:
            yield Finding(problems.Returns(pods=back), name, warning=True)
