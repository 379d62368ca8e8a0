"""Disruptions, each tried on the same starting placement."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .._actions.outage import fail_nodes
from .._errors import InputError, WaitTimeout
from .._handles.node import Node
from .._handles.workload import Workload
from .._kube.kinds import POD
from .._model.controllers import ROLLING
from .._model.labels import ZONE, domain_of
from .._model.pods import is_active, is_tied_to_node, node_of
from .._objects import Obj, grouped, holds, name_of, namespace_of, uid_of
from .._session.scope import Scope
from .._sync.settling import settle_all
from .findings import Finding, label, survey
from .loader import restore_pod

RESTART = "a rolling restart"


class Trials:
    def __init__(self, scope: Scope, on_trial: Callable[[str, list[Finding]], None]) -> None:
        self.results: list[Obj] = []
        self._scope, self._on_trial = scope, on_trial
        self._pods = {uid_of(pod): pod for pod in scope.view.own_pods()}
        self._known = {(finding.kind, finding.workload) for finding in survey(scope)}
        self._sizes = self._running()
        self._dirty = False

    def _running(self) -> dict[str, int]:
        """The pods with a node, of each workload that can move."""
        return {
            label(family): sum(bool(node_of(pod)) for pod in family.active)
            for family in self._scope.view.own_families()
            if not any(map(is_tied_to_node, family.pods)) and family.owner["kind"] != "DaemonSet"
        }

    def rewind(self) -> None:
        if not self._dirty:
            return
        scope, self._dirty = self._scope, False
        scope.write.restore_nodes()
        scope.failed.clear()
        with scope.components("a trial").frozen(len(scope.view.nodes())):
            scope.view.cache.refresh(POD)
            present = {uid_of(pod): pod for pod in scope.view.own_pods()}
            changed = {
                u
                for u, pod in present.items()
                if u not in self._pods or node_of(pod) != node_of(self._pods[u])
            }

            def remove(uid: str) -> None:
                scope.write.patch(present[uid], {"metadata": {"finalizers": None}})
                scope.write.delete(present[uid], gracePeriodSeconds=0)

            scope.api.each(remove, changed)
            lost = [
                self._pods.pop(uid)
                for uid in list(self._pods)
                if uid not in present or uid in changed
            ]
            self._pods |= {
                uid_of(pod): pod for pod in scope.api.each(partial(restore_pod, scope), lost)
            }
        scope.view.barrier()
        settle_all(scope.view, "the twin to settle")

    def _try(
        self, name: str, action: Callable[[], None], hit: Callable[[Obj], bool] | None = None
    ) -> None:
        scope = self._scope
        self.rewind()
        self._dirty = True
        found = []
        untouched = {
            label(family): sum(
                bool(node_of(pod)) and not (hit and hit(pod)) for pod in family.active
            )
            for family in scope.view.own_families()
        }
        try:
            action()
        except WaitTimeout as error:
            # Without what was waited for, which the trial's name says.
            found.append(Finding("blocked", "", str(error).partition(": ")[2]))
        settle_all(scope.view, f"the twin to settle after {name}")
        after = self._running()
        effects = [
            {
                "workload": workload,
                "before": size,
                "survived": untouched[workload],
                "after": after.get(workload, 0),
            }
            for workload, size in sorted(self._sizes.items())
            if untouched[workload] != size or after.get(workload, 0) != size
        ]
        for effect in effects:
            if effect["workload"] not in after:
                found.append(
                    Finding("lost", str(effect["workload"]), "has no controller to replace it")
                )
            elif effect["before"] != 1 and not effect["survived"]:
                found.append(
                    Finding(
                        "outage",
                        str(effect["workload"]),
                        f"loses all its {effect['before']} pods at once",
                    )
                )
        worse = {
            workload for workload, size in self._sizes.items() if after.get(workload, 0) < size
        }
        for finding in survey(scope):
            is_new = (finding.kind, finding.workload) not in self._known or (
                finding.kind == "pending" and finding.workload in worse
            )
            # Skew is to be expected while nodes are away, and so are their DaemonSet pods.
            if is_new and (
                name == RESTART or (finding.kind != "skew" and finding.workload in self._sizes)
            ):
                held = " The rollout cannot finish." * (
                    name == RESTART and finding.kind == "pending"
                )
                found.append(replace(finding, message=finding.message + held))
        self.results.append({"trial": name, "workloads": effects})
        self._on_trial(name, [replace(finding, after=name) for finding in found])

    def lose_zones(self) -> None:
        zones = grouped(self._scope.view.nodes(), lambda node: domain_of(node, ZONE) or "")
        if not any(zones):
            raise InputError(f"--lose-zones needs nodes with the label {ZONE}.")
        for zone in sorted(filter(None, zones)):
            names = set(map(name_of, zones[zone]))
            action = partial(fail_nodes, self._scope, zones[zone])
            self._try(f"losing zone {zone}", action, partial(_is_on, names))

    def drain_nodes(self) -> None:
        self.rewind()  # a lost zone's nodes would not look Ready
        used = {
            node_of(pod)
            for pod in self._pods.values()
            if is_active(pod) and not is_tied_to_node(pod)
        }
        for node in self._scope.view.nodes():
            if name_of(node) in used and holds(node, "Ready"):
                self._try(f"draining {name_of(node)}", Node(self._scope, name_of(node)).drain)

    def restart(self) -> None:
        """This one cannot be rewound, so it comes last."""

        def restart_all() -> None:
            for family in self._scope.view.own_families():
                if (owner := family.owner)["kind"] in ROLLING:
                    Workload(self._scope, name_of(owner), namespace_of(owner), [owner]).restart()

        self._try(RESTART, restart_all)
        self._dirty = False


def _is_on(nodes: set[str], pod: Obj) -> bool:
    return node_of(pod) in nodes
