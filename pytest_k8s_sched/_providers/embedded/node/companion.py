"""What runs beside the control plane, in place of a part of a real cluster."""

from abc import ABC, abstractmethod
from contextlib import ExitStack

from ...._kube.connection import Connection
from ...._kube.informer import Informer, Listener
from .worker_pool import WorkerPool


class Companion(ABC):
    """Watches the cluster and writes to it, as the kubelets and the volume provisioner do.

    It works out all that it knows from the objects that it finds when it starts. So the cluster
    may change in any way while it is stopped.
    """

    def __init__(self, connection: Connection, pool: WorkerPool) -> None:
        self._api, self._cache, self._pool = connection.api, connection.cache, pool
        self._watches = ExitStack()

    @abstractmethod
    def start(self) -> None:
        """Forget what it knew, take in the objects that there are, and follow their changes."""

    def stop(self) -> None:
        """Follow no more changes. Its last writes are done once the pool is idle."""
        with self._cache.lock:
            self._watches.close()

    def _follow(self, informer: Informer, listener: Listener) -> None:
        """Tell the listener of each object that there is, and of each change until `stop`."""
        with self._cache.lock:
            informer.listeners.append(listener)
            self._watches.callback(informer.listeners.remove, listener)
            for obj in informer.all():
                listener(None, obj)
