"""A twin is the cluster that it was taken from, and every trial leaves it so after a revert."""
# ruff: noqa: F811

import io
import random
from collections import Counter
from copy import deepcopy

import pytest
import yaml
from commands import rehearsal  # noqa: F401
from e2e.specs import budget
from support import DATA, node, owner, pod, pod_spec, stored

from pytest_k8s_sched import HOSTNAME, ZONE, InputError, SchedError
from pytest_k8s_sched._actions.clock import shifted
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._handles.namespace import Namespace
from pytest_k8s_sched._handles.nodes import Nodes
from pytest_k8s_sched._kube import kinds
from pytest_k8s_sched._model.labels import LINGER, STUCK
from pytest_k8s_sched._model.pods import is_ready
from pytest_k8s_sched._objects import controller_of, is_terminating, name_of, uid_of
from pytest_k8s_sched._providers.embedded.node import pod_status
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.loading.settler import Settler
from pytest_k8s_sched._rehearse.run import Plan, RehearsalRun
from pytest_k8s_sched._rehearse.trials import DrainNode, Flags, LoseNodes, LoseZone, Restart
from pytest_k8s_sched._session.checkpoint import restore
from pytest_k8s_sched.descheduler import (
    Descheduler,
    PodLifeTime,
    Policy,
    RemoveFailedPods,
    RemovePodsHavingTooManyRestarts,
)

NODES = [node(name, {ZONE: name, "disk": "ssd" if name == "a" else "hdd"}) for name in "abc"]
DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
CLAIMS = [{"metadata": {"name": "data", "annotations": {"a": "b"}}, "spec": DISK}]
POLICY = Policy(
    PodLifeTime(max_pod_life_time_seconds=3600),
    RemovePodsHavingTooManyRestarts(pod_restart_threshold=5),
    RemoveFailedPods(),
)


@pytest.fixture
def check(rehearsal):
    def check(*source, trials=()):
        result = rehearsal.run(describe(read(list(source))), Plan(trials=trials))
        assert not result.timed_out, result.untried
        return result

    return check


def snapshot_of(scope):
    snapshot.write(scope.session.connection, out := io.StringIO(), print)
    return out.getvalue()


def settle(scope):
    Settler(scope, carry_on=False)("the cluster")


def kinds_of(findings):
    return sorted((each.workload.rpartition("/")[2], each.kind) for each in findings)


def job(name, pods=None, **spec):
    template = {"spec": (pods or pod_spec()) | {"restartPolicy": "Never"}}
    return kinds.JOB.header | {"metadata": {"name": name}, "spec": {"template": template, **spec}}


def apart(name):
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def random_manifests(chance):
    """There is room for all, so only rules decide, and no tie between nodes does."""
    yield from NODES
    yield owner("DaemonSet", "agent")
    yield job("batch", backoffLimit=chance.choice([0, 3]))
    for name in ("web", "api", "db", "queue"):
        kind = "StatefulSet" if name in ("db", "queue") else "Deployment"
        rules = chance.choice(
            [{}, {}, {"affinity": apart(name)}, {"nodeSelector": {"disk": "ssd"}}]
        )
        spec = pod_spec(**rules)
        spec["containers"][0]["env"] = [{"name": "KEY", "value": name}]
        yield owner(kind, name, chance.randint(2, 3), pods=spec)
        if limit := chance.choice([{}, {"maxUnavailable": 1}, {"minAvailable": 2}]):
            yield budget(name, **limit)


def age(scope, pod, seconds):
    live = scope.api.get(scope.api.path_of(pod))
    restore(scope, [shifted(live, seconds)])


def make_old(scope, pod):
    age(scope, pod, 7200)


def make_unready(scope, pod):
    scope.write.patch(
        pod, {"status": pod_status.updated(pod, pod_status.ready(False))["status"]}, "status"
    )


def make_crash(scope, pod):
    scope.write.patch(pod, {"status": pod_status.restarted(pod, 9)}, "status")


