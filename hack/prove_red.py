#!/usr/bin/env python3
"""Prove that the scenarios can fail: run each without what its `proves` marker names.

    hack/prove_red.py [--tries N] [pytest arguments]

Every try must fail, in the test's own body, by an assertion. This file is also the pytest
plugin that turns things off, and the stand-in that takes a strategy out of a policy.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve()
CONTROLLERS = ("taint-eviction-controller", "horizontal-pod-autoscaler-controller")
AVOID = "NodePreferAvoidPods"  # exists only in old schedulers, which have no multiPoint
GROUPS = dict.fromkeys(CONTROLLERS, "controllers") | {AVOID: AVOID}
ARGUMENTS = ("strategy", "ready_after")  # of the builders
VERBS = ("disruption_budget",)  # of a Namespace
outcomes = defaultdict(list)


def proven(item):
    marker = item.get_closest_marker("proves")
    return marker.args[0] if marker else None


def pytest_collection_modifyitems(items):
    import pytest

    from pytest_k8s_sched import descheduler

    group = os.environ["PROVE_GROUP"]
    items[:] = [
        item for item in items if (name := proven(item)) and group == GROUPS.get(name, "rest")
    ]
    for item in items:
        name, gates = proven(item), item.get_closest_marker("feature_gates")
        if gates and name in gates.kwargs:
            item.add_marker(pytest.mark.feature_gates(**{name: not gates.kwargs[name]}), False)
        elif name not in (*CONTROLLERS, *ARGUMENTS, *VERBS) and not hasattr(descheduler, name):
            point = "score" if name == AVOID else "multiPoint"
            config = {"profiles": [{"plugins": {point: {"disabled": [{"name": name}]}}}]}
            item.add_marker(pytest.mark.scheduler(config))
    items.sort(key=proven)  # each change of configuration restarts the scheduler


def pytest_runtest_setup(item):
    from unittest.mock import patch

    from pytest_k8s_sched import Namespace
    from pytest_k8s_sched._model import builder

    name = os.environ["PROVE_OFF"] = proven(item)
    patch.stopall()
    split = builder.split

    def without(kind, arguments):
        return split(kind, {key: value for key, value in arguments.items() if key != name})

    if name in ARGUMENTS:
        patch.object(builder, "split", without).start()
    elif name in VERBS:
        patch.object(Namespace, name).start()


def pytest_runtest_makereport(item, call):
    import pytest

    if call.when == "call" or call.excinfo:
        error = call.excinfo and call.excinfo.value
        red = call.when == "call" and isinstance(error, AssertionError | pytest.fail.Exception)
        seen = f"{call.when}: {error!s:.90}".splitlines()[0] if error else "it passed"
        outcomes[item.originalname, proven(item)].append((red, seen))


def pytest_sessionfinish(session):
    print()
    for (test, name), tries in outcomes.items():
        wrong = [seen for red, seen in tries if not red]
        verdict = "NOT RED" if wrong else "red"
        count = f"{len(tries) - len(wrong)}/{len(tries)}"
        print(f"{verdict} {count} without {name}: {test}: {(wrong or [tries[0][1]])[0]}")
    if session.exitstatus in (0, 1):
        session.exitstatus = int(not all(red for tries in outcomes.values() for red, _ in tries))


def deschedule_without_strategy(arguments):
    if arguments[1] == "version":
        os.execv(arguments[0], arguments)
    file = Path(
        next(a for a in arguments if a.startswith("--policy-config-file=")).split("=", 1)[1]
    )
    policy = json.loads(file.read_text())
    for profile in policy["profiles"]:
        for point in profile["plugins"].values():
            point["enabled"] = [n for n in point["enabled"] if n != os.environ["PROVE_OFF"]]
    file.write_text(json.dumps(policy))
    os.execv(arguments[0], arguments)


def script(path, *command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)
    return path


def main():
    from pytest_k8s_sched._binaries.descheduler import locate
    from pytest_k8s_sched._errors import SchedError
    from pytest_k8s_sched._settings import Settings

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=5)
    options, extra = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder, off = Path(name), ",-".join(("*", "nodeipam", *CONTROLLERS))
        try:
            stand_in = script(
                folder / "descheduler", sys.executable, "-S", HERE, "--as", locate(Settings())
            )
            rest = [f"--sched-descheduler={stand_in}"]
        except SchedError as error:
            print(f"SKIPPED: the descheduler scenarios: {error}")
            rest = ["--ignore=tests/e2e/descheduler"]
        groups = {
            "rest": rest,
            "controllers": [f"--sched-flag=controller-manager:controllers={off}"],
            AVOID: ["--sched-version=1.21"],
        }
        common = [
            "tests/e2e",
            "-p",
            HERE.stem,
            "-qq",
            "--tb=no",
            "-rN",
            "--no-summary",
            "--sched-timeout=3",
        ]
        codes = [
            subprocess.call(
                [
                    sys.executable,
                    "-m",
                    "pytest",
                    *common,
                    f"--sched-repeat={options.tries}",
                    *own,
                    *extra,
                ],
                cwd=HERE.parents[1],
                env=os.environ
                | {"PROVE_GROUP": group, "PYTHONPATH": f"{HERE.parents[1]}:{HERE.parent}"},
            )
            for group, own in groups.items()
        ]
    # 5 means that the arguments selected nothing in one group.
    return int(any(code not in (0, 5) for code in codes) or 0 not in codes)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        deschedule_without_strategy(sys.argv[2:])
    sys.exit(main())
