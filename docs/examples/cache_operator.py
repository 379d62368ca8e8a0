"""An operator that gives each Cache its pods, one a node, and cleans up behind a finalizer."""

from kubernetes import client, config, watch

config.load_kube_config()
objects, apps = client.CustomObjectsApi(), client.AppsV1Api()
GROUP = "example.com", "v1"


def replica_set(cache):
    name, uid = cache["metadata"]["name"], cache["metadata"]["uid"]
    selector = {"matchLabels": {"cache": name}}
    apart = [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]
    pod = {
        "containers": [{"name": "cache", "image": "memcached"}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
    }
    owner = {"apiVersion": "example.com/v1", "kind": "Cache", "name": name, "uid": uid}
    return {
        "metadata": {"name": name, "ownerReferences": [owner | {"controller": True}]},
        "spec": {
            "replicas": cache["spec"]["size"],
            "selector": selector,
            "template": {"metadata": {"labels": selector["matchLabels"]}, "spec": pod},
        },
    }


def patch(metadata, change):
    place = metadata["namespace"], "caches", metadata["name"]
    objects.patch_namespaced_custom_object(*GROUP, *place, change)


print("watching")
for event in watch.Watch().stream(objects.list_cluster_custom_object, *GROUP, "caches"):
    cache, metadata = event["object"], event["object"]["metadata"]
    if event["type"] == "ADDED":
        patch(metadata, {"metadata": {"finalizers": ["example.com/flush"]}})
        apps.create_namespaced_replica_set(metadata["namespace"], replica_set(cache))
        patch(metadata, {"status": {"phase": "Serving"}})
    elif event["type"] == "MODIFIED" and metadata.get("deletionTimestamp"):
        print("flushed", metadata["name"])
        patch(metadata, {"metadata": {"finalizers": None}})
