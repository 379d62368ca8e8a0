"""Who displaced whom, and what the newcomer lacked."""

from collections.abc import Sequence
from dataclasses import replace

from ..._kube import limits
from ..._model.pods import node_of
from ..._objects import Obj, controller_of, grouped, name_of, namespace_of, plural, uid_of
from ..._sync.preemptions import preemptions
from ..._sync.view import View
from ..proposals import Cause, Cost, propose
from ..subject import Ground, Subject
from ..words import listed
from .pdb import budgets_of, covered, rule_of
from .pending import obstacles
from .rollout import portion

_SECONDS = 3


def _rank(pod: Obj) -> str:
    name = pod["spec"].get("priorityClassName")
    return f"priority {pod['spec'].get('priority') or 0}" + f", {name}" * bool(name)


def _broken(ground: Ground, victims: Sequence[Obj]) -> list[str]:
    lines = []
    for pdb in {uid_of(b): b for pod in victims for b in budgets_of(ground, pod)}.values():
        hit = [pod for pod in victims if pdb in budgets_of(ground, pod)]
        size = pdb.get("status", {}).get("expectedPods") or len(covered(ground, pdb))
        size, spec = max(size, len(hit)), pdb["spec"]
        if "minAvailable" in spec:
            allowed = size - portion(spec["minAvailable"], size, up=True)[0]
        else:
            allowed = portion(spec.get("maxUnavailable", 0), size, up=True)[0]
        if len(hit) > allowed:
            lines.append(
                f"That took {len(hit)} of {plural(size, 'pod')} and broke the budget "
                f"{name_of(pdb)} ({rule_of(pdb)}), which preemption heeds only if it can."
            )
    return lines


def displacement(ground: Ground, victims: Sequence[Obj], preemptor: Obj | None) -> list[str]:
    """The victims are as they were last seen."""
    who = f"{name_of(preemptor)} ({_rank(preemptor)})" if preemptor else "A pod of higher priority"
    whom, where = listed(map(name_of, victims)), listed(sorted({str(node_of(p)) for p in victims}))
    lines = [f"{who} preempted {whom} ({_rank(victims[0])}) on {where}.", *_broken(ground, victims)]
    if bare := [name_of(pod) for pod in victims if not controller_of(pod)]:
        lines.append(f"No controller replaces {listed(bare)}.")
    return lines


def why_preempted(victim: Subject, victims: Sequence[Obj], preemptor: Obj | None) -> Cause:
    ground = victim.ground
    cause = Cause(displacement(ground, victims, preemptor))
    if not preemptor:
        return cause
    # The cluster just before: the victims in place, and neither the newcomer nor their heirs.
    later = [pod for pod in victim.workload.active if uid_of(pod) not in map(uid_of, victims)]
    heirs = sorted(later, key=lambda pod: int(pod["metadata"]["resourceVersion"]))[-len(victims) :]
    away = {uid_of(pod) for pod in (preemptor, *victims, *heirs)}
    back = [pod | {"status": {"phase": "Running"}, "metadata": _alive(pod)} for pod in victims]
    before = ground.supposing([pod for pod in ground.pods if uid_of(pod) not in away] + back)
    unbound = preemptor | {"spec": preemptor["spec"] | {"nodeName": None}}
    workload = ground.family_of(preemptor)
    pods = [unbound, *(pod for pod in workload.pods if uid_of(pod) != uid_of(preemptor))]
    newcomer = Subject(before, replace(workload, pods=pods), unbound)
    if lacked := obstacles(newcomer):
        cause += Cause(
            [f"{name_of(preemptor)} had no other place.", *lacked.lines], lacked.proposals
        )
    if name := preemptor["spec"].get("priorityClassName"):
        remark = f"Then {newcomer.ref} must find room elsewhere."
        cause += Cause(
            [], [propose(Cost.WEAKEN, victim.edit("priorityClassName", to=name), remark=remark)]
        )
    return cause


def _alive(pod: Obj) -> Obj:
    return {key: value for key, value in pod["metadata"].items() if key != "deletionTimestamp"}


def displaced(view: View) -> list[tuple[list[Obj], Obj | None]]:
    """The victims of each preemptor in our namespaces, with it, all as they were last seen."""
    with limits.under(limits.Limit("the scheduler's Events", _SECONDS)):
        texts = {(each.namespace, each.victim): each.preemptor for each in preemptions(view)}
    with view.cache.lock:
        histories = list(view.history.pods.values())
        known = {
            name_of(pod): pod for pod in (*view.pods(), *(history.pod for history in histories))
        }
    victims = (history.pod for history in histories if history.cause == "preempted")
    groups = grouped(victims, lambda pod: texts.get((namespace_of(pod), name_of(pod)), ""))
    return [(pods, known.get(name)) for name, pods in groups.items()]
