"""Losing simulated nodes: at once, or as the control plane finds out about them."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from .._errors import InputError, SchedError
from .._kube.kinds import NODE
from .._kube.transport import PATIENCE
from .._ledger import entries
from .._ledger.fields import Edits, read
from .._model import versions
from .._model.feasibility import seconds_tolerated, taints_of, tolerations_for
from .._model.labels import SILENT
from .._model.nodes import PRESSURES, UNREACHABLE, can_evict, eviction_taint, is_simulated
from .._model.pods import describe, is_active, node_of
from .._objects import (
    Obj,
    annotations_of,
    full_name,
    holds,
    name_of,
    namespace_of,
    some,
    timestamp,
    uid_of,
)
from .._session.scope import Scope
from .._sync.settling import first_of
from .launch import await_adoptable

_READY = ("status", "conditions", "Ready")
_SILENT = ("metadata", "annotations", SILENT)


def require_simulated(scope: Scope, node: Obj, verb: str) -> None:
    """Skip the test if the node has a real kubelet."""
    if not is_simulated(node):
        scope.settings.skip(
            f"Node.{verb}() needs a simulated node, and {name_of(node)} has a real kubelet"
        )


def residents(scope: Scope, nodes: Sequence[Obj], verb: str) -> list[Obj]:
    """The pods that go down with these nodes, if they are ours to lose."""
    for node in nodes:
        require_simulated(scope, node, verb)
    names = set(map(name_of, nodes))
    pods = [pod for pod in scope.view.pods() if node_of(pod) in names]
    if foreign := [full_name(pod) for pod in pods if not scope.view.owns(pod)]:
        scope.settings.skip(f"Node.{verb}() would destroy foreign pods: {some(foreign)}")
    return pods


def await_eviction_taints(scope: Scope, names: Iterable[str]) -> None:
    """Wait for the NoExecute taints, which the node controller sets in a later pass of its own."""
    nodes, names = scope.view.cache[NODE], list(names)

    def late() -> str | None:
        present = filter(None, map(nodes.get, names))
        bare = [n for n in present if not holds(n, "Ready") and not eviction_taint(n)]
        if bare and can_evict(nodes.all()):
            return f"it has not yet tainted {some(map(name_of, bare))}"
        return None

    scope.view.expect("the node controller", late, PATIENCE + len(names) / 20)


def _lose(scope: Scope, nodes: Sequence[Obj], lost: Edits, description: str) -> None:
    for node in nodes:
        earlier = scope.innermost.failed.get(name_of(node), {})
        scope.innermost.failed[name_of(node)] = {f: read(node, f) for f in lost} | dict(earlier)
    names = [name_of(node) for node in nodes]
    scope.write.edit_nodes(dict.fromkeys(names, lost), f"{some(names)}: {description}")
    await_eviction_taints(scope, names)


def _unknown() -> Obj:
    return {
        "type": "Ready",
        "status": "Unknown",
        "reason": "NodeStatusUnknown",
        "message": "Kubelet stopped posting node status.",
        "lastTransitionTime": timestamp(),
    }


def fail_nodes(scope: Scope, nodes: list[Obj]) -> None:
    """Lose several nodes together, so that no pod moves from one of them to another."""
    residents(scope, nodes, "fail")
    lost: Edits = {_READY: _unknown(), ("status", "allocatable", "pods"): "0", _SILENT: None}
    _lose(scope, nodes, lost, "fail")
    scope.view.barrier()
    lose_pods(scope, residents(scope, nodes, "fail"))


def lose_pods(scope: Scope, pods: list[Obj]) -> None:
    """Delete at once the pods of a node that is gone."""
    scope.view.history.blame(filter(is_active, pods), "node loss")
    scope.write.force_delete(pods)


def set_condition(scope: Scope, node: Obj, kind: str, status: bool | str) -> None:
    """Report a condition of the node, and wait for the taints that follow from it."""
    require_simulated(scope, node, "condition")
    if str(status) not in ("True", "False", "Unknown"):
        raise InputError(f'status must be True, False or "Unknown", not {status!r}')
    known = ["Ready", *PRESSURES]
    # Any other type is allowed, as node-problem-detector has its own.
    if kind not in known and (close := get_close_matches(kind, known, 1, 0.8)):
        raise InputError(f"{kind!r} is no condition of a kubelet's (did you mean {close[0]!r}?)")
    value = {"type": kind, "status": str(status), "lastTransitionTime": timestamp()}
    edits: Edits = {("status", "conditions", kind): value}
    scope.write.edit_nodes({name_of(node): edits}, f"{name_of(node)}: {kind} is {status}")
    await_eviction_taints(scope, [name_of(node)])


def restore_later(scope: Scope, pod: Obj) -> None:
    """Have the scope's end bring back an outer scope's pod that is about to be evicted."""
    gate = scope.write.gate
    if namespace_of(pod) not in gate.namespaces and not gate.unjournalled:
        gate.record(entries.deleted(scope.api.path_of(pod), pod))


def _require_disconnectable(scope: Scope, nodes: Sequence[Obj], seconds: float) -> list[Obj]:
    """Check that these nodes can go silent for that long, and return their pods."""
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        raise InputError(f"seconds must be a number from 0 up, not {seconds!r}")
    pods = residents(scope, nodes, "disconnect")
    for node in nodes:
        if name_of(node) in scope.innermost.failed and SILENT not in annotations_of(node):
            raise SchedError(f"{name_of(node)} has failed. Call recover() before disconnect().")
    return pods


def silence(scope: Scope, nodes: Sequence[Obj], seconds: float) -> None:
    """Stop the kubelets of these nodes. The control plane does not yet know."""
    _require_disconnectable(scope, nodes, seconds)
    _lose(scope, nodes, {_SILENT: "true"}, f"silent for {seconds:g} s")


def mark_unreachable(
    scope: Scope, nodes: Sequence[Obj], description: str, evicted: Collection[str] = ()
) -> None:
    """Do what the node controller does once silent nodes have had their grace period.

    Returns once none of their pods is Ready, and those with the `evicted` UIDs are Terminating.
    """
    view, pods = scope.view, residents(scope, nodes, "disconnect")
    for pod in pods:
        if _leaves_within(pod, 0) and uid_of(pod) not in evicted:
            restore_later(scope, pod)
    _lose(scope, nodes, {_SILENT: "true", _READY: _unknown()}, description)

    def late() -> Iterator[str]:
        for pod in filter(None, map(view.current, pods)):
            if holds(pod, "Ready") or (uid_of(pod) in evicted and is_active(pod)):
                yield describe(pod)

    view.expect("the taint controller", lambda: first_of(late()), PATIENCE + len(pods) / 20)
    view.barrier()


def _leaves_within(pod: Obj, seconds: float) -> bool:
    tolerated = seconds_tolerated(pod, UNREACHABLE)
    return is_active(pod) and tolerated <= seconds and not math.isinf(tolerated)


def _run_out(scope: Scope, pod: Obj) -> None:
    """End the pod's toleration of an unreachable node, since the taint controller keeps real time."""
    restore_later(scope, pod)
    if seconds_tolerated(pod, UNREACHABLE) > 0:
        tolerations, first = list(pod["spec"]["tolerations"]), tolerations_for(pod, UNREACHABLE)[0]
        tolerations[tolerations.index(first)] = first | {"tolerationSeconds": 0}
        scope.write.patch(pod, {"spec": {"tolerations": tolerations}})


