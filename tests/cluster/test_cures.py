"""Causes and cures of a check. One control plane serves all cases."""
# ruff: noqa: F811

import io
import os
import random
import shutil
from copy import deepcopy
from dataclasses import replace

import jsonpatch
import pytest
import yaml
from commands import rehearsal  # noqa: F401
from e2e.specs import PREFERRED, REQUIRED, budget, pod_affinity, spread
from support import node, owner, pod_spec, require_version

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._explain.proposals import COPIES, Cause, Cost, Edit, Ref, propose
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.cures.search import Search
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.load import Setup
from pytest_k8s_sched._rehearse.output.findings import entries, unchecked
from pytest_k8s_sched._rehearse.output.html import write_report
from pytest_k8s_sched._rehearse.recorder import Recorder
from pytest_k8s_sched._rehearse.run import Plan
from pytest_k8s_sched._rehearse.trials import DrainNode, LoseZone, Restart

# For a longer hunt: K8S_SCHED_TEST_SEEDS=200
SEEDS = int(os.environ.get("K8S_SCHED_TEST_SEEDS", 0))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "app.yaml"


@pytest.fixture
def check(rehearsal, file):
    def check(source, *trials, recorder=None, seconds=3600):
        file.write_text("---\n".join(yaml.safe_dump(deepcopy(each)) for each in source))
        documents = list(read(file))
        search = Search(rehearsal, documents, Plan(Setup(), trials=trials), seconds=seconds)
        return search.rehearse(describe(documents), recorder)

    return check


