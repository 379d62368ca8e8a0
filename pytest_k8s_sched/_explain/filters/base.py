"""What all filters share."""

from collections.abc import Iterable, Iterator, Sequence

from ..._model.pods import node_of
from ..._objects import Obj, full_name, is_terminating, name_of, namespace_of, some
from ..subject import Subject


class Filter:
    """One requirement of a pod's, or of its neighbours', with the nodes that it rejects.

    It only explains. Where a pod goes is always the real scheduler's decision.
    """

    noun = ""  # names it in a sentence: "its anti-affinity"
    detail = ""  # follows that at the first mention: " to app=web over zone"
    key: object = ""  # tells it from others of its class, whichever pod of the workload it is for
    static = False  # a node that fails it was never a candidate, whatever runs there
    comes_first = False  # no other filter is blamed for a node that this one rejects
    can_probe = True  # a probe pod can have this requirement
    needs_own_labels = False  # that probe needs the pod's own namespace and labels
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

    def gap(self, node: str) -> float:
        """How far the node is from passing: 0 for a near miss, up to 1."""
        return 0.5

    def add_to_probe(self, spec: Obj) -> None:
        """Put the requirement into a probe's spec."""

    def relax(self, spec: Obj) -> None:
        """Take it out of the pod's selectors and tolerations, which every probe has."""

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
