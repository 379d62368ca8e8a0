"""The `autoscaler` fixture, beyond its scenarios."""

import json
from pathlib import Path

import pytest
from support import script

from pytest_k8s_sched import Autoscaler, EvictionLoop, InputError, SchedError, WaitTimeout

pytest.importorskip("grpc")

PREFIX = "cluster-autoscaler.kubernetes.io"
two_nodes = pytest.mark.pool("general", 2, cpu=4, max=3)


@two_nodes
def test_the_program_gets_our_cloud_on_loopback_and_no_credentials(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    told = f'printf "%s\\n" "$@" >{tmp_path}/flags; env >{tmp_path}/env; echo no good; exit 3'

    with pytest.raises(SchedError, match=r"(?s)cluster-autoscaler exited with code 3.*no good"):
        Autoscaler(cluster._scope, script(tmp_path / "program", told)).run()

    flags = dict(line.partition("=")[::2] for line in (tmp_path / "flags").read_text().split())
    assert (flags["--cloud-provider"], flags["--address"]) == ("externalgrpc", "127.0.0.1:0")
    assert json.loads(Path(flags["--cloud-config"]).read_text())["address"].startswith("127.0.0.1:")
    assert "hunter2" not in (tmp_path / "env").read_text()


@two_nodes
def test_a_program_that_hangs_meets_the_time_limit(cluster, tmp_path):
    program = script(tmp_path / "program", "echo starting; exec sleep 600")

    with pytest.raises(WaitTimeout, match="the autoscaler to finish"):
        Autoscaler(cluster._scope, program).run(timeout=0.1)


def test_it_needs_a_pool_with_bounds(cluster, tmp_path):
    with pytest.raises(InputError, match="Give one a max"):
        Autoscaler(cluster._scope, tmp_path).run()


@pytest.mark.pool("general", 5, zones=["a", "b"], min=3, max=5)
def test_empty_nodes_go_in_a_fixed_order_down_to_the_minimum(nodes, autoscaler):
    run = autoscaler.run()

    assert run.removed == ["general-3", "general-4"]
    assert run.kept == {node.name: "pool general is at its min size of 3 nodes" for node in nodes}


@two_nodes
def test_it_waits_for_slow_pods_that_a_pdb_counts(nodes, namespace, autoscaler):
    web = namespace.deployment("web", 4, ready_after=300, requests={"cpu": "100m"})
    namespace.disruption_budget(web, max_unavailable=1)

    assert len(autoscaler.run().removed) == 1
    assert len(web.wait_running()) == 4


@two_nodes
def test_a_node_whose_drain_fails_is_opened_again(nodes, namespace, autoscaler):
    safe = {f"{PREFIX}/safe-to-evict": "true"}  # the autoscaler then overlooks the PDB
    web = namespace.replica_set("web", placement=dict.fromkeys(nodes, 1), annotations=safe)
    namespace.disruption_budget(web, max_unavailable=0)

    run = autoscaler.run()

    assert run.removed == []
    assert ["its drain failed" in run.kept[node.name] for node in nodes] == [True, True]
    assert not any(node.raw["spec"].get("unschedulable") for node in nodes)


@two_nodes
def test_a_failed_node_is_replaced_and_removed(nodes, namespace, autoscaler):
    web = namespace.deployment("web", 2, requests={"cpu": 3})
    web.wait_running()
    nodes[0].fail()

    run = autoscaler.run()

    assert (run.added, run.removed) == (["general-2"], ["general-0"])
    assert len(web.wait_running()) == 2


@pytest.mark.pool("general", 1, cpu=4, max=3)
def test_each_pod_that_gets_no_node_has_its_reason(cluster, namespace, autoscaler):
    low, large = cluster.priority_class("low", -11), {"cpu": 3}
    namespace.pod("resident", requests=large).wait_running()
    namespace.pod("batch", requests=large, priority_class_name=low)
    namespace.pod("gated", scheduling_gates=[{"name": "example.test/wait"}])
    namespace.pod("later", requests=large, annotations={f"{PREFIX}/pod-scale-up-delay": "1h"})
    huge = namespace.deployment("huge", 2, requests={"memory": "1Ti"})

    run = autoscaler.run()

    expected = {"batch": "expendable", "gated": "gates", "later": "pod-scale-up-delay"}
    expected |= {pod.name: "Insufficient memory" for pod in huge.pods()}
    assert run.added == []
    assert run.unhelped.keys() == expected.keys()
    assert [name for name, word in expected.items() if word not in run.unhelped[name]] == []


@pytest.mark.pool("general", 0, cpu=4, max=1)
def test_a_node_that_never_helps_is_a_loop(cluster, namespace, autoscaler):
    """The autoscaler does not see what a LimitRange adds to a DaemonSet's pods."""
    limits = [{"type": "Container", "defaultRequest": {"cpu": "2"}}]
    header = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}}
    namespace.apply(header | {"spec": {"limits": limits}})
    namespace.daemon_set("agent", priority_class_name=cluster.priority_class("daemon", 1000))
    namespace.deployment("web", requests={"cpu": 3})

    with pytest.raises(EvictionLoop, match="keeps adding nodes that it then removes"):
        autoscaler.run()


@pytest.mark.pool("general", 1, cpu=4, max=2)
class TestInsideAnOuterScope:
    @pytest.mark.parametrize("turn", [1, 2])
    def test_the_end_undoes_its_changes(self, class_cluster, nodes, namespace, autoscaler, turn):
        assert [node.name for node in nodes] == ["general-0"]
        web = namespace.deployment("web", 2, requests={"cpu": 3})
        assert len(autoscaler.run().added) == 1

        web.delete()
        assert len(autoscaler.run().removed) == 2
