"""What one test did must not reach the next, by whatever way it was done."""

import pytest
from support import ROOT, owner

TOOLS = """
    import json
    from kubernetes import client, config, dynamic
    from support import definition, owner, pod

    HOLD = ["example.com/hold"]
    CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"

    def priority(name, **fields):
        header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
        return {**header, "metadata": {"name": name}, "value": 7, **fields}

    def classes(api):
        return {c.metadata.name for c in client.SchedulingV1Api(api).list_priority_class().items}

    def held(kind, version="example.com/v1"):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": "held", "finalizers": HOLD}}
"""

THROUGH_THE_CLIENT = """
    def test_apply_and_replace(cluster):
        api = client.SchedulingV1Api(cluster.api)
        resource = dynamic.DynamicClient(cluster.api).resources.get(
            api_version="scheduling.k8s.io/v1", kind="PriorityClass")
        resource.server_side_apply(body=priority("applied"), name="applied", field_manager="x")
        api.create_priority_class(priority("replaced"))
        api.replace_priority_class("replaced", priority("replaced"))
        assert {"applied", "replaced"} <= classes(cluster.api)

    def test_neither_is_left(cluster):
        assert not {"applied", "replaced"} & classes(cluster.api)

    def test_roles(cluster):
        rbac = client.RbacAuthorizationV1Api(cluster.api)
        rbac.create_cluster_role({"metadata": {"name": "mine"}})
        rbac.create_namespaced_role("default", {"metadata": {"name": "mine"}})
        rbac.patch_cluster_role("system:node-bootstrapper", {"rules": []})

    def test_no_role_is_left_or_changed(cluster):
        rbac = client.RbacAuthorizationV1Api(cluster.api)
        assert not rbac.list_cluster_role(field_selector="metadata.name=mine").items
        assert not rbac.list_namespaced_role("default").items
        assert rbac.read_cluster_role("system:node-bootstrapper").rules
"""

ON_THE_EMBEDDED_CLUSTER = """
    def test_a_client_of_its_own(cluster):
        api = config.new_client_from_config(str(cluster.kubeconfig))
        client.SchedulingV1Api(api).create_priority_class(priority("all", globalDefault=True))
        core, rbac = client.CoreV1Api(api), client.RbacAuthorizationV1Api(api)
        core.create_namespace({"metadata": {"name": "mine"}})
        core.create_namespaced_config_map("mine", held("ConfigMap", "v1"))
        core.create_namespaced_config_map("default", held("ConfigMap", "v1"))
        core.patch_namespace("default", {"metadata": {"labels": {"by": "hand"}}})
        rbac.delete_cluster_role("system:heapster")

    def test_all_that_is_undone(cluster, namespace):
        core, rbac = client.CoreV1Api(cluster.api), client.RbacAuthorizationV1Api(cluster.api)
        assert namespace.pod("p").wait_running()[0].raw["spec"]["priority"] == 0
        assert not core.list_config_map_for_all_namespaces(field_selector="metadata.name=held").items
        assert "mine" not in {each.metadata.name for each in core.list_namespace().items}
        assert "by" not in core.read_namespace("default").metadata.labels
        assert rbac.read_cluster_role("system:heapster").rules

    @pytest.mark.parametrize("turn", range(3))
    def test_a_volume_of_the_same_name(cluster, namespace, turn):
        core = client.CoreV1Api(cluster.api)
        assert core.list_persistent_volume_claim_for_all_namespaces().items == []
        size, common = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
        volume = {"capacity": size, "hostPath": {"path": "/data"}, **common}
        claim = {"resources": {"requests": size}, "volumeName": "data", **common}
        mount = {"name": "v", "persistentVolumeClaim": {"claimName": "data"}}
        named = {"apiVersion": "v1", "metadata": {"name": "data"}}
        assert namespace.apply([
            named | {"kind": "PersistentVolume", "spec": volume},
            named | {"kind": "PersistentVolumeClaim", "spec": claim},
            pod("p", volumes=[mount]),
        ]).wait_running()

    GROUP = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "none"}}
    RULES = [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}]

    def test_a_policy_is_in_force_at_once(namespace):
        validations = [{"expression": "object.metadata.name != 'p'"}]
        policy = {"matchConstraints": {"resourceRules": RULES}, "validations": validations}
        binding = {"policyName": "none", "validationActions": ["Deny"]}
        namespace.apply([
            GROUP | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
            GROUP | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
        ])
        with pytest.raises(ApiError, match="ValidatingAdmissionPolicy 'none'"):
            namespace.pod("p")

    def test_the_policy_is_gone(namespace):
        assert namespace.pod("p").wait_running()

    def test_a_dead_webhook(namespace):
        hook = {"name": "dead.example.com", "clientConfig": {"service": {"namespace": "x", "name": "x"}},
                "rules": [RULES[0] | {"operations": ["*"]}], "sideEffects": "None",
                "admissionReviewVersions": ["v1"]}
        namespace.pod("p").wait_running()
        namespace.apply(GROUP | {"kind": "MutatingWebhookConfiguration", "webhooks": [hook]})

    def test_the_webhook_is_gone(namespace):
        assert namespace.pod("p").wait_running()

    def test_finalizers(cluster, namespace):
        namespace.apply([definition("Gadget"), held("Gadget"), definition("Gizmo", "Cluster"), held("Gizmo")])
        cluster.namespace().apply(held("ConfigMap", "v1"))
        core = client.CoreV1Api(cluster.api)
        core.patch_node("worker-0", {"metadata": {"finalizers": HOLD}})
        core.patch_node("worker-1", {"metadata": {"finalizers": HOLD}})
        core.delete_node("worker-1")

    @pytest.mark.workers(2, cpu="4")
    def test_none_held_anything(cluster, nodes):
        core = client.CoreV1Api(cluster.api)
        assert [node.free("cpu") for node in nodes] == [4, 4]
        assert not client.ApiextensionsV1Api(cluster.api).list_custom_resource_definition().items
        assert not core.list_config_map_for_all_namespaces(field_selector="metadata.name=held").items

    planes = set()

    @pytest.fixture(autouse=True)
    def one_control_plane(cluster):
        planes.add(cluster.api.configuration.host)
        assert len(planes) == 1
"""


