"""Why a controller waits for its stuck pod, or gives up, rather than going on."""

from ..._model.controllers import WorkloadState, outdated_pods, replicas_of, scaled
from ..._model.pods import node_of
from ..._objects import Obj, dig, name_of, plural
from ..proposals import Cause, Cost, Edit, Proposal, Ref, propose
from ..words import portion


def old_pods(workload: WorkloadState) -> list[Obj]:
    """The running pods that a rollout has yet to replace."""
    return list(filter(node_of, outdated_pods(workload)))


def _old_pod_first(owner: Obj, **more: int) -> Proposal:
    root = ("spec", "strategy" if owner["kind"] == "Deployment" else "updateStrategy")
    values = more | {"maxUnavailable": 1}
    edits = (Edit(Ref.to(owner), (*root, "rollingUpdate", k), v) for k, v in values.items())
    alone = owner["kind"] == "Deployment" and replicas_of(owner) == 1
    remark = "Its only pod is then away during a rollout." if alone else ""
    return propose(Cost.SETTING, *edits, remark=remark)


def why_rollout_waits(workload: WorkloadState, stuck: Obj | None, *, old_in_the_way: bool) -> Cause:
    """`stuck` is the pod that does not start, or None if the new pod is refused."""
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
    if dig(owner, "spec", "updateStrategy", "rollingUpdate", "maxSurge") not in (None, 0, "0%"):
        line = "With maxSurge, a node's old pod stays until the new one beside it is Ready."
        return Cause([line], [_old_pod_first(owner, maxSurge=0)] if old_in_the_way else [])
    if not (limits := dig(owner, "spec", "strategy", "rollingUpdate")):
        return Cause()
    surge, unavailable = limits["maxSurge"], limits["maxUnavailable"]
    because = f"because maxUnavailable is {portion(unavailable, replicas, up=False)}"
    if scaled(unavailable, replicas, up=False) or not scaled(surge, replicas, up=True):
        return Cause([f"No more old pods leave, {because}."])
    lines, cure = [f"No old pod leaves first, {because}."], _old_pod_first(owner)
    if not stuck:
        on_top = f"maxSurge is {portion(surge, replicas, up=True)}"
        lines.insert(0, f"The new pod comes on top of the old ones: {on_top}.")
        cure = _old_pod_first(owner, maxSurge=0)
    return Cause(lines, [cure] if old_in_the_way else [])


def why_job_failed(job: Obj) -> Cause:
    """For a Job that has failed, although its pods were only evicted."""
    spec, ref = job["spec"], Ref.to(job)
    rules = dig(spec, "podFailurePolicy", "rules") or []
    field = "backoffLimitPerIndex" if "backoffLimitPerIndex" in spec else "backoffLimit"
    line = f"A pod that is evicted counts as failed, and its {field} is {spec.get(field)}."
    ignore = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    edits = [Edit(ref, ("spec", "podFailurePolicy", "rules"), [ignore, *rules])]
    if spec["template"]["spec"].get("restartPolicy") != "Never":  # a podFailurePolicy needs it
        edits.append(Edit(ref, ("spec", "template", "spec", "restartPolicy"), "Never"))
    lines = [line, "No rule of its podFailurePolicy ignores that."] if rules else [line]
    return Cause(lines, [propose(Cost.SETTING, *edits)])
