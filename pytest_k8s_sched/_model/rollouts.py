"""The steps that a StatefulSet or a DaemonSet takes although one of its pods is not Ready.

We ask so as to know whether to wait for the controller. Each rule names a step that is certain.
"""

from collections.abc import Sequence

from .._objects import Obj, dig, grouped, holds, name_of, uid_of
from .controllers import WorkloadState, outdated_pods, replicas_of, scaled, wanted_pods
from .pods import is_ready, node_of
from .podspec import pinned_node


def ordinal_of(pod: Obj) -> int:
    """The number at the end of the name of a StatefulSet's pod."""
    return int(number) if (number := name_of(pod).rpartition("-")[2]).isdigit() else 0


def _stateful_set_steps(workload: WorkloadState) -> bool:
    spec, size = workload.owner["spec"], replicas_of(workload.owner)
    first = dig(spec, "ordinals", "start") or 0
    pods = {ordinal_of(pod) - first: pod for pod in workload.active}
    unready = sorted(index for index, pod in pods.items() if not is_ready(pod))
    missing = [index for index in range(size) if index not in pods]
    if spec.get("podManagementPolicy") == "OrderedReady":
        if missing:
            return missing[0] < unready[0]
        last = max(pods)  # surplus pods go from the end, up to the second that is not Ready
        return unready[0] >= size and (is_ready(pods[last]) or last == unready[0])
    if missing or len(pods) > size:
        return True
    if dig(spec, "updateStrategy", "type") != "RollingUpdate":
        return False
    limits, old = dig(spec, "updateStrategy", "rollingUpdate") or {}, outdated_pods(workload)
    due = [index for index in range(limits.get("partition", 0), size) if pods[index] in old]
    if not due:
        return False
    if "maxUnavailable" in limits:
        return len(unready) < scaled(limits["maxUnavailable"], size, up=False)
    return unready[-1] <= due[-1]


def _daemon_set_steps(workload: WorkloadState, nodes: Sequence[Obj]) -> bool:
    wanted = wanted_pods(workload, nodes)
    by_node = grouped(workload.active, lambda pod: node_of(pod) or pinned_node(pod)).values()
    limits = dig(workload.owner, "spec", "updateStrategy", "rollingUpdate")
    if len(by_node) != wanted or not limits:
        return len(by_node) != wanted
    old = set(map(uid_of, outdated_pods(workload)))
    alone = [pods[0] for pods in by_node if len(pods) == 1 and uid_of(pods[0]) in old]
    if not all(map(is_ready, alone)):
        return True
    if not (surge := scaled(limits.get("maxSurge", 0), wanted, up=True)):
        unready = sum(not is_ready(pod) for pod in workload.active)
        return bool(alone) and unready < scaled(limits["maxUnavailable"], wanted, up=True)
    pairs = [sorted(pods, key=lambda p: uid_of(p) in old) for pods in by_node if len(pods) > 1]
    for new, *others in pairs:
        if len(others) > 1 or uid_of(new) in old or is_ready(new):
            return True
        if not holds(others[0], "ContainersReady"):
            return True
    return bool(alone) and len(pairs) < surge


def steps_past_unready_pods(workload: WorkloadState, nodes: Sequence[Obj]) -> bool:
    """Whether it is a StatefulSet or a DaemonSet that has a pod that is not Ready, and a move."""
    if all(map(is_ready, workload.active)):
        return False
    if workload.owner["kind"] == "StatefulSet":
        return _stateful_set_steps(workload)
    return workload.owner["kind"] == "DaemonSet" and _daemon_set_steps(workload, nodes)
