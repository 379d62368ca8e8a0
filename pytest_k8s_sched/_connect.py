"""Where scripts, the plugin and the commands all start: from settings to an open scope."""

import re
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ._actions import workers as choice
from ._errors import ApiError, InputError, SchedError
from ._handles.cluster import Cluster, annotating
from ._objects import Obj, suggestion
from ._providers.embedded.node_specs import Workers
from ._providers.kind import KindRun
from ._session.scope import Scope
from ._session.session import PROVIDERS, Session
from ._settings import OPTIONS, Settings, chosen, parsed
from ._tuning import Gates, Ties, gates_text

_FOR_PYTEST = ("repeat", "report")
_MAX_SESSIONS = 3  # each holds half a gigabyte
_GATE = re.compile(r'^kubernetes_feature_enabled{name="(\w+)".*} (\d)$', re.M)


class Runtime:
    """The clusters of this process: started on first use, and replaced once they are spent."""

    def __init__(self, settings: Settings, kind_folder: Path | None = None) -> None:
        self._settings, self._kind_folder = settings, kind_folder
        self._sessions: dict[Hashable, Session] = {}  # the one used last is last
        self._failures: dict[Hashable, str] = {}
        self._open: list[Scope] = []

    def _usable_session(self, settings: Settings) -> Session:
        blueprint, sessions = settings.blueprint, self._sessions
        if blueprint in self._failures:  # one failed start is enough
            raise SchedError(self._failures[blueprint])
        if (session := sessions.get(blueprint)) and not session.is_usable():
            while self._open:
                self._open.pop().abandon(session.spent)
            sessions.pop(blueprint).close()
        if blueprint not in sessions:
            if len(sessions) == _MAX_SESSIONS:
                sessions.pop(next(iter(sessions))).close()
            try:
                sessions[blueprint] = Session(settings, self._kind_folder)
            except SchedError as error:
                self._failures[blueprint] = str(error)
                raise
        sessions[blueprint] = sessions.pop(blueprint)
        return sessions[blueprint]

    @property
    def has_open_scope(self) -> bool:
        """Whether the next scope would nest inside another."""
        return bool(self._open)

    def session(self, gates: Gates = ()) -> Session:
        """The session in which a scope with those feature gates would open."""
        settings = self._open[0].settings if self._open else self._settings
        if not self._open and not PROVIDERS[settings.cluster].shared:
            both = tuple(sorted((dict(settings.feature_gates) | dict(gates)).items()))
            return self._usable_session(replace(settings, feature_gates=both))
        session = self._usable_session(settings)
        if unmet := gates_text(_unmet(session, gates)):
            if not session.provider.shared:
                raise InputError(
                    f"This test needs {unmet}, but runs inside a module's or class's cluster that "
                    "has started without. Put the feature_gates marker on that module or class."
                )
            way_out = f": give --sched-feature-gates {unmet}" if settings.cluster == "kind" else ""
            settings.skip(f"needs the feature gates {unmet}, which this cluster lacks{way_out}")
        return session

    @contextmanager
    def scope(
        self,
        *,
        serial: bool = True,
        workers: Workers | None = None,
        scheduler: Obj | None = None,
        gates: Gates = (),
        ties: Ties | None = None,
    ) -> Iterator[Scope]:
        """Open a scope for the length of the block. It nests inside the one that is open, if any."""
        session = self.session(gates)
        scope = Scope(
            session, self._open[-1] if self._open else None, serial=serial, workers=workers
        )
        self._open.append(scope)
        try:
            scope.open(scheduler, ties)
            if scope.has_own_workers():
                choice.claim(scope)
            elif workers and not scope.parent:
                choice.choose(scope)
            yield scope
        finally:
            self._open = [each for each in self._open if each is not scope]
            scope.close()

    def close(self) -> None:
        """End every session, and stop the control planes that they started."""
        with ExitStack() as stack:
            while self._sessions:
                stack.callback(self._sessions.popitem()[1].close)


def _unmet(session: Session, gates: Gates) -> Gates:
    """The gates that we did not set, and that the API server does not report to be in that state."""
    others = [gate for gate in gates if gate not in session.settings.feature_gates]
    reported: dict[str, str] = {}
    if others:
        with suppress(ApiError):  # it may not tell us
            reported = dict(_GATE.findall(session.connection.api.text("/metrics")))
    return tuple((name, state) for name, state in others if reported.get(name) != str(int(state)))


@contextmanager
def connected(settings: Settings, workers: Workers | None = None) -> Iterator[Scope]:
    """One scope, with the cluster to itself, for as long as the cluster is wanted."""
    with ExitStack() as stack:
        folder = None
        if settings.cluster == "kind":
            stack.callback((run := KindRun(settings)).close, None)
            folder = run.folder
        runtime = stack.enter_context(closing(Runtime(settings, folder)))
        scope = stack.enter_context(runtime.scope(workers=workers, ties=settings.ties))
        if not scope.provider.shared:
            scope.stop_journalling()
        if workers:  # a command, which has nothing to install before its scheduler can start
            scope.view.barrier()
        yield scope


@contextmanager
def connect(**options: Any) -> Iterator[Cluster]:
    """A cluster without pytest. The keywords are the options without their prefix."""
    known = [name for name in OPTIONS if name not in _FOR_PYTEST]
    for name in options.keys() - known:
        raise TypeError(f"connect() has no option {name!r}{suggestion(name, known)}")
    values = {name: parsed(name, value) for name, value in options.items() if value is not None}
    with connected(chosen(values)) as scope, annotating(scope):
        yield Cluster(scope)
