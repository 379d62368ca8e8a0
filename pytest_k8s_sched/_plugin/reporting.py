"""Evidence on failures and in test reports, and the list of passes on retry."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pytest

from .fixtures import scope_of
from .frames import hide_our_frames
from .options import SETTINGS
from .report_file import encodable

if TYPE_CHECKING:
    from .._session.scope import Scope


@contextmanager
def _annotating(item: pytest.Item) -> Generator[None]:
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        if scope := scope_of(item):
            from .._explain.failure_note import annotate

            annotate(error, scope.view)
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    with _annotating(item):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    with _annotating(item):
        yield
        if scope := scope_of(item):
            scope.check()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    info = call.excinfo
    plain = hide_our_frames(call) if info and not item.config.getoption("fulltrace") else None
    report = yield
    if plain and report.failed:
        report.longrepr = plain
    settings, scope = item.config.stash[SETTINGS], scope_of(item)
    if scope and (call.when == "call" or report.failed):
        report.sched = details = {"cluster": scope.provider.label}  # type: ignore[attr-defined]
        try:
            details |= encodable(_pictures(scope, report.failed))
        except Exception as error:  # from this hook, it would end the whole run
            report.sections.append(("k8s-sched", f"No picture of this test: {error!a}"))
    if settings.report and info and report.failed:
        with suppress(Exception):  # the test's own exception may fail to print
            message = f"{info.typename}: {info.value}"
            report.sched_message = encodable(message)  # type: ignore[attr-defined]
    return report


def _pictures(scope: "Scope", failed: bool) -> dict[str, Any]:
    from .._explain.evidence import Evidence

    details: dict[str, Any] = {}
    if scope.settings.report:
        from .._explain.report import picture

        details["picture"] = picture(Evidence(scope.view), failed=failed)
    if scope.settings.repeat > 1:
        from .._explain.failure_note import shapes

        details["shape"] = shapes(Evidence(scope.view))
    return details


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    stats = terminalreporter.stats
    retried = [report.nodeid for report in stats.get("rerun", ())]
    passed = (report.nodeid for report in stats.get("passed", ()) if hasattr(report, "sched"))
    if lucky := [name for name in passed if name in retried]:
        terminalreporter.section("flaky tests that passed on retry", yellow=True)
        for name in lucky:
            terminalreporter.line(f"{name} passed on attempt {retried.count(name) + 1}")
