"""What a rehearsal finds, warns of and leaves unchecked. One control plane serves all cases."""
# ruff: noqa: F811

import io
import json
from copy import deepcopy

import pytest
import yaml
from commands import rehearsal  # noqa: F401
from e2e.specs import budget
from support import DATA, node, owner, pod, pod_spec, require_version

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._documents.sources import SNAPSHOT, read
from pytest_k8s_sched._providers.embedded.node_specs import Workers
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.load import Setup
from pytest_k8s_sched._rehearse.output.findings import unchecked
from pytest_k8s_sched._rehearse.run import Plan
from pytest_k8s_sched._rehearse.trials import DrainNode, LoseZone, Restart, Upgrade
from pytest_k8s_sched._sync.settling import settle_all

DRA = "resource.k8s.io/v1"
DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
ONE_BY_ONE = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}


@pytest.fixture
def check(rehearsal):
    def check(*source, trials=(), **setup):
        result = rehearsal.run(describe(read(list(source))), Plan(Setup(**setup), trials=trials))
        assert not result.timed_out, unchecked(result).values()
        return result

    return check


@pytest.fixture
def dra(rehearsal):
    require_version(rehearsal.scope, 34, "DRA")


@pytest.fixture
def snapshot_of(check, rehearsal):
    def snapshot_of(*source, then=None):
        check(*source)
        if then:
            then(rehearsal.scope)
        snapshot.write(rehearsal.scope.session.connection, out := io.StringIO(), print)
        return out.getvalue()

    return snapshot_of


def told(findings):
    return {(f.workload.rpartition("/")[2], f.kind, f.trial.kind): f.pods for f in findings}


def at_rest(findings):
    return {(name, kind): pods for (name, kind, _), pods in told(findings).items()}


def sizes(result):
    return {each["workload"].rpartition("/")[2]: each["pods"] for each in result.workloads}


def obj(version, kind, name, namespace=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def cores(count, **fields):
    return pod_spec(requests={"cpu": str(count)}, **fields)


def job_spec(cpu, **spec):
    return {"template": {"spec": cores(cpu, restartPolicy="Never")}, **spec}


def job(name, cpu, hook=None, namespace=None, **spec):
    notes = {"helm.sh/hook": hook} if hook else None
    return obj("batch/v1", "Job", name, namespace, notes, spec=job_spec(cpu, **spec))


def cron(name, cpu, schedule, **spec):
    spec |= {"schedule": schedule, "jobTemplate": {"spec": job_spec(cpu)}}
    return obj("batch/v1", "CronJob", name, spec=spec)


def quota(namespace, **hard):
    return obj("v1", "ResourceQuota", "limit", namespace, spec={"hard": hard})


def autoscaler(name, least, most, kind="Deployment"):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec)


def secured(name, level):
    labels = {"pod-security.kubernetes.io/enforce": level}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def rule(kind, app):
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def devices(*nodes):
    request = {"name": "one", "exactly": {"deviceClassName": "fpga"}}
    claim = {"spec": {"devices": {"requests": [request]}}}
    slices = [
        obj(DRA, "ResourceSlice", name, spec={
            "driver": "fpga.example.org",
            "nodeName": name,
            "pool": {"name": name, "generation": 1, "resourceSliceCount": 1},
            "devices": [{"name": "card"}],
        })
        for name in nodes
    ]  # fmt: skip
    template = obj(DRA, "ResourceClaimTemplate", "card", spec=claim)
    return [obj(DRA, "DeviceClass", "fpga", spec={}), template, *slices]


def with_card(name, replicas):
    claims = [{"name": "card", "resourceClaimTemplateName": "card"}]
    return owner("Deployment", name, replicas, pods=pod_spec(resourceClaims=claims))


