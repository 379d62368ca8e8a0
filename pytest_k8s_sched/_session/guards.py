"""On a cluster that is not ours, skip whatever could harm somebody else's pods or labels."""

from collections.abc import Iterable, Mapping

from .._errors import skip
from .._kube.kinds import PRIORITY_CLASS
from .._model.feasibility import taint_text
from .._model.harm import evicted_by, possible_victims
from .._model.labels import LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, domain_of
from .._model.pods import is_finished, node_of
from .._model.requests import usage
from .._objects import Obj, dig, full_name, name_of, some
from .scope import Scope

_TOPOLOGY = {ZONE: ZONE, LEGACY_ZONE: ZONE, REGION: REGION, LEGACY_REGION: REGION}
_REACHES_ALL = (
    "Node",
    "APIService",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicyBinding",
)


def _foreign_pods(scope: Scope) -> list[Obj]:
    scope.sync(everything=True)
    return [p for p in scope.pods() if not scope.owns(p) and node_of(p) and not is_finished(p)]


def labels(scope: Scope, wanted: Mapping[str, Mapping[str, str | None]]) -> None:
    if scope.embedded:
        return
    scope.sync()
    entries = [entry for entry in scope.session.journal.entries if "node" in entry]
    ours = {(entry["node"], _TOPOLOGY.get(entry["field"][-1])) for entry in entries}
    for node in scope.nodes():
        for key, value in wanted.get(name_of(node), {}).items():
            real = key in _TOPOLOGY and (name_of(node), _TOPOLOGY[key]) not in ours
            if real and (present := domain_of(node, key)) not in (None, value):
                skip(
                    f"{name_of(node)} has a real {key} label ({present}), which we never overwrite"
                )


def taint(scope: Scope, name: str, taint: Obj) -> None:
    if scope.embedded or taint["effect"] != "NoExecute":
        return
    residents = [pod for pod in _foreign_pods(scope) if node_of(pod) == name]
    if victims := evicted_by(taint, residents):
        skip(
            f"{taint_text(taint)} on {name} would evict foreign pods: {some(map(full_name, victims))}"
        )


def resource(scope: Scope, node: Obj, name: str) -> None:
    ours = any(
        entry.get("node") == name_of(node) and entry["field"][-1] == name
        for entry in scope.session.journal.entries
    )
    if not scope.embedded and not ours and dig(node, "status", "capacity", name) not in (None, "0"):
        skip(f"{name_of(node)} really has {name}, which we never overwrite")


def objects(scope: Scope, created: Iterable[Obj]) -> None:
    for obj in () if scope.embedded else created:
        if obj["kind"] in _REACHES_ALL or obj["kind"].endswith("WebhookConfiguration"):
            scope.require_embedded(f"a {obj['kind']}, which affects everybody's pods,")
        if obj["kind"] == "PriorityClass" and obj.get("globalDefault"):
            scope.require_embedded("a default PriorityClass, which affects everybody's pods,")


def preemption(scope: Scope, pod: Obj, count: int) -> None:
    if scope.embedded:
        return
    classes = scope.api.items(PRIORITY_CLASS.path())
    wanted = pod["spec"].get("priorityClassName")
    chosen = [c for c in classes if (name_of(c) == wanted if wanted else c.get("globalDefault"))]
    if any(each.get("preemptionPolicy") == "Never" for each in chosen):
        return
    priority = max((each["value"] for each in chosen), default=0)
    if (
        not any(p["spec"].get("priority", 0) < priority for p in scope.pods() if not scope.owns(p))
        and not priority
    ):
        return  # the usual case needs no fresh list of all pods
    lower = [other for other in _foreign_pods(scope) if other["spec"].get("priority", 0) < priority]
    nodes = {name_of(node): node for node in scope.nodes()}
    used = usage(nodes.values(), scope.pods(), scope.minor)
    if victims := possible_victims(pod, count, lower, nodes, used, scope.minor):
        skip(
            f"a pod of priority {priority} could preempt foreign pods: "
            f"{some(map(full_name, victims))}. Contend for a resource from add_resource() instead"
        )
