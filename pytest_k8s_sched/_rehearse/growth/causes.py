"""Why no pool adds a node for a Pending pod."""

from collections.abc import Sequence
from dataclasses import replace

from ..._explain.amounts import exact, shown
from ..._explain.causes.pending import obstacles
from ..._explain.causes.workload import guarded
from ..._explain.filters import node_affinity
from ..._explain.filters.node_affinity import NodeLabel
from ..._explain.levers.scaling import at_limit, too_small
from ..._explain.proposals import Cause, Proposal, path_text, ranked
from ..._explain.subject import Subject
from ..._explain.words import listed
from ..._model.feasibility import exclusion, mismatch, taint_text, untolerated_taints
from ..._model.scale_down import EXPENDABLE_BELOW
from ..._model.state import ClusterState
from ..._objects import grouped, labels_of, plural, uid_of
from ..findings import Finding, label_of
from ..problems import EvictionRefused, NoNode, Unschedulable
from .grower import waiting_pods, waits_for_node
from .karpenter import NODE_POOL
from .planner import Planner, Supply, named, needs_of
from .pools import MAX_SIZE, NODES, GrowingPool, Offer

_MAX_POOLS = 4
_MAX_UNCREATED = 1000


def _alone_with(subject: Subject, offer: Offer) -> Subject:
    """The pod, in a cluster of that node alone."""
    name = f"{offer.pool.name}-new"
    return subject.on(replace(subject.state, nodes={name: named(offer.node, name)}))


def _no_help(pool: GrowingPool, clause: str) -> Cause:
    return Cause([f"A new node of {pool} would not help: {clause}."])


def _own_changes(subject: Subject, offer: Offer) -> Cause:
    """The changes to the workload with which its pod would fit that node."""
    cures = obstacles(_alone_with(subject, offer)).proposals
    own = (p for p in cures if p.edits and all(e.target == subject.ref for e in p.edits))
    return Cause([], [each for each in own if not each.nodes])


def _unsuited(subject: Subject, offer: Offer) -> str:
    """Which label or taint keeps the pod off that node."""
    rules = node_affinity.labels(_alone_with(subject, offer))
    if rule := next((each for each in rules if each.rejected), None):
        if not isinstance(rule, NodeLabel):
            return "its nodes meet no term of the pod's node affinity"
        value = labels_of(offer.node).get(rule.key)
        has = f"have no label {rule.key}" if value is None else f"have {rule.key}={value}"
        return f"the pod asks for {node_affinity.rule_text(rule.rule)}, and its nodes {has}"
    taints = listed(map(taint_text, untolerated_taints(offer.node, subject.pod)))
    return f"the pod does not tolerate the taint {taints}"


def _too_small(subject: Subject, planner: Planner, offers: Sequence[Offer]) -> Cause:
    """For offers of one pool, none of which has room for the pod."""
    pool, needs = offers[0].pool, needs_of(subject.pod, subject.state.minor)
    for resource, wanted in needs.items():
        best = max(offers, key=lambda offer: planner.room(offer)[resource])
        if (room := planner.room(best)[resource]) >= wanted:
            continue
        asks = f"the pod requests {shown(resource, wanted)} {resource}"
        if not best.capacity[resource]:
            return _no_help(pool, f"{asks}, and its nodes have none")
        which = "its largest node" if pool.karpenter else "a node"
        daemons = planner.supply.taken_by_daemons(best)[resource]
        after = f" after {shown(resource, daemons)} for DaemonSets" if daemons else ""
        has = f"{which} has {shown(resource, room)} allocatable{after}"
        cause = _no_help(pool, f"{asks}, and {has}")
        if pool.karpenter or not planner.totals[pool]:  # or its nodes have led to that cure
            cause += Cause([], ranked(too_small(pool.ref, resource, wanted + daemons)))
        return cause if planner.totals[pool] else cause + _own_changes(subject, best)
    return _no_help(pool, "no size of node has room for all that the pod requests")


def _limit(planner: Planner, offers: Sequence[Offer]) -> str:
    """Which limit of their pool even the smallest of these nodes would exceed."""
    smallest = min(offers, key=lambda offer: offer.size)
    pool = smallest.pool
    total = planner.totals[pool]
    name = pool.exceeded(total + smallest.capacity)[0]
    if name not in pool.limits:
        return f"{pool} has {total[name]} nodes, and a twin grows no pool beyond {MAX_SIZE}."
    field, limit = path_text(pool.path_of(name)[1:]), shown(name, pool.limits[name])
    has, more = total[name], smallest.capacity[name]
    if name == NODES:
        return f"{pool} is at its limit: it has {plural(has, 'node')}, and {field} is {limit}."
    return (
        f"{pool} is at its limit: its nodes have {shown(name, has)} {name}, and one more with "
        f"{shown(name, more)} makes {shown(name, has + more)}, but {field} is {limit}."
    )


