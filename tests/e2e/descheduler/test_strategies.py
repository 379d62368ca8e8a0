"""In each, one workload must go and another must stay."""

import pytest

from pytest_k8s_sched import HOSTNAME
from pytest_k8s_sched.descheduler import (
    HighNodeUtilization,
    LowNodeUtilization,
    PodLifeTime,
    Policy,
    RemoveFailedPods,
    RemovePodsHavingTooManyRestarts,
    RemovePodsViolatingInterPodAntiAffinity,
    RemovePodsViolatingNodeAffinity,
    RemovePodsViolatingNodeTaints,
)

from ..specs import (
    PREFERRED,
    REQUIRED,
    TAINT,
    WIDGET,
    counts,
    pod_affinity,
    rack_affinity,
    tolerate,
)


def restarts(pod):
    return sum(each["restartCount"] for each in pod.raw["status"].get("containerStatuses", ()))


def evicted(run):
    return sorted(eviction.workload for eviction in run.evictions)


@pytest.mark.proves("RemovePodsViolatingNodeTaints")
@pytest.mark.parametrize("effect", ["NoSchedule", "PreferNoSchedule"])
def test_pods_that_do_not_tolerate_a_new_taint_go(nodes, namespace, descheduler, effect):
    goes = namespace.replica_set("goes", placement={nodes[0]: 1})
    namespace.replica_set("stays", placement={nodes[0]: 1}, tolerations=tolerate())
    nodes[0].taint(f"{TAINT}=yes:{effect}")

    run = descheduler.run(Policy(RemovePodsViolatingNodeTaints(include_prefer_no_schedule=True)))

    assert evicted(run) == ["goes"]
    assert counts(goes, nodes)[0] == 0


@pytest.mark.proves("RemovePodsViolatingNodeTaints")
def test_an_excluded_taint_evicts_nothing(nodes, namespace, descheduler):
    for name, node in (("goes", nodes[0]), ("stays", nodes[1])):
        namespace.replica_set(name, placement={node: 1})
        node.taint(f"{TAINT}={name}:NoSchedule")

    run = descheduler.run(Policy(RemovePodsViolatingNodeTaints(excluded_taints=[f"{TAINT}=stays"])))

    assert evicted(run) == ["goes"]


@pytest.mark.proves("RemovePodsViolatingNodeAffinity")
@pytest.mark.parametrize("when", [REQUIRED, PREFERRED], ids=["required", "preferred"])
def test_pods_follow_their_node_affinity_after_a_relabel(
    balanced_nodes, racks, namespace, descheduler, when
):
    racks("a", "b", "c")
    goes = namespace.replica_set("goes", affinity=rack_affinity("a", when))
    namespace.replica_set("stays", affinity=rack_affinity("b", when)).wait_running()
    assert counts(goes, balanced_nodes) == [1, 0, 0]
    racks("c", "b", "a")

    run = descheduler.run(Policy(RemovePodsViolatingNodeAffinity(node_affinity_type=[when])))

    assert evicted(run) == ["goes"]
    assert counts(goes, balanced_nodes) == [0, 0, 1]


@pytest.mark.proves("RemovePodsViolatingInterPodAntiAffinity")
def test_a_pod_beside_one_that_it_shuns_goes(nodes, namespace, descheduler):
    shuns_noisy = pod_affinity("podAntiAffinity", "noisy", HOSTNAME)
    goes = namespace.replica_set("goes", placement={nodes[0]: 1}, affinity=shuns_noisy)
    namespace.replica_set("stays", placement={nodes[1]: 1}, affinity=shuns_noisy)
    namespace.replica_set("noisy", placement={nodes[0]: 1})

    run = descheduler.run(Policy(RemovePodsViolatingInterPodAntiAffinity()))

    assert evicted(run) == ["goes"]
    assert counts(goes, nodes)[0] == 0


