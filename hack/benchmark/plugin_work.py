"""The benchmark's work, as a user would write it. run.py sets the sizes."""

import atexit
import json
import os
import resource
import time
from pathlib import Path

import pytest
from measuring import own_use

from pytest_k8s_sched import assert_spread

WORKERS, COUNT = int(os.environ["WORKERS"]), int(os.environ["COUNT"])
pytestmark = pytest.mark.workers(WORKERS)
figures = {"starts": [], "resident": [], "etcd": [], "kube-apiserver": []}


@atexit.register
def report():
    print(json.dumps(figures | own_use()))


def spread(nodes, namespace, replicas):
    nodes.label_zones("a", "b", "c")
    web = namespace.replica_set("web", replicas=replicas)
    # Above 100 nodes the scheduler scores only some of them, and spreads less exactly.
    assert_spread(web.wait_running(timeout=1800), max_skew=max(2, replicas // 20))


def repeated(work):
    return pytest.mark.parametrize("number", range(COUNT if os.environ["WORK"] == work else 0))


def resident(process):
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 1024**2


def sample():
    figures["starts"].append(time.perf_counter())
    figures["resident"].append(resident("self"))


@repeated("tests")
def test_tests(nodes, namespace, number):
    sample()
    if number % 10 == 9:
        for name in ("etcd", "kube-apiserver"):
            figures[name].append(resident(nodes._scope.provider._plane._servers[name]._process.pid))
    spread(nodes, namespace, 15)


@repeated("empty")
def test_empty(monkeypatch, record_property, number):
    """What pytest itself keeps of a test with two fixtures."""
    sample()


def test_hopeless(namespace):
    start = time.perf_counter()
    with pytest.raises(AssertionError, match="cpu"):
        namespace.pod("huge", requests={"cpu": 99}).wait_running()
    figures["seconds"] = time.perf_counter() - start


def test_large(nodes, namespace):
    spread(nodes, namespace, COUNT)


def test_balance(nodes, namespace):
    def load(index, node):
        container = {
            "name": "c",
            "image": "pause",
            "resources": {"requests": {"cpu": f"{100 + index % 50 * 100}m"}},
        }
        spec = {
            "nodeName": node.name,
            "containers": [container],
            "automountServiceAccountToken": False,
        }
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"load-{index}"},
            "spec": spec,
        }

    namespace.apply([load(index, node) for index, node in enumerate(nodes)]).wait_running()
    start = time.perf_counter()
    nodes.balance()
    figures["seconds"] = time.perf_counter() - start
    assert len({used.cpu for used in nodes.utilization().values()}) == 1
