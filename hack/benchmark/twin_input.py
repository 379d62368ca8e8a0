"""The objects of the twin's rows, which the floor and the plugin share."""

import yaml
from floor import ZONE, pod_spec

from pytest_k8s_sched._providers.embedded import node_specs
from pytest_k8s_sched._providers.embedded.node import pod_status
from pytest_k8s_sched._settings import DEFAULT_VERSION

SPEC = pod_spec({"cpu": "100m", "memory": "128Mi"}, restartPolicy="Always")


def nodes(count):
    made = node_specs.workers(DEFAULT_VERSION, node_specs.Workers(count))
    for index, node in enumerate(made):
        node["metadata"]["labels"][ZONE] = "abc"[index % 3]
    return made


def controller(kind, name, replicas, labels, namespace):
    template = {"metadata": {"labels": labels}, "spec": SPEC}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def deployments(count, replicas, per_namespace=None):
    def deployment(index):
        namespace = f"team-{index // per_namespace}" if per_namespace else "default"
        name = f"app-{index}"
        return controller("Deployment", name, replicas, {"app": name}, namespace)

    return list(map(deployment, range(count)))


def owned(obj, owner):
    identity = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
    reference = identity | {key: owner["metadata"][key] for key in ("name", "uid")}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}


def replica_set(deployment):
    metadata = deployment["metadata"]
    labels = metadata["labels"] | {"pod-template-hash": "one"}
    name, replicas = f"{metadata['name']}-one", deployment["spec"]["replicas"]
    return owned(
        controller("ReplicaSet", name, replicas, labels, metadata["namespace"]), deployment
    )


def pods(sets, workers):
    """Dealt out to the nodes in turn."""
    homes = ((each, n) for each in sets for n in range(each["spec"]["replicas"]))
    for index, (owner, number) in enumerate(homes):
        metadata = {key: owner["metadata"][key] for key in ("namespace", "labels")}
        metadata["name"] = f"{owner['metadata']['name']}-{number}"
        spec = SPEC | {"nodeName": f"worker-{index % workers}"}
        yield owned({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, owner)


def write_manifests(file, count, replicas):
    file.write_text(yaml.dump_all(deployments(count, replicas), Dumper=yaml.CSafeDumper))


def write_snapshot(file, workers, count, replicas, per_namespace=None):
    """What `k8s-sched snapshot` would write of that cluster."""
    from pytest_k8s_sched._documents.sources import SNAPSHOT
    from pytest_k8s_sched._kube.kinds import KNOWN
    from pytest_k8s_sched._rehearse.input.essentials import SHAPES, essentials

    class Dumper(yaml.CSafeDumper):
        def ignore_aliases(self, _):
            return True

    def stored(obj):
        times = {"creationTimestamp": "2025-01-01T00:00:00Z"}
        return obj | {"metadata": obj["metadata"] | times | {"uid": obj["metadata"]["name"]}}

    tops = list(map(stored, deployments(count, replicas, per_namespace)))
    sets = [stored(replica_set(each)) for each in tops]
    running = [
        pod_status.updated(pod, pod_status.started(pod, None, "10.0.0.1"))
        for pod in (stored(each) | {"status": {"phase": "Pending"}} for each in pods(sets, workers))
    ]
    objects = (*map(stored, nodes(workers)), *tops, *sets, *running)
    items = [essentials(obj, KNOWN[obj["apiVersion"], obj["kind"]]) for obj in objects]
    about = {"kubernetes": DEFAULT_VERSION, "kinds": [kind.name for kind in SHAPES]}
    data = SNAPSHOT | about | {"items": items, "count": len(items)}
    file.write_text(yaml.dump(data, Dumper=Dumper, sort_keys=False))
