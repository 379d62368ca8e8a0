"""Levers for a pod that no scheduler takes up, or that has a node and does not start there."""

from collections.abc import Sequence

from ..._model.labels import HOSTNAME
from ..._model.podspec import REQUIRED
from ..._objects import Obj
from ..proposals import APPEND, Cost, Path
from ..subject import Subject
from ..words import near
from .table import Changes, Fault

GATED = Fault[[Subject]]()
NO_SCHEDULER = Fault[[Subject, Sequence[str]]]()  # only these run
NODE_NAME = Fault[[Subject]]()  # it names a node that is missing, or that turns the pod away
NEVER_BOUND = Fault[[Subject]]()  # its nodeName skips the scheduler, which its PVC waits for
ONE_DISK = Fault[[Subject, Obj, bool]]()  # that pod has its volume; true if it is an old revision's
RUNS_AS_ROOT = Fault[[Subject, Sequence[Path]]]()  # by the securityContext of these
OTHER_PLATFORM = Fault[[Subject, str, str]]()  # it may get a node without this label and value


@GATED.lever(Cost.LAST_RESORT, "The pods no longer wait for whatever set the gates.")
def _no_gates(subject: Subject) -> Changes:
    yield subject.edit("schedulingGates", to=None)


@NO_SCHEDULER.lever(Cost.TYPO)
def _misspelt_scheduler(subject: Subject, served: Sequence[str]) -> Changes:
    if meant := near(subject.spec.get("schedulerName", ""), served):
        yield subject.edit("schedulerName", to=meant)


@NO_SCHEDULER.lever(Cost.LAST_RESORT, "The pods lose whatever their own scheduler does for them.")
def _other_scheduler(subject: Subject, served: Sequence[str]) -> Changes:
    yield subject.edit("schedulerName", to=served[0])


@NODE_NAME.lever(Cost.TYPO)
def _misspelt_node(subject: Subject) -> Changes:
    name, nodes = subject.written["nodeName"], subject.state.nodes
    if name not in nodes and (meant := near(name, nodes)):
        yield subject.edit("nodeName", to=meant)


@NODE_NAME.lever(Cost.TRADE_OFF, "The scheduler then chooses the node.")
def _no_node_name(subject: Subject) -> Changes:
    yield subject.edit("nodeName", to=None)


@NEVER_BOUND.lever(Cost.SETTING, "The pod goes to the same node, but only if it fits there.")
def _select_the_node(subject: Subject) -> Changes:
    node = subject.written["nodeName"]
    yield subject.edit("nodeName", to=None)
    yield subject.edit("nodeSelector", HOSTNAME, to=subject.state.domain(node, HOSTNAME) or node)


@ONE_DISK.lever(Cost.SETTING, "The old pod leaves first, so none serves for a moment.")
def _recreate(subject: Subject, holder: Obj, is_old: bool) -> Changes:
    if is_old:
        yield subject.set("strategy", to={"type": "Recreate"})


@ONE_DISK.lever(Cost.TRADE_OFF, "The pods then share a node. For a disk each, use a StatefulSet.")
def _same_node(subject: Subject, holder: Obj, is_old: bool) -> Changes:
    term = {"topologyKey": HOSTNAME, "labelSelector": Subject.of(subject.state, holder).selector}
    yield subject.edit("affinity", "podAffinity", REQUIRED, APPEND, to=term)


@ONE_DISK.lever(Cost.LAST_RESORT, "Only one pod then runs.")
def _one_replica(subject: Subject, holder: Obj, is_old: bool) -> Changes:
    if (subject.replicas or 0) > 1:
        yield subject.set("replicas", to=1)


@RUNS_AS_ROOT.lever(Cost.SETTING, "The image must run as a plain user.")
def _run_as_user(subject: Subject, paths: Sequence[Path]) -> Changes:
    yield from (subject.edit(*path, "securityContext", "runAsUser", to=65532) for path in paths)


@OTHER_PLATFORM.lever(Cost.SETTING, "The pods then leave the other nodes unused.")
def _platform_selector(subject: Subject, key: str, value: str) -> Changes:
    yield subject.edit("nodeSelector", key, to=value)
