"""Feature gates and flags, and which tests share a control plane."""

import pytest
import yaml

from pytest_k8s_sched import InputError
from pytest_k8s_sched._providers.kind import cluster_config
from pytest_k8s_sched._settings import Settings, parsed

COLD = True


def test_tests_with_the_same_gates_share_a_control_plane_and_count_by_them(run):
    result = run(
        """
        off = pytest.mark.feature_gates(PodLevelResources=False)
        planes = []

        @pytest.mark.parametrize("cores", [2, pytest.param(0, marks=off)] * 2)
        def test_pod_level_requests(cluster, nodes, namespace, cores):
            planes.append(cluster.kubeconfig)
            pod = namespace.pod("p", node=nodes[0], resources={"requests": {"cpu": "2"}})
            assert not pod.wait_running()[0].raw["spec"]["tolerations"][0]["tolerationSeconds"]
            assert nodes[0].free("cpu") == 8 - cores

        def test_two_were_started():
            assert planes[0] == planes[2] != planes[1] == planes[3]

        @pytest.mark.feature_gates(SchedulerQueueingHints=True)
        def test_a_default_state_nests(module_cluster, cluster): ...

        @off
        def test_another_does_not(module_cluster, cluster): ...

        @pytest.mark.workers(2, cpu="2")
        @pytest.mark.workers(1, cpu="16")
        def test_two_sizes(nodes): ...
        """,
        "--sched-feature-gates=PodLevelResources=true",
        "--sched-flag=apiserver:default-not-ready-toleration-seconds=0",
        "--sched-flag=scheduler:v=1",
    )
    result.assert_outcomes(passed=6, errors=2)
    result.stdout.fnmatch_lines(["*needs PodLevelResources=false, but*", "*stack pools*"])


@pytest.mark.parametrize(
    ("option", "given", "message"),
    [
        ("feature_gates", "A=yes", "=true or =false, not A='yes'"),
        ("feature_gates", "A", "=true or =false"),
        ("flag", "v=4", "COMPONENT:NAME=VALUE"),
        ("flag", "schedular:v=4", "did you mean 'kube-scheduler'"),
        ("flag", "apiserver:feature-gates=A=true", "use --sched-feature-gates"),
        ("flag", "apiserver:--bind_address=127.0.0.2", "keeps the cluster private"),
    ],
)
def test_a_wrong_gate_or_flag_is_refused(option, given, message):
    with pytest.raises(InputError, match=message):
        parsed(option, given)


def test_kind_gets_them_for_the_whole_run():
    flags = ["apiserver:runtime-config=api/all=true", "kube-scheduler:--v=3"]
    gates = parsed("feature_gates", "B=false, A=True")

    config = cluster_config(None, Settings(feature_gates=gates, flag=parsed("flag", flags)))

    patch = yaml.safe_load(config["kubeadmConfigPatches"][0])
    assert config["featureGates"] == {"A": True, "B": False}
    assert patch["apiServer"]["extraArgs"] == {"runtime-config": "api/all=true"}
    assert patch["scheduler"]["extraArgs"].keys() >= {"v", "vmodule"}
