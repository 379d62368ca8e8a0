"""A cluster of 100 nodes and 300 workloads, for `check`, `headroom` and `size`."""

import json
import random
import sys
import tempfile
from pathlib import Path

from measuring import middle, row, spread, timed


def _pool(name, count, **spec):
    spec |= {"count": count, "cpu": 8, "memory": "32Gi", "zones": ["a", "b", "c"]}
    header = {"apiVersion": "k8s-sched.io/v1", "kind": "Pool"}
    return header | {"metadata": {"name": name}, "spec": spec}


def workload(kind, name, requests, pod, **spec):
    labels = {"app": name}
    container = {"name": "main", "image": "pause", "resources": {"requests": requests}}
    template = {"metadata": {"labels": labels}, "spec": pod | {"containers": [container]}}
    spec |= {"selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def _rules(index, name):
    """A tenth each are on spot nodes, apart by node, and spread by zone."""
    selector = {"labelSelector": {"matchLabels": {"app": name}}}
    apart = [selector | {"topologyKey": "kubernetes.io/hostname"}]
    spread = {"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    return {
        1: {
            "nodeSelector": {"tier": "spot"},
            "tolerations": [{"key": "spot", "operator": "Exists"}],
        },
        2: {
            "affinity": {
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}
            }
        },
        3: {"topologySpreadConstraints": [selector | spread | {"maxSkew": 1}]},
    }.get(index % 10, {})


def _objects():
    yield _pool("general", 85)
    yield _pool("spot", 15, labels={"tier": "spot"}, taints=["spot:NoSchedule"])
    yield workload("DaemonSet", "logs", {"cpu": "200m"}, {"tolerations": [{"operator": "Exists"}]})
    chance = random.Random(0)
    for index in range(299):
        name, cpu = f"app-{index}", chance.choice([100, 250, 500, 1000])
        requests = {"cpu": f"{cpu}m", "memory": f"{cpu * chance.choice([1, 2, 4])}Mi"}
        yield workload(
            "Deployment", name, requests, _rules(index, name), replicas=chance.randint(1, 5)
        )


def questions(runs):
    sides = {"check": [], "headroom": ["--workload=app-0"], "size": ["--pool=general"]}
    results = {name: [] for name in sides}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "cluster.json")).write_text("\n".join(map(json.dumps, _objects())))
        for name in [*sides] * runs:
            command = [sys.executable, "-m", "pytest_k8s_sched", name, str(file), *sides[name]]
            results[name].append(timed(command))
    plain = results.pop("check")
    for name, ours in results.items():
        title = f"`{name}` on 100 nodes and 300 workloads"
        row(title, f"`check` {spread(plain)}", spread(ours), middle(ours) / middle(plain), 5)
