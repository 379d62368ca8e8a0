"""Each row of the race table, forced by holding back one watch: with its answer, and without.

With the answer, the hold ends by itself. Without, it lasts until the harm is done.
"""

import json
from contextlib import ExitStack, nullcontext

import pytest
from kubernetes.client import AppsV1Api, CoreV1Api
from proxy import proxied
from support import binaries

from pytest_k8s_sched import WaitTimeout, connect
from pytest_k8s_sched._actions import drain, launch
from pytest_k8s_sched._kube import kubeconfig
from pytest_k8s_sched._kube.api import Api
from pytest_k8s_sched._kube.cache import Cache
from pytest_k8s_sched._ledger import admission, node_edits
from pytest_k8s_sched._ledger.removal import Remover
from pytest_k8s_sched._providers.embedded.provider import Embedded
from pytest_k8s_sched._sync import consequences
from pytest_k8s_sched._sync.changes import Changes
from pytest_k8s_sched._sync.probes.barrier import Barrier
from pytest_k8s_sched._sync.probes.schedulers import Schedulers
from pytest_k8s_sched._waits import stability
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


# Each action, with the component that answers it. All return a read that must see the answer.

CONTROLLERS, SCHEDULER = "kube-controller-manager", "kube-scheduler"


def on(pods):
    return sorted(pod.node or "" for pod in pods)


def a_taint_evicts(race, hold):
    web = race.namespace.deployment("web", placement={race.nodes[0]: 1})
    hold(watch(CONTROLLERS, "nodes"))
    race.nodes[0].taint("k=v:NoExecute")
    race.cluster.wait_stable()
    return "worker-0" not in on(web.pods())


def preemptor(race, hold):
    whole = {"node": race.nodes[0], "requests": {"cpu": 8}}
    victim, high = race.namespace.pod("victim", **whole), race.cluster.priority_class("high", 9)
    victim.wait_running()
    hold(rf"^{SCHEDULER}\S* P\w+ \S+/pods/victim")
    race.namespace.deployment("web", priority_class_name=high, **whole)
    return victim


def a_preemption_is_listed(race, hold):
    preemptor(race, hold)
    return [each.victim for each in race.namespace.preemptions()] == ["victim"]


def a_victim_is_not_running(race, hold):
    victim = preemptor(race, hold)
    try:
        return not victim.wait_running()
    except WaitTimeout as error:
        return "was preempted" in str(error)


def an_uncordon_lets_a_pod_in(race, hold):
    race.nodes[0].cordon()
    (pod := race.namespace.pod("p", node=race.nodes[0])).wait_unschedulable()
    hold(watch(SCHEDULER, "nodes"))
    race.nodes[0].uncordon()
    return on(pod.pods()) == ["worker-0"]


def a_clients_cordon_gets_its_taint(race, hold):
    hold(watch(CONTROLLERS, "nodes"))
    CoreV1Api(race.cluster.api).patch_node("worker-0", {"spec": {"unschedulable": True}})
    race.cluster.wait_stable()
    return "taints" in race.nodes[0].raw["spec"]


def a_controller_scales(race, hold):
    (
        web := race.namespace.deployment("web", requests={"cpu": 1}, node=race.nodes[0])
    ).wait_running()
    hold(watch(CONTROLLERS, "deployments"))
    web.scale(3)
    return race.nodes[0].free("cpu") == 5


def a_controller_replaces(race, hold):
    (pod,) = (db := race.namespace.stateful_set("db")).wait_running()
    hold(watch(CONTROLLERS, "pods"))
    pod.delete()
    return len(db.created()) == 2


def a_daemon_follows_a_label(race, hold):
    race.nodes[0].label({"k": "v"})
    (agent := race.namespace.daemon_set("agent", node_selector={"k": "v"})).wait_running()
    hold(watch(CONTROLLERS, "nodes"))
    race.nodes[0].label({"k": None})
    race.nodes[1].label({"k": "v"})
    return on(agent.wait_running()) == ["worker-1"]


def a_rollout_replaces_an_old_pod_that_is_not_ready(race, hold):
    (agent := race.namespace.daemon_set("agent", ready_after=60)).wait_running()
    agent.restart()
    old = next(pod for pod in agent.pods() if pod.ready)
    hold(watch(CONTROLLERS, "pods"))
    old.set_ready(False)
    return old not in agent.pods()


