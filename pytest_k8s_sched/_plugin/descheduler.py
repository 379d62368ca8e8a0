"""Which descheduler a run uses, or why it has none: each said once."""

from collections.abc import Generator
from pathlib import Path

import pytest

from .._binaries import descheduler
from .._errors import InputError
from .options import SETTINGS

_WHY: pytest.StashKey[str] = pytest.StashKey()


def locate_or_skip(item: pytest.Item) -> Path:
    settings = item.config.stash[SETTINGS]
    try:
        return descheduler.locate(settings)
    except descheduler.Absent as error:
        if settings.require_descheduler:
            raise
        item.stash[_WHY] = str(error)
    pytest.skip("no descheduler")


def pytest_report_header(config: pytest.Config) -> list[str]:
    settings = config.stash[SETTINGS]
    try:
        source = descheduler.source(settings)
    except InputError as error:
        return [f"k8s-sched: {error}"]
    if isinstance(source, str):
        chosen = settings.descheduler_image or settings.descheduler_version
        return [f"k8s-sched: descheduler from {source}, on first use"] if chosen else []
    version = descheduler.version_of(source, settings) or "of an unknown version"
    return [f"k8s-sched: descheduler {version} ({source})"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.skipped and _WHY in item.stash:
        report.sched_absent = item.stash[_WHY]  # type: ignore[attr-defined]
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    skipped = terminalreporter.stats.get("skipped", ())
    if causes := [report.sched_absent for report in skipped if hasattr(report, "sched_absent")]:
        terminalreporter.section(f"{len(causes)} skipped for want of a descheduler", yellow=True)
        terminalreporter.line(causes[0])
