"""Causes and cures of a check. One control plane serves all cases."""
# ruff: noqa: F811

import io
import math
import shutil
from copy import deepcopy
from dataclasses import replace

import pytest
import yaml
from commands import pool, rehearsal  # noqa: F401
from e2e.specs import PREFERRED, budget, pod_affinity, spread
from support import node, owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._explain.proposals import Cause, Edit, Proposal, Ref
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.cures.search import Search
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.load import Setup
from pytest_k8s_sched._rehearse.output.findings import entries, unchecked
from pytest_k8s_sched._rehearse.output.html import write_report
from pytest_k8s_sched._rehearse.recorder import Recorder
from pytest_k8s_sched._rehearse.run import Plan
from pytest_k8s_sched._rehearse.trials import DrainNode, LoseZone, Restart


@pytest.fixture
def file(tmp_path):
    return tmp_path / "app.yaml"


@pytest.fixture
def check(rehearsal, file):
    def check(source, *trials, recorder=None, seconds=math.inf):
        file.write_text("---\n".join(yaml.safe_dump(deepcopy(each)) for each in source))
        documents = list(read(file))
        search = Search(rehearsal, documents, Plan(Setup(), trials=trials), seconds=seconds)
        return search.rehearse(describe(documents), recorder)

    return check


def other(kind, name, version="v1", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def oversized(name, cpu=9, replicas=1):
    return owner("Deployment", name, replicas, pods=pod_spec(requests={"cpu": cpu}))


@pytest.fixture
def cure_with(rehearsal, monkeypatch):
    """The findings of a search that has these proposals to try, and no others."""
    monkeypatch.setattr("pytest_k8s_sched._rehearse.cures.cases._STEPS", 0)

    def cure_with(source, proposals):
        documents = list(read(source))
        result = rehearsal.run(describe(documents), Plan())
        (finding,) = result.reported
        planted = Cause([], proposals)
        result.reported = [replace(finding, why=planted)]
        Search(rehearsal, documents, Plan()).cure(result)
        return result.findings

    return cure_with


def test_a_cure_that_fails_or_brings_a_new_finding_is_not_told(cure_with):
    path = ("spec", "template", "spec", "containers", 0, "resources", "requests", "cpu")
    useless, harmful = (
        Proposal(edits=(Edit(Ref("Deployment", "default", "web"), path, cpu),)) for cpu in (10, 8)
    )

    findings = cure_with([oversized("web"), oversized("zoo", 5, 3)], [useless, harmful])

    assert [each.cure for each in findings] == [None]


@pytest.fixture
def runs(rehearsal, monkeypatch):
    """The plan of each rehearsal."""
    plans, run = [], rehearsal.run
    monkeypatch.setattr(rehearsal, "run", lambda *given: plans.append(given[1]) or run(*given))
    return plans


def test_a_clean_run_takes_no_try_and_many_findings_share_one(check, runs):
    assert check([oversized("web", 1)]).findings == []
    assert len(runs) == 1

    result = check([oversized(name, 500) for name in "abcd"])

    assert [each.cure.patch[0]["value"] for each in result.findings] == ["500m"] * 4
    assert len(runs) == 3
    assert result.notes == ["with the tried cures applied together, the check passes"]


def test_what_the_tries_did_not_reach_is_left_out(check, monkeypatch):
    monkeypatch.setattr("pytest_k8s_sched._rehearse.cures.search.TRIES", 1)

    result = check([oversized("a", 500), oversized("b")])

    assert [bool(each.cure) for each in result.findings] == [True, False]
    assert "stopped at 1 tr" in result.notes[0]
    assert result.notes[1].endswith("still fails, for default/deployment/b")


def test_findings_that_want_the_same_room_get_the_nodes_for_all(check):
    source = [pool("main", 1, cpu=4), oversized("base", 2), oversized("a", 3), oversized("b", 3)]

    first, second = (each.cure for each in check(source).findings)

    assert [each["value"] for each in (*first.patch, *second.patch)] == [3, 3]
    assert "Price: " in first.text


def test_a_second_way_is_tried_too_and_marked_as_a_trade_off(check):
    (finding,) = check([oversized("web", 5, 4)]).findings

    assert finding.cure.patch == [{"flag": "--nodes", "value": 4}]
    assert [each["value"] for each in finding.cure.other] == [4]
    assert "Trade-off: " in finding.cure.text.partition("Or, also tried:")[2]


def test_pods_tied_to_zones_and_kept_apart_need_a_spare_node_in_each_zone(check):
    shy = pod_spec(affinity=pod_affinity("podAntiAffinity", "db", HOSTNAME))
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": size}]
    database = owner("StatefulSet", "db", 3, pods=shy, volumeClaimTemplates=claims)

    cure = check([database], DrainNode()).warnings[0].cure

    assert cure.tried
    assert cure.patch == [{"flag": "--nodes", "value": 6}]


def test_each_drain_gets_its_own_cause_and_its_own_cure(check):
    def disk(index, *nodes):
        term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": list(nodes)}]}
        tie = {"required": {"nodeSelectorTerms": [term]}}
        owned = {"namespace": "default", "name": f"data-log-{index}"}
        return labelled_disk(
            f"disk-{index}", nodeAffinity=tie, claimRef=owned, storageClassName="x"
        )

    sizes = {"alone": "32", "large": "32", "small": "6"}
    nodes = [node(name, {HOSTNAME: name}, cpu=size) for name, size in sizes.items()]
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": wanted | {"storageClassName": "x"}}]
    pods = pod_spec(requests={"cpu": "8"})
    log = owner("StatefulSet", "log", 2, pods=pods, volumeClaimTemplates=claims)

    tied, short = check(
        [*nodes, disk(0, "alone"), disk(1, "large", "small"), log], DrainNode()
    ).findings

    assert ("data-log-0" in tied.cause, "cpu" in tied.cause, tied.cure.tried) == (
        True,
        False,
        False,
    )
    assert ("data-log-1" in short.cause, "cpu" in short.cause, short.cure.tried) == (
        True,
        True,
        True,
    )
    assert "node like" not in tied.cure.text + short.cure.text
    assert "Move the data" in tied.cure.text
    assert len(entries([tied, short])) == 2


def test_a_domain_with_small_nodes_gets_larger_ones_before_the_rule_is_weakened(check):
    sizes = {"a1": "500m", "b1": "4", "b2": "4", "c1": "4", "c2": "4"}
    nodes = [node(name, {ZONE: name[0]}, cpu=cpu) for name, cpu in sizes.items()]
    rule = spread(ZONE, {"app": "web"})
    pods = pod_spec(requests={"cpu": "1"}, topologySpreadConstraints=rule)

    (finding,) = check([*nodes, owner("Deployment", "web", 9, pods=pods)]).findings

    assert {each["value"]["metadata"]["labels"][ZONE] for each in finding.cure.patch} == {"a"}
    assert [each["value"] for each in finding.cure.other] == [5]  # maxSkew


def nightly(**spec):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec(restartPolicy="Never")}
    spec |= {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
    return other("CronJob", "nightly", "batch/v1", spec=spec)


def test_the_finished_pod_of_a_cron_job_shuts_a_budget_in_every_drain(check):
    app = [owner("Deployment", "web", 3), budget("web", maxUnavailable="50%")]

    result = check([*app, nightly()], DrainNode())

    assert [each.kind for each in result.findings] == ["blocked"] * len(result.steps)
    assert not unchecked(result)
    assert "cronjob/nightly" in result.findings[0].cause
    assert "finished count too" in result.findings[0].cause
    assert result.findings[0].cure.tried
    assert check([*app, nightly(successfulJobsHistoryLimit=0)], DrainNode()).findings == []


def test_a_finished_pod_holds_up_each_drain_but_that_of_its_own_node(check):
    apart = pod_spec(affinity=pod_affinity("podAntiAffinity", "web", HOSTNAME))
    job = other("Job", "once", "batch/v1", spec=nightly()["spec"]["jobTemplate"]["spec"])
    job["spec"]["selector"] = {"matchLabels": {"app": "web"}}
    job["metadata"] |= {"uid": "1", "namespace": "default"}
    done = other("Pod", "once-1", spec=pod_spec(nodeName="a"), status={"phase": "Succeeded"})
    done["metadata"] |= {"uid": "2", "namespace": "default", "labels": {"app": "web"}}
    done["metadata"]["ownerReferences"] = [
        {"apiVersion": "batch/v1", "kind": "Job", "name": "once", "uid": "1", "controller": True}
    ]
    app = [owner("Deployment", "web", 3, pods=apart), budget("web", maxUnavailable=1)]
    nodes = [node(name, {HOSTNAME: name}) for name in "abc"]

    findings = check([*nodes, job, done, *app], DrainNode(), seconds=0).findings

    assert [each.trial.target for each in findings if each.kind == "blocked"] == ["b", "c"]


@pytest.mark.parametrize("kind", [None, "fast"])
def test_a_claim_with_a_selector_is_told_all_that_its_volume_lacks(check, kind):
    def disk(size, **spec):
        return {"accessModes": ["ReadWriteOnce"], "storageClassName": kind, **size, **spec}

    wanted = {"resources": {"requests": {"storage": "200Gi"}}}
    held = disk({"capacity": {"storage": "100Mi"}}, nfs={"server": "nas", "path": "/"})
    volume = other("PersistentVolume", "disk", spec=held)
    volume["metadata"]["labels"] = {"app": "api-kafka"}
    chosen = disk(wanted, selector={"matchLabels": {"app": "kafka"}})
    claim = other("PersistentVolumeClaim", "data-kafka-0", spec=chosen)
    templates = [{"metadata": {"name": "data"}, "spec": disk(wanted)}]
    late = {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    classes = [other("StorageClass", kind, "storage.k8s.io/v1", **late)] if kind else []
    kafka = owner("StatefulSet", "kafka", 1, volumeClaimTemplates=templates)

    result = check([*classes, volume, claim, kafka])

    (finding,) = result.findings
    assert not result.timed_out
    assert "holds 100Mi, and the PVC wants 200Gi" in finding.cause
    assert "app=api-kafka, and the PVC's selector wants app=kafka" in finding.cause
    assert "stand-in" not in finding.cause
    assert finding.cure.tried
    assert {each["object"] for each in finding.cure.patch} == {
        "default/persistentvolumeclaim/data-kafka-0"
    }


def labelled_disk(name, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
    volume = other("PersistentVolume", name, spec=spec | {"nfs": {"server": "nas", "path": "/"}})
    volume["metadata"]["labels"] = {"holds": name}
    return volume


def user_of(name, pods=None, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec["selector"] = {"matchLabels": {"holds": name}}
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}}]
    app = owner("Deployment", "app", 1, pods=pod_spec(volumes=volumes, **(pods or {})))
    return [other("PersistentVolumeClaim", name, spec=spec), app]


def test_the_nearest_volume_is_the_one_that_the_selector_means(check):
    disks = [labelled_disk("data", storageClassName="manual"), labelled_disk("logs")]

    (finding,) = check([*disks, *user_of("data")]).findings

    assert finding.cure.tried
    assert [each["value"] for each in finding.cure.patch] == ["manual"]


def test_a_claim_with_a_selector_loses_its_volume_to_a_provisioner(check):
    def at(zone):
        return {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}

    late = {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"}
    tie = {"required": {"nodeSelectorTerms": [at("b")]}}
    disk = labelled_disk("data", storageClassName="fast", nodeAffinity=tie)
    wish = {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": at("a")}]}}}
    fast = other("StorageClass", "fast", "storage.k8s.io/v1", **late)

    (finding,) = check([fast, disk, *user_of("data", wish, storageClassName="fast")]).findings

    assert "asked StorageClass fast for a new one" in finding.cause
    assert finding.cure.tried
    assert "spec.volumeName: data" in finding.cure.text

    pinned = user_of("data", {"nodeSelector": {ZONE: "a"}}, storageClassName="fast")
    (finding,) = check([fast, disk, *pinned], seconds=0).findings

    assert f"tied to {ZONE}=b" in finding.cause


def test_a_cure_goes_to_the_object_that_the_user_wrote(check, file):
    job = {"template": {"spec": pod_spec(requests={"cpu": 500}, restartPolicy="Never")}}
    cron = other(
        "CronJob", "nightly", "batch/v1", spec={"schedule": "@daily", "jobTemplate": {"spec": job}}
    )
    scaled = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 9}
    autoscaler = other("HorizontalPodAutoscaler", "web", "autoscaling/v2", spec=scaled)
    source = [cron, owner("Deployment", "web"), autoscaler, budget("web", minAvailable=1)]

    cpu, replicas = (each.cure for each in check(source, DrainNode()).findings)

    assert cpu.tried
    assert cpu.patch[0]["path"].startswith("/spec/jobTemplate/spec/template/")
    assert file.read_text().splitlines()[cpu.patch[0]["line"] - 1].strip() == "cpu: 500"
    assert replicas.tried
    assert replicas.text.startswith("horizontalpodautoscaler/web: spec.minReplicas: 2")


def test_a_cure_for_what_stands_in_a_snapshot_is_rolled_out(check, rehearsal):
    shy = pod_spec(affinity=pod_affinity("podAntiAffinity", "web", HOSTNAME))
    check([owner("Deployment", "web", 3, pods=shy)])
    snapshot.write(rehearsal.scope.session.connection, out := io.StringIO(), print)

    (finding,) = check([yaml.safe_load(out.getvalue())], Restart()).findings

    assert finding.cure.tried
    assert finding.cure.text.startswith("spec.strategy.rollingUpdate.maxUnavailable: 1")


def test_the_report_opens_on_the_answer(check, rehearsal, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    taint = {"key": "team", "value": "ml", "effect": "NoSchedule"}
    nodes = [node("a0", {ZONE: "a"}), node("b0", {ZONE: "b"}), node("b1", {ZONE: "b"}, [taint])]
    web = oversized("web", 5, 2)
    agent = owner("DaemonSet", "agent", pods=pod_spec(tolerations=[{"operator": "Exists"}]))
    recorder = Recorder(rehearsal.scope.view, with_pictures=True)
    result = check([*nodes, web, agent], LoseZone(), recorder=recorder, seconds=0)
    first = result.reported[0]
    result.reported[0] = replace(first, why=first.why + Cause(["<img src=x> " + "long" * 200]))

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, chromium_sandbox=False)
        page = browser.new_context(offline=True).new_page()
        page.goto(write_report(tmp_path / "report", "embedded", result, recorder.pictures).as_uri())

        assert page.locator("h1").inner_text() == "1 finding"
        cells = page.locator(".grid tbody tr").first.locator("th, td").all_inner_texts()
        assert cells == ["default/deployment/web", "2/2", "1/2", "1/2"]
        assert "Likewise in 1 other trial: losing zone b" in page.locator("article").inner_text()
        assert page.locator("img, script, .zones:visible").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_text("Timeline of web").click()
        assert "in the end" in page.locator(".spans:target").inner_text()
        page.get_by_text("The cluster after losing zone a").click()
        assert page.locator(".node.marked:visible strong").all_inner_texts() == ["a0"]
        assert "agent" not in page.locator(".waiting:visible").inner_text()
