"""Levers for a pod that its own rules keep off a node: selectors, taints, spread and affinity."""

import math
from itertools import count

from ..._model.labels import HOSTNAME, TEMPLATE_HASH, selects
from ..._model.podspec import PREFERRED, REQUIRED, host_ports, node_terms, required_terms
from ..._model.spread import selected
from ..._objects import dig, labels_of, uid_of
from ..filters.node_affinity import NODE_AFFINITY, NodeAffinityTerms, NodeLabel
from ..filters.pod_affinity import AntiAffinity, PodAffinity
from ..filters.ports import HostPorts
from ..filters.taints import NodeUnavailable, TaintToleration
from ..filters.topology_spread import TopologySpread, meant_key
from ..proposals import APPEND, Cost, Edit, Path, Ref
from ..subject import Subject
from .spreading import hard_spread
from .table import Changes, Nodes, rejected_by

_ANTI = ("affinity", "podAntiAffinity", REQUIRED)
_WISH = "The rule becomes a preference, which the scheduler may overrule."
_ANYWHERE = "The pods may then run on nodes that they were meant to avoid."

LABEL, TERMS = rejected_by(NodeLabel), rejected_by(NodeAffinityTerms)


def _relabelled(rule: NodeLabel, key: str, value: str | None) -> Changes:
    subject = rule.subject
    if rule.plain:
        if key != rule.key:
            yield subject.edit(*rule.path, to=None)
        yield subject.edit(
            "nodeSelector", key, to=rule.rule["values"][0] if value is None else value
        )
        return
    if key != rule.key:
        yield subject.edit(*rule.path, "key", to=key)
    if value is not None:
        yield subject.edit(*rule.path, "values", to=[value])


@LABEL.lever(Cost.TYPO)
def _misspelt_label(rule: NodeLabel, nodes: Nodes) -> Changes:
    if rule.own and (meant := rule.meant()):
        yield from _relabelled(rule, *meant)


@LABEL.lever(Cost.TRADE_OFF, "The pods then run on another sort of node than they asked for.")
def _other_value(rule: NodeLabel, nodes: Nodes) -> Changes:
    values = rule.state.domains(rule.key, nodes)
    if rule.own and rule.rule["operator"] == "In" and len(values) == 1 and not rule.meant():
        yield from _relabelled(rule, rule.key, values[0])


@LABEL.lever(Cost.LAST_RESORT, _ANYWHERE)
def _no_selector(rule: NodeLabel, nodes: Nodes) -> Changes:
    terms = node_terms(rule.subject.template) or [{}]
    alone = not rule.plain and len(terms[0].get("matchExpressions") or ()) < 2
    if rule.own:
        yield rule.subject.edit(*(NODE_AFFINITY if alone else rule.path), to=None)


@TERMS.lever(Cost.TYPO)
def _misspelt_term(rule: NodeAffinityTerms, nodes: Nodes) -> Changes:
    for label, failing in rule.blamed(nodes):
        yield from _misspelt_label(label, failing)


@TERMS.lever(Cost.LAST_RESORT, _ANYWHERE)
def _no_node_affinity(rule: NodeAffinityTerms, nodes: Nodes) -> Changes:
    yield rule.subject.edit(*NODE_AFFINITY, to=None)


TAINT = rejected_by(TaintToleration)


@TAINT.lever(Cost.TYPO)
def _misspelt_toleration(rule: TaintToleration, nodes: Nodes) -> Changes:
    if rule.near_miss:
        yield rule.subject.edit("tolerations", rule.near_miss[0], to=rule.toleration())


@TAINT.lever(Cost.SETTING, "The pods then share the nodes that the taint sets aside.")
def _toleration(rule: TaintToleration, nodes: Nodes) -> Changes:
    if not rule.near_miss:
        yield rule.subject.edit("tolerations", APPEND, to=rule.toleration())


@rejected_by(NodeUnavailable).lever(Cost.SETTING, "Only if the work on those nodes is over.")
def _uncordon(rule: NodeUnavailable, nodes: Nodes) -> Changes:
    for name in () if rule.state.in_trial else nodes:
        if dig(rule.state.nodes[name], "spec", "unschedulable"):
            yield Edit(Ref("Node", "", name), ("spec", "unschedulable"), None)


SPREAD = rejected_by(TopologySpread)


@SPREAD.lever(Cost.TYPO)
def _misspelt_topology_key(rule: TopologySpread, nodes: Nodes) -> Changes:
    if meant := meant_key(rule.state, rule.key):
        yield rule.edit("topologyKey", meant)


@SPREAD.lever(Cost.SETTING, "A domain whose nodes are all tainted or cordoned no longer counts.")
def _node_taints_policy(rule: TopologySpread, nodes: Nodes) -> Changes:
    if rule.dead_domains():
        yield rule.edit("nodeTaintsPolicy", "Honor")


@SPREAD.lever(Cost.SETTING, "Only the nodes that the pods may use count.")
def _node_affinity_policy(rule: TopologySpread, nodes: Nodes) -> Changes:
    if rule.rule.get("nodeAffinityPolicy") == "Ignore":
        yield rule.edit("nodeAffinityPolicy", "Honor")


@SPREAD.lever(Cost.SETTING, "Each revision is spread on its own.")
def _spread_each_revision(rule: TopologySpread, nodes: Nodes) -> Changes:
    if rule.subject.is_rolling and not rule.rule.get("matchLabelKeys"):
        yield rule.edit("matchLabelKeys", [TEMPLATE_HASH])


