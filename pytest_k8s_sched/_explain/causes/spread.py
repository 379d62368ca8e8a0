"""Why a workload that runs is not spread as it should be, or goes down all at once."""

from collections.abc import Iterator
from dataclasses import replace

from ..._kube.kinds import BUDGET
from ..._model.labels import HOSTNAME, TEMPLATE_HASH, ZONE, selector_text
from ..._model.podspec import claims_of, constraints_of
from ..._model.spread import is_hard, selected, usable_counts
from ..._objects import Obj, dig, labels_of
from ..filters.binding import place_of
from ..filters.node_affinity import NodeLabel
from ..filters.topology_spread import meant_key
from ..proposals import APPEND, Cause, Cost, Edit, Proposal, Ref, propose
from ..subject import Subject
from ..words import listed
from .conflicts import eligibility
from .pdb import one_at_a_time, pdb_text
from .pending import cause_of_conflicts, obstacles

REBALANCE = "Restart it, or run the descheduler's RemovePodsViolatingTopologySpreadConstraint."
_CONSTRAINTS = "topologySpreadConstraints"


def _selector(subject: Subject) -> Obj:
    return {"matchLabels": subject.own_labels or labels_of(subject.pod)}


def _hard_spread(subject: Subject, key: str) -> Proposal:
    """A constraint that still lets a lost node's pods go elsewhere, and that a rollout keeps."""
    fields: Obj = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
    if subject.workload.owner["kind"] == "Deployment":
        fields["matchLabelKeys"] = [TEMPLATE_HASH]
    for index, rule in enumerate(constraints_of(subject.template)):
        if rule["topologyKey"] == key:
            changed = {field: value for field, value in fields.items() if rule.get(field) != value}
            if rule["maxSkew"] < (subject.replicas or 0):
                changed.pop("maxSkew", None)
            edits = (subject.edit(_CONSTRAINTS, index, f, to=v) for f, v in changed.items())
            return propose(Cost.SETTING, *edits)
    rule = {"topologyKey": key, "labelSelector": _selector(subject)} | fields
    return propose(Cost.SETTING, subject.edit(_CONSTRAINTS, APPEND, to=rule))


def _volume_ties(subject: Subject) -> Iterator[str]:
    state = subject.state
    for name in claims_of(subject.pod):
        claim = state.named("PersistentVolumeClaim", subject.namespace).get(name)
        volume = state.named("PersistentVolume").get(dig(claim, "spec", "volumeName"))
        if volume and place_of(volume):
            yield f"Its PVC {name} ties all its pods to {place_of(volume)}."


def _why_evicted_together(subject: Subject) -> Cause:
    if pdbs := subject.state.pdbs_of(subject.pod):
        line = f"{pdb_text(pdbs[0])} lets them all go at once."
        return Cause([line], [propose(Cost.SETTING, *one_at_a_time(pdbs[0]))])
    metadata = {"name": subject.ref.name, "namespace": subject.namespace}
    spec = {"maxUnavailable": 1, "selector": _selector(subject)}
    pdb = {**BUDGET.header, "metadata": metadata, "spec": spec}
    line = "No PodDisruptionBudget covers them, so a drain evicts them together."
    return Cause([line], [propose(Cost.SETTING, Edit(Ref.to(pdb), (), pdb))])


def why_together(subject: Subject, key: str, place: str) -> Cause:
    """For pods that were all in one zone, all on a drained node, or on nodes with other labels."""
    if key not in (ZONE, HOSTNAME):
        remark = "Run some replicas on other nodes, with a spread constraint on that label."
        line = f"All its pods ran on nodes with {place}."
        return Cause([line], [propose(Cost.SETTING, remark=remark)])
    unit, found = "zone" if key == ZONE else "node", eligibility(subject)
    cause = Cause([f"All its pods ran {'in zone' if key == ZONE else 'on'} {place}."])
    if key == HOSTNAME:
        cause += _why_evicted_together(subject)
    if ties := list(_volume_ties(subject)):
        remark = (
            "Give each pod its own PVC, as a StatefulSet does, or use storage that spans zones."
        )
        return cause + Cause(ties, [propose(Cost.WEAKEN, remark=remark)])
    spread = _hard_spread(subject, key)
    if len(subject.state.domains(key, found.candidates)) > 1:
        return cause + Cause([f"No hard rule spreads them over {unit}s."], [spread])
    limits = [each for each in found.static if each.rejected & {*found.nodes}]
    because = f", by {listed(each.name for each in limits)}" if limits else ""
    where = "in another zone" if key == ZONE else "beside it"
    cures = [propose(Cost.RESIZE, remark=f"Add a node that they may use, {where}.")]
    for label in (each for each in limits if isinstance(each, NodeLabel)):
        cures += [p + spread for p in label.cures(sorted(label.rejected)) if p.cost == Cost.DELETE]
    return cause + Cause([f"That is the only {unit} that they may use{because}."], cures)


def why_skewed(subject: Subject, rule: Obj) -> Cause:
    """Why its pods violate that spread constraint."""
    state, key = subject.state, rule["topologyKey"]
    if is_hard(rule):
        line = "A constraint counts only when a pod is placed. Nothing moves pods afterwards."
        return Cause([line], [_hard_spread(subject, key), propose(Cost.SETTING, remark=REBALANCE)])
    counts = usable_counts(rule, subject.pod, state.placed, state.nodes.values())
    emptiest = min(counts, key=counts.__getitem__)
    there = {name: n for name, n in state.nodes.items() if state.domain(name, key) == emptiest}
    if full := obstacles(subject.on(replace(state, nodes=there))):
        return Cause([f"The emptiest domain, {emptiest}, has no place for another pod."]) + full
    line = "With whenUnsatisfiable: ScheduleAnyway, the constraint is only one score among others."
    return Cause([line], [_hard_spread(subject, key)])


def why_idle_selector(subject: Subject, index: int) -> Cause:
    """For the spread constraint at that index. Empty if its labelSelector matches a pod."""
    rule, pod = constraints_of(subject.pod)[index], subject.pod
    if selected(rule, pod, [pod, *subject.state.pods]):
        return Cause()
    line = (
        f"The labelSelector ({selector_text(rule.get('labelSelector'))}) of {subject.ref.name}'s "
        f"spread constraint on {rule['topologyKey']} matches nothing, so the constraint has no "
        f"effect. Make it match the pods' labels ({selector_text(_selector(subject))})."
    )
    edit = subject.edit(_CONSTRAINTS, index, "labelSelector", to=_selector(subject))
    return Cause([line], [propose(Cost.TYPO, edit)])


def why_unknown_key(subject: Subject, index: int) -> Cause:
    """For the spread constraint at that index, whose topologyKey no node has."""
    if not (meant := meant_key(subject.state, constraints_of(subject.pod)[index]["topologyKey"])):
        return Cause(["Label the nodes, or use another key."])
    edit = subject.edit(_CONSTRAINTS, index, "topologyKey", to=meant)
    return Cause([f"The nearest label of a node is {meant}."], [propose(Cost.TYPO, edit)])


def why_no_node(subject: Subject) -> Cause:
    """For a DaemonSet that has no pod."""
    return cause_of_conflicts(eligibility(subject).unmatched)
