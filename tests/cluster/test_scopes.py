"""Scopes that nest."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.client import CoreV1Api, SchedulingV1Api
from kubernetes.config import new_client_from_config
from support import state

from pytest_k8s_sched import ZONE, SchedError


def labels(node):
    return node.raw["metadata"]["labels"]


def test_an_inner_scope_goes_back_to_the_outer_ones_values(cluster, nodes, namespace):
    nodes.label_zones("a", "b", "c")
    nodes[0].taint("k=outer:NoSchedule")
    nodes[1].load(cpu=0.25)
    web = namespace.deployment("web", 2)
    namespace.pod("bare").wait_running()
    web.wait_running()
    before = state(cluster._scope.api)

    with cluster.scope() as trial:
        trial.nodes().label_zones("x")
        nodes[0].taint("k=inner:NoSchedule")  # through an outer handle
        nodes[1].load(cpu=0.5)
        trial.nodes().balance()
        trial.priority_class("p", 1)
        inner = trial.namespace()
        inner.replica_set("api", 3).wait_running()
        namespace.deployment("guest", 2).wait_running()
        with trial.scope():
            nodes[2].cordon()
        assert not nodes[2].raw["spec"].get("unschedulable")
        assert labels(nodes[2])[ZONE] == "x"

    assert state(cluster._scope.api) == before
    with pytest.raises(SchedError, match="scope that has ended"):
        inner.pods()


def test_changes_to_outer_workloads_are_taken_back(cluster, nodes, namespace):
    web, bare = namespace.deployment("web", 2), namespace.pod("bare")
    gone = namespace.replica_set("gone", 2)
    home = bare.wait_running()[0].node

    with cluster.scope():
        web.scale(4)
        web.update(image="other", node_selector={"kubernetes.io/os": "linux"})
        web.wait_running()
        bare.pods()[0].patch({"metadata": {"labels": {"a": "b"}}})
        nodes[home].drain()
        gone.delete()

    specs = [pod.raw["spec"] for pod in web.wait_running()]
    assert [("nodeSelector" in s, s["containers"][0]["image"] == "other") for s in specs] == [
        (False, False)
    ] * 2
    assert [(p.node, p.raw["metadata"]["labels"]) for p in bare.wait_running()] == [
        (home, {"app": "bare"})
    ]
    assert len(gone.wait_running()) == 2


@pytest.mark.serial
@pytest.mark.parametrize("linger", [False, True])
def test_a_pod_that_no_kubelet_finishes_does_not_hold_up_a_scope(cluster, nodes, namespace, linger):
    web = namespace.deployment("web", placement={nodes[0]: 1}, linger=linger)
    (old,) = web.wait_running()
    if not linger:
        nodes[0].disconnect()

    with cluster.scope():
        web.delete()

    left = CoreV1Api(cluster.api).list_namespaced_pod(namespace.name).items
    assert old.name not in [pod.metadata.name for pod in left]


def test_an_outer_kubeconfig_is_compared_in_each_scope(cluster):
    api = SchedulingV1Api(new_client_from_config(str(cluster.kubeconfig)))
    api.create_priority_class({"metadata": {"name": "outer"}, "value": 1, "description": "old"})

    with cluster.scope():
        api.create_priority_class({"metadata": {"name": "inner"}, "value": 1})
        api.patch_priority_class("outer", {"description": "new"})

    left = {c.metadata.name: c.description for c in api.list_priority_class().items if c.value == 1}
    assert left == {"outer": "old"}


def test_a_failure_in_a_block_has_the_state_from_before_its_end(cluster):
    def fail():
        with cluster.scope() as trial:
            trial.nodes()[0].cordon()
            raise AssertionError

    with pytest.raises(AssertionError) as caught:
        fail()
    assert "worker-0: cordon" in caught.value.__notes__[0]


class TestLasting:
    @pytest.fixture(scope="class")
    @staticmethod
    def web(class_cluster):
        class_cluster.nodes().label_zones("a", "b", "c")
        return class_cluster.namespace().replica_set("web", 3)

    @pytest.mark.parametrize("turn", range(2))
    def test_each_test_finds_what_the_class_made_and_no_more(
        self, web, cluster, nodes, namespace, turn
    ):
        assert [labels(node)[ZONE] for node in nodes] == ["a", "b", "c"]
        assert (
            len(web.wait_running())
            == len(CoreV1Api(cluster.api).list_pod_for_all_namespaces().items)
            == 3
        )
        nodes.label_zones("x")
        namespace.pod("p").wait_running()

    def test_the_class_may_write_over_a_tests_value(self, class_cluster, nodes):
        nodes[0].label({"k": "test"})
        class_cluster.nodes()[0].label({"k": "class"})

    @pytest.mark.workers(2, cpu="2")
    def test_other_workers_come_on_top(self, web, nodes, namespace):
        assert [node.free("cpu") for node in nodes] == [2, 2]
        assert {p.node for p in namespace.replica_set("r", 4).wait_running()} == {
            n.name for n in nodes
        }
        assert len(web.created()) == 3

    @pytest.mark.scheduler({"profiles": [{"schedulerName": "other"}]})
    def test_another_scheduler_serves_one_test(self, web, namespace):
        assert namespace.pod("p").wait_running()[0].raw["spec"]["schedulerName"] == "other"

    def test_then_all_is_as_the_class_left_it(self, web, class_cluster, nodes, namespace):
        assert labels(nodes[0])["k"] == "class"
        assert len(CoreV1Api(class_cluster.api).list_node().items) == 4
        assert (
            namespace.pod("p").wait_running()[0].raw["spec"]["schedulerName"] == "default-scheduler"
        )

    @settings(max_examples=5)
    @given(closed=st.sets(st.integers(0, 2), max_size=2))
    def test_each_example_has_a_scope(self, class_cluster, closed):
        with class_cluster.scope() as trial:
            for index in closed:
                trial.nodes()[index].cordon()
            pods = trial.namespace().replica_set("spread", 6).wait_running()
            assert len({pod.node for pod in pods}) == 3 - len(closed)


def test_after_the_class_nothing_is_left(cluster, nodes):
    assert not {ZONE, "k"} & labels(nodes[0]).keys()
    assert CoreV1Api(cluster.api).list_pod_for_all_namespaces().items == []
