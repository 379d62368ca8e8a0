"""One test's use of the cluster: what it owns, what it changed, and putting all that back."""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial

from .._errors import SchedError, skip
from .._explain.evidence import Evidence
from .._kube import kinds
from .._kube.cache import Obstacle
from .._kube.kinds import NODE, POD, Kind
from .._ledger import exclusion, node_edits, records, removal
from .._ledger.fields import Edits
from .._ledger.undo import Steps, undo
from .._model.controllers import Family, families
from .._model.labels import CREATED_BY
from .._model.pods import is_probe
from .._objects import Obj, labels_of, name_of, namespace_of, suffix, title_of
from .._providers.embedded.node_specs import Workers
from .._providers.embedded.provider import Embedded
from .._sync.history import History
from .session import Session

_PRIVILEGED = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in ("enforce", "warn")}


class Scope:
    def __init__(
        self,
        session: Session,
        *,
        serial: bool = True,
        workers: Workers | None = None,
        scheduler: Obj | None = None,
    ) -> None:
        self.session, self.settings, self.embedded = session, session.settings, session.embedded
        self.connection = connection = session.connection
        self.api, self.cache, self.minor = connection.api, connection.cache, connection.minor
        self.serial = serial or self.embedded is not None
        self.workers = workers or Workers()
        self.mark = suffix(8)
        self.namespaces: dict[str, set[Kind]] = {}  # with the kinds that we created in each
        self.privileged: set[str] = set()
        self.exposed = False  # the test holds a client or kubeconfig of its own
        self.history = History(self.namespaces)
        self.verified: dict[str, tuple[int, str]] = {}  # see settling.py
        self.failed: dict[str, Edits] = {}  # what would bring each failed node back
        self.exits = ExitStack()
        self._scheduler = scheduler
        self._closed = False

    def open(self) -> None:
        """Whether this succeeds or not, `close` must follow."""
        session = self.session
        if self.embedded:
            config = self.embedded.default_config if self._scheduler is None else self._scheduler
            self.embedded.use_scheduler(config, self.workers.count)
            self.embedded.use_workers(self.workers)
        elif session.record:
            self.exits.callback(exclusion.release, session.record)
            exclusion.acquire(
                self.connection, session.record, exclusive=self.serial, on_recovery=self._recovered
            )
            self.sync(everything=self.serial)
            session.barrier.forget_nodes()
        session.barrier.stale = True
        self.history.start_clock()
        self._read_log = session.provider.scheduler_log()
        listeners = {NODE: self.history.node_changed, POD: self.history.pod_changed}
        listeners |= dict.fromkeys(kinds.CONTROLLERS, self.history.controller_changed)
        for kind, listener in listeners.items():
            with self.cache.lock:
                self.cache[kind].listeners.append(listener)
            self.exits.callback(self._stop_listening, kind, listener)

    def _stop_listening(self, kind: Kind, listener: object) -> None:
        with self.cache.lock:
            self.cache[kind].listeners.remove(listener)  # type: ignore[arg-type]

    def _recovered(self, record: Obj) -> None:
        self.settings.say(f"cleaned up after the dead run {records.describe(record)}")
        self.session.barrier.wait(may_label=True)

    def require_embedded(self, what: str) -> Embedded:
        return self.embedded or skip(f"{what} needs the embedded cluster")

    def _require_open(self) -> None:
        if self._closed:
            raise SchedError("This object belongs to a test that has ended.")

    # Reading

    def sync(self, *, everything: bool = False) -> None:
        """Bring the cache up to date with our own writes, and with any that the test made itself."""
        self._require_open()
        if self.exposed or (everything and not self.embedded):
            for kind in (NODE, POD, *(kinds.CONTROLLERS if self.exposed else ())):
                self.cache.refresh(kind)
        self.cache.catch_up()

    def limit(self, timeout: float | None, size: int = 0) -> float:
        """The default grows with the number of pods waited for."""
        if not isinstance(timeout, int | float | None):
            raise TypeError(f"timeout is a number of seconds, not {timeout!r}")
        default = (30 if self.embedded else 120) + size // 20
        return next(t for t in (timeout, self.settings.timeout, default) if t is not None)

    def wait(self, goal: str, obstacle: Obstacle, timeout: float | None, size: int = 0) -> None:
        self.sync()
        self.cache.wait(goal, obstacle, self.limit(timeout, size))

    def nodes(self) -> list[Obj]:
        return sorted(self.cache[NODE].all(), key=name_of)

    def pods(self, namespace: str | None = None) -> list[Obj]:
        return [pod for pod in self.cache[POD].all(namespace) if not is_probe(pod)]

    def own_pods(self) -> list[Obj]:
        return [pod for namespace in self.namespaces for pod in self.pods(namespace)]

    def families(self, namespace: str | None = None) -> list[Family]:
        owners = [owner for kind in kinds.CONTROLLERS for owner in self.cache[kind].all(namespace)]
        return families((owner for owner in owners if not is_probe(owner)), self.pods(namespace))

    def own_families(self) -> list[Family]:
        return [family for namespace in self.namespaces for family in self.families(namespace)]

    def owns(self, obj: Obj) -> bool:
        """On the embedded cluster, nothing is anybody else's."""
        namespace = namespace_of(obj)
        return (
            bool(self.embedded) or namespace in self.namespaces or namespace == self.session.helpers
        )

    def evidence(self) -> Evidence:
        with self.cache.lock:
            return Evidence(
                nodes=self.nodes(),
                pods=self.pods(),
                own=self.own_pods(),
                lives=dict(self.history.lives),
                history=self.history,
                minor=self.minor,
                read_log=self._read_log,
                without_scores=self.session.provider.without_scores(),
            )

    # Changing

    def new_namespace(self, *, privileged: bool = False) -> str:
        self._require_open()
        name = self.session.create_namespace(_PRIVILEGED if privileged else None)
        self.namespaces[name] = set()
        if privileged:
            self.privileged.add(name)
        return name

    def journalled(self, collection: str, obj: Obj) -> Obj:
        """Note that an object will be created outside our namespaces. Returns it with our mark."""
        entry = {"collection": collection, "mark": self.mark}
        if entry not in self.session.journal.entries:
            self.session.journal.record([entry])
        labels = labels_of(obj) | {CREATED_BY: self.mark}
        return obj | {"metadata": (obj.get("metadata") or {}) | {"labels": labels}}

    def create(self, obj: Obj, *, strict: bool = True) -> Obj:
        self._require_open()
        kind, namespace = self.api.kind_of(obj), namespace_of(obj)
        if namespace in self.namespaces:
            self.namespaces[namespace].add(kind)
        elif namespace != self.session.helpers:
            obj = self.journalled(kind.path(namespace), obj)
            if kind not in (NODE, kinds.VOLUME):
                self.history.note("change", f"created {title_of(obj)}")
        if kind is not POD:
            self.session.barrier.stale = True
        return self.api.create(obj, strict=strict)

    def edit_nodes(self, edits: Mapping[str, Edits], description: str) -> None:
        self.sync()
        self.history.note("change", description)
        node_edits.edit(self.connection, self.session.journal, edits)

    def barrier(self) -> None:
        self.sync()
        self.session.barrier.wait(may_label=self.serial)

    # Ending

    def close(self) -> None:
        session, steps = self.session, Steps()
        self._closed = True
        if session.is_usable():
            steps.attempt("undoing the test's changes", partial(self._undo, steps))
        steps.attempt("releasing the cluster", self.exits.close)
        if self.embedded and (steps.failures or self.pods()):
            # What we could not remove, or what other tools made, must not reach the next test.
            session.spent = True
        if steps.failures:
            steps.attempt("the cluster", self.api.transport.check_health)
        steps.check()

    def _undo(self, steps: Steps) -> None:
        session = self.session
        self.cache.catch_up()
        if self.pods(session.helpers):
            step = partial(removal.remove_pods, self.connection, session.helpers)
            steps.attempt("removing the balancing pods", step)
        known = None
        if self.embedded and not self.exposed:
            known = {
                n: held for n, held in self.namespaces.items() if held <= removal.SELF_CONTAINED
            }
        entries = [e for e in session.journal.entries if e.get("namespace") != session.helpers]
        session.journal.forget(undo(self.connection, entries, steps, known))
        if self.exposed:
            self.cache.refresh(POD)
            self.cache.refresh(NODE)
        if not self.embedded and any("node" in entry for entry in entries):
            session.barrier.wait(may_label=True)  # for the next holder of the lock
