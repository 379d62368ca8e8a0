"""Why no pool adds a node for a Pending pod."""

from collections.abc import Sequence
from dataclasses import replace

from ..._explain.amounts import exact, shown
from ..._explain.causes.pending import obstacles
from ..._explain.causes.workload import guarded
from ..._explain.filters import node_affinity
from ..._explain.filters.node_affinity import NodeLabel
from ..._explain.levers.scaling import AT_LIMIT
from ..._explain.proposals import Cause, Cost, Proposal, path_text
from ..._explain.subject import Subject
from ..._explain.words import listed
from ..._model.feasibility import exclusion, taint_text, untolerated_taints
from ..._model.state import ClusterState
from ..._objects import labels_of, plural, uid_of
from ..findings import Finding
from ..problems import Unschedulable
from .grower import waiting_pods, waits_for_node
from .planner import Planner, Supply, named, needs_of
from .pools import EXPENDABLE_BELOW, MAX_SIZE, NODES, GrowingPool, Offer

_MAX_POOLS = 4
_MAX_UNCREATED = 1000


def _among(subject: Subject, offer: Offer) -> Subject:
    """The pod, in a cluster of that node alone."""
    name = f"{offer.pool.name}-new"
    return subject.on(replace(subject.state, nodes={name: named(offer.node, name)}))


def _unsuited(subject: Subject, offer: Offer) -> str:
    if rule := next((f for f in node_affinity.labels(_among(subject, offer)) if f.rejected), None):
        if not isinstance(rule, NodeLabel):
            return "its nodes meet no term of the pod's node affinity"
        value = labels_of(offer.node).get(rule.key)
        has = f"have no label {rule.key}" if value is None else f"have {rule.key}={value}"
        return f"the pod asks for {node_affinity.rule_text(rule.rule)}, and its nodes {has}"
    taints = listed(map(taint_text, untolerated_taints(offer.node, subject.pod)))
    return f"the pod does not tolerate the taint {taints}"


def _too_small(subject: Subject, planner: Planner, offers: Sequence[Offer]) -> str:
    for resource, wanted in needs_of(subject.pod, subject.state.minor).items():
        best = max(offers, key=lambda offer: planner.room(offer)[resource])
        if (room := planner.room(best)[resource]) < wanted:
            asks = f"the pod requests {shown(resource, wanted)} {resource}"
            if not best.capacity[resource]:
                return f"{asks}, and its nodes have none"
            which = "its largest node" if best.pool.karpenter else "a node"
            daemons = planner.supply.taken_by_daemons(best)[resource]
            after = f" after {shown(resource, daemons)} for DaemonSets" if daemons else ""
            return f"{asks}, and {which} has {shown(resource, room)} allocatable{after}"
    return "no size of node has room for all that the pod requests"


def _limit(planner: Planner, offers: Sequence[Offer]) -> str:
    smallest = min(offers, key=lambda offer: (offer.basis, offer.capacity["cpu"]))
    pool = smallest.pool
    total = planner.totals[pool]
    name = pool.exceeded(total + smallest.capacity)[0]
    if name not in pool.limits:
        return f"{pool} has {total[name]} nodes, and a twin grows no pool beyond {MAX_SIZE}."
    field, limit = path_text(pool.path_of(name)[1:]), shown(name, pool.limits[name])
    if name == NODES:
        return (
            f"{pool} is at its limit: it has {plural(total[name], 'node')}, and {field} is {limit}."
        )
    has, more = total[name], smallest.capacity[name]
    return (
        f"{pool} is at its limit: its nodes have {shown(name, has)} {name}, and one more with "
        f"{shown(name, more)} makes {shown(name, has + more)}, but {field} is {limit}."
    )


