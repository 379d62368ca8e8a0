"""Making sure that the scheduler knows what we know, before it gets a pod.

It hears of nodes and pods on separate watches, so a pod can overtake a cordon. Node events keep
their order, though: once it has seen a label that we set last, it has seen all before it.
"""

import re
import time

from .._errors import WaitTimeout
from .._kube.kinds import NODE, POD
from .._kube.transport import PATIENCE
from .._ledger import fields
from .._ledger.journal import Journal
from .._model.builder import probe_pod
from .._model.labels import BARRIER, is_control_plane
from .._model.nodes import differ
from .._model.pods import is_finished, is_probe, node_of, verdict_of
from .._objects import Obj, name_of, namespace_of, suffix
from .._providers.base import Provider

_TOTALS = re.compile(
    r"0/(\d+) nodes are available: (\d+) node\(s\) didn't match Pod's node affinity"
)


class Barrier:
    def __init__(self, provider: Provider, journal: Journal, namespace: str, image: str) -> None:
        self.stale = True
        self._provider, self._journal = provider, journal
        self._api, self._cache = provider.connection.api, provider.connection.cache
        self._namespace, self._image = namespace, image
        self._changed: str | None = None
        self._cache[NODE].listeners.append(self._node_changed)
        self._cache[POD].listeners.append(self._pod_changed)

    def _node_changed(self, old: Obj | None, new: Obj | None) -> None:
        if differ(old, new):
            self._changed = name_of(new) if new else ""

    def _pod_changed(self, old: Obj | None, new: Obj | None) -> None:
        # Inside the scheduler, pods with and without a node take separate paths too.
        pod = new or old
        if pod and node_of(pod) and not is_probe(pod) and (not old or not new or is_finished(pod)):
            self.stale = True

    def forget_nodes(self) -> None:
        """Whoever changed them has held its own barrier."""
        self._changed = None

    def wait(self, *, may_label: bool) -> None:
        self._cache.catch_up()
        with self._cache.lock:
            node = self._node_to_label() if may_label and self._changed is not None else None
            needed, self.stale, self._changed = self.stale or node, False, None
        if node:
            self._wait_for_label(node)
        elif needed:
            self.ask(self._probe())

    def _node_to_label(self) -> Obj | None:
        nodes = self._cache[NODE].all()
        return min(
            nodes, key=lambda n: (is_control_plane(n), name_of(n) != self._changed), default=None
        )

    def _probe(self, **arguments: object) -> Obj:
        profile = self._provider.profiles[0]
        return probe_pod(self._image, self._namespace, scheduler_name=profile, **arguments)

    def _wait_for_label(self, node: Obj) -> None:
        token = suffix(10)
        entries = fields.changes(node, {("metadata", "labels", BARRIER): token})
        self._journal.record(entries)
        self._api.patch(node, {"metadata": {"labels": {BARRIER: token}}})
        deadline = time.monotonic() + PATIENCE
        while self._misses_label(self.ask(self._probe(node_selector={BARRIER: token}))):
            if time.monotonic() > deadline:
                raise WaitTimeout(f"The scheduler did not see a new label on {name_of(node)}.")
        self._api.patch(node, {"metadata": {"labels": {BARRIER: None}}})
        self._journal.forget(entries)

    @staticmethod
    def _misses_label(probe: Obj) -> bool:
        totals = _TOTALS.search(verdict_of(probe) or "")
        return totals is not None and totals[1] == totals[2]

    def ask(self, probe: Obj) -> Obj:
        """Show the scheduler a pod, and take it away again. Returns it with the decision."""
        pods, answer = self._cache[POD], self._api.create(probe)

        def silence() -> str | None:
            nonlocal answer
            answer = pods.get(name_of(probe), namespace_of(probe)) or answer
            decided = node_of(answer) or verdict_of(answer)
            return None if decided else "it has given no verdict on a probe pod. Is it running?"

        try:
            self._cache.wait(f"the scheduler {answer['spec']['schedulerName']}", silence, PATIENCE)
        finally:
            self._api.delete(self._api.path_of(probe), gracePeriodSeconds=0)
        return answer
