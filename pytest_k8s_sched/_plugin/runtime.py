"""A scope as a test's markers describe it. Imported only when a test first needs one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from .._connect import Runtime
from .._errors import InputError
from .._model.nodes import is_simulated
from .._objects import Obj
from .._providers import scheduler_config
from .._providers.embedded.node_specs import Workers
from .._session.scope import Scope
from .._session.session import PROVIDERS
from .options import SETTINGS

_NO_KUBELET = "needs real kubelets, and these nodes are simulated: use kind or an existing cluster"


def _workers(item: pytest.Item) -> Workers | None:
    marker = item.get_closest_marker("workers")
    try:
        return Workers(*marker.args, **marker.kwargs) if marker else None
    except TypeError:
        raise InputError("the marker is workers(count, cpu='8', memory='32Gi')") from None


def _scheduler(item: pytest.Item) -> Obj | None:
    if not (marker := item.get_closest_marker("scheduler")):
        return None
    sources = [*marker.args, *([marker.kwargs["config"]] if "config" in marker.kwargs else [])]
    if len(sources) != 1 or not isinstance(source := sources[0], Path | dict):
        raise InputError("the marker is scheduler(config), with a Path or a dict")
    if isinstance(source, Path) and not source.exists():
        source = item.path.parent / source
    return scheduler_config.read(source)


@contextmanager
def scope_for(runtime: Runtime, node: pytest.Item, *, lasting: bool) -> Iterator[Scope]:
    """A `lasting` one keeps its changes between tests, so it keeps the cluster to itself."""
    real_kubelet = node.get_closest_marker("real_kubelet")
    if real_kubelet and not PROVIDERS[node.config.stash[SETTINGS].cluster].runs_containers:
        pytest.skip(_NO_KUBELET)
    serial = lasting or node.get_closest_marker("serial") is not None
    with runtime.scope(serial=serial, workers=_workers(node), scheduler=_scheduler(node)) as scope:
        if real_kubelet and any(map(is_simulated, scope.view.nodes())):
            pytest.skip(_NO_KUBELET)
        yield scope
