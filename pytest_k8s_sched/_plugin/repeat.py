"""--sched-repeat: measuring a flake."""

import os
import re
import secrets
import shlex
from collections import Counter, defaultdict
from collections.abc import Generator
from typing import Any

import pytest

from .options import SETTINGS

_ROUND = re.compile(r"\[run\d+\]|-run\d+(?=\])")
_SEED = pytest.StashKey[int]()


def new_seed(item: pytest.Item) -> int:
    """A seed for the scheduler's ties in one run of a test, which a failure then prints."""
    item.stash[_SEED] = secrets.randbelow(10**6)
    return item.stash[_SEED]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _SEED in item.stash:
        file = os.path.relpath(item.path, item.config.invocation_params.dir)
        test = f"{file}::" + _ROUND.sub("", item.nodeid.partition("::")[2])
        command = f"pytest {shlex.quote(test)} --sched-ties {item.stash[_SEED]}"
        report.sched_replay = command  # type: ignore[attr-defined]
    return report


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
    replays: dict[str, str] = {}
    for outcome in ("passed", "failed", "error", "rerun"):
        for report in terminalreporter.stats.get(outcome, ()):
            name = _ROUND.sub("", report.nodeid)
            # A retry is one more run, and a failure in teardown belongs to its run.
            run = f"{report.nodeid} {getattr(report, 'rerun', 0)}"
            runs[name][run] = outcome != "passed"
            if shape := getattr(report, "sched", {}).get("shape"):
                shapes[name][shape] += 1
            if command := getattr(report, "sched_replay", None):
                replays.setdefault(name, command)
    rows = []
    for name in sorted(runs, key=lambda name: (-sum(runs[name].values()), name)):
        failed, total = sum(runs[name].values()), len(runs[name])
        seen = some((f"{shape} (x{count})" for shape, count in shapes[name].most_common()), 4, "; ")
        rows.append([name, f"{failed}/{total}", f"{failed / total:.0%}", seen])
    terminalreporter.section("repeats")
    terminalreporter.line(table(["test", "failed", "rate", "placements, pods a worker"], rows))
    if replays:
        terminalreporter.line("\nTo replay a failure with the same ties in the scheduler:")
        for name in sorted(replays):
            terminalreporter.line(f"  {replays[name]}")
