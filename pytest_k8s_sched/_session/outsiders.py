"""A scope's other clients: a kubeconfig that it handed out, and programs that it started."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .._kube import kinds, paths
from .._ledger import census, journal
from .._objects import Obj, name_of, namespace_of, suffix
from .._providers.mounts import mounted
from .._providers.program import Program
from .._sync.view import View
from .gate import Gate
from .session import Session


class Outsiders:
    """The clients of one scope that do not write through its gate."""

    def __init__(self, session: Session, view: View, gate: Gate) -> None:
        self.ungated = False  # one of them can write without passing the gate
        self.programs: list[Program] = []
        self._session, self._view, self._gate = session, view, gate
        self._census: census.Census | None = None
        self._earlier: list[Obj] = []

    def expect(self) -> None:
        """From now on, a client of the user's may write without our cache hearing of it first."""
        self._session.changes.outsiders.add(self._gate.mark)

    def expect_ungated(self, *, compare: bool) -> None:
        """Expect writes that bypass the gate. With `compare`, a census finds them on our own cluster."""
        self.expect()
        self._view.watchers.add(self._gate.mark)
        if not self.ungated and not self._session.provider.shared:
            self._view.rules.strangers.add(self._gate.mark)
            if compare and not self._gate.unjournalled:
                self._census = census.take(self._session.connection.api)
                self._earlier = self._session.journal.entries
        self.ungated = True

    def start(
        self, command: Sequence[str], env: Mapping[str, str], mounts: Mapping[str, Path]
    ) -> Program:
        """Start a program of the user's, whose death from now on ends any wait."""
        view = self._view
        folder = self._session.provider.folder
        name = " ".join(Path(word).name for word in command[:2] if not word.startswith("-"))
        if mounts:
            command = mounted(command, mounts, folder / "mounts", view.settings.skip)
        log = folder / f"process-{suffix()}.log"
        program = Program(name, command, env, log, view.cache.alarm)
        self.programs.append(program)
        view.programs.append(program)
        view.cache.watchdogs = [each.check for each in view.programs]
        view.schedulers.forget()
        return program

    def stop_programs(self) -> None:
        """Stop this scope's programs, the newest first."""
        for program in reversed(self.programs):
            program.stop()

    def changes(self) -> list[Obj]:
        """Journal entries for all but what an outer scope answers for, or our namespaces hold."""
        if self._census is None:
            return []
        session, ours = self._session, set(self._gate.namespaces)
        known = set(map(id, (*self._earlier, *session.journal.of(self._gate.mark))))
        outer = [entry for entry in session.journal.entries if id(entry) not in known]
        spared = {paths.parse(journal.path_of(entry)).object for entry in outer}
        ours |= {session.helpers} | {entry["namespace"] for entry in outer if "namespace" in entry}

        def ignored(path: str, obj: Obj) -> bool:
            home = name_of(obj) if kinds.NAMESPACE.matches(obj) else namespace_of(obj)
            return path in spared or home in ours

        now = census.take(session.connection.api)
        return list(census.compare(self._census, now, ignored))

    def leave(self) -> None:
        """Stop the programs, and expect no more writes from this scope's other clients."""
        view = self._view
        self.stop_programs()
        self._session.changes.outsiders.discard(self._gate.mark)
        view.watchers.discard(self._gate.mark)
        view.rules.strangers.discard(self._gate.mark)
        if self.programs:
            view.programs[:] = [each for each in view.programs if each not in self.programs]
            view.schedulers.forget()
        view.cache.watchdogs = [each.check for each in view.programs]
