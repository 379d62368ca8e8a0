"""What is wrong with the workloads as they stand."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from ..._model.controllers import WorkloadState, shortfall, wanted_pods
from ..._model.labels import KEEP_STATUS, ZONE, domain_of, selector_text
from ..._model.messages import brief
from ..._model.nodes import can_evict
from ..._model.pods import (
    describe,
    is_active,
    is_finished,
    node_of,
    phase_of,
    rejection_of,
    start_failure_of,
    volume_wait_of,
)
from ..._model.podspec import constraints_of
from ..._model.spread import Spread, constraint_counts, is_hard, selected
from ..._objects import (
    Obj,
    annotations_of,
    grouped,
    labels_of,
    name_of,
    namespace_of,
    plural,
    suggestion,
)
from ..._session.scope import Scope
from ..._sync.refusals import refusal_of
from ..._sync.settling import current_verdict
from ..findings import Finding, label_of


def label(family: WorkloadState) -> str:
    return label_of(family.owner)


def cannot_start(pod: Obj) -> bool:
    """For a twin at rest. What was starting when a snapshot was taken is left to start."""
    unstarted = node_of(pod) and phase_of(pod) == "Pending"
    return bool(start_failure_of(pod) or (unstarted and KEEP_STATUS not in annotations_of(pod)))


def serving(family: WorkloadState, lost: Collection[str] = ()) -> list[Obj]:
    placed = (pod for pod in family.active if node_of(pod) and node_of(pod) not in lost)
    return [pod for pod in placed if not cannot_start(pod)]


def placement_of(family: WorkloadState, nodes: dict[str, Obj]) -> Obj:
    placed = sorted(filter(None, map(node_of, family.active)))
    zones = sorted(filter(None, (domain_of(nodes[name], ZONE) for name in placed if name in nodes)))
    return {
        "workload": label(family),
        "pods": len(family.active),
        "pending": len(family.active) - len(placed),
        "nodes": dict(Counter(placed)),
        "zones": dict(Counter(zones)),
    }


def _why_halted(pod: Obj, nodes: list[Obj]) -> str:
    if node_of(pod) not in set(map(name_of, nodes)):
        return (
            f"there is no node {node_of(pod)}{suggestion(node_of(pod) or '', map(name_of, nodes))}"
        )
    return start_failure_of(pod) or volume_wait_of(pod) or describe(pod)


def _stranded(
    family: WorkloadState, nodes: list[Obj], lost: Collection[str]
) -> tuple[list[Obj], str]:
    """Pods on silent nodes that nothing replaces, and why."""
    pods = [pod for pod in family.pods if node_of(pod) in lost and not is_finished(pod)]
    if staying := [pod for pod in pods if is_active(pod)]:
        if not can_evict(nodes):
            return staying, "never evicted, because no node is left Ready"
        return staying, "on a silent node, which its tolerations or its nodeName keep it on"
    why = (
        "left Terminating. A StatefulSet replaces a pod only once its Node is deleted or tainted "
        "node.kubernetes.io/out-of-service"
    )
    return (pods if family.owner["kind"] == "StatefulSet" else []), why


def _rejected(family: WorkloadState) -> list[Obj]:
    """Those that a kubelet turned away for good, unlike one that a controller has replaced."""
    final = family.owner["kind"] in ("Pod", "Job") and not serving(family)
    return [pod for pod in family.pods if rejection_of(pod) and (final or is_active(pod))]


def _stuck(
    scope: Scope, family: WorkloadState, nodes: list[Obj], lost: Collection[str]
) -> Iterator[Finding]:
    name, alone = label(family), family.owner["kind"] == "Pod"
    want = 1 if alone else wanted_pods(family, nodes)
    of_all, unborn = f"of {plural(want or 1, 'pod')}", max(0, want - len(family.active))
    waiting = [pod for pod in family.active if not node_of(pod)]
    (stranded, why), rejected = _stranded(family, nodes, lost), _rejected(family)
    halted = [p for p in family.active if cannot_start(p) and node_of(p) not in lost]
    halted = [pod for pod in halted if not rejection_of(pod)]
    cause = refusal_of(scope.view, family, nodes)
    behind = 0 if cause or stranded else unborn  # a StatefulSet makes them one after the other
    rest = f" ({behind} not yet created)" if behind else ""
    for reason, pods in grouped(waiting, lambda p: brief(current_verdict(scope.view, p))).items():
        count, gated = len(pods) + behind, reason.startswith("SchedulingGated")
        message = f"{count} {of_all} Pending{rest}: {reason}"
        yield Finding("gated" if gated else "pending", name, message, count, warning=gated)
    if rejected:
        pod, count = rejected[-1], max(1, want - len(serving(family)))
        verdict = f"{pod['status'].get('reason')}: {rejection_of(pod)}"
        message = f"{count} {of_all} rejected by the kubelet of {node_of(pod)}: {verdict}"
        yield Finding("rejected", name, message, count)
    if halted:
        count = len(halted) + behind
        message = f"{count} {of_all} cannot start{rest}: {_why_halted(halted[0], nodes)}"
        yield Finding("cannot-start", name, message, count)
    if stranded:
        yield Finding("stuck", name, f"{len(stranded)} {of_all} {why}", len(stranded))
    if cause:
        count = max(unborn, 1)
        yield Finding("refused", name, f"cannot create {count} {of_all}: {cause}", count)
    elif not (waiting or halted or rejected or stranded) and (gap := shortfall(family, nodes)):
        yield Finding("stuck", name, gap, max(unborn, 1))
    if family.owner["kind"] == "DaemonSet" and not want:
        yield Finding("no-node", name, "runs on no node", warning=True)


def broken_constraints(scope: Scope, family: WorkloadState, nodes: list[Obj]) -> Iterator[Finding]:
    if not family.active:
        return
    pod = max(
        family.active, key=lambda each: (each["metadata"]["creationTimestamp"], name_of(each))
    )
    for constraint in constraints_of(pod):
        key = constraint["topologyKey"]
        neighbours = scope.view.index.selected(namespace_of(pod), constraint.get("labelSelector"))
        if not selected(constraint, pod, neighbours):
            text = selector_text(constraint.get("labelSelector"))
            message = (
                f"the labelSelector ({text}) of its spread constraint on {key} matches nothing"
            )
            yield Finding("matches-nothing", label(family), message)
            continue
        # A domain that the pods cannot enter does not count against them.
        counts = constraint_counts(
            constraint | {"nodeTaintsPolicy": "Honor"}, pod, neighbours, nodes
        )
        spread = Spread(dict(sorted(counts.items())))
        if not any(key in labels_of(node) for node in nodes):
            yield Finding(
                "matches-nothing",
                label(family),
                f"no node has the label {key}, over which it spreads",
            )
        elif spread.skew > constraint["maxSkew"]:
            message = (
                f"is spread {spread} over {key}: skew {spread.skew}, and its "
                f"{'hard' if is_hard(constraint) else 'soft'} constraint allows {constraint['maxSkew']}"
            )
            yield Finding("skew", label(family), message, spread.skew - constraint["maxSkew"])


def survey(
    scope: Scope, families: Iterable[WorkloadState], lost: Collection[str] = ()
) -> list[Finding]:
    """`lost` are the nodes that have gone silent."""
    nodes = scope.view.nodes()
    found: list[Finding] = []
    for family in sorted(families, key=label):
        if not (family.is_fully_available and family.nodes.isdisjoint(lost)):
            found += _stuck(scope, family, nodes, lost)
        found += broken_constraints(scope, family, nodes)
    return found
