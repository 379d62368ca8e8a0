"""--sched-repeat: measuring a flake."""

import re
from collections import Counter, defaultdict
from typing import Any

import pytest

from .options import SETTINGS

_ROUND = re.compile(r"\[run\d+\]|-run\d+(?=\])")


def _later_rounds(config: pytest.Config) -> list[str]:
    return [f"run{number}" for number in range(2, config.stash[SETTINGS].repeat + 1)]


@pytest.fixture
def _sched_round() -> None:
    """Only a name to parametrize."""


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if later := _later_rounds(metafunc.config):
        metafunc.fixturenames.append("_sched_round")
        ids: list[Any] = [pytest.HIDDEN_PARAM, *later]  # the first keeps the test's own id
        metafunc.parametrize("_sched_round", range(len(ids)), indirect=True, ids=ids)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """An id with parameters selects that test alone, so ask for its later rounds too."""
    config = session.config
    exact = [each for each in config.args if re.search(r"\.py::.*\]$", each)]
    for name in (each for each in exact if not _ROUND.search(each)):
        config.args += [f"{name[:-1]}-{later}]" for later in _later_rounds(config)]


def pytest_terminal_summary(
    terminalreporter: pytest.TerminalReporter, config: pytest.Config
) -> None:
    if config.stash[SETTINGS].repeat == 1 or config.getoption("no_summary"):
        return
    from .._explain.tables import table
    from .._objects import some

    runs: dict[str, dict[str, bool]] = defaultdict(dict)
    shapes: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in ("passed", "failed", "error", "rerun"):
        for report in terminalreporter.stats.get(outcome, ()):
            name = _ROUND.sub("", report.nodeid)
            # A retry is one more run, and a failure in teardown belongs to its run.
            run = f"{report.nodeid} {getattr(report, 'rerun', 0)}"
            runs[name][run] = outcome != "passed"
            if shape := getattr(report, "sched", {}).get("shape"):
                shapes[name][shape] += 1
    rows = []
    for name in sorted(runs, key=lambda name: (-sum(runs[name].values()), name)):
        failed, total = sum(runs[name].values()), len(runs[name])
        seen = some((f"{shape} (x{count})" for shape, count in shapes[name].most_common()), 4, "; ")
        rows.append([name, f"{failed}/{total}", f"{failed / total:.0%}", seen])
    terminalreporter.section("repeats")
    terminalreporter.line(table(["test", "failed", "rate", "placements, pods a worker"], rows))
