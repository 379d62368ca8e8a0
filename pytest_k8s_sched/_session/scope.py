"""A lifetime: a test, a class, a module or a `with` block. Its end undoes what it changed."""

from contextlib import ExitStack
from pathlib import Path

from .._errors import SchedError
from .._kube import kinds, limits
from .._kube.api import Reader
from .._ledger import exclusion, journal, records, removal
from .._ledger.fields import Edits
from .._ledger.undo import FINALIZER_SECONDS, Circumstances, Steps, undo
from .._objects import Obj, suffix
from .._providers.base import Components, Fleet
from .._providers.embedded.node_specs import Workers
from .._sync.view import View
from .._tuning import Ties
from .outsiders import Outsiders
from .session import Session
from .writer import Writer

_PROGRAM_FINALIZER_SECONDS = 5.0
_MOST_REVERTED = 1000  # pods and nodes
_SELF_CONTAINED = {kind.resource: kind for kind in removal.SELF_CONTAINED}


class Scope:
    """One lifetime, whose `view` reads and `write` changes. Call `close` even if `open` fails."""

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
        # And those that came later. Which of them still exist is for the cluster to say.
        self.added: list[str] = parent.added if parent and parent.workers == self.workers else []
        self.mark = suffix(8)
        # What would bring each failed node back.
        self.failed: dict[str, Edits] = dict(parent.failed) if parent else {}
        self.exits = ExitStack()  # runs once the changes are undone
        self.reverts = False  # its end reverts the embedded cluster to how it is between scopes
        self.has_aged = False  # it has moved the clock, and its end gives objects their ages back
        self._serial = serial or not self.provider.shared
        self._children: list[Scope] = []
        self._is_block = self._unproven = self._opened = False
        self._ended = ""

    def open(
        self, scheduler: Obj | None = None, ties: Ties | None = None, *, block: bool = False
    ) -> None:
        """Begin the scope. A `block` takes the changes made through its parents' handles too."""
        session, parent = self.session, self.parent
        if parent:
            self._view: View = parent.view
            parent._children.append(self)
            self._is_block = block
            started = scheduler is not None and self.swap_scheduler(scheduler)
            started |= ties is not None and self._swap_ties(ties)
            self.exits.enter_context(self._view.history.chapter(self._view.cache.lock))
        else:
            session.changes.disregard_daemon_threads()
            started = self._prepare(scheduler, ties)
            self._view = View(
                *(self.provider, self.settings, session.changes, session.workloads),
                *(session.barrier, session.rules, session.helpers),
                serial=self._serial,
            )
            self.exits.enter_context(self._view.recording())
        self._writer, self._opened = Writer(session, self._view, self.mark), True
        self.outsiders = Outsiders(session, self._view, self._writer.gate)
        if session.record and not parent:
            self._take_turn(session.record)
            self._view.history.start_clock()
        if parent and parent.outsiders.ungated:  # the outer scope's program may write in our time
            self._expect_ungated()
        session.changes.written(room=False)
        # A bad configuration shows now. The user's own scheduler may first need the test's CRDs.
        self._unproven = started and scheduler is not None
        if started and not self.settings.scheduler_bin:
            self._prove_scheduler()
        if self.provider.components and not session.bare:
            session.bare = session.cutover().checkpoint()

    def _prove_scheduler(self) -> None:
        self._unproven = False
        self.session.barrier.wait(may_label=True)

    def check(self) -> None:
        """Raise if a component or a program of the user's has died, or never came up."""
        self.view.cache.check()
        if self._unproven:
            self._prove_scheduler()

    def _prepare(self, scheduler: Obj | None, ties: Ties | None) -> bool:
        components, fleet, started = self.provider.components, self.provider.fleet, False
        if components:
            config = components.default_config if scheduler is None else scheduler
            components.use_ties(ties)
            started = components.use_scheduler(config, self.workers.total)
        elif scheduler is not None or ties is not None:
            self.components("the ties marker" if scheduler is None else "the scheduler marker")
        if fleet:
            fleet.use_workers(self.workers)
        return started

    def swap_scheduler(self, config: Obj) -> bool:
        """Run the scheduler with this configuration until the scope ends. True if that took a start."""
        components, count = self.components("another scheduler"), len(self.view.nodes())
        before = components.current_config

        def restore() -> None:
            if self.session.is_usable():
                components.use_scheduler(before, count)
                self.session.changes.written(room=True)

        if self.parent:  # otherwise, the next scope says which it wants
            self.exits.callback(restore)
        self.session.changes.written(room=True)
        return components.use_scheduler(config, count)

    def _swap_ties(self, ties: Ties) -> bool:
        components = self.components("the ties marker")
        before = components.ties
        components.use_ties(ties)
        started = self.swap_scheduler(components.current_config)
        self.exits.callback(components.use_ties, before)  # which runs before that is undone
        return started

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
        """Whether it has been opened, and has not yet ended."""
        return self._opened and not self._ended

    def _require_open(self) -> None:
        if self._ended:
            raise SchedError(f"This object belongs to {self._ended}.")

    @property
    def view(self) -> View:
        """What reads and waits. Raises once the scope has ended."""
        self._require_open()
        return self._view

    @property
    def innermost(self) -> "Scope":
        """The scope that answers for a change made now: the innermost open block, or this one."""
        self._require_open()
        blocks = (each.innermost for each in reversed(self._children))
        return next((each for each in blocks if each._is_block), self)

    @property
    def write(self) -> Writer:
        """What changes the cluster, on behalf of the innermost open block."""
        return self.innermost._writer

    def has_own_workers(self) -> bool:
        """Whether it, or a scope that it is in, wants other workers than the outermost."""
        parent = self.parent
        return bool(parent and (self.workers != parent.workers or parent.has_own_workers()))

    def chosen(self) -> list[str]:
        """The names of the workers that it, or an outer scope with the same workers, has claimed."""
        inherits = self.parent and self.workers == self.parent.workers
        return self.claimed or (self.parent.chosen() if self.parent and inherits else [])

    def components(self, what: str) -> Components:
        """Control of the scheduler and the controllers. Without that, `what` skips the test."""
        return self.provider.components or self.settings.skip(f"{what} needs the embedded cluster")

    def fleet(self, what: str) -> Fleet:
        """Control of the simulated nodes. Without that, `what` skips the test."""
        return self.provider.fleet or self.settings.skip(f"{what} needs the embedded cluster")

    def kubeconfig(self) -> Path:
        """Hand out the kubeconfig, and expect writes through it from now on."""
        self._require_open()
        self._expect_ungated()
        for child in self._children:
            child.kubeconfig()
        return self.session.connection.kubeconfig

    def _expect_ungated(self) -> None:
        """What other clients write is in no journal. An inner scope has to find it by comparison."""
        if self.session.bare and not self.parent and not self._writer.gate.unjournalled:
            self.reverts = True
        self.outsiders.expect_ungated(compare=not self.reverts)

    def stop_journalling(self) -> None:
        """Journal no more objects. The control plane goes with the scope, unless that `reverts`."""
        self._writer.gate.unjournalled = True

    def take_no_time(self) -> None:
        """Until the scope ends, pods are Ready at once and no wait moves the clock, as on a twin."""
        if not (clock := self._view.clock).instant:
            clock.instant = True
            self.exits.callback(setattr, clock, "instant", False)

    # Ending

    def close(self) -> None:
        """Close the inner scopes, undo this one's changes, and give up the turn on the cluster."""
        if self._ended:
            return
        session, steps = self.session, Steps()
        for child in self._children[::-1]:
            steps.attempt("closing an inner scope", child.close)
        with limits.under(limits.NONE):
            unjournalled = self._opened and self._writer.gate.unjournalled
            if unjournalled and not self.reverts:
                session.spent = session.spent or "it was not to be cleaned"
            session.connection.cache.watchdogs = []  # a program may not survive its objects
            usable = session.is_usable()
            if self._opened and usable:
                if self.reverts:
                    steps.attempt("reverting the cluster", self._revert)
                else:
                    steps.attempt("undoing the test's changes", self._undo, steps)
            self._leave()
            steps.attempt("releasing the cluster", self.exits.close)
        # What we could not remove must not reach the next test.
        replaceable = usable and self._opened and not self.provider.shared and not self.parent
        if replaceable and not session.spent and (steps.failures or self._view.pods()):
            session.spent = "it could not be cleaned"
        if steps.failures:
            steps.attempt("the cluster", self.api.transport.check_health)
        steps.check()

    def _revert(self) -> None:
        session, cache = self.session, self._view.cache
        if self.outsiders.programs:  # only so that they run their finalizers, so it may fail
            Steps().attempt("undoing the test's changes", self._undo, Steps())
        self.outsiders.stop_programs()
        size = len(cache[kinds.POD].all()) + len(cache[kinds.NODE].all())
        if not session.bare or size > _MOST_REVERTED:
            session.spent = "a new one is quicker than cleaning it"
            return
        session.revert(session.bare)
        session.journal.forget(session.leftovers())
        session.rules.unseen.clear()

    def abandon(self, why: str) -> None:
        """End the scope, whose control plane has been replaced."""
        self.close()
        self._ended = f"a control plane that was replaced, because {why}"

    def _leave(self) -> None:
        self._ended = "a test or scope that has ended"
        if self.parent and self in self.parent._children:
            self.parent._children.remove(self)
        if self._opened:
            self.outsiders.leave()
            for name in self._writer.gate.namespaces:
                self.session.contents.pop(name, None)
                self._view.namespaces.discard(name)
                self._view.privileged.discard(name)

    def _circumstances(self) -> Circumstances:
        session, alone = self.session, not self.provider.shared
        contents = {
            name: {_SELF_CONTAINED[resource] for resource in held}
            for name, held in self._writer.gate.namespaces.items()
            if not self.outsiders.ungated and held <= _SELF_CONTAINED.keys()
        }
        patience = 0.0 if alone else FINALIZER_SECONDS
        if any(program.is_running for program in self._view.programs):
            patience = _PROGRAM_FINALIZER_SECONDS
        fresh = alone and not session.changes.outsiders
        store = self.provider.components.store if self.provider.components else None
        return Circumstances(alone, patience, contents, session.helpers, fresh, store)

    def _undo(self, steps: Steps) -> None:
        session, view = self.session, self._view
        view.cache.catch_up()
        self._writer.gate.record(self.outsiders.changes())
        # The outermost also undoes what a failed step has left, or a barrier that was cut short.
        entries = session.journal.of(self.mark) if self.parent else session.leftovers()
        session.journal.undone(undo(session.connection, entries, steps, self._circumstances()))
        successors = journal.successors_in(entries)
        if self.outsiders.programs:  # they stayed for their finalizers, and may have made more
            self.outsiders.stop_programs()
            late = [e for e in self.outsiders.changes() if "created" in e]
            late = [entry for entry in late if entry["uid"] not in successors.values()]
            undo(session.connection, late, steps, self._circumstances())
        if self.provider.fleet:
            steps.attempt("removing volumes", self.provider.fleet.tidy)
        if not self.provider.shared:
            session.forget_events(self._writer.gate.namespaces)
        view.history.succeed(successors)
        if not self.parent:
            session.rules.unseen.clear()
        session.changes.written(room=bool(entries))
        if session.changes.outsiders:
            view.cache.refresh(kinds.POD)
            view.cache.refresh(kinds.NODE)
        if self.provider.shared and not self.parent and any("node" in entry for entry in entries):
            session.barrier.wait(may_label=True)  # for the next holder of the lock