def _raised(subject: Subject, supply: Supply, pool: GrowingPool) -> list[Proposal]:
    """The limits at which the pool takes all the pods that wait, and those behind this one."""
    state, pod = subject.state, subject.pod
    pods = waiting_pods(state)
    own = set(map(uid_of, subject.workload.active)) & set(map(uid_of, pods))
    pods += [pod] * min(subject.missing - len(own), _MAX_UNCREATED)
    planner = Planner(state, supply, unlimited=pool)
    planner.plan(pods)
    total = planner.totals[pool]
    names = [name for name in pool.exceeded(total) if name in pool.limits]
    return AT_LIMIT.proposals(pool.ref, {pool.path_of(n): exact(n, total[n]) for n in names})


def _why_not(subject: Subject, planner: Planner, pool: GrowingPool) -> Cause:
    """Each step narrows the pool's offers, and the one that leaves none is the cause."""
    pod, supply = subject.pod, planner.supply

    def because(clause: str, like: Offer | None = None) -> Cause:
        cures = obstacles(_among(subject, like)).proposals if like else ()
        own = [p for p in cures if p.edits and all(e.target == subject.ref for e in p.edits)]
        return Cause([f"A new node of {pool} would not help: {clause}."], own)

    if not pool.serves(pod):
        return Cause([f"{pool} does not grow for a pod of priority below {EXPENDABLE_BELOW}."])
    if not (offers := [o for o in supply.offers(pod, subject.state.minor) if o.pool is pool]):
        return because("no node meets all of its requirements")
    if not (suited := [each for each in offers if not exclusion(each.node, pod)]):
        largest = max(offers, key=lambda each: each.capacity["cpu"])
        return because(_unsuited(subject, largest), largest)
    needs = needs_of(pod, subject.state.minor)
    if not (roomy := [each for each in suited if planner.holds(each, needs)]):
        return because(_too_small(subject, planner, suited))
    if not (left := [each for each in roomy if not supply.is_lost(each.node)]):
        return Cause([f"{pool} has no node for it, other than such as were lost."])
    places = {f"({each.place})": each for each in left}
    filters = planner.objections(pod, places)
    objections = {name: [f.noun for f in filters if name in f.rejected] for name in places}
    if not (fitting := [each for each in left if not objections[f"({each.place})"]]):
        fewest = min(objections.values(), key=len)
        nouns = listed(dict.fromkeys(fewest))
        return because(f"wherever it can be, the pod is kept off it by {nouns}")
    if any(map(planner.is_allowed, fitting)):
        return Cause([f"{pool} offered a new node, and the scheduler left it empty."])
    blames = frozenset([f"the limit of {pool}"])
    return Cause([_limit(planner, fitting)], _raised(subject, supply, pool), blames)


def _why_no_growth(supply: Supply, subject: Subject) -> Cause:
    """A line for each pool. If one is at its limit, raising that is the only cure proposed."""
    planner = Planner(subject.state, supply)
    pools = sorted(supply.pools, key=lambda pool: -pool.weight)
    causes = [_why_not(subject, planner, pool) for pool in pools]
    if limited := [each for each in causes if each.blames]:
        causes = limited + [replace(each, proposals=[]) for each in causes if not each.blames]
    if rest := len(causes[_MAX_POOLS:]):
        causes[_MAX_POOLS:] = [Cause([f"Nor can {plural(rest, 'other pool')} take it."])]
    return sum(causes, Cause())


def with_pools(supply: Supply, state: ClusterState, finding: Finding) -> Finding:
    """The finding with why no pool helps as its cause so far, if it is about Pending pods."""
    if not isinstance(problem := finding.problem, Unschedulable) or not waits_for_node(problem.pod):
        return finding
    subject = Subject.of(state, problem.pod)
    return replace(finding, why=guarded(_why_no_growth, supply, subject))


def with_growth(cause: Cause, growth: Cause) -> Cause:
    """The cause of a Pending pod on the nodes that exist, with why no pool adds one."""
    if not growth.blames:
        return cause + growth
    kept = (p for p in cause.proposals if not p.nodes)
    return (
        replace(cause, proposals=[])
        + growth
        + Cause([], [p for p in kept if p.cost >= Cost.CAPACITY])
    )
