"""The kubectl command that reaches a test's cluster, while somebody is looking at it."""

import shlex
from collections.abc import Generator

import pytest

from .fixtures import scope_of

_CURRENT = pytest.StashKey[pytest.Item]()


def _command(item: pytest.Item, *, to_use_now: bool) -> str | None:
    if not (scope := scope_of(item)):
        return None
    file = scope.session.connection.kubeconfig
    if to_use_now and scope.session.is_usable():
        scope.kubeconfig()  # so that what is done through it is undone
    names = sorted(scope.view.namespaces)
    where = ["-n", *names] if len(names) == 1 else ["-A"]
    return shlex.join(["kubectl", "--kubeconfig", str(file), "get", "pods", "-o", "wide", *where])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.config.stash[_CURRENT] = item


def pytest_enter_pdb(config: pytest.Config) -> None:
    item = config.stash.get(_CURRENT, None)
    terminal = config.pluginmanager.getplugin("terminalreporter")
    if item and terminal and (command := _command(item, to_use_now=True)):
        terminal.write_line(f"\nThe cluster is still as the test left it:\n  {command}")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    verbose = report.failed and item.config.get_verbosity() > 0
    if verbose and (command := _command(item, to_use_now=False)):
        text = f"{command}\n--pdb keeps the cluster as the test left it, for as long as you look."
        if add_section := getattr(report.longrepr, "addsection", None):
            add_section("The cluster", text)
        else:
            report.longrepr = f"{report.longrepr}\n\n{text}"
    return report