@SPREAD.lever(Cost.SETTING, "The constraint then counts only the workload's own pods.")
def _spread_own_pods(rule: TopologySpread, nodes: Nodes) -> Changes:
    own, counted = rule.subject.selector, selected(rule.rule, rule.subject.pod, rule.state.placed)
    if rule.subject.own_labels and not all(selects(own, labels_of(pod)) for pod in counted):
        yield rule.edit("labelSelector", own)


@SPREAD.lever(Cost.TRADE_OFF, "The pods then run in fewer domains than was asked for.")
def _min_domains(rule: TopologySpread, nodes: Nodes) -> Changes:
    if rule.too_few and rule.counts:
        yield rule.edit("minDomains", len(rule.counts))


@SPREAD.lever(Cost.TRADE_OFF, _WISH)
def _schedule_anyway(rule: TopologySpread, nodes: Nodes) -> Changes:
    yield rule.edit("whenUnsatisfiable", "ScheduleAnyway")


@SPREAD.lever(Cost.TRADE_OFF, "The pods may be spread less evenly.")
def _max_skew(rule: TopologySpread, nodes: Nodes) -> Changes:
    if domains := len(rule.state.domains(rule.key, nodes)):
        yield rule.edit("maxSkew", rule.rule["maxSkew"] + math.ceil(rule.subject.missing / domains))


APART, NEAR = rejected_by(AntiAffinity), rejected_by(PodAffinity)


def _without_term(holder: Subject, kind: str, index: int) -> Edit:
    path: Path = ("affinity", kind, REQUIRED)
    alone = len(required_terms(holder.template, kind)) == 1
    return holder.edit(*(path if alone else (*path, index)), to=None)


def _preferred(holder: Subject, kind: str, index: int) -> Changes:
    if index < len(terms := required_terms(holder.template, kind)):
        yield _without_term(holder, kind, index)
        wish = {"weight": 100, "podAffinityTerm": terms[index]}
        yield holder.edit("affinity", kind, PREFERRED, APPEND, to=wish)


@APART.lever(Cost.SETTING, "The rule then keeps only the workload's own pods apart.")
def _keep_own_pods_apart(rule: AntiAffinity, nodes: Nodes) -> Changes:
    holder, selector, own = rule.holder, rule.term.get("labelSelector"), rule.holder.own_labels
    strangers = [pod for pod in rule.in_the_way(nodes) if not rule.are_own([pod])]
    others = strangers if holder.ref == rule.subject.ref else [rule.subject.pod]
    helps = strangers and not any(own.items() <= labels_of(pod).items() for pod in others)
    if helps and selects(selector, labels_of(holder.pod)):
        labels = (dig(selector, "matchLabels") or {}) | own
        yield holder.edit(*_ANTI, rule.index, "labelSelector", "matchLabels", to=labels)


@APART.lever(Cost.SETTING, "During a rollout, an old and a new pod may be side by side.")
def _keep_each_revision_apart(rule: AntiAffinity, nodes: Nodes) -> Changes:
    if rule.subject.is_rolling and rule.are_own(rule.in_the_way(nodes)):
        yield rule.holder.edit(*_ANTI, rule.index, "matchLabelKeys", to=[TEMPLATE_HASH])


@APART.lever(Cost.TRADE_OFF, "Pods then share a domain, but only once each domain has one.")
def _spread_evenly(rule: AntiAffinity, nodes: Nodes) -> Changes:
    is_own = rule.holder.ref == rule.subject.ref and rule.are_own(rule.in_the_way(nodes))
    if is_own and rule.key != HOSTNAME:
        yield _without_term(rule.holder, "podAntiAffinity", rule.index)
        yield from hard_spread(rule.holder, rule.key)


@APART.lever(Cost.TRADE_OFF, _WISH)
def _prefer_apart(rule: AntiAffinity, nodes: Nodes) -> Changes:
    yield from _preferred(rule.holder, "podAntiAffinity", rule.index)


@NEAR.lever(Cost.TYPO)
def _misspelt_partner(rule: PodAffinity, nodes: Nodes) -> Changes:
    yield from (edit for _, edit in rule.typos() if edit)


@NEAR.lever(Cost.TRADE_OFF, _WISH)
def _prefer_near(rule: PodAffinity, nodes: Nodes) -> Changes:
    yield from _preferred(rule.subject, "podAffinity", len(rule.terms) - 1)


PORT = rejected_by(HostPorts)


@PORT.lever(Cost.TRADE_OFF, "Its clients must use the new port.")
def _other_port(rule: HostPorts, nodes: Nodes) -> Changes:
    subject = rule.subject
    if set(map(uid_of, rule.holders)) <= set(map(uid_of, subject.workload.pods)):
        return
    used = {port.number for pod in (*rule.state.placed, subject.pod) for port in host_ports(pod)}
    fields = ("hostPort", "containerPort") if subject.spec.get("hostNetwork") else ("hostPort",)
    for port in (each for each in host_ports(subject.template) if each.number in rule.key):
        used.add(free := next(n for n in count(port.number) if n not in used))
        yield from (subject.edit(*port.path, f, to=free) for f in fields if f in port.entry)


@PORT.lever(Cost.LAST_RESORT, "Its clients must reach the pods through a Service.")
def _no_host_port(rule: HostPorts, nodes: Nodes) -> Changes:
    subject = rule.subject
    for port in host_ports(subject.template):
        if port.number in rule.key and "hostPort" in port.entry:
            yield subject.edit(*port.path, "hostPort", to=None)
    if subject.spec.get("hostNetwork"):
        yield subject.edit("hostNetwork", to=None)
