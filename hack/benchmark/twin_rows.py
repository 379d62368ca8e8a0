"""The rows about twins and `check`."""

import os
import sys
import tempfile
from pathlib import Path

import twin_input
from measuring import HERE, PYTEST, floor, middle, row, spread, timed

_SCALE = float(os.environ.get("SCALE") or 1)  # for a quick look while tuning


def _sized(*counts):
    return [max(3, round(count * _SCALE)) for count in counts]


def _bare(*work):
    return timed([sys.executable, "twin_floor.py", *map(str, work)])


def _ours(write, sizes, verb, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        write(file := Path(folder, "input.yaml"), *sizes)
        return timed([sys.executable, "twin_work.py", verb, file, *map(str, arguments)])


def _compare(title, limit, runs, bare, ours):
    low, own = zip(*[(bare(), ours()) for _ in range(runs)], strict=True)
    row(title, f"floor {spread(low)}", spread(own), middle(own) / middle(low), limit)
    return own


def twins(runs):
    with tempfile.TemporaryDirectory() as folder:
        twin_input.write_snapshot(file := Path(folder, "small.yaml"), 3, 3, 3)
        command = [*PYTEST, f"--rootdir={HERE}", f"--confcutdir={HERE}", "twin_work.py"]
        _compare(
            "Each further test with a twin of 3 nodes and 9 pods, against a cold start",
            0.2,
            runs,
            lambda: floor("tests", 3, 1),
            lambda: timed(command, SNAPSHOT=str(file), COUNT="10"),
        )


def _manifests(title, limit, runs, work, *flags):
    nodes, count = _sized(30, 300)
    _compare(
        title,
        limit,
        runs,
        lambda: _bare(work, nodes, count, 2),
        lambda: _ours(twin_input.write_manifests, (count, 2), "check", "--nodes", nodes, *flags),
    )


def check(runs):
    _manifests("`check` of 300 Deployments of 2 on 30 nodes", 1.3, runs, "place")


def drains(runs):
    _manifests("The same with `--drain-nodes`", 1.2, runs, "drain", "--drain-nodes")


def trial(runs):
    def sides(nodes):
        sizes, count = (nodes, 10 * nodes, 2), min(8, nodes - 1)
        pairs = [
            (
                _bare("trial", *sizes, count),
                _ours(twin_input.write_snapshot, sizes, "trials", count),
            )
            for _ in range(runs)
        ]
        return zip(*pairs, strict=True)

    (nodes,) = _sized(30)
    (small_floor, small), (large_floor, large) = sides(nodes), sides(10 * nodes)
    row(
        "One drain trial on 300 nodes, against 30, with 20 pods on each",
        f"{spread(small)}; floor {spread(small_floor)}",
        f"{spread(large)}; floor {spread(large_floor)}",
        middle(large) / middle(small),
        2,
    )


def snapshot(runs):
    sizes = (*_sized(500, 500), 10)
    _compare(
        "`check` of a snapshot with 500 nodes and 5,000 pods",
        0.5,
        runs,
        lambda: _bare("load", *sizes),
        lambda: _ours(twin_input.write_snapshot, sizes, "check"),
    )


def zones(runs):
    sizes = (*_sized(500, 500), 10)
    ours = _compare(
        "The same with `--lose-zones`",
        1.0,
        runs,
        lambda: _bare("zones", *sizes),
        lambda: _ours(twin_input.write_snapshot, sizes, "check", "--lose-zones"),
    )
    row("Our peak memory in that", "", spread(ours, "peak", "MB"), middle(ours, "peak"), 400, " MB")


def huge(_):
    """In namespaces of 50 Deployments, because the controllers search a whole one at each step."""

    def each_pod(nodes, count):
        result = _ours(twin_input.write_snapshot, (nodes, count, 10, 50), "check")
        return result | {"each": 100 * result["seconds"] / count}

    small, large = each_pod(*_sized(500, 500)), each_pod(*_sized(2000, 3000))
    row(
        "`check` of a snapshot with 2,000 nodes and 30,000 pods, for each pod",
        f"with 5,000 pods {small['each']:.1f} ms",
        f"{large['each']:.1f} ms; {large['seconds']:.0f} s and {large['peak']:.0f} MB in all",
        large["each"] / small["each"],
        1.5,
    )


ROWS = (twins, check, drains, trial, snapshot, zones, huge)
