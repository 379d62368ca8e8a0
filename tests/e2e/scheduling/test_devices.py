"""Dynamic Resource Allocation."""

import pytest

pytestmark = pytest.mark.needs("simulated nodes", since="1.34")
DRIVER = "gpu.example.com"
proves_allocation = pytest.mark.proves("DynamicResources")


def resource(kind, name, spec):
    metadata = {"name": name}
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata, "spec": spec}


def claim(name, **request):
    requests = [{"name": "gpu", "exactly": {"deviceClassName": DRIVER, **request}}]
    return resource("ResourceClaim", name, {"devices": {"requests": requests}})


def using(name):
    return [{"name": "gpu", "resourceClaimName": name}]


@proves_allocation
def test_devices_run_out(nodes, namespace):
    nodes[0].add_devices(DRIVER, 4)
    nodes[1].add_devices(DRIVER, 3)

    train = namespace.replica_set("train", 4, devices={DRIVER: 2})

    assert len(train.wait_unschedulable("cannot allocate all claims")) == 1
    assert sorted(pod.node for pod in train.pods() if pod.node) == [nodes[0], nodes[0], nodes[1]]


@proves_allocation
def test_pods_that_share_a_claim_share_its_device_and_node(nodes, namespace):
    for node in nodes:
        node.add_devices(DRIVER, 1)
    namespace.apply(claim("shared"))

    pods = namespace.replica_set("serve", 4, resource_claims=using("shared")).wait_running()

    assert len({pod.node for pod in pods}) == 1


@proves_allocation
def test_a_device_is_picked_by_its_attributes(nodes, namespace):
    for node, memory in zip(nodes, (16, 80, 24), strict=True):
        node.add_devices(DRIVER, 1, {"gigabytes": memory})
    large = [{"cel": {"expression": f'device.attributes["{DRIVER}"].gigabytes >= 40'}}]
    namespace.apply([claim(name, selectors=large) for name in ("first", "second")])

    assert namespace.pod("first", resource_claims=using("first")).wait_running()[0].node == nodes[1]
    namespace.pod("second", resource_claims=using("second")).wait_unschedulable("cannot allocate")


@pytest.mark.proves("DRAExtendedResource")
@pytest.mark.feature_gates(DRAExtendedResource=True)
def test_devices_serve_an_extended_resource_behind_a_gate(nodes, namespace):
    nodes[2].add_devices(DRIVER, 1)
    namespace.apply(resource("DeviceClass", "plain", {"extendedResourceName": "example.com/gpu"}))

    legacy = namespace.pod("legacy", requests={"example.com/gpu": 1})

    assert legacy.wait_running()[0].node == nodes[2]
