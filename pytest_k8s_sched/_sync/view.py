"""Reading and waiting. Scopes that nest share one view, and nothing here changes the cluster."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from .._errors import InputError
from .._kube import kinds, limits
from .._kube.api import Reader
from .._kube.cache import Obstacle
from .._kube.kinds import NODE, POD
from .._kube.transport import PATIENCE
from .._model.controllers import WorkloadState
from .._model.pods import is_probe, node_of
from .._objects import Obj, name_of, namespace_of, uid_of
from .._providers.base import Provider
from .._providers.embedded.clock import Clock
from .._providers.program import Program
from .._settings import Settings
from .changes import Changes
from .history import History, PodHistory
from .probes.barrier import Barrier
from .probes.rules import Rules
from .probes.schedulers import Schedulers
from .workload_index import WorkloadIndex

if TYPE_CHECKING:
    from .dispatcher import Dispatcher


class View:
    """The cluster as the watches show it, with the history of one outermost scope."""

    def __init__(
        self,
        provider: Provider,
        settings: Settings,
        changes: Changes,
        index: WorkloadIndex,
        barrier: Barrier,
        rules: Rules,
        helpers: str,
        *,
        serial: bool,
    ) -> None:
        connection = provider.connection
        self.provider, self.settings, self.changes = provider, settings, changes
        self.api: Reader = connection.api
        self.cache, self.version = connection.cache, connection.version
        self.minor = connection.minor
        self.helpers, self.serial, self.index = helpers, serial, index
        self.namespaces: set[str] = set()  # of all the open scopes
        self.privileged: set[str] = set()
        self.clock = provider.fleet.clock if provider.fleet else Clock()  # which then stands still
        self.history = History(self.namespaces, changes, self.clock, self._owner)
        # By a Pending pod's UID: the step at which its refusal last held, and any newer message.
        self.verified: dict[str, tuple[int, str]] = {}
        # By UID: the workloads whose reactions we have stopped waiting for, until they change.
        self.unanswered: dict[str, WorkloadState] = {}
        self.autoscaled: object = None  # the last state that the HPAs have left as it was
        self.dispatcher: Dispatcher | None = None  # on a twin
        self.read_log = provider.scheduler_log()
        self.renamed: dict[str, str] = {}  # the name that each priority class got, by the one given
        self.written: set[str] = set()  # the resources that the scopes have written to
        self.programs: list[Program] = []  # the user's, of all the open scopes
        self.watchers: set[str] = set()  # scopes in which the user's code may be watching pods
        self.rules, self.schedulers, self._barrier = rules, Schedulers(barrier), barrier
        self.ask = barrier.ask

    @contextmanager
    def recording(self) -> Iterator[None]:
        """A block in which the history follows the watches."""
        history = self.history
        listeners = {POD: history.pod_changed}
        listeners |= dict.fromkeys(kinds.CONTROLLERS, history.controller_changed)
        with self.cache.lock:
            for kind, listener in listeners.items():
                self.cache[kind].listeners.append(listener)
        try:
            yield
        finally:
            with self.cache.lock:
                for kind, listener in listeners.items():
                    self.cache[kind].listeners.remove(listener)

    @property
    def watched(self) -> bool:
        """Whether code of the user's may see a pod that we make, and count it."""
        components = self.provider.components
        extended = not components or components.current_config.get("extenders")
        return bool(extended or self.watchers or self.settings.scheduler_bin)

    @property
    def keeps_time(self) -> bool:
        """Whether pods take simulated time, and waits may skip it."""
        return bool(self.provider.fleet) and not self.clock.instant

    def has_company(self) -> bool:
        """Whether a thread or a program of the test's may act while this thread waits."""
        threads = {t for t in threading.enumerate() if not t.name.startswith("k8s-sched")}
        in_main = threading.current_thread() is threading.main_thread()
        return bool(self.watchers or threads.difference(self.changes.early_threads) or not in_main)

    # Waiting

    def limited(
        self, goal: str, timeout: float | None, size: int = 0
    ) -> AbstractContextManager[limits.Limit]:
        """Bound a whole call. The default grows with the number of pods waited for."""
        if not isinstance(timeout, int | float | None):
            raise TypeError(f"timeout is a number of seconds, not {timeout!r}")
        outer = limits.current()
        if outer is not limits.NONE and (timeout is None or outer.left() <= timeout):
            return limits.under(limits.Limit(goal, outer.seconds, outer.start))
        default = self.provider.wait_limit + size // 20
        seconds = next(t for t in (timeout, self.settings.timeout, default) if t is not None)
        return limits.under(limits.Limit(goal, seconds))

    def step(self, goal: str) -> AbstractContextManager[object]:
        """Bound work of our own in a call that takes no timeout, if the user has set a limit."""
        unbounded = limits.current() is limits.NONE and self.settings.timeout
        return self.limited(goal, None) if unbounded else nullcontext()

    def wait(self, goal: str, obstacle: Obstacle, timeout: float | None, size: int = 0) -> None:
        """Wait for something that the user asked for."""
        with self.limited(goal, timeout, size):
            self.sync()
            self.cache.wait(goal, obstacle)

    def expect(self, goal: str, obstacle: Obstacle, patience: float = PATIENCE) -> None:
        """Wait for something that a healthy control plane does in a moment."""
        with self.step(goal):
            self.cache.wait(goal, obstacle, patience)

    def sync(self, *, everything: bool = False) -> None:
        """Bring the cache up to date with our own writes, and with any that the test made itself."""
        outsiders = self.changes.outsiders
        with self.step("the watches"):
            if outsiders or (everything and self.provider.shared):
                for kind in (NODE, POD, *(kinds.CONTROLLERS if outsiders else ())):
                    self.cache.refresh(kind)
            self.cache.catch_up()
            self.rules.catch_up()

    def barrier(self) -> None:
        """Return once every scheduler has seen all changes so far."""
        with self.step("the scheduler to catch up"):
            self.sync()
            self._barrier.wait(may_label=self.serial)
            if self.schedulers.names:
                decided = (past.pod for past in self.histories() if past.has_met_scheduler)
                at_work = {pod["spec"]["schedulerName"] for pod in decided}
                self.schedulers.wait(at_work, may_label=self.serial)

    def round_trip(self) -> None:
        """A barrier that shows the schedulers a probe even if we know of no change."""
        self.changes.written(room=False)
        self.barrier()

    def before_change(self, text: str) -> None:
        """Note a change in the timeline. The barrier comes first, since a pod may follow from it."""
        self.barrier()
        self.history.note("change", text)

    def meet_scheduler(self, name: str) -> None:
        """Hold barriers from now on for the scheduler of that name, if a user's program may serve it."""
        known = (*self.provider.profiles, *self.schedulers.names, *self.schedulers.unreadable)
        if name not in known and self.watched:
            self.schedulers.names.add(name)
            self.barrier()

    # Reading

    def nodes(self) -> list[Obj]:
        """All nodes, sorted by name."""
        return sorted(self.cache[NODE].all(), key=name_of)

    def pods(self, namespace: str | None = None) -> list[Obj]:
        """The pods of one namespace or of all, without our probes."""
        return [pod for pod in self.cache[POD].all(namespace) if not is_probe(pod)]

    def own_pods(self) -> list[Obj]:
        """The pods in the namespaces of the open scopes."""
        return [pod for namespace in sorted(self.namespaces) for pod in self.pods(namespace)]

    def current(self, pod: Obj) -> Obj | None:
        """The pod as it is now. None if it is gone, even if another has taken its name."""
        now = self.cache[POD].get(name_of(pod), namespace_of(pod))
        return now if now and uid_of(now) == uid_of(pod) else None

    def host_of(self, pod: Obj) -> Obj | None:
        """The node that the pod is bound to, if that exists."""
        return self.cache[NODE].get(node_of(pod) or "")

    def histories(self, namespace: str | None = None) -> list[PodHistory]:
        """What has happened to each pod of one of the test's namespaces, or of all."""
        with self.cache.lock:
            pods = self.history.pods.values()
            return [past for past in pods if namespace in (None, namespace_of(past.pod))]

    def progress(self) -> tuple[int, int]:
        """A value that changes when a pod comes, gets a node or goes, or other room is made."""
        return self.changes.room, len(self.history.pods)

    def workloads(self, namespace: str | None = None) -> list[WorkloadState]:
        """The top controllers and bare pods of one namespace, or of all."""
        return self.index.all(namespace)

    def own_workloads(self) -> list[WorkloadState]:
        """The workloads in the namespaces of the open scopes."""
        return [workload for name in sorted(self.namespaces) for workload in self.workloads(name)]

    def owns(self, obj: Obj) -> bool:
        """Whether the object is the test's. On a cluster that is not shared, every object is."""
        namespace = namespace_of(obj)
        return not self.provider.shared or namespace in self.namespaces or namespace == self.helpers

    def _owner(self, reference: Obj, namespace: str) -> Obj | None:
        try:
            return self.api.find(self.api.kind_of(reference).path(namespace, reference["name"]))
        except InputError:  # its definition is gone
            return None
