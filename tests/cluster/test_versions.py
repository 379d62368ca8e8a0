"""What simulated nodes do differently from one version of Kubernetes to the next."""

import pytest
from support import pod, require_version

from pytest_k8s_sched import ApiError, WaitTimeout


@pytest.mark.parametrize(
    ("name", "since"),
    [
        ("net.ipv4.tcp_rmem", "1.32"),
        ("net.ipv4.tcp_slow_start_after_idle", "1.37"),
        ("net.ipv4.tcp_notsent_lowat", "1.37"),
    ],
)
def test_a_sysctl_is_safe_from_its_version_on(cluster, name, since):
    sysctls = {"sysctls": [{"name": name, "value": "1"}]}
    tuned = cluster.namespace(privileged=True).pod("tuned", security_context=sysctls)

    if cluster.version >= since:
        assert tuned.wait_running()
    else:
        with pytest.raises(WaitTimeout, match="SysctlForbidden"):
            tuned.wait_running()


def test_nodes_declare_the_feature_that_a_restart_rule_needs(cluster, namespace):
    require_version(cluster._scope, 36, "restart rules")
    rule = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [42]}}
    restarting = pod("p")
    restarting["spec"]["containers"][0] |= {"restartPolicy": "Always", "restartPolicyRules": [rule]}

    assert namespace.apply(restarting).wait_running()


@pytest.mark.workers(1, cpu="4")
def test_a_whole_pod_is_resized_unless_its_node_is_too_small(cluster, nodes, namespace):
    require_version(cluster._scope, 36, "the resize of a whole pod")

    def sized(cpu):
        return {"resources": {"requests": {"cpu": cpu}}}

    def resize(cpu):
        cluster._scope.write.patch(first.raw, {"spec": sized(cpu)}, "resize")

    (first,) = namespace.apply(pod("first", **sized("3"))).wait_running()

    with pytest.raises(ApiError, match="allocatable"):
        resize("5")
    resize("1")

    assert namespace.pod("second", requests={"cpu": 2}).wait_running()
