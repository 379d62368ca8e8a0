"""The API server quotes pod specs in its refusals. Their environments must not get further."""

import json

import pytest
from kubernetes.client import ApiException, CoreV1Api
from support import pod, pod_spec

from pytest_k8s_sched import ApiError
from pytest_k8s_sched._kube.api import STRATEGIC
from pytest_k8s_sched._kube.secrecy import without_environment

VALUES = [
    "hunter2",
    'a "b" \\ hunter2 ]',
    "x" * 200 + "hunter2",
    "a\n" * 9 + "hunter2\n" + "b\n" * 9,
]


def spec(suffix, **fields):
    result = pod_spec(**fields)
    env = [{"name": f"V{index}", "value": value + suffix} for index, value in enumerate(VALUES)]
    result["containers"][0]["env"] = env
    return result


def test_refusals_keep_their_cause_and_lose_the_values(cluster, namespace):
    api, write = cluster._scope.api, cluster._scope.write
    old, new = (spec(suffix, restartPolicy="Never") for suffix in ("", "!"))
    bare = write.create(pod("p", namespace.name) | {"spec": old})
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": pod("j", namespace.name)["metadata"],
    }
    job = write.create(job | {"spec": {"suspend": True, "template": {"spec": old}}})

    for obj, patch, cause in (
        (bare, {"spec": new}, "pod updates may not change fields"),
        (job, {"spec": {"template": {"spec": new}}}, "field is immutable"),
        (bare, {"spec": new | {"priority": "high"}}, "cannot unmarshal|unrecognized type"),
        (bare, {"spec": new | {"typo": 1}}, "unknown field|pod updates may not"),
    ):
        for form in (STRATEGIC, "application/merge-patch+json"):
            with pytest.raises(ApiError, match=cause) as refusal:
                api.dry_run("PATCH", api.path_of(obj), patch, {"fieldValidation": "Strict"}, form)
            assert "hunter2" not in str(refusal.value)

    with pytest.raises(ApiException) as official:
        CoreV1Api(cluster.api).patch_namespaced_pod(
            "p", namespace.name, {"spec": new}, dry_run="All"
        )
    assert "hunter2" in str(official.value)
    assert "hunter2" not in without_environment(str(official.value))


def test_other_values_stay():
    message = json.dumps('spec.replicas: Invalid value: -1; Unsupported value: "Sometimes"')
    assert without_environment(message) == message


def test_a_diff_loses_its_values_also_inside_json():
    diff = 'Name: "V",\n- \t\tValue:     "hunter2",\n  \t\tValueFrom: nil'
    hidden = 'Name: "V",\n- \t\tValue:     <hidden>,\n  \t\tValueFrom: nil'
    assert without_environment(json.dumps(diff)) == json.dumps(hidden)
