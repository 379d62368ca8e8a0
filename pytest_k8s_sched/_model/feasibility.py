"""Which nodes a pod could use, by taints, cordons, nodeSelector and required node affinity."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from .._errors import InputError
from .._objects import Obj, dig, labels_of, name_of
from .labels import meets
from .podspec import node_terms

CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


def parse_taint(text: str) -> Obj:
    """A taint, from kubectl's `key=value:Effect`."""
    pair, _, effect = text.rpartition(":")
    key, _, value = pair.partition("=")
    if not key or effect not in _EFFECTS:
        raise InputError(
            f"{text!r} is not a taint: write key=value:Effect or key:Effect, "
            f"with one of {', '.join(_EFFECTS)}"
        )
    return {"key": key, "effect": effect} | ({"value": value} if value else {})


def taint_text(taint: Obj) -> str:
    """A taint as kubectl writes it."""
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint['key']}{value}:{taint['effect']}"


def taints_of(node: Obj) -> list[Obj]:
    """The node's taints."""
    return dig(node, "spec", "taints") or []


def is_cordoned(node: Obj) -> bool:
    """Whether the node is marked unschedulable."""
    return bool(dig(node, "spec", "unschedulable"))


def _tolerates_value(toleration: Obj, value: str) -> bool:
    operator, own = toleration.get("operator"), toleration.get("value", "")
    if operator in ("Gt", "Lt"):
        return meets({"key": "", "operator": operator, "values": [own]}, {"": value})
    return operator == "Exists" or own == value


def tolerations_for(pod: Obj, taint: Obj) -> list[Obj]:
    """The pod's tolerations that match the taint."""
    return [
        each
        for each in pod["spec"].get("tolerations") or ()
        if each.get("effect") in (None, "", taint["effect"])
        and each.get("key") in (None, "", taint["key"])
        and _tolerates_value(each, taint.get("value", ""))
    ]


def no_execute_taints(node: Obj) -> list[Obj]:
    """The taints that evict pods."""
    return [taint for taint in taints_of(node) if taint["effect"] == "NoExecute"]


def seconds_tolerated(pod: Obj, taint: Obj) -> float:
    """For how long the pod may stay under a NoExecute taint. The first toleration that fits counts."""
    for toleration in tolerations_for(pod, taint):
        return float(toleration.get("tolerationSeconds", math.inf))
    return 0


def untolerated_taints(node: Obj, pod: Obj) -> Iterator[Obj]:
    """The taints that keep the pod off the node. A cordon counts as one, and comes first."""
    for taint in [CORDON, *taints_of(node)] if is_cordoned(node) else taints_of(node):
        if taint["effect"] != "PreferNoSchedule" and not tolerations_for(pod, taint):
            yield taint


def repels(node: Obj, pod: Obj) -> str | None:
    """The cordon or taint that keeps the pod away."""
    if not (taint := next(untolerated_taints(node, pod), None)):
        return None
    return "cordoned" if taint is CORDON else f"untolerated taint {taint_text(taint)}"


def _matches(term: Obj, node: Obj) -> bool:
    checks = [meets(each, labels_of(node)) for each in term.get("matchExpressions") or ()]
    fields = {"metadata.name": name_of(node)}
    checks += [meets(each, fields) for each in term.get("matchFields") or ()]
    return bool(checks) and all(checks)


def admits(terms: list[Obj], node: Obj) -> bool:
    """Whether the node meets one of these nodeSelectorTerms. Without any, every node does."""
    return not terms or any(_matches(term, node) for term in terms)


def mismatch(node: Obj, pod: Obj) -> str | None:
    """The pod's nodeSelector or required node affinity that the node does not meet."""
    for key, value in (pod["spec"].get("nodeSelector") or {}).items():
        if labels_of(node).get(key) != value:
            return f"nodeSelector {key}={value} does not match"
    if not admits(node_terms(pod), node):
        return "required node affinity does not match"
    return None


def exclusion(node: Obj, pod: Obj) -> str | None:
    """Why the pod can never use the node, whatever runs there."""
    return repels(node, pod) or mismatch(node, pod)


def _unordered(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _unordered(item)) for key, item in value.items())
    return frozenset(map(_unordered, value)) if isinstance(value, list) else value


def distinct(pods: Iterable[Obj]) -> list[Obj]:
    """One pod for each set of tolerations, selector and affinity, in whatever order."""
    seen: dict[Hashable, Obj] = {}
    previous = None
    for pod in pods:
        spec = pod["spec"]
        rules = spec.get("tolerations") or [], spec.get("nodeSelector") or {}, node_terms(pod)
        if rules != previous:  # replicas come in runs, and comparing is cheaper than hashing
            seen.setdefault(tuple(map(_unordered, rules)), pod)
        previous = rules
    return list(seen.values())


def feasible_nodes(pods: Iterable[Obj], nodes: Iterable[Obj]) -> list[str]:
    """The names of the nodes that at least one of the pods could use."""
    kinds = distinct(pods)
    return [name_of(node) for node in nodes if any(not exclusion(node, pod) for pod in kinds)]
