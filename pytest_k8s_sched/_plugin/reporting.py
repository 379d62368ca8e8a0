"""Evidence on failures, and the report and summary at the end."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

from .._errors import EvictionLoop, SchedError, SpreadError, WaitTimeout
from .fixtures import SCOPE
from .options import SETTINGS

_PACKAGE = Path(__file__).parents[1]
_DELIBERATE = (SchedError, WaitTimeout, SpreadError, EvictionLoop, TypeError, pytest.skip.Exception)


@contextmanager
def _annotating(item: pytest.Item) -> Generator[None]:
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        if scope := item.stash.get(SCOPE, None):
            from .._explain.state import state_note

            with suppress(SchedError, WaitTimeout):  # a dead cluster has its last state
                scope.cache.wait("the watches", lambda: None, 0)
            told = isinstance(error, SpreadError)
            if note := state_note(scope.evidence(), after_spread_error=told):
                error.add_note(note)
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    with _annotating(item):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    with _annotating(item):
        yield
        if scope := item.stash.get(SCOPE, None):
            scope.api.transport.check_health()


def _is_ours(path: Path | str) -> bool:
    return Path(path).is_relative_to(_PACKAGE) and not Path(path).is_relative_to(
        _PACKAGE / "_suite"
    )


def _is_machinery(entry: Any) -> bool:
    module = entry.frame.f_globals.get("__name__", "").partition(".")[0]
    return module in ("_pytest", "pluggy", "contextlib", "concurrent", "tenacity") or _is_ours(
        entry.path
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    info, plain = call.excinfo, None
    # Our frames stay on errors that we did not mean to raise: those are our bugs.
    if info and info.errisinstance(_DELIBERATE) and not item.config.getoption("fulltrace"):
        frames = [
            e for e in info.traceback if e.frame.f_globals.get("__name__") != "_pytest.outcomes"
        ]
        if frames and _is_ours(frames[-1].path):
            info.value.__suppress_context__ = True
            if users := info.traceback.filter(lambda entry: not _is_machinery(entry)):
                info.traceback = users
            elif isinstance(info.value, pytest.skip.Exception):
                info.value._use_item_location = True
            else:
                plain = "\n".join(
                    [f"{info.typename}: {info.value}", *getattr(info.value, "__notes__", ())]
                )
    report = yield
    if plain and report.failed:
        report.longrepr = plain
    settings, scope = item.config.stash[SETTINGS], item.stash.get(SCOPE, None)
    if scope and (call.when == "call" or report.failed):
        details: dict[str, Any] = {"cluster": scope.session.provider.label}
        if settings.report:
            from .._explain.report import picture

            details["picture"] = picture(scope.evidence(), failed=report.failed)
        if settings.repeat > 1:
            from .._explain.state import shapes

            details["shape"] = shapes(scope.evidence())
        report.sched = details  # type: ignore[attr-defined]
    if settings.report and info and report.failed:
        report.sched_message = f"{info.typename}: {info.value}"  # type: ignore[attr-defined]
    return report


class _Collector:
    """Lives in the process that sees every test's reports."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tests: dict[str, dict[str, Any]] = {}
        self._cluster = "no cluster"
        self._outcome = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        from .._explain.report import BLANK

        details, name = getattr(report, "sched", None), report.nodeid
        if details:
            self._cluster = details["cluster"]
            self._tests[name] = {
                "name": name,
                "outcome": report.outcome,
                "seconds": report.duration,
            }
            self._tests[name] |= {"message": "", **details["picture"]}
        if report.failed:
            test = self._tests.setdefault(
                name, {"name": name, "seconds": 0.0, "message": "", **BLANK}
            )
            message = getattr(report, "sched_message", report.longreprtext)
            test |= {"outcome": "failed", "message": f"{test['message']}\n{message}".strip()}

    def pytest_sessionfinish(self) -> None:
        from .._explain.report import write

        try:
            self._outcome = (
                f"report: {write(self._folder, self._cluster, list(self._tests.values()))}"
            )
        except SchedError as error:
            self._outcome = str(error)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.write_sep("-", self._outcome)


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if (folder := config.stash[SETTINGS].report) and not hasattr(config, "workerinput"):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise pytest.UsageError(f"--sched-report: {folder}: {error.strerror}") from None
        config.pluginmanager.register(_Collector(folder))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    stats = terminalreporter.stats
    retried = [report.nodeid for report in stats.get("rerun", ())]
    lucky = [
        r.nodeid for r in stats.get("passed", ()) if r.nodeid in retried and hasattr(r, "sched")
    ]
    if lucky:
        terminalreporter.section("flaky tests that passed on retry", yellow=True)
        for name in lucky:
            terminalreporter.line(f"{name} passed on attempt {retried.count(name) + 1}")