@pytest.fixture
def ten_widgets(nodes):
    """Utilization is measured in a resource that only this test's pods use."""
    for node in nodes:
        node.add_resource(WIDGET, 10)
    return nodes


@pytest.mark.proves("LowNodeUtilization")
def test_an_overused_node_sheds_pods_down_to_the_target(ten_widgets, namespace, descheduler):
    namespace.replica_set("goes", placement={ten_widgets[0]: 4}, requests={WIDGET: 2})
    namespace.replica_set("stays", placement={ten_widgets[1]: 2}, requests={WIDGET: 2})

    strategy = LowNodeUtilization(thresholds={WIDGET: 20}, target_thresholds={WIDGET: 50})
    run = descheduler.run(Policy(strategy))

    assert evicted(run) == ["goes", "goes"]  # from 80% to 40%


@pytest.mark.proves("HighNodeUtilization")
def test_an_underused_node_is_emptied(ten_widgets, namespace, descheduler):
    namespace.replica_set("goes", placement={ten_widgets[0]: 1}, requests={WIDGET: 1})
    namespace.replica_set("stays", placement={ten_widgets[1]: 1}, requests={WIDGET: 5})

    run = descheduler.run(Policy(HighNodeUtilization(thresholds={WIDGET: 20})))

    assert evicted(run) == ["goes"]


@pytest.mark.proves("RemovePodsHavingTooManyRestarts")
def test_a_pod_that_keeps_restarting_goes(simulated, namespace, descheduler):
    def restarted(name, times):
        # A pod's /dev/shm outlasts its containers, so it can count their starts.
        script = f"echo >>/dev/shm/n; [ $(wc -l </dev/shm/n) -gt {times} ] && exec sleep 1d"
        workload = namespace.replica_set(name, command=["sh", "-c", script])
        if simulated and times:
            workload.wait_running()[0].crash(times)
        workload.wait_until(lambda pods: [restarts(pod) for pod in pods] == [times])

    threshold = 5 if simulated else 1  # a real kubelet waits 10 s before the second restart
    restarted("goes", threshold)
    restarted("stays", threshold - 1)

    strategy = RemovePodsHavingTooManyRestarts(pod_restart_threshold=threshold)
    run = descheduler.run(Policy(strategy))

    assert evicted(run) == ["goes"]


@pytest.mark.proves("RemoveFailedPods")
def test_a_failed_pod_is_cleared_away(simulated, namespace, descheduler):
    (failed,) = namespace.replica_set("goes").wait_running()
    (other,) = namespace.replica_set("stays").wait_running()
    if simulated:
        other.succeed()
        failed.fail()
    else:
        failed.patch({"spec": {"activeDeadlineSeconds": 1}})
        namespace.wait_for(f"pod/{failed.name}", lambda pod: pod["status"]["phase"] == "Failed")

    run = descheduler.run(Policy(RemoveFailedPods(min_pod_lifetime_seconds=0)))

    assert [eviction.pod for eviction in run.evictions] == [failed.name]


@pytest.mark.proves("PodLifeTime")
def test_a_selected_pod_goes_once_it_is_old_enough(nodes, namespace, descheduler):
    for name in ("goes", "stays"):
        namespace.replica_set(name, placement={nodes[0]: 1})
    # Ages count in whole seconds. This pod's eviction tells us that one has passed.
    second = tolerate(effect="NoExecute", tolerationSeconds=1)
    clock = namespace.pod("clock", node=nodes[1], tolerations=second)
    clock.wait_running()
    nodes[1].taint(f"{TAINT}=yes:NoExecute")
    clock.wait_gone()

    def older_than(seconds):
        selector = {"matchLabels": {"app": "goes"}}
        return Policy(PodLifeTime(max_pod_life_time_seconds=seconds, label_selector=selector))

    assert evicted(descheduler.run(older_than(3600))) == []
    assert evicted(descheduler.run(older_than(0))) == ["goes"]
