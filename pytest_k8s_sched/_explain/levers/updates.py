"""Levers for a controller that does not get its pods created or replaced."""

from ..._objects import Obj, dig, name_of
from ..proposals import Cost, Edit, Ref
from ..subject import Subject
from .table import Changes, Fault

OLD_POD_STAYS = Fault[[Subject, bool]]()  # in the new one's way; true if a quota refuses that
UNREADY = Fault[[Subject, Obj]]()  # the controller waits for that pod
TAKES_TOO_MANY = Fault[[Subject, int, int]]()  # of that many pods, of which so many must stay
UNDERCUT = Fault[[Ref]]()  # its replicas are below its autoscaler's minimum
PAUSED = Fault[[Subject, bool]]()  # true if it is suspended


def _old_pod_first(subject: Subject, is_refused: bool) -> Changes:
    is_daemon = subject.ref.kind == "DaemonSet"
    root = ("updateStrategy" if is_daemon else "strategy", "rollingUpdate")
    if is_daemon or is_refused:
        yield subject.set(*root, "maxSurge", to=0)
    yield subject.set(*root, "maxUnavailable", to=1)


@OLD_POD_STAYS.lever(Cost.SETTING, "One pod fewer serves during a rollout.")
def _max_unavailable(subject: Subject, is_refused: bool) -> Changes:
    if subject.replicas != 1:
        yield from _old_pod_first(subject, is_refused)


@OLD_POD_STAYS.lever(Cost.TRADE_OFF, "Its only pod is away during a rollout.")
def _only_pod_unavailable(subject: Subject, is_refused: bool) -> Changes:
    if subject.replicas == 1:
        yield from _old_pod_first(subject, is_refused)


@TAKES_TOO_MANY.lever(Cost.SETTING, "A rollout takes longer.")
def _gentler_rollout(subject: Subject, wanted: int, needed: int) -> Changes:
    field = "strategy" if subject.ref.kind not in ("StatefulSet", "DaemonSet") else "updateStrategy"
    limits = dig(subject.workload.owner, "spec", field, "rollingUpdate")
    most = wanted - needed if needed else min(max(wanted // 4, 1), wanted // 2)
    if limits and (most > 0 or subject.ref.kind != "StatefulSet"):
        yield subject.set(field, "rollingUpdate", "maxUnavailable", to=max(most, 0))
        if most <= 0 and limits.get("maxSurge") in (None, 0, "0%"):
            yield subject.set(field, "rollingUpdate", "maxSurge", to=1)


@TAKES_TOO_MANY.lever(Cost.TRADE_OFF, "Old and new pods then run at the same time.")
def _rolling_update(subject: Subject, wanted: int, needed: int) -> Changes:
    if dig(subject.workload.owner, "spec", "strategy", "type") == "Recreate":
        yield subject.set("strategy", "type", to="RollingUpdate")


@UNREADY.lever(Cost.SETTING)
def _mend_pod(subject: Subject, pod: Obj) -> Changes:
    yield f"Make {name_of(pod)} Ready. Delete it if its template has been mended since."


@UNREADY.lever(
    Cost.TRADE_OFF,
    "The pods start in any order, and the StatefulSet must be created anew.",
)
def _pod_management_policy(subject: Subject, pod: Obj) -> Changes:
    in_order = dig(subject.workload.owner, "spec", "podManagementPolicy") == "OrderedReady"
    if in_order and len(subject.workload.active) < (subject.replicas or 0):
        yield subject.set("podManagementPolicy", to="Parallel")


@PAUSED.lever(Cost.TRADE_OFF, "It then starts its pods.")
def _resume(subject: Subject, is_suspended: bool) -> Changes:
    yield subject.set("suspend" if is_suspended else "paused", to=None)


@UNDERCUT.lever(Cost.SETTING, "The next apply can set one replica, until the autoscaler acts.")
def _leave_replicas_out(workload: Ref) -> Changes:
    yield Edit(workload, ("spec", "replicas"), None)
