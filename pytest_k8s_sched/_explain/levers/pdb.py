"""Levers for a PodDisruptionBudget (PDB) that stops a drain, or that lets it take too much."""

from collections.abc import Iterable, Iterator, Sequence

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
from .table import Levers, by_hand, capacity, setting, trade_off, typo

COPIES = "The further pods take room, and the program must bear running as several copies."
_SELECTOR = ("spec", "selector")
_FURTHER_RULE = (*_SELECTOR, "matchExpressions", APPEND)


def owners_of(state: ClusterState, pods: Iterable[Obj]) -> dict[Ref, Obj]:
    """The workloads of these pods."""
    return {Ref.to(owner := state.workload_of(pod).owner): owner for pod in pods}


def _one_at_a_time(pdb: Obj) -> Iterator[Edit]:
    if "minAvailable" in pdb["spec"]:
        yield Edit(Ref.to(pdb), ("spec", "minAvailable"), None)
    yield Edit(Ref.to(pdb), ("spec", "maxUnavailable"), 1)


def closed(subject: Subject, pdb: Obj) -> Levers:
    """The PDB allows no eviction, even when all its pods are Ready."""
    expected = pdbs.expected_pods(pdb)
    if subject.replicas is not None and not subject.has_state:
        sizes = (n for n in range(1, 4) if pdbs.desired_healthy(pdb, expected + n) < expected + n)
        if more := next(sizes, 0):
            yield capacity(COPIES, subject.set("replicas", to=subject.replicas + more))
        elif expected == 1:
            yield capacity(COPIES, subject.set("replicas", to=2), *_one_at_a_time(pdb))
    taken = "its only pod for a while" if expected == 1 else "one pod at a time"
    yield trade_off(f"A drain then takes {taken}.", *_one_at_a_time(pdb))


def used_up(subject: Subject, pdb: Obj, unready: Sequence[Obj]) -> Levers:
    """Pods that are not Ready use up what the PDB allows."""
    if subject.pod in unready:
        price = "A drain then takes any pod that is not Ready, even one that is starting."
        yield setting(
            price, Edit(Ref.to(pdb), ("spec", "unhealthyPodEvictionPolicy"), "AlwaysAllow")
        )
    yield by_hand(Cost.SETTING, f"Make {listed(map(name_of, unready))} Ready before the drain.")


def overlap(subject: Subject, pdb: Obj) -> Levers:
    """Several PDBs cover the pod. This one is the widest, or else the laxest."""
    state, labels, price = subject.state, labels_of(subject.pod), "Each pod is then under one PDB."
    own = [pod for pod in state.covered_by(pdb) if is_active(pod) and len(state.pdbs_of(pod)) == 1]
    selectors = list(map(selector_of, owners_of(state, own).values()))
    keys = [k for k in labels if all(labels_of(pod).get(k) != labels[k] for pod in own)]
    if not own:
        yield setting("The other PDB alone then protects the pods.", Edit(Ref.to(pdb), (), None))
    elif len(selectors) == 1 and selectors[0] and not selects(selectors[0], labels):
        yield setting(price, Edit(Ref.to(pdb), _SELECTOR, selectors[0]))
    elif key := next((each for each in keys if "hash" not in each), None):
        rule = {"key": key, "operator": "NotIn", "values": [labels[key]]}
        yield setting(price, Edit(Ref.to(pdb), _FURTHER_RULE, rule))


def uncountable(state: ClusterState, pdb: Obj, unscaled: Sequence[Obj]) -> Levers:
    """The PDB covers these pods, whose owners have no number of replicas."""
    ref, pods, price = Ref.to(pdb), state.covered_by(pdb), "The other pods are then under no PDB."
    owners = owners_of(state, pods).values()
    selectors = [selector_of(owner) for owner in owners if owner["kind"] in SCALABLE]
    if len(selectors) == 1 and not any(selects(selectors[0], labels_of(p)) for p in unscaled):
        yield setting(price, Edit(ref, _SELECTOR, selectors[0]))
    elif selectors and all("job-name" in labels_of(pod) for pod in unscaled):
        yield setting(
            price, Edit(ref, _FURTHER_RULE, {"key": "job-name", "operator": "DoesNotExist"})
        )
    yield setting(
        "The number no longer follows the workload's size.",
        Edit(ref, ("spec", "maxUnavailable"), None),
        Edit(ref, ("spec", "minAvailable"), sum(map(is_active, pods)) - 1),
    )


def idle(pdb: Obj, meant: Subject) -> Levers:
    """The PDB covers no pod, and was probably meant for that workload."""
    yield typo(Edit(Ref.to(pdb), _SELECTOR, meant.selector))


def too_lax(subject: Subject) -> Levers:
    """No PDB keeps a drain from taking too many of the pods."""
    price = "A drain takes longer, because it waits for each replacement."
    if covering := subject.state.pdbs_of(subject.pod):
        yield setting(price, *_one_at_a_time(covering[0]))
    else:
        metadata = {"name": subject.ref.name, "namespace": subject.namespace}
        spec = {"maxUnavailable": 1, "selector": subject.selector}
        pdb = {**BUDGET.header, "metadata": metadata, "spec": spec}
        yield setting(price, Edit(Ref.to(pdb), (), pdb))
