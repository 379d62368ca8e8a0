"""Why a pod has no node: our model proposes, and the scheduler confirms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice, product
from operator import add

from ..._model.messages import brief, is_unschedulable, unexplained
from ..._model.pods import describe, node_of
from ..._model.podspec import pinned_node, template_of
from ..._objects import Obj, condition, dig, plural, some
from .. import levers
from ..conflicts import Analysis, Conflict, analyse, eligibility, left_by, relaxed
from ..filters import resources
from ..filters.base import Filter
from ..filters.pod_affinity import PodAffinity, matches
from ..filters.taints import NodeUnavailable, TaintToleration
from ..live import Prober
from ..proposals import Cause, Cost, Proposal, Ref, ranked
from ..subject import Subject
from ..words import capital, listed, verb


def _named(rejected: Sequence[str], left: Sequence[str], nodes: Sequence[str], tail: str) -> str:
    if len(rejected) == len(nodes) > 1:
        return f"{'both' if len(nodes) == 2 else f'all {len(nodes)}'} nodes{tail}"
    if len(rejected) <= 3:
        return listed(rejected)
    other = "the other " if len(rejected) == len(left) else ""
    return f"{other}{plural(len(rejected), 'node')} ({some(rejected, 2)})"


def _only_these_meet(filters: Sequence[Filter], nodes: Sequence[str]) -> str:
    if nodes == [pinned_node(filters[0].subject.pod)]:
        return f"It is meant for {nodes[0]} alone."
    who = listed(nodes) if len(nodes) <= 3 else plural(len(nodes), "node")
    return f"Only {who} {verb(nodes, 'meets', 'meet')} {listed(each.name for each in filters)}."


def _sentences(conflict: Conflict, tail: str) -> Iterator[str]:
    left = conflict.nodes
    for rule in conflict.filters:
        rejected, rest = [node for node in left if node in rule.rejected], left_by([rule], left)
        if rest and rule.static and not isinstance(rule, TaintToleration):
            yield _only_these_meet([rule], rest)
        elif isinstance(rule, NodeUnavailable):
            yield f"{next(rule.why(rejected))}."
        else:
            clause, *more = rule.why(rejected)
            which = _named(rejected, left, conflict.nodes, tail)
            yield f"{capital(rule.name)} shuts out {which}: {clause}."
            yield from more
        left = rest
    several = sum(not isinstance(each, NodeUnavailable) for each in conflict.filters) > 1
    if several and not conflict.filters[0].static:
        names = listed(each.name for each in conflict.blamed)
        yield f"Nearest miss: {conflict.nearest}, which fails on {names}."


def _cures(conflict: Conflict) -> list[Proposal]:
    # At the same cost, what helps on the nearest node comes first.
    filters = sorted(conflict.filters, key=lambda each: each not in conflict.blamed)
    return ranked(p for f in filters if (n := conflict.alone(f)) for p in levers.against(f, n))


def _cures_for_all(conflicts: Sequence[Conflict]) -> list[Proposal]:
    """Proposals that have a cure for each of the conflicts."""
    options = [cures for conflict in conflicts if (cures := _cures(conflict))]
    if len(options) < 2:
        return options[0] if options else []
    by_hand = [cures[:1] for cures in options if all(each.is_advice for each in cures)]
    options = by_hand or [[each for each in cures if not each.is_advice][:3] for cures in options]
    combined = (reduce(add, each) for each in islice(product(*options), 20))
    return ranked(sorted(combined, key=lambda each: len(each.edits)))  # one may serve them all


def cause_of_conflicts(conflicts: Sequence[Conflict], tail: str = "") -> Cause:
    """The conflicts in words, with proposals that each cure all of them."""
    lines: list[str] = []
    for index, conflict in enumerate(conflicts):
        if new := [each for each in _sentences(conflict, tail) if each not in lines]:
            lines += [f"Besides that: {new[0]}", *new[1:]] if index else new
    rules = ([f for f in c.filters if not isinstance(f, NodeUnavailable)] for c in conflicts)
    blames = (repr([(type(f).__name__, f.key) for f in each]) for each in rules)
    return Cause(lines, _cures_for_all(conflicts), frozenset(blames))


def _general_cures(subject: Subject, found: Analysis) -> list[Proposal]:
    """The proposals that do not depend on which filters are to blame, such as more nodes."""
    mended = _cures_for_all(found.unmatched)[:1]
    if not mended or mended[0].cost > Cost.SETTING:
        return ranked(levers.nodes.no_place(subject))
    others = ranked(levers.nodes.no_place(found.subject)) if found.unfit else []
    return [mended[0] + each for each in others]


def _partners(found: Analysis, seen: frozenset[Ref]) -> Cause:
    """Why the pods that its affinity waits for are not there."""
    subject, cause = found.subject, Cause()
    rules = (f for each in found.unfit for f in each.blamed if isinstance(f, PodAffinity))
    for rule, workload in product(rules, subject.state.workloads):
        if not template_of(workload.owner) or Ref.to(workload.owner) in seen:
            continue
        waiting = [pod for pod in workload.active if not node_of(pod)]
        other = Subject.of_template(subject.state, workload)
        if not all(matches(subject.state, term, subject.pod, other.pod) for term in rule.terms):
            continue
        if waiting:
            why = obstacles(Subject(subject.state, workload, waiting[0]), seen)
        elif other.ref.kind == "DaemonSet":
            why = cause_of_conflicts(eligibility(other.among(found.candidates)).unmatched)
        else:
            continue
        if why:
            cause += Cause([f"It waits for {other.ref}, which is not there:"]) + why
    return cause


def _nearly_open(found: Analysis) -> Cause:
    """Nodes that would take the pod but for one label or taint, where that looks unintended."""
    for rule in found.static:
        others = [each for each in (*found.static, *found.dynamic) if each is not rule]
        nodes = left_by(others, found.nodes)
        if not nodes or isinstance(rule, resources.ResourceOffered):
            continue
        line = f"{listed(nodes)} would take it, but for {rule.name}"
        cures = ranked(levers.against(rule, nodes))
        if typos := [each for each in cures if each.cost == Cost.TYPO]:
            return Cause([f"{line}: {next(rule.why(nodes))}."], typos)
        # A workload that fits nowhere else may have been meant for those nodes.
        if isinstance(rule, TaintToleration) and not found.subject.running:
            return Cause([f"{line}."], [replace(p, cost=Cost.TRADE_OFF) for p in cures])
    return Cause()


def _described(subject: Subject, found: Analysis, seen: frozenset[Ref] = frozenset()) -> Cause:
    if not found.conflicts:
        return Cause()
    narrowed = len(found.candidates) < len(found.nodes) and not found.unmatched
    cause = cause_of_conflicts(found.conflicts, " that it may use" if narrowed else "")
    cause += Cause([], _general_cures(subject, found)) + _partners(found, seen | {subject.ref})
    if not found.unfit or not narrowed:
        return cause
    wishes = (each for each in found.static if not isinstance(each, TaintToleration))
    required = [each for each in wishes if not each.rejected.isdisjoint(found.nodes)]
    if required:
        cause = Cause([_only_these_meet(required, left_by(required, found.nodes))]) + cause
    return cause if pinned_node(found.subject.pod) else cause + _nearly_open(found)


def obstacles(subject: Subject, seen: frozenset[Ref] = frozenset()) -> Cause:
    """What keeps a pod like that off every node, by our model. Empty if we see a node for it.

    `seen` are the workloads that wait for this one, and are explained already.
    """
    if not subject.state.nodes:
        return Cause(["The cluster has no nodes."])
    return _described(subject, analyse(subject), seen)


def _proof(found: Analysis, prober: Prober) -> Cause:
    """Ask the scheduler about the pod, with the filters that we blame relaxed."""
    subject = found.subject
    blamed = [each for conflict in found.conflicts for each in conflict.blamed]
    if any(isinstance(each, resources.PodLimit) for each in blamed):
        return Cause()  # no pod can do without a slot, and the scheduler says "Too many pods"
    spec = relaxed(subject, (each for each in blamed if not each.static)).spec
    kept = [each for each in found.dynamic if each not in blamed]
    # Where the user's own code may be counting pods, a probe must not look like one of them.
    asked = [f for f in kept if f.can_probe and not (f.needs_own_labels and prober.watched)]
    question: Obj = {key: spec.get(key) for key in ("nodeSelector", "tolerations", "schedulerName")}
    question["affinity"] = {"nodeAffinity": dig(spec, "affinity", "nodeAffinity")}
    question["containers"] = [{"resources": {}}]
    for rule in asked:
        rule.add_to_probe(question)
    answer = prober.ask(question, subject.pod if any(d.needs_own_labels for d in asked) else None)
    if answer.passed is None:
        return Cause(doubt=answer.words and f"Our inference, unconfirmed: {answer.words}.")
    those = listed(dict.fromkeys(each.noun for each in blamed))
    if not answer.passed:
        return Cause([f"That is not all. With {those} relaxed, the scheduler says: {answer.words}"])
    passed = plural(answer.passed, "node")
    proof = f"Confirmed: with {those} relaxed, the scheduler passes {passed}."
    unasked = [each for each in kept if each not in asked and each.rejected & {*found.candidates}]
    if names := [each.noun for each in unasked if not isinstance(each, resources.PodLimit)]:
        proof += f" It could not be asked about {listed(names)}."
    return Cause(proof=proof)


def _quoted(words: str, prober: Prober) -> Cause:
    lines = [f'The scheduler says "{words}". We cannot explain that message.']
    if foreign := listed(prober.foreign):
        lines.append(f"This scheduler also has {foreign}, which we cannot see into.")
    return Cause(lines)


def _held_back(subject: Subject, served: Sequence[str]) -> Cause:
    """For a pod that the scheduler has not turned down."""
    pod, name = subject.pod, subject.spec.get("schedulerName", "")
    if gates := [each["name"] for each in subject.spec.get("schedulingGates") or ()]:
        line = f"Its schedulingGates hold it back, until whoever set {listed(gates)} removes that."
        return Cause([line], ranked(levers.startup.gated(subject)))
    if condition(pod, "PodScheduled") or name in served or dig(pod, "status", "nominatedNodeName"):
        return Cause([f"{describe(pod)}."])
    line = f"No scheduler has answered to its schedulerName {name}. We know of {listed(served)}."
    return Cause([line], ranked(levers.startup.no_scheduler(subject, served)))


def why_pending(subject: Subject, prober: Prober) -> Cause:
    """Why the pod has no node. A scheduler message that our filters do not explain is quoted."""
    message = subject.state.message_for(subject.pod)
    if not is_unschedulable(message) or dig(subject.pod, "status", "nominatedNodeName"):
        return _held_back(subject, prober.schedulers)
    if not subject.state.nodes:
        return obstacles(subject)
    # What a filter of another kind turned down had passed ours, whatever our model says.
    if unknown := unexplained(message):
        return _quoted(some(unknown, 3), prober)
    if not (found := analyse(subject)).conflicts:
        return _quoted(brief(message).rstrip(".,"), prober)
    return _described(subject, found) + _proof(found, prober)
