"""Rules between pods: its affinity and anti-affinity, and others' anti-affinity to it."""

from collections.abc import Iterator, Sequence

from ..._model.labels import HOSTNAME, selector_text, selects
from ..._model.pods import node_of
from ..._model.podspec import REQUIRED, required_terms
from ..._model.state import ClusterState
from ..._objects import Obj, labels_of, name_of, namespace_of, plural, some, uid_of
from ..proposals import Edit, Path
from ..subject import Subject
from ..words import listed, near, nearest, verb
from .base import Filter
from .topology_spread import meant_key


def _reaches(state: ClusterState, term: Obj, holder: Obj, namespace: str) -> bool:
    named, selector = term.get("namespaces") or [], term.get("namespaceSelector")
    if selector is None:
        return namespace in (named or [namespace_of(holder)])
    labels = labels_of(state.named("Namespace").get(namespace, {})) if selector else {}
    return namespace in named or selects(selector, labels)


def matches(state: ClusterState, term: Obj, holder: Obj, other: Obj) -> bool:
    """Whether a term of the pod `holder` selects the other pod."""
    chosen = selects(term.get("labelSelector"), labels_of(other))
    return chosen and _reaches(state, term, holder, namespace_of(other))


def _to_whom(term: Obj) -> str:
    selector = term.get("labelSelector")
    return f"{selector_text(selector) if selector != {} else 'any pod'} over {term['topologyKey']}"


class AntiAffinity(Filter):
    """InterPodAffinity: one anti-affinity term. `holder` has it, and `rivals` are in the way."""

    key: str
    can_probe = False

    def __init__(self, subject: Subject, holder: Subject, index: int, rivals: list[Obj]) -> None:
        super().__init__(subject)
        self.holder, self.index, self._rivals = holder, index, rivals
        term = required_terms(holder.pod, "podAntiAffinity")[index]
        self.term, self.key = term, term["topologyKey"]
        self.is_own = holder.ref == subject.ref
        self.noun = "its anti-affinity" if self.is_own else f"the anti-affinity of {holder.ref}"
        self.detail = f" to {_to_whom(term)}"
        held = set(self.state.domains(self.key, (pod["spec"]["nodeName"] for pod in rivals)))
        self.rejected = {n for n in self.state.nodes if self.state.domain(n, self.key) in held}

    def in_the_way(self, nodes: Sequence[str]) -> list[Obj]:
        """The pods that close these nodes."""
        domains = set(self.state.domains(self.key, nodes))
        return [p for p in self._rivals if self.state.domain(node_of(p), self.key) in domains]

    def label(self, node: str) -> str:
        return f"pod anti-affinity with {name_of(self.in_the_way([node])[-1])} over {self.key}"

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        subject, pods = self.subject, self.in_the_way(nodes)
        domains, own = self.state.domains(self.key, nodes), subject.owns(pods)
        who = "an old pod" if own and subject.is_rolling else "a replica" if own else "such a pod"
        who = who if self.is_own else "a pod with that rule"
        on_node = self.key == HOSTNAME
        where = verb(nodes, "it", "each") if on_node else verb(domains, "its domain", "each domain")
        yield f"{where} holds {who} ({self.locations(pods)})"
        if own and not subject.is_rolling and (subject.replicas or 0) > len(subject.running):
            unit = "node" if on_node else "domain"
            usable = plural(len(domains), unit)
            yield f"{subject.replicas} replicas need as many {unit}s, and here it has {usable}."


