"""Against real kubelets. hack/test-rig.sh runs these."""

import json
import os
import subprocess

import pytest
from support import COMMAND, PYTEST, admin, checked, command, owner, pod, state

from pytest_k8s_sched._kube import kinds
from pytest_k8s_sched._model import builder
from pytest_k8s_sched._model.pods import is_ready
from pytest_k8s_sched._settings import Settings
from pytest_k8s_sched.descheduler import Policy, RemoveDuplicates

if "RIG_SCHEDULER_LOG" not in os.environ:
    pytest.skip("needs the real-kubelet rig: run hack/test-rig.sh as root", allow_module_level=True)


@pytest.fixture
def rig():
    with admin(os.environ["KUBECONFIG"]) as connection:
        yield connection


def await_ready(rig, namespace, count):
    def late():
        ready = sum(map(is_ready, rig.cache[kinds.POD].all(namespace)))
        return (
            None
            if ready == count == len(rig.cache[kinds.POD].all(namespace))
            else f"{ready} are ready"
        )

    rig.cache.wait(f"{count} pods in {namespace}", late, 120)


@pytest.fixture
def foreign_workload(rig):
    """An agent on every node, and duplicates on the last one that a descheduler would like to evict."""
    names = sorted(node["metadata"]["name"] for node in rig.cache[kinds.NODE].all())

    def spec(**arguments):
        return builder.template(
            "x", {"requests": {"cpu": "30m", "memory": "20Mi"}, **arguments}, Settings()
        )["spec"]

    owners = [
        owner("DaemonSet", "agent", None, "default", spec(tolerations=[{"operator": "Exists"}])),
        owner("Deployment", "shop", 2, "default", spec(node_name=names[-1])),
    ]
    for each in owners:
        rig.api.create(each)
    await_ready(rig, "default", len(names) + 2)
    yield
    for each in owners:
        rig.api.delete(rig.api.path_of(each))
    await_ready(rig, "default", 0)


# Between them, these change taints, labels, resources and priorities, and run the descheduler.
SAMPLE = "gets_past_a_taint or replaced_and_stay_pending or dry_run_names or required_pod_affinity"


@pytest.mark.parametrize(
    "arguments",
    [["-n2", "-k", SAMPLE], [], ["-n3"]],
    ids=["sample", "whole_suite_one_by_one", "whole_suite_side_by_side"],
)
def test_the_scenarios_pass_and_leave_the_cluster_as_it_was(rig, foreign_workload, arguments):
    before = state(rig.api)

    done = subprocess.run([*COMMAND, "suite", "-q", *arguments], capture_output=True, text=True)

    print(done.stdout)
    assert done.returncode == 0
    assert "needs real kubelets" not in done.stdout
    assert state(rig.api) == before


def test_scores_come_from_the_scheduler_pods_log(rig, cluster, nodes, namespace):
    # The rig's scheduler is no pod, so one that repeats its log stands where kind's would.
    follower = pod(
        "kube-scheduler", "kube-system", {"component": "kube-scheduler"}, nodeName="control-plane"
    )
    follower["spec"]["volumes"] = [
        {"name": "log", "hostPath": {"path": os.environ["RIG_SCHEDULER_LOG"]}}
    ]
    follower["spec"]["containers"][0] |= {
        "image": Settings.probe_image,
        "command": ["tail", "-n", "1000", "/log"],
        "volumeMounts": [{"name": "log", "mountPath": "/log"}],
    }
    (placed,) = namespace.pod("p").wait_running()
    assert cluster.explain(placed).scores == {}

    rig.api.create(follower | {"spec": follower["spec"] | {"restartPolicy": "Never"}})
    pods = rig.cache[kinds.POD]
    rig.cache.wait(
        "the log",
        lambda: (
            None
            if pods.get("kube-scheduler", "kube-system")["status"]["phase"] == "Succeeded"
            else "not yet"
        ),
        120,
    )
    scores = cluster.explain(placed).scores
    rig.api.delete(rig.api.path_of(follower), gracePeriodSeconds=0)

    assert set(scores) == {node.name for node in nodes}
    assert all("NodeResourcesFit" in each for each in scores.values())


TWIN = """
import json, pathlib
def test_twin(twin):
    nodes = twin.load(pathlib.Path("snapshot.yaml"))
    used = {{name: [each.cpu, each.memory] for name, each in nodes.utilization().items()}}
    homes = {{pod.name: pod.node for pod in twin.namespace({0!r}).pods()}}
    pathlib.Path("seen.json").write_text(json.dumps([used, homes]))
"""


def test_a_twin_of_the_rig_behaves_like_it(
    foreign_workload, nodes, namespace, descheduler, tmp_path
):
    small = {"requests": {"cpu": "50m", "memory": "64Mi"}}
    namespace.deployment(
        "web", placement={nodes[0]: 4, nodes[1]: 1, nodes[2]: 1}, **small
    ).wait_running()
    namespace.replica_set("api", placement={nodes[1]: 2}, **small).wait_running()
    namespace.replica_set("even", placement=dict.fromkeys(nodes, 1)).wait_running()
    policy = Policy(RemoveDuplicates(namespaces={"include": [namespace.name]}))
    (tmp_path / "policy.json").write_text(json.dumps(policy.to_dict()))
    (tmp_path / "test_twin.py").write_text(TWIN.format(namespace.name))

    (tmp_path / "snapshot.yaml").write_text(command("snapshot").stdout)
    subprocess.run([*PYTEST, "--sched-cluster=embedded"], cwd=tmp_path, check=True)
    _, result = checked("snapshot.yaml", "--policy=policy.json", cwd=tmp_path)

    used, homes = json.loads((tmp_path / "seen.json").read_text())
    assert homes == {each.name: each.node for each in namespace.pods()}
    assert all(used[name] == [each.cpu, each.memory] for name, each in nodes.utilization().items())
    real = sorted(eviction.workload for eviction in descheduler.run(policy).evictions)
    assert sorted(each["workload"] for each in result["policy"]["passes"][0]["evictions"]) == real
    assert real == ["api", "web", "web"]
