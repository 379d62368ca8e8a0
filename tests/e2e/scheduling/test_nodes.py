"""Nodes that come, fall silent or are under pressure, and pods that take their time to go."""

import pytest

from ..specs import RACK, TAINT, WIDGET, counts, tolerate

DATABASE = """
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: db
          image: registry.k8s.io/pause:3.10
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
"""
AUTOSCALER = """
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 6
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}
"""


@pytest.mark.proves("DefaultPreemption")
@pytest.mark.workers(1)
@pytest.mark.needs("simulated nodes")
def test_a_nomination_is_lost_to_a_higher_pod(cluster, nodes, namespace):
    def pod(name, priority, **arguments):
        rank = cluster.priority_class(name, priority)
        return namespace.pod(name, priority_class_name=rank, requests={WIDGET: 1}, **arguments)

    nodes[0].add_resource(WIDGET, 1)
    (victim,) = pod("low", 1, linger=True).wait_running()
    middle = pod("middle", 10)
    middle.wait_until(lambda pods: pods[0].nominated_node == nodes[0])

    high = pod("high", 100)
    high.wait_until(lambda pods: pods[0].nominated_node == nodes[0])
    # From 1.35, a preemptor whose victims are all terminating already leaves other nominations be.
    if cluster.version < "1.35":
        middle.wait_until(lambda pods: not pods[0].nominated_node)
    victim.finish_terminating()

    assert high.wait_running()[0].node == nodes[0]
    middle.wait_until(lambda pods: not pods[0].nominated_node)
    middle.wait_unschedulable(f"Insufficient {WIDGET}")


@pytest.mark.proves("TaintToleration")
@pytest.mark.pool("general", 2, zones=["a", "b"])
@pytest.mark.pool(
    "batch", 1, labels={RACK: "batch"}, resources={WIDGET: 2}, taints=[f"{TAINT}=batch:NoSchedule"]
)
def test_a_tainted_pool_takes_only_the_pods_that_are_meant_for_it(nodes, namespace):
    demands = {"node_selector": {RACK: "batch"}, "requests": {WIDGET: 1}}

    stranger = namespace.pod("stranger", **demands)
    jobs = namespace.replica_set("jobs", 2, tolerations=tolerate(), **demands)

    stranger.wait_unschedulable("untolerated taint")
    assert counts(jobs, [*nodes.pool("general"), *nodes.pool("batch")]) == [0, 0, 2]
    assert stranger.pods()[0].node is None


@pytest.mark.proves("NodeResourcesFit")
@pytest.mark.pool("general", 2, cpu="4", zones=["a", "b"])
@pytest.mark.pool("gpu", 1, resources={"nvidia.com/gpu": 8}, taints=["gpu=true:NoSchedule"])
@pytest.mark.needs("embedded")
def test_pending_pods_take_a_new_node(nodes, namespace):
    web = namespace.deployment("web", replicas=4, requests={"cpu": 3})
    assert len(web.wait_unschedulable("Insufficient cpu")) == 2

    late = nodes.add(cpu="6")

    assert counts(web, [*nodes.pool("general"), *nodes.pool("gpu"), *late]) == [1, 1, 0, 2]


@pytest.mark.proves("taint-eviction-controller")
@pytest.mark.needs("simulated nodes")
def test_a_stateful_pod_leaves_a_silent_node_only_once_that_is_out_of_service(
    cluster, nodes, namespace
):
    db = namespace.apply(DATABASE)
    (first,) = db.wait_running()
    home = nodes[first.node]

    home.disconnect()
    cluster.wait_stable()
    (stuck,) = db.pods()
    assert stuck == first
    assert "deletionTimestamp" in stuck.raw["metadata"]

    home.taint("node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")

    assert db.wait_running()[0].node != home


@pytest.mark.proves("TaintToleration")
@pytest.mark.workers(1)
@pytest.mark.parametrize("resource", ["Memory", "Disk", "PID"])
@pytest.mark.needs("simulated nodes")
def test_pressure_keeps_out_the_pods_that_do_not_tolerate_it(nodes, namespace, resource):
    taint = f"node.kubernetes.io/{resource.lower()}-pressure"
    nodes[0].condition(f"{resource}Pressure")

    web = namespace.pod("web", requests={"memory": "10Mi"})
    web.wait_unschedulable("untolerated taint")
    namespace.pod("agent", tolerations=tolerate(taint)).wait_running()

    nodes[0].condition(f"{resource}Pressure", False)
    web.wait_running()


@pytest.mark.proves("horizontal-pod-autoscaler-controller")
@pytest.mark.pool("small", 2, cpu="2")
@pytest.mark.needs("embedded")
def test_the_autoscaler_grows_into_a_full_cluster(namespace):
    web = namespace.deployment("web", requests={"cpu": 1})
    namespace.apply(AUTOSCALER)

    web.use(cpu=2)

    web.wait_until(lambda pods: len(pods) == 6)
    assert len(web.wait_unschedulable("Insufficient cpu")) == 2
