"""The builders and verbs of everyday tests."""

import subprocess
import sys
import threading

import pytest
from kubernetes.client import PolicyV1Api
from support import node as node_spec

from pytest_k8s_sched import (
    DrainBlocked,
    InputError,
    SchedError,
    SchedWarning,
    WaitTimeout,
    assert_on,
    assert_spread,
)
from pytest_k8s_sched._objects import timestamp


def test_each_builder_makes_its_kind_with_its_own_fields(nodes, namespace):
    surge = {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
    web = namespace.deployment("web", placement={nodes[0]: 2}, strategy=surge)
    db = namespace.stateful_set("db", 2, strategy={"type": "OnDelete"})
    agent = namespace.daemon_set("agent")
    work = namespace.job("work", parallelism=2, active_deadline_seconds=900)

    assert len(web.wait_running(2)) == len(work.wait_running(2)) == 2
    assert [pod.name for pod in db.wait_running()] == ["db-0", "db-1"]
    assert sorted(pod.node for pod in agent.wait_running()) == list(nodes)
    assert namespace.wait_for("deploy/web")["spec"]["strategy"] == surge | {"type": "RollingUpdate"}
    assert namespace.wait_for("sts/db")["spec"]["updateStrategy"]["type"] == "OnDelete"
    assert namespace.wait_for("job/work")["spec"]["activeDeadlineSeconds"] == 900
    web.update(strategy={"type": "Recreate"})
    assert namespace.wait_for("deploy/web")["spec"]["strategy"] == {"type": "Recreate"}


def test_mypy_catches_a_misspelt_argument(tmp_path):
    (file := tmp_path / "user.py").write_text(
        "from pytest_k8s_sched import Namespace, Node\n"
        "def test(namespace: Namespace, node: Node) -> None:\n"
        "    namespace.deployment('a', 2, requests={'cpu': 1}, node=node, tolerations=['k:NoExecute'])\n"
        "    namespace.deployment('b', requets={'cpu': 1})\n"
        "    namespace.pod('c', strategy={})\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", file]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout

    errors = [line for line in output.splitlines() if ": error: " in line]
    assert [line.split(":")[1] for line in errors] == ["4", "5"], output
    assert 'did you mean "requests"' in errors[0]


def test_a_toleration_is_written_like_its_taint(nodes, namespace):
    nodes[0].taint("gpu=a100:NoSchedule")

    def pod(name, tolerations):
        return namespace.pod(name, node=nodes[0], tolerations=tolerations)

    assert_on([pod("same", ["gpu=a100:NoSchedule"]), pod("any", "gpu:NoSchedule")], nodes[0])
    assert pod("other", ["gpu=h100:NoSchedule"]).wait_unschedulable("taint")
    with pytest.raises(InputError, match="key=value:Effect"):
        pod("bad", ["gpu"])


def test_a_daemon_set_that_is_rolled_back_is_current(nodes, namespace):
    agent = namespace.daemon_set("agent")
    first = set(agent.wait_running())
    agent.update(requests={"cpu": 99})
    agent.wait_unschedulable()

    agent.update(requests=None)

    assert len(first & set(agent.wait_running(3))) == 2


def test_evict_heeds_a_pdb_and_delete_does_not(namespace):
    web = namespace.deployment("web", 2, linger=True)
    first, second = web.wait_running()
    name = namespace.disruption_budget(web, min_available=2)

    assert not first.evict()
    second.delete()

    assert {(pod.terminating, pod.phase) for pod in web.pods() if pod == second} == {
        (True, "Running")
    }
    assert namespace.evictions() == []
    web.scale(3)
    assert first.evict()
    assert [(each.pod, each.node, each.reason) for each in namespace.evictions()] == [
        (first.name, first.node, "eviction")
    ]
    assert namespace.wait_for(f"pdb/{name}")["status"]["currentHealthy"] == 3


def test_a_gone_pod_is_not_taken_for_its_namesake(namespace):
    db = namespace.stateful_set("db")
    (old,) = db.wait_running()
    old.delete()
    (new,) = db.wait_running()

    old.delete()
    with pytest.raises(SchedError, match="db-0 is gone"):
        old.evict()

    assert db.pods() == [new]


def test_a_pdb_needs_one_limit_and_one_workload(namespace):
    web = namespace.deployment("web")
    with pytest.raises(InputError, match="one of min_available and max_unavailable"):
        namespace.disruption_budget(web)
    with pytest.raises(InputError, match="needs one controller or pod"):
        namespace.disruption_budget(
            namespace.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"), 1
        )


def test_a_drain_that_is_blocked_for_good_says_so(nodes, namespace):
    web = namespace.deployment("web", placement={nodes[0]: 1})
    namespace.disruption_budget(web, max_unavailable=0)

    with pytest.raises(DrainBlocked, match=r"Gave up.*poddisruptionbudget/web will not let"):
        nodes[0].drain(timeout=60)


@pytest.mark.parametrize("helps", [True, False])
def test_a_drain_waits_for_the_tests_own_thread(cluster, nodes, namespace, helps):
    web = namespace.deployment("web", placement={nodes[0]: 1})
    namespace.disruption_budget(web, min_available=1)
    view, blocked, done = cluster._scope.view, threading.Event(), threading.Event()
    has_company = view.has_company

    def helper():
        blocked.wait()
        if helps:
            web.scale(2)
        done.wait()

    view.has_company = lambda: blocked.set() or has_company()  # asked once the drain is refused
    (thread := threading.Thread(target=helper)).start()
    try:
        if helps:
            nodes[0].drain(timeout=60)
        else:
            with pytest.raises(DrainBlocked, match=r"^Waited 1 s.*will not let"):
                nodes[0].drain(timeout=1)
    finally:
        blocked.set()
        done.set()
        thread.join()

    assert (nodes[0] in [pod.node for pod in web.pods()]) != helps


def test_a_drain_heeds_the_last_act_of_a_thread_that_has_ended(cluster, nodes, namespace):
    web = namespace.deployment("web", placement={nodes[0]: 1})
    namespace.disruption_budget(web, min_available=1)
    scope, asked = cluster._scope, []
    owner = namespace.wait_for("deploy/web")

    def has_company():
        """The thread scales and ends just before the drain looks for it, and no watch has told."""
        if not asked:
            asked.append(scope.write.patch(owner, {"spec": {"replicas": 2}}))
        return False

    scope.view.has_company = has_company
    nodes[0].drain(timeout=60)

    assert nodes[0] not in [pod.node for pod in web.wait_running(2)]


def test_always_counts_a_pod_only_while_it_belongs_to_the_workload(namespace):
    (spare,) = namespace.pod("spare").wait_running()
    web = namespace.replica_set("web", 2)
    first, second = web.wait_running()

    with web.always(min_ready=2):
        web.scale(3)
        web.wait_running()
        first.patch({"metadata": {"labels": {"app": "quarantined"}}})
    web.wait_running(3)
    with web.always(min_ready=0) as record:
        second.set_ready(False)
        spare.patch({"metadata": {"labels": second.raw["metadata"]["labels"]}})

    assert spare in web.pods()
    assert record.min_ready == 2


def test_applying_an_existing_node_changes_it_for_the_scope(cluster, nodes, namespace):
    taint = {"key": "a", "effect": "NoSchedule"}
    with cluster.scope():
        namespace.apply(node_spec(nodes[0].name, {"disk": "ssd"}, [taint], cpu="2"))

        assert nodes.where({"disk": "ssd"}) == [nodes[0]]
        assert (nodes[0].raw["spec"]["taints"], nodes[0].free("cpu")) == ([taint], 2)

    assert (len(nodes), nodes.where({"disk": "ssd"}), nodes[0].free("cpu")) == (3, [], 8)


def test_wait_for_takes_a_missing_key_as_not_yet(namespace):
    namespace.deployment("web", 2)

    assert namespace.wait_for("deploy/web", lambda web: web["status"]["readyReplicas"] == 2)
    with pytest.raises(WaitTimeout, match=r"deployment/web gives KeyError\('redy'\)"):
        namespace.wait_for("deploy/web", lambda web: web["status"]["redy"], timeout=0)


def test_a_number_of_seconds_is_not_taken_for_a_count(namespace):
    web = namespace.deployment("web", 2)
    with pytest.raises(WaitTimeout, match=r"Gave up.*it has 2 pods running, not 30"):
        web.wait_running(30)
    with pytest.raises(InputError, match="write timeout="):
        web.wait_scheduled(2.5)


def test_a_spread_that_cannot_fail_warns(zones, namespace):
    web = namespace.deployment("web", 2)

    with pytest.warns(SchedWarning, match="2 pods cannot have a skew above 2") as caught:
        assert_spread(web)
    assert caught[0].filename == __file__


def test_a_pdb_that_mistakes_a_successor_for_its_victim_is_corrected(cluster, namespace):
    db = namespace.stateful_set("db", 2)
    name = namespace.disruption_budget(db, max_unavailable=1)
    evicted = {"status": {"disruptedPods": {"db-0": timestamp()}, "disruptionsAllowed": 0}}
    PolicyV1Api(cluster.api).patch_namespaced_pod_disruption_budget_status(
        name, namespace.name, evicted
    )
    namespace.wait_for(f"pdb/{name}", lambda pdb: pdb["status"]["currentHealthy"] == 1)

    assert db.pods()[1].evict()
