"""Levers for a PodDisruptionBudget (PDB) that stops a drain, or that lets it take too much."""

from collections.abc import Iterable, Sequence

from ..._kube.kinds import BUDGET
from ..._model import pdb as pdbs
from ..._model.controllers import SCALABLE, selector_of
from ..._model.labels import selects
from ..._model.pods import is_active
from ..._model.state import ClusterState
from ..._objects import Obj, labels_of, name_of
from ..proposals import APPEND, Cost, Edit, Ref
from ..subject import Subject
from ..words import listed
from .table import Changes, Fault

COPIES = "The further pods take room, and the program must bear running as several copies."
_SELECTOR = ("spec", "selector")

CLOSED = Fault[[Subject, Obj]]()  # it allows no eviction even when all its pods are Ready
UNREADY = Fault[[Subject, Obj, Sequence[Obj]]]()  # these pods use up what it allows
OVERLAP = Fault[
    [Subject, Obj]
]()  # it is the widest, or else the laxest, of several that cover the pod
UNCOUNTABLE = Fault[[ClusterState, Obj, Sequence[Obj]]]()  # these pods' owners have no replicas
IDLE = Fault[[Obj, Subject]]()  # it covers no pod, and was probably meant for that workload
TOO_LAX = Fault[[Subject]]()  # no PDB keeps a drain from taking too many


def owners_of(state: ClusterState, pods: Iterable[Obj]) -> dict[Ref, Obj]:
    """The workloads of these pods."""
    return {Ref.to(owner := state.workload_of(pod).owner): owner for pod in pods}


def _one_at_a_time(pdb: Obj) -> Changes:
    if "minAvailable" in pdb["spec"]:
        yield Edit(Ref.to(pdb), ("spec", "minAvailable"), None)
    yield Edit(Ref.to(pdb), ("spec", "maxUnavailable"), 1)


@CLOSED.lever(Cost.CAPACITY, COPIES)
def _spare_replica(subject: Subject, pdb: Obj) -> Changes:
    expected = pdbs.expected_pods(pdb)
    if subject.replicas is None or subject.has_state:
        return
    sizes = (n for n in range(1, 4) if pdbs.desired_healthy(pdb, expected + n) < expected + n)
    if more := next(sizes, 0):
        yield subject.set("replicas", to=subject.replicas + more)
    elif expected == 1:
        yield subject.set("replicas", to=2)
        yield from _one_at_a_time(pdb)


@CLOSED.lever(Cost.TRADE_OFF)
def _max_unavailable(subject: Subject, pdb: Obj) -> Changes:
    yield from _one_at_a_time(pdb)
    alone = pdbs.expected_pods(pdb) == 1
    yield f"A drain then takes {'its only pod for a while' if alone else 'one pod at a time'}."


@UNREADY.lever(
    Cost.SETTING, "A drain then takes any pod that is not Ready, even one that is starting."
)
def _unhealthy_pod_eviction_policy(subject: Subject, pdb: Obj, unready: Sequence[Obj]) -> Changes:
    if subject.pod in unready:
        yield Edit(Ref.to(pdb), ("spec", "unhealthyPodEvictionPolicy"), "AlwaysAllow")


@UNREADY.lever(Cost.SETTING)
def _mend_pods(subject: Subject, pdb: Obj, unready: Sequence[Obj]) -> Changes:
    yield f"Make {listed(map(name_of, unready))} Ready before the drain."


def _meant_for(state: ClusterState, pdb: Obj) -> list[Obj]:
    """The pods that no other PDB covers."""
    return [pod for pod in state.covered_by(pdb) if is_active(pod) and len(state.pdbs_of(pod)) == 1]


@OVERLAP.lever(Cost.SETTING, "Each pod is then under one PDB.")
def _narrower_selector(subject: Subject, pdb: Obj) -> Changes:
    own, labels = _meant_for(subject.state, pdb), labels_of(subject.pod)
    selectors = list(map(selector_of, owners_of(subject.state, own).values()))
    keys = [k for k in labels if all(labels_of(pod).get(k) != labels[k] for pod in own)]
    if len(selectors) == 1 and selectors[0] and not selects(selectors[0], labels):
        yield Edit(Ref.to(pdb), _SELECTOR, selectors[0])
    elif own and (key := next((each for each in keys if "hash" not in each), None)):
        rule = {"key": key, "operator": "NotIn", "values": [labels[key]]}
        yield Edit(Ref.to(pdb), (*_SELECTOR, "matchExpressions", APPEND), rule)


@OVERLAP.lever(Cost.SETTING, "The other PDB alone then protects the pods.")
def _one_pdb(subject: Subject, pdb: Obj) -> Changes:
    if not _meant_for(subject.state, pdb):
        yield Edit(Ref.to(pdb), (), None)


@UNCOUNTABLE.lever(Cost.SETTING, "The other pods are then under no PDB.")
def _leave_out_others(state: ClusterState, pdb: Obj, unscaled: Sequence[Obj]) -> Changes:
    owners = owners_of(state, state.covered_by(pdb)).values()
    selectors = [selector_of(owner) for owner in owners if owner["kind"] in SCALABLE]
    if len(selectors) == 1 and not any(selects(selectors[0], labels_of(p)) for p in unscaled):
        yield Edit(Ref.to(pdb), _SELECTOR, selectors[0])
    elif selectors and all("job-name" in labels_of(pod) for pod in unscaled):
        rule = {"key": "job-name", "operator": "DoesNotExist"}
        yield Edit(Ref.to(pdb), (*_SELECTOR, "matchExpressions", APPEND), rule)


@UNCOUNTABLE.lever(Cost.SETTING, "The number no longer follows the workload's size.")
def _min_available(state: ClusterState, pdb: Obj, unscaled: Sequence[Obj]) -> Changes:
    yield Edit(Ref.to(pdb), ("spec", "maxUnavailable"), None)
    yield Edit(
        Ref.to(pdb), ("spec", "minAvailable"), sum(map(is_active, state.covered_by(pdb))) - 1
    )


@IDLE.lever(Cost.TYPO)
def _misspelt_selector(pdb: Obj, meant: Subject) -> Changes:
    yield Edit(Ref.to(pdb), _SELECTOR, meant.selector)


@TOO_LAX.lever(Cost.SETTING, "A drain takes longer, because it waits for each replacement.")
def _one_pod_at_a_time(subject: Subject) -> Changes:
    if covering := subject.state.pdbs_of(subject.pod):
        yield from _one_at_a_time(covering[0])
    else:
        metadata = {"name": subject.ref.name, "namespace": subject.namespace}
        spec = {"maxUnavailable": 1, "selector": subject.selector}
        pdb = {**BUDGET.header, "metadata": metadata, "spec": spec}
        yield Edit(Ref.to(pdb), (), pdb)
