"""The embedded cluster: a control plane, a kubelet, and nodes to each test's order."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import ClassVar, cast

from ..._binaries.control_plane import locate
from ..._errors import SchedError
from ..._kube.connection import Connection
from ..._kube.kinds import NODE, POD
from ..._model.labels import TTL
from ..._model.nodes import mirrors_lag
from ..._objects import Obj, finalizers_of, is_terminating, name_of, some
from ..._settings import Settings
from ..._tuning import Ties
from .. import scheduler_config
from ..base import Components, Fleet, LogReader
from ..workspace import Workspace
from . import node_specs
from .clock import Clock
from .control_plane import CONTROLLERS, SCHEDULER, STARTED, STARTED_WITH_TIES, Build, ControlPlane
from .hooks import Hooks
from .intake import Intake
from .node.companion import Companion
from .node.kubelet import Kubelet
from .node.metrics import Metrics
from .node.provisioner import Provisioner
from .node.worker_pool import WorkerPool
from .node_specs import Workers
from .store import Store

# The log grows by about six lines for each pod and node.
MAX_SCORED_NODES = 50
_MAX_LOG = 16 * 1024**2


def _shape(node: Obj) -> object:
    """All of a node that a test could have changed. The TTL annotation follows the cluster's size."""
    metadata, status = node["metadata"], node.get("status", {})
    annotations = metadata.get("annotations", {}) | {TTL: ""}
    ending = finalizers_of(node), is_terminating(node)
    return metadata.get("labels"), annotations, node.get("spec"), status, ending


def _plane_for(settings: Settings, undo: ExitStack) -> ControlPlane:
    if settings.warm:
        from .warm import WarmPlane

        return cast(ControlPlane, undo.enter_context(closing(WarmPlane(settings))))
    folder = undo.enter_context(closing(Workspace())).path
    plane = undo.enter_context(closing(ControlPlane(settings, folder)))
    plane.start_api()
    plane.await_api()
    return plane


