import pytest
from kubernetes.client import CoreV1Api

from pytest_k8s_sched import ApiError

from ..specs import WIDGET, counts

proves_fit = pytest.mark.proves("NodeResourcesFit")


def overfill(nodes, namespace, resource):
    """Takes 70% of what is free on each node, and returns a pod that asks for 50%."""
    free = {node: node.free(resource) for node in nodes}
    fillers = [
        namespace.pod(f"filler-{index}", node=node, requests={resource: round(0.7 * room, 3)})
        for index, (node, room) in enumerate(free.items())
    ]
    for filler in fillers:
        filler.wait_running()
    return namespace.pod("one-more", requests={resource: round(0.5 * max(free.values()), 3)})


@proves_fit
@pytest.mark.parametrize("resource", ["cpu", "ephemeral-storage"])
def test_a_pod_that_fits_nowhere_stays_pending(nodes, namespace, resource):
    one_more = overfill(nodes, namespace, resource)

    assert one_more.wait_unschedulable(f"Insufficient {resource}")


@pytest.mark.proves("balance")
def test_balancing_fills_every_node(nodes):
    nodes.balance(0.6)

    assert all(used.cpu >= 0.59 <= used.memory for used in nodes.utilization().values())


def test_the_next_test_meets_no_balancing_pod(cluster, nodes, namespace):
    left = CoreV1Api(cluster.api).list_pod_for_all_namespaces(label_selector="app=balancing")

    assert left.items == []
    assert overfill(nodes, namespace, "cpu").wait_unschedulable("Insufficient cpu")


@proves_fit
@pytest.mark.workers(1)
def test_runtime_class_overhead_counts(nodes, namespace):
    nodes[0].add_resource(WIDGET, 1000)
    namespace.apply(f"""
        apiVersion: node.k8s.io/v1
        kind: RuntimeClass
        metadata: {{name: {namespace.name}}}
        handler: runc
        overhead: {{podFixed: {{{WIDGET}: "250"}}}}
    """)
    namespace.pod("filler", requests={WIDGET: 700}).wait_running()

    heavy = namespace.pod("heavy", requests={WIDGET: 200}, runtime_class_name=namespace.name)

    assert heavy.wait_unschedulable(f"Insufficient {WIDGET}")
    assert namespace.pod("control", requests={WIDGET: 200}).wait_scheduled()


@proves_fit
def test_pods_go_only_where_their_extended_resource_is(nodes, namespace):
    nodes[0].add_resource("nvidia.com/gpu", 2)
    nodes[1].add_resource("nvidia.com/gpu", 1)

    trainer = namespace.replica_set("trainer", 4, requests={"nvidia.com/gpu": 1})

    assert len(trainer.wait_unschedulable("Insufficient nvidia.com/gpu")) == 1
    trainer.scale(3)
    assert counts(trainer, nodes) == [2, 1, 0]


@pytest.fixture
def limited(namespace):
    namespace.apply("""
        apiVersion: v1
        kind: LimitRange
        metadata: {name: limits}
        spec:
          limits:
            - type: Container
              min: {cpu: 50m}
              defaultRequest: {cpu: 100m}
              default: {cpu: 200m}
              max: {cpu: 500m}
    """)
    return namespace


@pytest.mark.workers(1)
@pytest.mark.proves("apply")
def test_limit_range_defaults_are_applied_and_counted(nodes, limited):
    before = nodes[0].free("cpu")

    (pod,) = limited.pod("plain").wait_running()

    resources = pod.raw["spec"]["containers"][0]["resources"]
    assert resources == {"requests": {"cpu": "100m"}, "limits": {"cpu": "200m"}}
    assert before - nodes[0].free("cpu") == pytest.approx(0.1)


@pytest.mark.parametrize(("cpu", "bound"), [("10m", "minimum"), ("600m", "maximum")])
@pytest.mark.proves("apply")
def test_limit_range_refuses_pods_outside_it(limited, cpu, bound):
    with pytest.raises(ApiError, match=f"{bound} cpu usage"):
        limited.pod("outlier", requests={"cpu": cpu}, limits={"cpu": cpu})