def make_stuck(scope, pod):
    scope.write.patch(pod, {"metadata": {"annotations": {LINGER: STUCK}}})
    scope.write.delete(pod, gracePeriodSeconds=30)
    age(scope, pod, 600)


def answers(scope, inventory, descheduler):
    """What each drain does to each workload, and then what one pass of the policy evicts."""
    run = RehearsalRun(scope, inventory, None)
    run.run_trials([DrainNode()])
    run.revert()
    result = run.finish()
    assert not result.timed_out, result.untried
    found = {(f.trial.name, f.workload, f.kind, f.pods, f.warning) for f in result.reported}
    evictions = Descheduler(scope, descheduler).run(POLICY).evictions
    return found, [each.step.name for each in result.steps], Counter(e.workload for e in evictions)


@pytest.mark.parametrize("seed", range(3))
def test_a_twin_gives_the_answers_of_its_original(check, rehearsal, real_descheduler, seed):
    scope, chance = rehearsal.scope, random.Random(seed)
    inventory = check(*random_manifests(chance)).inventory
    movable = [
        p for p in scope.view.own_pods() if controller_of(p)["kind"].endswith(("aSet", "lSet"))
    ]
    victims = chance.sample(sorted(movable, key=name_of), 5)
    for harm, victim in zip(
        (make_old, make_old, make_unready, make_crash, make_stuck), victims, strict=True
    ):
        harm(scope, victim)
    settle(scope)
    text, uids = snapshot_of(scope), set(map(uid_of, scope.view.own_pods()))
    expected = answers(scope, inventory, real_descheduler)

    inventory = check(text).inventory

    assert set(map(uid_of, scope.view.own_pods())) == uids
    assert answers(scope, inventory, real_descheduler) == expected
    assert expected[0], "no drain had any effect"


def test_after_each_trial_a_revert_gives_the_objects_of_the_checkpoint(check, rehearsal):
    scope = rehearsal.scope
    inventory = check(
        *NODES,
        owner("Deployment", "web", 4),
        budget("web", maxUnavailable=1),
        owner("StatefulSet", "db", 2, volumeClaimTemplates=CLAIMS),
        owner("DaemonSet", "agent"),
        pod("bare", nodeName="a"),
        pod("large", requests={"cpu": "99"}),
    ).inventory
    flags = Flags(lose="disk=ssd", remove_nodes="b", upgrade=True, surge=1, restart=True)
    before = stored(scope)

    for trial in [LoseZone("a"), DrainNode("a"), *flags.trials()]:
        (run := RehearsalRun(scope, inventory, None)).run_trials([trial])
        assert stored(scope) != before
        run.revert()

        assert stored(scope) == before, trial


def test_a_pod_that_is_stuck_terminating_stays_and_one_that_is_on_time_goes(check, rehearsal):
    scope = rehearsal.scope
    check(
        *NODES,
        owner("StatefulSet", "db", 3, pods=pod_spec(affinity=apart("db"))),
        budget("db", maxUnavailable=1),
    )
    make_stuck(scope, scope.view.cache[kinds.POD].get("db-2", "default"))
    stuck = yaml.safe_load(snapshot_of(scope))
    (leaving,) = (each for each in stuck["items"] if name_of(each) == "db-2")
    other = next(each for each in stuck["items"] if name_of(each) == "db-0")["spec"]["nodeName"]

    result = check(stuck, trials=[DrainNode(other)])

    assert kinds_of(result.findings) == [("db", "blocked")]
    assert ["db-2 stuck Terminating" in each.message for each in result.warnings] == [True]
    leaving["metadata"]["deletionTimestamp"] = stuck["taken"]
    assert not check(stuck).reported
    assert uid_of(scope.view.cache[kinds.POD].get("db-2", "default")) != uid_of(leaving)


IGNORE = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


