"""`cluster.api` with whichever release of the official client is installed."""

import json

import pytest
from kubernetes import client, dynamic, watch


def priority(name, **fields):
    return {"metadata": {"name": name}, "value": 1, **fields}


def test_reads_writes_and_refusals_are_the_clients_own_and_are_undone(cluster):
    core = client.CoreV1Api(cluster.api)
    with cluster.scope() as trial:
        own, classes = client.CoreV1Api(trial.api), client.SchedulingV1Api(trial.api)
        model = client.V1PriorityClass(metadata=client.V1ObjectMeta(name="model"), value=3)
        assert classes.create_priority_class(model).value == 3
        raw = classes.create_priority_class(priority("raw"), _preload_content=False)
        assert json.loads(raw.read())["value"] == 1
        classes.create_priority_class(priority("dry"), dry_run="All")
        own.patch_node("worker-0", {"metadata": {"labels": {"a": "1"}}})
        own.patch_node("worker-0", [{"op": "add", "path": "/metadata/labels/b", "value": "2"}])
        assert len(core.list_node(label_selector="a=1,b=2").items) == 1
        classes.delete_priority_class("raw", grace_period_seconds=0)

        for status, call in (
            (409, lambda: classes.create_priority_class(model)),
            (422, lambda: own.patch_node("worker-0", {"metadata": {"labels": {"a": "no way"}}})),
            (404, lambda: classes.read_priority_class("dry")),
            (404, lambda: classes.delete_priority_class("raw")),
        ):
            with pytest.raises(client.ApiException) as refusal:
                call()
            assert refusal.value.status == json.loads(refusal.value.body)["code"] == status

    left = client.SchedulingV1Api(cluster.api).list_priority_class().items
    assert "model" not in [each.metadata.name for each in left]
    assert core.list_node(label_selector="a").items == []


def test_the_dynamic_client_applies_and_a_watch_streams(cluster, namespace, tmp_path):
    kinds = dynamic.DynamicClient(cluster.api, cache_file=str(tmp_path / "kinds")).resources
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"a": "b"}}
    maps = kinds.get(api_version="v1", kind="ConfigMap")
    maps.server_side_apply(body=body, namespace=namespace.name, field_manager="test")

    listing = client.CoreV1Api(cluster.api).list_namespaced_config_map
    events = watch.Watch().stream(listing, namespace.name, field_selector="metadata.name=c")
    assert next(events)["object"].data == {"a": "b"}
