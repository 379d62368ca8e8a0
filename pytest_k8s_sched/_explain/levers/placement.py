"""Levers for a pod that its own rules keep off a node: selectors, taints, spread and affinity."""

import math
from collections.abc import Iterator
from itertools import count

from ..._model.feasibility import is_cordoned, repels
from ..._model.labels import HOSTNAME, TEMPLATE_HASH, selects
from ..._model.podspec import (
    PREFERRED,
    REQUIRED,
    constraints_of,
    host_ports,
    node_terms,
    required_terms,
)
from ..._model.spread import selected
from ..._objects import Obj, dig, labels_of
from ..filters.node_affinity import NODE_AFFINITY, NodeAffinityTerms, NodeLabel
from ..filters.pod_affinity import AntiAffinity, PodAffinity
from ..filters.ports import HostPorts
from ..filters.taints import NodeUnavailable, TaintToleration
from ..filters.topology_spread import TopologySpread, meant_key
from ..proposals import APPEND, Edit, Path, Ref
from ..subject import Subject
from .table import Levers, Nodes, against, last_resort, setting, trade_off, typo

CONSTRAINTS = "topologySpreadConstraints"
EACH_REVISION = "Each revision is spread on its own."
_WISH = "The rule becomes a preference, which the scheduler may overrule."
_ANYWHERE = "The pods may then run on nodes that they were meant to avoid."


def _relabelled(rule: NodeLabel, key: str, value: str | None) -> Iterator[Edit]:
    subject = rule.subject
    if rule.plain:
        if key != rule.key:
            yield subject.edit(*rule.path, to=None)
        value = rule.rule["values"][0] if value is None else value
        yield subject.edit("nodeSelector", key, to=value)
        return
    if key != rule.key:
        yield subject.edit(*rule.path, "key", to=key)
    if value is not None:
        yield subject.edit(*rule.path, "values", to=[value])


def _corrected(rule: NodeLabel) -> Iterator[Edit]:
    if rule.own and (meant := rule.meant()):
        yield from _relabelled(rule, *meant)


def without_label(rule: NodeLabel) -> Edit:
    """The removal of that requirement, or of the whole node affinity if it has no other."""
    terms = node_terms(rule.subject.template) or [{}]
    alone = not rule.plain and len(terms[0].get("matchExpressions") or ()) < 2
    return rule.subject.edit(*(NODE_AFFINITY if alone else rule.path), to=None)


@against.register
def _node_label(rule: NodeLabel, nodes: Nodes) -> Levers:
    if not rule.own:
        return
    yield typo(*_corrected(rule))
    values = rule.state.domains(rule.key, nodes)
    if rule.rule["operator"] == "In" and len(values) == 1 and not rule.meant():
        price = "The pods then run on another sort of node than they asked for."
        yield trade_off(price, *_relabelled(rule, rule.key, values[0]))
    yield last_resort(_ANYWHERE, without_label(rule))


@against.register
def _node_affinity_terms(rule: NodeAffinityTerms, nodes: Nodes) -> Levers:
    yield typo(*(edit for label, _ in rule.blamed(nodes) for edit in _corrected(label)))
    yield last_resort(_ANYWHERE, rule.subject.edit(*NODE_AFFINITY, to=None))


@against.register
def _taint(rule: TaintToleration, nodes: Nodes) -> Levers:
    if rule.near_miss:
        yield typo(rule.subject.edit("tolerations", rule.near_miss[0], to=rule.toleration()))
    else:
        price = "The pods then share the nodes that the taint sets aside."
        yield setting(price, rule.subject.edit("tolerations", APPEND, to=rule.toleration()))


@against.register
def _unavailable(rule: NodeUnavailable, nodes: Nodes) -> Levers:
    if not rule.state.in_trial:
        cordoned = (name for name in nodes if is_cordoned(rule.state.nodes[name]))
        edits = (Edit(Ref("Node", "", name), ("spec", "unschedulable"), None) for name in cordoned)
        yield setting("Only if the work on those nodes is over.", *edits)


@against.register
def _topology_spread(rule: TopologySpread, nodes: Nodes) -> Levers:
    subject, state, constraint = rule.subject, rule.state, rule.rule
    if meant := meant_key(state, rule.key):
        yield typo(rule.edit("topologyKey", meant))
    if rule.dead_domains():
        price = "A domain whose nodes are all tainted or cordoned no longer counts."
        yield setting(price, rule.edit("nodeTaintsPolicy", "Honor"))
    if constraint.get("nodeAffinityPolicy") == "Ignore":
        price = "Only the nodes that the pods may use count."
        yield setting(price, rule.edit("nodeAffinityPolicy", "Honor"))
    if subject.is_rolling and not constraint.get("matchLabelKeys"):
        yield setting(EACH_REVISION, rule.edit("matchLabelKeys", [TEMPLATE_HASH]))
    counted = selected(constraint, subject.pod, state.placed)
    if subject.own_labels and not all(selects(subject.selector, labels_of(p)) for p in counted):
        price = "The constraint then counts only the workload's own pods."
        yield setting(price, rule.edit("labelSelector", subject.selector))
    if rule.too_few and rule.counts:
        price = "The pods then run in fewer domains than was asked for."
        yield trade_off(price, rule.edit("minDomains", len(rule.counts)))
    yield trade_off(_WISH, rule.edit("whenUnsatisfiable", "ScheduleAnyway"))
    if domains := len(state.domains(rule.key, nodes)):
        skew = constraint["maxSkew"] + math.ceil(subject.missing / domains)
        yield trade_off("The pods may be spread less evenly.", rule.edit("maxSkew", skew))