class Embedded:
    """The provider of the embedded cluster. It is its own `Fleet` and `Components`."""

    shared: ClassVar[bool] = False
    runs_containers: ClassVar[bool] = False
    wait_limit: ClassVar[float] = 30
    connection: Connection

    def __init__(self, settings: Settings) -> None:
        self.fleet: Fleet | None = self
        self.components: Components | None = self
        self.default_config = self.current_config = scheduler_config.read(settings.scheduler_config)
        self.profiles = scheduler_config.profiles_of(self.default_config)
        self.ties: Ties | None = None
        # Looked at once, so that a build in the middle of a run does not restart the scheduler.
        self._build = Build.of(settings.scheduler_bin or locate(settings) / SCHEDULER)
        self._logs_scores, self._has_tie_breaker = True, False
        self._hooks: Hooks | None = None
        self._made: dict[str, tuple[object, object]] = {}  # each node's order and first shape
        self._workers: list[str] = []
        self._metrics: Metrics | None = None
        with ExitStack() as undo:
            self._pool = pool = WorkerPool(lambda: self.connection.cache.alarm())
            undo.callback(pool.close)
            self._plane = plane = _plane_for(settings, undo)
            self.folder, self._log = plane.folder, plane.folder / f"{SCHEDULER}.log"
            self.connection = connection = Connection(plane.kubeconfig, settings, self.check_health)
            undo.callback(connection.close)
            plane.on_exit = connection.cache.alarm
            connection.cache.start([NODE, POD])
            self.store = undo.enter_context(closing(Store(plane.folder, connection.api)))
            self.clock = Clock()
            self._kubelet = Kubelet(connection, pool, self.clock)
            self.prober = self._kubelet.prober
            undo.callback(self.prober.close)
            self._provisioner = Provisioner(connection, pool, self._kubelet.claim_changed)
            self._companions: list[Companion] = [self._kubelet, self._provisioner]
            for companion in self._companions:
                companion.start()
                undo.callback(companion.stop)
            self._undo = undo.pop_all()
        self.label = f"embedded Kubernetes {connection.version}"

    def check_health(self) -> None:
        """Raise SchedError if a component or a simulated part has failed."""
        self._plane.check_health()
        if self._pool.error:
            raise SchedError(f"The simulated kubelet failed: {self._pool.error!r}")
        if self._hooks:
            self._hooks.check()

    def holds(self, pod: Obj) -> bool:
        """Whether its kubelet leaves the pod Pending as things are."""
        return self._kubelet.holds(pod)

    def serve_claims(self) -> None:
        """Make volumes on demand from now on."""
        self._provisioner.serve()

    def tidy(self) -> None:
        """Return once the volumes of deleted claims are gone."""
        self._provisioner.tidy()

    def metrics(self) -> Metrics:
        """The server behind the metrics API, started on first use."""
        if not self._metrics:
            self._metrics = Metrics(self.connection, self.folder)
            self._undo.callback(self._metrics.close)
        return self._metrics

    def hooks(self) -> Hooks:
        """The tie-breaker and the intake, started on first use."""
        if not self._hooks:
            intake = Intake(self.connection, lambda: self.profiles)
            self._hooks = Hooks(self.connection, intake, self._plane.hooks_url(), self._log)
            self._undo.callback(self._hooks.close)
        return self._hooks

    def use_ties(self, ties: Ties | None) -> None:
        """Let ties fall that way. To switch from or to None, call `use_scheduler` next."""
        self.ties = ties
        if ties is not None:
            self.hooks().ties.start(ties)

    def use_scheduler(self, config: Obj, nodes: int) -> bool:
        """Have a scheduler with that configuration run. Returns whether that took a start."""
        self.current_config, self.profiles = config, scheduler_config.profiles_of(config)
        self._logs_scores = scores = nodes <= MAX_SCORED_NODES
        self._has_tie_breaker = ties = self.ties is not None
        return self._plane.start_scheduler(
            self.connection.minor, config, scores=scores, ties=ties, build=self._build
        )

    def use_workers(self, size: Workers) -> None:
        """Have exactly these workers. One that is still as it was made is kept."""
        api, cache, version = self.connection.api, self.connection.cache, self.connection.version
        cache.catch_up()
        orders = node_specs.orders(size)
        self._workers = sorted(orders)
        orders["control-plane"] = ()
        present = {name_of(node): node for node in cache[NODE].all()}
        stale = {n for n in present if self._made.get(n) != (orders.get(n), _shape(present[n]))}
        self.store.delete(self.store.key_of(present[name]) for name in stale)
        cache.catch_up()
        if missing := orders.keys() - (present.keys() - stale):
            specs = [node_specs.control_plane(version), *node_specs.workers(version, size)]
            api.each(api.create, [spec for spec in specs if name_of(spec) in missing])
            self.await_nodes()
            for node in cache[NODE].all():
                self._made[name_of(node)] = orders[name_of(node)], _shape(node)

    def workers(self) -> list[str]:
        """The names of the workers that `use_workers` made, sorted."""
        return self._workers

    def await_nodes(self) -> None:
        """Return once the controllers run, and have admitted every node."""
        self.connection.cache.catch_up()
        nodes = self.connection.cache[NODE]
        self._plane.start_controllers(self.connection.minor, len(nodes.all()))

        def tainted() -> str | None:
            late = some(name_of(node) for node in nodes.all() if mirrors_lag(node))
            return f"the node controller has not yet admitted {late}" if late else None

        self.connection.cache.wait("new nodes", tainted, 300)

    @contextmanager
    def frozen(self, nodes: int) -> Iterator[None]:
        """Stop all that acts on the cluster, and start it afresh after the `with` block."""
        self._plane.stop(SCHEDULER)
        self._plane.stop(CONTROLLERS)
        for companion in self._companions:
            companion.stop()
        self._pool.wait()
        self._provisioner.stop()  # one of those tasks may have begun its watches
        self._pool.wait()
        yield
        self.connection.cache.catch_up()
        for companion in self._companions:
            companion.start()
        self.await_nodes()
        self.use_scheduler(self.current_config, nodes)

    def restart_controllers(self) -> None:
        """Restart the controller manager, which forgets what it keeps only in memory."""
        self._plane.stop(CONTROLLERS)
        self.await_nodes()

    def controllers_paused(self) -> AbstractContextManager[None]:
        """Suspend the controller manager for the length of a `with` block."""
        return self._plane.paused(CONTROLLERS)

    @contextmanager
    def starts_deferred(self) -> Iterator[None]:
        """No kubelet starts a pod until the end of a `with` block."""
        self._kubelet.defer_starts()
        try:
            yield
        finally:
            with self.controllers_paused():  # so that they write one status, not one for each pod
                self._kubelet.start_deferred()

    def stopped(self) -> list[str]:
        """The components that somebody else has suspended."""
        return self._plane.stopped()

    def scheduler_log(self) -> LogReader:
        """A reader of what the scheduler logs from now on, without our tie-breaker's traces."""
        start, had_tie_breaker = self._log.stat().st_size, self._has_tie_breaker
        if start > _MAX_LOG:
            self._log.write_bytes(b"")
            start = 0

        def read() -> Iterable[str]:
            hooks = self._hooks if had_tie_breaker else None
            with self._log.open(errors="replace") as lines:
                lines.seek(start)
                for line in lines:
                    if line in (STARTED, STARTED_WITH_TIES):
                        hooks = self._hooks if line == STARTED_WITH_TIES else None
                    elif not hooks:
                        yield line
                    elif hooks.url not in line:
                        yield scheduler_config.with_own_score(line)

        return read

    def without_scores(self) -> str:
        """Why the log holds no scores, if it holds none."""
        if self._logs_scores:
            return ""
        return f"they are logged only on clusters of up to {MAX_SCORED_NODES} nodes"

    def close(self) -> None:
        """End the cluster, or give a warm one back."""
        self._undo.close()
