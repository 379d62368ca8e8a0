"""The embedded cluster's simulated clock."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from kubernetes.client import CoreV1Api
from kubernetes.watch import Watch
from support import node, owner, pod_spec

from pytest_k8s_sched import InputError, SchedError, WaitTimeout, assert_apart
from pytest_k8s_sched.descheduler import Policy, RemoveDuplicates

ONE_BY_ONE = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}


@pytest.fixture
def skipped(cluster):
    """Gives the seconds that the test has skipped so far."""
    view = cluster._scope.view
    start = view.clock.now
    return lambda: view.clock.now - start


def ready(workload):
    return sum(pod.ready for pod in workload.pods())


def age(pod):
    born = datetime.fromisoformat(pod.raw["metadata"]["creationTimestamp"])
    return time.time() - born.timestamp()


def first_container(workload):
    return workload.pods()[0].raw["status"]["containerStatuses"][0]


def test_a_pod_is_ready_after_its_time_and_no_sooner(cluster, namespace, skipped):
    web = namespace.deployment("web", 2, ready_after=300)
    web.wait_scheduled()
    cluster.wait_stable()
    assert ([pod.phase for pod in web.pods()], ready(web), skipped()) == (["Running"] * 2, 0, 0)

    cluster.advance(299.5)
    assert ready(web) == 0
    cluster.advance(0.5)
    assert ready(web) == 2


def test_a_wait_moves_the_clock_no_further_than_it_must(namespace, skipped):
    slow, quick = namespace.pod("slow", ready_after=600), namespace.pod("quick", ready_after=60)
    namespace.pod("at-once").wait_running()
    assert skipped() == 0

    quick.wait_running()

    assert (skipped(), ready(slow)) == (60, 0)
    namespace.wait_for("po/slow", lambda pod: pod["status"]["containerStatuses"][0]["ready"])
    assert skipped() == 600


def test_a_manifest_takes_its_time_from_its_probes(namespace, skipped):
    spec, check = pod_spec(), {"tcpSocket": {"port": 80}}
    spec["containers"][0] |= {
        "startupProbe": check | {"initialDelaySeconds": 100},
        "readinessProbe": check | {"initialDelaySeconds": 30, "successThreshold": 3},
    }

    namespace.apply(owner("Deployment", "web", 1, pods=spec)).wait_running()

    assert skipped() == 120


@pytest.mark.parametrize("builder", ["deployment", "stateful_set", "daemon_set"])
def test_a_rollout_waits_for_min_ready_seconds(nodes, cluster, namespace, skipped, builder):
    size = {} if builder == "daemon_set" else {"replicas": 3}
    strategy = {"strategy": ONE_BY_ONE} if builder == "deployment" else {}
    web = getattr(namespace, builder)(
        "web", ready_after=60, min_ready_seconds=40, **size, **strategy
    )
    web.wait_running()
    cluster.advance(40)
    start = skipped()

    with web.always(min_ready=2):
        web.restart()
        cluster.advance(90)
        assert len(web.created()) == 4
        web.wait_running()

    assert skipped() - start == 100 + 100 + 60


def test_an_assertion_sees_all_of_a_slow_stateful_set(nodes, namespace, skipped):
    db = namespace.stateful_set("db", 3, ready_after=60, requests={"cpu": 5})
    assert len(db.pods()) == 1

    assert_apart(db)

    assert skipped() == 120
    db.scale(4)
    assert [pod.name for pod in db.wait_unschedulable()] == ["db-3"]


def test_real_time_serves_a_client_that_does_not_move_the_clock(cluster, namespace, skipped):
    namespace.pod("p", ready_after=1)

    for event in Watch().stream(CoreV1Api(cluster.api).list_namespaced_pod, namespace.name):
        if any(each.ready for each in event["object"].status.container_statuses or ()):
            break

    assert skipped() == 0


def test_a_pod_that_is_never_ready_fails_a_wait_at_once(namespace, skipped):
    with pytest.raises(WaitTimeout, match=r"Gave up.*not ready"):
        namespace.deployment("web", ready_after=math.inf).wait_running()
    assert skipped() == 0


def test_a_stalled_rollout_passes_its_progress_deadline(cluster, namespace):
    namespace.deployment("web", ready_after=math.inf, progress_deadline_seconds=600)

    def reasons():
        return [each["reason"] for each in namespace.wait_for("deploy/web")["status"]["conditions"]]

    cluster.advance(500)
    assert "ProgressDeadlineExceeded" not in reasons()
    cluster.advance(110)
    assert "ProgressDeadlineExceeded" in reasons()


def test_set_ready_holds_until_it_is_changed_or_its_scope_ends(cluster, namespace, skipped):
    web = namespace.deployment("web", ready_after=300)
    (pod,) = web.pods()
    pod.set_ready(True)
    assert (ready(web), skipped()) == (1, 0)

    with cluster.scope():
        pod.set_ready(False)
        cluster.advance(3600)
        assert ready(web) == 0

    assert ready(web) == 1


def test_a_crash_loop_restarts_as_time_passes(cluster, namespace):
    web = namespace.deployment("web")
    (pod,) = web.wait_running()

    pod.crash_loop()

    status = first_container(web)
    assert (status["state"]["waiting"]["reason"], status["restartCount"]) == ("CrashLoopBackOff", 1)
    cluster.advance(10 + 20 + 40)
    assert (first_container(web)["restartCount"], ready(web)) == (4, 0)
    pod.set_ready(True)
    assert ("running" in first_container(web)["state"], ready(web)) == (True, 1)


def test_a_crash_costs_the_time_that_a_start_takes(namespace, skipped):
    quick, slow = namespace.pod("quick"), namespace.pod("slow", ready_after=30)
    pods = [*quick.wait_running(), *slow.wait_running()]

    with quick.always(0) as record:
        for pod in pods:
            pod.crash(5)

    assert (record.min_ready, ready(quick), ready(slow)) == (0, 1, 0)
    slow.wait_running()
    assert (skipped(), first_container(slow)["restartCount"]) == (60, 5)


def test_a_toleration_counts_from_the_later_of_taint_and_binding(cluster, nodes, namespace):
    minute = [{"key": "a", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}]
    namespace.pod("early", node=nodes[0], tolerations=minute)
    nodes[0].taint("a:NoExecute")
    cluster.advance(50)
    nodes[0].untaint("a")
    nodes[0].taint("a:NoExecute")
    cluster.advance(30)
    namespace.pod("late", node=nodes[0], tolerations=minute)

    for seconds, left in [(29, ["early", "late"]), (1, ["late"]), (29, ["late"]), (1, [])]:
        cluster.advance(seconds)
        assert [pod.name for pod in namespace.pods()] == left


def test_a_jobs_back_off_doubles(cluster, namespace):
    job = namespace.job("job")
    for failures, back_off in [(1, 10), (2, 20)]:
        job.wait_running()[0].fail()
        cluster.advance(back_off - 1)
        assert len(job.created()) == failures
        cluster.advance(1)
        assert len(job.created()) == failures + 1


def test_deadlines_end_jobs_and_pods(cluster, namespace):
    namespace.job("job", active_deadline_seconds=600, ttl_seconds_after_finished=600).wait_running()
    pod = namespace.pod("p", active_deadline_seconds=300)

    cluster.advance(299)
    assert [each.phase for each in namespace.pods()] == ["Running"] * 2
    cluster.advance(400)

    assert pod.pods()[0].raw["status"]["reason"] == "DeadlineExceeded"
    conditions = namespace.wait_for("job/job", timeout=0)["status"]["conditions"]
    assert conditions[-1]["reason"] == "DeadlineExceeded"
    cluster.advance(600)
    with pytest.raises(WaitTimeout, match="there is none"):
        namespace.wait_for("job/job", timeout=0)


def test_a_pod_lingers_for_its_grace_period(cluster, namespace):
    (pod,) = namespace.pod("p", linger=True, termination_grace_period_seconds=90).wait_running()
    pod.delete()

    for seconds, left in [(89, 1), (1, 0)]:
        cluster.advance(seconds)
        assert len(namespace.pods()) == left


def test_a_disconnect_runs_on_the_same_clock(cluster, nodes, namespace, skipped):
    web = namespace.deployment("web", placement={nodes[0]: 1}, ready_after=100)
    web.wait_running()

    nodes[0].disconnect(seconds=10)
    assert ready(web) == 1
    cluster.advance(100)
    assert (ready(web), namespace.evictions()) == (0, [])
    nodes[0].disconnect(seconds=400)

    assert (skipped(), ready(web)) == (500, 0)
    assert [each.reason for each in namespace.evictions()] == ["taint"]
    cluster.advance(50)
    assert ready(web) == 1


def test_a_scope_gives_outer_pods_their_age_back(cluster, namespace):
    web = namespace.apply(manifest := owner("Deployment", "web", 1, minReadySeconds=5))
    with cluster.scope() as inner:
        inner.advance(86400)
        assert 86400 <= age(web.pods()[0]) < 86400 + 600
    assert 0 <= age(web.pods()[0]) < 600

    del manifest["spec"]["minReadySeconds"]  # only its managedFields say that this is ours to drop
    namespace.apply(manifest)
    assert "minReadySeconds" not in namespace.wait_for("deploy/web")["spec"]


def test_converge_waits_for_a_pdb_to_open(nodes, namespace, descheduler, skipped):
    web = namespace.deployment("web", placement={nodes[0]: 3}, ready_after=60)
    web.wait_running()
    namespace.disruption_budget(web, max_unavailable=1)

    with web.always(min_ready=2):
        descheduler.converge(Policy(RemoveDuplicates()))

    assert (len(namespace.evictions()), skipped()) == (2, 120)


def test_a_twins_pods_are_ready_at_once(twin):
    spec = pod_spec()
    spec["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": 80}, "initialDelaySeconds": 90}
    twin.load([node("one"), owner("Deployment", "web", 1, "shop", spec)])

    assert [pod.ready for pod in twin.namespace("shop").pods()] == [True]


def test_wrong_arguments_are_refused(cluster, namespace):
    for seconds in (-1, math.inf, math.nan):
        with pytest.raises(InputError, match="from 0 up to ten years"):
            cluster.advance(seconds)
    with pytest.raises(TypeError, match="seconds"):
        cluster.advance("10m")
    with pytest.raises(TypeError, match="seconds"):
        namespace.pod("p", ready_after="10m")
    with pytest.raises(SchedError, match="restartPolicy Never"):
        namespace.job("job").wait_running()[0].crash_loop()


def test_two_threads_share_the_clock(nodes, namespace, skipped):
    web = namespace.replica_set("web", placement={nodes[0]: 2, nodes[1]: 2}, ready_after=60)
    web.wait_running()
    namespace.disruption_budget(web, max_unavailable=1)
    nodes[0].cordon()
    nodes[1].cordon()

    with web.always(min_ready=3), ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: node.drain(), nodes[:2]))

    assert {pod.node for pod in web.wait_running()} == {nodes[2]}
    assert skipped() == 60 + 4 * 60
