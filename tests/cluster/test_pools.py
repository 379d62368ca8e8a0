"""Fleets of unlike nodes, which come and go."""

import ssl
from contextlib import closing
from http.client import HTTPSConnection

import pytest
from support import node as node_spec

from pytest_k8s_sched import ZONE, ApiError, InputError
from pytest_k8s_sched._providers.embedded import node_specs
from pytest_k8s_sched._providers.embedded.pools import Pool

GPU = "nvidia.com/gpu"
gpus = pytest.mark.pool("gpu", 1, resources={GPU: 8}, taints=["gpu=true:NoSchedule"])
general = pytest.mark.pool("general", 2, cpu=4, pods=20, labels={"tier": "a"}, zones=list("abc"))


@gpus
@general
def test_pools_are_all_the_workers_and_grow_in_their_own_image(nodes):
    assert nodes == ["general-0", "general-1", "gpu-0"]
    assert nodes.pool("general") == nodes.where({"tier": "a"}) == nodes[:2]
    assert (nodes["gpu-0"].free(GPU), nodes[0].free("pods")) == (8, 20)

    (late,) = nodes.add(name="general", memory="1Gi")

    assert (late.name, late.zone, late.free("cpu")) == ("general-2", "c", 4)
    assert late.free("memory") == 1024**3
    assert "general-2" in nodes.pool("general")
    assert len({node.address for node in nodes}) == 4
    with pytest.raises(KeyError, match="The pools are: general, gpu"):
        nodes.pool("gpus")


def test_an_inner_scope_takes_back_the_nodes_that_came_and_went(cluster, nodes, namespace):
    bare = namespace.pod("bare", node=nodes[0])
    web = namespace.replica_set("web", placement={nodes[0]: 2})
    before = list(nodes)

    with cluster.scope() as inner:
        nodes.add(2)
        nodes[0].remove()
        assert nodes == inner.nodes() == [f"worker-{index}" for index in (1, 2, 3, 4)]
        assert all(pod.node in nodes for pod in web.wait_running())
        assert bare.pods() == []

    assert nodes == before
    assert bare.wait_running()[0].node == nodes[0]


@general
class TestInsideALastingCluster:
    @gpus
    def test_a_further_pool_comes_on_top(self, class_cluster, nodes):
        assert nodes == ["general-0", "general-1", "gpu-0"]

    def test_and_goes_with_its_test(self, class_cluster, nodes):
        assert nodes == ["general-0", "general-1"]
        assert len(class_cluster._scope.view.nodes()) == 3


def test_an_applied_node_keeps_its_capacity(nodes, namespace):
    namespace.apply(node_spec("big", cpu="64"))
    assert namespace.pod("p", requests={"cpu": 50}).wait_running()[0].node == "big"
    namespace.apply(node_spec("big", cpu="70"))
    assert nodes["big"].free("cpu") == 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"zone": ["a"]}, "did you mean 'zones'"),
        ({"zones": "abc"}, "zones must be a list"),
        ({"cpu": "4 cores"}, "not a quantity of cpu"),
        ({"memory": 0}, "memory must be above 0"),
        ({"pods": 1.5}, "whole number"),
        ({"resources": {"gpu": 1}}, "not an extended resource"),
        ({"labels": {"spot": True}}, "value of spot must be text"),
        ({"labels": {ZONE: "a"}, "zones": ["b"]}, "set for each node"),
        ({"taints": ["gpu"]}, "not a taint"),
        ({"max": 0}, "max must be a number from 1 to"),
        ({"min": 2, "max": 3}, "min must be a number from 0 to 1"),
        ({"max": "3"}, "max must be a number"),
    ],
)
def test_a_wrong_pool_is_refused(arguments, message):
    with pytest.raises(InputError, match=f"pool p: .*{message}"):
        Pool.of("p", 1, arguments)


def test_a_node_stands_for_a_pool_only_if_it_is_like_it():
    pool = Pool.of("p", 1, {"cpu": 4, "taints": ["a=b:NoSchedule"], "zones": ["a"]})
    (own,) = node_specs.pool_nodes(pool, 1, "1.34.3")
    own["status"]["allocatable"]["cpu"] = "3920m"
    plain = node_specs.node("plain", 2, "1.34.3")

    assert pool.lacks(own, "a") == []
    assert pool.lacks(plain, "a") == ["zone a", "cpu 4", "taint a=b:NoSchedule"]
    assert Pool.of("any", 1, {}).lacks(own, None) == ["no taint a=b:NoSchedule"]


@pytest.mark.parametrize(
    ("stumble", "way_out"),
    [
        (lambda _, ns: ns.pod("p", cpu="1"), "requests={'cpu': '1'}"),
        (lambda _, ns: ns.replica_set("r", strategy={}), "belongs to a DaemonSet or Deployment"),
        (lambda _, ns: ns.pod("p", devices=["gpu"]), "counts by class"),
        (lambda nodes, _: nodes[0].load(cpu="2"), "requests={'cpu': '2'}"),
        (lambda nodes, _: nodes[0].label("a=b"), "{'a': 'b'}"),
        (lambda nodes, _: nodes[3], r"workers\(4\)"),
        (lambda nodes, _: nodes[0].condition("DiskPresure"), "did you mean 'DiskPressure'"),
    ],
)
def test_a_stumble_names_the_way_out(nodes, namespace, stumble, way_out):
    with pytest.raises((TypeError, IndexError, InputError), match=way_out):
        stumble(nodes, namespace)


def test_devices_and_usage_go_with_their_scope(cluster, nodes, namespace):
    api, web = cluster._scope.api, namespace.deployment("web", placement={nodes[0]: 2})
    measured = "/apis/metrics.k8s.io/v1beta1/nodes/worker-0"
    web.wait_running()
    with cluster.scope():
        web.use(cpu="250m", memory="1Ki")
        with cluster.scope():
            web.use(cpu=1)
            assert api.get(measured)["usage"] == {"cpu": "2000m", "memory": "2048"}
        assert api.get(measured)["usage"]["cpu"] == "500m"
        if cluster.version >= "1.34":
            nodes[0].add_devices("gpu.example.com", 130)
            assert len(api.items("/apis/resource.k8s.io/v1/resourceslices")) == 2

    with pytest.raises(ApiError, match="not found"):
        api.get("/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io")
    if cluster.version >= "1.34":
        assert api.items("/apis/resource.k8s.io/v1/resourceslices") == []


def test_the_metrics_server_answers_only_the_api_server(cluster):
    server = cluster._scope.provider.metrics()
    trusting = ssl.create_default_context(cadata=server.authority.decode())
    with closing(HTTPSConnection("127.0.0.1", server.port, context=trusting, timeout=10)) as client:

        def ask():
            client.request("GET", "/apis/metrics.k8s.io/v1beta1/nodes")
            client.getresponse()

        with pytest.raises((ssl.SSLError, ConnectionError)):
            ask()
