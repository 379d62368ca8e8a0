"""The edge cases of balancing, stability and spreading, on the real control plane."""

import pytest
from e2e.specs import spread
from kubernetes.client import CoreV1Api
from support import node as node_spec
from support import pod

from pytest_k8s_sched import ZONE, SchedError, SpreadError, WaitTimeout, assert_spread
from pytest_k8s_sched._kube.transport import Transport

HOLD = {"metadata": {"finalizers": ["example.com/hold"]}}


def fillers(cluster):
    return CoreV1Api(cluster.api).list_pod_for_all_namespaces(label_selector="app=balancing").items


def big_init_container(node, namespace):
    init = {"name": "init", "resources": {"requests": {"cpu": "6", "memory": "24Gi"}}}
    return namespace.pod("init", node=node, init_containers=[init])


LOADS = {
    "40%": (lambda node, _: node.load(0.4, 0.4), {}, [4, 5, 6]),
    "70%": (lambda node, _: node.load(0.7, 0.7), {}, [3, 6, 6]),
    "80% cpu": (lambda node, _: node.load(0.8, 0.2), {"cpu": "100m", "memory": "128Mi"}, [3, 6, 6]),
    "init container": (big_init_container, {}, [3, 6, 6]),
    "no requests": (lambda node, ns: ns.replica_set("idle", placement={node: 70}), {}, [3, 6, 6]),
}


@pytest.mark.parametrize("load", LOADS)
def test_balancing_cures_each_kind_of_load(cluster, zones, nodes, namespace, load):
    add_load, requests, skewed = LOADS[load]
    if load == "80% cpu" and cluster.version >= "1.36":
        skewed = [4, 5, 6]  # BalancedAllocation now scores only the change that a pod makes
    add_load(nodes[0], namespace).wait_running()

    web = namespace.replica_set("web", 15, requests=requests)
    assert sorted(assert_spread(web, max_skew=15).counts.values()) == skewed
    web.delete()
    nodes.balance()

    level = namespace.replica_set("level", 15, requests=requests)
    assert assert_spread(level).counts == {"a": 5, "b": 5, "c": 5}


def test_a_zone_of_only_a_tainted_node_is_left_out_and_named(zones, nodes, namespace):
    nodes[2].taint("gpu=yes:NoSchedule")
    web = namespace.replica_set("web", 10)

    assert assert_spread(web, max_skew=0).counts == {"a": 5, "b": 5}
    with pytest.raises(
        SpreadError, match=r"(?s)only 2 domains.*Left out: c \(worker-2: untolerated taint"
    ):
        assert_spread(web, min_domains=3)


def test_a_usable_zone_without_pods_counts_as_zero(zones, nodes, namespace):
    web = namespace.replica_set("web", placement={nodes[0]: 3, nodes[1]: 3})
    with pytest.raises(SpreadError, match="3/3/0"):
        assert_spread(web)


def test_a_node_without_the_label_is_named(nodes, namespace):
    nodes[:2].label_zones("a", "b")
    web = namespace.replica_set("web", placement=dict.fromkeys(nodes, 1))
    with pytest.raises(SpreadError, match="has pods on worker-2, without the topology label"):
        assert_spread(web)


def test_no_pods_and_unscheduled_pods_never_pass(zones, namespace):
    with pytest.raises(SpreadError, match="no pods"):
        assert_spread(namespace.replica_set("none", 0))
    with pytest.raises(SpreadError, match=r"1 unscheduled pod.*Insufficient cpu"):
        assert_spread(namespace.pod("huge", requests={"cpu": "99"}))


def test_a_full_node_is_named_and_gets_no_filler(cluster, nodes):
    nodes[1].load(cpu=1.0)
    with pytest.raises(SchedError, match="worker-1 has 100% of its CPU"):
        nodes.balance()
    assert fillers(cluster) == []


def test_fillers_have_requests_and_no_limits(cluster, nodes, namespace):
    namespace.pod("small", node=nodes[0], requests={"cpu": 0, "memory": "10Mi"}).wait_running()
    nodes.balance()

    resources = [c.resources for each in fillers(cluster) for c in each.spec.containers]
    assert len(resources) == 3
    assert all(each.requests and not each.limits for each in resources)


