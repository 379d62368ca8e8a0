"""Disruptions, each tried on the same starting placement, and the verdict on what they leave."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..._errors import InputError
from ..._model.controllers import WorkloadState
from ..._model.feasibility import tolerations_for
from ..._model.labels import ZONE, domain_of
from ..._model.nodes import UNREACHABLE
from ..._model.pods import is_active, is_tied_to_node, node_of
from ..._objects import (
    Obj,
    holds,
    name_of,
)
from ..._session.scope import Scope
from ..findings import RESTART, SHORTAGES, STALLED, Finding, Trial
from ..input.inventory import Inventory
from ..loading.settler import Settler
from .blows import Blow, Blows, movable
from .harm import keeps_budgets, preemptions
from .rewinding import Start
from .survey import serving, survey
from .upgrade import UPGRADED, Upgrade

# In the order in which they are tried.
KINDS = ("zone", "lose", "drain", "remove", "upgrade", "restart")
_NO_SURGE = "the upgrade drains each node before its successor exists. --surge 1 adds that first"
_NOTICED_SECONDS = 50  # the node controller's grace period


def _minutes(family: WorkloadState) -> int:
    """From a node's silence to the eviction of these pods."""
    firsts = (each for pod in family.active for each in tolerations_for(pod, UNREACHABLE)[:1])
    seconds = max((each.get("tolerationSeconds", 0) for each in firsts), default=0)
    return round((_NOTICED_SECONDS + int(seconds)) / 60)


def _returned(
    families: dict[str, WorkloadState], node: str, held: Collection[str]
) -> Iterator[Finding]:
    for name, family in families.items():
        if name not in held and (back := sum(node_of(p) == node for p in serving(family))):
            message = "comes back to the drained node, by its tolerations or its nodeName"
            yield Finding("returns", name, message, back, warning=True)


def _involved(
    before: list[WorkloadState], after: list[WorkloadState], hit: set[str]
) -> list[list[WorkloadState]]:
    """Both lists, without the many workloads of a large cluster that a trial has passed by."""
    aside = {
        id(family)
        for family in before
        if family.is_fully_available and hit.isdisjoint(family.nodes)
    }
    aside &= set(map(id, after))
    return [[family for family in each if id(family) not in aside] for each in (before, after)]


