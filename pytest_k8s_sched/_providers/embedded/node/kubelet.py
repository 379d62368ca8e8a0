"""The kubelets of all simulated nodes: they admit, start, resize and stop pods.

Decisions are made under the cache's lock, in the order of the watch. Requests go to other threads.
"""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from ipaddress import IPv4Address

from ...._kube.connection import Connection
from ...._kube.kinds import CLAIM, NODE, POD
from ...._model.labels import KEEP_STATUS
from ...._model.nodes import address_of, is_silent
from ...._model.pods import is_finished, is_probe, lingers, node_of, phase_of, rejection_of
from ...._model.podspec import claims_of, containers_of, host_ports
from ...._model.resources.quantity import is_extended
from ...._model.resources.requests import pod_requests
from ...._objects import (
    Obj,
    annotations_of,
    condition,
    controller_of,
    dig,
    finalizers_of,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
)
from ..clock import Clock
from . import admission, pod_status
from .admission import Allocation, Needs, Rejection
from .attachments import Attachments
from .companion import Companion
from .prober import HealthProber
from .worker_pool import WorkerPool

_POD_NETWORK = IPv4Address("10.128.0.1")
# A controller's rejected pods are replaced this many times. The next ones are held Pending.
_ROUNDS = 2


@dataclass
class _Host:
    """What the kubelet of one node knows."""

    pods: dict[str, Obj] = field(default_factory=dict)  # all that are bound to it
    admitted: Allocation = field(default_factory=Allocation)
    crowded_out: set[str] = field(default_factory=set)  # to try again when it changes
    unheard: set[str] = field(default_factory=set)  # Ready, but for the node's silence


def _state(node: Obj | None) -> tuple[object, ...]:
    return (condition(node, "Ready").get("status"), is_silent(node)) if node else ()


