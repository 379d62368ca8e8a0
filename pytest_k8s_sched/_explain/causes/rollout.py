"""Why a controller waits for its stuck pod, rather than going on without it."""

import math

from ..._model.controllers import WorkloadState, current_set, replicas_of
from ..._model.labels import REVISION_HASH
from ..._model.pods import node_of
from ..._objects import Obj, dig, labels_of, name_of, plural
from ..proposals import Cause, Cost, Edit, Proposal, Ref, propose


def old_pods(workload: WorkloadState) -> list[Obj]:
    """The running pods that a rollout has yet to replace."""
    owner, running = workload.owner, [pod for pod in workload.active if node_of(pod)]
    if owner["kind"] == "Deployment":
        new = current_set(workload)
        return [
            pod for each in workload.sets if each is not new for pod in each.active if node_of(pod)
        ]
    if owner["kind"] == "StatefulSet":
        revision = dig(owner, "status", "updateRevision")
        return [pod for pod in running if labels_of(pod).get(REVISION_HASH) != revision]
    if owner["kind"] == "DaemonSet":
        now = dig(owner, "metadata", "annotations", "deprecated.daemonset.template.generation")
        return [pod for pod in running if labels_of(pod).get("pod-template-generation") != now]
    return []


def portion(value: int | str, whole: int, *, up: bool) -> tuple[int, str]:
    """A number or percentage as Kubernetes counts it, and the arithmetic in words."""
    if isinstance(value, int):
        return value, str(value)
    exact = int(value.rstrip("%")) * whole / 100
    number = math.ceil(exact) if up else math.floor(exact)
    how = "is" if number == exact else f"rounds {'up' if up else 'down'} to"
    return number, f"{value} of {whole}, which {how} {number}"


def _one_at_a_time(workload: WorkloadState, *, surge: bool) -> Proposal:
    owner = workload.owner
    root = ("spec", "strategy" if owner["kind"] == "Deployment" else "updateStrategy")
    values = ({} if surge else {"maxSurge": 0}) | {"maxUnavailable": 1}
    edits = (Edit(Ref.to(owner), (*root, "rollingUpdate", k), v) for k, v in values.items())
    alone = owner["kind"] == "Deployment" and replicas_of(owner) == 1
    return propose(
        Cost.SETTING, *edits, remark="Its only pod is then away during a rollout." * alone
    )


def why_rollout_waits(workload: WorkloadState, stuck: Obj | None, *, old_in_the_way: bool) -> Cause:
    """`stuck` is the pod that does not start, or None if the new pod is refused."""
    owner, old = workload.owner, old_pods(workload)
    if owner["kind"] == "StatefulSet" and stuck:
        if old:
            return Cause([f"No other pod is replaced until {name_of(stuck)} is Ready."])
        unmade = replicas_of(owner) - len(workload.active)
        if unmade > 0 and owner["spec"].get("podManagementPolicy") == "OrderedReady":
            rest = plural(unmade, "more pod")
            return Cause([f"It waits for {name_of(stuck)} to be Ready before it makes {rest}."])
    if not old:
        return Cause()
    if owner["kind"] == "DaemonSet":
        if dig(owner, "spec", "updateStrategy", "rollingUpdate", "maxSurge") in (None, 0, "0%"):
            return Cause()
        line = "With maxSurge, a node's old pod stays until the new one beside it is Ready."
        return Cause([line], [_one_at_a_time(workload, surge=False)] * old_in_the_way)
    if not (limits := dig(owner, "spec", "strategy", "rollingUpdate")):
        return Cause()
    allowed, words = portion(limits["maxUnavailable"], replicas_of(owner), up=False)
    if allowed or not portion(limits["maxSurge"], replicas_of(owner), up=True)[0]:
        return Cause([f"No more old pods leave, because maxUnavailable is {words}."])
    lines = [f"No old pod leaves first, because maxUnavailable is {words}."]
    if not stuck:
        surge = portion(limits["maxSurge"], replicas_of(owner), up=True)[1]
        lines.insert(0, f"The new pod comes on top of the old ones: maxSurge is {surge}.")
    return Cause(lines, [_one_at_a_time(workload, surge=bool(stuck))] * old_in_the_way)
