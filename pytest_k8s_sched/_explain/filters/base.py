"""One demand, and the words that all kinds share."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.pods import node_of
from ..._objects import Obj, full_name, is_terminating, name_of, namespace_of, some
from ..proposals import COPIES, Cost, Edit, Proposal, Ref, propose
from ..subject import Subject


class Filter:
    name = ""  # reads as a noun: "its nodeSelector disk=ssd"
    static = False  # a node that fails it was never a candidate, whatever runs there
    can_probe = True  # a probe can carry it
    needs_own_labels = False  # only with the pod's own namespace and labels
    preempting = False  # pods of lower priority were taken to be gone

    def __init__(self, subject: Subject) -> None:
        self.subject, self.ground = subject, subject.ground
        self.rejected: set[str] = set()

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

    def add_to_probe(self, spec: Obj) -> None:
        """Put it into a probe."""

    def relax(self, spec: Obj) -> None:
        """Take it out of the pod's selectors and tolerations, which every probe has."""

    def fewer_replicas(self) -> Iterator[Proposal]:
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

    def higher_priority(self) -> Iterator[Proposal]:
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

    def locations(self, pods: Iterable[Obj]) -> str:
        ordered = sorted(pods, key=lambda pod: (node_of(pod) or "", name_of(pod)))
        names = (self.pod_name(pod) + ", terminating," * is_terminating(pod) for pod in ordered)
        return some((f"{n} on {node_of(pod)}" for n, pod in zip(names, ordered, strict=True)), 3)
