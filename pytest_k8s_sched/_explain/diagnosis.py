"""Why pods are spread unevenly, from their history and scores. Each is given only on evidence."""

from collections.abc import Iterator, Sequence

from .._model.feasibility import exclusion
from .._model.labels import HOSTNAME, TEMPLATE_HASH, ZONE, domain_of, zone_of
from .._model.messages import Reason, mentions
from .._model.pods import is_active, node_of, workload_of
from .._model.podspec import constraints_of
from .._model.resources.balance import RESOURCES
from .._model.spread import Spread, census, is_hard, selected
from .._objects import (
    Obj,
    controller_of,
    grouped,
    labels_of,
    name_of,
    namespace_of,
    plural,
    some,
    uid_of,
)
from .causes.spread import why_idle_selector
from .evidence import Evidence
from .filters.topology_spread import constraints
from .levers import advice
from .scores import LOAD_PLUGINS
from .subject import Subject
from .words import verb

_SPREAD = "PodTopologySpread"
_MAX_WORKLOADS = 20


def diagnose(
    evidence: Evidence, pods: Sequence[Obj], by: str | None = None, max_skew: int = 1
) -> list[str]:
    """Up to three diagnoses, each with its advice.

    `by` and `max_skew` are what the test asserted. Without them, the pods' own constraints count.
    """
    found: list[str] = []
    active = [pod for pod in pods if is_active(pod)]
    groups = grouped(active, lambda pod: (namespace_of(pod), workload_of(pod)))
    for group in sorted(groups.values(), key=len, reverse=True)[:_MAX_WORKLOADS]:
        found += _constraint_faults(evidence, group)
        if not by:
            for key, allowed in _allowed_skews(evidence, group):
                found += _skew_causes(evidence, group, key, allowed)
    if by and active:
        found += _skew_causes(evidence, active, by, max_skew)
    return list(dict.fromkeys(found))[:3]


def _allowed_skews(evidence: Evidence, pods: list[Obj]) -> list[tuple[str, int]]:
    if own := [(each["topologyKey"], each["maxSkew"]) for each in constraints_of(pods[0])]:
        return own
    return [(ZONE if any(map(zone_of, evidence.nodes)) else HOSTNAME, 1)]


def _constraint_faults(evidence: Evidence, pods: list[Obj]) -> Iterator[str]:
    state, pod, name = evidence.state, pods[0], workload_of(pods[0])
    for index, constraint in enumerate(constraints_of(pod)):
        yield from why_idle_selector(Subject.of(state, pod), index).lines
        key = constraint["topologyKey"]
        if bare := [n for n in evidence.nodes if key not in labels_of(n) and not exclusion(n, pod)]:
            effect = "takes none of its pods" if is_hard(constraint) else "gets the lowest score"
            yield (
                f"{some(map(name_of, bare), 3)} {verb(bare, 'lacks', 'lack')} the "
                f"topology label {key} that {name} spreads over, and such a node {effect}. {advice.LABEL_NODES}"
            )
    stuck = [each for each in pods if mentions(state.message_for(each), Reason.SPREAD)]
    for rule in constraints(Subject.of(state, stuck[0])) if stuck else ():
        if dead := rule.dead_domains():
            yield f"{name} is Pending by {rule.name}: {dead} {advice.HONOR_TAINTS}"


def _skew_causes(evidence: Evidence, pods: list[Obj], key: str, allowed: int) -> list[str]:
    spread = census(pods, evidence.nodes, key).spread
    if spread.skew <= allowed:
        return []
    return (
        list(_scale_down(evidence, pods, key, allowed))
        or list(_old_revision(evidence, pods, key))
        or list(_outweighed(evidence, pods, key, spread))
    )


def _scale_down(evidence: Evidence, pods: list[Obj], key: str, allowed: int) -> Iterator[str]:
    owners = {controller_of(pod).get("uid") for pod in pods}
    removed = [
        past.pod
        for past in evidence.histories.values()
        if past.cause == "deleted"
        and node_of(past.pod)
        and controller_of(past.pod).get("uid") in owners
        and evidence.history.descends(past.pod, evidence.history.shrunk)
    ]
    before = census(pods + removed, evidence.nodes, key).spread
    if removed and before.skew <= allowed:
        yield (
            f"{workload_of(pods[0])} was spread {before} until a scale-down removed "
            f"{plural(len(removed), 'pod')}; scale-down ignores spread constraints. {advice.REBALANCE}"
        )


def _old_revision(evidence: Evidence, pods: list[Obj], key: str) -> Iterator[str]:
    bound = [past for pod in pods if (past := evidence.histories.get(uid_of(pod))) and past.bound]
    if not bound:
        return
    pod, first = bound[-1].pod, min(past.bound or 0 for past in bound)
    old = [
        past.pod
        for past in evidence.histories.values()
        if workload_of(past.pod) == workload_of(pod)
        and labels_of(past.pod).get(TEMPLATE_HASH) != labels_of(pod).get(TEMPLATE_HASH)
        and past.bound
        and past.bound < first < (past.ended or first + 1)
    ]
    for constraint in constraints_of(pod):
        if constraint["topologyKey"] == key and (counted := selected(constraint, pod, old)):
            yield (
                f"During the rollout, the constraint also counted {plural(len(counted), 'pod')} "
                f"of the old revision of {workload_of(pod)}. {advice.EACH_REVISION}"
            )


def _outweighed(evidence: Evidence, pods: list[Obj], key: str, spread: Spread) -> Iterator[str]:
    """Find a pod that spreading would have sent to an emptier domain, and what overruled it."""
    state, ours, fewest = evidence.state, set(map(uid_of, pods)), min(spread.counts.values())
    others = state.with_pods(pod for pod in state.pods if uid_of(pod) not in ours)
    domains = {name: domain_of(node, key) for name, node in state.nodes.items()}
    counts = {name: spread.counts[each] for name, each in domains.items() if each in spread.counts}

    def load(name: str) -> float:
        used = others.usage[name]
        return sum(used.scored.get(r, 0) / (used.allocatable.get(r) or 1) for r in RESOURCES)

    cases = []
    for pod in pods:
        scoring, winner = evidence.scoring(pod), node_of(pod) or ""
        if counts.get(winner, fewest) == fewest:
            continue
        for loser in (name for name in scoring.plugins if counts.get(name) == fewest):
            lead = scoring.lead(winner, loser)
            by_load = (plugin := next(iter(lead))) in LOAD_PLUGINS
            backers = [p for p in LOAD_PLUGINS if lead.get(p, 0) > 0] if by_load else [plugin]
            outweighs = sum(lead[p] for p in backers) >= -lead.get(_SPREAD, 0) > 0
            if outweighs and (not by_load or load(loser) > load(winner) + 0.02):
                gains = " and ".join(f"{p} (+{lead[p]})" for p in backers)
                remedy = advice.on_score(plugin, pod, state.nodes[loser], evidence.rehearsed)
                text = (
                    f"{name_of(pod)} went to {winner}: {gains} outweighed {_SPREAD} "
                    f"({lead[_SPREAD]}) against {loser}.\n{remedy}"
                )
                cases.append((lead[_SPREAD], text))
    if cases:
        yield min(cases)[1]
