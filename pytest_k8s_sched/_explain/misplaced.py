"""Why a pod is not on the nodes, or among the pods, that a test expected."""

from collections.abc import Collection, Sequence
from itertools import permutations

from .._model.labels import selector_text, selects
from .._model.pods import node_of
from .._model.podspec import PREFERRED, required_terms
from .._objects import Obj, dig, grouped, labels_of, name_of, some
from .evidence import Evidence
from .explanation import explain


def why_not_on(evidence: Evidence, pod: Obj, wanted: Collection[str]) -> str:
    """What closed those nodes to it, or what outscored them."""
    story, name, home = explain(evidence, pod), name_of(pod), node_of(pod) or ""
    scoring = evidence.scoring(pod)
    if best := scoring.best_of(wanted):
        gains = [f"{plugin} ({n:+})" for plugin, n in scoring.lead(home, best).items() if n]
        if scoring.total(home) > scoring.total(best):
            return f"{best} was open to {name}, and scored lower than {home}: {some(gains, 3)}."
        if not gains:
            return f"{best} was open to {name} and scored the same as {home}, so chance decided."
    elif wanted and all(node in story.rejected for node in wanted):
        reasons = grouped(sorted(wanted), story.rejected.__getitem__)
        closed = (f"{some(nodes, 3)}: {why}" for why, nodes in reasons.items())
        return f"Closed to {name}: {some(closed, 3, '; ')}."
    return str(story)


def missing_rule(pair: Sequence[Obj], key: str, kind: str) -> str:
    """Why no `podAffinity` or `podAntiAffinity` of either pod bound the scheduler."""
    terms = [
        (pod, other, term)
        for pod, other in permutations(pair)
        for term in required_terms(pod, kind)
    ]

    def distance(found: tuple[Obj, Obj, Obj]) -> tuple[bool, bool]:
        _, other, term = found
        return not selects(term.get("labelSelector"), labels_of(other)), term["topologyKey"] != key

    if terms:
        pod, other, term = nearest = min(terms, key=distance)
        misses, _ = distance(nearest)
        whose = f"The {kind} of {name_of(pod)}"
        if misses:
            theirs = selector_text({"matchLabels": labels_of(other)})
            return (
                f"{whose} selects {selector_text(term.get('labelSelector'))}, "
                f"and {name_of(other)} has {theirs}. Make the selector match."
            )
        if term["topologyKey"] != key:
            return f"{whose} goes by {term['topologyKey']}. Set topologyKey: {key}."
        return (
            f"{whose} holds only when a pod is scheduled, and only for the "
            "namespaces that it names. Pods that were placed otherwise stay where they are."
        )
    for pod in pair:
        if dig(pod, "spec", "affinity", kind, PREFERRED):
            return (
                f"The {kind} of {name_of(pod)} is only preferred. Make it required, or level the "
                "nodes with nodes.balance()."
            )
    return f"No rule binds {some(map(name_of, pair))}. Give them a required {kind} over {key}."
