"""Replaying a test with the same ties in the scheduler."""

import re
import shlex

import pytest

UNLUCKY = """
    @pytest.mark.workers(6)
    def test_where(nodes, namespace):
        pods = [namespace.pod(f"p{n}").wait_running()[0] for n in range(4)]
        pytest.fail("placed on " + " ".join(pod.node for pod in pods))
"""


def placements(result):
    return re.findall(r"^E +Failed: placed on (.*)$", result.stdout.str(), re.M)


def test_a_failure_under_repeat_says_how_to_replay_it(run):
    repeated = run(UNLUCKY, "--sched-repeat=3")
    (command,) = re.findall(r"^  pytest (.* --sched-ties \d+)$", repeated.stdout.str(), re.M)

    replayed = run(UNLUCKY, *shlex.split(command))

    assert len(set(placements(repeated))) > 1
    assert placements(replayed) == placements(repeated)[:1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sched-ties=best"], '*takes "worst" or a seed*'),
        (["--sched-ties=1", "--sched-cluster=kind"], "*--sched-ties has no effect on the kind*"),
    ],
)
def test_bad_options_are_refused(pytester, arguments, message):
    pytester.runpytest(*arguments).stderr.fnmatch_lines([message])
