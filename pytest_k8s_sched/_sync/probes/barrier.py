"""Making sure that the scheduler knows what we know, before it gets a pod.

It hears of nodes and pods on separate watches, so a pod can overtake a cordon. Node events keep
their order, though: once it has seen a mark that we set last, it has seen all before it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy

from ..._errors import SchedError, WaitTimeout
from ..._kube import limits
from ..._kube.api import MERGE
from ..._kube.kinds import NODE, POD
from ..._kube.transport import PATIENCE
from ..._ledger import fields
from ..._ledger.admission import HELPER
from ..._ledger.journal import Journal
from ..._model.builder import probe_pod
from ..._model.labels import BARRIER, HELD, is_control_plane
from ..._model.messages import Reason, brief, nodes_rejected, nodes_tried, scheduler_message
from ..._model.pods import node_of
from ..._objects import Obj, name_of, namespace_of, suffix
from ..._providers.base import Provider
from ..._settings import Settings
from ..changes import Changes
from .helpers import ask_until_seen, explaining_helpers, labelled

_UNREADABLE_SECONDS = 10
_BOUND = "a node"
_GOAL = "the scheduler to see a change"


class Unreadable(WaitTimeout):
    """The scheduler heeds nothing that a probe can ask for."""


def _has_label(probe: Obj) -> bool | None:
    """Whether exactly one node got past the probe's selector. None if its message does not say."""
    message = scheduler_message(probe) or ""
    if (total := nodes_tried(message)) is None:
        return None
    return {0: False, 1: True}.get(total - nodes_rejected(message, Reason.NODE_AFFINITY))


class Barrier:
    """Finds out, with probe pods, how far one scheduler's cache has come."""

    def __init__(
        self,
        provider: Provider,
        journal: Journal,
        changes: Changes,
        namespace: str,
        settings: Settings,
    ) -> None:
        self._provider, self._journal, self._changes = provider, journal, changes
        self._api, self._cache = provider.connection.api, provider.connection.cache
        self._namespace, self._settings = namespace, settings
        self._scheduler = ""  # the cluster's own
        self._news = self._nodes = 0  # the steps up to which the scheduler has heard

    def for_scheduler(self, name: str) -> "Barrier":
        """A barrier like this one, for the scheduler of that name."""
        other = copy(self)
        other._scheduler, other._news, other._nodes = name, 0, 0
        return other

    def forget_nodes(self) -> None:
        """Count all changes to nodes so far as seen: whoever made them has waited for that."""
        self._nodes = self._changes.nodes

    def wait(self, *, may_label: bool) -> None:
        """Return once the scheduler has seen all changes so far. Without a change, at once."""
        with self._in_turn():
            self._cache.catch_up()
            with self._cache.lock:
                news, nodes = self._changes.news, self._changes.nodes
                node = self._node_to_mark() if may_label and nodes > self._nodes else None
            if node:
                self._wait_for_mark(node)
            elif news > self._news:
                self.round_trip()
            self._news, self._nodes = news, nodes

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """One thread at a time, or each would overwrite the other's mark."""
        lock, changes = self._cache.lock, self._changes
        with lock:
            lock.wait_for(lambda: not changes.in_barrier)
            changes.in_barrier = True
        try:
            yield
        finally:
            with lock:
                changes.in_barrier = False
                lock.notify_all()

    def round_trip(self, patience: float = PATIENCE) -> None:
        """Show the scheduler one probe pod, and wait for its answer."""
        self.ask(self._probe(), patience)

    def _node_to_mark(self) -> Obj | None:
        nodes, last = self._cache[NODE].all(), self._changes.node
        return min(nodes, key=lambda n: (is_control_plane(n), name_of(n) != last), default=None)

    def _probe(self, **arguments: object) -> Obj:
        profile = self._scheduler or self._provider.profiles[0]
        return probe_pod(self._settings.image, self._namespace, scheduler_name=profile, **arguments)

    @contextmanager
    def _marked(self, node: Obj, edits: fields.Edits, subresource: str = "") -> Iterator[None]:
        entries = fields.changes(node, edits)
        self._journal.record(entries)
        path, query = self._api.path_of(node, subresource), {"fieldManager": HELPER}
        marked = self._api.write("PATCH", path, fields.redo(node, entries), query, MERGE)
        try:
            yield
        finally:
            with _briefly():
                self._api.write("PATCH", path, fields.undo(marked, entries), query, MERGE)
                self._journal.forget(entries)

    def _wait_for_mark(self, node: Obj) -> None:
        token = suffix(10)
        seen: bool | None = None

        def lag() -> str | None:
            nonlocal seen
            seen = _has_label(self.ask(self._probe(node_selector={BARRIER: token})))
            return f"it has not seen a new label on {name_of(node)}" if seen is False else None

        with self._marked(node, {("metadata", "labels", BARRIER): token}):
            ask_until_seen(_GOAL, lag, PATIENCE)
            if not seen:
                self._wait_for_contrast(node, token)

    def _wait_for_contrast(self, node: Obj, token: str) -> None:
        """For a scheduler with other words or filters: it must treat two probes differently.

        One asks for a label and a resource that the node now has, and the other for neither.
        """

        def outcome(mark: str) -> str:
            wants = {"node_selector": {BARRIER: mark}, "requests": {f"{BARRIER}-{mark}": 1}}
            answer = self.ask(self._probe(**wants))
            message = brief(scheduler_message(answer) or "").replace(mark, "")
            return _BOUND if node_of(answer) else str(sorted(re.split(r"[,.:]\s*", message)))

        def lag() -> str | None:
            # The control is asked again last, so both have heard of whatever else might change the answer.
            before, marked, after = outcome(control := suffix(10)), outcome(token), outcome(control)
            complaint = (
                f"its answer to a probe pod is {marked}, whether or not {name_of(node)} has the "
                "label and the resource that the probe needs. Keep NodeAffinity or "
                "NodeResourcesFit enabled, so that no pod can overtake a change to a node"
            )
            if before == _BOUND:  # it heeds neither, and waiting would not change that
                raise Unreadable(f"We cannot tell what the scheduler has seen: {complaint}")
            return None if before == after != marked else complaint

        with self._marked(node, fields.resource(f"{BARRIER}-{token}", "1"), "status"):
            ask_until_seen(_GOAL, lag, _UNREADABLE_SECONDS)

    def ask(self, probe: Obj, patience: float = PATIENCE) -> Obj:
        """Show the scheduler a pod, and take it away again. Returns it with the decision."""
        pods = self._cache[POD]
        probe["metadata"]["labels"].pop(HELD, None)  # it may have the labels of a held pod
        with explaining_helpers():
            answer = self._api.create(labelled(probe, self._settings.helper_labels))

        def silence() -> str | None:
            nonlocal answer
            answer = pods.get(name_of(probe), namespace_of(probe)) or answer
            decided = node_of(answer) or scheduler_message(answer)
            return None if decided else "it has not answered a probe pod. Is it running?"

        try:
            self._cache.wait(f"the scheduler {answer['spec']['schedulerName']}", silence, patience)
        finally:
            with _briefly():
                self._api.delete(self._api.path_of(probe), gracePeriodSeconds=0)
        return answer


@contextmanager
def _briefly() -> Iterator[None]:
    """Tidy up even if the call's time is over, without hiding why it is."""
    if limits.current().left_for_us() > 0:
        yield
    else:
        with suppress(SchedError, WaitTimeout), limits.under(limits.Limit("tidying up", 0)):
            yield
