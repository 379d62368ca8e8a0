"""Why a descheduler policy never settles: what a strategy wants, and what the scheduler does."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..._model.feasibility import admits, feasible_nodes, taints_of, tolerations_for
from ..._model.labels import is_control_plane
from ..._model.pods import node_of
from ..._model.podspec import PREFERRED, constraints_of
from ..._model.resources.requests import pod_requests
from ..._model.spread import constraint_counts, skew_of
from ..._objects import Obj, dig, plural, uid_of
from ..evidence import Evidence
from ..levers.policy import AFFINITY, DUPLICATES, HIGH, LOW, TAINTS, TOPOLOGY, EvictionCycle, loops
from ..proposals import Cause, ranked
from ..subject import Subject
from ..words import listed
from .pending import obstacles


def _tallies(subject: Subject) -> dict[str, dict[str, int]]:
    """Its pods in each domain, by topology key. The descheduler counts for each constraint alone."""
    state, pod, tallies = subject.state, subject.pod, {}
    for rule in constraints_of(pod):
        alone = pod | {"spec": pod["spec"] | {"topologySpreadConstraints": [rule]}}
        if counts := constraint_counts(rule, alone, state.placed, state.nodes.values()):
            tallies[rule["topologyKey"]] = counts
    return tallies


def _aim(loop: EvictionCycle, sources: Sequence[str]) -> tuple[str, list[str], str]:
    """What the strategy wants, the nodes on which the pod would satisfy it, and its topology."""
    subject, key, left = loop.subject, loop.key, listed(sources)
    state, pod = subject.state, subject.pod
    usable = feasible_nodes([pod], state.nodes.values())
    others = [n for n in state.nodes if n not in sources and not is_control_plane(state.nodes[n])]

    def load(node: str) -> float:
        return sum(map(state.usage[node].fraction, ("cpu", "memory")))

    if loop.strategy == DUPLICATES:
        counts = Counter(map(node_of, subject.running))
        most = math.ceil(counts.total() / max(len(usable), 1))
        aim = f"at most {plural(most, 'pod')} of {subject.ref} on each of {len(usable)} nodes"
        return aim, [node for node in usable if counts[node] < most], key
    if loop.strategy == HIGH:
        fuller = [node for node in others if load(node) > load(node_of(pod) or "")]
        return f"to empty {left}, because that is below its thresholds", fuller or others, key
    if loop.strategy == LOW and others:
        least = min(others, key=load)
        return f"to move {subject.ref} from the overused {left} to {least}", [least], key
    if loop.strategy == TOPOLOGY and (tallies := _tallies(subject)):
        key, tally = max(tallies.items(), key=lambda each: skew_of(each[1]))
        emptiest = min(tally, key=tally.__getitem__)
        nodes = [node for node in state.nodes if state.domain(node, key) == emptiest]
        return f"more pods of {subject.ref} at {key}={emptiest}", nodes, key
    if loop.strategy == AFFINITY:
        wishes = dig(pod, "spec", "affinity", "nodeAffinity", PREFERRED) or ()
        nodes = [n for n in others if admits([w["preference"] for w in wishes], state.nodes[n])]
        return f"{subject.ref} on the nodes that its node affinity prefers", nodes, key
    if loop.strategy == TAINTS:
        taints = {node: taints_of(state.nodes[node]) for node in others}
        nodes = [node for node in others if all(tolerations_for(pod, t) for t in taints[node])]
        return f"{subject.ref} off {left}, whose taint it does not tolerate", nodes, key
    return f"pods like those of {subject.ref} gone, and each replacement is like them", [], key


def _overloads(loop: EvictionCycle, node: str) -> str:
    """A sentence if the pod would take that node above the strategy's targetThresholds too."""
    state = loop.subject.state
    used, requests = state.usage[node], pod_requests(loop.subject.pod, state.minor)
    for resource, limit in loop.target_thresholds.items():
        share = requests.get(resource, 0) / (used.allocatable.get(resource) or 1)
        if (percent := 100 * (used.fraction(resource) + share)) > limit:
            return (
                f"With the pod, {node} has {percent:.0f}% of its {resource} requested, which is "
                f"above targetThresholds too ({limit}%). So no place satisfies the strategy."
            )
    return ""


def _outscored(
    evidence: Evidence, loop: EvictionCycle, targets: Sequence[str]
) -> tuple[str, list[str]]:
    """For nodes that could take the pod: the plugin whose score brings it back, and sentences."""
    subject, home = loop.subject, node_of(loop.subject.pod) or ""
    scoring = evidence.scoring(subject.pod)
    best = scoring.best_of(targets)
    lead = {p: gain for p, gain in scoring.lead(home, best).items() if gain > 0} if best else {}
    winner, gains = next(iter(lead), "a tie"), listed(f"{p} (+{gain})" for p, gain in lead.items())
    how = f"which outscores {best} by {gains}" if lead else "which scores no worse"
    lines = [
        f"{listed(targets)} could take {subject.ref}, but the scheduler puts it on {home}, {how}."
    ]
    if loop.strategy == HIGH:
        lines.append("The strategy needs MostAllocated scoring, which prefers full nodes.")
    elif lead:
        lines.append(f"The scores of {winner} and the aim of {loop.strategy} cannot both hold.")
    return winner, lines


def _why_back(evidence: Evidence, loop: EvictionCycle, sources: Sequence[str]) -> Cause:
    subject, home = loop.subject, node_of(loop.subject.pod)
    aim, targets, key = _aim(loop, sources)
    targets, winner = [node for node in targets if node != home], ""
    cause = Cause([f"{loop.strategy} wants {aim}."])
    if targets and (full := obstacles(subject.among(targets))):
        line = f"The scheduler puts the pod on {home}, because {listed(targets)} cannot take it."
        clash = f"That and the aim of {loop.strategy} cannot both hold."
        cause += Cause([line, *full.lines, clash], full.proposals)
    elif targets and (line := _overloads(loop, targets[0])):
        cause += Cause([line])
    elif targets:
        winner, lines = _outscored(evidence, loop, targets)
        cause += Cause(lines)
    elsewhere = subject.among(node for node in subject.state.nodes if node != home)
    loop = replace(loop, key=key, winner=winner, fits_elsewhere=not obstacles(elsewhere))
    return Cause([], ranked(loops(loop)), frozenset([f"{loop.strategy} {subject.ref}"])) + cause


def _settings(policy: Obj, strategy: str) -> Iterator[tuple[str, Obj]]:
    """The name of each profile that has the strategy, and its absolute targetThresholds there."""
    for profile in policy.get("profiles") or ():
        for each in profile.get("pluginConfig") or ():
            if each["name"] == strategy:
                is_relative = dig(each, "args", "useDeviationThresholds")
                thresholds = None if is_relative else dig(each, "args", "targetThresholds")
                yield profile.get("name", ""), thresholds or {}


def why_loops(
    evidence: Evidence, subject: Subject, evicted: Mapping[str, Sequence[str]], policy: Obj
) -> Cause:
    """Why the workload is evicted again and again, from these nodes by each of these strategies."""
    if placed := [past for p in subject.running if (past := evidence.histories.get(uid_of(p)))]:
        subject = replace(subject, pod=max(placed, key=lambda past: past.bound or 0).pod)
    cause = Cause()
    for strategy, sources in evicted.items():
        rivals = [other for other in evicted if other != strategy]
        loop = EvictionCycle(subject, strategy, *next(_settings(policy, strategy)), rivals)
        cause += _why_back(evidence, loop, sources)
    if len(evicted) > 1:
        cause += Cause([f"{listed(evicted)} evict the same pods, and undo each other's work."])
    return cause
