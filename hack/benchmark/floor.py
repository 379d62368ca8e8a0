"""The floor: the same four binaries and flags, driven by the least code that does the work.

It makes the same pods, but has one namespace, no barrier, no journal, no score log and no pytest.
"""

import http.client
import ssl
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import orjson

from pytest_k8s_sched._model import builder
from pytest_k8s_sched._providers.embedded import node_specs
from pytest_k8s_sched._providers.embedded.control_plane import ControlPlane
from pytest_k8s_sched._providers.embedded.node import pod_status
from pytest_k8s_sched._providers.workspace import Workspace
from pytest_k8s_sched._settings import DEFAULT_VERSION, Settings

PODS = "/api/v1/namespaces/default/pods"
SETS = "/apis/apps/v1/namespaces/default/replicasets"
ZONE = "topology.kubernetes.io/zone"
MINOR = int(DEFAULT_VERSION.split(".")[1])


# The plugin's own pod, because the API server's work grows with each field.
SPEC = builder.template("web", {}, Settings())["spec"]


def pod_spec(requests=None, **fields):
    container = SPEC["containers"][0] | {"resources": {"requests": requests}}
    return SPEC | {"containers": [container], **fields}


def replica_set(replicas):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec()}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    return {"metadata": {"name": "web"}, "spec": spec}


class Floor:
    def __init__(self, workers):
        self.workspace = Workspace()
        self.plane = plane = ControlPlane(Settings(), self.workspace.path)
        plane.start_api()
        config = orjson.loads(plane.kubeconfig.read_bytes())
        self.host = config["clusters"][0]["cluster"]["server"].removeprefix("https://")
        self.token = config["users"][0]["user"]["token"]
        self.tls = ssl.create_default_context(cafile=plane.folder / "ca.crt")
        self.local, self.changed = threading.local(), threading.Condition()
        self.pool, self.kubelet = ThreadPoolExecutor(8), ThreadPoolExecutor(4)
        self.phases, self.running, self.tainted = {}, 0, set()
        plane.await_api()
        self.start(workers)

    def start(self, workers):
        plane = self.plane
        plane.start_scheduler(MINOR, {}, scores=False)
        nodes = node_specs.workers(DEFAULT_VERSION, node_specs.Workers(workers))
        self.names = [node["metadata"]["name"] for node in nodes]
        self.each(lambda node: self.call("POST", "/api/v1/nodes", node), nodes)
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": "default"}})
        self.call(
            "POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}}
        )
        plane.start_controllers(MINOR, workers)
        waiting = set(self.names)
        for _, node in self.watch("/api/v1/nodes"):
            if not node["spec"].get("taints"):
                waiting.discard(node["metadata"]["name"])
            if not waiting:
                break
        threading.Thread(target=self.follow_pods, daemon=True).start()

    def send(self, connection, method, path, body=None):
        form = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": form}
        connection.request(method, path, body and orjson.dumps(body), headers)
        return connection.getresponse()

    def connect(self):
        return http.client.HTTPSConnection(self.host, context=self.tls)

    def call(self, method, path, body=None):
        if not hasattr(self.local, "connection"):
            self.local.connection = self.connect()
        reply = self.send(self.local.connection, method, path, body)
        content = reply.read()
        assert reply.status < 300 or reply.status in (404, 409), content
        return content

    def each(self, action, items):
        list(self.pool.map(action, items))

    def watch(self, path):
        page = orjson.loads(self.send(self.connect(), "GET", path).read())
        yield from (("ADDED", item) for item in page["items"])
        version = page["metadata"]["resourceVersion"]
        while True:
            for line in self.send(
                self.connect(), "GET", f"{path}?watch=1&resourceVersion={version}"
            ):
                event = orjson.loads(line)
                version = event["object"]["metadata"]["resourceVersion"]
                yield event["type"], event["object"]

    def follow_pods(self):
        for kind, pod in self.watch(PODS):
            name, phase = pod["metadata"]["name"], pod["status"]["phase"]
            if kind != "DELETED" and pod["metadata"].get("deletionGracePeriodSeconds"):
                self.kubelet.submit(self.call, "DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")
            elif kind != "DELETED" and phase == "Pending" and pod["spec"].get("nodeName"):
                status = pod_status.updated(pod, pod_status.started(pod, None, "10.0.0.1"))
                self.kubelet.submit(self.call, "PUT", f"{PODS}/{name}/status", status)
            with self.changed:
                self.running -= self.phases.pop(name, None) == "Running"
                if kind != "DELETED":
                    self.phases[name] = phase
                    self.running += phase == "Running"
                self.changed.notify_all()

    def until(self, condition):
        with self.changed:
            assert self.changed.wait_for(condition, 200)

    def label(self, zones):
        def patch(index):
            labels = {ZONE: zones and zones[index % 3]}
            self.call(
                "PATCH", f"/api/v1/nodes/{self.names[index]}", {"metadata": {"labels": labels}}
            )

        self.each(patch, range(len(self.names)))

    def spread(self, replicas):
        self.label("abc")
        self.call("POST", SETS, replica_set(replicas))
        self.until(lambda: self.running == replicas)
        # Orphaning would rewrite every pod; this way the collector and we share the deletes.
        self.call("DELETE", f"{SETS}/web")
        self.call("DELETE", f"{PODS}?gracePeriodSeconds=0")
        while self.phases:
            with self.changed:
                if self.changed.wait_for(lambda: not self.phases, 0.2):
                    break
            self.call("DELETE", f"{PODS}?gracePeriodSeconds=0")  # a last replacement slipped in
        self.label(None)

    def fill(self, prefix, cpu):
        def create(index):
            requests = {"cpu": cpu(index), "memory": "1Gi"}
            anywhere = [{"operator": "Exists"}]
            spec = pod_spec(nodeName=self.names[index], requests=requests, tolerations=anywhere)
            self.call("POST", PODS, {"metadata": {"name": f"{prefix}-{index}"}, "spec": spec})

        wanted = self.running + len(self.names)
        self.each(create, range(len(self.names)))
        self.until(lambda: self.running == wanted)


def main(work, workers, count):
    floor = Floor(workers)
    with closing(floor.workspace), closing(floor.plane):
        if work == "balance":
            floor.fill("load", lambda index: f"{100 + index % 50 * 100}m")
            start = time.perf_counter()
            floor.fill("balancing", lambda index: f"{5000 - index % 50 * 100}m")
            print(orjson.dumps({"seconds": time.perf_counter() - start}).decode())
        else:
            for _ in range(count if work == "tests" else 1):
                floor.spread(15 if work == "tests" else count)
        threading.excepthook = lambda _: None  # the watch ends with the server


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
