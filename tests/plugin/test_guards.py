"""On a cluster that is not ours, nothing of other people's is lost, even if the run is killed."""

import signal

import pytest
from support import PYTEST, command, definition, owner, pod, pod_spec, read_until, started

from pytest_k8s_sched._kube import kinds
from pytest_k8s_sched._ledger import records
from pytest_k8s_sched._model.pods import is_ready

CLIENT = """
    import os
    from kubernetes import client

    @pytest.fixture
    def core(cluster): return client.CoreV1Api(cluster.api)
"""


def thing(kind, name, **fields):
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


@pytest.fixture
def theirs(host):
    """Creates somebody else's objects, and waits for that many of their pods."""
    host.scope.write.account("default")
    made = []

    def await_pods(count):
        def late():
            pods = host.cache[kinds.POD].all("default")
            return None if len(pods) == sum(map(is_ready, pods)) == count else "not yet"

        host.cache.wait(f"{count} pods", late, 60)

    def create(*objects, pods=0):
        made.extend(map(host.api.create, objects))
        await_pods(pods)
        return made

    yield create
    for each in made:
        host.api.delete(host.api.path_of(each))
    await_pods(0)


def daemon_set(name, *terms, **spec):
    required = {"nodeSelectorTerms": [{"matchExpressions": list(terms)}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    return owner("DaemonSet", name, None, "default", pod_spec(affinity=affinity, **spec))


def test_no_change_to_a_node_removes_a_foreign_pod(run, host, theirs):
    def term(key, operator, *values):
        return {"key": key, "operator": operator, "values": list(values)}

    critical = {"priorityClassName": "system-node-critical", "requests": {"cpu": "7"}}
    theirs(
        daemon_set("agent", term("tier", "NotIn", "batch"), term("kubernetes.io/arch", "Exists")),
        daemon_set("optional", term("wanted", "Exists")),
        daemon_set("greedy", term("storage", "Exists"), **critical),
        pod("shop", "default", nodeName="worker-0", requests={"cpu": "2"}),
        pods=5,
    )
    before = host.state()
    tests = """
    def test_harmless(nodes): nodes[0].label({"tier": "web"}); nodes[0].taint("a:NoSchedule")

    def test_what_we_drew_there_may_go_again(nodes):
        nodes[0].label({"wanted": "yes"})
        nodes[0].label({"wanted": None})

    def test_label(nodes): nodes[0].label({"tier": "batch"})
    def test_unlabel(nodes): nodes[1].label({"kubernetes.io/arch": None})
    def test_client(core): core.patch_node("worker-2", {"metadata": {"labels": {"tier": "batch"}}})
    def test_preemption(nodes): nodes[0].label({"storage": "yes"})
    def test_deletion(core): core.delete_node("worker-0")

    def test_not_ready(core):
        core.patch_node_status("worker-0", {"status": {"conditions": [{"type": "Ready", "status": "False"}]}})

    @pytest.mark.pool("batch", 1, labels={"tier": "batch"})
    def test_pool(nodes): ...
    """

    result = run(CLIENT + tests, *host.options())

    result.assert_outcomes(passed=2, skipped=7)
    result.stdout.fnmatch_lines_random(
        [
            *(f"*on worker-{n}, the DaemonSet default/agent would delete foreign*" for n in "012"),
            "*could preempt foreign pods: default/shop*",
            "*deleting /api/v1/nodes/worker-0, which this run did not make, would lose its pods*",
            "*NoExecute on worker-0 would evict foreign pods: *default/shop*",
        ]
    )
    assert host.state() == before


def test_what_a_crash_could_not_undo_is_not_changed(run, host, theirs):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    made = theirs(
        thing("Secret", "login", data={"password": "b2xk"}),
        thing("ConfigMap", "large", data={"a": "x" * 100_000}),
        thing("ConfigMap", "huge", data={"a": "x" * 900_000}),
        thing("PersistentVolumeClaim", "data", spec=size),
        {**kinds.NAMESPACE.header, "metadata": {"name": "shop"}},
        definition("Widget"),
        thing("ConfigMap", "owner"),
    )
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner"}
    owners = [reference | {"uid": made[-1]["metadata"]["uid"]}]
    host.api.patch(made[0], {"metadata": {"ownerReferences": owners}})
    before = host.state()
    tests = """
    def test_secret(core): core.patch_namespaced_secret("login", "default", {"stringData": {"password": "hunter2"}})
    def test_secret_deleted(core): core.delete_namespaced_secret("login", "default")
    def test_huge(core): core.patch_namespaced_config_map("huge", "default", {"data": {"a": ""}})
    def test_claim(core): core.delete_collection_namespaced_persistent_volume_claim("default")
    def test_namespace(core): core.delete_namespace("shop")
    def test_owner(core): core.delete_namespaced_config_map("owner", "default")
    def test_other_owner(core):
        nobody = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "1"}
        core.patch_namespaced_config_map("large", "default", {"metadata": {"ownerReferences": [nobody]}})
    def test_definition(cluster):
        client.ApiextensionsV1Api(cluster.api).delete_custom_resource_definition("widgets.example.com")

    @pytest.fixture(scope="class")
    def own(class_cluster):
        namespace = class_cluster.namespace()
        namespace.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own"}})
        return namespace.name

    class TestOwn:
        def test_a_secret_of_an_outer_scope(self, own, core):
            core.patch_namespaced_secret("own", own, {"stringData": {"password": "hunter2"}})
            (record,) = core.list_namespaced_config_map("default", label_selector="k8s-sched.io/record").items
            assert "aHVudGVyMg" not in record.data["journal"]
            assert record.data["version"] == "2"

    def test_killed(core):
        core.patch_namespaced_config_map("large", "default", {"data": {"a": "y" * 100_000}})
        print(flush=True)
        os.kill(os.getpid(), 9)
    """

    result = run(CLIENT + tests, "-sq", *host.options())

    assert result.ret == -signal.SIGKILL
    result.stdout.fnmatch_lines(["ssssssss."])
    assert command("clean", "--kubeconfig", host.kubeconfig).returncode == 0
    now = [host.api.get(host.api.path_of(each)) for each in made]
    assert [each.get("data") for each in now] == [each.get("data") for each in made]
    assert not any("deletionTimestamp" in each["metadata"] for each in now)
    assert host.state() == before


def test_workers_are_given_what_a_pool_has_and_they_lack(run, host):
    before = host.state()
    source = """
    @pytest.mark.pool("general", 2, cpu="8", zones=["a", "b"])
    @pytest.mark.pool("gpu", 1, labels={"gpu": "yes"}, resources={"example.com/gpu": 2}, taints=["gpu:NoSchedule"])
    def test_met(nodes, namespace):
        web = namespace.replica_set("web", 4)
        demands = {"requests": {"example.com/gpu": 2}, "node_selector": {"gpu": "yes"}}
        train = namespace.pod("train", tolerations=[{"operator": "Exists"}], **demands)

        assert assert_spread(web.wait_running(), by=ZONE).counts == {"a": 2, "b": 2}
        assert_on(train.wait_running(), nodes.pool("gpu"))

    @pytest.mark.pool("big", 1, cpu="64")
    def test_size(nodes): ...

    @pytest.mark.pool("arm", 1, labels={"kubernetes.io/arch": "arm64"})
    def test_a_real_label_stays(nodes): ...
    """

    result = run(source, *host.options())

    result.assert_outcomes(passed=1, skipped=2)
    result.stdout.fnmatch_lines_random(
        ["*would need cpu 64", "*would need label kubernetes.io/arch=arm64"]
    )
    assert host.state() == before


TURNS = """
import pytest

@pytest.mark.workers(1)
def test_holds(nodes):
    nodes[0].taint("a:NoSchedule")
    print("HOLDING", flush=True)
    input()

@pytest.mark.workers(5)
def test_skips_for_workers(nodes): ...

@pytest.mark.pool("big", 1, cpu="64")
def test_skips_for_a_pool(nodes): ...

@pytest.mark.real_kubelet
def test_skips_for_kubelets(namespace): ...

@pytest.mark.workers(4)
def test_waits(nodes): ...
"""


def test_a_skip_waits_for_no_turn_and_none_is_due_to_anothers_changes(pytester, host):
    pytester.makepyfile(TURNS)

    def start(selection):
        return started(*PYTEST, "-sv", "-k", selection, *host.options())

    with (
        start("test_holds") as holder,
        host.cache.following(records.PATH, records.SELECTOR) as live,
    ):
        read_until(holder, "HOLDING")
        with start("test_skips or test_waits") as other:

            def queued():
                return None if sum("ticket" in r["data"] for r in live.all()) == 2 else "not yet"

            read_until(other, "test_skips_for_kubelets SKIPPED")
            host.cache.wait("a second ticket", queued, 60)
            holder.communicate("\n")
            assert "1 passed, 3 skipped" in other.communicate()[0]


def test_the_folder_of_a_killed_xdist_worker_goes_with_the_run(run, host, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = "import os\ndef test_dies(cluster): os.kill(os.getpid(), 9)"

    run(source, "-n1", "--max-worker-restart=0", *host.options()).assert_outcomes(failed=1)

    assert list(tmp_path.glob("k8s-sched-*")) == []
    assert command("clean", "--kubeconfig", host.kubeconfig).returncode == 0
