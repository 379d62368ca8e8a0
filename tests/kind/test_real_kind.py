"""Against real kind. hack/test-kind.sh runs these. A cluster takes a minute, so there are three."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import COMMAND, PYTEST, ROOT, admin, command, read_until, started, state

from pytest_k8s_sched._binaries.kind_images import IMAGE_VARIABLE
from pytest_k8s_sched._kube import kinds

if IMAGE_VARIABLE not in os.environ:
    pytest.skip("needs real kind: run hack/test-kind.sh as root", allow_module_level=True)

KIND = "--sched-cluster=kind"
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
SCHEDULERS = """
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: default-scheduler}, {schedulerName: second}]
"""
FIRST_RUN = """
def test_the_second_profile_is_served_and_scores_are_read(cluster, namespace):
    (placed,) = namespace.pod("p", scheduler_name="second").wait_running()
    assert len(cluster.explain(placed).scores) == 3

def test_fails(namespace):
    assert False
"""
PAUSES = """
import os, signal, pytest

@pytest.mark.workers(1)
def test_pauses(cluster, nodes, namespace):
    nodes[0].label({"rack": "a"})
    nodes[0].taint("a=b:PreferNoSchedule")
    nodes[0].add_resource("example.com/x", 2)
    nodes[0].load(0.5, 0.5)
    namespace.deployment("web", 2, priority_class_name=cluster.priority_class("p", 1)).wait_running()
    os.write(2, b"PAUSED\\n")
    signal.pause()
"""
# Between them, these change taints, labels, resources and priorities, and run the descheduler.
SAMPLE = "tainted_pool or replaced_and_stay_pending or dry_run_names or take_a_new_node"


def clusters():
    return subprocess.check_output(["kind", "get", "clusters"], text=True).split()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """A user's home, temporary folder and tests. `run` is their pytest."""
    home, temp = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("temp")
    (home / "test_readme.py").write_text(EXAMPLE)
    (home / "test_first.py").write_text(FIRST_RUN)
    (home / "test_pauses.py").write_text(PAUSES)
    (home / "test_plain.py").write_text("def test_needs_no_cluster(): ...")
    (home / "scheduler.yaml").write_text(SCHEDULERS)
    own = {"HOME": str(home), "XDG_STATE_HOME": str(home / "state"), "TMPDIR": str(temp)}
    options = {"cwd": home, "env": os.environ | own | {"KUBECONFIG": str(home / "own-config")}}

    def run(*arguments, program=PYTEST):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run([*program, KIND, *arguments], text=True, **pipes, **options)
        print(done.stdout)
        return done

    def start(*arguments):
        return started(*PYTEST, KIND, "-s", "test_pauses.py", *arguments, **options)

    return SimpleNamespace(home=home, temp=temp, run=run, start=start)


@pytest.fixture(scope="class")
def kept(user):
    files = "test_readme.py", "test_first.py", "--sched-scheduler-config=scheduler.yaml"
    output = user.run(*files, "-v", "-n2", "--sched-keep").stdout
    (name,) = clusters()
    config = Path(re.search(r"kubectl --kubeconfig (\S+)", output)[1])
    with admin(config) as connection:
        reuse = f"--sched-kind-name={name}"
        yield SimpleNamespace(output=output, config=config, reuse=reuse, api=connection.api)
    subprocess.run(["kind", "delete", "cluster", f"--name={name}"], check=True)


class TestAKeptCluster:
    def test_the_readme_example_passes_beside_the_users_scheduler(self, kept):
        assert "1 failed, 2 passed" in kept.output
        assert "FAILED test_first.py::test_fails" in kept.output

    def test_only_its_kubeconfig_and_a_failures_logs_stay(self, kept, user):
        assert kept.config.stat().st_mode & 0o777 == 0o600
        assert len(list(user.home.glob("kind-logs/*/kubelet.log"))) == 4
        assert files_in(user.temp) == []
        assert not (user.home / "own-config").exists()

    def test_no_component_can_lose_an_election(self, kept):
        leases = kept.api.items("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases")
        names = {lease["metadata"]["name"] for lease in leases}
        assert names
        assert not names & {"kube-scheduler", "kube-controller-manager"}

    def test_scenarios_pass_and_leave_it_as_it_was(self, kept, user):
        before = state(kept.api)

        done = user.run(kept.reuse, "-k", SAMPLE, "--junitxml=out.xml", program=[*COMMAND, "suite"])

        assert done.returncode == 0
        check = [sys.executable, ROOT / "hack" / "check_skips.py", user.home / "out.xml"]
        subprocess.run(check, check=True)
        assert state(kept.api) == before

    def test_clean_undoes_a_killed_run(self, kept, user):
        before = state(kept.api)
        with user.start(kept.reuse) as victim:
            read_until(victim, "PAUSED")
            victim.kill()
        assert len(kept.api.items(kinds.POD.path())) > len(before["pods"])

        done = command("clean", "--kubeconfig", kept.config)

        assert "cleaned up after 1 dead run" in done.stdout, done.stderr
        assert state(kept.api) == before

    def test_no_component_has_restarted(self, kept):
        pods = kept.api.items(kinds.POD.path("kube-system"))
        statuses = [status for pod in pods for status in pod["status"]["containerStatuses"]]
        assert {(status["ready"], status["restartCount"]) for status in statuses} == {(True, 0)}

    def test_an_option_for_a_new_cluster_is_refused(self, kept, user):
        done = user.run(
            "test_readme.py", kept.reuse, "--sched-feature-gates=PodLevelResources=true"
        )
        assert "exists, so --sched-feature-gates cannot take effect" in done.stdout
        assert len(clusters()) == 1


def test_the_next_run_deletes_the_cluster_of_a_killed_one(user):
    with user.start("--sched-kind-workers=1") as victim:
        read_until(victim, "PAUSED")
        victim.kill()
    assert len(clusters()) == 1

    assert user.run("test_plain.py").returncode == 0

    assert clusters() == []
    assert files_in(user.temp) == files_in(user.home / "state") == []


def test_ctrl_c_under_xdist_leaves_no_cluster_and_no_credentials(user):
    with user.start("--sched-kind-workers=1", "-n2") as process:
        read_until(process, "PAUSED")
        process.send_signal(signal.SIGINT)
        process.communicate()

    assert process.returncode == pytest.ExitCode.INTERRUPTED
    assert clusters() == []
    assert files_in(user.temp) == []


def test_a_failed_creation_is_tried_once_and_removed(user):
    files = "test_readme.py", "test_first.py"
    output = user.run(*files, "-n2", "--sched-kind-image=localhost/absent:v1").stdout

    assert "3 errors" in output
    assert 'failed to pull image "localhost/absent:v1"' in output
    assert output.count("k8s-sched: creating the kind cluster") == 1
    assert clusters() == []
    assert files_in(user.temp) == []
