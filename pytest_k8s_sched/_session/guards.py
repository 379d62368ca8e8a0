"""On a cluster that is not ours, skip whatever could harm somebody else's pods or labels."""

from collections.abc import Iterable, Mapping

from .._kube.kinds import NODE, PRIORITY_CLASS
from .._ledger import fields
from .._ledger.journal import Journal
from .._model.feasibility import taint_text
from .._model.labels import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, domain_of
from .._model.pods import is_finished, node_of
from .._model.podspec import template_of
from .._model.resources.quantity import is_extended
from .._model.resources.requests import usage
from .._model.victims import evicted_by, possible_victims
from .._objects import Obj, dig, full_name, name_of, some
from .._sync.view import View

_TOPOLOGY = {ZONE: ZONE, LEGACY_ZONE: ZONE, REGION: REGION, LEGACY_REGION: REGION}
_REACHES_ALL = (
    *("APIService", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"),
    *("ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding"),
)


class Guards:
    def __init__(self, view: View, journal: Journal) -> None:
        self._view, self._journal, self._skip = view, journal, view.settings.skip

    def _foreign_pods(self) -> list[Obj]:
        view = self._view
        view.sync(everything=True)
        return [p for p in view.pods() if not view.owns(p) and node_of(p) and not is_finished(p)]

    def nodes(self, edits: Mapping[str, fields.Edits]) -> None:
        ours = {
            (entry["node"], _TOPOLOGY.get(entry["field"][-1], entry["field"][-1]))
            for entry in self._journal.entries
            if "node" in entry
        }
        for node in self._view.nodes():
            for field, value in edits.get(name_of(node), {}).items():
                key = field[-1]
                if (name_of(node), _TOPOLOGY.get(key, key)) not in ours:
                    self._overwrite(node, field, value)
                if field[:2] == ("spec", "taints") and key == "NoExecute" and value:
                    self._taint(name_of(node), value)

    def _overwrite(self, node: Obj, field: fields.Field, value: object) -> None:
        name, key = name_of(node), field[-1]
        if field[:2] == ("metadata", "labels") and key in _TOPOLOGY:
            if (present := domain_of(node, key)) not in (None, value):
                self._skip(f"{name} has a real {key} label ({present}), which we never overwrite")
        elif field[0] == "status" and is_extended(key):  # noqa: SIM102
            if dig(node, "status", "capacity", key) not in (None, "0"):
                self._skip(f"{name} really has {key}, which we never overwrite")

    def _taint(self, name: str, taint: Obj) -> None:
        residents = [pod for pod in self._foreign_pods() if node_of(pod) == name]
        if victims := some(map(full_name, evicted_by(taint, residents))):
            self._skip(f"{taint_text(taint)} on {name} would evict foreign pods: {victims}")

    def objects(self, wanted: Iterable[Obj]) -> None:
        """These are about to exist."""
        for obj in wanted:
            what = ""
            if NODE.matches(obj) or obj["kind"] in _REACHES_ALL:
                what = obj["kind"]
            elif PRIORITY_CLASS.matches(obj) and obj.get("globalDefault"):
                what = "default PriorityClass"
            if what:
                self._skip(f"a {what}, which affects everybody's pods, needs the embedded cluster")
            if (template := template_of(obj)) and not node_of(template):
                self.preemption(template, obj["spec"].get("replicas") or 1)

    def preemption(self, pod: Obj, count: int) -> None:
        view = self._view
        classes = view.api.items(PRIORITY_CLASS.path())
        wanted = pod["spec"].get("priorityClassName")
        chosen = [
            c for c in classes if (name_of(c) == wanted if wanted else c.get("globalDefault"))
        ]
        if any(each.get("preemptionPolicy") == "Never" for each in chosen):
            return
        priority = max((each["value"] for each in chosen), default=0)

        def lower(pods: Iterable[Obj]) -> list[Obj]:
            return [p for p in pods if p["spec"].get("priority", 0) < priority and not view.owns(p)]

        if not priority and not lower(view.pods()):
            return  # the usual case needs no fresh list of all pods
        others = lower(self._foreign_pods())
        nodes = {name_of(node): node for node in view.nodes()}
        used = usage(nodes.values(), view.pods(), view.minor)
        if victims := possible_victims(pod, count, others, nodes, used, view.minor):
            self._skip(
                f"a pod of priority {priority} could preempt foreign pods: "
                f"{some(map(full_name, victims))}. Contend for a resource from add_resource() instead"
            )