def other(kind, name, version="v1", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


class World:
    """A healthy cluster with room to spare, and one workload of it that is to get a fault."""

    def __init__(self, seed):
        self.pick = pick = random.Random(seed)
        self.cpu, self.zones = pick.choice([4, 8, 16]), "abc"[: pick.randint(2, 3)]
        self.disk = pick.choice(["ssd", "nvme", "premium"])
        self.nodes = [self.node(f"n{index}", index) for index in range(pick.randint(3, 5))]
        self.objects = [*self.nodes]
        for name in pick.sample(["api", "web", "cache", "queue"], pick.randint(1, 3)):
            pods = pod_spec(requests={"cpu": f"{pick.randint(1, 3)}00m", "memory": "256Mi"})
            self.objects.append(owner("Deployment", name, pick.randint(1, 3), pods=pods))
        self.victim = self.objects[-1]
        self.name, self.spec = name, self.victim["spec"]["template"]["spec"]
        self.resources = self.spec["containers"][0]["resources"]
        self.trials = []

    def node(self, name, index, taints=(), **labels):
        own = {HOSTNAME: name, ZONE: self.zones[index % len(self.zones)], "disk": self.disk}
        return node(name, own | labels, taints, cpu=str(self.cpu))

    def add(self, *objects):
        self.objects[:0] = objects

    def scale(self, replicas):
        self.victim["spec"]["replicas"] = replicas

    def typo(self, word):
        at = self.pick.randrange(len(word) - 1)
        return self.pick.choice([word.capitalize(), word + "s", word[: at + 1] + word[at:]])

    # Each fault returns the words that must name it.

    def too_large(self):
        self.resources["requests"]["cpu"] = self.cpu + self.pick.randint(1, 9)
        return [f"request for {self.resources['requests']['cpu']} cpu"]

    def unit(self):
        self.resources["requests"]["cpu"] = cores = self.pick.choice([100, 250, 500])
        return [f"cpu: {cores}", f"{cores}m"]

    def init_container(self):
        resources = {self.pick.choice(["requests", "limits"]): {"memory": "48Gi"}}
        self.spec["initContainers"] = [{"name": "prepare", "image": "x", "resources": resources}]
        return ["48Gi memory", "init container prepare"]

    def selector(self):
        key, value = self.pick.choice(
            [(self.typo("disk"), self.disk), ("disk", self.typo(self.disk))]
        )
        self.spec["nodeSelector"] = {key: value}
        return [f"nodeSelector {key}={value}"]

    def node_affinity(self):
        rule = {"key": "disk", "operator": "In", "values": [value := self.typo(self.disk)]}
        terms = [{"matchExpressions": [rule, {"key": ZONE, "operator": "Exists"}]}]
        self.spec["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
        return [f"node affinity disk={value}", self.disk]

    def taint(self):
        taint = {
            "key": "team",
            "value": "ml",
            "effect": self.pick.choice(["NoSchedule", "NoExecute"]),
        }
        self.add(self.node("special", 0, [taint], pool="special"))
        self.spec["nodeSelector"] = {"pool": "special"}
        self.spec["tolerations"] = self.pick.choice([[], [taint | {"value": "ML"}]])
        return ["taint team=ml"]

    def anti_affinity(self):
        key = self.pick.choice([HOSTNAME, ZONE])
        self.spec["affinity"] = pod_affinity("podAntiAffinity", self.name, key)
        self.scale(len(self.nodes if key == HOSTNAME else self.zones) + 1)
        return [f"anti-affinity to app={self.name} over {key}"]

    def pod_affinity(self):
        self.add(owner("Deployment", "partner", 1))
        self.spec["affinity"] = pod_affinity("podAffinity", app := self.typo("partner"), ZONE)
        return [f"affinity to app={app}", "app=partner"]

    def min_domains(self):
        self.spec["topologySpreadConstraints"] = spread(ZONE, {"app": self.name}, minDomains=5)
        self.scale(len(self.zones) + self.pick.randint(1, 2))
        return ["minDomains is 5"]

    def port(self):
        ports = [{"containerPort": 80, "hostPort": (number := self.pick.randint(1024, 9999))}]
        self.add(holder := owner("DaemonSet", "proxy"))
        for spec in (self.spec, holder["spec"]["template"]["spec"]):
            spec["containers"][0]["ports"] = ports
        return [f"hostPort {number}", "proxy-"]

    def sidecar_port(self):
        ports = [{"containerPort": 80, "hostPort": (number := self.pick.randint(1024, 9999))}]
        sidecar = {"name": "proxy", "image": "x", "restartPolicy": "Always", "ports": ports}
        self.spec["initContainers"] = [sidecar]
        self.scale(len(self.nodes) + 1)
        return [f"hostPort {number}"]

    def quota(self):
        self.scale(self.pick.randint(3, 5))
        total = sum(each["spec"].get("replicas", 0) for each in self.objects)
        self.add(other("ResourceQuota", "team", spec={"hard": {"pods": total - 1}}))
        return [f"ResourceQuota team allows {total - 1} pods"]

    def limit_range(self):
        self.resources["limits"] = {"memory": "4Gi"}
        limits = [{"type": "Container", "max": {"memory": "1Gi"}}]
        self.add(other("LimitRange", "sizes", spec={"limits": limits}))
        return ["LimitRange sizes", "1Gi", "4Gi"]

    def preemption(self):
        big = pod_spec(requests={"cpu": self.cpu}, priorityClassName="high")
        self.objects[:] = [*self.nodes, self.victim, owner("DaemonSet", "agent", pods=big)]
        self.add(other("PriorityClass", "high", "scheduling.k8s.io/v1", value=9))
        self.victim |= {"kind": "Pod", "apiVersion": "v1", "spec": self.spec | {"nodeName": "n0"}}
        return ["agent-", f"preempted {self.name} (priority 0) on n0"]

    def one_zone(self):
        del self.objects[len(self.nodes) : -1]
        self.spec["nodeSelector"] = {ZONE: (zone := self.pick.choice(self.zones))}
        self.scale(2)
        self.trials = [LoseZone()]
        return [f"nodeSelector {ZONE}={zone}"]

    def rollout(self):
        self.spec["affinity"] = pod_affinity("podAntiAffinity", self.name, HOSTNAME)
        self.victim["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 0}}
        self.scale(len(self.nodes))
        self.trials = [Restart()]
        return ["anti-affinity", "maxUnavailable is 0"]

    def budget(self):
        del self.objects[len(self.nodes) : -1]  # the others may share a node by chance
        replicas = self.victim["spec"]["replicas"]
        ((field, value),) = limit = self.pick.choice(
            [{"minAvailable": replicas}, {"minAvailable": "100%"}, {"maxUnavailable": 0}]
        ).items()
        self.add(budget(self.name, **dict(limit)))
        self.trials = [DrainNode()]
        return [f"{field} is {value}"]


FAULTS = list(vars(World))[list(vars(World)).index("too_large") :]
FAULTS = [name for name in FAULTS if not name.startswith("_")]


def patched(objects, patch):
    """As a user's own tool would apply it."""
    objects = {f"{each['kind'].lower()}/{each['metadata']['name']}": each for each in objects}
    for entry in patch:
        name = "/".join(entry["object"].split("/")[-2:])
        if entry["path"]:
            objects[name] = jsonpatch.apply_patch(objects[name], [entry])
        elif entry["op"] == "add":
            objects[name] = entry["value"]
        else:
            del objects[name]
    return list(objects.values())


@pytest.mark.parametrize("seed", range(SEEDS or len(FAULTS)))
def test_a_planted_fault_is_named_and_its_cure_holds(rehearsal, check, file, seed):
    world, fault = World(seed), FAULTS[seed % len(FAULTS)]
    if fault == "sidecar_port":
        require_version(rehearsal.scope, 34, "a scheduler that counts a sidecar's hostPort")
    words = getattr(world, fault)()

    findings = check(world.objects, *world.trials).findings

    assert {each.workload.rpartition("/")[2] for each in findings} == {world.name}
    assert [word for word in words if word not in findings[0].cause] == []
    assert findings[0].cure.tried
    given = list(yaml.safe_load_all(file.read_text()))
    assert given == world.objects
    assert check(patched(given, findings[0].cure.patch), *world.trials, seconds=0).findings == []


def oversized(name, cpu=9, replicas=1):
    return owner("Deployment", name, replicas, pods=pod_spec(requests={"cpu": cpu}))


@pytest.fixture
def cure_with(rehearsal, monkeypatch):
    """The findings of a search that has these edits to try, and no others."""
    monkeypatch.setattr("pytest_k8s_sched._rehearse.cures.search._STEPS", 1)

    def cure_with(source, edits, **options):
        documents = list(read(source))
        result = rehearsal.run(describe(documents), Plan())
        (finding,) = result.reported
        planted = Cause([], [propose(Cost.TYPO, edit) for edit in edits])
        result.reported = [replace(finding, why=planted)]
        Search(rehearsal, documents, Plan(), **options).cure(result)
        return result.findings

    return cure_with


def test_a_cure_that_fails_or_brings_a_new_finding_is_not_told(cure_with):
    path = ("spec", "template", "spec", "containers", 0, "resources", "requests", "cpu")
    useless, harmful = (Edit(Ref("Deployment", "default", "web"), path, cpu) for cpu in (10, 8))

    findings = cure_with([oversized("web"), oversized("zoo", 5, 3)], [useless, harmful])

    assert [each.cure for each in findings] == [None]


def test_the_search_is_bounded_and_costs_a_clean_run_nothing(check, rehearsal, monkeypatch):
    runs, run = [], rehearsal.run
    monkeypatch.setattr(rehearsal, "run", lambda *given: runs.append(1) or run(*given))
    assert check([oversized("web", 1)]).findings == []
    assert len(runs) == 1

    monkeypatch.setattr("pytest_k8s_sched._rehearse.cures.search.TRIES", 1)
    result = check([oversized("a"), oversized("b")])

    assert [each.cure.tried for each in result.findings] == [True, False]
    assert len(runs) == 3
    assert any("search for cures stopped at 1 tr" in note for note in result.notes)


def test_cures_that_come_to_the_same_change_take_one_try(cure_with, monkeypatch):
    monkeypatch.setattr("pytest_k8s_sched._rehearse.cures.search._TRIES_EACH", 2)
    more = [("worker-0", 1), ("worker-1", 1), ("worker-2", 1), ("worker-0", 2)]
    edits = [Edit(Ref("Node", "", model), COPIES, number) for model, number in more]

    (finding,) = cure_with([oversized("web", 5, 5)], edits, seconds=3600)

    assert finding.cure.tried
    assert finding.cure.patch == [{"flag": "--nodes", "value": 5}]


def test_pods_tied_to_zones_and_kept_apart_need_a_spare_node_in_each_zone(check):
    shy = pod_spec(affinity=pod_affinity("podAntiAffinity", "db", HOSTNAME))
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": size}]
    database = owner("StatefulSet", "db", 3, pods=shy, volumeClaimTemplates=claims)

    cure = check([database], DrainNode()).findings[0].cure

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

    sizes = {"alone": "32Gi", "large": "32Gi", "small": "6Gi"}
    nodes = [node(name, {HOSTNAME: name}, memory=size) for name, size in sizes.items()]
    wanted = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": wanted | {"storageClassName": "x"}}]
    pods = pod_spec(requests={"memory": "8Gi"})
    log = owner("StatefulSet", "log", 2, pods=pods, volumeClaimTemplates=claims)

    tied, short = check(
        [*nodes, disk(0, "alone"), disk(1, "large", "small"), log], DrainNode()
    ).findings

    assert ("data-log-0" in tied.cause, "memory" in tied.cause, tied.cure.tried) == (
        True,
        False,
        False,
    )
    assert ("data-log-1" in short.cause, "memory" in short.cause, short.cure.tried) == (
        True,
        True,
        True,
    )
    assert "requests.memory" in short.cure.text
    assert len(entries([tied, short])) == 2


def test_whittling_at_one_field_leaves_tries_for_other_cures(check):
    sizes = {"a1": "500m", "b1": "4", "b2": "4", "c1": "4", "c2": "4"}
    nodes = [node(name, {ZONE: name[0]}, cpu=cpu) for name, cpu in sizes.items()]
    rule = spread(ZONE, {"app": "web"})
    pods = pod_spec(requests={"cpu": "1"}, topologySpreadConstraints=rule)

    (finding,) = check([*nodes, owner("Deployment", "web", 9, pods=pods)]).findings

    assert finding.cure.tried
    assert "maxSkew: 5" in finding.cure.text
    assert "Add a node like a1, with at least 1 cpu" in finding.cure.text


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
