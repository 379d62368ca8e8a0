"""How many pods a workload keeps through a disruption, and whether that is enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._model import versions
from ..._model.controllers import WorkloadState, has_failed, replicas_of, scaled
from ..._model.feasibility import tolerations_for
from ..._model.nodes import UNREACHABLE
from ..._model.pdb import disruptions_allowed
from ..._model.pods import is_tied_to_node, node_of
from ..._model.state import ClusterState
from ..._objects import Obj, dig, grouped, name_of, uid_of
from ..findings import Finding, label_of
from ..problems import (
    EvictionRefused,
    JobFailed,
    OnlyReplicaAway,
    Outage,
    PodLost,
    RestartTakesAll,
    Returns,
)
from .disruption import Disruption
from .pods import serving


@dataclass(frozen=True)
class Effect:
    """How many pods of a workload served before a disruption, at its worst, and after it."""

    workload: str
    before: int
    survived: int
    after: int


def is_movable(workload: WorkloadState) -> bool:
    """Whether its pods should go elsewhere when their node does, unlike a DaemonSet's."""
    return workload.owner["kind"] != "DaemonSet" and not any(map(is_tied_to_node, workload.pods))


def fewest_in_drain(state: ClusterState, node: str, blocked: Sequence[Obj]) -> dict[str, int]:
    """For each workload on the node, its pods that serve once a drain has taken all that it may."""
    found, held = {}, set(map(uid_of, blocked))
    for workload in (each for each in state.workloads if node in each.nodes):
        pods = serving(workload)
        here = [pod for pod in pods if node_of(pod) == node]
        evictable = sum(uid_of(pod) not in held for pod in here)
        at_once = min([evictable, *map(disruptions_allowed, state.pdbs_of(*here))])
        found[label_of(workload.owner)] = len(pods) - at_once
    return found


def effects(before: ClusterState, after: ClusterState, disruption: Disruption) -> list[Effect]:
    """The effect on each workload that did not keep its number of pods throughout."""
    found, now = [], {uid_of(each.owner): each for each in after.workloads}
    for old in before.workloads:
        new = now.get(uid_of(old.owner))
        if new is old and old.nodes.isdisjoint(disruption.emptied):
            continue  # as most workloads of a large cluster are
        name, size = label_of(old.owner), len(serving(old))
        survived = disruption.fewest.get(name, len(serving(old, disruption.emptied)))
        left = len(serving(new, disruption.silent)) if new else 0
        if (survived < size or left != size) and is_movable(old):
            found.append(Effect(name, size, min(survived, size), left))
    return sorted(found, key=lambda each: each.workload)


def _seconds_to_eviction(workload: WorkloadState, minor: int) -> int:
    """From a node's silence."""
    firsts = (each for pod in workload.active for each in tolerations_for(pod, UNREACHABLE)[:1])
    tolerated = max((int(each.get("tolerationSeconds", 0)) for each in firsts), default=0)
    return versions.node_monitor_grace_seconds(minor) + tolerated


def check_losses(
    before: ClusterState, after: ClusterState, disruption: Disruption, effects: Sequence[Effect]
) -> Iterator[Finding]:
    """A finding for each workload that had no pod at some moment, or has ended for good."""
    were = {label_of(each.owner): each for each in before.workloads if each.active}
    now = {uid_of(each.owner): each for each in after.workloads}
    for effect in (each for each in effects if each.workload in were):
        name, size, old = effect.workload, effect.before, were[effect.workload]
        new, kind = now.get(uid_of(old.owner)), old.owner["kind"]
        if not new or (kind == "Pod" and not new.active):
            yield Finding(PodLost(pods=size), name)
        elif has_failed(new.owner) and not has_failed(old.owner):
            yield Finding(JobFailed(pods=size), name)
        elif effect.survived or not size or kind == "Job":
            continue
        elif size > 1:
            yield Finding(Outage(disruption.key, disruption.place, pods=size), name)
        elif effect.after:
            seconds = _seconds_to_eviction(old, after.minor) if disruption.silent else 0
            yield Finding(OnlyReplicaAway(seconds, pods=1), name, warning=True)


def check_drain(after: ClusterState, disruption: Disruption) -> Iterator[Finding]:
    """A finding for each workload that blocks a drain, and a warning for each that comes back."""
    blocked = grouped(disruption.blocked, lambda pod: label_of(after.workload_of(pod).owner))
    for name, pods in blocked.items():
        pods = max(grouped(pods, node_of).values(), key=len)
        pdbs = sorted(map(name_of, after.pdbs_of(*pods)))
        overlap = any(len(after.pdbs_of(pod)) > 1 for pod in pods)
        yield Finding(EvictionRefused(pods[0], pdbs, overlap, pods=len(pods)), name)
    for workload in (w for w in after.workloads if not w.nodes.isdisjoint(disruption.cordoned)):
        back = len(serving(workload)) - len(serving(workload, disruption.cordoned))
        if back and is_movable(workload) and label_of(workload.owner) not in blocked:
            yield Finding(Returns(pods=back), label_of(workload.owner), warning=True)


def check_restart(before: ClusterState, disruption: Disruption) -> Iterator[Finding]:
    """A warning for each restarted workload whose strategy takes all its pods at once."""
    for workload in before.workloads if disruption.restarted else ():
        owner, name, count = workload.owner, label_of(workload.owner), len(serving(workload))
        at_once = count if dig(owner, "spec", "strategy", "type") == "Recreate" else 0
        if owner["kind"] == "StatefulSet":
            limit = dig(owner, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
            at_once = scaled(limit or 1, replicas_of(owner), up=False) or 1
        if name in disruption.restarted and 0 < count <= at_once:
            yield Finding(RestartTakesAll(pods=count), name, warning=True)
