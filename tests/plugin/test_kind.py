"""kind's life cycle against a stand-in, and our configuration against the real kind's parser."""

import os
import subprocess
import sys
import tempfile

import pytest
import yaml
from support import ROOT, script

from pytest_k8s_sched import InputError, SchedError, connect
from pytest_k8s_sched._binaries import conda
from pytest_k8s_sched._binaries.kind_images import node_image
from pytest_k8s_sched._kube.kinds import NODE
from pytest_k8s_sched._settings import Settings

KIND = "--sched-cluster=kind"
PASSES = "@pytest.mark.parametrize('n', range(4))\ndef test_one(namespace, n): namespace.pod('p').wait_running()\n"


@pytest.fixture
def kind(host, tmp_path, monkeypatch):
    """Puts a stand-in on PATH, and returns a function that lists the calls that it got."""
    script(tmp_path / "docker", "exit 0")
    script(
        tmp_path / "kind",
        f"""cd '{tmp_path}'; echo "$@" >> calls
        case "$1 $2" in
          "version ") echo kind v0.32.0 go1.26.3 linux/amd64 ;;
          "get clusters") echo kept ;;
          "get kubeconfig") cat '{host.kubeconfig}' ;;
          "create cluster") cp "${{5#--config=}}" config.yaml; [ ! -e broken ] || {{ echo no space >&2; exit 1; }} ;;
        esac""",
    )
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with tempfile.TemporaryDirectory() as temp:
        monkeypatch.setenv("TMPDIR", temp)
        calls = tmp_path / "calls"
        yield lambda: [c.split() for c in calls.read_text().splitlines() if c != "version"]


def verbs(calls):
    return [" ".join(call[:2]) for call in calls]


def test_workers_share_one_cluster_which_is_deleted_at_the_end(run, kind):
    run(PASSES, KIND, "-n2", "--sched-version=1.33").assert_outcomes(passed=4)

    assert verbs(kind()) == ["get clusters", "create cluster", "get kubeconfig", "delete cluster"]
    create, delete = kind()[1], kind()[3]
    assert create[2] == delete[2]
    assert create[3].startswith("--image=kindest/node:v1.33.12@sha256:")
    assert delete[3].startswith("--kubeconfig=")
    assert delete[3] in create  # never the user's own


def test_a_reused_cluster_stays_and_gives_its_logs_on_failure(run, kind, pytester):
    run("def test_fails(namespace): assert 0", KIND, "--sched-kind-name=kept").assert_outcomes(
        failed=1
    )

    assert verbs(kind()) == ["get clusters", "get kubeconfig", "export logs"]
    assert kind()[2][2:] == [str(pytester.path / "kind-logs"), "--name=kept"]


def test_keep_keeps_it_with_the_users_scheduler(run, kind, pytester, tmp_path):
    config = pytester.makefile(".yaml", "kind: KubeSchedulerConfiguration")
    run(PASSES, KIND, "--sched-keep", f"--sched-scheduler-config={config}").assert_outcomes(
        passed=4
    )

    assert "delete cluster" not in verbs(kind())
    given = yaml.safe_load((tmp_path / "config.yaml").read_text())
    patch = yaml.safe_load(given["kubeadmConfigPatches"][0])
    assert [node["role"] for node in given["nodes"]] == ["control-plane", *["worker"] * 3]
    assert (
        patch["scheduler"]["extraArgs"]["config"]
        == given["nodes"][0]["extraMounts"][0]["containerPath"]
    )
    assert "apiVersion" not in patch


def test_a_failed_creation_is_tried_once_and_removed(run, kind, tmp_path):
    (tmp_path / "broken").touch()
    result = run(PASSES, KIND, "-n2")

    result.assert_outcomes(errors=4)
    result.stdout.fnmatch_lines(["*kind create cluster exited with code 1*", "no space"])
    assert verbs(kind()) == ["get clusters", "create cluster", "export logs", "delete cluster"]


