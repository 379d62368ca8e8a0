"""Why the Eviction API will not let a pod go."""

from ..._model import pdb as pdbs
from ..._model.controllers import SCALABLE, replicas_of
from ..._model.labels import selector_text
from ..._model.pods import is_active, is_finished, is_ready, node_of
from ..._model.podspec import template_of
from ..._model.state import ClusterState
from ..._objects import Obj, is_terminating, name_of, namespace_of, plural
from ..levers import pdb as levers
from ..levers.pdb import owners_of
from ..proposals import Cause, ranked
from ..subject import Subject
from ..words import listed, near, portion, verb


def pdb_text(pdb: Obj) -> str:
    """A PDB with its limit, for a sentence."""
    return "PodDisruptionBudget {} ({}: {})".format(name_of(pdb), *pdbs.limit_of(pdb))


def _overlap(subject: Subject, overlapping: list[Obj]) -> Cause:
    state = subject.state
    names = (f"{name_of(b)} ({selector_text(b['spec']['selector'])})" for b in overlapping)
    lines = [
        f"The PodDisruptionBudgets {listed(names)} overlap on {name_of(subject.pod)}.",
        "The Eviction API refuses a pod under more than one PDB, whatever they allow.",
    ]

    def laxity(pdb: Obj) -> tuple[int, int]:
        pods = sum(map(is_active, state.covered_by(pdb)))
        needed = pdbs.desired_healthy(pdb, pods)
        return pods, -needed if needed < pods else 1  # one that allows nothing is no use alone

    return Cause(lines, ranked(levers.overlap(subject, max(overlapping, key=laxity))))


def _uncountable(state: ClusterState, pdb: Obj) -> Cause:
    pods = state.covered_by(pdb)
    unscaled = [pod for pod in pods if state.workload_of(pod).owner["kind"] not in SCALABLE]
    others = list(map(str, owners_of(state, unscaled)))
    lines = [
        f"{pdb_text(pdb)} allows nothing: it selects the pods of {listed(others)}, which "
        f"{verb(others, 'has', 'have')} no number of replicas to count from. Only a whole number "
        "in minAvailable does without."
    ]
    if any(map(is_finished, unscaled)):
        lines.append("Pods that have finished count too.")
    return Cause(lines, ranked(levers.uncountable(state, pdb, unscaled)))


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
    unready = [pod for pod in pods if node_of(pod) and not is_ready(pod) and is_active(pod)]
    cures = ranked(levers.used_up(subject, pdb, unready)) if unready else []
    # Otherwise the PDB is sound, and the missing pods are the trouble.
    if needed >= min(expected, sum(map(replicas_of, owners_of(state, pods).values()))):
        cures = ranked([*cures, *levers.closed(subject, pdb)])
    if subject.pod not in unready:
        return Cause(lines, cures)
    lines.append("By default it holds even a pod that is not Ready, while too few are.")
    return Cause(lines, cures, frozenset(["unready"]))


def why_not_evicted(subject: Subject) -> Cause:
    """Which PDBs hold the pod, and by what arithmetic. Empty if they let it go."""
    covering = subject.state.pdbs_of(subject.pod)
    if len(covering) > 1:
        return _overlap(subject, covering)
    return _exhausted(subject, covering[0]) if covering else Cause()


def why_idle(state: ClusterState, pdb: Obj) -> Cause:
    """Why a PDB covers no pod. Empty unless a workload without one has nearly its selector."""
    workloads = (w for w in state.workloads if namespace_of(w.owner) == namespace_of(pdb))
    bare = (w for w in workloads if template_of(w.owner) and not state.pdbs_of(*w.pods))
    subjects = [Subject.of_template(state, each) for each in bare]
    by_labels = {selector_text(each.selector): each for each in subjects}
    closest = near(selector_text(pdb["spec"].get("selector")), by_labels)
    namesakes = (each for each in subjects if each.ref.name == name_of(pdb))
    if not (meant := next(namesakes, by_labels.get(closest or ""))):
        return Cause()
    line = f"The pods of {meant.ref} have {selector_text(meant.selector)}."
    return Cause([line], ranked(levers.idle(pdb, meant)))
