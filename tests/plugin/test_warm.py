"""A control plane that stays between runs."""

import json
import tempfile
from pathlib import Path

import pytest
from support import (
    PYTEST,
    binaries,
    checked,
    command,
    has_ended,
    owner,
    processes_in,
    read_until,
    started,
)

SOURCE = """
import os
from kubernetes.client import CoreV1Api, SchedulingV1Api
from kubernetes.config import new_client_from_config

def test_it(cluster, nodes, namespace):
    api = new_client_from_config(str(cluster._scope.session.connection.kubeconfig))
    assert len(SchedulingV1Api(api).list_priority_class().items) == 2
    assert CoreV1Api(api).list_pod_for_all_namespaces().items == []
    assert [node.name for node in nodes] == ["worker-0", "worker-1", "worker-2"]
    assert namespace.replica_set("web", 3).wait_running()
    SchedulingV1Api(api).create_priority_class({"metadata": {"name": "unseen"}, "value": 1})
    print("SERVER", api.configuration.host, flush=True)
    input()
"""


@pytest.fixture
def temp(monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setenv("TMPDIR", name)
        yield Path(name)
        command("down")


def test_it_is_reused_while_clean_shared_with_no_other_run_and_replaced_after_a_kill(
    pytester, temp
):
    pytester.makepyfile(SOURCE)

    def start():
        return started(*PYTEST, "-s", "--sched-warm")

    def server(process):
        return read_until(process, "SERVER").split()[-1]

    def finish(process):
        assert "1 passed" in process.communicate("\n")[0]

    assert (
        checked("-", "--warm", "--nodes=2", input=json.dumps(owner("Deployment", "web", 4)))[0] == 0
    )

    def all_but_scheduler():  # a test's has no tie-breaker
        return {pid for pid, name in processes_in(temp).items() if name != "kube-scheduler"}

    plane = all_but_scheduler()
    with start() as first:
        address = server(first)
        assert all_but_scheduler() == plane
        finish(first)
    with start() as second:
        assert server(second) == address
        with start() as beside:
            assert server(beside) != address
            finish(beside)
        second.kill()
    assert all(map(has_ended, plane))
    with start() as third:
        server(third)
        finish(third)

    assert len(left := processes_in(temp)) == 8
    assert next(temp.glob("k8s-warm-*")).stat().st_mode & 0o077 == 0
    assert command("down").stdout == "Stopped 2 warm control planes.\n"
    assert all(has_ended(pid, 0) for pid in left)
    assert not list(temp.glob("k8s-sched-*"))


def test_other_flags_get_another_which_ends_when_idle(run, temp, monkeypatch):
    monkeypatch.setenv("K8S_SCHED_WARM_SECONDS", "1")
    source = """
        def test_pids(cluster):
            print("FOLDER", cluster.scheduler_log.parent)
    """
    outputs = [
        run(source, "-s", "--sched-warm", *more).stdout.str()
        for more in ([], ["--sched-flag=apiserver:v=0"])
    ]

    assert len({output.split("FOLDER ")[1].split()[0] for output in outputs}) == 2
    assert all(map(has_ended, processes_in(temp)))


def test_an_own_scheduler_may_be_missing_from_the_folder_and_stays_running(run, pytester, temp):
    folder = pytester.mkdir("bin")
    for name in ("etcd", "kube-apiserver", "kube-controller-manager"):
        (folder / name).symlink_to(binaries() / name)
    options = f"--sched-bin-dir={folder}", f"--sched-scheduler-bin={binaries()}/kube-scheduler"
    source = "def test_it(namespace): assert namespace.pod('p').wait_running()"

    run(source, *options).assert_outcomes(passed=1)
    plane = processes_in(temp)
    run(source, *options).assert_outcomes(passed=1)
    assert processes_in(temp) == plane
