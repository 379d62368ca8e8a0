"""connect(), lasting scopes on a shared cluster, and components that die or hang."""

import signal
import subprocess
import sys

import pytest
from support import command

from pytest_k8s_sched import InputError, Unsupported, connect

COLD = True


def test_connect_names_a_wrong_option():
    with pytest.raises(TypeError, match="did you mean 'version'"), connect(verison="1.33"):
        pass
    with pytest.raises(InputError, match="never falls back"), connect(cluster="existing"):
        pass


def test_a_script_needs_no_pytest_and_leaves_a_shared_cluster_as_it_was(host):
    before = host.state()
    source = f"""if True:
        import sys
        from pytest_k8s_sched import Unsupported, connect
        with connect(cluster="existing", kubeconfig={str(host.kubeconfig)!r}, disposable=True) as cluster:
            cluster.nodes().label_zones("a")
            assert len(cluster.namespace().replica_set("web", 3).wait_running()) == 3
            try:
                cluster.priority_class("all", 1, global_default=True)
            except Unsupported as error:
                print(error, "pytest" in sys.modules)
    """
    output = subprocess.check_output([sys.executable, "-c", source], text=True)

    assert output.endswith("needs the embedded cluster False\n")
    assert host.state() == before
    assert issubclass(Unsupported, Exception)


NESTED = """
import os, pytest

def rack(node):
    return node.raw["metadata"]["labels"].get("rack")

@pytest.fixture(scope="module")
def outer(module_cluster):
    nodes = module_cluster.nodes()
    assert rack(nodes[0]) is None
    nodes[0].label({"rack": __name__})
    return module_cluster.namespace().replica_set("web", 2)

class TestInner:
    def test_class_first(self, class_cluster):
        class_cluster.nodes()[1].label({"rack": "class"})

    def test_both(self, class_cluster, outer, nodes):
        assert rack(nodes[0]) == __name__
        nodes[0].label({"rack": "test"})
        with class_cluster.scope():
            outer.scale(3)
            if os.environ.get("DIE"):
                os.kill(os.getpid(), 9)

def test_module(outer, nodes):
    assert [rack(node) for node in nodes] == [__name__, None, None]
    assert len(outer.wait_running()) == 2
"""


def test_lasting_scopes_take_turns_under_xdist(pytester, host):
    before = host.state()
    pytester.makepyfile(test_one=NESTED, test_two=NESTED)

    result = pytester.runpytest_subprocess("-n2", "-m", "serial", *host.options(), timeout=300)

    result.assert_outcomes(passed=6)
    assert host.state() == before


def test_a_run_killed_four_scopes_deep_is_cleaned_up(pytester, host, monkeypatch):
    before = host.state()
    pytester.makepyfile(test_one=NESTED)
    monkeypatch.setenv("DIE", "1")
    assert pytester.runpytest_subprocess(*host.options()).ret == -signal.SIGKILL

    assert "1 dead run" in command("clean", "--kubeconfig", host.kubeconfig).stdout
    assert host.state() == before


def test_a_dead_or_frozen_component_is_named_and_replaced(run):
    result = run(
        """
        import os, signal
        from pathlib import Path

        def send(cluster, name, number):
            for process in Path("/proc").glob("[0-9]*"):
                try:
                    here = (process / "cwd").resolve() == cluster.kubeconfig.parent
                    if here and (process / "comm").read_text().strip() == name:
                        os.kill(int(process.name), number)
                except OSError:
                    pass

        def test_etcd(cluster, namespace):
            send(cluster, "etcd", signal.SIGKILL)
            with pytest.raises(SchedError, match="etcd exited with code -9"):
                namespace.pod("p")
            pytest.skip("named")

        def test_scheduler(cluster, nodes, namespace):
            huge = namespace.pod("huge", requests={"cpu": 99})
            huge.wait_unschedulable()
            send(cluster, "kube-scheduler", signal.SIGSTOP)
            nodes[0].cordon()
            with pytest.raises(WaitTimeout, match="Waited 0.5 s for huge.*not answered a probe"):
                huge.wait_unschedulable(timeout=0.5)

        def test_api_server(cluster, namespace):
            running = namespace.pod("p")
            running.wait_running()
            send(cluster, "kube-apiserver", signal.SIGSTOP)
            with pytest.raises(WaitTimeout, match="Waited 0.5 s.*the API server does not answer"):
                running.delete(timeout=0.5)

        def test_last(namespace):
            assert namespace.pod("p").wait_running()
        """
    )
    result.assert_outcomes(passed=3, skipped=1)
