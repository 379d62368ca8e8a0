"""Running the real descheduler, one pass at a time."""

import signal
import socket
import subprocess
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path

import orjson

from .._actions.drain import come_to_rest, skip_until_evictable
from .._binaries.descheduler import Release, version_of
from .._errors import EvictionLoop, InputError, SchedError, SchedWarning, WaitTimeout
from .._kube import limits
from .._kube.informer import Informer
from .._kube.kinds import EVENT, POD
from .._kube.limits import Limit
from .._kube.transport import PATIENCE
from .._model.pods import describe
from .._objects import (
    Obj,
    dig,
    finalizers_of,
    grouped,
    is_terminating,
    name_of,
    namespace_of,
    plural,
    some,
    uid_of,
)
from .._providers.process import ending, guarded
from .._session.scope import Scope
from .._sync.rest import is_parked
from .._sync.settling import first_of
from . import _log
from ._confinement import Confinement
from ._log import Run
from ._passes import Pass, complaint, outcome, places
from ._policy import PolicySource, load
from ._validation import doubts

_FLAGS = (
    *("-v=4", "--logging-format=json", "--disable-metrics"),
    "--bind-address=127.0.0.1",
    *("--client-connection-qps=1000", "--client-connection-burst=1000"),
    # Without an interval it exits after the pass, and often before its Events are sent.
    "--descheduling-interval=24h",
)


def _held_by_pdbs(run: Run) -> set[str]:
    return {each.pod or "" for each in run.refusals if each.reason == "budget"}


