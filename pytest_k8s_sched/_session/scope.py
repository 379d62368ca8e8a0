"""A lifetime: a test, a class, a module or a `with` block. Its end undoes what it changed."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from .._errors import SchedError
from .._kube import kinds, limits, paths
from .._kube.api import Reader
from .._ledger import census, exclusion, journal, records, removal
from .._ledger.fields import Edits
from .._ledger.undo import FINALIZER_SECONDS, Circumstances, Steps, undo
from .._objects import Obj, name_of, namespace_of, suffix
from .._providers.base import Components, Fleet
from .._providers.embedded.node_specs import Workers
from .._sync.view import View
from .session import Session
from .writer import Writer

_SELF_CONTAINED = {kind.resource: kind for kind in removal.SELF_CONTAINED}


class Scope:
    """`view` reads and waits, and `write` changes. Whether `open` succeeds or not, call `close`."""

    def __init__(
        self,
        session: Session,
        parent: "Scope | None" = None,
        *,
        serial: bool = True,
        workers: Workers | None = None,
    ) -> None:
        self.session, self.parent = session, parent
        self.settings, self.provider = session.settings, session.provider
        self.api: Reader = session.connection.api
        self.workers: Workers = workers or (parent.workers if parent else Workers())
        self.claimed: list[str] = []  # the workers that `nodes` gives
        self.mark = suffix(8)
        # What would bring each failed node back.
        self.failed: dict[str, Edits] = dict(parent.failed) if parent else {}
        self.exits = ExitStack()  # runs once the changes are undone
        self.finalizer_seconds = FINALIZER_SECONDS if self.provider.shared else 0.0
        self._serial = serial or not self.provider.shared
        self._children: list[Scope] = []
        self._census: census.Census | None = None
        self._is_block = self._exposed = self._handed_out = self._opened = False
        self._ended = ""

    def open(self, scheduler: Obj | None = None, *, block: bool = False) -> None:
        """While a `block` is open, it takes the changes made through its parents' handles too."""
        session, parent = self.session, self.parent
        if parent:
            self._view: View = parent.view
            parent._children.append(self)
            self._is_block = block
            started = scheduler is not None and self._swap_scheduler(scheduler)
            self.exits.enter_context(self._view.history.chapter(self._view.cache.lock))
        else:
            started = self._prepare(scheduler)
            self._view = View(
                *(self.provider, self.settings, session.changes, session.barrier, session.helpers),
                serial=self._serial,
            )
            self.exits.enter_context(self._view.recording())
        self._writer, self._opened = Writer(session, self._view, self.mark), True
        if session.record and not parent:
            self._take_turn(session.record)
            self._view.history.start_clock()
        if parent and parent._handed_out:
            self._hand_out()  # a program that an outer scope started may write in our time
        session.changes.written(room=False)
        if started:  # its start is not the first wait's to pay for, and a bad one shows now
            session.barrier.wait(may_label=True)

    def _prepare(self, scheduler: Obj | None) -> bool:
        components, fleet, started = self.provider.components, self.provider.fleet, False
        if components:
            config = components.default_config if scheduler is None else scheduler
            started = components.use_scheduler(config, self.workers.count)
        elif scheduler is not None:
            self.components("the scheduler marker")
        if fleet:
            fleet.use_workers(self.workers)
        return started

    def _swap_scheduler(self, config: Obj) -> bool:
        components, count = self.components("another scheduler"), len(self.view.nodes())
        before = components.current_config

        def restore() -> None:
            if self.session.is_usable():
                components.use_scheduler(before, count)
                self.session.changes.written(room=True)

        self.exits.callback(restore)
        self.session.changes.written(room=True)
        return components.use_scheduler(config, count)

    def _take_turn(self, record: records.OwnRecord) -> None:
        def recovered(dead: Obj) -> None:
            self.settings.say(f"cleaned up after the dead run {records.describe(dead)}")
            self.session.barrier.wait(may_label=True)

        self.exits.callback(exclusion.release, record)
        connection = self.session.connection
        exclusion.acquire(connection, record, exclusive=self._serial, on_recovery=recovered)
        self._view.sync(everything=self._serial)
        self.session.barrier.forget_nodes()

    # While it is open

    @property
    def is_open(self) -> bool:
        return self._opened and not self._ended

    def _require_open(self) -> None:
        if self._ended:
            raise SchedError(f"This object belongs to {self._ended}.")

    @property
    def view(self) -> View:
        self._require_open()
        return self._view

    @property
    def innermost(self) -> "Scope":
        """Who answers for a change that is made now."""
        self._require_open()
        blocks = (each.innermost for each in reversed(self._children))
        return next((each for each in blocks if each._is_block), self)

    @property
    def write(self) -> Writer:
        return self.innermost._writer

    def has_own_workers(self) -> bool:
        """Whether it, or a scope that it is in, wants other workers than the outermost."""
        parent = self.parent
        return bool(parent and (self.workers != parent.workers or parent.has_own_workers()))

    def chosen(self) -> list[str]:
        inherits = self.parent and self.workers == self.parent.workers
        return self.claimed or (self.parent.chosen() if self.parent and inherits else [])

    def components(self, what: str) -> Components:
        return self.provider.components or self.settings.skip(f"{what} needs the embedded cluster")

    def fleet(self, what: str) -> Fleet:
        return self.provider.fleet or self.settings.skip(f"{what} needs the embedded cluster")

    def expose(self) -> None:
        """From now on, a client of the user's may write without our cache hearing of it first."""
        self.session.changes.outsiders += not self._exposed
        self._exposed = True

    def kubeconfig(self) -> Path:
        """Hand it out. What is done through it passes no gate, so is found by comparison."""
        self.expose()
        self._hand_out()
        return self.session.connection.kubeconfig

    def _hand_out(self) -> None:
        if not self._handed_out and not self.provider.shared and not self._writer.gate.doomed:
            self._census = census.take(self.session.connection.api)
            self._earlier = self.session.journal.entries
        self._handed_out = True
        for child in self._children:
            child._hand_out()

    def doom(self) -> None:
        """The control plane is to go with this scope, which then has nothing to undo."""
        self._writer.gate.doomed = True

    # Ending

    def close(self) -> None:
        if self._ended:
            return
        session, steps = self.session, Steps()
        for child in self._children[::-1]:
            steps.attempt("closing an inner scope", child.close)
        if self._opened and self._writer.gate.doomed:
            session.spent = session.spent or "it was not to be cleaned"
        with limits.under(limits.NONE):
            usable = session.is_usable()
            if self._opened and usable:
                steps.attempt("undoing the test's changes", partial(self._undo, steps))
            self._leave("a test or scope that has ended")
            steps.attempt("releasing the cluster", self.exits.close)
        # What we could not remove must not reach the next test.
        replaceable = usable and self._opened and not self.provider.shared and not self.parent
        if replaceable and (steps.failures or self._view.pods()):
            session.spent = "it could not be cleaned"
        if steps.failures:
            steps.attempt("the cluster", self.api.transport.check_health)
        steps.check()

    def abandon(self, why: str) -> None:
        """Its control plane is gone."""
        self.close()
        self._ended = f"a control plane that was replaced, because {why}"

    def _leave(self, ended: str) -> None:
        self._ended = ended
        self.session.changes.outsiders -= self._exposed
        if self.parent and self in self.parent._children:
            self.parent._children.remove(self)
        for name in self._writer.gate.namespaces if self._opened else ():
            self.session.contents.pop(name, None)
            self._view.namespaces.discard(name)
            self._view.privileged.discard(name)

    def _unjournalled(self, before: census.Census) -> list[Obj]:
        """What was done through the kubeconfig, apart from what an outer scope answers for."""
        session, ours = self.session, set(self._writer.gate.namespaces)
        known = set(map(id, (*self._earlier, *session.journal.of(self.mark))))
        outer = [entry for entry in session.journal.entries if id(entry) not in known]
        spared = {paths.parse(journal.path_of(entry)).object for entry in outer}
        ours |= {session.helpers} | {entry["namespace"] for entry in outer if "namespace" in entry}

        def ignored(path: str, obj: Obj) -> bool:
            home = name_of(obj) if kinds.NAMESPACE.matches(obj) else namespace_of(obj)
            return path in spared or home in ours

        return list(census.compare(before, census.take(session.connection.api), ignored))

    def _undo(self, steps: Steps) -> None:
        session, view, alone = self.session, self._view, not self.provider.shared
        view.cache.catch_up()
        if self._census is not None:
            self._writer.gate.record(self._unjournalled(self._census))
        contents = {
            name: {_SELF_CONTAINED[resource] for resource in held}
            for name, held in self._writer.gate.namespaces.items()
            if not self._handed_out and held <= _SELF_CONTAINED.keys()
        }
        fresh = alone and not session.changes.outsiders
        known = Circumstances(alone, self.finalizer_seconds, contents, session.helpers, fresh)
        entries = session.journal.of(self.mark)
        if not self.parent:  # a failed step left these, or a barrier that was cut short
            entries = [e for e in session.journal.entries if e.get("namespace") != session.helpers]
        session.journal.undone(undo(session.connection, entries, steps, known))
        if self.provider.fleet:
            steps.attempt("removing volumes", self.provider.fleet.tidy)
        view.history.succeed(journal.successors_in(entries))
        if not self.parent:
            session.unseen_rules.clear()
        session.changes.written(room=bool(entries))
        if session.changes.outsiders:
            view.cache.refresh(kinds.POD)
            view.cache.refresh(kinds.NODE)
        if not alone and not self.parent and any("node" in entry for entry in entries):
            session.barrier.wait(may_label=True)  # for the next holder of the lock
