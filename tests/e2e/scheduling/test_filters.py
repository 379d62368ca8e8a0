import pytest

from pytest_k8s_sched import HOSTNAME, ZONE, WaitTimeout

from ..specs import RACK, TAINT, budget, counts, pod_affinity, rack_affinity, tolerate

DEMANDS = {
    "node_selector": lambda rack: {"node_selector": {RACK: rack}},
    "node_affinity": lambda rack: {"affinity": rack_affinity(rack)},
}


@pytest.mark.proves("NodeAffinity")
@pytest.mark.parametrize("demand", DEMANDS)
def test_a_pod_goes_to_the_node_that_it_demands(balanced_nodes, racks, namespace, demand):
    racks("a", "b", "c")
    balanced_nodes[1].load(cpu=0.3, memory=0.3)  # the scores say otherwise

    picky = namespace.pod("picky", **DEMANDS[demand]("b"))

    assert picky.wait_scheduled()[0].node == balanced_nodes[1].name


@pytest.mark.proves("NodeAffinity")
@pytest.mark.parametrize("demand", DEMANDS)
def test_a_demand_that_no_node_meets_is_unschedulable(namespace, demand):
    picky = namespace.pod("picky", **DEMANDS[demand]("nowhere"))

    assert picky.wait_unschedulable("didn't match Pod's node affinity/selector")


@pytest.mark.proves("TaintToleration")
@pytest.mark.workers(1)
def test_only_a_toleration_gets_past_a_taint(nodes, namespace):
    nodes[0].taint(f"{TAINT}=yes:NoSchedule")

    tolerant = namespace.pod("tolerant", tolerations=tolerate())
    plain = namespace.pod("plain")

    assert tolerant.wait_scheduled()[0].node == nodes[0].name
    assert plain.wait_unschedulable("taint")


@pytest.mark.proves("TaintToleration")
@pytest.mark.workers(1)
def test_removing_a_taint_lets_the_waiting_pod_in(nodes, namespace):
    nodes[0].taint(f"{TAINT}=yes:NoSchedule")
    plain = namespace.pod("plain")
    plain.wait_unschedulable("taint")

    nodes[0].untaint(TAINT)

    assert plain.wait_scheduled()[0].node == nodes[0].name


@pytest.mark.proves("uncordon")
def test_a_cordoned_node_is_avoided_until_it_is_uncordoned(
    cordoned_node, balanced_nodes, namespace
):
    web = namespace.replica_set("web", replicas=6)
    assert counts(web, balanced_nodes)[-1] == 0

    cordoned_node.uncordon()
    web.scale(9)

    assert counts(web, balanced_nodes)[-1] > 0


@pytest.mark.proves("drain")
def test_a_drain_moves_pods_within_their_budget(nodes, namespace):
    web = namespace.replica_set("web", placement={nodes[0]: 3})
    namespace.apply(budget("web", minAvailable=2))

    nodes[0].drain()

    assert counts(web, nodes)[0] == 0
    assert len(web.created()) == 6


@pytest.mark.proves("apply")
def test_a_drain_stops_at_an_exhausted_budget(nodes, namespace):
    web = namespace.replica_set("web", placement={nodes[0]: 2})
    namespace.apply(budget("web", minAvailable=2))

    with pytest.raises(WaitTimeout, match="poddisruptionbudget/web"):
        nodes[0].drain()

    assert counts(web, nodes) == [2, 0, 0]


@pytest.mark.proves("InterPodAffinity")
@pytest.mark.parametrize("key", [HOSTNAME, ZONE])
def test_required_pod_affinity_keeps_pods_together(three_zones, namespace, key):
    namespace.pod("cache", node=three_zones[0]).wait_running()
    three_zones[0].load(cpu=0.3, memory=0.3)

    web = namespace.replica_set("web", 3, affinity=pod_affinity("podAffinity", "cache", key))

    assert counts(web, three_zones) == [3, 0, 0]


@pytest.mark.proves("InterPodAffinity")
@pytest.mark.parametrize(("key", "domains"), [(HOSTNAME, 3), (ZONE, 2)])
def test_required_anti_affinity_leaves_the_surplus_pending(nodes, namespace, key, domains):
    if key == ZONE:
        nodes.label_zones("a", "b")

    web = namespace.replica_set("web", 4, affinity=pod_affinity("podAntiAffinity", "web", key))

    assert len(web.wait_unschedulable("anti-affinity")) == 4 - domains
    assert len({pod.node for pod in web.pods() if pod.node}) == domains


@pytest.mark.proves("SchedulingGates")
def test_a_pod_waits_for_its_last_scheduling_gate(namespace):
    gates = [{"name": "example.com/quota"}, {"name": "example.com/approval"}]
    gated = namespace.pod("gated", scheduling_gates=gates)

    for left in (gates[1:], []):
        namespace.pod(f"control-{len(left)}").wait_running()  # queued later, and placed
        (pod,) = gated.wait_unschedulable("SchedulingGated")
        pod.patch({"spec": {"schedulingGates": left}})

    assert gated.wait_running()


@pytest.mark.proves("VolumeBinding")
@pytest.mark.needs(since="1.30")  # the scheduler of 1.29.4 fails on the absent hosts
def test_a_local_volume_draws_the_pod_to_its_one_real_host(cluster, balanced_nodes, namespace):
    host = balanced_nodes[2]
    host.load(cpu=0.3, memory=0.3)
    hosts = ["absent-1", host.raw["metadata"]["labels"][HOSTNAME], "absent-2"]
    namespace.apply(f"""
        - apiVersion: v1
          kind: PersistentVolume
          metadata: {{name: {namespace.name}}}
          spec:
            capacity: {{storage: 1Mi}}
            accessModes: [ReadWriteOnce]
            storageClassName: {namespace.name}
            local: {{path: /tmp}}
            nodeAffinity:
              required:
                nodeSelectorTerms:
                  - matchExpressions: [{{key: {HOSTNAME}, operator: In, values: {hosts}}}]
        - apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {{name: data}}
          spec:
            accessModes: [ReadWriteOnce]
            resources: {{requests: {{storage: 1Mi}}}}
            storageClassName: {namespace.name}
    """)

    pod = namespace.pod(
        "db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    )

    assert pod.wait_scheduled()[0].node == host.name
