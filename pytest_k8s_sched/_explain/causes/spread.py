"""Why a workload that runs is not spread as it should be, or goes down all at once."""

from collections.abc import Iterator
from dataclasses import replace

from ..._kube.kinds import BUDGET
from ..._model.labels import HOSTNAME, TEMPLATE_HASH, ZONE, selects
from ..._model.podspec import constraints_of
from ..._model.spread import constraint_counts, is_hard
from ..._objects import Obj, dig, labels_of, some
from ..filters import node_affinity
from ..filters.binding import place_of
from ..filters.volumes import claims_of
from ..proposals import APPEND, Cause, Cost, Edit, Proposal, Ref, propose
from ..subject import Subject
from ..words import listed, near
from .conflicts import eligibility
from .pdb import budgets_of, rule_of
from .pending import cause_of_conflicts, obstacles

_CONSTRAINTS = "topologySpreadConstraints"


def _selector(subject: Subject) -> Obj:
    own = dig(subject.workload.owner, "spec", "selector", "matchLabels")
    return {"matchLabels": own or labels_of(subject.pod)}


def _hard_spread(subject: Subject, key: str) -> Proposal:
    """One that still lets a lost node's pods go elsewhere, and that a rollout keeps."""
    fields: Obj = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
    if subject.workload.owner["kind"] == "Deployment":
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
        if pdbs := budgets_of(ground, subject.pod):
            ref = Ref.to(pdbs[0])
            lines.append(f"The budget {ref.name} ({rule_of(pdbs[0])}) lets them all go at once.")
            edits = [Edit(ref, ("spec", "minAvailable"), None)] * (
                "minAvailable" in pdbs[0]["spec"]
            )
            edits.append(Edit(ref, ("spec", "maxUnavailable"), 1))
        else:
            lines.append("No disruption budget covers them, so a drain evicts them together.")
            metadata = {"name": subject.ref.name, "namespace": subject.namespace}
            spec = {"maxUnavailable": 1, "selector": _selector(subject)}
            pdb = {**BUDGET.header, "metadata": metadata, "spec": spec}
            edits = [Edit(Ref.to(pdb), (), pdb)]
        cures.append(propose(Cost.SETTING, *edits))
    if ties := list(_tied(subject)):
        remark = (
            "Give each pod its own claim, as a StatefulSet does, or use storage that spans zones."
        )
        return Cause(lines + ties, [*cures, propose(Cost.WEAKEN, remark=remark)])
    if len(ground.values(key, found.candidates)) > 1:
        lines.append(f"No hard rule spreads them over {unit}s.")
        return Cause(lines, [*cures, _hard_spread(subject, key)])
    limits = [each for each in found.static if each.rejected & {*found.nodes}]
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
    for rule in limits:
        if isinstance(rule, node_affinity.NodeLabel):
            freed = [each for each in rule.cures(sorted(rule.rejected)) if each.cost == Cost.DELETE]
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
    if rejected := obstacles(subject.on(replace(ground, nodes=there))):
        return Cause([f"The emptiest domain, {emptiest}, has no place for another pod."]) + rejected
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
    return cause + Cause([], [propose(Cost.TYPO, *edits)])


def why_no_node(subject: Subject) -> Cause:
    """For a DaemonSet that has no pod."""
    return cause_of_conflicts(eligibility(subject).unmatched)