@pytest.mark.parametrize(
    ("trial", "spec", "fails"),
    [
        (DrainNode("a"), {"backoffLimit": 0}, True),
        (LoseNodes("disk=ssd"), {"backoffLimit": 0}, True),
        (DrainNode("a"), {"backoffLimit": 0, "podFailurePolicy": IGNORE}, False),
        (LoseZone("a"), {"parallelism": 4}, False),  # its back-off would take 80 s
    ],
)
def test_a_job_counts_the_pods_that_it_loses(check, rehearsal, trial, spec, fails):
    term = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
    wish = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]
    }
    check(*NODES, job("batch", pod_spec(affinity={"nodeAffinity": wish}), **spec))

    result = check(snapshot_of(rehearsal.scope), trials=[trial])

    assert kinds_of(result.findings) == [("batch", "job-failed")] * fails


def test_a_finished_job_stays_finished_and_keeps_its_pod(check, rehearsal):
    scope = rehearsal.scope
    check(*NODES, job("batch", backoffLimit=0))
    (namespace := Namespace(scope, "default")).workload("job/batch").pods()[0].fail()
    namespace.wait_for("job/batch", lambda job: job["status"].get("failed"))
    export = [
        o for kind in (kinds.NODE, kinds.JOB, kinds.POD) for o in scope.api.items(kind.path())
    ]
    del export[3]["spec"]["selector"]  # as when it is written by hand

    for source in (snapshot_of(scope), export):
        assert not check(source).findings
        (workload,) = scope.view.own_workloads()
        assert (name_of(workload.owner), len(workload.pods), workload.active) == ("batch", 1, [])


def deploy():
    """Each has parts that a snapshot lacks, and no room for a rollout."""

    def full(name):
        spec = pod_spec(affinity=apart(name), requests={"cpu": "0.5"})
        spec["containers"][0] |= {
            "env": [{"name": "A", "value": "b"}],
            "ports": [{"containerPort": 80}],
        }
        return spec | {"volumes": [{"name": "v", "configMap": {"name": "c", "optional": True}}]}

    storage = {
        "provisioner": "example.com/disk",
        "parameters": {"type": "gp3"},
        "reclaimPolicy": "Retain",
    }
    source = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/d"},
    }
    return [
        kinds.STORAGE_CLASS.header | {"metadata": {"name": "fast"}, **storage},
        kinds.VOLUME.header | {"metadata": {"name": "own"}, "spec": source},
        kinds.CLAIM.header | {"metadata": {"name": "own"}, "spec": DISK | {"storageClassName": ""}},
        owner("Deployment", "web", 3, pods=full("web")),
        owner(
            "StatefulSet",
            "db",
            2,
            pods=full("db"),
            volumeClaimTemplates=CLAIMS,
            revisionHistoryLimit=2,
        ),
        owner("DaemonSet", "agent", pods=full("agent")),
        job("batch", full("batch")),
        pod("bare"),
    ]


def test_manifests_on_their_own_snapshot_change_nothing_unless_they_differ(check, rehearsal):
    scope = rehearsal.scope
    check(*NODES, *deploy())
    text, uids = snapshot_of(scope), set(map(uid_of, scope.view.own_pods()))

    result = check(text, *deploy())

    assert not result.reported
    assert set(map(uid_of, scope.view.own_pods())) == uids
    assert [
        len(names)
        for what, names in result.inventory.untried.items()
        if what.name == "UNSEEN_CHANGES"
    ] == [3]
    changed = deploy()[3]
    changed["spec"]["template"]["spec"]["containers"][0]["image"] = "newer"
    assert kinds_of(check(text, changed).findings) == [("web", "pending")]


