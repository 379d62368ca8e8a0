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
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve()
CONTROLLERS = ("taint-eviction-controller", "horizontal-pod-autoscaler-controller")
AVOID = "NodePreferAvoidPods"  # exists only in old schedulers, which have no multiPoint
GROUPS = dict.fromkeys(CONTROLLERS, "controllers") | {AVOID: AVOID}
ARGUMENTS = ("strategy", "ready_after", "annotations")  # of the builders
VERBS = {  # each with its class
    **dict.fromkeys(("apply", "disruption_budget"), "Namespace"),
    **dict.fromkeys(("drain", "label", "uncordon"), "Node"),
    "balance": "Nodes",
}
POOL_MAX = "max"  # without it, a pool has room for many more nodes
outcomes = defaultdict(list)


def proven(item):
    marker = item.get_closest_marker("proves")
    return marker.args[0] if marker else None


def pytest_collection_modifyitems(items):
    import pytest

    from pytest_k8s_sched import descheduler

    group = os.environ["PROVE_GROUP"]
    absent = set(os.environ["PROVE_ABSENT"].split())
    items[:] = [
        item
        for item in items
        if (name := proven(item)) and group == GROUPS.get(name, "rest")
        if absent.isdisjoint(item.fixturenames)
    ]
    for item in items:
        name, gates = proven(item), item.get_closest_marker("feature_gates")
        if gates and name in gates.kwargs:
            item.add_marker(pytest.mark.feature_gates(**{name: not gates.kwargs[name]}), False)
        elif name[0].isupper() and not hasattr(descheduler, name):  # a plugin of the scheduler
            point = "score" if name == AVOID else "multiPoint"
            config = {"profiles": [{"plugins": {point: {"disabled": [{"name": name}]}}}]}
            item.add_marker(pytest.mark.scheduler(config))
            if name == "PodTopologySpread":  # random ties would often spread the pods by chance
                item.add_marker(pytest.mark.ties("worst"))
    items.sort(key=proven)  # each change of configuration restarts the scheduler


def pytest_runtest_setup(item):
    from unittest.mock import patch

    from pytest_k8s_sched._model import builder
    from pytest_k8s_sched._providers.embedded import pools
    from pytest_k8s_sched.autoscaler import _program

    name = os.environ["PROVE_OFF"] = proven(item)
    patch.stopall()
    split = builder.split

    def without(kind, arguments):
        return split(kind, {key: value for key, value in arguments.items() if key != name})

    if name in ARGUMENTS:
        patch.object(builder, "split", without).start()
    elif name in VERBS:
        patch(f"pytest_k8s_sched.{VERBS[name]}.{name}").start()
    elif name == POOL_MAX:
        patch.object(pools, "_bounds", lambda count, least, _: (least or 0, count + 100)).start()
    elif name.startswith("--"):  # a flag of cluster-autoscaler that turns something off
        patch.object(_program, "_FLAGS", (*_program._FLAGS, name)).start()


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
        how = "with" if name.startswith("--") else "without"
        print(f"{verdict} {count} {how} {name}: {test}: {(wrong or [tries[0][1]])[0]}")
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


def located(fixture):
    from pytest_k8s_sched._errors import SchedError
    from pytest_k8s_sched._settings import Settings

    try:
        return import_module(f"pytest_k8s_sched._binaries.{fixture}").locate(Settings())
    except SchedError as error:
        print(f"SKIPPED: the {fixture} scenarios: {error}")
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=5)
    options, extra = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder, off = Path(name), ",-".join(("*", "nodeipam", *CONTROLLERS))
        programs = {fixture: located(fixture) for fixture in ("descheduler", "autoscaler")}
        absent, rest = " ".join(name for name, found in programs.items() if not found), []
        if real := programs["descheduler"]:
            stand_in = script(folder / "descheduler", sys.executable, "-S", HERE, "--as", real)
            rest = [f"--sched-descheduler={stand_in}"]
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
                | {"PROVE_GROUP": group, "PROVE_ABSENT": absent}
                | {"PYTHONPATH": f"{HERE.parents[1]}:{HERE.parent}"},
            )
            for group, own in groups.items()
        ]
    # 5 means that the arguments selected nothing in one group.
    return int(any(code not in (0, 5) for code in codes) or 0 not in codes)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"]:
        deschedule_without_strategy(sys.argv[2:])
    sys.exit(main())
