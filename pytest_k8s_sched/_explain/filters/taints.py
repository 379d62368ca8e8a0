"""Nodes that keep a pod away: by a taint, or by the state that they are in."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ..._model.feasibility import (
    mismatch,
    taint_text,
    taints_of,
    tolerations_for,
    untolerated_taints,
)
from ..._model.labels import CONTROL_PLANE
from ..._objects import Obj, grouped
from ..proposals import value_text
from ..subject import Subject
from ..words import listed, near, verb
from .base import Filter

_MAX_VALUES = 8
_OLD_ROLE = "node-role.kubernetes.io/master"  # what the control plane's taint was until 1.24
# Taints that tell of a node's state, the worst first. Nobody should tolerate one to get a place.
STATES = {
    "unreachable": "unreachable",
    "not-ready": "not Ready",
    "out-of-service": "out of service",
    "unschedulable": "cordoned",
    "memory-pressure": "under memory pressure",
    "disk-pressure": "under disk pressure",
    "pid-pressure": "under PID pressure",
    "network-unavailable": "without a network",
}
STATES = {f"node.kubernetes.io/{key}": text for key, text in STATES.items()}


class TaintToleration(Filter):
    """TaintToleration: a taint that somebody gave to some nodes, and the pod does not tolerate."""

    static = True

    def __init__(self, subject: Subject, found: list[tuple[str, Obj]]) -> None:
        super().__init__(subject)
        self.taint, self.rejected = found[0][1], {node for node, _ in found}
        if any(taint.get("value") != self.taint.get("value") for _, taint in found):
            self.taint = self.taint | {"value": ""}
        self.noun, self.key = f"the taint {taint_text(self.taint)}", self.taint["key"]

    @cached_property
    def _idle(self) -> dict[str, tuple[int, Obj]]:
        """The pod's tolerations that serve no taint of the cluster, by key."""
        taints = [taint for node in self.state.nodes.values() for taint in taints_of(node)]
        return {
            each["key"]: (index, each)
            for index, each in enumerate(self.subject.written.get("tolerations") or ())
            if each.get("key") and each["key"] not in STATES
            if not any(
                tolerations_for({"spec": {"tolerations": [each]}}, taint) for taint in taints
            )
        }

    @cached_property
    def near_miss(self) -> tuple[int, Obj] | None:
        """A toleration that was probably meant for it, with its index."""
        idle, key = self._idle, self.taint["key"]
        meant = _OLD_ROLE if key == CONTROL_PLANE else near(key, idle)
        return idle.get(key) or idle.get(meant or "")

    def toleration(self) -> Obj:
        """The toleration that would serve."""
        taint = self.taint
        match = {"value": taint["value"]} if taint.get("value") else {"operator": "Exists"}
        return {"key": taint["key"], **match, "effect": taint["effect"]}

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        if not self.near_miss:
            idle = f", only for {listed(self._idle)}, which no node has" if self._idle else ""
            yield f"it has no toleration for that{idle}"
            return
        own = self.near_miss[1]
        differing = [
            part
            for part in ("key", "value", "effect")
            if own.get(part, "") != self.taint.get(part, "")
            and not (part == "value" and own.get("operator") == "Exists")
            and not (part == "effect" and not own.get(part))
        ]
        yield f"its toleration {value_text(own)} has another {listed(differing)}"

    def gap(self, node: str) -> float:
        return 0.1 if self.near_miss else 0.5

    def relax(self, spec: Obj) -> None:
        spec["tolerations"] = [*(spec.get("tolerations") or ()), self.toleration()]


class NodeUnavailable(Filter):
    """NodeUnschedulable and TaintToleration: nodes that are cordoned, lost or under pressure."""

    noun = "the state of the nodes"
    comes_first = True

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._states = {}
        for name, node in self.state.nodes.items():
            keys = {taint["key"] for taint in untolerated_taints(node, subject.pod)}
            if worst := next((text for key, text in STATES.items() if key in keys), None):
                self._states[name] = worst
        self.rejected = set(self._states)

    def why(self, nodes: Sequence[str]) -> Iterator[str]:
        groups = grouped(nodes, self._states.__getitem__).items()
        yield ", and ".join(f"{listed(n)} {verb(n, 'is', 'are')} {state}" for state, n in groups)

    def gap(self, node: str) -> float:
        return 2  # the last thing to blame

    def relax(self, spec: Obj) -> None:
        states = ({"key": key, "operator": "Exists"} for key in STATES)
        spec["tolerations"] = [*(spec.get("tolerations") or ()), *states]


def untolerated(subject: Subject) -> Iterator[TaintToleration]:
    """A filter for each taint that the pod does not tolerate, other than those of `STATES`."""
    nodes = subject.state.nodes.items()
    taints = ((name, t) for name, node in nodes for t in untolerated_taints(node, subject.pod))
    own = (each for each in taints if each[1]["key"] not in STATES)
    for alike in grouped(own, lambda each: (each[1]["key"], each[1]["effect"])).values():
        values = grouped(alike, lambda each: each[1].get("value"))
        # An autoscaler's mark has another value on each node.
        for found in values.values() if len(values) <= _MAX_VALUES else [alike]:
            yield TaintToleration(subject, found)


def near_misses(subject: Subject) -> dict[TaintToleration, list[str]]:
    """The taints that a toleration just misses, each with the nodes that the pod is meant for."""
    rules = (each for each in untolerated(subject) if each.near_miss)
    nodes, pod = subject.state.nodes, subject.pod
    found = {r: sorted(n for n in r.rejected if not mismatch(nodes[n], pod)) for r in rules}
    return {rule: names for rule, names in found.items() if names}


def states(subject: Subject) -> Iterator[Filter]:
    """The one filter for all the taints of `STATES`."""
    yield NodeUnavailable(subject)
