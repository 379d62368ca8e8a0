"""A scope as a test's markers describe it. Imported only when a test first needs one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from .. import _tuning
from .._actions.workers import claim, require_before_turn
from .._connect import Runtime
from .._errors import InputError
from .._kube.kinds import NODE
from .._model.nodes import is_simulated
from .._objects import Obj
from .._providers import scheduler_config
from .._providers.embedded.node_specs import Workers
from .._providers.embedded.pools import Pool
from .._session.scope import Scope
from .._session.session import PROVIDERS
from .markers import uses
from .options import SETTINGS
from .repeat import new_seed

_NO_KUBELET = "needs real kubelets, and these nodes are simulated: use kind or an existing cluster"


def _pool(name: object, count: object, **arguments: object) -> Pool:
    return Pool.of(name, count, arguments)


def _pools(item: pytest.Item) -> tuple[Pool, ...]:
    """A test's pool replaces its class's or module's of the same name."""
    found: dict[str, tuple[object, Pool]] = {}
    for holder, marker in item.iter_markers_with_node("pool"):
        try:
            pool = _pool(*marker.args, **marker.kwargs)
        except TypeError:
            raise InputError(
                'the marker is pool(name, count, ...): pool("big", 2, cpu=16)'
            ) from None
        first, same = found.setdefault(pool.name, (holder, pool))
        if first is holder and same is not pool:
            raise InputError(f"two pool markers are named {pool.name}: give each its own name")
    return tuple(found[name][1] for name in sorted(found))


def _workers(item: pytest.Item) -> Workers | None:
    markers, pools = list(item.iter_markers_with_node("workers")), _pools(item)
    if not markers:
        return Workers(0, pools=pools) if pools else None
    holder = markers[0][0]
    # A parameter's marker overrides its function's, and pytest keeps both on the test.
    own = getattr(getattr(item, "callspec", None), "marks", ())
    same = [m for node, m in markers if node is holder]
    same = [m for m in same if any(m is each for each in own)] or same
    if len(same) > 1:
        raise InputError(
            "two workers markers cannot both hold. For nodes of several sizes, stack pools: "
            '@pytest.mark.pool("small", 2, cpu=2) and @pytest.mark.pool("big", 1, cpu=16)'
        )
    try:
        return Workers(*same[0].args, **same[0].kwargs, pools=pools)  # type: ignore[misc]
    except TypeError:
        raise InputError("the marker is workers(count, cpu='8', memory='32Gi')") from None


def _gates(item: pytest.Item) -> _tuning.Gates:
    markers = list(item.iter_markers("feature_gates"))
    if any(marker.args for marker in markers):
        raise InputError("the marker takes keywords: feature_gates(PodLevelResources=False)")
    return _tuning.gates({k: v for marker in markers[::-1] for k, v in marker.kwargs.items()})


def _scheduler(item: pytest.Item) -> Obj | None:
    if not (marker := item.get_closest_marker("scheduler")):
        return None
    sources = [*marker.args, *([marker.kwargs["config"]] if "config" in marker.kwargs else [])]
    if len(sources) != 1 or not isinstance(source := sources[0], Path | dict):
        raise InputError("the marker is scheduler(config), with a Path or a dict")
    if isinstance(source, Path) and not source.exists():
        source = item.path.parent / source
    return scheduler_config.read(source)


def _ties(item: pytest.Item) -> _tuning.Ties | None:
    settings = item.config.stash[SETTINGS]
    if marker := item.get_closest_marker("ties"):
        if len(marker.args) != 1 or marker.kwargs:
            raise InputError('the marker is ties("worst") or ties(SEED)')
        return _tuning.ties(marker.args[0])
    if settings.ties is not None or settings.cluster != "embedded":
        return settings.ties
    if settings.repeat > 1:
        return new_seed(item)
    return "worst" if uses(item, "twin") else None


@contextmanager
def scope_for(runtime: Runtime, node: pytest.Item, *, lasting: bool) -> Iterator[Scope]:
    """The scope of a test, or the `lasting` one of a class or module, which is always serial.

    What the markers ask for is checked first, so that a test which must skip waits for no turn.
    """
    real_kubelet = node.get_closest_marker("real_kubelet")
    provider = PROVIDERS[node.config.stash[SETTINGS].cluster]
    if real_kubelet and not provider.runs_containers:
        pytest.skip(_NO_KUBELET)
    workers, scheduler, gates = _workers(node), _scheduler(node), _gates(node)
    if provider.shared:
        session = runtime.session(gates)
        if real_kubelet and any(map(is_simulated, session.connection.cache[NODE].all())):
            pytest.skip(_NO_KUBELET)
        claimed = uses(node, "nodes") or bool(workers and workers.pools)
        if (workers or claimed) and not runtime.has_open_scope:
            require_before_turn(session, workers or Workers(), claimed=claimed)
    serial = lasting or node.get_closest_marker("serial") is not None
    with runtime.scope(
        serial=serial, workers=workers, scheduler=scheduler, gates=gates, ties=_ties(node)
    ) as scope:
        if scope.workers.pools:
            claim(scope)
        yield scope