def _raised(subject: Subject, supply: Supply, pool: GrowingPool) -> list[Proposal]:
    """The limits at which the pool takes all the pods that wait, and those behind this one."""
    state, pod = subject.state, subject.pod
    pods = waiting_pods(state)
    own = set(map(uid_of, subject.workload.active)) & set(map(uid_of, pods))
    if (uncreated := subject.missing - len(own)) > _MAX_UNCREATED:
        return []
    pods += [pod] * uncreated
    planner = Planner(state, supply, unlimited=pool)
    planner.plan(pods)
    total = planner.totals[pool]
    names = [name for name in pool.exceeded(total) if name in pool.limits]
    return ranked(at_limit(pool.ref, {pool.path_of(n): exact(n, total[n]) for n in names}))


def _why_not(subject: Subject, planner: Planner, offers: Sequence[Offer]) -> Cause:
    """For offers whose labels and taints suit the pod. The step that leaves none is the cause."""
    pod, supply, pool = subject.pod, planner.supply, offers[0].pool
    needs = needs_of(pod, subject.state.minor)
    if not (roomy := [each for each in offers if planner.holds(each, needs)]):
        return _too_small(subject, planner, offers)
    if not (left := [each for each in roomy if not supply.is_lost(each.node)]):
        return Cause([f"{pool} could only add a node like those that were lost."])
    places = {f"({each.place})": each for each in left}
    filters = planner.objections(pod, places)
    objections = {name: [f.noun for f in filters if name in f.rejected] for name in places}
    if not (fitting := [each for each in left if not objections[f"({each.place})"]]):
        fewest = min(objections.values(), key=len)
        cause = _no_help(pool, f"wherever it is, the pod is kept off it by {listed(fewest)}")
        return cause if planner.totals[pool] else cause + _own_changes(subject, left[0])
    if any(map(planner.is_allowed, fitting)):
        return Cause([f"{pool} offered a new node, and the scheduler left it empty."])
    return Cause([_limit(planner, fitting)], _raised(subject, supply, pool))


def _why_no_growth(supply: Supply, subject: Subject) -> Cause:
    """A line for each pool. Those that are meant for the pod come first, and alone give cures."""
    pod, planner = subject.pod, Planner(subject.state, supply)
    offers = grouped(supply.offers(pod), lambda offer: offer.pool)
    meant, others = [], []
    for pool in sorted(supply.pools, key=lambda pool: -pool.weight):
        if not pool.serves(pod):
            others.append(_no_help(pool, f"it grows for no priority below {EXPENDABLE_BELOW}"))
        elif pool not in offers:
            others.append(_no_help(pool, "no node meets all of its requirements"))
        elif suited := [each for each in offers[pool] if not exclusion(each.node, pod)]:
            meant.append(_why_not(subject, planner, suited) + Cause(blames=frozenset([str(pool)])))
        else:
            largest = max(offers[pool], key=lambda each: each.capacity["cpu"])
            cause = _no_help(pool, _unsuited(subject, largest))
            others.append(cause + _own_changes(subject, largest))
    meant.sort(key=lambda each: not each.proposals)
    if meant:
        others = [Cause(each.lines) for each in others]
    whole = sum(meant + others, Cause())
    if rest := len(whole.lines[_MAX_POOLS:]):
        lines = [*whole.lines[:_MAX_POOLS], f"Nor can {plural(rest, 'other pool')} take it."]
        return replace(whole, lines=lines)
    return whole


def is_dormant(supply: Supply, state: ClusterState, finding: Finding) -> bool:
    """Whether it is about a DaemonSet that has no node only until a pool grows."""
    if not isinstance(finding.problem, NoNode):
        return False
    owners = (each for each in state.workloads if label_of(each.owner) == finding.workload)
    pods = (Subject.of_template(state, each).pod for each in owners)
    return any(not exclusion(o.node, pod) for pod in pods for o in supply.offers(pod))


def with_pools(supply: Supply, state: ClusterState, finding: Finding) -> Finding:
    """The finding with why no pool helps as its cause so far, if Pending pods are behind it."""
    match finding.problem:
        case Unschedulable(pod):
            pods = [pod]
        case EvictionRefused(pod):  # its PDB may wait for a replacement
            pods = [each for pdb in state.pdbs_of(pod) for each in state.covered_by(pdb)]
        case _:
            return finding
    if not (waiting := next(filter(waits_for_node, pods), None)):
        return finding
    return replace(finding, why=guarded(_why_no_growth, supply, Subject.of(state, waiting)))


def with_growth(subject: Subject, cause: Cause, growth: Cause) -> Cause:
    """The cause of a Pending pod on the nodes that exist, with why no pool adds one."""
    nodes = subject.state.nodes.values()
    if growth and (not nodes or (growth.blames and all(mismatch(n, subject.pod) for n in nodes))):
        return growth  # the pod was never meant for a node that exists
    cures = cause.proposals
    if growth:  # nobody adds a node to a NodePool by hand
        cures = [c for c in cures if all(NODE_POOL not in labels_of(new.like) for new in c.nodes)]
    return replace(cause, proposals=[]) + growth + Cause([], cures)
