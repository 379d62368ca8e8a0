"""What only simulated nodes do. tests/likeness holds what they share with real ones."""

import pytest
from support import owner, pod_spec

from pytest_k8s_sched import InputError, SchedError, WaitTimeout

FIVE_CORES = {"requests": {"cpu": "5"}}


def leaving(workload):
    return [pod for pod in workload.pods() if "deletionTimestamp" in pod.raw["metadata"]]


def tolerating(seconds):
    toleration = {"key": "node.kubernetes.io/unreachable", "operator": "Exists"}
    return [toleration | {"effect": "NoExecute", "tolerationSeconds": seconds}]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_controller_that_replaces_rejected_pods_is_stopped_until_they_fit(
    cluster, namespace, kind
):
    blocker = namespace.pod("blocker", node_name="worker-0", **FIVE_CORES)
    web = namespace.apply(owner(kind, "web", 1, pods=pod_spec(nodeName="worker-0", **FIVE_CORES)))

    report = "web replaces rejected pods without end.*worker-0 says OutOfcpu.*used: 5000.*nodeName"
    for wait in (web.wait_running, cluster.wait_stable):
        with pytest.raises(WaitTimeout, match=report):
            wait()
    assert len(web.created()) == 3
    blocker.delete()

    (pod,) = web.wait_running()
    assert "reason" not in pod.raw["status"]


def test_a_placement_that_cannot_be_is_an_error_and_leaves_nothing(nodes, namespace):
    with pytest.raises(InputError, match=r"worker-0 takes only 1 of its 3 pods \(OutOfcpu"):
        namespace.deployment("web", placement={nodes[0]: 3, nodes[1]: 1}, **FIVE_CORES)
    nodes[1].taint("a=b:NoExecute")
    with pytest.raises(InputError, match=r"worker-1 takes only 0 .*(tolerate|a=b)"):
        namespace.deployment("web", placement={nodes[1]: 1})
    assert namespace.pods() == []


def test_a_container_that_cannot_start_ends_the_wait(namespace):
    web = namespace.deployment("web", 2, limits={"memory": "128m"})
    with pytest.raises(WaitTimeout, match=r"Gave up.*FailedCreatePodSandBox.*memory limit to 1\b"):
        web.wait_running()


def test_a_node_can_allow_an_unsafe_sysctl(nodes, namespace):
    nodes[0].annotate({"k8s-sched.io/allowed-unsafe-sysctls": "kernel.msg*,net.core.*"})
    sysctls = {"sysctls": [{"name": "net.core.somaxconn", "value": "1024"}]}
    assert namespace.pod("p", node=nodes[0], security_context=sysctls).wait_running()


def test_a_silent_node_loses_each_pod_in_its_own_time(cluster, nodes, namespace):
    quick, usual, never = (
        namespace.replica_set(name, placement={nodes[0]: 1}, tolerations=tolerations)
        for name, tolerations in (
            ("quick", tolerating(10)),
            ("usual", None),
            ("never", tolerating(None)),
        )
    )
    cluster.wait_stable()

    nodes[0].disconnect(seconds=20)
    assert not nodes[0].raw["spec"].get("taints")
    nodes[0].disconnect(seconds=100)
    assert [len(leaving(each)) for each in (quick, usual, never)] == [1, 0, 0]
    with pytest.raises(WaitTimeout, match="not ready"):
        usual.wait_running(timeout=0)
    nodes[0].disconnect()
    assert [len(leaving(each)) for each in (quick, usual, never)] == [1, 1, 0]
    assert usual.wait_running()[0].node != nodes[0]
    cluster.wait_stable()

    nodes[0].recover()
    assert never.wait_running()[0].node == nodes[0]
    cluster.wait_stable()
    assert len(namespace.pods()) == 3


def test_an_inner_scope_takes_a_disconnection_back(cluster, nodes, namespace):
    bare = namespace.pod("bare", node=nodes[0])
    web = namespace.deployment("web", placement={nodes[0]: 2})
    bare.wait_running()

    with cluster.scope():
        nodes[0].disconnect()
        assert leaving(bare)

    assert not nodes[0].raw["spec"].get("taints")
    assert bare.wait_running()[0].node == nodes[0]
    assert len(web.wait_running()) == len(web.pods()) == 2


def test_a_disconnection_needs_a_time_and_a_node_that_has_not_failed(nodes):
    with pytest.raises(InputError, match="seconds must be"):
        nodes[0].disconnect("10m")
    nodes[0].fail()
    with pytest.raises(SchedError, match="has failed"):
        nodes[0].disconnect()


def test_a_recreating_rollout_waits_for_pods_that_linger(cluster, namespace):
    manifest = owner("Deployment", "web", 1, strategy={"type": "Recreate"})
    manifest["spec"]["template"]["metadata"]["annotations"] = {"k8s-sched.io/linger": "true"}
    web = namespace.apply(manifest)
    (old,) = web.wait_running()

    web.restart()
    cluster.wait_stable()
    assert leaving(web) == web.pods() == [old]
    old.finish_terminating()

    (new,) = web.wait_running()
    web.delete()
    assert leaving(web) == [new]
