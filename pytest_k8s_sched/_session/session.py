"""One process's use of one cluster, from its first test to its last."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .._errors import SchedError
from .._kube import kinds
from .._kube.api import unless_present
from .._ledger.journal import Journal
from .._ledger.records import OwnRecord
from .._ledger.undo import Steps, undo
from .._objects import Obj, suffix
from .._providers.base import Provider
from .._providers.embedded.provider import Embedded
from .._providers.existing import Existing
from .._providers.kind import Kind
from .._providers.process import interrupt_on_sigterm
from .._settings import Settings
from .._sync.barrier import Barrier

WATCHED = (kinds.NODE, kinds.POD, *kinds.CONTROLLERS, kinds.BUDGET)


def _provider(settings: Settings, kind_folder: Path | None) -> Provider:
    if kind_folder:
        return Kind(settings, kind_folder)
    return Existing(settings) if settings.cluster == "existing" else Embedded(settings)


class Session:
    def __init__(self, settings: Settings, kind_folder: Path | None = None) -> None:
        interrupt_on_sigterm()
        self.settings = settings
        self.spent = False  # an embedded cluster that is easier to replace than to clean
        with ExitStack() as stack:
            self.provider = provider = _provider(settings, kind_folder)
            stack.callback(provider.close)
            self.embedded = provider if isinstance(provider, Embedded) else None
            self.connection = provider.connection
            self.connection.cache.start(WATCHED)
            self.record = None if self.embedded else OwnRecord(self.connection)
            self.journal = Journal(self.record.save) if self.record else Journal()
            stack.callback(self._leave)
            # Holds balancing pods and probes, out of the way of the test's quotas and selectors.
            self.helpers = self.create_namespace(prefix="k8s-sched-helpers")
            self.barrier = Barrier(provider, self.journal, self.helpers, settings.image)
            self._stack = stack.pop_all()

    def create_namespace(self, labels: Obj | None = None, prefix: str = "k8s-sched") -> str:
        name, api = f"{prefix}-{suffix(8)}", self.connection.api
        self.journal.record([{"namespace": name}])
        api.create({**kinds.NAMESPACE.header, "metadata": {"name": name, "labels": labels}})
        self.create_account(name)
        return name

    def create_account(self, namespace: str, name: str = "default") -> None:
        """Pods are refused until their service account exists."""
        account = {
            **kinds.SERVICE_ACCOUNT.header,
            "metadata": {"name": name, "namespace": namespace},
        }
        unless_present(lambda: self.connection.api.create(account))

    def is_usable(self) -> bool:
        try:
            self.connection.api.transport.check_health()
        except SchedError:
            return False
        return not self.spent

    def _leave(self) -> None:
        if self.record:
            steps = Steps()
            undo(self.connection, self.journal.entries, steps)
            finished = not steps.failures
            steps.attempt(
                "removing this run's record", partial(self.record.close, finished=finished)
            )
            for failure in steps.failures:
                self.settings.say(f"{failure}. `k8s-sched clean` can finish the clean-up.")

    def close(self) -> None:
        self._stack.close()
