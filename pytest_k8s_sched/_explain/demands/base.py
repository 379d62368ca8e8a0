"""One demand, and the words that all kinds share."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.pods import node_of
from ..._model.podspec import REQUIRED
from ..._objects import Obj, dig, full_name, is_terminating, name_of, namespace_of, some
from ..ground import Subject
from ..proposals import COPIES, Cost, Edit, Proposal, Ref, propose


class Demand:
    name = ""  # reads as a noun: "its nodeSelector disk=ssd"
    standing = False  # a node that fails it was never a candidate, whatever runs there
    askable = True  # a probe can carry it
    personal = False  # only with the pod's own namespace and labels
    preempting = False  # pods of lower priority were taken to be gone

    def __init__(self, subject: Subject) -> None:
        self.subject, self.ground = subject, subject.ground
        self.closed: set[str] = set()

    @property
    def noun(self) -> str:
        """The name, for a second mention."""
        return re.split(r" to | \(", self.name)[0]

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        """A clause on how these nodes fail it, then any further sentences."""
        raise NotImplementedError

    def label(self, node: str) -> str:
        """The same in a few words."""
        return f"does not meet {self.name}"

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        """Changes that would open some of these nodes."""
        return iter(())

    def gap(self, node: str) -> float:
        """From 0, for a near thing, to 1."""
        return 0.5

    def carry(self, spec: Obj) -> None:
        """Put it into a probe."""

    def waive(self, spec: Obj) -> None:
        """Take it out of the pod's selectors and tolerations, which every probe has."""

    def fewer(self) -> Iterator[Proposal]:
        subject = self.subject
        if not subject.is_rolling and 0 < len(subject.running) < (subject.replicas or 0):
            edit = subject.scaled(len(subject.running))
            yield propose(Cost.WEAKEN, edit, remark="That is as many as fit.")

    def more_nodes(self, model: str, each: int) -> Iterator[Proposal]:
        """Nodes like that one, each of which would take `each` of the pods."""
        subject = self.subject
        if subject.ref.kind != "DaemonSet":
            number = math.ceil(subject.missing / each)
            cost = Cost.RESIZE if number <= len(self.ground.nodes) else Cost.DELETE
            yield propose(cost, Edit(Ref("Node", "", model), COPIES, number))

    def precedence(self) -> Iterator[Proposal]:
        subject = self.subject
        if not subject.spec.get("priority"):
            metadata = {"name": f"{subject.ref.name}-first"}
            kind = {**PRIORITY_CLASS.header, "metadata": metadata, "value": 1}
            yield propose(
                Cost.SETTING,
                Edit(Ref.to(kind), (), kind),
                subject.edit("priorityClassName", to=metadata["name"]),
                remark="It then preempts other pods, which start again elsewhere.",
            )

    def pod_name(self, pod: Obj) -> str:
        return name_of(pod) if namespace_of(pod) == self.subject.namespace else full_name(pod)

    def whereabouts(self, pods: Iterable[Obj]) -> str:
        ordered = sorted(pods, key=lambda pod: (node_of(pod) or "", name_of(pod)))
        names = (self.pod_name(pod) + ", terminating," * is_terminating(pod) for pod in ordered)
        return some((f"{n} on {node_of(pod)}" for n, pod in zip(names, ordered, strict=True)), 3)


def pin_of(pod: Obj) -> str | None:
    """The node that its affinity names, as a DaemonSet's pods do."""
    terms = dig(pod, "spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ()
    fields = (each for term in terms for each in term.get("matchFields") or ())
    return next((each["values"][0] for each in fields if each["operator"] == "In"), None)


def near(word: str, known: Iterable[str]) -> str | None:
    """What was probably meant: in another case, under another prefix, or with a slip."""

    def bare(text: str) -> str:
        return text.lower().rpartition("/")[2]

    others = sorted(set(known) - {word})
    for simple in (str.lower, bare):
        if same := [each for each in others if simple(each) == simple(word)]:
            return max(same, key=lambda each: "beta" not in each)
    # Long prefixes that are equal would make any two keys look alike.
    alike = [o for o in others if get_close_matches(bare(word), [bare(o)], cutoff=0.65)]
    return next(iter(get_close_matches(word, alike, n=1, cutoff=0.5)), None)


def quoted(value: str) -> str:
    return f'"{value}"'


def listed(items: Iterable[str], limit: int = 3, joint: str = "and") -> str:
    items = list(items)
    if not 1 < len(items) <= limit:
        return some(items, limit)
    return f"{', '.join(items[:-1])} {joint} {items[-1]}"


def verb(items: Sequence[object], one: str, many: str) -> str:
    return one if len(items) == 1 else many


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
