"""Running the real program, one loop at a time, on a cluster that stands still."""

import os
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from pathlib import Path

import orjson

from .._errors import SchedError
from .._kube import limits
from .._model.labels import POOL
from .._providers.process import Server
from .._session.scope import Scope
from ._cloud import Cloud
from ._log import Loop

_NAME = "cluster-autoscaler"
# Every release from 1.29 on has these.
_FLAGS = (
    # By default it would use a real cloud, and listen on every interface.
    *("--cloud-provider=externalgrpc", "--address=127.0.0.1:0"),
    *("--v=4", "--leader-elect=false", "--write-status-configmap=false"),
    *("--kube-client-qps=1000", "--kube-client-burst=1000", "--scan-interval=1ms"),
    # With any name here, it does not wait for Pending pods to reach a certain age.
    "--bypassed-scheduler-names=k8s-sched-none",
    # The zones of a pool grow evenly, and no two pools count as similar.
    *("--balance-similar-node-groups", f"--balancing-label={POOL}"),
    # In each loop it says which nodes it can do without, and it never gets to touch one.
    *("--unremovable-node-recheck-timeout=0s", "--max-scale-down-parallelism=100000"),
    *("--scale-down-unneeded-time=1000h", "--scale-down-unready-time=1000h"),
    "--max-bulk-soft-taint-count=0",
)
# It gets no other variable, so neither a cloud's credentials nor a proxy.
_ENVIRONMENT = ("PATH", "GOMAXPROCS")


@contextmanager
def running(scope: Scope, program: Path, cloud: Cloud) -> Iterator[Callable[[Set[str]], Loop]]:
    """Start it, and give a function that runs one loop with those candidates for removal.

    Nothing shows how far its watches have come. So it is started anew after each change of the
    cluster, and then lists all that it needs.
    """
    folder, limit = scope.provider.folder, limits.current()
    config = folder / f"{_NAME}.json"
    kubeconfig = scope.session.connection.kubeconfig
    command = [str(program), f"--kubeconfig={kubeconfig}", f"--cloud-config={config}", *_FLAGS]
    env = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}

    def await_next_loop() -> None:
        if not cloud.held.acquire(timeout=max(0, limit.left_for_us())):
            raise limit.exceeded(f"{_NAME} has not ended its loop. Its log:\n{server.log_tail()}")
        server.check()

    def loop(candidates: Set[str]) -> Loop:
        start = server.log.stat().st_size
        cloud.admit(candidates)
        await_next_loop()
        with server.log.open("rb") as log:
            log.seek(start)
            result = Loop(log.read().decode(errors="replace"))
        if not result.is_complete and not cloud.orders:
            raise SchedError(f"{_NAME} broke off its loop. Its log ends:\n{server.log_tail()}")
        return result

    with cloud.serving() as address:
        config.write_bytes(orjson.dumps({"address": address, "grpc_timeout": "24h"}))
        server = Server(_NAME, command, folder, env, cloud.held.release)
        try:
            await_next_loop()
            yield loop
        finally:
            server.stop()
            server.log.unlink()
