"""The process that keeps a control plane warm between runs. See _providers/embedded/warm.py."""

import fcntl
import os
import pickle
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import Connection as Line
from pathlib import Path

from ._errors import SchedError, WaitTimeout
from ._kube import kinds, limits
from ._kube.connection import Connection
from ._ledger import admission
from ._providers.embedded.control_plane import CONTROLLERS, SCHEDULER, ControlPlane
from ._providers.embedded.cutover import Cutover
from ._providers.embedded.store import Store
from ._providers.workspace import Workspace
from ._settings import Settings

IDLE_SECONDS = float(os.environ.get("K8S_SCHED_WARM_SECONDS") or 15 * 60)
_CLEANING_SECONDS, _MOST_CHANGES = 10, 3000  # beyond those, a new control plane is quicker
_LAST_NAMESPACE = "kube-node-lease"


class Keeper:
    """Owns a control plane, lends it to one run at a time, and reverts it after each."""

    def __init__(self, settings: Settings, plane: ControlPlane) -> None:
        self._settings, self._plane = settings, plane
        self._sending = threading.Lock()
        plane.start_api()
        plane.await_api()
        with closing(self._connect()) as connection:
            self._minor = connection.minor
            plane.start_controllers(self._minor, 0)
            # They are at work once they have published the root CA in a ConfigMap there.
            cache = connection.cache
            with cache.following(kinds.CONFIG_MAP.path(_LAST_NAMESPACE)) as made:
                cache.wait("the controllers", lambda: None if made.all() else "no sign", 90)
        with self._cutover() as cutover:
            self._bare = cutover.checkpoint()
        self._files = {*plane.folder.iterdir(), plane.folder / f"{SCHEDULER}.log"}

    def _connect(self) -> Connection:
        return Connection(self._plane.kubeconfig, self._settings, self._plane.check_health)

    def serve(self, line: Line) -> None:
        """Make one run's calls on the control plane until it is done. Raises EOFError if it dies."""

        def send(outcome: str, value: object) -> None:
            with self._sending:
                line.send((outcome, value))

        def report_death() -> None:
            try:
                self._plane.check_health()
            except SchedError as error:
                with suppress(OSError):
                    send("died", str(error))

        self._plane.on_exit = report_death
        line.send(self._plane.folder)
        while (request := line.recv())[0] != "done":
            method, arguments, named = request
            try:
                send("result", getattr(self._plane, method)(*arguments, **named))
            except SchedError as error:
                send("error", str(error))

    def is_well(self) -> bool:
        """Whether no component is suspended. Raises SchedError if one has ended."""
        self._plane.check_health()
        return not self._plane.stopped()

    @contextmanager
    def _restarted(self) -> Iterator[None]:
        """The next run starts the scheduler that it wants."""
        self._plane.stop(SCHEDULER)
        self._plane.stop(CONTROLLERS)
        yield
        self._plane.start_controllers(self._minor, 0)

    @contextmanager
    def _cutover(self) -> Iterator[Cutover]:
        """Nothing is watched while a run has the control plane."""
        with closing(self._connect()) as connection:
            connection.cache.start([kinds.NODE, kinds.POD, *kinds.CONTROLLERS])
            with closing(Store(self._plane.folder, connection.api)) as store:
                yield Cutover(store, connection, _LAST_NAMESPACE, lambda: None, self._restarted)

    def clean(self) -> bool:
        """Make every object and file as it was before the first run, unless a new start is quicker."""
        self._plane.start_controllers(self._minor, 0)
        with self._cutover() as cutover:
            if len(cutover.store.changed_since(self._bare.contents)) > _MOST_CHANGES:
                return False
            changed = cutover.revert(self._bare)
            admission.await_reverted(cutover.connection.api, _LAST_NAMESPACE, changed)
        for file in set(self._plane.folder.iterdir()) - self._files:
            if file.name not in ("scheduler.json", "flex"):
                shutil.rmtree(file) if file.is_dir() else file.unlink()
        return True


def _keep(keeper: Keeper, listener: socket.socket) -> None:
    """Serve one run after another, until none comes or the control plane is not fit for the next."""
    listener.settimeout(IDLE_SECONDS)
    with suppress(TimeoutError, EOFError, OSError, SchedError, WaitTimeout):
        while True:
            client = listener.accept()[0]
            client.setblocking(True)
            with Line(client.detach()) as line:
                if not keeper.is_well():
                    return
                keeper.serve(line)
            with limits.under(limits.Limit("a clean cluster", _CLEANING_SECONDS)):
                if not (keeper.is_well() and keeper.clean()):
                    return


def main(address: Path) -> None:
    """Start a control plane with the settings on standard input, and serve it at that socket."""
    settings = pickle.load(sys.stdin.buffer)
    if os.fork():  # so that the run which started us has no child to wait for
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            folder = stack.enter_context(closing(Workspace())).path
            keeper = Keeper(settings, stack.enter_context(closing(ControlPlane(settings, folder))))
        except (SchedError, WaitTimeout) as error:
            print(error)
            return
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        for file in (address, record := address.with_suffix(".pid")):
            file.unlink(missing_ok=True)
            stack.callback(file.unlink, missing_ok=True)  # before a waiting run sees us go
        listener.bind(str(address))
        listener.listen()
        # `k8s-sched down` trusts this id for as long as the file is locked.
        held = os.open(record, os.O_WRONLY | os.O_CREAT, 0o600)
        os.write(held, str(os.getpid()).encode())
        fcntl.flock(held, fcntl.LOCK_EX)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        _keep(keeper, listener)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
