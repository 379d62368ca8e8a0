"""On random inputs, `check`'s growth and the real cluster-autoscaler leave the same pods running.

Where several workloads want the last room of a pool, chance decides on a real cluster. So a pool
whose max may be reached is tainted, and only one workload tolerates that.
"""

import json
import os
import random

import pytest
from support import checked

from pytest_k8s_sched import HOSTNAME, ZONE

# For a longer hunt: K8S_SCHED_TEST_SEEDS=30
SEEDS = int(os.environ.get("K8S_SCHED_TEST_SEEDS", 2))
GPU, POOL = "nvidia.com/gpu", "k8s-sched.io/pool"
PRIORITIES = {"daemon": 1000, "placeholder": -1, "expendable": -100}


def workload(kind, name, requests, spec, **fields):
    resources = {"requests": requests, "limits": {GPU: requests[GPU]} if GPU in requests else {}}
    container = {"name": "c", "image": "pause", "resources": resources}
    container["ports"] = spec.pop("ports", [])
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **spec}}
    fields |= {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": fields}


def random_pool(draw, **fixed):
    count, cpu = draw.choice([0, 0, 1, 2]), draw.choice([2, 4, 8])
    zones = draw.choice([["a"], ["a", "b"], ["a", "b", "c"]])
    size = {"cpu": cpu, "memory": f"{cpu * draw.choice([2, 4])}Gi", "zones": zones}
    return {"count": count, "min": count, "max": count + draw.randint(1, 3), **size, **fixed}


def random_rule(draw, name):
    own = {"labelSelector": {"matchLabels": {"app": name}}}
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": HOSTNAME}]}
    spread = own | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return draw.choice(
        [
            {},
            {"affinity": {"podAntiAffinity": apart}},
            {"topologySpreadConstraints": [spread]},
            {"nodeSelector": {ZONE: draw.choice("abc")}},
            {"ports": [{"containerPort": 80, "hostPort": 80}]},
            {"priorityClassName": "placeholder"},
        ]
    )


def random_input(seed):
    """The arguments of each pool, and the manifests."""
    draw = random.Random(seed)
    pools = {f"shared{i}": random_pool(draw, max=40) for i in range(draw.randint(1, 2))}
    manifests = [
        {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": value}
        | {"metadata": {"name": name}}
        for name, value in PRIORITIES.items()
    ]
    if draw.random() < 0.5:
        everywhere = {
            "priorityClassName": "daemon",
            "tolerations": [{"key": "own", "operator": "Exists"}],
        }
        manifests.append(workload("DaemonSet", "agent", {"cpu": "600m"}, everywhere))
    for name in (f"app{i}" for i in range(draw.randint(2, 4))):
        requests = {"cpu": draw.choice(["500m", "1", "1500m", "3500m", "6"])}
        requests["memory"] = draw.choice(["256Mi", "1Gi", "3Gi", "10Gi"])
        spec = random_rule(draw, name)
        if draw.random() < 0.4:
            pools[name] = random_pool(draw, taints=[f"own={name}:NoSchedule"])
            spec["tolerations"] = [{"key": "own", "value": name}]
            spec["nodeSelector"] = spec.get("nodeSelector", {}) | {POOL: name}
            if (kind := draw.choice(["plain", "plain", "gpu", "expendable"])) == "gpu":
                pools[name]["resources"], requests[GPU] = {GPU: 2}, 1
            elif kind == "expendable":
                spec["priorityClassName"] = kind
        manifests.append(workload("Deployment", name, requests, spec, replicas=draw.randint(1, 6)))
    return pools, manifests


def case(seed):
    pools, _ = random_input(seed)
    marks = [pytest.mark.pool(name, **arguments) for name, arguments in pools.items()]
    return pytest.param(seed, marks=marks)


@pytest.mark.parametrize("seed", [case(seed) for seed in range(SEEDS)])
def test_both_leave_the_same_pods_running(autoscaler, namespace, tmp_path, seed):
    pools, manifests = random_input(seed)
    header = {"apiVersion": "k8s-sched.io/v1", "kind": "Pool"}
    documents = [header | {"metadata": {"name": n}, "spec": spec} for n, spec in pools.items()]
    (file := tmp_path / "input.json").write_text("\n".join(map(json.dumps, documents + manifests)))
    apps = [each["metadata"]["name"] for each in manifests if each["kind"] == "Deployment"]

    rows = {row["workload"]: row for row in checked(file)[1]["workloads"]}
    namespace.apply(manifests)
    run = autoscaler.run()

    rows = {app: rows[f"default/deployment/{app}"] for app in apps}
    running = [pod.raw["metadata"]["labels"]["app"] for pod in namespace.pods() if pod.ready]
    real = {app: running.count(app) for app in apps}
    assert {app: row["pods"] - row["pending"] for app, row in rows.items()} == real, run
