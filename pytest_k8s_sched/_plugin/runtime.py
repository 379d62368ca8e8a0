"""The cluster of this process, opened when a test first needs it. Imported only then."""

from pathlib import Path

import pytest

from .._actions import workers
from .._errors import InputError, SchedError, skip
from .._model.nodes import is_simulated
from .._objects import Obj
from .._providers import scheduler_config
from .._providers.embedded.node_specs import Workers
from .._session.scope import Scope
from .._session.session import Session
from .._settings import Settings

_NO_KUBELET = "needs real kubelets, and these nodes are simulated: use kind or an existing cluster"


def _workers(item: pytest.Item) -> Workers | None:
    marker = item.get_closest_marker("workers")
    try:
        return Workers(*marker.args, **marker.kwargs) if marker else None
    except TypeError:
        raise InputError("the marker is workers(count, cpu='8', memory='32Gi')") from None


def _scheduler(item: pytest.Item, settings: Settings) -> Obj | None:
    if not (marker := item.get_closest_marker("scheduler")):
        return None
    if settings.cluster != "embedded":
        skip("the scheduler marker needs the embedded cluster")
    sources = [*marker.args, *([marker.kwargs["config"]] if "config" in marker.kwargs else [])]
    if len(sources) != 1 or not isinstance(source := sources[0], Path | dict):
        raise InputError("the marker is scheduler(config), with a Path or a dict")
    if isinstance(source, Path) and not source.exists():
        source = item.path.parent / source
    return scheduler_config.read(source)


class Runtime:
    def __init__(self, settings: Settings, kind_folder: Path | None) -> None:
        self._settings, self._kind_folder = settings, kind_folder
        self._session: Session | None = None
        self._failure: str | None = None

    def _usable_session(self) -> Session:
        if self._failure:  # one failed start is enough
            raise SchedError(self._failure)
        if self._session and not self._session.is_usable():
            self.close()
        if not self._session:
            try:
                self._session = Session(self._settings, self._kind_folder)
            except SchedError as error:
                self._failure = str(error)
                raise
        return self._session

    def scope_for(self, request: pytest.FixtureRequest) -> Scope:
        item = request.node
        real_kubelet = item.get_closest_marker("real_kubelet")
        if real_kubelet and self._settings.cluster == "embedded":
            skip(_NO_KUBELET)
        size, config = _workers(item), _scheduler(item, self._settings)
        serial = item.get_closest_marker("serial") is not None
        scope = Scope(self._usable_session(), serial=serial, workers=size, scheduler=config)
        request.addfinalizer(scope.close)
        scope.open()
        if real_kubelet and any(map(is_simulated, scope.nodes())):
            skip(_NO_KUBELET)
        if size:
            workers.choose(scope)
        return scope

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()
