"""Why the Eviction API will not let a pod go."""

from collections.abc import Iterable, Iterator

from ..._model import pdb as pdbs
from ..._model.controllers import SCALABLE, replicas_of, selector_of
from ..._model.labels import selector_text, selects
from ..._model.pods import is_active, is_finished, is_ready
from ..._model.state import ClusterState
from ..._objects import Obj, dig, is_terminating, labels_of, name_of, plural
from ..proposals import APPEND, Cause, Cost, Edit, Proposal, Ref, propose, ranked
from ..subject import Subject
from ..words import listed, portion, verb

_SELECTOR = ("spec", "selector")


def pdb_text(pdb: Obj) -> str:
    """A PDB with its limit, for a sentence."""
    return "PodDisruptionBudget {} ({}: {})".format(name_of(pdb), *pdbs.limit_of(pdb))


def one_at_a_time(pdb: Obj) -> tuple[Edit, Edit]:
    """The edits after which it lets exactly one pod go."""
    ref = Ref.to(pdb)
    return Edit(ref, ("spec", "minAvailable"), None), Edit(ref, ("spec", "maxUnavailable"), 1)


def _owners(state: ClusterState, pods: Iterable[Obj]) -> dict[Ref, Obj]:
    return {Ref.to(owner := state.workload_of(pod).owner): owner for pod in pods}


def _overlap(subject: Subject, overlapping: list[Obj]) -> Cause:
    state, labels = subject.state, labels_of(subject.pod)
    names = (f"{name_of(b)} ({selector_text(b['spec']['selector'])})" for b in overlapping)
    lines = [
        f"The PodDisruptionBudgets {listed(names)} overlap on {name_of(subject.pod)}.",
        "The Eviction API refuses a pod under more than one PDB, whatever they allow.",
    ]
    widest = max(overlapping, key=lambda each: sum(map(is_active, state.covered_by(each))))
    ref, cures = Ref.to(widest), []
    # What only the widest covers is what it was meant for.
    own = [p for p in state.covered_by(widest) if is_active(p) and len(state.pdbs_of(p)) == 1]
    owners = list(_owners(state, own).values())
    if len(owners) == 1 and (selector := dig(owners[0], *_SELECTOR)):
        if not selects(selector, labels):
            cures.append(propose(Cost.TYPO, Edit(ref, _SELECTOR, selector)))
    elif own:
        for key, value in labels.items():
            if all(labels_of(pod).get(key) != value for pod in own) and "hash" not in key:
                rule = {"key": key, "operator": "NotIn", "values": [value]}
                edit = Edit(ref, (*_SELECTOR, "matchExpressions", APPEND), rule)
                cures.append(propose(Cost.SETTING, edit))
                break
    return Cause(lines, [*cures, propose(Cost.DELETE, Edit(ref, (), None))])


def _loosened(subject: Subject, pdb: Obj, expected: int) -> Iterator[Proposal]:
    one = one_at_a_time(pdb)
    if "minAvailable" not in pdb["spec"]:
        one = one[1:]  # type: ignore[assignment]
    sizes = (n for n in range(1, 4) if pdbs.desired_healthy(pdb, expected + n) < expected + n)
    if subject.replicas is not None and (more := next(sizes, 0)):
        # More replicas keep the promise that the PDB makes.
        cost = Cost.SETTING if expected == 1 else Cost.RESIZE
        yield propose(cost, subject.scaled(subject.replicas + more))
    if expected > 1:
        yield propose(Cost.RESIZE, *one)
    else:
        if subject.replicas is not None:
            yield propose(Cost.RESIZE, subject.scaled(2), *one)
        yield propose(Cost.WEAKEN, *one, remark="A drain then takes its only pod.")
    yield propose(Cost.DELETE, Edit(Ref.to(pdb), (), None))


def _uncountable(state: ClusterState, pdb: Obj) -> Cause:
    ref, pods = Ref.to(pdb), state.covered_by(pdb)
    unscaled = [pod for pod in pods if state.workload_of(pod).owner["kind"] not in SCALABLE]
    scaled = [owner for owner in _owners(state, pods).values() if owner["kind"] in SCALABLE]
    others = list(map(str, _owners(state, unscaled)))
    lines = [
        f"{pdb_text(pdb)} allows nothing: it selects the pods of {listed(others)}, which "
        f"{verb(others, 'has', 'have')} no number of replicas to count from. Only a whole number "
        "in minAvailable does without."
    ]
    if any(map(is_finished, unscaled)):
        lines.append("Pods that have finished count too.")
    least = Edit(ref, ("spec", "minAvailable"), sum(map(is_active, pods)) - 1)
    cures = [propose(Cost.RESIZE, Edit(ref, ("spec", "maxUnavailable"), None), least)]
    if len(scaled) == 1 and not any(
        selects(selector_of(scaled[0]), labels_of(p)) for p in unscaled
    ):
        cures.append(propose(Cost.TYPO, Edit(ref, _SELECTOR, selector_of(scaled[0]))))
    elif scaled and all("job-name" in labels_of(pod) for pod in unscaled):
        rule = {"key": "job-name", "operator": "DoesNotExist"}
        cures.append(
            propose(Cost.SETTING, Edit(ref, (*_SELECTOR, "matchExpressions", APPEND), rule))
        )
    return Cause(lines, ranked(cures))


def _exhausted(subject: Subject, pdb: Obj) -> Cause:
    state, expected = subject.state, pdbs.expected_pods(pdb)
    if pdbs.sync_failed(pdb) or not expected:
        return _uncountable(state, pdb)
    pods = [pod for pod in state.covered_by(pdb) if is_terminating(pod) or not is_finished(pod)]
    ready, needed = pdbs.healthy(pdb, pods), pdbs.desired_healthy(pdb, expected)
    if ready > needed:
        return Cause()
    field, value = pdbs.limit_of(pdb)
    lines = [
        f"PodDisruptionBudget {name_of(pdb)} allows no eviction: {field} is "
        f"{portion(value, expected, up=True)}, and {ready} of {plural(expected, 'pod')} "
        f"{'is' if ready == 1 else 'are'} Ready."
    ]
    if down := [
        f"{name_of(pod)} is {'Terminating' if is_terminating(pod) else 'not Ready'}"
        for pod in pods
        if is_terminating(pod) or not is_ready(pod)
    ]:
        lines.append(f"{listed(down)}.")
    if needed < min(expected, sum(map(replicas_of, _owners(state, pods).values()))):
        return Cause(lines)  # the PDB is sound, and the missing pods are the trouble
    return Cause(lines, list(_loosened(subject, pdb, expected)))


def why_not_evicted(subject: Subject) -> Cause:
    """Which PDBs hold the pod, and by what arithmetic. Empty if they let it go."""
    covering = subject.state.pdbs_of(subject.pod)
    if len(covering) > 1:
        return _overlap(subject, covering)
    return _exhausted(subject, covering[0]) if covering else Cause()