def hard_spread(subject: Subject, key: str) -> list[Edit]:
    """A DoNotSchedule constraint on that key. A domain that takes no pod must not count."""
    state, fields = subject.state, Obj(maxSkew=1, whenUnsatisfiable="DoNotSchedule")
    open_nodes = (name for name, node in state.nodes.items() if not repels(node, subject.pod))
    if state.domains(key, open_nodes) != state.domains(key, state.nodes):
        fields["nodeTaintsPolicy"] = "Honor"
    for index, rule in enumerate(constraints_of(subject.template)):
        if rule["topologyKey"] == key:
            if rule["maxSkew"] < (subject.replicas or 0) - 1:
                del fields["maxSkew"]
            changed = (name for name in fields if rule.get(name) != fields[name])
            return [subject.edit(CONSTRAINTS, index, name, to=fields[name]) for name in changed]
    rule = {"topologyKey": key, "labelSelector": subject.selector} | fields
    return [subject.edit(CONSTRAINTS, APPEND, to=rule)]


def _without_term(holder: Subject, kind: str, index: int) -> Edit:
    path: Path = ("affinity", kind, REQUIRED)
    alone = len(required_terms(holder.template, kind)) == 1
    return holder.edit(*(path if alone else (*path, index)), to=None)


def _preferred(holder: Subject, kind: str, index: int) -> Iterator[Edit]:
    if index < len(terms := required_terms(holder.template, kind)):
        yield _without_term(holder, kind, index)
        wish = {"weight": 100, "podAffinityTerm": terms[index]}
        yield holder.edit("affinity", kind, PREFERRED, APPEND, to=wish)


@against.register
def _anti_affinity(rule: AntiAffinity, nodes: Nodes) -> Levers:
    subject, holder, kind = rule.subject, rule.holder, "podAntiAffinity"
    term, selector = ("affinity", kind, REQUIRED, rule.index), rule.term.get("labelSelector")
    strangers = [pod for pod in rule.in_the_way(nodes) if not subject.owns([pod])]
    others = strangers if rule.is_own else [subject.pod]
    are_unlike = not any(holder.own_labels.items() <= labels_of(pod).items() for pod in others)
    if strangers and are_unlike and selects(selector, labels_of(holder.pod)):
        labels = (dig(selector, "matchLabels") or {}) | holder.own_labels
        price = "The rule then keeps only the workload's own pods apart."
        yield setting(price, holder.edit(*term, "labelSelector", "matchLabels", to=labels))
    if not strangers and subject.is_rolling:
        price = "During a rollout, an old and a new pod may be side by side."
        yield setting(price, holder.edit(*term, "matchLabelKeys", to=[TEMPLATE_HASH]))
    if not strangers and rule.is_own and rule.key != HOSTNAME:
        price = "Pods then share a domain, but only once each domain has one."
        yield trade_off(
            price, _without_term(holder, kind, rule.index), *hard_spread(holder, rule.key)
        )
    yield trade_off(_WISH, *_preferred(holder, kind, rule.index))


@against.register
def _pod_affinity(rule: PodAffinity, nodes: Nodes) -> Levers:
    yield typo(*(edit for _, edit in rule.typos() if edit))
    yield trade_off(_WISH, *_preferred(rule.subject, "podAffinity", len(rule.terms) - 1))


@against.register
def _host_ports(rule: HostPorts, nodes: Nodes) -> Levers:
    subject, on_host = rule.subject, rule.subject.spec.get("hostNetwork")
    used = {port.number for pod in (*rule.state.placed, subject.pod) for port in host_ports(pod)}
    fields = ("hostPort", "containerPort") if on_host else ("hostPort",)
    moved, removed = list[Edit](), []
    for port in (each for each in host_ports(subject.template) if each.number in rule.key):
        used.add(free := next(n for n in count(port.number) if n not in used))
        moved += (subject.edit(*port.path, each, to=free) for each in fields if each in port.entry)
        if "hostPort" in port.entry:
            removed.append(subject.edit(*port.path, "hostPort", to=None))
    if on_host:
        removed.append(subject.edit("hostNetwork", to=None))
    if not subject.owns(rule.holders):
        yield trade_off("Its clients must use the new port.", *moved)
    yield last_resort("Its clients must reach the pods through a Service.", *removed)