def test_a_rollout_goes_on_from_where_the_snapshot_caught_it(check, rehearsal):
    """Its two templates differ only in what a snapshot leaves out."""
    scope, web = (
        rehearsal.scope,
        owner("Deployment", "web", 3, pods=pod_spec(affinity=apart("web"))),
    )
    newer = deepcopy(web)
    newer["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "b"}]
    check(*NODES, web)
    Namespace(scope, "default").apply(newer)
    settle(scope)
    text = snapshot_of(scope)

    assert kinds_of(check(text).findings) == [("web", "pending")]
    old = {uid_of(each) for each in scope.view.own_pods() if each["spec"].get("nodeName")}
    assert not check(text, node("d")).findings
    assert old.isdisjoint(map(uid_of, scope.view.own_pods()))


def test_a_manifest_is_validated_as_it_was_written(check):
    with pytest.raises(InputError, match="progressDeadlineSeconds"):
        check(owner("Deployment", "web", minReadySeconds=900))
    assert not check(owner("Deployment", "web", minReadySeconds=300)).findings


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("restartCount: 0", "restartCount: none"),
        ("cpu: 100m", "cpu: much"),
        ("priority: 0", "priority: 99999999999"),
        ("startTime: '", "startTime: 'on "),
        ("name: db-1\n", "name: db/1\n"),
    ],
)
def test_a_damaged_snapshot_is_bad_input_and_never_reaches_etcd(check, rehearsal, old, new):
    check(*NODES, owner("StatefulSet", "db", 2, pods=pod_spec(requests={"cpu": "100m"})))
    head, found, tail = snapshot_of(rehearsal.scope).rpartition(old)
    assert found
    rehearsal.reset()

    with pytest.raises(SchedError, match=r"<text>:\d+: "):
        check(head + new + tail)
    assert rehearsal.scope.api.items(kinds.POD.path()) == []


@pytest.mark.parametrize("mounts", [[], [{"name": "v", "mountPath": "/v"}]])
def test_node_name_gets_no_volume_that_waits_for_its_first_consumer(check, mounts):
    late = {"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer"}
    spec = pod_spec(
        nodeName="a", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]
    )
    spec["containers"][0]["volumeMounts"] = mounts

    result = check(
        *NODES,
        kinds.STORAGE_CLASS.header | {"metadata": {"name": "late"}, **late},
        kinds.CLAIM.header
        | {"metadata": {"name": "c"}, "spec": DISK | {"storageClassName": "late"}},
        owner("Deployment", "web", pods=spec),
    )

    assert kinds_of(result.findings) == [("web", "cannot-start")]


def test_no_more_pods_are_tried_than_could_matter(check, rehearsal):
    result = check(*NODES, owner("Deployment", "web", 10**6, pods=pod_spec(requests={"cpu": "4"})))

    assert [(each.kind, each.pods) for each in result.findings] == [("pending", 10**6 - 6)]
    assert len(rehearsal.scope.view.own_pods()) == 7


def test_a_snapshot_keeps_what_newer_schedulers_go_by(check, rehearsal):
    if rehearsal.scope.view.minor < 37:
        pytest.skip("needs Kubernetes 1.37")
    dra = {"apiVersion": "resource.k8s.io/v1"}
    driver = {"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": "a.io"}}
    taint = {"deviceSelector": {"driver": "a.io"}, "taint": {"key": "bad", "effect": "NoSchedule"}}
    pool = {"name": "a", "generation": 1, "resourceSliceCount": 1}
    devices = {"driver": "a.io", "nodeName": "a", "pool": pool, "devices": [{"name": "one"}]}
    rule = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [1]}}
    picky = pod_spec()
    picky["containers"][0] |= {"restartPolicy": "Never", "restartPolicyRules": [rule]}
    wanting = pod_spec()
    wanting["containers"][0]["resources"] = {"limits": {"a.io/gpu": 1}}
    check(
        *NODES,
        driver | {"spec": {"preventPodSchedulingIfMissing": True}},
        dra
        | {
            "kind": "DeviceClass",
            "metadata": {"name": "gpu"},
            "spec": {"extendedResourceName": "a.io/gpu"},
        },
        dra | {"kind": "ResourceSlice", "metadata": {"name": "a"}, "spec": devices},
        dra | {"kind": "DeviceTaintRule", "metadata": {"name": "bad"}, "spec": taint},
        owner("Deployment", "picky", pods=picky),
    )
    data = yaml.safe_load(snapshot_of(rehearsal.scope))
    others = [each for each in data["items"] if each["kind"] != "DeviceTaintRule"]
    untainted = data | {"items": others, "count": len(others)}
    newcomer = owner("Deployment", "gpu", pods=wanting)

    assert Counter(each["kind"] for each in others).items() >= {("CSIDriver", 1), ("CSINode", 3)}
    assert kinds_of(check(data, newcomer).findings) == [("gpu", "pending")]
    assert not check(untainted, newcomer).findings
    assert not check(untainted, trials=[Restart()]).findings
    for each in filter(kinds.NODE.matches, others):
        del each["status"]["declaredFeatures"]
    assert kinds_of(check(untainted, trials=[Restart()]).findings) == [("picky", "pending")]


