"""A cluster that is not ours: refusals, credentials, and other people's pods."""

import json

import pytest
from support import pod, script

from pytest_k8s_sched import ZONE, SchedError, connect
from pytest_k8s_sched._kube import kinds

ONE_POD = "def test_one(namespace):\n    assert namespace.pod('p').wait_running()"


def with_user(host, file, user):
    config = json.loads(host.kubeconfig.read_text())
    token = config["users"][0]["user"]["token"]
    config["users"][0]["user"] = user(token)
    file.write_text(json.dumps(config))
    return host.options(file)


def test_without_consent_it_refuses_and_changes_nothing(run, host):
    before = host.api.get(kinds.NAMESPACE.path())["items"]
    result = run(ONE_POD, *host.options()[:-1])

    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(
        ["*Refusing to use the cluster k8s-sched (https://127*--sched-disposable*"]
    )
    assert host.api.get(kinds.NAMESPACE.path())["items"] == before


def test_an_unknown_context_is_never_replaced_by_the_current_one(run, host):
    result = run(ONE_POD, *host.options(), "--sched-context=staging")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*has no context 'staging'. It has: k8s-sched"])


def test_missing_permissions_are_listed_up_front_without_the_token(run, host, tmp_path):
    host.scope.write.account("default", "nobody")
    path = kinds.SERVICE_ACCOUNT.path("default", "nobody", "token")
    token = host.api.write("POST", path, {"spec": {}})["status"]["token"]

    options = with_user(host, tmp_path / "config", lambda _: {"token": token})
    result = run(ONE_POD, *options, "--showlocals", "--full-trace")

    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(
        ["*lacks these cluster-wide permissions*", "*nodes: get, list, watch, patch"]
    )
    assert token not in result.stdout.str()


def test_a_kubeconfig_that_impersonates_has_only_that_users_rights(host, tmp_path):
    with_user(host, file := tmp_path / "config", lambda token: {"token": token, "as": "jane"})
    with (
        pytest.raises(SchedError, match="lacks these cluster-wide permissions"),
        connect(cluster="existing", kubeconfig=file, disposable=True),
    ):
        pass


def test_exec_credentials_are_refreshed(run, host, tmp_path):
    version = "client.authentication.k8s.io/v1"

    def user(token):
        status = {"token": token, "expirationTimestamp": "2020-01-01T00:00:00Z"}
        reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
        script(tmp_path / "login", f"echo >> '{tmp_path}/logins'; echo '{reply}'")
        return {"exec": {"apiVersion": version, "command": "./login", "interactiveMode": "Never"}}

    run(ONE_POD, *with_user(host, tmp_path / "config", user)).assert_outcomes(passed=1)
    assert len((tmp_path / "logins").read_text()) > 5


@pytest.fixture
def tenants(host):
    """Foreign pods, running and Pending, and real zones."""
    host.scope.write.account("default")
    pods = [
        pod("theirs", "default", nodeName="worker-0", requests={"cpu": "2"}),
        pod("stuck", "default", requests={"cpu": "999"}),
    ]
    for each in pods:
        host.api.create(each)
    nodes = [node for node in host.scope.view.nodes() if "worker" in node["metadata"]["name"]]
    for node, zone in zip(nodes, "xxyz", strict=True):
        host.api.patch(node, {"metadata": {"labels": {ZONE: zone}}})
    yield
    for each in pods:
        host.api.delete(host.api.path_of(each), gracePeriodSeconds=0)
    for node in nodes:
        host.api.patch(node, {"metadata": {"labels": {ZONE: None}}})


def test_foreign_pods_and_zones_are_counted_and_never_touched(run, host, tenants):
    before = host.state()
    result = run(
        """
        def test_counts(zones, balanced_nodes, namespace):
            assert {zone: [n.name for n in members] for zone, members in zones.items()} == {
                "x": ["worker-0"], "y": ["worker-2"], "z": ["worker-3"]}
            assert {used.cpu for used in balanced_nodes.utilization().values()} == {0.25}
            assert assert_spread(namespace.replica_set("web", 6)).counts == {"x": 2, "y": 2, "z": 2}

        def test_drain(nodes, namespace):
            web = namespace.replica_set("web", placement={nodes[0]: 2})
            nodes[0].drain()
            assert "worker-0" not in {pod.node for pod in web.wait_running()}

        def test_harmless_preemption(cluster, nodes, namespace):
            nodes[0].add_resource("example.com/x", 1)
            high = cluster.priority_class("high", 9)
            namespace.pod("p", priority_class_name=high, requests={"example.com/x": 1}).wait_running()

        def test_zones(nodes): nodes.label_zones("a", "b")
        def test_no_execute(nodes): nodes[0].taint("a:NoExecute")
        def test_fail(nodes): nodes[0].fail()
        def test_preemption(cluster, namespace):
            namespace.pod("p", priority_class_name=cluster.priority_class("high", 9), requests={"cpu": 7})
        def test_default_class(cluster): cluster.priority_class("all", 9, global_default=True)

        @pytest.mark.workers(5)
        def test_too_many(nodes): ...
        @pytest.mark.scheduler({})
        def test_scheduler(namespace): ...
        def test_late(request): request.getfixturevalue("nodes")
        """,
        *host.options(),
    )
    result.assert_outcomes(passed=3, skipped=7, failed=1)
    result.stdout.fnmatch_lines_random(
        [
            "*worker-0 has a real topology.kubernetes.io/zone label (x)*",
            "*would evict foreign pods: default/theirs",
            "*would destroy foreign pods: default/theirs",
            "*could preempt foreign pods: default/theirs*",
            "*needs 5 workers, and the cluster has 4 usable",
            "*too late to get the cluster to itself*",
        ]
    )
    assert host.state() == before


def test_without_a_scheduler_log_explain_says_how_to_get_one(run, host):
    source = """
        def test_explain(cluster, namespace):
            explanation = cluster.explain(namespace.pod("p"))
            assert explanation.scores == {}
            assert "--vmodule=schedule_one=10" in str(explanation)
    """
    run(source, *host.options()).assert_outcomes(passed=1)
