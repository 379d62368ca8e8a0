"""etcd, the API server, the controller manager and the scheduler, as child processes."""

import base64
import hashlib
import os
import secrets
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import orjson
from tenacity import RetryError, Retrying, retry_if_result, stop_after_delay, wait_fixed

from ..._binaries.control_plane import locate
from ..._errors import ApiError, SchedError
from ..._kube import kubeconfig
from ..._kube.transport import Transport
from ..._model import versions
from ..._model.labels import HELD
from ..._objects import TOKEN_PREFIX, Obj
from ..._settings import Settings
from ..._tuning import COMPONENTS, flags_for, gates_text
from .. import scheduler_config
from ..process import Server, ending, guarded, tail
from ..scheduler_config import VERBOSITY
from .node.metrics import NAMESPACE, SERVICE
from .server import HttpsServer
from .store import SOCKET

SCHEDULER, CONTROLLERS = "kube-scheduler", "kube-controller-manager"
_START_LIMIT = 90
_YEAR = "8760h"
_MANY_NODES = 200
# In percent of live memory. The API server holds 75 s of changes, 300 MB in a run of tests.
_GARBAGE = {"kube-apiserver": "150"}
# Before it starts a watch that names no resource version, the API server must hear that its cache
# is current, and it cannot ask etcd 3.4 for that. Later releases refuse this as a flag.
_PROGRESS = {"ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL": "500ms"}
# Sockets in our private folder: no port to choose, and no other user can connect.
_ETCD, _PEERS = f"unix://{SOCKET}", "unix://etcd:2"
_EXTENDER_ERRORS = "schedule_one=5"  # the verbosity at which the scheduler logs them
_LATE_HOOKS = ("rbac/bootstrap-roles", "scheduling/bootstrap-system-priority-classes")
# Our lines in the scheduler's log, which say whether the scores after them are multiplied.
STARTED, STARTED_WITH_TIES = "k8s-sched: started\n", "k8s-sched: started with a tie-breaker\n"


class Build(NamedTuple):
    """A file as it was at some moment. It differs once the file has been replaced."""

    file: Path
    modified: int = 0
    size: int = 0

    @classmethod
    def of(cls, file: Path) -> "Build":
        """The file as it is now."""
        with suppress(OSError):  # whoever runs the file will say why it cannot
            status = file.stat()
            return cls(file, status.st_mtime_ns, status.st_size)
        return cls(file)


def _client_flags(minor: int) -> Obj:
    """The scheduler and the controller manager listen on no port, and hold no election."""
    insecure_port = {"port": 0} if minor < versions.NO_INSECURE_PORT else {}
    return {"secure-port": 0, "leader-elect": "false", **insecure_port}


