"""--sched-repeat: measuring a flake."""

import re
from collections import Counter, defaultdict

import pytest

from .options import SETTINGS

_ROUND = re.compile(r"\[run\d+\]|-run\d+(?=\])")


def _copy(item: pytest.Function, number: int) -> pytest.Function:
    assert item.parent
    callspec = getattr(item, "callspec", None)
    copy: pytest.Function = type(item).from_parent(
        item.parent,
        name=item.name.removesuffix("]") + f"{'-' if callspec else '['}run{number}]",
        callspec=callspec,
        fixtureinfo=item._fixtureinfo,
        originalname=item.originalname,
    )
    if copy.nodeid == item.nodeid:  # newer pytest derives it from the parameters, not the name
        copy._id = item.parent.id.child(item.originalname).with_params(
            copy.name.partition("[")[2][:-1]
        )
    for marker in item.own_markers:
        if marker not in copy.own_markers:
            copy.add_marker(
                getattr(pytest.mark, marker.name).with_args(*marker.args, **marker.kwargs)
            )
    return copy


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # Copies rather than parameters, so that a test can still be selected by its own id.
    functions = [item for item in items if isinstance(item, pytest.Function)]
    for number in range(2, config.stash[SETTINGS].repeat + 1):
        items += [_copy(item, number) for item in functions]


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