@pytest.mark.workers(100)
def test_a_hundred_nodes_are_balanced_without_listing(nodes, monkeypatch):
    nodes[0].load(0.5, 0.5)
    methods, send = [], Transport.open
    monkeypatch.setattr(Transport, "open", lambda *a, **k: methods.append(a[1]) or send(*a, **k))

    nodes.balance()

    assert methods.count("POST") == 99
    assert methods.count("GET") < 5  # a watch may have to be resumed
    assert {used.cpu for used in nodes.utilization().values()} == {0.5}


def test_unequal_tainted_and_cordoned_nodes_and_a_second_call(cluster, nodes):
    size = {"cpu": "64", "memory": "100Gi"}
    CoreV1Api(cluster.api).patch_node_status(
        "worker-1", {"status": {"capacity": size, "allocatable": size}}
    )
    nodes[0].load(cpu=0.5)
    nodes[1].taint("a=b:NoSchedule")
    nodes[2].load(cpu=0.9)
    nodes[2].cordon()

    nodes.balance()
    first = len(fillers(cluster))
    nodes.balance()

    used = nodes.utilization()
    assert [used[n.name].memory for n in nodes] == pytest.approx([0.505, 0.505, 0], abs=0.001)
    assert len(fillers(cluster)) == first == 2


def test_a_pod_held_by_a_finalizer_is_not_stable_and_not_spread(cluster, zones, nodes, namespace):
    web = namespace.replica_set("web", placement=dict.fromkeys(nodes, 1))
    (held,) = namespace.pod("held", node=nodes[0]).wait_running()
    held.patch(HOLD)
    CoreV1Api(cluster.api).delete_namespaced_pod("held", namespace.name)

    with pytest.raises(
        WaitTimeout, match=r"held is terminating, held by finalizer example.com/hold"
    ):
        cluster.wait_stable(timeout=0)
    assert len(namespace.pods()) == len(web.pods()) + 1
    assert assert_spread(namespace.pods(), max_skew=0).counts == {"a": 1, "b": 1, "c": 1}


def test_running_pods_and_control_plane_pods_are_stable_at_once(cluster, namespace):
    cluster.namespace().pod("elsewhere").wait_running()
    namespace.pod("system", node_name="control-plane").wait_running()[0].patch(HOLD)
    CoreV1Api(cluster.api).delete_namespaced_pod("system", namespace.name)

    cluster.wait_stable(timeout=0)

    assert "deletionTimestamp" in namespace.pods()[0].raw["metadata"]


@pytest.mark.parametrize("status", [{"phase": "Unknown"}, {"phase": None}, {"phase": "Succeeded"}])
def test_a_pod_without_a_node_is_not_scheduled_whatever_its_status(cluster, namespace, status):
    namespace.pod("odd", scheduler_name="nobody").pods()[0].patch({"status": status})
    with pytest.raises(WaitTimeout, match="odd is not scheduled"):
        cluster.wait_stable(timeout=0)


def test_stability_waits_for_a_controller_at_work(cluster, namespace):
    web = namespace.deployment("web", 12)
    cluster.wait_stable()
    assert [bool(pod.node) for pod in web.pods()] == [True] * 12


def test_a_selector_that_matches_nothing_is_told(zones, nodes, namespace):
    wrong = spread(ZONE, {"app": "wbe"})
    web = namespace.replica_set("web", placement={nodes[0]: 3}, topology_spread_constraints=wrong)
    with pytest.raises(SpreadError, match=r"\(app=wbe\).*matches nothing"):
        assert_spread(web)


def test_each_node_counts_its_own_distinct_pods(nodes, namespace):
    wanted = {"worker-0": 3, "worker-1": 2, "worker-2": 4}
    web = namespace.replica_set("web", placement=wanted, requests={"cpu": "800m"})

    pods = web.wait_running()

    assert {name: len({p.uid for p in pods if p.node == name}) for name in wanted} == wanted
    assert [used.cpu for used in nodes.utilization().values()] == [0.3, 0.2, 0.4]


def test_finished_pods_hold_nothing(nodes, namespace):
    (done,) = namespace.pod("done", node=nodes[0], requests={"cpu": "4"}).wait_running()
    assert nodes.utilization()["worker-0"].cpu == 0.5
    done.succeed()
    assert nodes.utilization()["worker-0"].cpu == 0


def test_a_node_made_through_the_api_takes_pods(cluster, namespace):
    extra = node_spec("extra", {"only": "here"})
    extra["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    core = CoreV1Api(cluster.api)
    core.create_node(extra)
    core.create_namespaced_pod(namespace.name, pod("p", nodeSelector={"only": "here"}))

    assert namespace.workload("pod/p").wait_running()[0].node == "extra"