class Kubelet(Companion):
    """Stands in for the kubelet of every simulated node."""

    def __init__(self, connection: Connection, pool: WorkerPool, clock: Clock) -> None:
        super().__init__(connection, pool)
        self._minor = connection.minor
        self._addresses = itertools.count()
        self._deferred: dict[str, str] | None = None  # the node of each pod that is to start later
        self.prober = HealthProber(clock, self._cache.lock, self._time_passed)

    def start(self) -> None:
        """Take in all nodes and pods. Those that run take their room before any other is admitted."""
        with self._cache.lock:
            self._hosts: defaultdict[str, _Host] = defaultdict(_Host)
            self._attachments = Attachments()
            # By UID: how often a controller's pods were rejected, and for a pod, how often before it.
            self._rounds: dict[str, int] = {}
            self.prober.keep_only(set(map(uid_of, self._cache[POD].all())))
            self._follow(self._cache[NODE], self._node_changed)
            for pod in self._cache[POD].all():
                if node_of(pod) and phase_of(pod) == "Running":
                    self._pod_changed(None, pod)
            self._follow(self._cache[POD], self._pod_changed)

    def holds(self, pod: Obj) -> bool:
        """Whether it stays Pending as things are. Its status may say so for a moment longer."""
        host = self._hosts.get(node_of(pod) or "")
        return bool(host and uid_of(pod) in host.crowded_out) or self._attachments.is_waiting(pod)

    def defer_starts(self) -> None:
        """Admit no pod until `start_deferred`."""
        self._deferred = {}

    def start_deferred(self) -> None:
        """Admit the pods that have come meanwhile, in their order, and wait for their statuses."""
        with self._cache.lock:
            deferred, self._deferred = self._deferred or {}, None
        for uid, node in deferred.items():
            with self._cache.lock:
                if pod := self._hosts[node].pods.get(uid):
                    self._sync(pod)
            if pod and claims_of(pod):  # the first to ask gets a ReadWriteOnce volume
                self._pool.wait()
        self._pool.wait()

    # On the watches' threads

    def _pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        if old and (not new or uid_of(new) != uid_of(old)):
            self._forget(old)
        if not new or is_probe(new):
            return
        if not old and (rounds := self._rounds.get(controller_of(new).get("uid", ""))):
            self._rounds[uid_of(new)] = rounds
        if not old and rejection_of(new):  # it was held Pending before we started
            self._rounds[uid_of(new)] = _ROUNDS
        if node := node_of(new):
            self._hosts[node].pods[uid_of(new)] = new
            if not old and _is_unheard(new, self._cache[NODE].get(node) or {}):
                self._hosts[node].unheard.add(uid_of(new))
            self.prober.update(old, new)
            self._sync(new, resized=bool(old and _sizes(old) != _sizes(new)))

    def _time_passed(self, pod: Obj) -> None:
        if host := self._hosts.get(node_of(pod) or ""):
            self._sync(host.pods.get(uid_of(pod), pod))

    def _forget(self, pod: Obj) -> None:
        uid, node = uid_of(pod), node_of(pod) or ""
        self._rounds.pop(uid, None)
        self.prober.forget(pod)
        if (host := self._hosts.get(node)) and host.pods.pop(uid, None):
            host.unheard.discard(uid)
            self._release(host, pod)
            if not host.pods:
                del self._hosts[node]

    def _release(self, host: _Host, pod: Obj) -> None:
        host.crowded_out.discard(uid_of(pod))
        if host.admitted.remove(uid_of(pod)):
            self._retry(host)
        for waiting in self._attachments.release(pod):
            self._sync(waiting)

    def _retry(self, host: _Host) -> None:
        waiting, host.crowded_out = host.crowded_out, set()
        for uid in waiting:
            self._sync(host.pods[uid], resized=True)

    def claim_changed(self, _: Obj | None, claim: Obj | None) -> None:
        """Try again to start the pods that wait for this claim."""
        for waiting in self._attachments.wake(claim) if claim else ():
            self._sync(waiting)

    def _node_changed(self, old: Obj | None, node: Obj | None) -> None:
        if node and holds(node, "Ready") and _unadvertised(node):
            self._pool.submit(partial(self._advertise, node))
        if not (host := self._hosts.get(name_of(node or old or {}))):
            return
        if _state(old) == _state(node):
            self._retry(host)
            return
        if old and node and _is_unreachable(node):
            # The node controller does this only where it has found the silence itself.
            host.unheard |= {uid for uid, pod in host.pods.items() if holds(pod, "Ready")}
        for pod in list(host.pods.values()):
            self._sync(pod, resized=bool(condition(pod, pod_status.RESIZE)))

    def _needs(self, pod: Obj) -> Needs:
        requests = pod_requests({"spec": pod["spec"]}, self._minor)
        return Needs(requests | {"pods": 1}, list(host_ports(pod)))

    def _refusal(self, pod: Obj, node: Obj, host: _Host) -> Rejection | None:
        return admission.refusal(node, host.admitted, pod, self._needs(pod), self._minor)

    def _sync(self, pod: Obj, *, resized: bool = False) -> None:
        """Do what the pod's kubelet would do about it now."""
        uid, name = uid_of(pod), pod["spec"]["nodeName"]
        host, node = self._hosts[name], self._cache[NODE].get(name)
        pending, kept = phase_of(pod) == "Pending", KEEP_STATUS in annotations_of(pod)
        if is_finished(pod):
            self._release(host, pod)
        elif uid not in host.admitted.pods and (kept or not pending):
            host.admitted.add(uid, self._needs(pod))
            self._attachments.attach(pod)
        if uid in host.unheard and node:
            heard = not _is_unreachable(node)
            if holds(pod, "Ready") != heard and not is_finished(pod):
                self._report(pod, pod_status.ready(heard))
                return
            if heard:
                host.unheard.remove(uid)
        if node and is_silent(node):
            return
        if is_terminating(pod):
            # The taint controller can be quicker to delete a pod than we are to reject it.
            unseen = pending and uid not in host.admitted.pods and holds(node or {}, "Ready")
            if node and unseen and (why := self._refusal(pod, node, host)):
                self._report(pod, pod_status.rejected(why, held=False))
            elif not lingers(pod):
                self._pool.submit(partial(self._stop, pod))
        elif node and holds(node, "Ready"):
            self._run(pod, node, host, resized=resized)

    def _run(self, pod: Obj, node: Obj, host: _Host, *, resized: bool) -> None:
        """Take the next step in the life of a pod whose node is Ready."""
        if self.prober.owes(pod):
            self._report(pod, self.prober.status(pod))
        elif KEEP_STATUS in annotations_of(pod):
            return
        elif phase_of(pod) == "Pending":
            self._admit(pod, node, host)
        elif phase_of(pod) == "Running" and resized:
            self._resize(pod, node, host)
        elif phase_of(pod) == "Running" and pod["spec"].get("readinessGates"):
            self._report(pod, pod_status.readiness(pod))

    def _admit(self, pod: Obj, node: Obj, host: _Host) -> None:
        uid = uid_of(pod)
        if uid not in host.admitted.pods:
            if self._deferred is not None:
                self._deferred[uid] = name_of(node)
                return
            host.crowded_out.discard(uid)
            if admission.refusal(node, host.admitted, pod, needs := self._needs(pod), self._minor):
                self._pool.submit(partial(self._reject, pod))
                return
            host.admitted.add(uid, needs)
        if self._attachments.is_attached(pod):
            self._start(pod, node)
        else:
            self._pool.submit(partial(self._mount, pod, node))

    def _start(self, pod: Obj, node: Obj) -> None:
        address = str(_POD_NETWORK + next(self._addresses) % 2**22)
        if not dig(pod, "status", "podIP"):  # else a container of it cannot be made
            status = pod_status.started(pod, address_of(node), address)
            self.prober.start(pod)
            if self.prober.follows(pod):
                status |= self.prober.status(pod_status.updated(pod, status))
            self._report(pod, status)

    def _resize(self, pod: Obj, node: Obj, host: _Host) -> None:
        uid, needs = uid_of(pod), self._needs(pod)
        before = host.admitted.remove(uid) or needs
        never, not_now = Allocation().shortage(node, needs), host.admitted.shortage(node, needs)
        if before.requests == needs.requests or not not_now:
            host.admitted.add(uid, needs)
            self._pool.submit(partial(self._amend, pod, None))
            if before.requests != needs.requests:
                host.crowded_out.discard(uid)
                self._retry(host)
            return
        host.admitted.add(uid, before)
        if not never:
            host.crowded_out.add(uid)
        delay = Rejection("Infeasible" if never else "Deferred", not_now.message)
        self._pool.submit(partial(self._amend, pod, delay))

    def _report(self, pod: Obj, status: Obj) -> None:
        self._pool.submit(partial(self._put, pod, status))

    # On the worker threads

    def _is_newest(self, pod: Obj) -> bool:
        return self._cache[POD].get(name_of(pod), namespace_of(pod)) is pod

    def _put(self, pod: Obj, status: Obj) -> None:
        changed = pod_status.updated(pod, status)
        if self._is_newest(pod) and changed != pod:
            # A PUT costs the API server less than a patch, and carries the pod's revision.
            self._api.write("PUT", self._api.path_of(pod, "status"), changed)

    def _reject(self, pod: Obj) -> None:
        """Reject the pod. That is final, so it goes by the node as it is, not as the watch has it."""
        node, uid = self._api.get(NODE.path(name=pod["spec"]["nodeName"])), uid_of(pod)
        with self._cache.lock:
            if not self._is_newest(pod):
                return
            host, owner = self._hosts[name_of(node)], controller_of(pod)
            refusal = self._refusal(pod, node, host)
            if not refusal or uid in host.admitted.pods:
                self._admit(pod, node, host)
                return
            rounds = self._rounds.get(uid, 0)
            if endless := rounds >= _ROUNDS:
                host.crowded_out.add(uid)
            elif owner and owner["kind"] != "Job":  # which counts its failures itself
                self._rounds[owner["uid"]] = max(self._rounds.get(owner["uid"], 0), rounds + 1)
        self._put(pod, pod_status.rejected(refusal, held=endless))
        self._cache.alarm()

    def _mount(self, pod: Obj, node: Obj) -> None:
        """Start the pod if its volumes can be attached, and otherwise report what it waits for."""
        seen = self._attachments.news
        claims = {n: self._api.find(CLAIM.path(namespace_of(pod), n)) for n in claims_of(pod)}
        with self._cache.lock:
            if not self._is_newest(pod):
                return
            if not (obstacle := self._attachments.request(pod, claims)):
                self._start(pod, node)
                return
            if seen != self._attachments.news:  # a claim changed while we read it
                self._attachments.release(pod)
                self._sync(pod)
                return
        self._put(pod, pod_status.creating(pod, obstacle))
        self._cache.alarm()

    def _amend(self, pod: Obj, delay: Rejection | None) -> None:
        """Report a resize as done, or why it is delayed."""

        def change(newest: Obj) -> Obj | None:
            if is_finished(newest) or _sizes(newest) != _sizes(pod):
                return None
            changed = pod_status.updated(newest, pod_status.resized(newest, delay))
            return {"status": changed["status"]} if changed != newest else None

        self._api.modify(pod, change, "status")

    def _stop(self, pod: Obj) -> None:
        if not self._is_newest(pod):
            return
        if finalizers_of(pod) and not is_finished(pod):
            # The pod will stay for a while, with its containers stopped.
            self._put(pod, pod_status.finished(pod, 137))
        elif pod["metadata"].get("deletionGracePeriodSeconds"):
            own = {"uid": uid_of(pod)}
            self._api.delete(self._api.path_of(pod), gracePeriodSeconds=0, preconditions=own)

    def _advertise(self, node: Obj) -> None:
        def change(newest: Obj) -> Obj | None:
            extra = _unadvertised(newest)
            return {"status": {"allocatable": extra}} if extra else None

        self._api.modify(node, change, "status")


def _is_unreachable(node: Obj) -> bool:
    return condition(node, "Ready").get("status") == "Unknown"


def _is_unheard(pod: Obj, node: Obj) -> bool:
    """Whether it stopped being Ready only because its node went silent."""
    is_ours = KEEP_STATUS not in annotations_of(pod)
    return is_ours and _is_unreachable(node) and holds(pod, "ContainersReady")


def _sizes(pod: Obj) -> list[object]:
    """All that a resize can change."""
    holders = (pod["spec"], *(container.spec for container in containers_of(pod)))
    return [each.get("resources") for each in holders]


def _unadvertised(node: Obj) -> Obj:
    """The extended resources that are in the node's capacity, and not yet allocatable."""
    capacity, allocatable = (dig(node, "status", key) or {} for key in ("capacity", "allocatable"))
    return {r: count for r, count in capacity.items() if is_extended(r) and r not in allocatable}
