"""What every provider gives, and what only some can do."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar, Protocol

from .._kube.connection import Connection
from .._objects import Obj
from .._tuning import Ties
from .embedded.clock import Clock
from .embedded.hooks import Hooks
from .embedded.node.metrics import Metrics
from .embedded.node.prober import HealthProber
from .embedded.node_specs import Workers
from .embedded.store import Store

# Reads the lines that the scheduler has logged since the reader was made.
LogReader = Callable[[], Iterable[str]]


class Fleet(Protocol):
    """The ability to make nodes. Their kubelets and their storage are simulated."""

    clock: Clock
    prober: HealthProber

    def use_workers(self, size: Workers) -> None:
        """Have exactly these workers, as new."""

    def workers(self) -> list[str]:
        """The names of the workers that `use_workers` made, sorted."""

    def await_nodes(self) -> None:
        """Return once every node has lost the not-ready taint that a new one gets."""

    def holds(self, pod: Obj) -> bool:
        """Whether its kubelet leaves the pod Pending as things are. Its status trails that."""

    def serve_claims(self) -> None:
        """Make volumes on demand from now on."""

    def metrics(self) -> Metrics:
        """The server behind the metrics API, started on first use."""

    def tidy(self) -> None:
        """Return once the volumes of deleted claims are gone."""


class Components(Protocol):
    """The ability to stop, pause and restart the scheduler and the controllers, and to reach etcd."""

    default_config: Obj
    current_config: Obj  # with which the scheduler now runs
    store: Store
    ties: Ties | None  # None if the scheduler decides them itself, at random

    def use_ties(self, ties: Ties | None) -> None:
        """Let ties fall that way. To switch from or to None, call `use_scheduler` next."""

    def hooks(self) -> Hooks:
        """The tie-breaker and the intake, started on first use."""

    def starts_deferred(self) -> AbstractContextManager[None]:
        """No kubelet starts a pod until the end of the block."""

    def use_scheduler(self, config: Obj, nodes: int) -> bool:
        """Have a scheduler with that configuration run. Returns whether that took a start."""

    def frozen(self, nodes: int) -> AbstractContextManager[None]:
        """Stop scheduler and controllers, so that they first see the finished state."""

    def restart_controllers(self) -> None:
        """Restart the controller manager, which forgets what it keeps only in memory."""

    def controllers_paused(self) -> AbstractContextManager[None]:
        """Suspend the controller manager for the length of the block."""

    def stopped(self) -> list[str]:
        """The components that somebody else has suspended."""


class Provider(Protocol):
    """Where a cluster comes from. `fleet` and `components` are None unless it is our own."""

    shared: ClassVar[bool]  # others use it, and it outlives us, so it cannot be replaced
    runs_containers: ClassVar[bool]  # may have real kubelets
    wait_limit: ClassVar[float]
    fleet: Fleet | None
    components: Components | None

    label: str
    folder: Path  # private, and gone when the provider closes
    connection: Connection
    profiles: list[str]  # the scheduler names that are known to be served

    def scheduler_log(self) -> LogReader:
        """A reader of what the scheduler logs from now on."""

    def without_scores(self) -> str:
        """Why the log may hold no scores, and how to get them."""

    def close(self) -> None:
        """Let go of the cluster, and stop it if it is ours alone."""