@pytest.mark.parametrize(
    ("hpa", "counts", "missing"),
    [("min", (4, 2, 2), 1), ("max", (7, 2, 3), 4)],
)
def test_autoscalers_set_the_number_of_pods(check, hpa, counts, missing):
    rollout = owner("Rollout", "canary") | {"apiVersion": "argoproj.io/v1alpha1"}

    result = check(
        *(owner("Deployment", "wide", pods=cores(6)), autoscaler("wide", 4, 7)),
        *(owner("StatefulSet", "capped", 9), autoscaler("capped", 1, 2, "StatefulSet")),
        *(rollout, autoscaler("canary", 2, 3, "Rollout"), autoscaler("nobody", 1, 2)),
        hpa=hpa,
    )

    assert sizes(result) == dict(zip(("wide", "capped", "canary"), counts, strict=True))
    assert at_rest(result.findings) == {("wide", "pending"): missing}
    assert list(at_rest(result.warnings)) == [("nobody", "missing")]


@pytest.mark.parametrize(("hpa", "pods"), [("min", 2), ("max", 5)])
def test_a_scaled_object_is_an_autoscaler_too(check, hpa, pods):
    spec = {"scaleTargetRef": {"name": "wide"}, "minReplicaCount": 2, "maxReplicaCount": 5}
    scaled = obj("keda.sh/v1alpha1", "ScaledObject", "queue", spec=spec)

    result = check(owner("Deployment", "wide", pods=cores(6)), scaled, hpa=hpa)

    assert sizes(result) == {"wide": pods}
    assert at_rest(result.findings) == ({("wide", "pending"): 2} if hpa == "max" else {})


def test_argo_cds_hooks_run_in_their_phase(check):
    hooks = [
        obj("batch/v1", "Job", name, None, {"argocd.argoproj.io/hook": phase}, spec=job_spec(7))
        for name, phase in (("before", "PreSync"), ("after", "PostSync"), ("undo", "SyncFail"))
    ]

    result = check(*hooks, owner("Deployment", "app", 3, pods=cores(5)))

    assert at_rest(result.findings) == {("after", "pending"): 1}
    assert [each.rpartition(" ")[2] for each in unchecked(result).values()] == ["job/undo"]


def test_config_maps_and_secrets_that_the_input_lacks_are_unchecked(check):
    volumes = [
        {"name": "given", "configMap": {"name": "given"}},
        {"name": "lacking", "configMap": {"name": "lacking"}},
        {"name": "spare", "configMap": {"name": "spare", "optional": True}},
        {"name": "key", "projected": {"sources": [{"secret": {"name": "key"}}]}},
    ]
    app = owner("Deployment", "app", pods=pod_spec(volumes=volumes))

    result = check(app, obj("v1", "ConfigMap", "given"))

    assert not result.reported
    (line,) = unchecked(result).values()
    assert line.endswith("pods need to start: configmap/lacking, secret/key")


def test_hooks_and_runs_must_fit_in_their_phase_and_then_end(check):
    result = check(
        job("before", 7, "pre-install"),
        job("giant", 9, "pre-install"),
        job("after", 7, "post-install"),
        job("smoke", 99, "test"),
        owner("Deployment", "app", 3, pods=cores(2)),
        *(cron(name, 4, f"{minute} * * * *") for minute, name in enumerate("abcd")),
        cron("report", 7, "@daily"),
        cron("retired", 99, "@daily", suspend=True),
    )

    assert {each.workload for each in result.findings} == {
        *("default/job/giant", "default/job/after", "default/cronjob/report")
    }
    assert sizes(result) == {"app": 3}
    assert [each.rpartition(" ")[2] for each in unchecked(result).values()] == [
        *("cronjob/retired", "job/smoke")
    ]


