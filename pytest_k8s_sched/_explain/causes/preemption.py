"""Who displaced whom, and what the newcomer lacked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._model.pdb import covers, expected_pods, is_broken_by
from ..._model.pods import node_of
from ..._model.podspec import priority_of
from ..._model.state import ClusterState
from ..._objects import Obj, controller_of, name_of, plural, revision_of, uid_of
from ..levers.disruptions import preempted
from ..proposals import Cause, ranked
from ..subject import Subject
from ..words import listed
from .pdb import pdb_text
from .pending import obstacles


def _rank(pod: Obj) -> str:
    name = pod["spec"].get("priorityClassName")
    return f"priority {priority_of(pod)}, {name}" if name else f"priority {priority_of(pod)}"


def _broken(state: ClusterState, victims: Sequence[Obj]) -> Iterator[str]:
    for pdb in state.pdbs:
        if is_broken_by(pdb, victims):
            hit = sum(covers(pdb, pod) for pod in victims)
            yield (
                f"That took {hit} of {plural(max(expected_pods(pdb), hit), 'pod')} and broke "
                f"{pdb_text(pdb)}, which preemption heeds only if it can."
            )


def displacement(state: ClusterState, victims: Sequence[Obj], preemptor: Obj | None) -> list[str]:
    """Who preempted whom, and what that broke. The victims are as they were last seen."""
    who = f"{name_of(preemptor)} ({_rank(preemptor)})" if preemptor else "A pod of higher priority"
    whom, where = listed(map(name_of, victims)), listed(sorted({str(node_of(p)) for p in victims}))
    lines = [f"{who} preempted {whom} ({_rank(victims[0])}) on {where}.", *_broken(state, victims)]
    if bare := [name_of(pod) for pod in victims if not controller_of(pod)]:
        lines.append(f"No controller replaces {listed(bare)}.")
    return lines


def why_preempted(victim: Subject, victims: Sequence[Obj], preemptor: Obj | None) -> Cause:
    """Who preempted the victims, and why the preemptor had no other place."""
    state = victim.state
    cause = Cause(displacement(state, victims, preemptor))
    if not preemptor:
        return cause
    # The cluster just before: the victims in place, and neither the newcomer nor their replacements.
    later = [pod for pod in victim.workload.active if uid_of(pod) not in map(uid_of, victims)]
    replacements = sorted(later, key=revision_of)[-len(victims) :]
    away = {uid_of(pod) for pod in (preemptor, *victims, *replacements)}
    back = [pod | {"status": {"phase": "Running"}, "metadata": _alive(pod)} for pod in victims]
    before = state.with_pods([pod for pod in state.pods if uid_of(pod) not in away] + back)
    unbound = preemptor | {"spec": preemptor["spec"] | {"nodeName": None}}
    workload = state.workload_of(preemptor)
    pods = [unbound, *(pod for pod in workload.pods if uid_of(pod) != uid_of(preemptor))]
    newcomer = Subject(before, replace(workload, pods=pods), unbound)
    if lacked := obstacles(newcomer):
        cause += Cause([f"{name_of(preemptor)} had no other place."]) + lacked
    return cause + Cause([], ranked(preempted(victim, newcomer)))


def _alive(pod: Obj) -> Obj:
    return {key: value for key, value in pod["metadata"].items() if key != "deletionTimestamp"}
