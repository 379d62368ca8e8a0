"""--sched-report: gathering every test's picture into one report."""

from pathlib import Path
from typing import Any

import pytest

from .._errors import SchedError
from .options import SETTINGS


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