def a_relabelled_pod_is_replaced(race, hold):
    (pod,) = (web := race.namespace.replica_set("web")).wait_running()
    hold(watch(CONTROLLERS, "pods"))
    pod.patch({"metadata": {"labels": {"app": "other"}}})
    return web.wait_running() != [pod]


def a_stray_pod_is_adopted(race, hold):
    race.namespace.replica_set("web").wait_running()
    hold(watch(CONTROLLERS, "pods"))
    race.namespace.pod("stray", labels={"app": "web"})
    return len(race.namespace.pods()) == 1


def pods_go_with_their_owner(race, hold):
    race.namespace.deployment("web").wait_running()
    hold(rf"^{CONTROLLERS}\S* DELETE ")
    AppsV1Api(race.cluster.api).delete_namespaced_deployment("web", race.namespace.name)
    return race.namespace.pods() == []


def a_job_counts_a_failure(race, hold):
    (pod,) = (job := race.namespace.job("job", backoff_limit=0)).wait_running()
    hold(watch(CONTROLLERS, "pods"))
    pod.fail()
    return not job.pods()[0].raw["metadata"].get("finalizers")


def a_pdb_counts_a_new_pod(race, hold):
    (pod,) = (web := race.namespace.deployment("web")).wait_running()
    race.namespace.disruption_budget(web, min_available=1)
    hold(rf"^{CONTROLLERS}\S* PUT \S+/poddisruptionbudgets/")
    web.scale(2)
    return pod.evict()


def a_pdb_counts_a_slow_pod(race, hold):
    (pod,) = (web := race.namespace.deployment("web", ready_after=60)).wait_running()
    race.namespace.disruption_budget(web, max_unavailable=1)
    hold(rf"^{CONTROLLERS}\S* PUT \S+/poddisruptionbudgets/")
    web.scale(2)
    return not pod.evict()


def a_pdb_counts_a_successor_of_the_same_name(race, hold):
    first, second = (db := race.namespace.stateful_set("db", 2)).wait_running()
    race.namespace.disruption_budget(db, max_unavailable=1)
    hold(rf"^{CONTROLLERS}\S* PUT \S+/poddisruptionbudgets/")
    first.evict()
    db.wait_running()
    return second.evict()


def an_hpa_answers_usage(race, hold):
    (web := race.namespace.deployment("web", requests={"cpu": 1})).wait_running()
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "maxReplicas": 2}
    header = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    race.namespace.apply(header | {"metadata": {"name": "web"}, "spec": spec})
    hold(rf"^{CONTROLLERS}\S* PUT \S+/scale")
    web.use(cpu=2)
    race.cluster.wait_stable()
    if len(web.pods()) != 2:
        return False
    web.use(cpu="1m")
    return len(web.pods()) == 1


@pytest.mark.parametrize(
    "is_seen",
    [
        *(a_taint_evicts, a_preemption_is_listed, a_victim_is_not_running),
        *(an_uncordon_lets_a_pod_in, a_controller_scales, a_controller_replaces),
        *(a_daemon_follows_a_label, a_relabelled_pod_is_replaced, a_stray_pod_is_adopted),
        *(a_rollout_replaces_an_old_pod_that_is_not_ready, a_clients_cordon_gets_its_taint),
        *(pods_go_with_their_owner, a_job_counts_a_failure, a_pdb_counts_a_new_pod),
        *(a_pdb_counts_a_slow_pod, a_pdb_counts_a_successor_of_the_same_name, an_hpa_answers_usage),
    ],
)
def test_a_read_includes_what_the_test_has_set_off(race, is_seen):
    def hold(what):
        race.without(consequences, "_patiently", lambda view, *_: view.sync() or True)
        race.without(drain, "await_budgets")
        race.without(drain, "freshen_budgets")
        race.without(stability, "await_statuses")
        race.without(node_edits, "await_mirrors")
        race.without(Barrier, "wait")
        later.enter_context(race.holding(what))

    with ExitStack() as later:
        assert is_seen(race, hold) != race.lost


def test_a_drain_waits_in_real_time_where_there_is_no_clock(stage):
    _, proxy = stage
    with connect(cluster="existing", kubeconfig=proxy.kubeconfig, disposable=True) as cluster:
        node, namespace = cluster.nodes()[0], cluster.namespace()
        web = namespace.replica_set("web", placement={node: 2}, ready_after=1)
        web.wait_running()
        namespace.disruption_budget(web, max_unavailable=1)

        with web.always(min_ready=1):
            node.drain()

        assert [each.reason for each in namespace.evictions()] == ["drain", "drain"]