def test_a_stored_snapshot_of_1_37_loads_on_older_versions(check, rehearsal):
    if rehearsal.scope.view.minor < 34:
        pytest.skip("needs Kubernetes 1.34, where a container may have a restartPolicy")
    items = yaml.safe_load((file := DATA / "snapshot-v1-uids.yaml").read_text())["items"]
    view = rehearsal.scope.view

    result = check(file)

    assert not result.findings
    assert any(each.kind == "version" for each in result.warnings) == (view.minor != 37)
    assert set(map(uid_of, [*view.nodes(), *view.own_pods()])) == {
        uid_of(each) for each in items if each["kind"] in ("Node", "Pod")
    }


def test_a_silent_node_an_operators_pod_and_an_ephemeral_volume_come_along(check, rehearsal):
    scope, view = rehearsal.scope, rehearsal.scope.view
    scratch = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": DISK}}}
    managed = pod("managed", labels={"app": "managed"}, nodeName="b")
    operator = {"apiVersion": "example.com/v1", "kind": "Cache", "name": "c", "controller": True}
    managed["metadata"]["ownerReferences"] = [operator]
    check(
        *NODES,
        managed,
        budget("managed", maxUnavailable=1),
        owner("StatefulSet", "db", 3, pods=pod_spec(affinity=apart("db"))),
        owner("Deployment", "web", 2, pods=pod_spec(volumes=[scratch])),
    )
    Nodes(scope, ["a"])[0].disconnect()
    settle(scope)
    text, before = snapshot_of(scope), {uid_of(p): is_ready(p) for p in view.own_pods()}
    lost = {uid_of(each) for each in view.own_pods() if is_terminating(each)}

    result = check(text, trials=[DrainNode("c"), DrainNode("b")])
    assert ("managed", "blocked") in kinds_of(result.warnings)
    check(text)

    assert {uid_of(each): is_ready(each) for each in view.own_pods()} == before
    assert lost == {uid_of(each) for each in view.own_pods() if is_terminating(each)} != set()
    assert controller_of(view.cache[kinds.POD].get("managed", "default"))["kind"] == "Cache"


def test_a_stateful_set_keeps_the_pods_that_its_partition_holds_back(check, rehearsal):
    scope, held = rehearsal.scope, {"rollingUpdate": {"partition": 2}}
    check(*NODES, db := owner("StatefulSet", "db", 3, updateStrategy=held))
    db["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "b"}]
    Namespace(scope, "default").apply(db)
    settle(scope)
    text, uids = snapshot_of(scope), {name_of(p): uid_of(p) for p in scope.view.own_pods()}

    def replaced(source):
        assert not check(source).findings
        return {name_of(p) for p in scope.view.own_pods() if uids[name_of(p)] != uid_of(p)}

    assert replaced(text) == set()
    assert replaced(text.replace("partition: 2", "partition: 1")) == {"db-1"}