def test_a_refusal_of_any_kind_is_a_finding_and_costs_the_others_nothing(check):
    host = pod_spec(hostPID=True)
    claims = [{"metadata": {"name": "data"}, "spec": DISK}]

    result = check(
        secured("strict", "baseline"),
        *(owner(k, k.lower(), 2, "strict", host) for k in ("Deployment", "StatefulSet")),
        owner("DaemonSet", "daemons", namespace="strict", pods=host),
        pod("bare", "strict", hostPID=True),
        quota("few", pods="1"),
        job("batch", 0, namespace="few", parallelism=3),
        quota("diskless", persistentvolumeclaims="1"),
        owner("StatefulSet", "disks", 4, "diskless", volumeClaimTemplates=claims),
        quota("setless", **{"count/replicasets.apps": "0"}),
        owner("Deployment", "sets", 2, "setless"),
        owner("StatefulSet", "x" * 60, 1),
        owner("Deployment", "fine", 2, "strict"),
    )

    missing = {"deployment": 2, "statefulset": 2, "daemons": 3, "bare": 1, "batch": 2, "disks": 3}
    missing |= {"sets": 2, "x" * 60: 1}
    assert at_rest(result.findings) == {(name, "refused"): n for name, n in missing.items()}
    assert sizes(result)["fine"] == 2


def test_pods_that_never_run_are_counted_against_what_was_asked_for(check):
    starved, forced_once = pod_spec(), cores(9, nodeName="worker-0", restartPolicy="Never")
    starved["containers"][0]["resources"] = {"limits": {"memory": "512m"}}

    result = check(
        owner("StatefulSet", "ordered", 4, pods=cores(9)),
        owner("Deployment", "pinned", 2, pods=cores(9, nodeName="worker-1")),
        pod("forced", requests={"cpu": "9"}, nodeName="worker-2"),
        owner("Deployment", "astray", 2, pods=pod_spec(nodeName="wroker-1")),
        owner("Deployment", "starved", 3, pods=starved),
        obj("batch/v1", "Job", "batch", spec={"template": {"spec": forced_once}}),
        owner("Deployment", "homing", 1, pods=pod_spec(nodeName="worker-1")),
        trials=[DrainNode("worker-1")],
    )

    assert set(at_rest(result.warnings)) == {("homing", "away"), ("homing", "returns")}
    assert at_rest(result.findings) == {
        ("ordered", "pending"): 4,
        ("pinned", "rejected"): 2,
        ("forced", "rejected"): 1,
        ("batch", "rejected"): 1,
        ("astray", "cannot-start"): 2,
        ("starved", "cannot-start"): 3,
    }


def test_what_is_only_worth_a_look_is_a_warning(check):
    exported = owner("Deployment", "exported", 2, replicaz=5)
    exported["metadata"]["uid"] = "1"
    misspelt = autoscaler("account", None, 9)
    misspelt["spec"]["minReplica"] = 6

    result = check(
        owner("DaemonSet", "nowhere", pods=pod_spec(nodeSelector={"os": "plan9"})),
        owner("Deployment", "paused", 2, paused=True),
        owner("Deployment", "gated", 2, pods=pod_spec(schedulingGates=[{"name": "a.b/c"}])),
        *(owner("Deployment", "twice", count) for count in (1, 2)),
        budget("tpyo", minAvailable=1),
        owner("Deployment", "account", pods=pod_spec(serviceAccountName="absent")),
        misspelt,
        exported,
    )

    assert result.findings == []
    assert set(at_rest(result.warnings)) == {
        *(("nowhere", "no-node"), ("paused", "paused"), ("gated", "gated")),
        *(("twice", "unused"), ("tpyo", "matches-nothing"), ("exported", "unknown-field")),
        *(("account", "missing"), ("account", "unknown-field")),
    }


def test_a_name_that_points_at_nothing_is_a_finding_only_beside_a_snapshot(check, dra):
    claims = [{"metadata": {"name": "data"}, "spec": DISK | {"storageClassName": "fats"}}]
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "absent"}}]
    objects = [
        owner("Deployment", "priority", pods=pod_spec(priorityClassName="absent")),
        owner("Deployment", "runtime", pods=pod_spec(runtimeClassName="absent")),
        owner("Deployment", "scheduler", pods=pod_spec(schedulerName="absent")),
        owner("Deployment", "claim", pods=pod_spec(volumes=volumes)),
        owner("StatefulSet", "class", volumeClaimTemplates=claims),
    ]
    wanted = {(each["metadata"]["name"], "missing") for each in objects}

    alone = check(objects, with_card("card", 1))
    beside = check(DATA / "snapshot-v1.yaml", objects, with_card("card", 1))

    assert (alone.findings, set(at_rest(alone.warnings))) == ([], wanted | {("card", "missing")})
    assert {key for key in at_rest(beside.findings) if key[1] == "missing"} == wanted
    assert ("card", "missing") in at_rest(beside.warnings)  # that snapshot shows no devices


