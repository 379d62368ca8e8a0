"""Tests that a user could write, which must not pass for the wrong reason."""

import pytest
from support import owner, pod_spec

from pytest_k8s_sched import SchedWarning, SpreadError, WaitTimeout, assert_spread
from pytest_k8s_sched._handles.cluster import Version
from pytest_k8s_sched._model.labels import CONTROL_PLANE
from pytest_k8s_sched.descheduler import LowNodeUtilization, Policy

pytestmark = pytest.mark.filterwarnings("error::pytest_k8s_sched.SchedWarning")


def quota(pods):
    spec = {"hard": {"pods": str(pods)}}
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "few"}, "spec": spec}


def test_a_reason_must_be_one_that_a_worker_gave(nodes, namespace):
    huge = namespace.pod("huge", requests={"cpu": 99})
    meant = namespace.pod("meant", node_selector={CONTROL_PLANE: ""})

    assert huge.wait_unschedulable("3 Insufficient cpu")
    with pytest.raises(WaitTimeout, match=r"reason is: .*3 Insufficient cpu"):
        huge.wait_unschedulable("taint", timeout=0)
    assert meant.wait_unschedulable("taint")
    nodes[0].taint("busy=yes:NoSchedule")
    assert huge.wait_unschedulable("taint")
    assert namespace.pod("pinned", node=nodes[0]).wait_unschedulable("taint")


def test_a_pods_node_is_equal_to_the_node(zones, nodes, namespace):
    (pod,) = namespace.pod("p", node=zones["a"][0]).wait_running()

    assert (pod.node != nodes[0], pod.node not in zones["a"]) == (False, False)
    assert (pod.node != nodes[1], pod.node not in zones["b"]) == (True, True)


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_pods_are_there_straight_after_creation(nodes, namespace, kind):
    assert len(namespace.apply(owner(kind, "web", 3 if kind == "Deployment" else None)).pods()) == 3


def test_no_pods_because_of_a_refusal_is_a_warning(namespace):
    web = namespace.apply([quota(0), owner("StatefulSet", "web", 2)])

    with pytest.warns(SchedWarning, match="web has no pod yet: exceeded quota: few"):
        assert web.pods() == []


@pytest.mark.parametrize(
    "form", [lambda web: web, lambda web: web._settled()], ids=["workload", "list"]
)
def test_a_spread_of_the_few_that_a_quota_let_in_fails(zones, namespace, form):
    web = namespace.apply([quota(2), owner("Deployment", "web", 30)])

    with pytest.raises(SpreadError, match="has 2 pods and wants 30: exceeded quota"):
        assert_spread(form(web))


def test_waiting_for_no_pod_warns_unless_a_count_says_so(namespace):
    idle = namespace.deployment("idle", replicas=0)

    with pytest.warns(SchedWarning, match="idle has no pod") as caught:
        assert idle.wait_running() == []
    assert caught[0].filename == __file__
    assert idle.wait_running(count=0) == []
    with pytest.raises(WaitTimeout, match="it has 0 pods running, not 2"):
        idle.wait_running(2)


def test_a_count_is_exact_and_leaves_out_only_what_has_no_room(nodes, namespace):
    web = namespace.apply(owner("Deployment", "web", 4, pods=pod_spec(requests={"cpu": "5"})))

    assert len(web.wait_running(count=3)) == 3
    for count in (2, 4):
        with pytest.raises(WaitTimeout, match=f"it has 3 pods running, not {count}"):
            web.wait_running(count, timeout=0)


def test_events_do_not_trail_a_wait(namespace):
    for index in range(10):
        namespace.pod(f"p{index}").wait_scheduled()

        assert sum(each["reason"] == "Scheduled" for each in namespace.events()) == index + 1


def test_a_version_is_compared_as_far_as_it_is_given():
    version = Version("1.34.3")

    assert (version <= "1.34", version >= "1.34", version > "1.34") == (True, True, False)
    assert (version <= "1.34.2", version < "1.35", version > (1, 9)) == (False, True, True)


def test_a_node_that_is_not_there_is_refused_at_once(namespace):
    with pytest.raises(ValueError, match=r"no node 'worker-9'. The cluster has: .*worker-2"):
        namespace.pod("lost", node="worker-9")


def test_a_threshold_that_looks_like_a_fraction_warns(descheduler):
    policy = Policy(LowNodeUtilization(thresholds={"cpu": 0.2}, target_thresholds={"cpu": 50}))

    with pytest.warns(SchedWarning, match=r"thresholds.cpu .* 0.2 means 0.2%. For 20%, write 20"):
        descheduler.run(policy)


@pytest.mark.parametrize("wait", ["wait_running", "wait_unschedulable", "wait_gated"])
def test_a_pod_that_a_replica_set_takes_for_its_own(namespace, wait):
    namespace.replica_set("web").wait_running()
    stray = namespace.pod("stray", labels={"app": "web"}, requests={"cpu": 99})
    stray.wait_gone()
    with pytest.raises(WaitTimeout, match="pod/stray was adopted by replicaset/web, whose"):
        getattr(stray, wait)()
