"""Levers for a pod that no scheduler takes up, or that has a node and does not start there."""

from collections.abc import Iterable, Sequence

from ..._model.labels import HOSTNAME
from ..._model.podspec import REQUIRED
from ..._objects import Obj
from ..proposals import APPEND, Path
from ..subject import Subject
from ..words import near
from .table import Levers, last_resort, setting, trade_off, typo


def gated(subject: Subject) -> Levers:
    """Scheduling gates hold the pods back."""
    price = "The pods no longer wait for whatever set the gates."
    yield last_resort(price, subject.edit("schedulingGates", to=None))


def no_scheduler(subject: Subject, served: Sequence[str]) -> Levers:
    """Only these schedulers run, and the pod names another."""
    if meant := near(subject.spec.get("schedulerName", ""), served):
        yield typo(subject.edit("schedulerName", to=meant))
    price = "The pods lose whatever their own scheduler does for them."
    yield last_resort(price, subject.edit("schedulerName", to=served[0]))


def node_name(subject: Subject) -> Levers:
    """Its nodeName names a node that is missing, or that turns the pod away."""
    name, nodes = subject.written["nodeName"], subject.state.nodes
    if name not in nodes and (meant := near(name, nodes)):
        yield typo(subject.edit("nodeName", to=meant))
    yield trade_off("The scheduler then chooses the node.", subject.edit("nodeName", to=None))


def never_bound(subject: Subject) -> Levers:
    """Its nodeName skips the scheduler, which its PVC waits for."""
    node = subject.written["nodeName"]
    label = subject.edit("nodeSelector", HOSTNAME, to=subject.state.domain(node, HOSTNAME) or node)
    price = "The pod goes to the same node, but only if it fits there."
    yield setting(price, subject.edit("nodeName", to=None), label)


def one_disk(subject: Subject, holder: Obj, *, is_old: bool) -> Levers:
    """Another pod has its ReadWriteOnce volume. That `is_old` if a rollout is to replace it."""
    if is_old:
        price = "The old pod leaves first, so none serves for a moment."
        yield setting(price, subject.set("strategy", to={"type": "Recreate"}))
    term = {"topologyKey": HOSTNAME, "labelSelector": Subject.of(subject.state, holder).selector}
    price = "The pods then share a node. For a disk each, use a StatefulSet."
    yield trade_off(price, subject.edit("affinity", "podAffinity", REQUIRED, APPEND, to=term))
    if (subject.replicas or 0) > 1:
        yield last_resort("Only one pod then runs.", subject.set("replicas", to=1))


def runs_as_root(subject: Subject, paths: Iterable[Path]) -> Levers:
    """The securityContext at each of these paths has runAsUser: 0."""
    edits = (subject.edit(*path, "securityContext", "runAsUser", to=65532) for path in paths)
    yield setting("The image must run as a plain user.", *edits)


def other_platform(subject: Subject, key: str, value: str) -> Levers:
    """The pods may get a node that lacks this label, of an OS or an architecture."""
    price = "The pods then leave the other nodes unused."
    yield setting(price, subject.edit("nodeSelector", key, to=value))