def test_a_snapshot_shows_that_a_default_class_or_a_namespace_is_missing(check):
    claims = [{"metadata": {"name": "data"}, "spec": DISK}]
    bare = SNAPSHOT | {"items": [node("n1")], "count": 1}

    result = check(bare, owner("StatefulSet", "db", 1, "shop", volumeClaimTemplates=claims))

    assert [(each.warning, each.message) for each in result.reported] == [
        (False, "names no StorageClass, and the cluster has no default one"),
        (True, "goes into a namespace that the cluster lacks"),
    ]


def test_workloads_go_in_the_order_of_the_input_after_the_daemons(check):
    small, large = (
        owner("Deployment", "small", 3, pods=cores(2)),
        owner("Deployment", "large", 1, pods=cores(7)),
    )
    daemons = owner("DaemonSet", "daemons", pods=cores(1))

    assert at_rest(check(small, large, daemons).findings) == {("large", "pending"): 1}
    assert check(large, small, daemons).findings == []


def test_volumes_that_the_input_binds_are_bound_before_the_verdict(check):
    def pair(name, volume, claim):
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
        spec |= {"hostPath": {"path": "/data"}, **volume}
        mount = [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]
        return [
            owner("Deployment", name, pods=pod_spec(volumes=mount)),
            obj("v1", "PersistentVolumeClaim", name, spec=DISK | {"storageClassName": ""} | claim),
            obj("v1", "PersistentVolume", name, spec=spec),
        ]

    def reserved(name):
        return {"claimRef": {"namespace": "default", "name": name}}

    eager = obj("storage.k8s.io/v1", "StorageClass", "eager", provisioner="nfs.example.org")
    claims = [{"metadata": {"name": "data"}, "spec": DISK | {"storageClassName": "eager"}}]

    result = check(
        pair("both", reserved("both"), {"volumeName": "both"}),
        pair("claim", {"storageClassName": "x"}, {"volumeName": "claim", "storageClassName": "x"}),
        pair("volume", reserved("volume"), {}),
        pair("neither", {}, {}),
        *(eager, owner("StatefulSet", "made", 1, volumeClaimTemplates=claims)),
    )

    assert result.reported == []


def test_drains_and_lost_zones_are_judged_by_each_workloads_budget(check):
    def apart(kind, name):
        return owner(kind, name, 2, pods=pod_spec(affinity=rule("podAntiAffinity", name)))

    def together(name):
        return owner("Deployment", name, 2, pods=pod_spec(affinity=rule("podAffinity", name)))

    forever = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]
    second = budget("covered", maxUnavailable=1)
    second["metadata"]["name"] = "second"

    result = check(
        *(apart("StatefulSet", "quorum"), budget("quorum", maxUnavailable=1)),
        apart("StatefulSet", "unguarded"),
        together("huddle"),
        owner("Deployment", "single", 1),
        owner("Deployment", "stubborn", 1, pods=pod_spec(tolerations=forever)),
        *(owner("Deployment", "covered", 2), budget("covered", maxUnavailable=1), second),
        *(pod("bare"), job("batch", 0), owner("DaemonSet", "daemons")),
        trials=[LoseZone(), DrainNode()],
        workers=Workers(2),
    )

    assert told(result.findings) == {
        ("unguarded", "stuck", "zone"): 1,
        ("unguarded", "pending", "drain"): 1,
        ("huddle", "outage", "zone"): 2,
        ("huddle", "pending", "zone"): 2,  # their affinity holds them to the Terminating ones
        ("huddle", "outage", "drain"): 2,
        ("stubborn", "stuck", "zone"): 1,
        ("covered", "blocked", "drain"): 1,
        ("bare", "lost", "zone"): 1,
        ("bare", "lost", "drain"): 1,
    }
    assert set(told(result.warnings)) == {
        *(("quorum", "stuck", "zone"), ("quorum", "pending", "drain")),
        *(("single", "away", "zone"), ("single", "away", "drain"), ("stubborn", "away", "drain")),
    }
    assert any("away for about 6 minutes" in each.message for each in result.warnings)