def _reserved_port() -> socket.socket:
    """A socket that keeps a port bound, so that nobody takes it before its server does."""
    reservation = socket.socket()
    reservation.bind(("127.0.0.1", 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return reservation


class ControlPlane:
    """The four processes of one embedded cluster, with their files in a private folder."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"
        self.on_exit: Callable[[], None] = lambda: None
        self._binaries = locate(settings)
        self._settings = settings
        self._servers: dict[str, Server] = {}
        self._variants: dict[str, object] = {}  # see _runs_as
        self._token = TOKEN_PREFIX + secrets.token_urlsafe(32)
        self._reservations = _reserved_port(), _reserved_port()
        self._port, self._hooks_port = (each.getsockname()[1] for each in self._reservations)
        self._redirector: HttpsServer | None = None
        self._completed: dict[str, Obj] = {}  # see _completed_config

    def _command(
        self, name: str, flags: Mapping[str, object], program: Path | None
    ) -> list[str | Path]:
        flags = {**flags, **flags_for(name, self._settings.flag)}
        if name in COMPONENTS and self._settings.feature_gates:
            flags["feature-gates"] = gates_text(self._settings.feature_gates)
        return [program or self._binaries / name, *(f"--{k}={v}" for k, v in flags.items())]

    def _start(self, name: str, flags: Mapping[str, object], program: Path | None = None) -> None:
        command = self._command(name, flags, program)
        # etcd refuses to start if a variable of the user's shadows one of our flags.
        env = {key: value for key, value in os.environ.items() if not key.startswith("ETCD_")}
        env = {"GOGC": _GARBAGE.get(name, "400"), "GOMEMLIMIT": "2GiB"} | env
        env |= _PROGRESS if name == "etcd" else {}
        self._servers[name] = Server(name, command, self.folder, env, partial(self._exited, name))

    def _runs_as(self, name: str, variant: object) -> bool:
        """Whether the component runs in that variant. One that runs in another is stopped."""
        if self._variants.get(name) != variant:
            self.stop(name)
        self._variants[name] = variant
        return name in self._servers

    def _exited(self, name: str) -> None:
        # Without etcd, the API server would keep each request waiting for a minute.
        if name == "etcd":
            self.send_signal("kube-apiserver", signal.SIGKILL)
        self.on_exit()

    def start_api(self) -> None:
        """Launch etcd and the API server without waiting for either."""
        self._start(
            "etcd",
            {
                "data-dir": "etcd-data",
                "listen-client-urls": _ETCD,
                "advertise-client-urls": _ETCD,
                "listen-peer-urls": _PEERS,
                "initial-advertise-peer-urls": _PEERS,
                "initial-cluster": f"default={_PEERS}",
                "unsafe-no-fsync": "true",
                "heartbeat-interval": 10,
                "election-timeout": 50,
                "snapshot-count": 2000,  # it keeps that many of the last writes in memory
                "quota-backend-bytes": 8 * 1024**3,
            },
        )
        self._write_credentials()
        # The API server backs off for a second if its first call finds no etcd.
        self._await("etcd", (self.folder / SOCKET).exists)
        self.start_api_server()

    def start_api_server(self) -> None:
        """Launch the API server alone, on the port that is reserved for it."""
        self._start(
            "kube-apiserver",
            {
                "etcd-servers": _ETCD,
                "bind-address": "127.0.0.1",
                "advertise-address": "198.18.0.1",  # never dialled; it refuses loopback here
                "secure-port": self._port,
                "permit-port-sharing": "true",
                "tls-cert-file": "server.crt",
                "tls-private-key-file": "server.key",
                "proxy-client-cert-file": "server.crt",  # for the metrics API
                "proxy-client-key-file": "server.key",
                "token-auth-file": "tokens.csv",
                "anonymous-auth": "false",
                "authorization-mode": "RBAC",
                "service-account-issuer": "https://kubernetes.default.svc",
                "service-account-key-file": "accounts.key",
                "service-account-signing-key-file": "accounts.key",
                "service-cluster-ip-range": "10.96.0.0/16",
                "allow-privileged": "true",
                "endpoint-reconciler-type": "none",
                "enable-priority-and-fairness": "false",
                "etcd-compaction-interval": "10s",
                "delete-collection-workers": 16,
                "profiling": "false",
            },
        )

    def _write_credentials(self) -> None:
        import trustme

        authority = trustme.CA()
        server = authority.issue_cert("127.0.0.1", "localhost", f"{SERVICE}.{NAMESPACE}.svc")
        files = {
            "ca.crt": authority.cert_pem.bytes(),
            "server.crt": server.cert_chain_pems[0].bytes(),
            "server.key": server.private_key_pem.bytes(),
            "accounts.key": trustme.CA().private_key_pem.bytes(),
            "tokens.csv": f"{self._token},admin,admin,system:masters\n".encode(),
        }
        for name, content in files.items():
            kubeconfig.write_private(self.folder / name, content)
        self._write_kubeconfig(self.kubeconfig, self._port)

    def _write_kubeconfig(self, file: Path, port: int) -> Path:
        authority = base64.b64encode((self.folder / "ca.crt").read_bytes()).decode()
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority}
        return kubeconfig.write(file, "k8s-sched", cluster, {"token": self._token})

    def await_api(self, *, bootstrapped: bool = False) -> None:
        """Return once the API server serves, and if `bootstrapped`, has its default roles too.

        Those come over a second later, with the default priority classes. Only the controller
        manager insists on them, so everything else starts in that time.
        """
        excluded = [] if bootstrapped else [f"poststarthook/{hook}" for hook in _LATE_HOOKS]

        def ready() -> bool:
            with suppress(ApiError):
                transport.open("GET", "/readyz?" + urlencode({"exclude": excluded}, doseq=True))
                return True
            return False

        with closing(Transport(self.kubeconfig, self.check_health)) as transport:
            self._await("kube-apiserver", ready)

    def _await(self, name: str, ready: Callable[[], bool]) -> None:
        """Nothing can be watched before the API server is up, so this one wait polls."""
        try:
            Retrying(
                before=lambda _: self.check_health(),
                retry=retry_if_result(lambda result: not result),
                wait=wait_fixed(0.02),
                stop=stop_after_delay(_START_LIMIT),
            )(ready)
        except RetryError:
            raise SchedError(
                f"{name} was not ready after {_START_LIMIT} s. The end of its log:\n"
                + self._servers[name].log_tail()
            ) from None

    def start_controllers(self, minor: int, nodes: int) -> None:
        """Launch the controller manager, unless it runs and suits that many nodes."""
        # Each pass of the node controller copies every node.
        period = "100ms" if nodes <= _MANY_NODES else "2s"
        if self._runs_as(CONTROLLERS, period):
            return
        self.await_api(bootstrapped=True)
        self._start(
            CONTROLLERS,
            {
                **_client_flags(minor),
                "kubeconfig": self.kubeconfig,
                "kube-api-qps": scheduler_config.RATE,
                "kube-api-burst": scheduler_config.RATE,
                "controllers": "*,-nodeipam",
                "node-monitor-period": period,
                "node-eviction-rate": 1000,
                "secondary-node-eviction-rate": 1000,
                "large-cluster-size-threshold": 0,
                # Simulated nodes send no heartbeats.
                "node-monitor-grace-period": _YEAR,
                "node-startup-grace-period": _YEAR,
                # A binding that meets a conflict is tried again only after this long.
                "pvclaimbinder-sync-period": "1s",
                "horizontal-pod-autoscaler-sync-period": "500ms",
                "horizontal-pod-autoscaler-downscale-stabilization": "1s",
                "horizontal-pod-autoscaler-cpu-initialization-period": "0s",
                "horizontal-pod-autoscaler-initial-readiness-delay": "0s",
                "flex-volume-plugin-dir": "flex",  # its default is a folder of the system's
            },
        )

    def hooks_url(self) -> str:
        """Where a run serves its `Hooks`. It never changes, so a warm scheduler can stay."""
        secret = hashlib.sha256(self._token.encode()).hexdigest()[:16]
        return f"https://127.0.0.1:{self._hooks_port}/{secret}"

    def start_scheduler(
        self,
        minor: int,
        config: Obj,
        *,
        scores: bool,
        ties: bool = False,
        build: Build | None = None,
    ) -> bool:
        """Launch the scheduler, unless it runs like that already. Returns whether that took a start.

        With `scores`, it logs how it scores each node. With `ties`, it asks our tie-breaker, and
        does not see the pods that are held.
        """
        build = build or Build.of(self._binaries / SCHEDULER)
        if self._runs_as(SCHEDULER, (config, scores, ties, build)):
            return False
        with (self.folder / f"{SCHEDULER}.log").open("a") as log:
            log.write(STARTED_WITH_TIES if ties else STARTED)
        file = self.folder / "scheduler.json"
        flags = _client_flags(minor) | {"config": file}
        config = scheduler_config.adapted(config, str(self.kubeconfig), minor)
        file.write_bytes(orjson.dumps(config))
        if ties:
            completed = self._completed_config(build.file, file, flags)
            config = scheduler_config.adapted(config, str(self._blind_to_held_pods()), minor)
            config = scheduler_config.with_tie_breaker(
                config, completed, self.hooks_url(), str(self.folder / "ca.crt")
            )
            file.write_bytes(orjson.dumps(config))
        if scores or ties:
            flags["vmodule"] = VERBOSITY if scores else _EXTENDER_ERRORS
        self._start(SCHEDULER, flags, build.file)
        return True

    def _completed_config(self, program: Path, file: Path, flags: Obj) -> Obj:
        """The configuration with its defaults, which only this build of the scheduler knows."""
        result = self.folder / "completed.yaml"
        command = self._command(SCHEDULER, flags | {"write-config-to": result}, program)
        key = repr((command, Build.of(program), file.read_bytes()))
        if key not in self._completed:
            with (
                (self.folder / "completed.log").open("w+b") as log,
                guarded(command, cwd=self.folder, stdout=log, stderr=log) as process,
            ):
                try:
                    code = process.wait(_START_LIMIT)
                except subprocess.TimeoutExpired:
                    raise SchedError(f"{SCHEDULER} does not heed --write-config-to") from None
                if code:
                    raise SchedError(
                        f"{SCHEDULER} {ending(code)}. The end of its log:\n{tail(log)}"
                    )
            self._completed[key] = scheduler_config.read(result)
        return self._completed[key]

    def _blind_to_held_pods(self) -> Path:
        """A kubeconfig whose server redirects to the API server, and adds a selector for pods.

        To the scheduler, a pod then comes and goes with its label, and has no back-off on its
        return. A scheduling gate cannot do that: it gives a pod that has failed no further try.
        """
        unheld = urlencode({"labelSelector": f"!{HELD}"})

        def redirect(target: str, body: bytes) -> str:
            selector = f"&{unheld}" if target.startswith("/api/v1/pods?") else ""
            return f"https://127.0.0.1:{self._port}{target}{selector}"

        self._redirector = self._redirector or HttpsServer(self.folder, redirect)
        port = self._redirector.server_address[1]
        return self._write_kubeconfig(self.folder / "scheduler.kubeconfig", port)

    def send_signal(self, name: str, number: int) -> None:
        """Send a signal to that component, if it runs."""
        if server := self._servers.get(name):
            server.send_signal(number)

    @contextmanager
    def paused(self, name: str) -> Iterator[None]:
        """Suspend that component for the length of a `with` block."""
        self.send_signal(name, signal.SIGSTOP)
        try:
            yield
        finally:
            self.send_signal(name, signal.SIGCONT)

    def stopped(self) -> list[str]:
        """The components that a signal has suspended."""
        return [name for name, server in self._servers.items() if server.is_suspended()]

    def stop(self, name: str) -> None:
        """End that component, if it runs."""
        if server := self._servers.pop(name, None):
            server.stop()

    def check_health(self) -> None:
        """Raise SchedError if a component has ended by itself."""
        for server in list(self._servers.values()):
            server.check()

    def close(self) -> None:
        """End all components."""
        servers, self._servers = self._servers.values(), {}
        for server in servers:  # all at once, because each takes a while to free its memory
            server.send_signal(signal.SIGKILL)
        for server in servers:
            server.stop()
        if self._redirector:
            self._redirector.close()
        for each in self._reservations:
            each.close()
