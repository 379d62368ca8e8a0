"""The pure parts of the simulated clock."""

import math
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_k8s_sched._actions.clock import shifted
from pytest_k8s_sched._model import builder
from pytest_k8s_sched._model.health import seconds_until_ready
from pytest_k8s_sched._providers.embedded.node.prober import restarts_after
from pytest_k8s_sched._settings import Settings
from pytest_k8s_sched._sync.history import PodHistory, ready_counts

THEN = "2020-06-01T12:00:00Z"


def container(sidecar=False, **delays):
    probes = {f"{name}Probe": {"initialDelaySeconds": delay} for name, delay in delays.items()}
    return {"name": "c", **probes} | ({"restartPolicy": "Always"} if sidecar else {})


@pytest.mark.parametrize(
    ("containers", "initial", "seconds"),
    [
        ([container()], [], 0),
        ([container(liveness=90)], [], 0),
        ([container(startup=60, readiness=20)], [], 60),
        ([container(readiness=5), container(readiness=30)], [], 30),
        ([container(readiness=10)], [container(True, startup=20)], 30),
        ([container(readiness=10)], [container(True, readiness=20)], 20),
    ],
)
def test_probes_say_when_a_pod_is_ready(containers, initial, seconds):
    spec = {"containers": containers, "initContainers": initial}
    assert seconds_until_ready({"spec": spec}) == seconds


@given(st.floats(0, 1e8) | st.just(math.inf))
def test_ready_after_is_what_its_probe_says(seconds):
    template = builder.template("p", {"ready_after": seconds}, Settings())
    assert seconds <= seconds_until_ready(template) <= seconds + 1


@given(st.integers(0, 20_000))
def test_restarts_follow_the_kubelets_back_off(seconds):
    restarts, back_off = [0], 10
    while restarts[-1] + back_off <= seconds:
        restarts.append(restarts[-1] + back_off)
        back_off = min(2 * back_off, 300)
    assert restarts_after(seconds) == len(restarts)


@given(st.integers(0, 10**9))
def test_a_shift_moves_times_and_leaves_a_users_text(seconds):
    users = {"annotations": {"startTime": THEN}, "labels": {"startedAt": "dawn"}}
    status = {"conditions": [{"lastTransitionTime": THEN, "lastProbeTime": None, "message": THEN}]}
    pod = {"metadata": {"creationTimestamp": THEN, **users}, "spec": {}, "status": status}

    older = shifted(pod, seconds)

    stamp = older["metadata"]["creationTimestamp"]
    assert (datetime.fromisoformat(THEN) - datetime.fromisoformat(stamp)).total_seconds() == seconds
    assert older["metadata"] == {"creationTimestamp": stamp, **users}
    assert older["status"]["conditions"] == [
        status["conditions"][0] | {"lastTransitionTime": stamp}
    ]
    assert shifted(older, -seconds) == pod


@given(st.lists(st.integers(0, 4), max_size=40))
def test_ready_counts_replay_each_change(flips):
    pods, ready, expected = [PodHistory({}, 0) for _ in range(5)], set(), []
    for step, index in enumerate(flips):
        pods[index].readiness += ((step, 0.0),)
        ready ^= {index}
        expected.append(len(ready))
    assert [each.count for each in ready_counts(pods)] == expected
