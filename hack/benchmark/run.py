#!/usr/bin/env python3
"""The plugin against the floor and the usual way. Prints a Markdown table.

    hack/benchmark/run.py [--runs N] [ROW...]

The sides of a row take turns, so that a drift in the machine's speed hits them alike.
"""

import argparse
import os
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import median
from unittest import mock

import chart
import questions
import twin_rows
from measuring import HERE, PYTEST, floor, middle, row, spread, timed


def plugin(work, workers, count, *arguments):
    command = [
        *PYTEST,
        f"--rootdir={HERE}",
        f"--confcutdir={HERE}",
        f"plugin_work.py::test_{work}",
        *arguments,
    ]
    return timed(command, WORK=work, WORKERS=str(workers), COUNT=str(count))


@cache
def both(runs, *work):
    """Figures of the floor, and of the plugin."""
    return list(zip(*[(floor(*work), plugin(*work)) for _ in range(runs)], strict=True))


def against_floor(title, limit, runs, *work):
    low, ours = both(runs, *work)
    row(title, f"floor {spread(low)}", spread(ours), middle(ours) / middle(low), limit)
    return ours


def cold(runs):
    against_floor("One test from cold", 1.3, 2 * runs + 1, "tests", 3, 1)


def forty(runs):
    ours = against_floor("Forty tests", 1.15, runs, "tests", 3, 40)
    usual = 40 * timed([sys.executable, "usual.py", "3"])["each"]
    row(
        "Forty tests, against the usual way",
        f"{usual:.0f} s (3 tests, scaled to 40)",
        spread(ours),
        middle(ours) / usual,
        0.05,
    )


def large(runs):
    ours = against_floor("1,000 nodes and 5,000 pods", 1.15, runs, "large", 1000, 5000)
    row("Our peak memory in that", "", spread(ours, "peak", "MB"), middle(ours, "peak"), 500, " MB")
    small = [plugin("large", 100, 500) for _ in range(runs)]
    for name, key, unit in (("CPU time", "cpu", "s"), ("memory", "peak", "MB")):
        growth = middle(ours, key) / middle(small, key)
        row(
            f"Our {name}, against a tenth of the size",
            spread(small, key, unit),
            spread(ours, key, unit),
            growth,
            12,
        )


def balance(runs):
    against_floor("`balance()` on 1,000 nodes", 1.2, runs, "balance", 1000, 0)


def warm(runs):
    """Each follows a run of the floor, in which the keeper cleans up as it would during an edit."""
    check = [
        sys.executable,
        "-m",
        "pytest_k8s_sched",
        "check",
        "--warm",
        "../../docs/examples/shop.yaml",
    ]
    works = {
        "A test run again, with `--sched-warm`": lambda: plugin("tests", 3, 1, "--sched-warm"),
        "A small `check --warm`": lambda: timed(check),
    }
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, TMPDIR=folder):
        try:
            for title, work in works.items():
                work()
                low, ours = zip(
                    *[(floor("tests", 3, 1), work()) for _ in range(runs + 2)], strict=True
                )
                row(
                    title,
                    f"floor from cold {spread(low)}",
                    spread(ours),
                    middle(ours) / middle(low),
                    0.25,
                )
        finally:
            timed([sys.executable, "-m", "pytest_k8s_sched", "down"])


def hopeless(runs):
    ours = [plugin("hopeless", 3, 0) for _ in range(runs)]
    row("`wait_running()` on a pod that never fits", "", spread(ours), middle(ours), 1, " s")


def session(_):
    result = plugin("tests", 3, 2000)
    starts, resident = result["starts"], result["resident"]
    first, last = starts[100] - starts[0], starts[-1] - starts[-101]
    row(
        "The last hundred of 2,000 tests",
        f"first hundred {first:.1f} s",
        f"{last:.1f} s",
        last / first,
        1.2,
    )
    ours, empty = (r[-1] - r[100] for r in (resident, plugin("empty", 3, 2000)["resident"]))
    row(
        "Our memory growth from test 100 to test 2,000",
        f"empty tests {empty:.1f} MB",
        f"{ours:.1f} MB",
        ours - empty,
        2,  # Python takes memory from the system in steps of 1 MB
        " MB",
    )
    for name in ("etcd", "kube-apiserver"):  # sampled at every tenth test
        early, late = median(result[name][40:80]), median(result[name][-40:])
        title = f"The memory of {name} in tests 1,600 to 2,000"
        row(title, f"in tests 400 to 800 {early:.0f} MB", f"{late:.0f} MB", late / early, 1.1)


def unrelated(runs):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "test_other.py")).write_text(
            "def test_other():\n    assert 1 + 1 == 2\n"
        )
        command = [*PYTEST, f"--rootdir={folder}", str(file)]
        pairs = [
            (timed([*command, "-p", "no:k8s_sched"]), timed(command)) for _ in range(10 * runs)
        ]
    without, ours = zip(*pairs, strict=True)
    extra = 1000 * median(b["seconds"] - a["seconds"] for a, b in pairs)
    row("An unrelated pytest run", f"without us {spread(without)}", spread(ours), extra, 20, " ms")


def scores(runs):
    from pytest_k8s_sched._binaries.control_plane import locate as control_plane
    from pytest_k8s_sched._settings import Settings

    with tempfile.TemporaryDirectory() as folder:
        quiet = Path(folder, "scheduler")
        real = control_plane(Settings()) / "kube-scheduler"
        # The flag adds to a list, so it has to be taken out rather than overridden.
        quiet.write_text(f'#!/bin/bash\nexec "{real}" "${{@/#--vmodule=*/--v=0}}"\n')
        quiet.chmod(0o755)
        work = ("tests", 3, 40)
        pairs = [
            (plugin(*work, f"--sched-scheduler-bin={quiet}"), plugin(*work)) for _ in range(runs)
        ]
    without, ours = zip(*pairs, strict=True)
    row(
        "Forty tests with the score log",
        f"without it {spread(without)}",
        spread(ours),
        middle(ours) / middle(without),
        1.1,
    )


def main():
    rows = {
        each.__name__: each
        for each in (cold, warm, hopeless, forty, scores, unrelated, balance, large, session)
    }
    rows |= {each.__name__: each for each in (*twin_rows.ROWS, chart.cures, questions.questions)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(rows))
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    plugin("tests", 3, 1)  # installs the binaries, and warms the file cache
    print("| Work | Against | This plugin | Result | Target | |\n|---|---|---|---|---|---|")
    for name in options.rows or rows:
        rows[name](options.runs)


if __name__ == "__main__":
    main()
