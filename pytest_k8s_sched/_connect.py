"""Where scripts, the plugin and the commands all start: from settings to an open scope."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from ._actions import workers as choice
from ._errors import SchedError
from ._handles.cluster import Cluster, annotating
from ._objects import Obj, suggestion
from ._providers.embedded.node_specs import Workers
from ._providers.kind import KindRun
from ._session.scope import Scope
from ._session.session import Session
from ._settings import OPTIONS, Settings, chosen, parsed

_FOR_PYTEST = ("repeat", "report")


class Runtime:
    """The cluster of this process: started on first use, and replaced once it is spent."""

    def __init__(self, settings: Settings, kind_folder: Path | None = None) -> None:
        self._settings, self._kind_folder = settings, kind_folder
        self._session: Session | None = None
        self._failure: str | None = None
        self._open: list[Scope] = []

    def _usable_session(self) -> Session:
        if self._failure:  # one failed start is enough
            raise SchedError(self._failure)
        if self._session and not self._session.is_usable():
            while self._open:
                self._open.pop().abandon(self._session.spent)
            self.close()
        if not self._session:
            try:
                self._session = Session(self._settings, self._kind_folder)
            except SchedError as error:
                self._failure = str(error)
                raise
        return self._session

    @contextmanager
    def scope(
        self, *, serial: bool = True, workers: Workers | None = None, scheduler: Obj | None = None
    ) -> Iterator[Scope]:
        """It nests inside the one that is open, if any."""
        session = self._usable_session()
        scope = Scope(
            session, self._open[-1] if self._open else None, serial=serial, workers=workers
        )
        self._open.append(scope)
        try:
            scope.open(scheduler)
            if scope.has_own_workers():
                choice.claim(scope)
            elif workers and not scope.parent:
                choice.choose(scope)
            yield scope
        finally:
            self._open = [each for each in self._open if each is not scope]
            scope.close()

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()


@contextmanager
def connected(settings: Settings, workers: Workers | None = None) -> Iterator[Scope]:
    """One scope, with the cluster to itself, for as long as the cluster is wanted."""
    with ExitStack() as stack:
        folder = None
        if settings.cluster == "kind":
            stack.callback((run := KindRun(settings)).close, None)
            folder = run.folder
        runtime = stack.enter_context(closing(Runtime(settings, folder)))
        scope = stack.enter_context(runtime.scope(workers=workers))
        if not scope.provider.shared:
            scope.doom()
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
