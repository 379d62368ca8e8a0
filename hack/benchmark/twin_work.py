"""The plugin's side of the twin's rows: `check` with its own use of the machine, and tests."""

import atexit
import io
import json
import os
import sys
import time
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from statistics import median

from measuring import own_use

moments = []


@atexit.register
def report():
    figures = own_use()
    if moments:
        figures["seconds"] = median(b - a for a, b in pairwise(moments))
    print(json.dumps(figures))


def pytest_generate_tests(metafunc):
    metafunc.parametrize("number", range(int(os.environ["COUNT"])))


def test_twin(twin, number):
    twin.load(Path(os.environ["SNAPSHOT"]))
    assert len(twin.namespace().workload("deployment/app-0").wait_running()) == 3
    moments.append(time.perf_counter())  # so a step has the clean-up, the set-up and the load


def trials(file, count):
    """Each step is one trial, with the reverting of the one before it."""
    from pytest_k8s_sched._connect import connected
    from pytest_k8s_sched._documents.sources import read
    from pytest_k8s_sched._rehearse.input.describe import describe
    from pytest_k8s_sched._rehearse.run import Plan, Rehearsal
    from pytest_k8s_sched._rehearse.trials import DrainNode
    from pytest_k8s_sched._settings import Settings

    def observe(step, state, found):
        if step.kind == "drain":
            moments.append(time.perf_counter())
        return found

    plan = Plan(trials=[DrainNode(f"worker-{index}") for index in range(int(count) + 1)])
    with connected(Settings()) as scope:
        result = Rehearsal(scope).run(describe(read(Path(file))), plan, observe)
    assert not result.findings
    assert not result.timed_out


def check(*arguments):
    from pytest_k8s_sched._cli import main

    with redirect_stdout(io.StringIO()) as out:
        code = main(["check", *arguments])
    assert code == 0, out.getvalue()


if __name__ == "__main__":
    {"trials": trials, "check": check}[sys.argv[1]](*sys.argv[2:])
