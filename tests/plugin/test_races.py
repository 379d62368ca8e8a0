"""Each row of the race table, forced by holding back one watch: with its answer, and without.

With the answer, the hold ends by itself. Without, it lasts until the harm is done.
"""

import json
from contextlib import ExitStack, nullcontext

import pytest
from proxy import proxied
from support import binaries

from pytest_k8s_sched import connect
from pytest_k8s_sched._actions import launch
from pytest_k8s_sched._kube import kubeconfig
from pytest_k8s_sched._kube.api import Api
from pytest_k8s_sched._kube.cache import Cache
from pytest_k8s_sched._ledger import admission, node_edits
from pytest_k8s_sched._ledger.removal import Remover
from pytest_k8s_sched._providers.embedded.provider import Embedded
from pytest_k8s_sched._sync.changes import Changes
from pytest_k8s_sched._sync.probes.barrier import Barrier
from pytest_k8s_sched._sync.probes.schedulers import Schedulers
from pytest_k8s_sched.descheduler import Descheduler, Policy, RemoveDuplicates, _driver

NEW_POD = r"kube-controller-manager POST \S+/pods\b\S*"


def watch(agent, resource):
    return rf"^{agent}\S* GET \S+/{resource}\?.*watch="


def nothing(*_, **__): ...


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with connect() as cluster:
        provider, file = cluster._scope.provider, tmp_path_factory.mktemp("proxy") / "config"
        with proxied(provider.connection.kubeconfig, file) as proxy:
            with provider.frozen(3):
                provider._plane.kubeconfig = file
            with cluster.scope() as first:  # both components have listed all, and now watch
                first.namespace().deployment("web").wait_running()
            yield cluster, proxy


@pytest.fixture(params=["answered", "unanswered"])
def race(request, stage):
    cluster, proxy = stage

    class Race:
        lost = request.param == "unanswered"
        kubeconfig = proxy.kubeconfig

        def without(self, owner, name, replacement=nothing):
            if self.lost:
                patch.setattr(owner, name, replacement, raising=name != "room")

        def holding(self, what, until="$^", seconds=0.4):
            return proxy.holding(what, 60 if self.lost else seconds, until)

    with cluster.scope() as trial, pytest.MonkeyPatch.context() as patch:
        Race.cluster, Race.nodes, Race.namespace = trial, trial.nodes(), trial.namespace()
        yield Race()


def test_a_read_has_our_own_write(race):
    with connect(cluster="existing", kubeconfig=race.kubeconfig, disposable=True) as cluster:
        nodes, pods = cluster.nodes(), cluster.namespace().pod("p").wait_running()
        with race.holding(watch("python", "nodes")), pytest.MonkeyPatch.context() as patch:
            if race.lost:
                patch.setattr(Cache, "_behind", nothing)
            nodes[0].taint("a=b:NoSchedule")

            assert (nodes[0] in nodes.feasible_for(pods)) == race.lost


def test_no_pod_overtakes_a_cordon(race):
    race.namespace.pod("first").wait_running()
    race.without(Barrier, "wait")
    with race.holding(watch("kube-scheduler", "nodes")):
        race.nodes[0].cordon()
        (pod,) = race.namespace.pod("p", node=race.nodes[0])._settled()

    assert bool(pod.node) == race.lost


def test_nor_in_a_second_scheduler(race, tmp_path):
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(race.kubeconfig)},
        "leaderElection": {"leaderElect": False},
        "profiles": [{"schedulerName": "second"}],
    }
    (file := tmp_path / "config.json").write_text(json.dumps(config))
    (program := tmp_path / "second").symlink_to(binaries() / "kube-scheduler")  # its user agent
    race.cluster.process([program, f"--config={file}", "--secure-port=0"], ready="Starting Kube")
    race.namespace.pod("first", scheduler_name="second").wait_running()
    race.without(Schedulers, "wait")
    with race.holding(watch("second", "nodes"), seconds=1):
        race.nodes[0].cordon()
        (pod,) = race.namespace.pod("p", node=race.nodes[0], scheduler_name="second")._settled()

    assert bool(pod.node) == race.lost


