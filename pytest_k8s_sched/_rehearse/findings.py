"""What is wrong with the workloads as they stand."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from .._model.controllers import Family, refusal, shortfall
from .._model.labels import ZONE, domain_of, selector_text
from .._model.pods import brief, constraints_of, node_of
from .._model.spread import Spread, constraint_counts, is_hard, selected
from .._objects import Obj, grouped, labels_of, name_of, namespace_of, plural, title_of
from .._session.scope import Scope
from .._sync.settling import current_verdict


@dataclass(frozen=True)
class Finding:
    kind: str
    workload: str
    message: str
    after: str = ""  # the disruption that brought it about


def label(family: Family) -> str:
    return f"{namespace_of(family.owner)}/{title_of(family.owner)}"


def placement_of(family: Family, nodes: dict[str, Obj]) -> Obj:
    placed = sorted(filter(None, map(node_of, family.active)))
    zones = sorted(filter(None, (domain_of(nodes[name], ZONE) for name in placed if name in nodes)))
    return {
        "workload": label(family),
        "pods": len(family.active),
        "pending": len(family.active) - len(placed),
        "nodes": dict(Counter(placed)),
        "zones": dict(Counter(zones)),
    }


def stuck(scope: Scope, family: Family, nodes: list[Obj]) -> Iterator[Finding]:
    waiting = [pod for pod in family.active if not node_of(pod)]
    for reason, pods in grouped(
        waiting, lambda pod: brief(current_verdict(scope.view, pod))
    ).items():
        share = f"{len(pods)} of {plural(len(family.active), 'pod')}"
        yield Finding("pending", label(family), f"{share} Pending: {reason}")
    if cause := refusal(family):
        yield Finding("refused", label(family), f"cannot create its pods: {cause}")
    elif not waiting and (missing := shortfall(family, nodes)):
        yield Finding("stuck", label(family), missing)


def broken_constraints(
    family: Family, neighbours: list[Obj], nodes: list[Obj]
) -> Iterator[Finding]:
    if not family.active:
        return
    pod = max(
        family.active, key=lambda each: (each["metadata"]["creationTimestamp"], name_of(each))
    )
    for constraint in constraints_of(pod):
        key = constraint["topologyKey"]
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
            yield Finding("skew", label(family), message)


def survey(scope: Scope) -> list[Finding]:
    nodes, found = scope.view.nodes(), []
    for namespace in sorted(scope.view.namespaces):
        neighbours = scope.view.pods(namespace)
        for family in sorted(scope.view.families(namespace), key=label):
            found += [*stuck(scope, family, nodes), *broken_constraints(family, neighbours, nodes)]
    return found
