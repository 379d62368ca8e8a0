"""The life of the embedded cluster."""

import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import urllib3
from support import (
    PYTEST,
    binaries,
    cluster_up,
    command,
    has_ended,
    processes_in,
    read_until,
    script,
    started,
    wrapper,
)

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._binaries import control_plane
from pytest_k8s_sched._providers.workspace import Workspace
from pytest_k8s_sched._settings import Settings

COLD = True


@pytest.fixture
def temp(monkeypatch):
    """The temporary folder of the processes that a test starts."""
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setenv("TMPDIR", name)
        yield Path(name)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_pytest(pytester, temp, ending, monkeypatch):
    pytester.makepyfile(
        """
        def test_waits(cluster, namespace):
            namespace.pod("p")
            forks = 'cd "$TMPDIR"; sleep 600 & echo forked; wait'
            cluster.process(["sh", "-c", forks], ready="forked")
            print("READY")
            input()
        """
    )
    with started(*PYTEST, "-s") as process:
        read_until(process, "READY")
        children = processes_in(temp)
        process.send_signal(ending) if ending else print(file=process.stdin, flush=True)
        process.wait(60)

    assert len(children) == 4 + 2  # with the user's program and its child
    assert all(map(has_ended, children))
    if ending == signal.SIGKILL:
        assert list(temp.glob("k8s-sched-*"))
        monkeypatch.setattr(tempfile, "tempdir", str(temp))
        Workspace().close()  # as the next run does
    assert not list(temp.glob("k8s-sched-*"))


def test_a_component_that_fails_at_start_gives_its_code_and_log(run, pytester, temp):
    folder = pytester.mkdir("bin")
    for name in control_plane.COMPONENTS:
        wrapper(folder / name, binaries() / name)
    script(folder / "kube-apiserver", "echo no such flag >&2; exit 7")

    result = run(
        "def test_a(namespace): ...\ndef test_b(namespace): ...", f"--sched-bin-dir={folder}"
    )

    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(
        ["SchedError: kube-apiserver exited with code 7*", "  no such flag"]
    )
    assert not processes_in(temp)
    assert not list(temp.glob("k8s-sched-*"))


def test_a_component_that_dies_fails_one_test_at_once(run):
    result = run("""
        import threading

        def test_dies(cluster, namespace):
            assert cluster.api  # which could bind the pod, so the wait does not give up by itself
            stuck = namespace.pod("stuck", scheduler_name="nobody")
            process = cluster._scope.provider._plane._servers["kube-scheduler"]._process
            threading.Thread(target=process.kill).start()
            stuck.wait_running(timeout=3600)

        def test_gets_a_new_cluster(namespace):
            assert namespace.pod("p").wait_running()
    """)
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(
        ["E*kube-scheduler exited with code -9 (Killed). The end of its log:"]
    )


def test_a_production_configuration_and_an_own_scheduler_work(run, pytester):
    config = pytester.path / "scheduler.yaml"
    config.write_text(
        "apiVersion: kubescheduler.config.k8s.io/v1\r\n"
        "kind: KubeSchedulerConfiguration\r\n"
        "clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}\r\n"
        "leaderElection: {leaderElect: true}\r\n"
        "profiles:\r\n"
        "  - schedulerName: packer\r\n"
        "    plugins: {multiPoint: {disabled: [{name: PodTopologySpread}]}}\r\n"
        "    pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]\r\n",
        encoding="utf-8-sig",
    )
    own = script(
        pytester.path / "own",
        f'echo >> "{pytester.path}/starts"; exec "{binaries()}/kube-scheduler" "$@"',
    )
    result = run(
        """
        def homes(nodes, namespace):
            nodes[0].load(0.2, 0.2)
            return {pod.node for pod in namespace.replica_set("web", 6).wait_running()}

        def test_packs(nodes, namespace):
            assert homes(nodes, namespace) == {"worker-0"}

        def test_rebuilt_meanwhile():
            with open("own", "a") as program:
                program.write("# another build")

        def test_the_scheduler_that_runs_stays(nodes, namespace):
            assert homes(nodes, namespace) == {"worker-0"}

        @pytest.mark.scheduler({})
        def test_marker_wins(nodes, namespace):
            assert len(homes(nodes, namespace)) == 3

        @pytest.mark.scheduler({"profiles": [{"plugins": {"score": {"enabled": [{"name": "Nope"}]}}}]})
        def test_broken(namespace):
            namespace.pod("p")

        def test_packs_again(nodes, namespace):
            assert homes(nodes, namespace) == {"worker-0"}
        """,
        f"--sched-scheduler-config={config}",
        f"--sched-scheduler-bin={own}",
    )
    result.assert_outcomes(passed=5, failed=1)
    result.stdout.fnmatch_lines(["*kube-scheduler exited with code 1*", "*Nope*does not exist*"])
    assert len((pytester.path / "starts").read_text()) == 4


def test_up_listens_on_loopback_only_and_wants_a_token(tmp_path, temp):
    file = tmp_path / "config"
    with cluster_up(file, "--workers", 2) as process:
        server = json.loads(file.read_text())["clusters"][0]["cluster"]["server"]
        anonymous = urllib3.PoolManager(ca_certs=next(temp.glob("*/ca.crt"))).request(
            "GET", f"{server}/api"
        )
        sockets = {
            os.readlink(fd)
            for pid in processes_in(temp)
            for fd in Path(f"/proc/{pid}/fd").iterdir()
            if fd.exists()
        }
        rows = [
            line.split()
            for name in ("tcp", "tcp6")
            for line in Path(f"/proc/net/{name}").read_text().splitlines()
        ]
        listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]

        assert anonymous.status == 401
        assert [address.split(":")[0] for address in listening] == ["0100007F"]
        assert file.stat().st_mode & 0o077 == 0
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    assert not file.exists()


def test_up_does_not_overwrite_a_real_kubeconfig(tmp_path):
    (file := tmp_path / "config").write_text("precious")
    done = command("up", "--kubeconfig", file)
    assert (done.returncode, file.read_text()) == (2, "precious")


INSTALL = """
import os, sys
from pytest_k8s_sched._binaries.cache import cached
from pytest_k8s_sched._settings import Settings

def fill(folder):
    (folder / "first").touch()
    print("FILLING", flush=True)
    (folder / sys.stdin.readline().strip()).touch()

print("HAS", *sorted(os.listdir(cached("tool", fill, Settings()))))
"""


def test_installs_survive_an_interruption_and_each_other(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with started(sys.executable, "-c", INSTALL) as killed:
        read_until(killed, "FILLING")
        killed.kill()
    with started(sys.executable, "-c", INSTALL) as first:
        read_until(first, "FILLING")
        with started(sys.executable, "-c", INSTALL) as second:
            outputs = [first.communicate("second\n")[0], second.communicate("wrong\n")[0]]

    assert all("HAS first second\n" in output for output in outputs)
    assert "FILLING" not in outputs[1]


def test_cached_binaries_need_no_network():
    expected = binaries()
    code = "import sys; sys.modules['rattler'] = None; from pytest_k8s_sched._cli import main; main(['install'])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(expected)


def test_an_unsupported_platform_gets_the_ways_out(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    with pytest.raises(SchedError, match=r"riscv64.*--sched-bin-dir.*kind.*existing"):
        control_plane.locate(Settings())
