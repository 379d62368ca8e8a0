"""Which nodes a pod may use at all: selectors and node affinity."""

from collections.abc import Iterator, Sequence

from ..._model.labels import meets, selector_text
from ..._model.podspec import REQUIRED, node_terms
from ..._objects import Obj, dig, grouped, labels_of, some
from ..proposals import Path
from ..subject import Subject
from ..words import near, nearest, quoted
from .base import Filter

NODE_AFFINITY = ("affinity", "nodeAffinity", REQUIRED)


def rule_text(rule: Obj) -> str:
    """A node selector requirement, for a sentence."""
    values = rule.get("values") or []
    if rule["operator"] == "In" and len(values) == 1:
        return f"{rule['key']}={values[0] or quoted('')}"
    return selector_text({"matchExpressions": [rule]})


class NodeLabel(Filter):
    """NodeAffinity: one entry of a nodeSelector, or one expression of a node affinity."""

    key: str
    static = True

    def __init__(self, subject: Subject, rule: Obj, path: Path) -> None:
        super().__init__(subject)
        self.rule, self.path, self.key = rule, path, rule["key"]
        self.plain, self.by_name = path[0] == "nodeSelector", "matchFields" in path
        self.noun = f"its {'nodeSelector' if self.plain else 'node affinity'} {rule_text(rule)}"
        self.own = not self.plain or self.key in (subject.written.get("nodeSelector") or {})
        if not self.own and (runtime := subject.spec.get("runtimeClassName")):
            self.detail = f" (from RuntimeClass {runtime})"
        if self.by_name and rule["operator"] == "In":
            self.noun, self.own = f"its pin to {rule['values'][0]}", False
        self.rejected = {name for name in self.state.nodes if not meets(rule, self._labels(name))}

    def _labels(self, node: str) -> dict[str, str]:
        return {self.key: node} if self.by_name else labels_of(self.state.nodes[node])

    def _having(self, nodes: Sequence[str]) -> dict[str, list[str]]:
        having = (node for node in nodes if self.key in self._labels(node))
        return grouped(having, lambda node: self._labels(node)[self.key])

    def _meant_key(self, nodes: Sequence[str]) -> str | None:
        wanted = self.rule.get("values") or ()
        pairs = {pair for node in nodes for pair in self._labels(node).items()}
        same_value = {key for key, value in pairs if value in wanted}
        only = next(iter(same_value)) if len(same_value) == 1 and "true" not in wanted else None
        return near(self.key, same_value) or near(self.key, (key for key, _ in pairs)) or only

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        if self.by_name and len(self.rejected) == len(self.state.nodes):
            yield "there is no such node" + nearest(near(self.rule["values"][0], nodes))
        elif having := self._having(nodes):
            close = near(some(self.rule.get("values") or ()), having)
            values = sorted(having, key=lambda value: (value != close, value))
            texts = (f"{quoted(value)} on {some(having[value], 2)}" for value in values)
            yield f"that label is {some(texts, 3, '; ')}"
        elif key := self._meant_key(nodes):
            values = self.state.domains(key, nodes)
            yield f"none has the label {self.key}. The nearest is {key} ({some(map(quoted, values), 3)})"
        else:
            yield f"none has the label {self.key}"

    def meant(self) -> tuple[str, str | None] | None:
        """The key, and the value if another, of a label that no node has by a typo."""
        nodes, wanted = list(self.state.nodes), self.rule.get("values") or []
        if self.by_name or len(self.rejected) < len(nodes):
            return None
        key = self.key if self._having(nodes) else self._meant_key(nodes)
        if not key or self.rule["operator"] not in ("In", "Exists"):
            return None
        values = self.state.domains(key, nodes)
        if not wanted or set(wanted) & set(values):
            return key, None
        close = next(filter(None, (near(each, values) for each in wanted)), None)
        # "" and "true" both mean that the node has the role.
        flag = len(values) == 1 and {*values, *wanted} <= {"", "true", "yes"}
        return (key, close or values[0]) if close or flag else None

    def relax(self, spec: Obj) -> None:
        mended = []
        if meant := self.meant():
            values = {} if meant[1] is None else {"values": [meant[1]]}
            mended.append(self.rule | {"key": meant[0]} | values)
        if self.plain:
            spec["nodeSelector"].pop(self.key, None)
            spec["nodeSelector"] |= {each["key"]: each["values"][0] for each in mended}
        elif terms := dig(spec, *NODE_AFFINITY, "nodeSelectorTerms"):
            term = terms[self.path[-3]]
            rules = term[self.path[-2]]
            rules[:] = [new for old in rules for new in (mended if old == self.rule else [old])]
            if not any(term.values()):
                del spec["affinity"]["nodeAffinity"][REQUIRED]


class NodeAffinityTerms(Filter):
    """NodeAffinity: several terms, of which one must hold."""

    static = True

    def __init__(self, subject: Subject, terms: list[list[NodeLabel]]) -> None:
        super().__init__(subject)
        self.noun, self.detail, self._terms = "its node affinity", f" ({len(terms)} terms)", terms
        self.rejected = {n for n in self.state.nodes if all(self._fails(t, [n]) for t in terms)}

    def _fails(self, term: list[NodeLabel], nodes: Sequence[str]) -> list[NodeLabel]:
        return min(([each for each in term if node in each.rejected] for node in nodes), key=len)

    def blamed(self, nodes: Sequence[str]) -> Iterator[tuple[NodeLabel, list[str]]]:
        """For each term, the expression that fails, and on which nodes."""
        for term in self._terms:
            label = self._fails(term, nodes)[0]
            yield label, [node for node in nodes if node in label.rejected]

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        yield "no term holds"
        for label, failing in list(self.blamed(nodes))[:3]:
            yield f"One wants {rule_text(label.rule)}, and {next(label.why(failing))}."

    def relax(self, spec: Obj) -> None:
        spec["affinity"]["nodeAffinity"].pop(REQUIRED, None)


def labels(subject: Subject) -> Iterator[Filter]:
    """The filters of the pod's nodeSelector and required node affinity."""
    for key, value in (subject.spec.get("nodeSelector") or {}).items():
        rule = {"key": key, "operator": "In", "values": [value]}
        yield NodeLabel(subject, rule, ("nodeSelector", key))
    terms = [
        [
            NodeLabel(subject, rule, (*NODE_AFFINITY, "nodeSelectorTerms", i, part, j))
            for part in ("matchExpressions", "matchFields")
            for j, rule in enumerate(term.get(part) or ())
        ]
        for i, term in enumerate(node_terms(subject.pod))
    ]
    terms = list(filter(None, terms))
    if len(terms) > 1:
        yield NodeAffinityTerms(subject, terms)
    elif terms:
        yield from terms[0]
