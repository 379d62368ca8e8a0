"""The floor of `check`: the same objects and disruptions, each from the same placement.

It starts all Deployments at once, in any order, and judges nothing.
"""

import sys
import threading
import time
from contextlib import closing
from statistics import median

import orjson
import twin_input
from floor import MINOR, PODS, SETS, ZONE, Floor

from pytest_k8s_sched._providers.embedded.control_plane import CONTROLLERS
from pytest_k8s_sched._providers.embedded.node import pod_status

NODES, DEPLOYMENTS = "/api/v1/nodes", "/apis/apps/v1/namespaces/default/deployments"
# So that the taint controller evicts at once.
IMPATIENT = [
    {
        "key": "node.kubernetes.io/unreachable",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 0,
    }
]


class Cluster(Floor):
    def start(self, workers):
        self.nodes, self.silent = twin_input.nodes(workers), set()
        self.pods, self.up = {}, {}  # all, and those that run and stay
        self.each(lambda node: self.call("POST", NODES, node), self.nodes)
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": "default"}})
        self.call(
            "POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}}
        )
        threading.Thread(target=self.follow_pods, daemon=True).start()

    def start_components(self):
        self.plane.start_scheduler(MINOR, {}, scores=False)
        self.plane.start_controllers(MINOR, len(self.nodes))
        self.await_untainted(self.nodes)

    def await_untainted(self, nodes):
        waiting = {node["metadata"]["name"] for node in nodes}
        for _, node in self.watch(NODES):
            if not node["spec"].get("taints"):
                waiting.discard(node["metadata"]["name"])
            if not waiting:
                return

    def follow_pods(self):
        for kind, pod in self.watch(PODS):
            name, node = pod["metadata"]["name"], pod["spec"].get("nodeName")
            phase, leaving = pod["status"]["phase"], "deletionTimestamp" in pod["metadata"]
            if kind == "DELETED" or node in self.silent:
                pass
            elif pod["metadata"].get("deletionGracePeriodSeconds"):
                self.kubelet.submit(self.remove, name)
            elif phase == "Pending" and node:
                status = pod_status.updated(pod, pod_status.started(pod, None, "10.0.0.1"))
                self.kubelet.submit(self.call, "PUT", f"{PODS}/{name}/status", status)
            with self.changed:
                self.pods.pop(name, None)
                self.up.pop(name, None)
                if kind != "DELETED":
                    self.pods[name] = pod
                    if phase == "Running" and not leaving:
                        self.up[name] = pod
                self.changed.notify_all()

    def remove(self, name):
        self.call("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")

    def create(self, path, objects):
        return list(self.pool.map(lambda obj: orjson.loads(self.call("POST", path, obj)), objects))

    def deploy(self, count, replicas):
        self.start_components()
        self.create(DEPLOYMENTS, twin_input.deployments(count, replicas))
        self.until(lambda: len(self.up) == count * replicas)

    def load(self, count, replicas):
        twin_input.SPEC["tolerations"] = IMPATIENT
        tops = self.create(DEPLOYMENTS, twin_input.deployments(count, replicas))
        sets = self.create(SETS, map(twin_input.replica_set, tops))
        self.create(PODS, twin_input.pods(sets, len(self.nodes)))
        self.until(lambda: len(self.up) == count * replicas)
        self.start_components()
        for _, deployment in self.watch(DEPLOYMENTS):  # until the controllers have seen them all
            count -= deployment["status"].get("availableReplicas") == replicas
            if not count:
                return

    def trial(self, nodes, harm, heal, *, last):
        names = {node["metadata"]["name"] for node in nodes}
        with self.changed:
            before = dict(self.up)
        hit = [name for name, pod in before.items() if pod["spec"]["nodeName"] in names]
        harm(names, hit)
        self.until(lambda: len(self.up) == len(before) and self.up.keys().isdisjoint(hit))
        if last:
            return
        heal(names)
        with self.plane.paused(CONTROLLERS):
            with self.changed:
                surplus = self.pods.keys() - (before.keys() - set(hit))
            self.each(self.remove, surplus)
            self.until(lambda: self.pods.keys().isdisjoint(surplus))
            self.create(PODS, (again(before[name]) for name in hit))
        self.until(lambda: len(self.pods) == len(self.up) == len(before))

    def patch_nodes(self, names, change, part=""):
        self.each(lambda name: self.call("PATCH", f"{NODES}/{name}{part}", change), names)

    def drain(self, node, *, last):
        def evict(name):
            body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
            self.call("POST", f"{PODS}/{name}/eviction", body)

        def harm(names, hit):
            self.patch_nodes(names, {"spec": {"unschedulable": True}})
            self.each(evict, hit)

        def heal(names):
            self.patch_nodes(names, {"spec": {"unschedulable": False}})

        self.trial([node], harm, heal, last=last)

    def lose(self, zone, *, last):
        nodes = [node for node in self.nodes if node["metadata"]["labels"][ZONE] == zone]

        def report(names, ready):
            conditions = [{"type": "Ready", "status": ready}]
            self.patch_nodes(names, {"status": {"conditions": conditions}}, "/status")

        def harm(names, _):
            self.silent = names
            report(names, "Unknown")

        def heal(names):
            report(names, "True")
            self.await_untainted(nodes)
            self.silent = set()

        self.trial(nodes, harm, heal, last=last)


def again(pod):
    metadata = {key: pod["metadata"][key] for key in ("name", "labels", "ownerReferences")}
    return {"metadata": metadata, "spec": pod["spec"]}


def main(work, workers, count, replicas, trials=0):
    cluster, times = Cluster(workers), []
    with closing(cluster.workspace), closing(cluster.plane):
        (cluster.deploy if work in ("place", "drain") else cluster.load)(count, replicas)
        for zone in "abc" if work == "zones" else ():
            cluster.lose(zone, last=zone == "c")
        for node in cluster.nodes[: workers if work == "drain" else trials]:
            start = time.perf_counter()
            cluster.drain(node, last=work == "drain" and node is cluster.nodes[-1])
            times.append(time.perf_counter() - start)
        if work == "trial":
            print(orjson.dumps({"seconds": median(times)}).decode())
        threading.excepthook = lambda _: None  # the watch ends with the server


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
