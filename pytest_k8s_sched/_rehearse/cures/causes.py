"""The cause of each kind of finding, worked out while the twin shows it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._explain.causes import spread
from ..._explain.causes.kubelet import why_no_such_node
from ..._explain.causes.preemption import displaced, why_preempted
from ..._explain.causes.refusals import why_refused
from ..._explain.causes.workload import guarded, why_blocked, why_stuck
from ..._explain.diagnosis import diagnose
from ..._explain.evidence import Evidence
from ..._explain.live import ground_of
from ..._explain.proposals import Cause, Cost, Edit, Path, Ref, propose
from ..._explain.subject import Subject
from ..._model.controllers import WorkloadState
from ..._model.feasibility import is_cordoned
from ..._model.labels import HOSTNAME, ZONE
from ..._model.pods import node_of
from ..._model.podspec import template_of
from ..._objects import Obj, name_of, uid_of
from ..._session.scope import Scope
from ..findings import PLACEMENT, SHORTAGES, STALLED, Finding, Trial, label_of
from ..input.inventory import Inventory
from ..input.remains import is_remnant

Trouble = tuple[str, ...]
_OF_THE_INPUT = ("missing", "unused", "unknown-field")
_BY_HAND = {
    "lost": "Make it a Deployment, a StatefulSet or a Job, so that something replaces it.",
    "loop": "The scheduler puts the pods back. Give it the same aim as the policy, or drop the strategy.",
    "stuck": "Have something delete the Nodes that are gone for good, or taint them out-of-service.",
}


def trouble_of(finding: Finding) -> Trouble:
    """Equal for what has one cause and one cure, in any run and any trial of a kind."""
    return (*finding.key, finding.message * (finding.kind in _OF_THE_INPUT))


def _places(data: Any, wanted: str, path: Path = ()) -> Iterator[Path]:
    """The fields that refer to something of that name."""
    if isinstance(data, dict | list):
        for step, value in data.items() if isinstance(data, dict) else enumerate(data):
            if value == wanted and str(step).endswith("Name"):
                yield (*path, step)
            yield from _places(value, wanted, (*path, step))


def ref_of(label: str) -> Ref:
    *namespace, kind, name = label.split("/")
    return Ref(kind, "".join(namespace), name)


class _Step:
    """One look at the twin."""

    def __init__(self, scope: Scope, taken: Inventory, trial: Trial, *, probing: bool) -> None:
        self._view, self._taken = scope.view, taken
        self._ground = ground_of(scope.view, probing=probing)
        self._ground.drill = trial != PLACEMENT
        live = (each for each in self._ground.workloads if not is_remnant(each.owner))
        self._families = {label_of(each.owner): each for each in live}

    @cached_property
    def _displaced(self) -> list[tuple[list[Obj], Obj | None]]:
        return displaced(self._view)

    def _given(self, label: str) -> WorkloadState | None:
        """For what is not on the twin, or no longer."""
        if not (source := self._taken.sources.get(label)) or not template_of(source.data):
            return None
        ref = ref_of(label)
        metadata = {"name": ref.name, "namespace": ref.namespace, "uid": ""}
        return WorkloadState(source.data | {"metadata": source.data["metadata"] | metadata})

    def _missing(self, finding: Finding) -> Cause:
        if not (named := re.match(r"names the (\w+) (\S+),", finding.message)):
            return Cause()
        kind, name = named.groups()
        cures = [propose(Cost.SETTING, remark=f"Add the {kind} {name}, or name one that exists.")]
        source = self._taken.sources.get(finding.workload)
        if source and (meant := re.search(r"did you mean '(\S+)'", finding.message)):
            paths = _places(source.data, name)
            edits = (Edit(ref_of(finding.workload), path, meant[1]) for path in paths)
            cures.insert(0, propose(Cost.TYPO, *edits))
        return Cause([], cures)

    def _preempted(self, finding: Finding, family: WorkloadState) -> Cause:
        roots, cause = {uid_of(family.owner)}, Cause()
        for victims, preemptor in self._displaced[::-1]:
            own = [
                pod
                for pod in victims
                if label_of(pod) == finding.workload or self._view.history.descends(pod, roots)
            ]
            if own and not cause:
                cause = why_preempted(Subject(self._ground, family, own[0]), own, preemptor)
        return cause

    def _spreading(self, finding: Finding, family: WorkloadState) -> Cause:
        subject = Subject(self._ground, family, max(family.active, key=_age))
        if finding.kind == "matches-nothing":
            return spread.why_idle_constraint(subject)
        key = re.split(r" over |: ", finding.message)[1]
        found = diagnose(Evidence.of(self._view, rehearsed=True), family.pods)
        lines = [line for text in found for line in text.splitlines()]
        return Cause(lines) + spread.why_skewed(subject, key)

    def cause_of(self, finding: Finding) -> Cause:
        kind, ground, trial = finding.kind, self._ground, finding.trial
        if kind == "missing":
            return self._missing(finding)
        family = self._families.get(finding.workload) or self._given(finding.workload)
        by_hand = Cause(
            [], [propose(Cost.SETTING, remark=_BY_HAND[kind])] if kind in _BY_HAND else []
        )
        if not family:
            return by_hand
        subject, refusal = Subject.of_template(ground, family), finding.message.partition(": ")[2]
        if kind == "refused" and finding.workload not in self._families:
            return why_refused(subject, refusal)
        if kind == "stuck" and "out-of-service" in finding.message:
            return by_hand
        if kind in (*SHORTAGES, "gated"):
            refused = refusal.removesuffix(STALLED) * (kind == "refused")
            return why_stuck(ground, family, refused) or why_no_such_node(subject)
        match kind:
            case "blocked":
                held = (str(node_of(pod)) for pod in family.active if node_of(pod))
                drained = [n for n in held if is_cordoned(ground.nodes.get(n, {}))]
                node = trial.target if trial.target in drained or not drained else drained[0]
                return why_blocked(ground, family, node)
            case "preempted":
                return self._preempted(finding, family)
            case "outage" if trial.kind == "lose":
                remark = "Run some replicas on other nodes, with a spread constraint on that label."
                line = f"All its pods ran on nodes with {trial.target}."
                return Cause([line], [propose(Cost.SETTING, remark=remark)])
            case "outage":
                key = ZONE if trial.kind == "zone" else HOSTNAME
                return spread.why_together(subject, trial.target.replace(",", " or "), key)
            case "skew" | "matches-nothing":
                return self._spreading(finding, family)
            case "paused":
                return Cause(
                    [], [propose(Cost.SETTING, Edit(subject.ref, ("spec", "paused"), None))]
                )
            case "no-node":
                return spread.why_no_node(subject)
        return by_hand


def _age(pod: Obj) -> tuple[str, str]:
    return pod["metadata"]["creationTimestamp"], name_of(pod)


class Causes:
    """An observer of a rehearsal. The next zone or node would only repeat a cause."""

    def __init__(self, scope: Scope, taken: Inventory, *, probing: bool = True) -> None:
        self._scope, self._taken, self._probing = scope, taken, probing
        self.known: dict[Trouble, Cause] = {}
        self._first: dict[Trouble, Trial] = {}

    def __call__(self, trial: Trial, told: list[Finding]) -> list[Finding]:
        step, result = None, []
        for finding in told:
            if (trouble := trouble_of(finding)) not in self.known:
                step = step or _Step(self._scope, self._taken, trial, probing=self._probing)
                self.known[trouble] = guarded(step.cause_of, finding)
                self._first[trouble] = trial
            cause, first = self.known[trouble], self._first[trouble]
            # With a cure that was tried, only a doubt is worth a line.
            lines = [*cause.lines, *[cause.proof] * ("unconfirmed" in cause.proof)]
            lines = [f"As after {first.name}:"] * bool(lines and first != trial) + lines
            result.append(replace(finding, cause="\n".join(lines) or None))
        return result
