import pytest
from support import ROOT

MESS = """
    from kubernetes.client import CoreV1Api, SchedulingV1Api
    from support import owner, pod

    @pytest.fixture
    def mess(cluster, nodes, namespace):
        nodes.label_zones("a", "b")
        nodes[0].label({"kubernetes.io/os": None, "kubernetes.io/arch": "other"})
        nodes[0].annotate({"note": "x"})
        nodes[0].load(0.3, 0.3)
        nodes.balance()
        nodes[1].taint("a=b:NoSchedule")
        nodes[1].add_resource("example.com/x", 1000)
        nodes[2].cordon()
        cluster.priority_class("high", 5)
        (held,) = namespace.pod("held").wait_running()
        held.patch({"metadata": {"finalizers": ["example.com/hold"]}})
        cluster.namespace().apply(owner("DaemonSet", "agent"))
        core = CoreV1Api(cluster.api)
        core.create_namespaced_pod(namespace.name, pod("direct"))
        core.create_namespaced_pod("default", pod("astray"))
        SchedulingV1Api(cluster.api).create_priority_class({"metadata": {"name": "by-hand"}, "value": 1})
        namespace.deployment("web", 20)  # still starting when the test ends
"""


@pytest.fixture(autouse=True)
def support_on_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{ROOT / 'tests'}")


def test_however_a_test_ends_the_next_finds_everything_as_it_was(run):
    result = run(
        MESS
        + """
    from support import state
    seen = []

    @pytest.fixture
    def broken(mess):
        raise RuntimeError

    @pytest.fixture(autouse=True)
    def unchanged(cluster):
        seen.append((cluster.kubeconfig, state(cluster._scope.api)))
        assert seen[-1] == seen[0]
        assert not seen[-1][1]["pods"]

    def test_passes(mess): ...
    def test_fails(mess): assert False
    def test_skips(mess): pytest.skip()
    def test_setup_fails(broken): ...
    def test_patches_a_node_by_hand(cluster):
        CoreV1Api(cluster.api).create_namespace({"metadata": {"name": "made-by-hand"}})
        CoreV1Api(cluster.api).patch_node("worker-0", {"metadata": {"labels": {"by": "hand"}}})
    def test_last(cluster):
        assert not CoreV1Api(cluster.api).list_namespace(field_selector="metadata.name=made-by-hand").items
    """
    )
    result.assert_outcomes(passed=3, failed=1, skipped=1, errors=1)


def test_ctrl_c_cleans_up_a_shared_cluster(run, host):
    before = host.state()
    result = run(
        MESS + "\n    def test_interrupted(mess): raise KeyboardInterrupt", *host.options()
    )

    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert host.state() == before


def test_one_failing_step_is_reported_and_stops_no_other(run, host):
    before = host.state()
    result = run(
        MESS
        + """
    from pytest_k8s_sched._ledger import node_edits
    restore = node_edits.restore

    def test_sabotaged(mess):
        def fail_once(connection, name, entries):
            if name != "worker-0":
                return restore(connection, name, entries)
            node_edits.restore = restore
            raise RuntimeError("sabotage")
        node_edits.restore = fail_once

    def test_the_rest_is_undone(cluster):
        core = CoreV1Api(cluster.api)
        assert core.list_pod_for_all_namespaces().items == []
        assert not core.read_node("worker-2").spec.unschedulable
        assert core.read_node("worker-0").metadata.annotations["note"] == "x"
    """,
        *host.options(),
    )
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(
        ["*Clean-up is incomplete:", "*restoring the node worker-0: sabotage"]
    )
    assert host.state() == before  # the entry stayed in the journal, for the next try