def test_no_pod_overtakes_its_replica_set(race):
    race.namespace.pod("first").wait_running()
    race.cluster._scope.view.barrier()
    race.without(launch, "_starts_empty")
    # The answer covers a watch that trails by one verdict, and no more.
    with race.holding(
        watch("kube-scheduler", "replicasets"), r"^kube-scheduler P\w+ \S+/pods/", 60
    ):
        pods = race.namespace.replica_set("web", 2).wait_running()

    scores = [race.cluster.explain(pod).scores["worker-0"] for pod in pods]
    assert any("PodTopologySpread" not in each for each in scores) == race.lost


def test_a_controller_has_seen_the_pods_that_it_should_adopt(race):
    race.without(launch, "await_adoptable")
    with race.holding(watch("kube-controller-manager", "pods"), f"{NEW_POD} 201") as hold:
        race.namespace.replica_set("web", placement={race.nodes[0]: 2}).wait_running()

    assert hold.overtaken == race.lost


def test_a_verdict_is_not_out_of_date(race):
    web = race.namespace.replica_set("web", 2, node_selector={"k": "v"}, requests={"cpu": "5"})
    assert len(web.wait_unschedulable()) == 2
    race.without(Changes, "room", property(lambda _: 0, nothing))
    with race.holding(watch("kube-scheduler", "nodes")):
        race.nodes[0].label({"k": "v"})

        assert len(web.wait_unschedulable()) == (2 if race.lost else 1)


def test_no_pod_is_replaced_during_clean_up(race):
    delete = Api.delete
    race.without(admission, "await_closed")
    race.without(Api, "delete", lambda api, p, **k: p.count("/") > 4 and delete(api, p, **k))
    race.without(Remover, "pods", lambda remover, name, *_: remover._remove_present_pods(name, ""))
    race.without(Remover, "finalize")
    replicas = watch("kube-controller-manager", "replicasets")
    with ExitStack() as later:
        with race.cluster.scope() as trial:
            trial.namespace().replica_set("web").wait_running()
            trial.wait_stable()
            accepted = later.enter_context(race.holding(replicas, f"{NEW_POD} 201"))
        accepted.wait()

    assert accepted.overtaken == race.lost


def test_a_restored_label_has_been_mirrored(race):
    with ExitStack() as later:
        with race.cluster.scope():
            race.nodes[0].label({"kubernetes.io/arch": "other"})
            race.without(node_edits, "await_mirrors")
            later.enter_context(race.holding(watch("kube-controller-manager", "nodes")))

        mirrored = race.nodes[0].raw["metadata"]["labels"]["beta.kubernetes.io/arch"]
        assert mirrored == ("other" if race.lost else "amd64")


@pytest.fixture
def descheduler(real_descheduler, race, monkeypatch):
    race.namespace.replica_set("web", placement={race.nodes[0]: 2}).wait_running()
    through_proxy = kubeconfig.cluster_of(race.kubeconfig)
    monkeypatch.setattr(kubeconfig, "cluster_of", lambda _: through_proxy)
    return Descheduler(race.cluster._scope, real_descheduler)


def test_no_replacement_is_made_before_the_scheduler_has_seen_its_victim_go(
    race, descheduler, monkeypatch
):
    race.without(Embedded, "controllers_paused", lambda _: nullcontext())
    read_pass, holds = _driver._read_pass, []
    with ExitStack() as later:

        def hold_and_read(*arguments):
            pods = watch("kube-scheduler", "pods")
            holds.append(later.enter_context(race.holding(pods, f"{NEW_POD} 201", 1)))
            return read_pass(*arguments)

        monkeypatch.setattr(_driver, "_read_pass", hold_and_read)
        assert len(descheduler.run(Policy(RemoveDuplicates())).evictions) == 1

    assert holds[0].overtaken == race.lost


def test_the_descheduler_lives_until_its_events_are_sent(race, descheduler):
    race.without(Descheduler, "_await_events")
    with race.holding(r"^descheduler\S* POST \S+/events"):
        assert len(descheduler.run(Policy(RemoveDuplicates())).evictions) == 1
        actions = [event.get("action") for event in race.namespace.events()]

    assert ("Descheduled" not in actions) == race.lost