def disconnect_nodes(scope: Scope, nodes: Sequence[Obj], seconds: float = 600) -> None:
    """Bring these nodes to where they stand that long after they went silent together.

    It takes one step and leaves the clock alone, for twins and for clusters that have none.
    Returns once the pods that are evicted by then are Terminating. They stay so.
    """
    view, names = scope.view, set(map(name_of, nodes))
    view.sync()
    nodes = [node for node in view.nodes() if name_of(node) in names]
    pods = _require_disconnectable(scope, nodes, seconds)
    tainted_for = seconds - versions.node_monitor_grace_seconds(view.minor)
    if tainted_for < 0:
        silence(scope, nodes, seconds)
        return
    leaving = []
    if can_evict([node for node in view.nodes() if name_of(node) not in names]):
        leaving = [pod for pod in pods if _leaves_within(pod, tainted_for)]
    if leaving:
        scope.api.each(lambda pod: _run_out(scope, pod), leaving)
        # The taint controller keeps the first deadline that it works out for a pod.
        await_adoptable(scope)
        for node in filter(eviction_taint, nodes):  # the node controller puts it back
            rest = [taint for taint in taints_of(node) if taint != eviction_taint(node)]
            scope.write.patch(node, {"spec": {"taints": rest}})
    mark_unreachable(scope, nodes, f"silent for {seconds:g} s", set(map(uid_of, leaving)))
    if leaving:
        _evict_latecomers(scope, names, tainted_for)


def _evict_latecomers(scope: Scope, names: set[str], seconds: float) -> None:
    """The scheduler can get a replacement before it has heard that all these nodes are tainted.

    On a real cluster, minutes lie between the two.
    """
    barred = UNREACHABLE | {"effect": "NoSchedule"}
    scheduled = {uid_of(past.pod) for past in scope.view.histories() if past.scheduled}
    there = (pod for pod in scope.view.pods() if node_of(pod) in names and uid_of(pod) in scheduled)
    late = [p for p in there if _leaves_within(p, seconds) and not tolerations_for(p, barred)]
    if late:  # the scheduler has heard by now, so their replacements go elsewhere
        scope.write.force_delete(late)
        scope.view.barrier()