@pytest.fixture(autouse=True)
def support_on_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'tests'}")


def test_nothing_reaches_the_next_test_on_the_embedded_cluster(run):
    run(TOOLS + THROUGH_THE_CLIENT + ON_THE_EMBEDDED_CLUSTER).assert_outcomes(passed=15)


THEIRS = """
    def test_changes_and_deletions(cluster):
        core, apps = client.CoreV1Api(cluster.api), client.AppsV1Api(cluster.api)
        core.patch_node("worker-0", {"metadata": {"labels": {"by": "hand"}}, "spec": {"unschedulable": True}})
        core.patch_namespaced_config_map("theirs", "default", {"data": {"a": "ours", "b": "ours", "c": None}})
        core.patch_namespaced_secret("theirs", "default", {"metadata": {"labels": {"a": "b"}}})
        core.delete_namespaced_service_account("theirs", "default")
        apps.patch_namespaced_deployment_scale("theirs", "default", {"spec": {"replicas": 2}})
        client.SchedulingV1Api(cluster.api).create_priority_class(priority("ours"))
        with pytest.raises(client.ApiException, match="nknown field|Invalid|invalid"):
            core.patch_node("worker-0", {"metadata": {"labels": {"a b": "c"}}})

        other = config.new_client_from_config(str(cluster.kubeconfig))  # as a colleague would
        client.CoreV1Api(other).patch_namespaced_config_map("theirs", "default", {"data": {"b": "newer"}})
        labels = client.SchedulingV1Api(other).read_priority_class("ours").metadata.labels
        copy = priority("copied") | {"metadata": {"name": "copied", "labels": labels}}
        client.SchedulingV1Api(other).create_priority_class(copy)

    def test_the_client_is_guarded_too(cluster):
        client.SchedulingV1Api(cluster.api).create_priority_class(priority("all", globalDefault=True))
"""


def test_a_shared_cluster_gets_back_all_that_went_through_the_client(run, host):
    api, named = (
        host.api,
        {"apiVersion": "v1", "metadata": {"name": "theirs", "namespace": "default"}},
    )
    theirs = [
        api.create(named | {"kind": "ConfigMap", "data": dict.fromkeys("abc", "old")}),
        api.create(named | {"kind": "Secret", "data": {"a": "b2xk"}}),
        api.create(named | {"kind": "ServiceAccount"}),
        api.create(owner("Deployment", "theirs", 0, "default")),
    ]
    before = host.state()

    run(TOOLS + THROUGH_THE_CLIENT + THEIRS, *host.options()).assert_outcomes(passed=5, skipped=1)

    settings, secret, _, deployment = (api.get(api.path_of(each)) for each in theirs)
    assert settings["data"] == {"a": "old", "b": "newer", "c": "old"}
    assert (secret["metadata"].get("labels"), deployment["spec"]["replicas"]) == (None, 0)
    after = host.state()
    assert after["nodes"] == before["nodes"]
    assert set(after["priorityclasses"]) - set(before["priorityclasses"]) == {"copied"}
