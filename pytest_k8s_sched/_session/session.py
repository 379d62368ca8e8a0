"""One process's use of one cluster, from its first scope to its last."""

from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from .._errors import ApiError, SchedError, WaitTimeout
from .._kube import kinds, limits
from .._kube.api import unless_present
from .._ledger import admission
from .._ledger.journal import Journal
from .._ledger.records import OwnRecord
from .._ledger.undo import Circumstances, Steps, undo
from .._objects import Obj, suffix
from .._providers.base import Provider
from .._providers.embedded.cutover import Cutover, SavedState
from .._providers.embedded.provider import Embedded
from .._providers.existing import Existing
from .._providers.kind import KindCluster
from .._providers.process import interrupt_on_sigterm
from .._settings import Settings
from .._sync.changes import Changes
from .._sync.probes.barrier import Barrier
from .._sync.probes.helpers import explaining_helpers, labelled
from .._sync.probes.rules import Rules
from .._sync.workload_index import WorkloadIndex

WATCHED = (kinds.NODE, kinds.POD, *kinds.CONTROLLERS, kinds.BUDGET)
PROVIDERS: dict[str, type[Provider]] = {
    "embedded": Embedded,
    "kind": KindCluster,
    "existing": Existing,
}
_ALIVE_SECONDS = 10
_KEPT_EVENTS = 100  # namespaces


def _provider(settings: Settings, kind_folder: Path | None) -> Provider:
    if kind_folder:
        return KindCluster(settings, kind_folder)
    return Existing(settings) if settings.cluster == "existing" else Embedded(settings)


class Session:
    """A provider's cluster with what all scopes on it share: the journal, probes and indexes."""

    def __init__(self, settings: Settings, kind_folder: Path | None = None) -> None:
        interrupt_on_sigterm()
        self.settings = settings
        self.spent = ""  # why a cluster of our own is to be replaced rather than cleaned
        self.contents: dict[str, set[str]] = {}  # the resources that we put in each namespace
        self.bare: SavedState | None = None  # the embedded cluster between scopes
        self.restored_owners: set[str] = set()  # the UIDs that the workloads of twins have had
        self._finished: deque[str] = deque()
        with ExitStack() as stack:
            self.provider = provider = _provider(settings, kind_folder)
            stack.callback(provider.close)
            self.connection = provider.connection
            self.connection.cache.start(WATCHED)
            self.record = OwnRecord(self.connection) if provider.shared else None
            self.journal = Journal(self.record.save if self.record else None)
            stack.callback(self._leave)
            # Holds balancing pods and probes, out of the way of the test's quotas and selectors.
            self.helpers = f"k8s-sched-helpers-{suffix(8)}"
            self.create_namespace(self.helpers, "")
            self.changes = Changes(self.connection.cache)
            self.workloads = WorkloadIndex(self.connection.cache)
            self.barrier = Barrier(provider, self.journal, self.changes, self.helpers, settings)
            self.rules = Rules(self.connection.api, self.helpers)
            self._stack = stack.pop_all()

    def create_namespace(self, name: str, owner: str, labels: Obj | None = None) -> None:
        """Create a namespace that takes pods at once, and journal it for `owner`."""
        api = self.connection.api
        self.journal.record([{"namespace": name}], owner)
        body = {**kinds.NAMESPACE.header, "metadata": {"name": name, "labels": labels}}
        with explaining_helpers():
            api.create(labelled(body, self.settings.helper_labels))
        metadata = {"name": "default", "namespace": name}  # pods are refused until it exists
        unless_present(lambda: api.create({**kinds.SERVICE_ACCOUNT.header, "metadata": metadata}))

    def leftovers(self) -> list[Obj]:
        """The entries of the journal, but for the helpers' namespace, which lasts to the end."""
        return [entry for entry in self.journal.entries if entry.get("namespace") != self.helpers]

    def cutover(self) -> Cutover:
        """The way to checkpoints, which only the embedded cluster has."""
        components = self.provider.components or self.settings.skip("needs the embedded cluster")

        def await_scheduler() -> None:
            self.changes.written(room=True)
            self.barrier.wait(may_label=True)

        restarted = partial(components.frozen, len(self.connection.cache[kinds.NODE].all()))
        return Cutover(components.store, self.connection, self.helpers, await_scheduler, restarted)

    def revert(self, checkpoint: SavedState) -> None:
        """Return once the objects, and admission's view of them, are as at the checkpoint."""
        changed = self.cutover().revert(checkpoint)
        self.changes.written(room=True)
        admission.await_reverted(self.connection.api, self.helpers, changed)

    def forget_events(self, namespaces: Iterable[str]) -> None:
        """Events outlive a namespace that we finish ourselves. A short run need not pay for that."""
        self._finished.extend(namespaces)
        while len(self._finished) > _KEPT_EVENTS:
            self.connection.api.call("DELETE", kinds.EVENT.path(self._finished.popleft()))

    def is_usable(self) -> bool:
        """Whether the next test can use this cluster. If not, `spent` says why."""
        if not self.spent and (components := self.provider.components):
            try:
                self.connection.api.transport.check_health()
                if stopped := components.stopped():
                    self.spent = f"{stopped[0]} was suspended"
                elif self.connection.cache.stalled:
                    self._require_answers()
            except (SchedError, WaitTimeout) as error:
                self.spent = str(error).partition("\n")[0]
        return not self.spent

    def _require_answers(self) -> None:
        """A wait ran out. That must not have been for a component that hangs."""
        with limits.under(limits.Limit("a sign of life", _ALIVE_SECONDS)):
            self.changes.written(room=False)
            with suppress(ApiError):  # a refusal is an answer
                self.barrier.wait(may_label=False)
        self.connection.cache.stalled = False

    def _leave(self) -> None:
        if self.record:
            steps = Steps()
            helpers = {self.helpers: [kinds.REPLICA_SET]}
            undo(self.connection, self.journal.entries, steps, Circumstances(contents=helpers))
            close = partial(self.record.close, finished=not steps.failures)
            steps.attempt("removing this run's record", close)
            for failure in steps.failures:
                self.settings.say(f"{failure}. `k8s-sched clean` can finish the clean-up.")

    def close(self) -> None:
        """Undo what is left, and stop a control plane of our own."""
        self.spent = self.spent or "it was closed"
        with limits.under(limits.NONE):
            self._stack.close()
