"""Levers for pods that a preemption, a drain or a lost node takes away, or fails to."""

from ..._kube.kinds import PRIORITY_CLASS
from ..._model.feasibility import CORDON, taints_of, tolerations_for
from ..._model.nodes import UNREACHABLE
from ..._objects import Obj, dig
from ..filters.taints import STATES
from ..proposals import Cost, Edit, Ref
from ..subject import Subject
from .table import Changes, Fault

# What makes a node Ready, such as its network, must be able to start before it is.
_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}

PREEMPTED = Fault[[Subject, Subject]]()  # the first by the second
JOB_FAILS = Fault[[Subject]]()  # because its pods are evicted
NO_CONTROLLER = Fault[[]]()
STAYS_TERMINATING = Fault[[]]()  # a StatefulSet's pod, on a silent node
TOLERATES = Fault[[Subject, Obj]]()  # that taint of a cordoned or a silent node


@PREEMPTED.lever(
    Cost.TRADE_OFF, "Neither then preempts the other, so the later one waits for room."
)
def _equal_priority(victim: Subject, preemptor: Subject) -> Changes:
    if name := preemptor.spec.get("priorityClassName"):
        yield victim.edit("priorityClassName", to=name)


@PREEMPTED.lever(
    Cost.TRADE_OFF, "Pods of that class then go first in the queue, but wait for room."
)
def _preemption_policy(victim: Subject, preemptor: Subject) -> Changes:
    name = preemptor.spec.get("priorityClassName") or ""
    if name and not name.startswith("system-"):
        yield Edit(Ref(PRIORITY_CLASS.name, "", name), ("preemptionPolicy",), "Never")


@JOB_FAILS.lever(Cost.SETTING, "An evicted pod is started again, so its work must bear that.")
def _pod_failure_policy(subject: Subject) -> Changes:
    rules = dig(subject.workload.owner, "spec", "podFailurePolicy", "rules") or []
    ignore = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    yield subject.set("podFailurePolicy", "rules", to=[ignore, *rules])
    if subject.written.get("restartPolicy") != "Never":  # a podFailurePolicy needs it
        yield subject.edit("restartPolicy", to="Never")


@JOB_FAILS.lever(Cost.TRADE_OFF, "A pod that really fails is started again too.")
def _backoff_limit(subject: Subject) -> Changes:
    spec = subject.workload.owner["spec"]
    field = "backoffLimitPerIndex" if "backoffLimitPerIndex" in spec else "backoffLimit"
    yield subject.set(field, to=max(6, 2 * spec.get("parallelism", 1)))


@NO_CONTROLLER.lever(Cost.SETTING)
def _controller() -> Changes:
    yield "Make it a Deployment, a StatefulSet or a Job, so that something replaces it."


@STAYS_TERMINATING.lever(Cost.SETTING)
def _out_of_service() -> Changes:
    yield "Have something delete the Nodes that are gone for good, or taint them out-of-service."


@TOLERATES.lever(Cost.SETTING, "The pods leave a silent node after five minutes.")
def _toleration_seconds(subject: Subject, taint: Obj) -> Changes:
    for index, each in enumerate(subject.written.get("tolerations") or ()):
        if taint == UNREACHABLE and each.get("key") == taint["key"]:
            yield subject.edit(
                "tolerations", index, to={**taint, "operator": "Exists", "tolerationSeconds": 300}
            )


@TOLERATES.lever(
    Cost.SETTING,
    "Any other taint that the pods must bear has to be listed too.",
)
def _named_tolerations(subject: Subject, taint: Obj) -> Changes:
    """In place of those that cover the taint, one for each taint of a node that they covered."""
    wide = tolerations_for(subject.template, taint)
    kept = [each for each in subject.written.get("tolerations") or () if each not in wide]
    taints = (each for node in subject.state.nodes.values() for each in taints_of(node))
    covered = [
        each
        for each in (_NOT_READY, *(each for each in taints if each["key"] not in STATES))
        if tolerations_for({"spec": {"tolerations": wide}}, each)
    ]
    if wide and (taint == CORDON or not all(each.get("key") for each in wide)):
        named = [
            {"key": key, "operator": "Exists", "effect": effect}
            for key, effect in sorted({(each["key"], each["effect"]) for each in covered})
        ]
        yield subject.edit("tolerations", to=[*kept, *named] or None)
