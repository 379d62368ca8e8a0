import pytest
from e2e.specs import budget, counts, spread
from support import owner, pod, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE, ApiError, SchedError, WaitTimeout

CLAIMS = [
    {
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
]


def test_the_cluster_looks_like_kind(cluster, nodes, namespace):
    (running,) = namespace.pod("p", init_containers=[{"name": "init"}]).wait_running()
    status = running.raw["status"]

    assert [node.name for node in nodes] == ["worker-0", "worker-1", "worker-2"]
    assert cluster.explain(running).rejected["control-plane"].startswith("untolerated taint")
    assert status["hostIP"] == nodes[running.node].address
    assert status["podIP"]
    assert status["startTime"]
    assert status["initContainerStatuses"][0]["state"]["terminated"]["exitCode"] == 0
    assert "1.9" < cluster.version < (2, 0)


@pytest.mark.workers(2, cpu="2", memory="1Gi")
def test_the_marker_sizes_the_workers(nodes):
    assert [(node.free("cpu"), node.free("memory")) for node in nodes] == [(2, 1024**3)] * 2


@pytest.fixture
def late_load(nodes):
    nodes[0].load(cpu=0.25)


def test_balanced_nodes_comes_after_the_other_fixtures(balanced_nodes, late_load, cordoned_node):
    assert [used.cpu for used in balanced_nodes.utilization().values()] == [0.25, 0.25, 0]


def test_misspelt_fields_are_errors(namespace):
    with pytest.raises(TypeError, match="did you mean 'node_selector'"):
        namespace.pod("p", node_selectr={})
    with pytest.raises(ApiError, match=r"unknown field.*operater"):
        namespace.replica_set("p", tolerations=[{"key": "k", "operater": "Exists"}])


def test_other_slips_are_named(nodes, namespace):
    with pytest.raises(TypeError, match="did you mean 'replicas'"):
        namespace.deployment("p", replica=3)
    with pytest.raises(TypeError, match="timeout is a number of seconds, not '5s'"):
        namespace.pod("p").wait_running(timeout="5s")
    with pytest.raises(SchedError, match="did you mean 'cpu'"):
        nodes[0].free("cpus")
    assert nodes[0].free("example.com/absent") == 0


def test_a_failed_job_is_not_running(namespace):
    job = owner("Job", "once", pods=pod_spec(restartPolicy="Never"), backoffLimit=0)
    del job["spec"]["selector"]
    once = namespace.apply(job | {"apiVersion": "batch/v1"})

    once.wait_running()[0].fail()

    with pytest.raises(WaitTimeout, match=r"job/once has failed \(BackoffLimitExceeded"):
        once.wait_running()


def test_names_stay_text_in_paths(nodes, namespace):
    with pytest.raises(ApiError, match="Invalid value"):
        namespace.pod("../../nodes/worker-0?x=")
    with pytest.raises(ApiError, match="Invalid value"):
        nodes[0].label({"a": "b,c=d"})


@pytest.mark.parametrize("kind", ["deployment", "replica_set", "replication_controller"])
def test_placement_is_exact_and_leaves_the_template_free(nodes, namespace, kind):
    web = getattr(namespace, kind)("web", placement={nodes[0]: 3, "worker-1": 1})
    assert counts(web, nodes) == [3, 1, 0]
    assert len(web.created()) == 4

    web.restart()

    assert max(counts(web, nodes)) == 2
    assert len(web.created()) == 8


def test_an_update_is_awaited_to_its_end(namespace):
    web = namespace.deployment("web", 3, requests={"cpu": "1"})
    old = web.wait_running()

    web.update(image="other", requests={"cpu": "2"})

    new = web.wait_running()
    assert {p.raw["spec"]["containers"][0]["image"] for p in new} == {"other"}
    assert len(new) == 3
    assert web.pods() == new
    assert not set(old) & set(new)


def test_a_stuck_rollout_is_unschedulable_and_keeps_its_old_pods(namespace):
    web = namespace.deployment("web", 4)
    web.wait_running()
    web.update(node_selector={"no": "where"})

    assert len(web.wait_unschedulable("affinity")) == 2
    assert sum(bool(pod.node) for pod in web.pods()) == 3


def test_an_old_verdict_does_not_count(nodes, namespace):
    web = namespace.replica_set("web", 2, node_selector={"k": "v"}, requests={"cpu": "5"})
    assert len(web.wait_unschedulable("affinity")) == 2

    nodes[0].label({"k": "v"})

    assert len(web.wait_unschedulable("Insufficient cpu")) == 1
    assert len(web.created()) == 2
    assert not [e for e in namespace.events() if "probe" in e["regarding"]["name"]]


def test_time_outs_say_what_they_saw(namespace):
    huge = namespace.pod("huge", requests={"cpu": "99"})
    huge.wait_unschedulable()
    with pytest.raises(WaitTimeout, match=r"huge to be running.*3 Insufficient cpu"):
        huge.wait_running(timeout=0)
    with pytest.raises(WaitTimeout, match=r"'taints galore'.*Insufficient cpu"):
        huge.wait_unschedulable("taints galore", timeout=0)


def test_a_wait_that_cannot_end_gives_up_at_once(namespace):
    doomed = namespace.pod("doomed")
    doomed.wait_running()[0].fail()
    with pytest.raises(WaitTimeout, match=r"Gave up.*Failed"):
        doomed.wait_running()
    doomed.delete()
    with pytest.raises(WaitTimeout, match="pod/doomed was deleted"):
        doomed.wait_running()


def test_apply_takes_any_kinds_and_returns_all_their_pods(nodes, namespace):
    job = owner("Job", "once", pods=pod_spec(restartPolicy="Never")) | {"apiVersion": "batch/v1"}
    del job["spec"]["selector"]
    objects = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}},
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "shop"}},
        owner("Deployment", "web", 2, "shop", pod_spec(serviceAccountName="absent")),
        owner("DaemonSet", "agent"),
        pod("bare"),
        job,
    ]

    assert len(namespace.apply(objects).wait_running()) == 2 + 3 + 1 + 1
    once = namespace.workload("job/once")
    once.pods()[0].succeed()
    assert len(once.wait_succeeded()) == 1
    assert len(namespace.apply(owner("Deployment", "web", 3)).wait_running()) == 3
    with pytest.raises(SchedError, match=r"no workload 'deploy/wbe'.*deployment/web"):
        namespace.workload("deploy/wbe")


