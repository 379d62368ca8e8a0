"""What all filters share."""

import math
from collections.abc import Iterable, Iterator, Sequence

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.pods import node_of
from ..._model.podspec import priority_of
from ..._objects import Obj, full_name, is_terminating, name_of, namespace_of, some
from ..proposals import COPIES, Cost, Edit, Proposal, Ref, propose
from ..subject import Subject


class Filter:
    """One requirement of a pod's, or of its neighbours', with the nodes that it rejects.

    It only explains. Where a pod goes is always the real scheduler's decision.
    """

    noun = ""  # names it in a sentence: "its anti-affinity"
    detail = ""  # follows that at the first mention: " to app=web over zone"
    key: object = ""  # tells it from others of its class, whichever pod of the workload it is for
    static = False  # a node that fails it was never a candidate, whatever runs there
    comes_first = False  # whatever else is true of a node that it rejects is beside the point
    names_nodes = False  # so no new node would pass it
    can_probe = True  # a probe can carry it
    needs_own_labels = False  # only with the pod's own namespace and labels
    preempting = False  # pods of lower priority were taken to be gone

    def __init__(self, subject: Subject) -> None:
        self.subject, self.state = subject, subject.state
        self.rejected: set[str] = set()

    @property
    def name(self) -> str:
        """Its name at the first mention."""
        return self.noun + self.detail

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        """A clause on how these nodes fail it, then any further sentences."""
        raise NotImplementedError

    def label(self, node: str) -> str:
        """How the node fails it, in a few words."""
        return f"does not meet {self.name}"

    def cures(self, nodes: Sequence[str]) -> Iterator[Proposal]:
        """Changes that would open some of these nodes."""
        return iter(())

    def gap(self, node: str) -> float:
        """How far the node is from passing: 0 for a near miss, up to 1."""
        return 0.5

    def add_to_probe(self, spec: Obj) -> None:
        """Put the requirement into a probe's spec."""

    def relax(self, spec: Obj) -> None:
        """Take it out of the pod's selectors and tolerations, which every probe has."""

    def fewer_replicas(self) -> Iterator[Proposal]:
        """The cure of doing with the pods that run."""
        subject = self.subject
        if not subject.is_rolling and 0 < len(subject.running) < (subject.replicas or 0):
            edit = subject.scaled(len(subject.running))
            yield propose(Cost.WEAKEN, edit, remark="That is as many as fit.")

    def more_nodes(self, model: str, each: int) -> Iterator[Proposal]:
        """The cure of adding nodes like `model`, each of which would take `each` of the pods."""
        subject = self.subject
        if subject.ref.kind != "DaemonSet":
            number = math.ceil(subject.missing / each)
            cost = Cost.RESIZE if number <= len(self.state.nodes) else Cost.DELETE
            yield propose(cost, Edit(Ref("Node", "", model), COPIES, number))

    def higher_priority(self) -> Iterator[Proposal]:
        """The cure of letting the pod preempt others."""
        subject = self.subject
        if not priority_of(subject.pod):
            metadata = {"name": f"{subject.ref.name}-first"}
            kind = {**PRIORITY_CLASS.header, "metadata": metadata, "value": 1}
            yield propose(
                Cost.SETTING,
                Edit(Ref.to(kind), (), kind),
                subject.edit("priorityClassName", to=metadata["name"]),
                remark="It then preempts other pods, which start again elsewhere.",
            )

    def pod_name(self, pod: Obj) -> str:
        """A pod's name, with its namespace if that is not the subject's."""
        return name_of(pod) if namespace_of(pod) == self.subject.namespace else full_name(pod)

    def locations(self, pods: Iterable[Obj]) -> str:
        """A few of these pods, each with its node."""
        ordered = sorted(pods, key=lambda pod: (node_of(pod) or "", name_of(pod)))
        names = (
            f"{self.pod_name(pod)}{', terminating,' if is_terminating(pod) else ''} on {node_of(pod)}"
            for pod in ordered
        )
        return some(names, 3)
