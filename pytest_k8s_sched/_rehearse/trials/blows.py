"""What each kind of trial does to the twin."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ..._actions.drain import budgets_of, evict_all, freshen_budgets
from ..._actions.outage import disconnect_nodes
from ..._handles.workload import Workload
from ..._kube.kinds import QUOTA
from ..._ledger.fields import Edits
from ..._model.controllers import ROLLING, WorkloadState
from ..._model.labels import ZONE, domain_of
from ..._model.pods import is_tied_to_node, node_of
from ..._objects import (
    annotations_of,
    controller_of,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    plural,
    some,
    title_of,
    uid_of,
)
from ..._session.scope import Scope
from ..findings import Finding, Trial
from ..input.inventory import Inventory
from ..input.ownership import HELD
from ..loading.clearing import remove
from ..loading.settler import Settler
from .fleet import Fleet
from .survey import label, serving
from .targets import named
from .upgrade import UPGRADED

_SILENCE = (
    "a lost zone means nodes that went silent ten minutes ago, and that nobody has deleted. "
    "Their pods are away for about 6 minutes, or as their tolerations say, until they are evicted"
)
_GONE = "nodes that --lose takes are gone at once, without a drain, and their Nodes are deleted"


@dataclass
class Blow:
    """What a disruption did directly."""

    hit: Collection[str] = ()  # the nodes whose pods had to go
    lost: Collection[str] = ()  # those of them that went silent
    spared: dict[str, int] = field(default_factory=dict)  # pods that budgets held back at first
    fewest: dict[str, int] = field(default_factory=dict)  # pods up at the worst of several steps
    findings: list[Finding] = field(default_factory=list)


def movable(families: list[WorkloadState]) -> dict[str, WorkloadState]:
    return {
        label(family): family
        for family in families
        if not any(map(is_tied_to_node, family.pods)) and family.owner["kind"] != "DaemonSet"
    }


class Blows:
    def __init__(self, scope: Scope, taken: Inventory, settle: Settler, fleet: Fleet) -> None:
        self._scope, self._taken, self._settle, self._fleet = scope, taken, settle, fleet
        self._nodes = scope.view.nodes()

    def deal(self, trial: Trial) -> Blow:
        actions = {
            "zone": self._lose_zone,
            "lose": self._lose,
            "drain": self._drain,
            "remove": self._remove,
            "upgrade": self._replace,
            "restart": self._restart,
        }
        return actions[trial.kind](trial.target)

    def _lose_zone(self, zone: str) -> Blow:
        nodes = [node for node in self._scope.view.nodes() if domain_of(node, ZONE) == zone]
        scope, names = self._scope, set(map(name_of, nodes))
        if _SILENCE not in self._taken.notes:
            self._taken.notes.append(_SILENCE)
        disconnect_nodes(scope, nodes)
        # A quota stops counting a pod some minutes after its deletion, and we have no minutes.
        limited = set(map(namespace_of, scope.api.items(QUOTA.path())))
        evicted = (pod for name in limited for pod in scope.view.pods(name) if is_terminating(pod))
        remove(scope, [pod for pod in evicted if controller_of(pod).get("kind") != "StatefulSet"])
        return Blow(names, names)

    def _lose(self, selector: str) -> Blow:
        names = named(Trial("lose", selector), self._nodes)
        if _GONE not in self._taken.notes:
            self._taken.notes.append(_GONE)
        self._fleet.remove(names)
        return Blow(names)

    def _remove(self, target: str) -> Blow:
        """Cordon all, so that no pod moves twice. Then each is drained, and deleted if it is empty."""
        names = named(Trial("remove", target), self._nodes)
        cordon: Edits = {("spec", "unschedulable"): True}
        self._scope.write.edit_nodes(dict.fromkeys(names, cordon), f"cordoned {some(names)}")
        whole = Blow()
        for name in names:
            before = movable(self._settle.families())
            blow = self._drain(name)
            if not blow.findings:
                self._fleet.remove([name])
            self._settle(f"the twin to settle after removing {name}")
            whole.findings += blow.findings
            for workload, family in before.items():
                up = len(serving(family, [name])) + blow.spared.get(workload, 0)
                whole.fewest[workload] = min(up, whole.fewest.get(workload, up))
        whole.findings = list({each.workload: each for each in whole.findings}.values())
        return whole

    def _replace(self, node: str) -> Blow:
        return Blow() if node == UPGRADED.target else self._drain(node)

    def _on(self, node: str) -> dict[str, WorkloadState]:
        return movable([family for family in self._settle.families() if node in family.nodes])

    def _drain(self, node: str) -> Blow:
        scope, blow = self._scope, Blow({node})
        freshen_budgets(scope)
        for name, family in self._on(node).items():
            here = [pod for pod in serving(family) if node_of(pod) == node]
            budgets = (each for pod in here for each in budgets_of(scope, pod))
            allowed = (dig(each, "status", "disruptionsAllowed") or 0 for each in budgets)
            blow.spared[name] = max(0, len(here) - min(allowed, default=len(here)))
        held = set(map(uid_of, evict_all(scope, node, None, self._settle)))
        for name, family in self._on(node).items():
            if pods := [pod for pod in family.pods if uid_of(pod) in held]:
                blow.spared[name] = max(blow.spared.get(name, 0), len(pods))
                titles = sorted({title_of(each) for pod in pods for each in budgets_of(scope, pod)})
                overlap = any(len(budgets_of(scope, pod)) > 1 for pod in pods)
                why = ", because they overlap" * overlap
                message = f"blocks the drain: {some(titles)} will not let {plural(len(pods), 'pod')} go{why}"
                blow.findings.append(Finding("blocked", name, message, len(pods)))
        return blow

    def _restart(self, _: str) -> Blow:
        """One after the other, so that no two rollouts race for room."""
        blow = Blow()
        for family in sorted(self._settle.families(), key=label):
            owner, spec, count = family.owner, family.owner["spec"], len(serving(family))
            if owner["kind"] not in ROLLING:
                continue
            strategy = dig(spec, "strategy", "type") or dig(spec, "updateStrategy", "type")
            if strategy == "OnDelete" or (spec.get("paused") and HELD not in annotations_of(owner)):
                what = "a restart of workloads that are paused, or updated OnDelete"
                self._taken.leave(what, label(family))
                continue
            Workload(self._scope, name_of(owner), namespace_of(owner), [owner]).restart()
            self._settle(f"{label(family)} to restart", [owner])
            if count and (
                strategy == "Recreate" or (count == 1 and owner["kind"] == "StatefulSet")
            ):
                message = "has no pod at all for a moment"
                blow.findings.append(Finding("away", label(family), message, count, warning=True))
        return blow
