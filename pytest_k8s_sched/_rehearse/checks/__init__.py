"""Pure functions from cluster states to findings. They make no request, and change nothing."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import replace

from ..._model.state import ClusterState
from ..._objects import Obj, uid_of
from .. import problems
from ..findings import Finding, label_of
from .availability import check_availability, check_drain, check_minimum
from .disruption import Disruption
from .excuses import excuse_for
from .hazards import check_handover, check_hazards
from .pods import check_pods, running, serving
from .preemption import check_preemptions, is_placeholder
from .readiness import Effect, can_move, owner_finder
from .scale_down import check_held_nodes
from .spread import check_spread


def _without_placeholders(
    found: Iterable[Finding], state: ClusterState, preempted: Sequence[Obj]
) -> list[Finding]:
    """A pod of negative priority that is preempted has done its job, and nobody misses it."""
    pods = list(filter(is_placeholder, preempted))
    names = set(map(label_of, map(owner_finder(state), pods))) if pods else ()
    lasting = (problems.EvictionRefused, problems.JobFailed)
    return [f for f in found if f.workload not in names or isinstance(f.problem, lasting)]


def check_placement(state: ClusterState, preempted: Sequence[Obj] = ()) -> list[Finding]:
    """What is wrong with the workloads as they stand, and with the preemptions that led there."""
    found: list[Finding] = []
    for workload in sorted(state.workloads, key=lambda each: label_of(each.owner)):
        found += list(check_pods(state, workload)) or check_minimum(state, workload)
        found += check_spread(state, workload)
    found += check_hazards(state)
    return _without_placeholders([*found, *check_preemptions(state, preempted)], state, preempted)


def _what_is_left(
    after: ClusterState, disruption: Disruption, preempted: Set[str]
) -> Iterator[Finding]:
    """What is wrong at the end of a disruption, other than what is natural while nodes are away."""
    for workload in after.workloads:
        if disruption.restarted or disruption.permanent:  # while nodes are away, skew is natural
            for finding in check_spread(after, workload):
                # Which pods go first is chance, and so is the skew that they leave.
                yield replace(finding, warning=isinstance(finding.problem, problems.Skew))
        if label_of(workload.owner) in disruption.restarted:
            yield from check_handover(after, workload)
        for finding in check_pods(after, workload, disruption.silent):
            if not isinstance(problem := finding.problem, problems.Shortage):
                continue
            if disruption.goes_on and isinstance(problem, problems.ControllerStuck):
                continue  # it may only be waiting for a pod that is starting
            problem = replace(problem, ready=len(serving(workload, disruption.silent)))
            if disruption.restarted:
                yield replace(finding, problem=replace(problem, stalls_rollout=True))
            elif can_move(workload):
                is_bearable = finding.workload not in preempted
                excuse = excuse_for(after, workload, problem, disruption) if is_bearable else None
                warning = finding.warning or bool(excuse)
                yield replace(finding, problem=problem, warning=warning, excuse=excuse)


def _on_the_way(
    before: ClusterState, after: ClusterState, disruption: Disruption, effects: Sequence[Effect]
) -> list[Finding]:
    """What went wrong at some moment. Of a preemption and what it cost, only the worse is kept."""
    preemptions = list(check_preemptions(after, disruption.preempted))
    harmless = {f.workload for f in preemptions if f.warning}
    preempted = {f.workload for f in preemptions}
    losses = [
        each
        for each in check_availability(before, after, disruption, effects)
        if each.workload not in preempted or (each.workload in harmless and not each.warning)
    ]
    worse = {each.workload for each in losses if isinstance(each.problem, problems.TooFewReady)}
    return [f for f in preemptions if f.workload not in worse] + losses


def _already_troubled(
    before: ClusterState, after: ClusterState, disruption: Disruption, known: Sequence[Finding]
) -> tuple[set[str], set[str]]:
    """Of the workloads with a known finding: those that ran no pod, and those that now run fewer."""
    troubled = {each.workload for each in known}
    now = {uid_of(each.owner): each for each in after.workloads}
    never_ran, worse = set(), set()
    for workload in before.workloads if troubled else ():
        if (name := label_of(workload.owner)) in troubled:
            had, new = len(running(workload)), now.get(uid_of(workload.owner))
            if not had:
                never_ran.add(name)
            elif new and can_move(new) and len(running(new, disruption.silent)) < had:
                worse.add(name)
    return never_ran, worse


def check_disruption(
    before: ClusterState,
    after: ClusterState,
    disruption: Disruption,
    effects: Sequence[Effect],
    known: Sequence[Finding] = (),
) -> list[Finding]:
    """What a disruption has cost. A `known` finding, from before any trial, counts only if it grew."""
    found = [*check_drain(after, disruption), *check_held_nodes(after, disruption.held)]
    if not disruption.goes_on:
        found += _on_the_way(before, after, disruption, effects)
    preempted = {each.workload for each in found if isinstance(each.problem, problems.Preempted)}
    old = {each.key for each in known}
    never_ran, worse = _already_troubled(before, after, disruption, known)
    for finding in sorted(_what_is_left(after, disruption, preempted), key=lambda f: f.workload):
        grew = isinstance(finding.problem, problems.Shortage) and finding.workload in worse
        if grew or not (finding.key in old or finding.workload in never_ran):
            found.append(finding)
    return _without_placeholders(found, after, disruption.preempted)