class Trials:
    def __init__(self, scope: Scope, taken: Inventory, settle: Settler, surge: int) -> None:
        self.results: list[Obj] = []
        self._scope, self._taken, self._settle = scope, taken, settle
        self._start = Start(scope, settle)
        self._known = {(f.kind, f.workload) for f in survey(scope, settle.families())}
        self._nodes = scope.view.nodes()
        self._used = {
            node_of(pod)
            for pod in scope.view.own_pods()
            if is_active(pod) and not is_tied_to_node(pod)
        }
        self._upgrade = Upgrade(self._start.fleet, self._nodes, surge)
        self._blows = Blows(scope, taken, settle, self._start.fleet)
        self._last: Trial | None = None

    def of_kind(self, kind: str) -> list[Trial]:
        if kind == "restart":
            return [RESTART]
        if kind == "upgrade":
            for name in self._upgrade.left_out:
                self._taken.leave("the upgrade of control-plane nodes and of unready ones", name)
            if not self._upgrade.surge:
                self._taken.notes.append(_NO_SURGE)
            return self._upgrade.steps
        if kind == "drain":
            ready = (name_of(node) for node in self._nodes if holds(node, "Ready"))
            return [Trial(kind, name) for name in ready if name in self._used]
        zones = {domain_of(node, ZONE) for node in self._nodes}
        if not any(zones):
            raise InputError(f"--lose-zones needs nodes with the label {ZONE}.")
        for node in self._nodes:
            if not domain_of(node, ZONE):
                self._taken.leave("the loss of nodes that have no zone", name_of(node))
        return [Trial(kind, zone) for zone in sorted(filter(None, zones))]

    def _losses(
        self,
        before: dict[str, WorkloadState],
        after: dict[str, WorkloadState],
        blow: Blow,
        effects: list[Obj],
    ) -> Iterator[Finding]:
        for effect in effects:
            name, size = effect["workload"], effect["before"]
            if name not in after or (
                before[name].owner["kind"] == "Pod" and not after[name].active
            ):
                yield Finding("lost", name, "has no controller to replace it", size)
            elif effect["survived"] or not size or before[name].owner["kind"] == "Job":
                continue
            elif size > 1:
                yield Finding("outage", name, f"loses all its {size} pods at once", size)
            elif effect["after"]:
                time = f"for about {_minutes(before[name])} minutes" if blow.lost else "briefly"
                yield Finding(
                    "away", name, f"has one replica, which is away {time}", 1, warning=True
                )

    def _judge(self, trial: Trial) -> list[Finding]:
        scope, settle = self._scope, self._settle
        earlier, since = settle.families(), scope.view.changes.step()
        blow = self._blows.deal(trial)
        settle(f"the twin to settle after {trial.name}")
        families = settle.families()
        before, after = map(movable, _involved(earlier, families, set(blow.hit)))
        effects: list[Obj] = []
        for name, family in sorted(before.items()):
            size = len(serving(family))
            survived = len(serving(family, blow.hit)) + blow.spared.get(name, 0)
            survived = min(survived, blow.fewest.get(name, size))
            left = len(serving(after[name], blow.lost)) if name in after else 0
            if name not in settle.given_up and (survived != size or left != size):
                effects.append(
                    {"workload": name, "before": size, "survived": survived, "after": left}
                )
        self.results.append({"trial": trial.name, "workloads": effects})
        preempted = list(preemptions(scope, families, since))
        told = {finding.workload for finding in preempted}
        losses = self._losses(before, after, blow, effects)
        found = [*blow.findings, *preempted, *(f for f in losses if f.workload not in told)]
        if trial.kind == "drain":
            found += _returned(after, trial.target, {each.workload for each in blow.findings})
        worse = {each["workload"] for each in effects if each["after"] < each["before"]}
        dead = {name for _, name in self._known if name in before and not serving(before[name])}
        lasting = trial.kind == "remove" or trial == UPGRADED  # no budget excuses that
        suspects = (
            f for f in families if not (f.is_fully_available and f.nodes.isdisjoint(blow.lost))
        )
        for finding in survey(
            scope, families if lasting or trial == RESTART else suspects, blow.lost
        ):
            name, short = finding.workload, finding.kind in SHORTAGES
            if ((finding.kind, name) in self._known or name in dead) and not (
                short and name in worse
            ):
                continue
            if trial == RESTART:
                # Which pods a rollout takes first is chance, and so is the skew that it leaves.
                finding = replace(finding, warning=finding.warning or finding.kind == "skew")
                ending = STALLED if short else ""
                found.append(replace(finding, message=finding.message.rstrip(".") + ending))
            elif short and name in after:  # skew is to be expected while nodes are away
                pods = serving(after[name], blow.lost)
                passing = not lasting and name not in told
                if passing and pods and keeps_budgets(scope, pods, blow.lost):
                    message = f"stays within its disruption budget, with {finding.message}"
                    finding = replace(finding, message=message, warning=True)
                found.append(finding)
            elif lasting and finding.kind == "skew":
                found.append(replace(finding, warning=True))
        return found

    def rewind(self) -> None:
        if self._last and self._last != RESTART:
            self._start.rewind()
            self._upgrade.reset()
        self._last = None

    def run(self, trial: Trial) -> list[Finding]:
        """Leaves the twin as the trial left it. A restart cannot be rewound, so it comes last."""
        if not (self._last and self._last.kind == trial.kind == "upgrade"):
            self.rewind()
        self._last = trial
        if trial.kind == "upgrade":
            self._upgrade.advance(trial, self._settle)
        found = [replace(each, trial=trial) for each in self._judge(trial)]
        return self._upgrade.fresh(found) if trial.kind == "upgrade" else found
