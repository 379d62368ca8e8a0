"""Availability over time. Real kubelets need the seconds that these take, so they get few."""

import math

import pytest

from pytest_k8s_sched import DrainBlocked

from ..specs import TAINT, tolerate

HOUR = 3600


@pytest.fixture
def slow(simulated):
    """How long a pod takes to become Ready."""
    return 300 if simulated else 8


@pytest.mark.proves("strategy")
def test_a_rollout_keeps_its_minimum(namespace, slow):
    new_first = {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
    web = namespace.deployment("web", 4, ready_after=slow, strategy=new_first)
    old = web.wait_running()

    with web.always(min_ready=4):
        web.restart()
        new = web.wait_running()

    assert not set(old) & set(new)


@pytest.fixture
def quorum(nodes, namespace, slow):
    """Three members, one on each node. Only the last node takes replacements."""
    members = namespace.replica_set(
        "quorum", placement=dict.fromkeys(nodes, 1), ready_after=slow * 3
    )
    members.wait_running()
    nodes[1].cordon()
    return members


@pytest.mark.proves("ready_after")
def test_two_drains_break_a_slow_quorum(nodes, quorum):
    with quorum.always(min_ready=1) as record:
        nodes[0].drain()
        nodes[1].drain()

    assert record.min_ready == 1


@pytest.mark.proves("disruption_budget")
def test_a_pdb_keeps_a_slow_quorum_through_two_drains(nodes, namespace, quorum):
    namespace.disruption_budget(quorum, min_available=2)

    with quorum.always(min_ready=2):
        nodes[0].drain()
        nodes[1].drain()

    assert {pod.node for pod in quorum.wait_scheduled()} == {nodes[2].name}


@pytest.mark.needs(since="1.27")
@pytest.mark.proves("disruption_budget")
def test_a_crash_loop_blocks_a_drain_until_unhealthy_pods_may_go(
    cluster, nodes, namespace, simulated
):
    crashes = {} if simulated else {"command": ["false"], "ready_after": math.inf}
    web = namespace.replica_set("web", placement={nodes[0]: 1}, **crashes)
    if simulated:
        web.wait_running()[0].crash_loop()
    (pod,) = web.wait_until(lambda pods: "CrashLoopBackOff" in str(pods[0].raw["status"]))

    with cluster.scope():
        namespace.disruption_budget(web, max_unavailable=0)
        with pytest.raises(DrainBlocked, match="poddisruptionbudget/web"):
            nodes[0].drain()
    namespace.disruption_budget(web, max_unavailable=0, unhealthy_pod_eviction_policy="AlwaysAllow")
    nodes[0].drain()

    assert [(each.pod, each.reason) for each in namespace.evictions()] == [(pod.name, "drain")]


@pytest.mark.needs("embedded")
@pytest.mark.proves("taint-eviction-controller")
def test_a_toleration_of_an_hour_lasts_an_hour(cluster, nodes, namespace):
    for_an_hour = tolerate(effect="NoExecute", tolerationSeconds=HOUR)
    namespace.pod("patient", node=nodes[0], tolerations=for_an_hour).wait_running()

    with namespace.no_evictions():
        nodes[0].taint(f"{TAINT}:NoExecute")
        cluster.advance(HOUR - 1)
    cluster.advance(1)

    assert [(each.pod, each.reason) for each in namespace.evictions()] == [("patient", "taint")]
