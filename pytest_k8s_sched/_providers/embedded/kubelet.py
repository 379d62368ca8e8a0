"""The one simulated part: it reports bound pods as running, and finishes their deletion."""

import itertools
import queue
import threading
from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Address

from ..._errors import ApiError
from ..._kube.connection import Connection
from ..._kube.kinds import NODE, POD
from ..._model.labels import KEEP_STATUS
from ..._model.nodes import address_of
from ..._model.pods import is_finished, is_probe, node_of, phase_of
from ..._model.quantity import is_extended
from ..._objects import (
    Obj,
    annotations_of,
    dig,
    finalizers_of,
    holds,
    is_terminating,
    name_of,
    namespace_of,
    uid_of,
)
from . import pod_status

_THREADS = 4
_POD_NETWORK = IPv4Address("10.128.0.1")


class Kubelet:
    def __init__(self, connection: Connection) -> None:
        self.error: Exception | None = None
        self._api, self._cache = connection.api, connection.cache
        self._work: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._addresses = itertools.count()
        self._homeless: dict[str, Obj] = {}  # pods whose node is unknown or not Ready
        self._cache[POD].listeners.append(self._pod_changed)
        self._cache[NODE].listeners.append(self._node_changed)
        for _ in range(_THREADS):
            threading.Thread(target=self._run, name="k8s-sched-kubelet", daemon=True).start()

    def close(self) -> None:
        for _ in range(_THREADS):
            self._work.put(None)

    def _run(self) -> None:
        while task := self._work.get():
            try:
                task()
            except Exception as error:
                # A conflict means that a newer event is on its way.
                if not (isinstance(error, ApiError) and error.status in (404, 409)):
                    self.error = error
                    self._cache.alarm()

    def _pod_changed(self, old: Obj | None, pod: Obj | None) -> None:
        if old:
            self._homeless.pop(uid_of(old), None)
        if not pod or not node_of(pod) or is_probe(pod):
            return
        if is_terminating(pod):
            self._work.put(partial(self._if_newest, self._stop, pod))
        elif KEEP_STATUS in annotations_of(pod):
            return
        elif phase_of(pod) == "Pending":
            if holds(self._cache[NODE].get(pod["spec"]["nodeName"]) or {}, "Ready"):
                self._work.put(partial(self._if_newest, self._start, pod))
            else:
                self._homeless[uid_of(pod)] = pod
        elif old and phase_of(pod) == "Running" and old["spec"] != pod["spec"]:
            self._work.put(partial(self._resize, pod))

    def _node_changed(self, _: Obj | None, node: Obj | None) -> None:
        if not node or not holds(node, "Ready"):
            return
        for pod in [p for p in self._homeless.values() if node_of(p) == name_of(node)]:
            self._pod_changed(pod, pod)
        if _unadvertised(node):
            self._work.put(partial(self._advertise, node))

    def _if_newest(self, action: Callable[[Obj], None], pod: Obj) -> None:
        if self._cache[POD].get(name_of(pod), namespace_of(pod)) is pod:
            action(pod)

    def _report(self, pod: Obj, status: Obj) -> None:
        # A PUT costs the API server less than a patch, and carries the pod's revision.
        self._api.write("PUT", self._api.path_of(pod, "status"), pod_status.updated(pod, status))

    def _start(self, pod: Obj) -> None:
        node = self._cache[NODE].get(pod["spec"]["nodeName"]) or {}
        address = str(_POD_NETWORK + next(self._addresses) % 2**22)
        self._report(pod, pod_status.running(pod, address_of(node), address))

    def _resize(self, pod: Obj) -> None:
        self._api.modify(
            pod,
            lambda newest: (
                None if is_finished(newest) else {"status": pod_status.containers_running(newest)}
            ),
            "status",
        )

    def _stop(self, pod: Obj) -> None:
        if finalizers_of(pod) and not is_finished(pod):
            # The pod will stay for a while, with its containers stopped.
            self._report(pod, pod_status.finished(pod, 137))
        elif pod["metadata"].get("deletionGracePeriodSeconds"):
            own = {"uid": uid_of(pod)}
            self._api.delete(self._api.path_of(pod), gracePeriodSeconds=0, preconditions=own)

    def _advertise(self, node: Obj) -> None:
        def change(newest: Obj) -> Obj | None:
            extra = _unadvertised(newest)
            return {"status": {"allocatable": extra}} if extra else None

        self._api.modify(node, change, "status")


def _unadvertised(node: Obj) -> Obj:
    capacity, allocatable = (dig(node, "status", key) or {} for key in ("capacity", "allocatable"))
    return {r: count for r, count in capacity.items() if is_extended(r) and r not in allocatable}
