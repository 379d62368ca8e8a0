"""What can be said of kind without a container engine. tests/kind runs the real one."""

import subprocess
import sys

import pytest
from support import COMMAND, ROOT, node

from pytest_k8s_sched import InputError
from pytest_k8s_sched._binaries.kind_images import IMAGE_VARIABLE, node_image
from pytest_k8s_sched._providers import kind
from pytest_k8s_sched._settings import Settings


@pytest.fixture(autouse=True)
def no_image_of_our_own(monkeypatch):
    monkeypatch.delenv(IMAGE_VARIABLE, raising=False)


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


def test_a_named_image_needs_no_version_and_cannot_pass_for_another(monkeypatch):
    monkeypatch.setenv(IMAGE_VARIABLE, "mirror/node:v1.24.1")
    named = Settings(kind_image="own:latest", version="1.33")

    assert node_image("kind v0.31.0", Settings()) == ("1.24.1", "mirror/node:v1.24.1")
    assert node_image("kind v0.31.0", named) == ("1.33", "own:latest")
    kind._require_version(named, "1.33.4")
    with pytest.raises(
        InputError, match=r"asks for 1.33, but the node image own:latest has 1.34.3"
    ):
        kind._require_version(named, "1.34.3")


def test_a_late_node_is_described_as_it_is():
    def delay(status, message, *taints):
        late = node("late", taints=taints)
        late["status"]["conditions"] = [{"type": "Ready", "status": status, "message": message}]
        return kind._node_delay(late)

    not_ready = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}

    assert delay("False", "no network", not_ready) == "late is not Ready (no network)"
    assert delay("True", "kubelet is posting ready status", not_ready).startswith(
        "late is Ready, but"
    )
    assert delay("True", "kubelet is posting ready status") is None


def test_only_a_scenarios_stated_need_excuses_its_skip(host, tmp_path):
    def check(selection):
        options = ["-k", selection, f"--junitxml={tmp_path}/out.xml", *host.options()]
        subprocess.run([*COMMAND, "suite", *options], check=True, capture_output=True)
        command = [sys.executable, ROOT / "hack" / "check_skips.py", tmp_path / "out.xml"]
        return subprocess.run(command, capture_output=True, text=True).stderr.strip()

    stated = "take_a_new_node or use_gpus or avoid_pods"
    assert check(stated) == "No test ran."
    assert check(f"{stated} or last_scheduling_gate") == ""
    host.api.patch(worker := node("worker-0"), {"spec": {"unschedulable": True}})
    host.api.patch(other := node("worker-1"), {"spec": {"unschedulable": True}})
    try:
        assert check("too_few_domains").endswith("needs 3 workers, and the cluster has 2 usable")
    finally:
        for each in (worker, other):
            host.api.patch(each, {"spec": {"unschedulable": None}})


def test_a_missing_engine_points_to_the_embedded_cluster(run, pytester, monkeypatch):
    monkeypatch.setenv("PATH", str(pytester.path))
    result = run("def test_one(namespace): ...", "--sched-cluster=kind")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*needs a container engine*the embedded cluster needs none*"])
