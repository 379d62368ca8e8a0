"""Why a workload that runs is not spread as it should be, or goes down all at once."""

from collections.abc import Iterator
from dataclasses import replace

from ..._kube.kinds import BUDGET
from ..._model.labels import HOSTNAME, TEMPLATE_HASH, ZONE, selects
from ..._model.podspec import constraints_of
from ..._model.spread import constraint_counts, is_hard
from ..._objects import Obj, dig, labels_of, some
from ..demands import selection
from ..demands.base import listed, near
from ..demands.binding import place_of
from ..demands.volumes import claims_of
from ..ground import Subject
from ..proposals import APPEND, Cause, Cost, Edit, Proposal, Ref, propose
from .budgets import budgets_of, rule_of
from .conflicts import eligibility
from .pending import obstacles, told

_CONSTRAINTS = "topologySpreadConstraints"


def _selector(subject: Subject) -> Obj:
    own = dig(subject.family.owner, "spec", "selector", "matchLabels")
    return {"matchLabels": own or labels_of(subject.pod)}


def _hard_spread(subject: Subject, key: str) -> Proposal:
    """One that still lets a lost node's pods go elsewhere, and that a rollout keeps."""
    fields: Obj = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
    if subject.family.owner["kind"] == "Deployment":
        fields["matchLabelKeys"] = [TEMPLATE_HASH]
    for index, rule in enumerate(constraints_of({"spec": subject.written})):
        if rule["topologyKey"] == key:
            changed = {field: value for field, value in fields.items() if rule.get(field) != value}
            if rule["maxSkew"] < (subject.replicas or 0):
                changed.pop("maxSkew", None)
            edits = (subject.edit(_CONSTRAINTS, index, f, to=v) for f, v in changed.items())
            return propose(Cost.SETTING, *edits)
    rule = {"topologyKey": key, "labelSelector": _selector(subject)} | fields
    return propose(Cost.SETTING, subject.edit(_CONSTRAINTS, APPEND, to=rule))


def _tied(subject: Subject) -> Iterator[str]:
    claims = subject.ground.named("PersistentVolumeClaim", subject.namespace)
    for _, name in claims_of(subject.pod):
        volume = subject.ground.named("PersistentVolume").get(
            dig(claims, name, "spec", "volumeName")
        )
        if volume and place_of(volume):
            yield f"Its claim {name} ties all its pods to {place_of(volume)}."


def why_together(subject: Subject, place: str, key: str) -> Cause:
    """For pods that were all in one zone, or on one node."""
    ground, unit = subject.ground, "zone" if key == ZONE else "node"
    lines = [f"All its pods ran {'in zone' if key == ZONE else 'on'} {place}."]
    found, cures = eligibility(subject), []
    if key == HOSTNAME:
        if budgets := budgets_of(ground, subject.pod):
            ref = Ref.to(budgets[0])
            lines.append(f"The budget {ref.name} ({rule_of(budgets[0])}) lets them all go at once.")
            edits = [Edit(ref, ("spec", "minAvailable"), None)] * (
                "minAvailable" in budgets[0]["spec"]
            )
            edits.append(Edit(ref, ("spec", "maxUnavailable"), 1))
        else:
            lines.append("No disruption budget covers them, so a drain evicts them together.")
            metadata = {"name": subject.ref.name, "namespace": subject.namespace}
            spec = {"maxUnavailable": 1, "selector": _selector(subject)}
            budget = {**BUDGET.header, "metadata": metadata, "spec": spec}
            edits = [Edit(Ref.to(budget), (), budget)]
        cures.append(propose(Cost.SETTING, *edits))
    if ties := list(_tied(subject)):
        remark = (
            "Give each pod its own claim, as a StatefulSet does, or use storage that spans zones."
        )
        return Cause(lines + ties, [*cures, propose(Cost.WEAKEN, remark=remark)])
    if len(ground.values(key, found.candidates)) > 1:
        lines.append(f"No hard rule spreads them over {unit}s.")
        return Cause(lines, [*cures, _hard_spread(subject, key)])
    limits = [each for each in found.standing if each.closed & {*found.nodes}]
    because = f", by {listed(each.name for each in limits)}" * bool(limits)
    lines.append(f"That is the only {unit} that they may use{because}.")
    cures.append(
        propose(
            Cost.RESIZE,
            remark=f"Add a node that they may use, in another {unit}."
            if key == ZONE
            else "Add another node that they may use.",
        )
    )
    for demand in limits:
        if isinstance(demand, selection.Label):
            freed = [
                each for each in demand.cures(sorted(demand.closed)) if each.cost == Cost.DELETE
            ]
            cures += [each + _hard_spread(subject, key) for each in freed]
    return Cause(lines, cures)


def why_skewed(subject: Subject, key: str) -> Cause:
    rule = next(each for each in constraints_of(subject.pod) if each["topologyKey"] == key)
    if is_hard(rule):
        line = "A constraint counts only when a pod is placed. Nothing moves pods afterwards."
        remark = "Restart it, or run the descheduler's RemovePodsViolatingTopologySpreadConstraint."
        return Cause([line], [_hard_spread(subject, key), propose(Cost.SETTING, remark=remark)])
    ground = subject.ground
    counts = constraint_counts(
        rule | {"nodeTaintsPolicy": "Honor"}, subject.pod, ground.placed, ground.nodes.values()
    )
    emptiest = min(counts, key=counts.__getitem__)
    there = {
        name: node for name, node in ground.nodes.items() if ground.domain(name, key) == emptiest
    }
    if closed := obstacles(subject.on(replace(ground, nodes=there))):
        return Cause([f"The emptiest domain, {emptiest}, has no place for another pod."]) + closed
    line = "With whenUnsatisfiable: ScheduleAnyway, the constraint is only one score among others."
    return Cause([line], [_hard_spread(subject, key)])


def why_idle_constraint(subject: Subject) -> Cause:
    cause, own = Cause(), labels_of(subject.pod)
    keys = {key for node in subject.ground.nodes.values() for key in labels_of(node)}
    edits = []
    for index, rule in enumerate(constraints_of(subject.pod)):
        if not selects(rule.get("labelSelector"), own):
            labels = some(f"{key}={value}" for key, value in own.items())
            cause += Cause([f"Its pods have the labels {labels}, so the constraint counts none."])
            edits.append(subject.edit(_CONSTRAINTS, index, "labelSelector", to=_selector(subject)))
        if rule["topologyKey"] not in keys:
            meant = near(rule["topologyKey"], keys)
            hint = (
                f"The nearest label of a node is {meant}"
                if meant
                else "Label the nodes, or use another key"
            )
            cause += Cause([f"{hint}."])
            edits += [subject.edit(_CONSTRAINTS, index, "topologyKey", to=meant)] * bool(meant)
    return cause + Cause([], [propose(Cost.SLIP, *edits)])


def why_nowhere(subject: Subject) -> Cause:
    """For a DaemonSet that has no pod."""
    return told(eligibility(subject).barred)
