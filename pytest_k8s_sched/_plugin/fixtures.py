"""The fixtures. Each imports what it needs on first use."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .markers import uses
from .options import SETTINGS

if TYPE_CHECKING:
    from .. import Cluster, Descheduler, Namespace, Node, Nodes, Twin
    from .._providers.kind import KindRun
    from .._session.scope import Scope
    from .runtime import Runtime

SCOPE: pytest.StashKey[Scope] = pytest.StashKey()
_RUNTIME: pytest.StashKey[Runtime] = pytest.StashKey()
_KIND: pytest.StashKey[KindRun] = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    settings = config.stash[SETTINGS]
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


def _runtime(config: pytest.Config) -> Runtime:
    from .runtime import Runtime

    if _RUNTIME not in config.stash:
        run = config.stash.get(_KIND, None)
        shared = getattr(config, "workerinput", {}).get("sched_kind_folder") or (run and run.folder)
        config.stash[_RUNTIME] = Runtime(config.stash[SETTINGS], Path(shared) if shared else None)
    return config.stash[_RUNTIME]


@pytest.fixture
def _sched_scope(request: pytest.FixtureRequest) -> Iterator[Scope]:
    scope = request.node.stash[SCOPE] = _runtime(request.config).scope_for(request)
    yield scope
    del request.node.stash[SCOPE]  # pytest keeps every test item to the end of the run


@pytest.fixture
def cluster(_sched_scope: Scope) -> Cluster:
    """The cluster under test."""
    from .._handles.cluster import Cluster

    return Cluster(_sched_scope)


@pytest.fixture
def namespace(_sched_scope: Scope) -> Namespace:
    """A fresh namespace, emptied afterwards."""
    from .._handles.namespace import Namespace

    return Namespace(_sched_scope, _sched_scope.new_namespace())


@pytest.fixture
def nodes(_sched_scope: Scope) -> Nodes:
    """Exactly the workers that the test asked for, sorted by name. Makes the test serial."""
    from .._actions.workers import claim

    return claim(_sched_scope)


@pytest.fixture
def zones(nodes: Nodes) -> dict[str, Nodes]:
    """Zone name to its nodes. Labels the workers a, b and c unless they have zones."""
    return nodes._zones()


@pytest.fixture
def cordoned_node(nodes: Nodes) -> Node:
    """The last worker, cordoned."""
    nodes[-1].cordon()
    return nodes[-1]


@pytest.fixture
def balanced_nodes(nodes: Nodes, request: pytest.FixtureRequest) -> Nodes:
    """`nodes`, balanced after the test's other fixtures have labelled and cordoned."""
    # A fixture that builds on this one brings it forward.
    for name in ("zones", "cordoned_node"):
        if uses(request.node, name):
            request.getfixturevalue(name)
    nodes.balance()
    return nodes


@pytest.fixture
def descheduler(request: pytest.FixtureRequest) -> Descheduler:
    """The real descheduler, kept to this test's namespaces. Makes the test serial."""
    from .._binaries.descheduler import locate_or_skip
    from ..descheduler._driver import Descheduler

    program = locate_or_skip(request.config.stash[SETTINGS])  # before any cluster starts
    return Descheduler(request.getfixturevalue("_sched_scope"), program)


@pytest.fixture
def twin(request: pytest.FixtureRequest) -> Twin:
    """`twin.load(path)` makes the embedded cluster a copy of a snapshot, for this test."""
    from .._rehearse.twin import Twin

    if request.config.stash[SETTINGS].cluster != "embedded":
        pytest.skip("a twin needs the embedded cluster")
    return Twin(request.getfixturevalue("_sched_scope"))
