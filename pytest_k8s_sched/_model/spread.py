"""Counting pods by topology domain."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._objects import Obj, labels_of, name_of, namespace_of
from .feasibility import distinct, exclusion, mismatch, repels
from .labels import domain_of, selects
from .pods import is_active, node_of
from .podspec import constraints_of


def skew_of(counts: Mapping[str, int]) -> int:
    """The count of the fullest domain less that of the emptiest."""
    return max(counts.values(), default=0) - min(counts.values(), default=0)


@dataclass(frozen=True)
class Spread:
    """Numbers of pods by topology domain."""

    counts: dict[str, int]

    @property
    def skew(self) -> int:
        """The count of the fullest domain less that of the emptiest."""
        return skew_of(self.counts)

    def __str__(self) -> str:
        numbers = list(self.counts.values())
        if len(numbers) > 12:
            return f"{max(numbers)}/…/{min(numbers)} ({len(numbers)} domains)"
        return "/".join(map(str, numbers))


@dataclass(frozen=True)
class Census:
    """A spread, and what it does not count."""

    spread: Spread
    left_out: dict[str, str]  # a domain that the pods cannot use, and why
    unlabelled: list[str]  # nodes that hold some of the pods, and lack the key


def census(pods: Sequence[Obj], nodes: Iterable[Obj], key: str) -> Census:
    """Count over the domains that the pods could use or do use."""
    kinds = distinct(pods)
    placed = Counter(filter(None, map(node_of, pods)))
    counts: Counter[str] = Counter()
    excluded = {}
    labelled = set()
    for node in nodes:
        name, domain = name_of(node), domain_of(node, key)
        if domain is None:
            continue
        labelled.add(name)
        reasons = [] if name in placed else [exclusion(node, pod) for pod in kinds]
        if reasons and all(reasons):
            excluded[domain] = str(reasons[0]) if name == domain else f"{name}: {reasons[0]}"
        else:
            counts[domain] += placed[name]
    return Census(
        Spread(dict(sorted(counts.items()))),
        {domain: why for domain, why in sorted(excluded.items()) if domain not in counts},
        sorted(placed.keys() - labelled),
    )


def is_hard(constraint: Obj) -> bool:
    """Whether a spread constraint keeps pods Pending, rather than only scoring nodes."""
    return bool(constraint.get("whenUnsatisfiable") == "DoNotSchedule")


def selected(constraint: Obj, pod: Obj, pods: Iterable[Obj]) -> list[Obj]:
    """The pods that one of `pod`'s spread constraints selects."""
    own = labels_of(pod)
    shared = [key for key in constraint.get("matchLabelKeys") or () if key in own]
    return [
        other
        for other in pods
        if namespace_of(other) == namespace_of(pod)
        and selects(constraint.get("labelSelector"), labels_of(other))
        and all(labels_of(other).get(key) == own[key] for key in shared)
    ]


def constraint_counts(
    constraint: Obj, pod: Obj, pods: Iterable[Obj], nodes: Iterable[Obj]
) -> dict[str, int]:
    """Domains and counts as the scheduler sees them for this constraint of this pod."""
    keys = [c["topologyKey"] for c in constraints_of(pod) if is_hard(c) == is_hard(constraint)]
    placed = Counter(node_of(p) for p in selected(constraint, pod, pods) if is_active(p))
    counts: Counter[str] = Counter()
    for node in nodes:
        labels = labels_of(node)
        if (
            all(key in labels for key in keys)
            and not (constraint.get("nodeAffinityPolicy") != "Ignore" and mismatch(node, pod))
            and not (constraint.get("nodeTaintsPolicy") == "Honor" and repels(node, pod))
        ):
            counts[labels[constraint["topologyKey"]]] += placed[name_of(node)]
    return dict(counts)


def usable_counts(
    constraint: Obj, pod: Obj, pods: Iterable[Obj], nodes: Iterable[Obj]
) -> dict[str, int]:
    """Like `constraint_counts`, but a domain that the pod cannot enter does not count against it."""
    return constraint_counts(constraint | {"nodeTaintsPolicy": "Honor"}, pod, pods, nodes)