class Descheduler:
    """The real descheduler, which runs only when it is told to, and only on the test's pods."""

    def __init__(self, scope: Scope, program: Path) -> None:
        self._scope, self._program = scope, program
        self._version = version_of(program, scope.settings)
        self._confinements: dict[Scope, Confinement] = {}

    def _load(self, policy: PolicySource) -> Obj:
        loaded = load(policy, self._version)
        for doubt in doubts(loaded):
            warnings.warn(doubt, SchedWarning, stacklevel=3)
        return loaded

    def run(self, policy: PolicySource, dry_run: bool = False, timeout: float | None = None) -> Run:
        """Make one pass, and wait until the replacements have settled."""
        loaded = self._load(policy)
        with self._limited(timeout):
            come_to_rest(self._scope, "the test's pods to settle")
            return self._pass(loaded, dry_run)

    def _limited(self, timeout: float | None) -> AbstractContextManager[Limit]:
        view = self._scope.view
        return view.limited("the descheduler's pass", timeout, len(view.own_pods()))

    def converge(
        self, policy: PolicySource, max_passes: int = 10, timeout: float | None = None
    ) -> list[Run]:
        """Repeat until a pass evicts nothing. That pass is the last of the runs returned."""
        if max_passes < 1:
            raise InputError(f"max_passes must be at least 1, not {max_passes}")
        # Without a limit for the call, each pass has the default one.
        with nullcontext() if timeout is None else self._limited(timeout):
            made = list(islice(self._passes(self._load(policy)), max_passes))
        if made[-1].run.evictions:
            raise EvictionLoop(complaint(made))
        if blocked := _held_by_pdbs(made[-1].run):
            text = (
                "converge() ended with pods that the policy still wants to evict, because a "
                f"PodDisruptionBudget refuses: {some(sorted(blocked))}. "
                "Allow a disruption, or use run() and assert on its refusals."
            )
            warnings.warn(text, SchedWarning, stacklevel=2)
        return [each.run for each in made]

    def _passes(self, policy: Obj) -> Iterator[Pass]:
        """Make passes, up to the first that evicts nothing."""
        scope = self._scope
        come_to_rest(scope, "the test's pods to settle")
        while True:
            known = len(scope.view.history.pods)
            with self._limited(None):
                run = self._pass(policy, False)
            new = [past.pod for past in scope.view.histories()[known:]]
            yield Pass(run, places(new), places(scope.view.own_pods()))
            # A PDB opens again once the replacements are Ready.
            names = _held_by_pdbs(run)
            held = [pod for pod in scope.view.own_pods() if name_of(pod) in names]
            with self._limited(None) as limit:
                has_waited = bool(held) and skip_until_evictable(scope, limit.goal, held)
            if not run.evictions and not has_waited:
                return

    def _pass(self, policy: Obj, dry_run: bool) -> Run:
        """Make one pass. It starts and ends with the test's pods settled."""
        scope = self._scope
        guards = scope.write.gate.guards
        for workload in scope.view.own_workloads():
            # A replacement may preempt where the first did not need to.
            if guards and workload.pods:
                guards.preemption(workload.pods[0], 1)
        # Its rights end with the scope that they were granted in.
        confinement = self._confinements.setdefault(scope.innermost, Confinement(scope.innermost))
        scope.view.barrier()
        pods = {(namespace_of(pod), name_of(pod)): pod for pod in scope.view.own_pods()}
        file = scope.provider.folder / "policy.json"
        file.write_bytes(orjson.dumps(policy))
        command = [
            str(self._program),
            f"--client-connection-kubeconfig={confinement.kubeconfig()}",
            f"--policy-config-file={file}",
            *_FLAGS,
            *(["--dry-run"] if dry_run else []),
        ]
        what = "dry run" if dry_run else "pass"
        with (
            _replacements_held(scope),
            _serving_flags(self._version, scope.provider.folder) as serving,
            guarded(command + serving, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process,
        ):
            lines = _read_pass(process, limits.current(), self._version)
            # Elsewhere, a strategy late in the pass can meet the replacement of an earlier victim.
            scope.view.cache.refresh(POD)
            for past in scope.view.histories():
                pods.setdefault((namespace_of(past.pod), name_of(past.pod)), past.pod)
            run = _log.read(lines, pods, policy)
            story = [f"the descheduler's {what} {outcome(run)}", *run._idleness]
            scope.view.history.note("descheduler", "\n    ".join(story))
            if not dry_run:
                evicted = (pods[each.namespace, each.pod] for each in run.evictions)
                scope.view.history.blame(evicted, "descheduler")
                self._await_events(run, pods)
        come_to_rest(scope, "the evicted pods' replacements")
        return run

    def _await_events(self, run: Run, pods: Mapping[tuple[str, str], Obj]) -> None:
        cache = self._scope.view.cache
        for namespace, evictions in grouped(run.evictions, lambda each: each.namespace).items():
            due = {uid_of(pods[namespace, each.pod]) for each in evictions}
            with cache.following(EVENT.path(namespace)) as events:
                cache.wait("the descheduler's Events", partial(_missing, due, events), PATIENCE)


@contextmanager
def _serving_flags(version: Release | None, folder: Path) -> Iterator[list[str]]:
    """Before 0.34 it panics without a port. All that it serves there is its health."""
    if version and version.minor >= 34:
        yield ["--secure-port=0"]
        return
    with socket.socket() as reservation:
        reservation.bind(("127.0.0.1", 0))
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        port = reservation.getsockname()[1]
        yield [f"--secure-port={port}", "--permit-port-sharing", f"--cert-dir={folder}"]


@contextmanager
def _replacements_held(scope: Scope) -> Iterator[None]:
    """On the embedded cluster, controllers hear of evictions only after the scheduler has.

    Otherwise a replacement can overtake its predecessor's deletion inside the scheduler, and be
    spread away from it. And simulated pods start so fast that a budget would refill in mid-pass.
    """
    if not (components := scope.provider.components):
        yield
        return

    def leaving() -> str | None:
        pods = (p for p in scope.view.own_pods() if is_terminating(p) and not finalizers_of(p))
        return first_of(describe(pod) for pod in pods if not is_parked(scope.view, pod))

    with components.controllers_paused():
        yield
        scope.view.wait("the evicted pods to go", leaving, None)
        scope.view.changes.written(room=False)
        scope.view.barrier()


def _missing(due: set[str], events: Informer) -> str | None:
    sent = {dig(e, "regarding", "uid") for e in events.all() if e.get("action") == "Descheduled"}
    return f"{plural(len(due - sent), 'Event')} missing" if due - sent else None


def _read_pass(
    process: subprocess.Popen[bytes], limit: Limit, version: Release | None
) -> list[str]:
    """Its log up to the end of the pass. It is killed if the limit runs out first."""
    lines: list[str] = []
    alarm = threading.Timer(limit.left_for_us(), process.kill)
    alarm.name = "k8s-sched-descheduler"
    alarm.start()
    try:
        for line in process.stdout or ():
            if b"Pod does not fit on node" in line:  # one for each pod and node
                continue
            lines.append(line.decode(errors="replace"))
            if _log.ends_pass(_log.entry_of(lines[-1]), version):
                return lines
        tail = "".join(f"  {line[:400].rstrip()}\n" for line in lines[-15:]) or "  (empty)"
        code = process.wait()
        if code == -signal.SIGKILL:
            raise WaitTimeout(
                f"Waited {limit.seconds:g} s for the descheduler's pass. Its log ends:\n{tail}"
            )
        raise SchedError(
            f"The descheduler {ending(code)} before its pass ended. Its log ends:\n{tail}"
        )
    finally:
        alarm.cancel()
