"""Hard topology spread constraints."""

from collections.abc import Iterator, Sequence

from ..._model.feasibility import mismatch, repels
from ..._model.labels import selector_text, selects
from ..._model.podspec import constraints_of, spec_to_resubmit
from ..._model.spread import constraint_counts, is_hard
from ..._model.state import ClusterState
from ..._objects import Obj, labels_of, plural, some
from ..proposals import Edit
from ..subject import Subject
from ..words import listed, near, nearest, verb
from .base import Filter


def meant_key(state: ClusterState, key: str) -> str | None:
    """The label that was probably meant by a topologyKey which no node has."""
    keys = {each for node in state.nodes.values() for each in labels_of(node)}
    return None if key in keys else near(key, keys)


class TopologySpread(Filter):
    """PodTopologySpread: one constraint with DoNotSchedule."""

    key: str
    needs_own_labels = True

    def __init__(self, subject: Subject, index: int) -> None:
        super().__init__(subject)
        state, pod = self.state, subject.pod
        self.index, self.rule = index, constraints_of(pod)[index]
        self.key, self._skew = self.rule["topologyKey"], self.rule["maxSkew"]
        self.noun, self.detail = f"its spread constraint on {self.key}", f" (maxSkew {self._skew})"
        self.counts = constraint_counts(self.rule, pod, state.placed, state.nodes.values())
        self.too_few = len(self.counts) < (self.rule.get("minDomains") or 1)
        self._floor = 0 if self.too_few else min(self.counts.values())
        own = selects(self.rule.get("labelSelector"), labels_of(pod))
        for name in state.nodes:
            domain = state.domain(name, self.key)
            if domain is None or self.counts.get(domain, 0) + own - self._floor > self._skew:
                self.rejected.add(name)

    def label(self, node: str) -> str:
        if (domain := self.state.domain(node, self.key)) is None:
            return f"lacks the topology label {self.key}"
        return f"{self.key}={domain} would exceed maxSkew {self._skew}"

    def edit(self, field: str, value: object) -> Edit:
        """A change to the constraint."""
        return self.subject.edit("topologySpreadConstraints", self.index, field, to=value)

    def dead_domains(self) -> str:
        """A sentence on the emptiest domains, if they hold the others back and take no pod."""
        reasons: dict[str, list[str | None]] = {}
        pod = self.subject.pod
        for name, node in self.state.nodes.items():
            domain = self.state.domain(name, self.key) or ""
            if self.counts.get(domain) == self._floor and not mismatch(node, pod):
                why = repels(node, pod)
                reasons.setdefault(domain, []).append(why and f"{name} ({why})")
        if self.too_few or not (dead := [str(f[0]) for f in reasons.values() if all(f)]):
            return ""
        return f"{listed(dead)} cannot take it, but still {verb(dead, 'counts', 'count')}."

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        bare = [node for node in nodes if self.state.domain(node, self.key) is None]
        if len(bare) == len(nodes):
            yield "none has that label" + nearest(meant_key(self.state, self.key))
            return
        ordered = sorted(self.counts.items(), key=lambda each: (each[1], each[0]))
        counts = some((f"{domain}={number}" for domain, number in ordered), 6)
        whom = selector_text(self.rule.get("labelSelector"))
        if self.too_few:
            yield (
                f"minDomains is {self.rule['minDomains']} and there are only "
                f"{plural(len(self.counts), 'domain')}, so each may hold no more than "
                f"{self._skew} of the pods with {whom}, and they hold {counts}"
            )
            return
        emptiest = [domain for domain, number in ordered if number == self._floor]
        yield f"pods with {whom} stand at {counts}, so the next must go to {listed(emptiest, joint='or')}"
        if dead := self.dead_domains():
            yield dead
        if bare:
            yield f"{listed(bare)} {verb(bare, 'lacks', 'lack')} that label."

    def add_to_probe(self, spec: Obj) -> None:
        rule = spec_to_resubmit(self.subject.pod)["topologySpreadConstraints"][self.index]
        spec.setdefault("topologySpreadConstraints", []).append(rule)


def constraints(subject: Subject) -> Iterator[TopologySpread]:
    """A filter for each of the pod's hard constraints."""
    for index, rule in enumerate(constraints_of(subject.pod)):
        if is_hard(rule):
            yield TopologySpread(subject, index)