def test_the_next_run_deletes_the_cluster_of_a_killed_one(run, kind):
    run("import os\ndef test_dies(cluster): os.kill(os.getpid(), 9)", KIND)
    run("def test_needs_no_cluster(): ...", KIND).assert_outcomes(passed=1)

    assert verbs(kind())[-1] == "delete cluster"
    assert kind()[-1][2] == kind()[1][2]


def test_a_worker_that_never_gets_ready_is_an_error(host, kind):
    ready = {"type": "Ready", "status": "False", "message": "cni plugin not initialized"}
    late = {**NODE.header, "metadata": {"name": "late"}, "status": {"conditions": [ready]}}
    host.api.create(late)
    try:
        with (
            pytest.raises(SchedError, match=r"late is not Ready \(cni plugin not initialized"),
            connect(cluster="kind", timeout=0.2),
        ):
            pass
    finally:
        host.api.delete(host.api.path_of(late))
    assert verbs(kind())[-1] == "delete cluster"


def test_the_image_is_one_that_the_installed_kind_lists():
    def image(release, **version):
        return node_image(f"kind v0.{release}.0 go1.26 linux/arm64", Settings(**version))[1]

    assert image(33).startswith("kindest/node:v1.34.11@sha256:")
    assert image(33, version="1.37").startswith("kindest/node:v1.37.0@")
    assert image(33, version="1.34.3") == image(31)
    assert image(29).startswith("kindest/node:v1.33.1@")  # it has none of our default
    assert image(29) != image(28)  # one tag, built twice
    assert image(40, version="1.40.1") == "kindest/node:v1.40.1"
    with pytest.raises(InputError, match=r"Upgrade to kind 0.32, .* such as 1.35.0, 1.34.3"):
        image(31, version="1.36")


def test_the_workflows_fail_on_a_skip_that_they_do_not_expect(pytester):
    pytester.makepyfile("import pytest\ndef test_a(): ...\ndef test_b(): pytest.skip('no GPU')")

    def check(selection, reason):
        pytester.runpytest("--junitxml=out.xml", "-k", selection)
        command = [sys.executable, ROOT / "hack" / "check_skips.py", "out.xml", reason]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stderr.strip()

    assert check("", "GPU") == (0, "")
    assert check("", "workers") == (1, "test_b should have run, and skipped: no GPU")
    assert check("test_b", "GPU") == (1, "No test ran.")


def test_a_missing_engine_points_to_the_embedded_cluster(run, pytester, monkeypatch):
    monkeypatch.setenv("PATH", str(pytester.path))
    result = run(PASSES, KIND)
    result.assert_outcomes(errors=4)
    result.stdout.fnmatch_lines(["*needs a container engine*the embedded cluster needs none*"])


@pytest.mark.parametrize("misspelt", [False, True])
def test_the_real_kind_accepts_our_configuration_and_flags(
    run, tmp_path, monkeypatch, pytester, misspelt
):
    real = conda.install("kind-0.31", ["kubernetes-kind 0.31.*"], Settings(), "") / "kind"
    spoil = """for a; do case $a in --config=*) sed -i s/extraMounts/extraMount/ "${a#*=}";; esac; done"""
    script(tmp_path / "kind", f'{spoil if misspelt else ":"}; exec "{real}" "$@"')
    script(
        tmp_path / "docker",
        f"""echo "$@" >> '{tmp_path}/calls'
        case "$1" in -v) echo Docker version 27;; info) echo '{{}}';; network) echo no engine >&2; exit 1;; esac""",
    )
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    config = pytester.makefile(".yaml", "kind: KubeSchedulerConfiguration")

    result = run(PASSES, KIND, f"--sched-scheduler-config={config}")

    # It looks for the image only once it has parsed and validated the configuration.
    assert ("kindest/node:v1.34.3" in (tmp_path / "calls").read_text()) != misspelt
    result.stdout.fnmatch_lines(["*field extraMount not found*" if misspelt else "*no engine*"])
    assert "unknown flag" not in result.stdout.str() + result.stderr.str()