class PodAffinity(Filter):
    """InterPodAffinity: all of a pod's affinity terms, because one partner must match them all."""

    can_probe = False

    def __init__(self, subject: Subject, terms: list[Obj]) -> None:
        super().__init__(subject)
        state, pod, self.terms = self.state, subject.pod, terms
        self.noun, self.detail = "its pod affinity", f" to {listed(map(_to_whom, terms))}"

        def is_partner(other: Obj) -> bool:
            return all(matches(state, term, pod, other) for term in terms)

        self.partners = list(filter(is_partner, state.placed))
        first = not self.partners and is_partner(pod)
        for key in (term["topologyKey"] for term in terms):
            homes = state.nodes if first else [p["spec"]["nodeName"] for p in self.partners]
            domains = set(state.domains(key, homes))
            self.rejected |= {n for n in state.nodes if state.domain(n, key) not in domains}

    def label(self, node: str) -> str:
        return f"pod affinity finds no partner over {some(t['topologyKey'] for t in self.terms)}"

    def typos(self) -> Iterator[tuple[str, Edit | None]]:
        """Why a term finds no partner, with the correction if it looks like a typo."""
        state, subject = self.state, self.subject
        for index, term in enumerate(self.terms):
            path, key = ("affinity", "podAffinity", REQUIRED, index), term["topologyKey"]
            alike = [p for p in state.pods if selects(term.get("labelSelector"), labels_of(p))]
            reached = [p for p in alike if matches(state, term, subject.pod, p)]
            if not state.domains(key, state.nodes):
                meant = meant_key(state, key)
                edit = subject.edit(*path, "topologyKey", to=meant)
                yield f"no node has the label {key}" + nearest(meant), edit if meant else None
            elif reached and not any(map(node_of, reached)):
                yield f"its partner {self.pod_name(reached[0])} has no node either", None
            elif alike and not reached:
                homes = sorted(set(map(namespace_of, alike)))
                looks = some(term.get("namespaces") or [subject.namespace])
                edit = subject.edit(*path, "namespaces", to=homes)
                text = f"such pods run in namespace {some(homes)}"
                yield f"{text}, and the term looks only in {looks}", edit
            elif not alike:
                yield self._misspelt(term, (*path, "labelSelector"))

    def _misspelt(self, term: Obj, path: Path) -> tuple[str, Edit | None]:
        state, subject, selector = self.state, self.subject, term.get("labelSelector") or {}
        there = [p for p in state.pods if _reaches(state, term, subject.pod, namespace_of(p))]
        labels = (selector.get("matchLabels") or {}).items()
        wanted: dict[Path, tuple[str, str]] = {("matchLabels", k): (k, v) for k, v in labels}
        for i, rule in enumerate(selector.get("matchExpressions") or ()):
            if rule["operator"] == "In":
                wanted["matchExpressions", i, "values", 0] = rule["key"], rule["values"][0]
        for rest, (key, value) in wanted.items():
            values = {labels_of(pod)[key] for pod in there if key in labels_of(pod)}
            if value not in values and (meant := near(value, values)):
                cure = subject.edit(*path, *rest, to=meant)
                return f"no pod has those labels. The nearest is {key}={meant}", cure
        return "no pod has those labels", None

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        if typo := next(self.typos(), None):
            yield typo[0]
        elif self.partners:
            yield f"its partners are elsewhere ({self.locations(self.partners)})"
        else:
            yield "one pod must match all the terms, and none does"


def affinities(subject: Subject) -> Iterator[Filter]:
    """The filter of the pod's required pod affinity, if it has one."""
    if terms := required_terms(subject.pod, "podAffinity"):
        yield PodAffinity(subject, terms)


def anti_affinities(subject: Subject) -> Iterator[Filter]:
    """A filter for each anti-affinity term of its own, and each of other pods that matches it."""
    state, pod, own = subject.state, subject.pod, required_terms(subject.pod, "podAntiAffinity")
    for index, term in enumerate(own):
        shunned = [other for other in state.placed if matches(state, term, pod, other)]
        yield AntiAffinity(subject, subject, index, shunned)
    theirs: dict[tuple[str, int], list[Obj]] = {}
    for other in state.placed:
        for index, term in enumerate(required_terms(other, "podAntiAffinity")):
            if matches(state, term, other, pod):
                theirs.setdefault((uid_of(state.workload_of(other).owner), index), []).append(other)
    for (_, index), holders in theirs.items():
        holder = Subject.of(state, holders[0])
        if holder.ref != subject.ref or required_terms(holder.pod, "podAntiAffinity") != own:
            yield AntiAffinity(subject, holder, index, holders)