def test_apply_takes_a_definition_and_its_objects(namespace):
    applied = namespace.apply("""
        - {apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}}
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: gadgets.example.com}
          spec:
            group: example.com
            scope: Namespaced
            names: {kind: Gadget, plural: gadgets}
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    """)
    assert applied.wait_running(count=0) == []
    with pytest.raises(SchedError, match="<text>:1: the cluster serves no Widget"):
        namespace.apply("{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")


def test_a_volume_ties_its_pod_to_a_failed_zone(zones, nodes, namespace):
    db = namespace.apply(owner("StatefulSet", "db", 2, volumeClaimTemplates=CLAIMS))
    home = nodes[db.wait_running()[1].node]

    home.fail()
    assert [pod.name for pod in db.wait_unschedulable("olume")] == ["db-1"]
    home.recover()

    assert db.wait_running()[1].node == home.name


def test_a_failed_node_loses_its_pods_and_takes_no_others(nodes, namespace):
    tolerant = [{"operator": "Exists"}]
    web = namespace.replica_set("web", placement={nodes[0]: 2}, tolerations=tolerant)
    nodes[0].fail()
    assert counts(web, nodes)[0] == 0


def test_a_drain_spares_daemons_and_stops_when_replacements_cannot_start(nodes, namespace):
    agent = namespace.apply(owner("DaemonSet", "agent"))
    hard = spread(HOSTNAME, {"app": "web"})
    web = namespace.replica_set("web", placement={nodes[0]: 4}, topology_spread_constraints=hard)
    namespace.apply(budget("web", maxUnavailable=1))
    agent.wait_running()

    with pytest.raises(WaitTimeout, match="poddisruptionbudget/web will not let"):
        nodes[0].drain()

    assert len(web.wait_unschedulable()) == 1
    assert len(agent.created()) == 3


@pytest.mark.scheduler({"profiles": [{"schedulerName": "only-one"}]})
def test_pods_use_the_schedulers_only_profile(balanced_nodes, namespace):
    balanced_nodes[0].label({ZONE: "a"})
    assert namespace.pod("p").wait_running()[0].raw["spec"]["schedulerName"] == "only-one"


def test_logs_skip_on_simulated_nodes(namespace):
    with pytest.raises(pytest.skip.Exception, match="needs a real kubelet"):
        namespace.pod("p").wait_running()[0].logs()
