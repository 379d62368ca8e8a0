"""Levers for pods that a preemption, a drain or a lost node takes away, or fails to."""

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.feasibility import CORDON, taints_of, tolerations_for
from ..._model.nodes import UNREACHABLE
from ..._objects import Obj, dig
from ..filters.taints import STATES
from ..proposals import Cost, Edit, Ref
from ..subject import Subject
from .table import Levers, by_hand, setting, trade_off

# What makes a node Ready, such as its network, must be able to start before it is.
_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}

NO_CONTROLLER = by_hand(
    Cost.SETTING, "Make it a Deployment, a StatefulSet or a Job, so that something replaces it."
)
STAYS_TERMINATING = by_hand(  # a StatefulSet's pod, on a silent node
    Cost.SETTING,
    "Have something delete the Nodes that are gone for good, or taint them out-of-service.",
)


def preempted(victim: Subject, preemptor: Subject) -> Levers:
    """A pod has preempted another."""
    if not (name := preemptor.spec.get("priorityClassName")):
        return
    price = "Neither then preempts the other, so the later one waits for room."
    yield trade_off(price, victim.edit("priorityClassName", to=name))
    if not name.startswith("system-"):
        price = "Pods of that class then go first in the queue, but wait for room."
        yield trade_off(
            price, Edit(Ref(PRIORITY_CLASS.name, "", name), ("preemptionPolicy",), "Never")
        )


def job_fails(subject: Subject, limit: str) -> Levers:
    """A Job's evicted pods count against the backoff limit in that field."""
    spec = subject.workload.owner["spec"]
    ignore = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    rules = [ignore, *(dig(spec, "podFailurePolicy", "rules") or ())]
    edits = [subject.set("podFailurePolicy", "rules", to=rules)]
    if subject.written.get("restartPolicy") != "Never":  # a podFailurePolicy needs it
        edits.append(subject.edit("restartPolicy", to="Never"))
    yield setting("An evicted pod is started again, so its work must bear that.", *edits)
    higher = subject.set(limit, to=max(6, 2 * spec.get("parallelism", 1)))
    yield trade_off("A pod that really fails is started again too.", higher)


def tolerates(subject: Subject, taint: Obj) -> Levers:
    """The pods tolerate that taint, of a cordoned or a silent node."""
    own = subject.written.get("tolerations") or ()
    if taint == UNREACHABLE:
        limited = {**taint, "operator": "Exists", "tolerationSeconds": 300}
        exact = (index for index, each in enumerate(own) if each.get("key") == taint["key"])
        edits = (subject.edit("tolerations", index, to=limited) for index in exact)
        yield setting("The pods leave a silent node after five minutes.", *edits)
    wide = tolerations_for(subject.template, taint)
    if wide and (taint == CORDON or not all(each.get("key") for each in wide)):
        narrow = [*(each for each in own if each not in wide), *_spelt_out(subject, wide)]
        price = "Any other taint that the pods must bear has to be listed too."
        yield setting(price, subject.edit("tolerations", to=narrow or None))


def _spelt_out(subject: Subject, tolerations: list[Obj]) -> list[Obj]:
    """One toleration for each taint of a node that these cover, other than those of its state."""
    taints = (each for node in subject.state.nodes.values() for each in taints_of(node))
    needed = (_NOT_READY, *(each for each in taints if each["key"] not in STATES))
    covered = (t for t in needed if tolerations_for({"spec": {"tolerations": tolerations}}, t))
    pairs = sorted({(each["key"], each["effect"]) for each in covered})
    return [{"key": key, "operator": "Exists", "effect": effect} for key, effect in pairs]