def test_a_budget_keeps_a_drain_from_taking_all_and_one_trial_can_be_run_alone(check):
    name = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["worker-1"]}]}
    here = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": name}]
    }
    spec = pod_spec(affinity={"nodeAffinity": here})
    webs = [owner("Deployment", name, 2, pods=spec) for name in ("kept", "loose")]

    result = check(webs, budget("kept", minAvailable=1), trials=[DrainNode("worker-1")])

    assert [each["nodes"] for each in result.workloads] == [{"worker-1": 2}] * 2
    assert [each.step.name for each in result.steps] == ["draining worker-1"]
    assert told(result.reported) == {("loose", "outage", "drain"): 2}


def test_an_upgrade_is_clean_only_if_each_of_its_steps_is(check):
    web = owner("Deployment", "web", 2, pods=pod_spec(affinity=rule("podAntiAffinity", "web")))

    result = check(web, trials=[Upgrade()], workers=Workers(2))

    assert [(f.kind, f.trial.target) for f in result.reported] == [("pending", "worker-0")]
    assert [(each.step.target, each.clean) for each in result.steps] == [
        *(("worker-0", False), ("worker-1", False), ("every node", False))
    ]


def test_a_full_quota_refuses_for_good_only_what_needs_more(check):
    result = check(
        quota("calm", **{"pods": "2", "requests.cpu": "2"}),
        owner("Deployment", "calm", 2, "calm", cores(1), strategy=ONE_BY_ONE),
        *(quota("surge", pods="2"), owner("Deployment", "surge", 2, "surge")),
        trials=[LoseZone(), DrainNode(), Restart()],
        workers=Workers(2),
    )

    assert told(result.reported) == {("surge", "refused", "restart"): 1}
    assert len(result.steps) == 5


def test_pods_that_stood_need_not_meet_todays_rules_but_their_replacements_must(check):
    labels = {"app": "old"}
    ceiling = {"limits": [{"type": "Container", "min": {"cpu": "2"}}]}

    result = check(
        [node(f"n{index}", {ZONE: "z"}) for index in range(2)],
        *(secured("team", "baseline"), obj("v1", "LimitRange", "min", "team", spec=ceiling)),
        [
            pod(f"old-{i}", "team", labels, nodeName=f"n{i}", **cores(1, hostPID=True))
            for i in (0, 1)
        ],
        owner("ReplicaSet", "old", 2, "team", cores(1, hostPID=True)),
        trials=[DrainNode()],
    )

    assert [(f.kind, f.trial.target, f.pods) for f in result.reported] == [
        ("refused", name, 1) for name in ("n0", "n1")
    ]


@pytest.mark.parametrize("stored", [False, True], ids=["fresh", "stored"])
def test_a_snapshot_keeps_quotas_autoscalers_and_who_holds_which_device(
    check, dra, snapshot_of, stored
):
    def scale(scope):
        web = autoscaler("web", 1, 5)
        scope.write.create(web | {"metadata": {"name": "web", "namespace": "default"}})

    text = (
        DATA / "snapshot-v1-devices.yaml"
        if stored
        else snapshot_of(
            *(devices("worker-0", "worker-1"), with_card("holder", 2)),
            *(quota("default", pods="6"), owner("Deployment", "web", 1)),
            then=scale,
        )
    )

    grown = check(text, with_card("late", 1), hpa="max")

    assert at_rest(grown.findings) == {("late", "pending"): 1, ("web", "refused"): 2}


def test_pods_hold_their_devices_again_for_the_next_trial(check, dra):
    drains = [DrainNode(name) for name in ("worker-0", "worker-1")]

    result = check(devices("worker-0", "worker-1"), with_card("holder", 2), trials=drains)

    assert [(f.kind, f.after, f.pods) for f in result.reported] == [
        ("pending", t.name, 1) for t in drains
    ]


