"""Which descheduler a run uses, and why a program is missing: each said once."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager

import pytest

from .._binaries import descheduler
from .._binaries.released import Absent
from .._errors import InputError
from .._objects import grouped
from .options import SETTINGS

_ABSENT: pytest.StashKey[Absent] = pytest.StashKey()


@contextmanager
def skipping(item: pytest.Item, *, required: bool) -> Iterator[None]:
    """Skip the test if the block finds a program absent, unless that is `required`."""
    try:
        yield
    except Absent as error:
        if required:
            raise
        item.stash[_ABSENT] = error
        raise pytest.skip.Exception(f"no {error.what}") from None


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
    if report.skipped and (error := item.stash.get(_ABSENT, None)):
        report.sched_absent = error.what, str(error)  # type: ignore[attr-defined]
    return report


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    skipped = terminalreporter.stats.get("skipped", ())
    causes = [report.sched_absent for report in skipped if hasattr(report, "sched_absent")]
    for what, same in grouped(causes, lambda cause: cause[0]).items():
        terminalreporter.section(f"{len(same)} skipped: no {what}", yellow=True)
        terminalreporter.line(same[0][1])
