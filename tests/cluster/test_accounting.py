"""Our model against the scheduler's own figures and decisions."""

import random
import re

import pytest
from e2e.specs import RACK
from support import pod

from pytest_k8s_sched._actions.fillers import usage_of
from pytest_k8s_sched._providers.embedded import control_plane

LINE = re.compile(
    r'pod="[^"]*/ruler" node="([^"]+)" resourceAllocationScorer="(\w+)" '
    r"allocatableResource=\[(\d+),(\d+)\] requestedResource=\[(\d+),(\d+)\]"
)


def random_requests(rng):
    cpu, memory = rng.choice([None, "0", "15m", "0.2"]), rng.choice([None, "0", "31Mi", "500M"])
    return {"requests": {name: v for name, v in (("cpu", cpu), ("memory", memory)) if v}}


def under_way(rng):
    allocated = random_requests(rng)["requests"] or None
    return {"resources": random_requests(rng), "allocatedResources": allocated}


def random_pod(rng, name, node, runtime_class, version):
    def containers(prefix, count):
        return [
            {"name": f"{prefix}{i}", "image": "x", "resources": random_requests(rng)}
            for i in range(count)
        ]

    result = pod(name, nodeName=node, initContainers=containers("init", rng.randint(0, 3)))
    spec = result["spec"] | {"containers": containers("c", rng.randint(1, 3))}
    for container in spec["initContainers"]:
        if rng.random() < 0.5:
            container["restartPolicy"] = "Always"
    if rng.random() < 0.3:
        spec["runtimeClassName"] = runtime_class
    if version >= "1.34" and rng.random() < 0.3:
        spec["resources"] = {
            "requests": rng.choice([{"cpu": "2"}, {"memory": "4G"}, {"cpu": "2", "memory": "4G"}])
        }
    return result | {"spec": spec}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.workers(20, cpu="64", memory="256Gi")
@pytest.mark.scheduler({"parallelism": 3})  # a configuration of its own, so that it restarts
def test_both_views_equal_the_schedulers_log(verbose_scheduler, cluster, nodes, namespace, seed):
    rng = random.Random(seed)
    overhead = {"podFixed": {"cpu": "7m", "memory": "3Mi"}}
    header = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
    namespace.apply(header | {"metadata": {"name": "fat"}, "handler": "h", "overhead": overhead})
    specs = [
        random_pod(rng, f"p{i}", rng.choice(nodes).name, "fat", cluster.version) for i in range(60)
    ]
    pods = namespace.apply(specs).wait_running()
    for each in pods[:5]:
        each.succeed()
    for each in pods[5:20] if cluster.version >= "1.33" else ():  # a resize that is under way
        statuses = each.raw["status"]["containerStatuses"]
        for status in statuses:
            status |= under_way(rng)
        whole = under_way(rng) if cluster.version >= "1.36" and rng.random() < 0.5 else {}
        each.patch({"status": {"containerStatuses": statuses, **whole}})
    ours = usage_of(cluster._scope, [node.name for node in nodes])

    namespace.pod("ruler", requests={"cpu": "1m", "memory": "1"}).wait_scheduled()

    logged = LINE.findall("".join(cluster._scope.view.read_log()))
    assert len(logged) == 2 * len(nodes)
    for node, scorer, *figures in logged:
        view = ours[node].scored if scorer == "LeastAllocated" else ours[node].requested
        size = ours[node].allocatable
        expected = [size["cpu"], size["memory"], view.get("cpu", 0) + 1, view.get("memory", 0) + 1]
        assert list(map(int, figures)) == expected, (node, scorer)


@pytest.fixture
def verbose_scheduler(monkeypatch):
    monkeypatch.setattr(control_plane, "VERBOSITY", "resource_allocation=10")


def random_demands(rng):
    def requirement():
        operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        values = {"In": 2, "NotIn": 2, "Gt": 1, "Lt": 1}.get(operator, 0)
        return {
            "key": rng.choice([RACK, "size"]),
            "operator": operator,
            "values": rng.sample("123", values),
        }

    def toleration():
        match = rng.choice([{"operator": "Exists"}, {"value": rng.choice("12")}])
        return {
            "key": rng.choice("xy"),
            "effect": rng.choice(["", "NoSchedule", "NoExecute"]),
            **match,
        }

    terms = [
        {"matchExpressions": [requirement() for _ in range(rng.randint(1, 2))]}
        for _ in range(rng.randint(0, 2))
    ]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return {
        "affinity": {"nodeAffinity": required} if terms else None,
        "node_selector": rng.choice([None, None, {RACK: "1"}]),
        "tolerations": [toleration() for _ in range(rng.randint(0, 4))],
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.workers(8)
def test_feasible_nodes_are_those_that_the_scheduler_accepts(cluster, nodes, namespace, seed):
    rng = random.Random(seed)
    for node in nodes:
        node.label({key: rng.choice([None, "1", "2", "3"]) for key in (RACK, "size")})
        if rng.random() < 0.6:
            effect = rng.choice(["NoSchedule", "NoExecute", "PreferNoSchedule"])
            node.taint(f"{rng.choice('xy')}={rng.choice('12')}:{effect}")
    rng.choice(nodes).cordon()
    sizes = set()

    for index in range(15):
        workload = namespace.pod(f"p{index}", **random_demands(rng))
        scored = set(cluster.explain(workload).scores)  # it scores all that pass its filters
        accepted = scored or {workload.pods()[0].node} - {None}
        assert {node.name for node in nodes.feasible_for(workload)} == accepted
        sizes.add(len(accepted))

    assert len(sizes) > 2
