"""Why a controller waits for its stuck pod, or gives up, rather than going on."""

from ..._model.controllers import WorkloadState, outdated_pods, replicas_of, scaled
from ..._model.labels import KEEPS_OLD_PODS
from ..._model.pods import describe, is_ready, node_of
from ..._objects import Obj, annotations_of, dig, name_of, plural
from ..levers import disruptions, updates
from ..proposals import Cause, ranked
from ..subject import Subject
from ..words import portion


def old_pods(workload: WorkloadState) -> list[Obj]:
    """The running pods that a rollout has yet to replace."""
    return list(filter(node_of, outdated_pods(workload)))


def why_rollout_waits(subject: Subject, stuck: Obj | None, *, old_in_the_way: bool) -> Cause:
    """Why the controller does not go on. `stuck` does not start, and is None if it was refused."""
    workload = subject.workload
    owner, old, replicas = workload.owner, old_pods(workload), replicas_of(workload.owner)
    if owner["kind"] == "StatefulSet" and stuck:
        if old:
            return Cause([f"No other pod is replaced until {name_of(stuck)} is Ready."])
        unmade = replicas - len(workload.active)
        if unmade > 0 and owner["spec"].get("podManagementPolicy") == "OrderedReady":
            rest = plural(unmade, "more pod")
            return Cause([f"It waits for {name_of(stuck)} to be Ready before it makes {rest}."])
    if not old:
        return Cause()
    cures = ranked(updates.old_pod_stays(subject, is_refused=not stuck)) if old_in_the_way else []
    if dig(owner, "spec", "updateStrategy", "rollingUpdate", "maxSurge") not in (None, 0, "0%"):
        line = "With maxSurge, a node's old pod stays until the new one beside it is Ready."
        return Cause([line], cures)
    if KEEPS_OLD_PODS in annotations_of(owner):
        return Cause(["Its strategy keeps the old pods until the new ones are Ready."], cures)
    if not (limits := dig(owner, "spec", "strategy", "rollingUpdate")):
        return Cause()
    surge, unavailable = limits["maxSurge"], limits["maxUnavailable"]
    because = f"because maxUnavailable is {portion(unavailable, replicas, up=False)}"
    if scaled(unavailable, replicas, up=False) or not scaled(surge, replicas, up=True):
        return Cause([f"No more old pods leave, {because}."])
    lines = [f"No old pod leaves first, {because}."]
    if not stuck:
        on_top = f"maxSurge is {portion(surge, replicas, up=True)}"
        lines.insert(0, f"The new pod comes on top of the old ones: {on_top}.")
    return Cause(lines, cures)


def why_unready_blocks(subject: Subject) -> Cause:
    """Why a controller waits, if one of its pods has a node and does not become Ready."""
    if not (unready := [pod for pod in subject.running if not is_ready(pod)]):
        return Cause()
    first = min(unready, key=name_of)
    waits = why_rollout_waits(subject, first, old_in_the_way=False)
    return Cause([f"{describe(first)}."], ranked(updates.waits_for(subject, first))) + waits


def why_job_failed(subject: Subject) -> Cause:
    """Why a Job has failed, although its pods were only evicted."""
    spec = subject.workload.owner["spec"]
    rules = dig(spec, "podFailurePolicy", "rules")
    field = "backoffLimitPerIndex" if "backoffLimitPerIndex" in spec else "backoffLimit"
    line = f"A pod that is evicted counts as failed, and its {field} is {spec.get(field)}."
    lines = [line, "No rule of its podFailurePolicy ignores that."] if rules else [line]
    return Cause(lines, ranked(disruptions.job_fails(subject, field)))
