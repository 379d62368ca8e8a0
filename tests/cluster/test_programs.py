"""The user's own programs and rules, and what our helpers show them."""

import sys

import pytest
from kubernetes.client import AdmissionregistrationV1Api, ApiextensionsV1Api, CoreV1Api
from kubernetes.config import new_client_from_config
from support import ROOT, owner, require_version

from pytest_k8s_sched import ApiError, InputError, SchedError, SchedWarning, WaitTimeout

EXAMPLES = ROOT / "docs" / "examples"


def python(source):
    return [sys.executable, "-c", f"import os, signal, sys\n{source}"]


def test_a_death_ends_any_wait_with_the_code_and_the_log(cluster):
    def wait():
        with cluster.scope() as trial:
            stuck = trial.namespace().pod("stuck", requests={"cpu": 99})
            trial.process(python("print('last words'); sys.exit(3)"))
            stuck.wait_running(timeout=3600)

    with pytest.raises(SchedError, match=r"(?s)exited with code 3.*last words"):
        wait()
    assert cluster.namespace().pod("p").wait_running()


def test_stopping_is_no_death_and_a_failure_shows_the_log(cluster):
    def fail():
        with cluster.scope() as trial:
            source = (
                "print(os.environ['A'], os.path.exists(os.environ['KUBECONFIG'])); signal.pause()"
            )
            process = trial.process(python(source), {"A": "set"}, ready="True\n")
            process.stop()
            trial.wait_stable()
            raise AssertionError(len(process.log))

    with pytest.raises(AssertionError, match=r"^9\b") as caught:
        fail()
    assert "set True" in "".join(caught.value.__notes__)


def test_a_program_that_is_never_ready_is_told_from_one_that_died(cluster):
    view = cluster._scope.view
    with pytest.raises(WaitTimeout, match="no 'ready'"), view.limited("", 0.1):
        cluster.process(python("signal.pause()"), ready="ready")
    with pytest.raises(SchedError, match=r"(?s)code 1.*no such flag"), cluster.scope() as trial:
        trial.process(python("sys.exit('no such flag')"), ready=cluster.free_port())
    with pytest.raises(TypeError, match="argv is a list"):
        cluster.process("my-operator --flag")


def test_a_mount_is_seen_by_the_program_alone(cluster, tmp_path):
    (tmp_path / "given").mkdir()
    (tmp_path / "given" / "file").write_text("mounted")
    (tmp_path / "etc").mkdir()
    target = tmp_path / "etc" / "a, b" / "certs"
    source = f"print(open({str(target / 'file')!r}).read()); signal.pause()"

    cluster.process(python(source), ready="mounted", mounts={target: tmp_path / "given"})

    assert list((tmp_path / "etc").iterdir()) == []


def test_an_operator_runs_its_finalizers_before_it_is_stopped(cluster):
    with cluster.scope() as trial:
        trial.install(EXAMPLES / "cache-operator.yaml")
        operator = trial.process([sys.executable, EXAMPLES / "cache_operator.py"], ready="watching")
        namespace = trial.namespace()
        namespace.apply(
            "{apiVersion: example.com/v1, kind: Cache, metadata: {name: a}, spec: {size: 1}}"
        )
        assert namespace.wait_for("caches.example.com", lambda o: "status" in o)["spec"] == {
            "size": 1
        }
        with pytest.raises(WaitTimeout, match=r"cache/a has the status .*Serving"):
            namespace.wait_for("cache/a", lambda _: False, timeout=0)

    assert "flushed a" in operator.log
    assert ApiextensionsV1Api(cluster.api).list_custom_resource_definition().items == []


def test_an_extender_is_shown_no_copy_of_a_pod(cluster, nodes, namespace):
    port = cluster.free_port()
    extender = cluster.process([sys.executable, EXAMPLES / "gang_extender.py", port], ready=port)
    config = {"urlPrefix": f"http://127.0.0.1:{port}", "filterVerb": "f", "nodeCacheCapable": True}
    cluster.use_scheduler({"extenders": [config]})
    lone = namespace.pod("lone", labels={"gang": "a"})
    web = namespace.replica_set("web", 2, node_selector={"k": "v"}, requests={"cpu": "5"})
    assert len(web.wait_unschedulable("affinity")) == 2

    nodes[0].label({"k": "v"})

    assert len(lone.wait_unschedulable("gang is incomplete")) == 1
    assert len(web.wait_unschedulable("Insufficient cpu")) == 1
    assert "probe" not in extender.log
    assert "kube-scheduler" in cluster.scheduler_log.name
    assert cluster.scheduler_log.stat().st_size


def team_policy():
    rule = {
        "apiGroups": ["*"],
        "apiVersions": ["*"],
        "resources": ["*"],
        "operations": ["CREATE", "UPDATE"],
    }
    test = "request.kind.kind == 'Node' ? !('k8s-sched.io/barrier' in object.metadata.labels) : "
    test += "!(request.kind.kind in ['Pod', 'Lease']) || "
    test += "has(object.metadata.labels) && 'team' in object.metadata.labels"
    named = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "team"}}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": test}]}
    return [
        named | {"kind": "ValidatingAdmissionPolicy", "spec": policy},
        named
        | {
            "kind": "ValidatingAdmissionPolicyBinding",
            "spec": {"policyName": "team", "validationActions": ["Deny"]},
        },
    ]


@pytest.mark.parametrize("way", ["apply", "kubeconfig"])
def test_helpers_pass_the_tests_own_admission(cluster, nodes, namespace, way):
    require_version(cluster._scope, 30, "ValidatingAdmissionPolicy")
    policy, binding = team_policy()
    if way == "apply":
        namespace.apply([policy, binding])
    else:
        rules = AdmissionregistrationV1Api(new_client_from_config(str(cluster.kubeconfig)))
        rules.create_validating_admission_policy(policy)
        rules.create_validating_admission_policy_binding(binding)
    nodes[0].load(0.5, 0.5)
    nodes[2].cordon()

    web = namespace.deployment("web", placement={nodes[0]: 1}, replicas=2, labels={"team": "a"})

    assert len(web.wait_running()) == 2
    with pytest.raises(ApiError, match="ValidatingAdmissionPolicy 'team'"):
        namespace.pod("nobodys")


def test_install_says_what_it_left_out(cluster):
    certificate = {
        "apiVersion": "cert-manager.io/v1",
        "kind": "Certificate",
        "metadata": {"name": "c"},
    }
    release = [
        EXAMPLES / "spot-webhook.yaml",
        owner("Deployment", "webhook", 1, "spot"),
        certificate,
    ]
    with pytest.raises(InputError, match="did you mean 'spot/webhook'"):
        cluster.install(release, services={"spot/webhok": 1})

    with pytest.warns(SchedWarning) as caught:
        cluster.install(release)

    assert ["spot/webhook" in str(w.message) for w in caught] == [True, False]
    assert "certificate/c" in str(caught[1].message)
    assert cluster.namespace().pod("p").wait_running()
    assert CoreV1Api(cluster.api).read_namespaced_service("webhook", "spot")
    assert CoreV1Api(cluster.api).list_namespaced_pod("spot").items == []


def test_a_failure_to_get_ready_is_reported_once(cluster, namespace):
    with pytest.raises(SchedError, match="exited with code 3"):
        cluster.process(["sh", "-c", "exit 3"], ready="listening")

    assert namespace.pod("p").wait_running()
