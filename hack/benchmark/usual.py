"""The usual way: the official client, polls of 2 s, and waiting for the namespace to go."""

import json
import sys
import time

from floor import ZONE, replica_set
from kubernetes import client, config

from pytest_k8s_sched import connect


def poll(done):
    while not done():
        time.sleep(2)


def one_test(core, apps, name):
    for index, zone in enumerate("abc"):
        core.patch_node(f"worker-{index}", {"metadata": {"labels": {ZONE: zone}}})
    core.create_namespace({"metadata": {"name": name}})
    poll(lambda: core.list_namespaced_service_account(name).items)
    apps.create_namespaced_replica_set(name, replica_set(15))
    poll(
        lambda: (
            [pod.status.phase for pod in core.list_namespaced_pod(name).items] == ["Running"] * 15
        )
    )
    core.delete_namespace(name)
    poll(lambda: name not in [each.metadata.name for each in core.list_namespace().items])
    for index in range(3):
        core.patch_node(f"worker-{index}", {"metadata": {"labels": {ZONE: None}}})


def main(count):
    with connect() as cluster:  # only for the cluster and its kubelet
        api = config.new_client_from_config(str(cluster.kubeconfig))
        core, apps = client.CoreV1Api(api), client.AppsV1Api(api)
        start = time.perf_counter()
        for index in range(count):
            one_test(core, apps, f"usual-{index}")
        print(json.dumps({"each": (time.perf_counter() - start) / count}))


if __name__ == "__main__":
    main(int(sys.argv[1]))
