"""Our inference of why a node was closed to a pod. The scheduler logs only the totals."""

from collections.abc import Iterator

from .._model.feasibility import exclusion
from .._model.harm import ports_clash
from .._model.labels import selects
from .._model.pods import constraints_of, is_finished, node_of, required_terms
from .._model.requests import pod_requests, usage
from .._model.spread import constraint_counts, is_hard, open_domains, selected
from .._objects import Obj, grouped, labels_of, name_of, namespace_of, some
from .evidence import Evidence


def _term_matches(term: Obj, pod: Obj, others: list[Obj]) -> list[Obj]:
    return [
        other
        for other in others
        if namespace_of(other) in (term.get("namespaces") or [namespace_of(pod)])
        and selects(term.get("labelSelector"), labels_of(other))
    ]


def _closed_by_pods(evidence: Evidence, pod: Obj, others: list[Obj]) -> Iterator[tuple[str, str]]:
    """Nodes that spread constraints and pod affinity close, each with the reason."""

    def domain(name: str | None, key: str) -> str | None:
        return labels_of(evidence.by_name.get(name or "", {})).get(key)

    for constraint in filter(is_hard, constraints_of(pod)):
        key = constraint["topologyKey"]
        counts = constraint_counts(constraint, pod, others, evidence.nodes)
        closed = set(counts) - open_domains(constraint, counts)
        for name in evidence.by_name:
            if (value := domain(name, key)) is None:
                yield name, f"lacks the topology label {key}"
            elif value in closed and selected(constraint, pod, [pod]):
                yield name, f"{key}={value} would exceed maxSkew {constraint['maxSkew']}"
    for kind in ("podAntiAffinity", "podAffinity"):
        for term in required_terms(pod, kind):
            if term.get("namespaceSelector") is not None:
                continue
            key, matches = term["topologyKey"], _term_matches(term, pod, others)
            taken = {domain(node_of(other), key): name_of(other) for other in matches}
            is_first = not matches and _term_matches(term, pod, [pod])
            for name in evidence.by_name:
                value = domain(name, key)
                if kind == "podAntiAffinity" and value is not None and value in taken:
                    yield name, f"pod anti-affinity with {taken[value]} over {key}"
                elif kind == "podAffinity" and value not in taken and not is_first:
                    yield name, f"pod affinity finds no partner over {key}"


def rejections(evidence: Evidence, pod: Obj) -> dict[str, str]:
    others = [other for other in evidence.neighbours_of(pod) if not is_finished(other)]
    used, residents = usage(evidence.nodes, others, evidence.minor), grouped(others, node_of)
    wanted = pod_requests(pod, evidence.minor) | {"pods": 1}
    closed = dict(_closed_by_pods(evidence, pod, others))
    result = {}
    for name, node in evidence.by_name.items():
        short = some(r for r, value in wanted.items() if value and value > used[name].free(r))
        clash = some(name_of(other) for other in residents.get(name, ()) if ports_clash(pod, other))
        reason = (
            exclusion(node, pod)
            or (clash and f"its hostPort is taken by {clash}")
            or (short and f"insufficient {short}")
            or closed.get(name)
        )
        if reason and name != node_of(pod):
            result[name] = reason
    return result
