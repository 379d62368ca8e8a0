"""--sched-report: gathering every test's picture into one report."""

import json
from pathlib import Path
from typing import Any

import pytest

from .._errors import SchedError
from .options import SETTINGS


def encodable(data: Any) -> Any:
    """Without lone surrogates, which neither xdist nor a UTF-8 file can carry."""
    return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))


class _Collector:
    """The plugin that writes the report. It lives in the process that sees every test's result."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tests: dict[str, dict[str, Any]] = {}
        self._cluster = "no cluster"
        self._outcome = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Keep a test's picture, and the message of each failure."""
        from .._explain.report import BLANK

        details, name = getattr(report, "sched", None), report.nodeid
        test: dict[str, Any] = {"name": name, "outcome": report.outcome, "message": ""}
        if details:
            self._cluster = details["cluster"]
            self._tests[name] = test | {"seconds": report.duration} | details.get("picture", BLANK)
        if report.failed:
            test = self._tests.setdefault(name, test | {"seconds": 0.0} | BLANK)
            message = getattr(report, "sched_message", report.longreprtext)
            test |= {"outcome": "failed", "message": f"{test['message']}\n{message}".strip()}

    @pytest.hookimpl(trylast=True)  # after the JUnit file
    def pytest_sessionfinish(self) -> None:
        """Write the report."""
        from .._explain.report import write

        try:
            file = write(self._folder, *encodable([self._cluster, list(self._tests.values())]))
            self._outcome = f"report: {file}"
        except SchedError as error:
            self._outcome = str(error)
        except Exception as error:  # no fault of ours may cost the run its results
            self._outcome = f"no report, through a fault of pytest-k8s-sched: {error!a}"

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """Say where the report is, or why there is none."""
        terminalreporter.write_sep("-", self._outcome)


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if (folder := config.stash[SETTINGS].report) and not hasattr(config, "workerinput"):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise pytest.UsageError(f"--sched-report: {folder}: {error.strerror}") from None
        config.pluginmanager.register(_Collector(folder))
