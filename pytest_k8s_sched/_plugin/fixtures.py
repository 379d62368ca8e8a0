"""The fixtures. Each imports what it needs on first use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .markers import uses
from .options import SETTINGS

if TYPE_CHECKING:
    from .. import Autoscaler, Cluster, Descheduler, Namespace, Node, Nodes, Twin
    from .._connect import Runtime
    from .._providers.kind import KindRun
    from .._session.scope import Scope

_SCOPES: pytest.StashKey[list[Scope]] = pytest.StashKey()
_RUNTIME: pytest.StashKey[Runtime] = pytest.StashKey()
_KIND: pytest.StashKey[KindRun] = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    settings = config.stash[SETTINGS]
    if config.pluginmanager.has_plugin("dsession"):
        from .._providers.workspace import sweep

        # After Ctrl-C, xdist kills a worker that is slow to end. Its folder holds credentials.
        config.add_cleanup(sweep)
    if settings.cluster != "kind" or hasattr(config, "workerinput"):
        return
    from .._providers.kind import KindRun
    from .._providers.process import interrupt_on_sigterm

    interrupt_on_sigterm()
    config.stash[_KIND] = run = KindRun(settings)
    logs = (settings.report or config.invocation_params.dir) / "kind-logs"
    config.add_cleanup(lambda: run.close(logs if session.testsfailed else None))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    if run := node.config.stash.get(_KIND, None):
        node.workerinput["sched_kind_folder"] = str(run.folder)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> Any:
    """After the last fixture's teardown, and before xdist hears that this worker is done."""
    try:
        return (yield)
    finally:
        if runtime := session.config.stash.get(_RUNTIME, None):
            runtime.close()


def runtime_of(config: pytest.Config) -> Runtime:
    """This process's clusters."""
    from .._connect import Runtime

    if _RUNTIME not in config.stash:
        run = config.stash.get(_KIND, None)
        shared = getattr(config, "workerinput", {}).get("sched_kind_folder") or (run and run.folder)
        config.stash[_RUNTIME] = Runtime(config.stash[SETTINGS], Path(shared) if shared else None)
    return config.stash[_RUNTIME]


@contextmanager
def _holding(request: pytest.FixtureRequest, *, lasting: bool) -> Iterator[Scope]:
    from .runtime import scope_for

    stash = request.node.stash
    with scope_for(runtime_of(request.config), request.node, lasting=lasting) as scope:
        stash.setdefault(_SCOPES, []).append(scope)
        yield scope
        stash[_SCOPES].pop()
        if not stash[_SCOPES]:
            del stash[_SCOPES]  # pytest keeps every test item to the end of the run


def _cluster(scope: Scope) -> Cluster:
    from .._handles.cluster import Cluster

    return Cluster(scope)


@pytest.fixture
def _sched_scope(request: pytest.FixtureRequest) -> Iterator[Scope]:
    with _holding(request, lasting=False) as scope:
        yield scope


@pytest.fixture(scope="module")
def module_cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A cluster whose changes last for the module. Each test's own fixtures nest inside it."""
    with _holding(request, lasting=True) as scope:
        yield _cluster(scope)


@pytest.fixture(scope="class")
def class_cluster(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A cluster whose changes last for the class. Each test's own fixtures nest inside it."""
    members = (item for item in request.session.items if request.node in item.listchain())
    if any(uses(item, "module_cluster") for item in members):
        request.getfixturevalue("module_cluster")  # which outlasts this one, so must begin first
    with _holding(request, lasting=True) as scope:
        yield _cluster(scope)


def scope_of(item: pytest.Item) -> Scope | None:
    """The innermost scope that a fixture holds open for this test."""
    held = [scope for node in item.listchain() for scope in node.stash.get(_SCOPES, ())]
    return held[-1] if held and held[-1].is_open else None


@pytest.fixture
def cluster(_sched_scope: Scope) -> Cluster:
    """The cluster under test. What the test changes through it is undone afterwards."""
    return _cluster(_sched_scope)


@pytest.fixture
def namespace(_sched_scope: Scope) -> Namespace:
    """A new namespace in which to create workloads. It is deleted after the test."""
    from .._handles.namespace import Namespace

    return Namespace(_sched_scope, _sched_scope.write.namespace())


@pytest.fixture
def nodes(_sched_scope: Scope) -> Nodes:
    """The worker nodes, sorted by name: three, unless a `workers` or `pool` marker says otherwise."""
    return _cluster(_sched_scope).nodes()


@pytest.fixture
def zones(nodes: Nodes) -> dict[str, Nodes]:
    """A dict from each zone's name to its nodes. Workers without zones are given a, b and c."""
    return nodes._zones()


@pytest.fixture
def cordoned_node(nodes: Nodes) -> Node:
    """The last worker, cordoned."""
    nodes[-1].cordon()
    return nodes[-1]


@pytest.fixture
def balanced_nodes(nodes: Nodes, request: pytest.FixtureRequest) -> Nodes:
    """`nodes`, filled with idle pods until all are equally full, so that load decides no score."""
    # A fixture that builds on this one brings it forward.
    for name in ("zones", "cordoned_node"):
        if uses(request.node, name):
            request.getfixturevalue(name)
    nodes.balance()
    return nodes


@pytest.fixture
def descheduler(request: pytest.FixtureRequest) -> Descheduler:
    """The real descheduler. `run(policy)` makes one pass, and evicts only this test's pods."""
    from .._binaries.descheduler import locate
    from ..descheduler._driver import Descheduler
    from .programs import skipping

    settings = request.config.stash[SETTINGS]
    with skipping(request.node, required=settings.require_descheduler):
        program = locate(settings)  # before any cluster starts
    return Descheduler(request.getfixturevalue("_sched_scope"), program)


@pytest.fixture
def autoscaler(request: pytest.FixtureRequest) -> Autoscaler:
    """The real cluster-autoscaler, with the test's pools as its cloud. Makes the test serial."""
    from .._binaries.autoscaler import locate
    from ..autoscaler import Autoscaler
    from .programs import skipping

    settings = request.config.stash[SETTINGS]
    if settings.cluster != "embedded":
        pytest.skip("the autoscaler fixture needs the embedded cluster")
    with skipping(request.node, required=settings.require_autoscaler):
        program = locate(settings)  # before any cluster starts
    return Autoscaler(request.getfixturevalue("_sched_scope"), program)


@pytest.fixture
def twin(request: pytest.FixtureRequest) -> Twin:
    """`twin.load(path)` makes the embedded cluster a copy of a snapshot, for this test."""
    from .._rehearse.twin import Twin
    from .._session.session import PROVIDERS

    if PROVIDERS[request.config.stash[SETTINGS].cluster].shared:
        pytest.skip("a twin needs the embedded cluster")
    return Twin(request.getfixturevalue("_sched_scope"))