def test_a_custom_resource_is_tried_as_a_deployment_or_left_unchecked(check):
    def custom(kind, name, spec, **more):
        return owner(kind, name, 2, pods=spec, **more) | {"apiVersion": "apps.example.org/v1"}

    mounting = cores(9)
    mounting["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    claims = [{"metadata": {"name": "data"}, "spec": DISK}]
    reference = {"workloadRef": {"kind": "Deployment", "name": "base"}, "replicas": 3}

    result = check(
        custom("CloneSet", "clones", mounting, volumeClaimTemplates=claims),
        custom("Odd", "odd", pod_spec(dnsPolicy="Operators")),
        owner("Deployment", "base", 0, pods=cores(9)),
        obj("argoproj.io/v1alpha1", "Rollout", "base", spec=reference),
    )

    assert {each.workload: each.pods for each in result.findings} == {
        "default/cloneset/clones": 2,
        "default/rollout/base": 3,
    }
    assert any("no valid workload: odd/odd" in each for each in unchecked(result).values())


def test_what_the_server_refuses_is_named_as_in_the_custom_resource(check):
    def postgres(name, **spec):
        spec |= {"instances": 1, "storage": {"size": "1Gi"}}
        return obj("postgresql.cnpg.io/v1", "Cluster", name, spec=spec)

    def tolerating(name, **fields):
        return postgres(name, affinity={"tolerations": [{"key": "spot", **fields}]})

    result = check(
        tolerating("value", operator="Is"),
        tolerating("type", tolerationSeconds="long"),
        tolerating("name", efect="NoSchedule"),
        postgres("quantity", resources={"requests": {"cpu": "lots"}}),
    )

    said = {each.workload.rpartition("/")[2]: each.message for each in result.warnings}
    assert "spec.affinity.tolerations[0].operator: Unsupported value" in said["value"]
    assert " spec.affinity.tolerations.tolerationSeconds of type" in said["type"]
    assert "spec.affinity.tolerations[0].efect" in said["name"]
    assert "spec.resources.requests: " in said["quantity"]
    assert not [text for text in said.values() if "template" in text or "StatefulSet" in text]


@pytest.mark.parametrize(("cpu", "found"), [(64, {("web", "pending")}), (2, set())])
def test_a_manifest_resumes_a_rollout_that_the_snapshot_caught(check, snapshot_of, cpu, found):
    def break_rollout(scope):
        web = owner("Deployment", "web", 2, "default", cores(99))
        scope.write.apply(web)
        settle_all(scope.view, "the rollout to stall")

    text = snapshot_of(owner("Deployment", "web", 2, pods=cores(1)), then=break_rollout)

    result = check(text, owner("Deployment", "web", pods=cores(cpu)))

    assert set(at_rest(result.reported)) == found
    assert sizes(result) == {"web": 3 if found else 2}


def test_the_manifests_that_made_a_cluster_can_be_applied_to_its_snapshot(check, snapshot_of):
    claims = [{"metadata": {"name": "data", "annotations": {"backup": "daily"}}, "spec": DISK}]
    spec = pod_spec(
        securityContext={"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    )
    spec["containers"][0] |= {
        "env": [{"name": "MODE", "value": "fast"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    objects = [
        secured("safe", "restricted"),
        owner("Deployment", "web", 2, "safe", spec),
        owner("StatefulSet", "db", 1, volumeClaimTemplates=claims, revisionHistoryLimit=2),
        *(job("batch", 1), pod("bare"), owner("DaemonSet", "daemons")),
    ]
    text = snapshot_of(objects)
    first = yaml.safe_load(text)
    del first["kinds"]
    for item in first["items"]:
        pod_part = (item.get("spec") or {}).get("template", item).get("spec") or {}
        for part in (pod_part, *pod_part.get("containers", ())):
            part.pop("securityContext", None)

    assert check(text, deepcopy(objects)).reported == []
    assert check(json.dumps(first), trials=[Restart()]).findings == []
