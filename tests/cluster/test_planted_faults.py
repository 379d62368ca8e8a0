"""A fault is planted in a healthy input. The check names it, and passes with all its cures applied."""
# ruff: noqa: F811

import os
import random

import jsonpatch
import pytest
import yaml
from commands import cli, rehearsal  # noqa: F401
from e2e.specs import PREFERRED, REQUIRED, budget, pod_affinity, spread
from support import node, owner, pod_spec, require_version

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._rehearse import problems as p
from pytest_k8s_sched.descheduler import HighNodeUtilization, Policy

# For a longer hunt: K8S_SCHED_TEST_SEEDS=200
SEEDS = int(os.environ.get("K8S_SCHED_TEST_SEEDS", 0))
FAULTS = {}
# Their cure is advice that cannot be tried, or the owner asked for them, or they are a remark on
# the input and no fault of a workload.
UNCURED = {
    *(p.PodLost, p.OnlyReplicaAway, p.RestartTakesAll, p.Gated, p.GatesLifted),
    *(p.AutoscalerLoop, p.DoubtfulThreshold, p.Invalid, p.UnknownFields, p.VersionMismatch),
    *(p.Duplicate, p.WrongCount, p.NoEffect, p.NothingToTry, p.RepeatedKey),
}


def plants(*problems):
    """Marks a fault that gives these types of problem. It returns the words that must name it."""

    def enter(fault):
        FAULTS[fault] = problems
        return fault

    return enter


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
        self.flags, self.policy, self.scheduler = [], None, {}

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

    def alone(self, replicas, *flags):
        del self.objects[len(self.nodes) : -1]
        self.scale(replicas)
        self.flags = list(flags)

    @plants(p.Unschedulable)
    def too_large(self):
        self.resources["requests"]["cpu"] = self.cpu + self.pick.randint(1, 9)
        return [f"request for {self.resources['requests']['cpu']} cpu"]

    @plants(p.Unschedulable)
    def unit(self):
        self.resources["requests"]["cpu"] = cores = self.pick.choice([100, 250, 500])
        return [f"cpu: {cores}", f"{cores}m"]

    @plants(p.Unschedulable)
    def init_container(self):
        resources = {self.pick.choice(["requests", "limits"]): {"memory": "48Gi"}}
        self.spec["initContainers"] = [{"name": "prepare", "image": "x", "resources": resources}]
        return ["48Gi memory", "init container prepare"]

    @plants(p.Unschedulable)
    def selector(self):
        key, value = self.pick.choice(
            [(self.typo("disk"), self.disk), ("disk", self.typo(self.disk))]
        )
        self.spec["nodeSelector"] = {key: value}
        return [f"nodeSelector {key}={value}"]

    @plants(p.Unschedulable)
    def node_affinity(self):
        rule = {"key": "disk", "operator": "In", "values": [value := self.typo(self.disk)]}
        terms = [{"matchExpressions": [rule, {"key": ZONE, "operator": "Exists"}]}]
        self.spec["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
        return [f"node affinity disk={value}", self.disk]

    @plants(p.Unschedulable)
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

    @plants(p.Unschedulable)
    def anti_affinity(self):
        key = self.pick.choice([HOSTNAME, ZONE])
        self.spec["affinity"] = pod_affinity("podAntiAffinity", self.name, key)
        self.scale(len(self.nodes if key == HOSTNAME else self.zones) + 1)
        return [f"anti-affinity to app={self.name} over {key}"]

    @plants(p.Unschedulable)
    def pod_affinity(self):
        self.add(owner("Deployment", "partner", 1))
        self.spec["affinity"] = pod_affinity("podAffinity", app := self.typo("partner"), ZONE)
        return [f"affinity to app={app}", "app=partner"]

    @plants(p.Unschedulable)
    def min_domains(self):
        self.spec["topologySpreadConstraints"] = spread(ZONE, {"app": self.name}, minDomains=5)
        self.scale(len(self.zones) + self.pick.randint(1, 2))
        return ["minDomains is 5"]

    @plants(p.Unschedulable)
    def port(self):
        ports = [{"containerPort": 80, "hostPort": (number := self.pick.randint(1024, 9999))}]
        self.add(holder := owner("DaemonSet", "proxy"))
        for spec in (self.spec, holder["spec"]["template"]["spec"]):
            spec["containers"][0]["ports"] = ports
        return [f"hostPort {number}", "proxy-"]

    @plants(p.Unschedulable)
    def sidecar_port(self):
        ports = [{"containerPort": 80, "hostPort": (number := self.pick.randint(1024, 9999))}]
        sidecar = {"name": "proxy", "image": "x", "restartPolicy": "Always", "ports": ports}
        self.spec["initContainers"] = [sidecar]
        self.scale(len(self.nodes) + 1)
        return [f"hostPort {number}"]

    @plants(p.PodsRefused)
    def quota(self):
        self.scale(self.pick.randint(3, 5))
        total = sum(each["spec"].get("replicas", 0) for each in self.objects)
        self.add(other("ResourceQuota", "team", spec={"hard": {"pods": total - 1}}))
        return [f"ResourceQuota team allows {total - 1} pods"]

    @plants(p.PodsRefused)
    def limit_range(self):
        self.resources["limits"] = {"memory": "4Gi"}
        limits = [{"type": "Container", "max": {"memory": "1Gi"}}]
        self.add(other("LimitRange", "sizes", spec={"limits": limits}))
        return ["LimitRange sizes", "1Gi", "4Gi"]

    @plants(p.Preempted)
    def preemption(self):
        big = pod_spec(requests={"cpu": self.cpu}, priorityClassName="high")
        self.objects[:] = [*self.nodes, self.victim, owner("DaemonSet", "agent", pods=big)]
        self.add(other("PriorityClass", "high", "scheduling.k8s.io/v1", value=9))
        self.victim |= {"kind": "Pod", "apiVersion": "v1", "spec": self.spec | {"nodeName": "n0"}}
        return ["agent-", f"preempted {self.name} (priority 0) on n0"]

    @plants(p.Outage)
    def one_zone(self):
        del self.objects[len(self.nodes) : -1]
        self.spec["nodeSelector"] = {ZONE: (zone := self.pick.choice(self.zones))}
        self.scale(2)
        self.flags = ["--lose-zones"]
        return [f"nodeSelector {ZONE}={zone}"]

    @plants(p.Unschedulable)
    def rollout(self):
        self.spec["affinity"] = pod_affinity("podAntiAffinity", self.name, HOSTNAME)
        self.victim["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 0}}
        self.scale(len(self.nodes))
        self.flags = ["--restart"]
        return ["anti-affinity", "maxUnavailable is 0"]

    @plants(p.EvictionRefused)
    def budget(self):
        del self.objects[len(self.nodes) : -1]  # the others may share a node by chance
        replicas = self.victim["spec"]["replicas"]
        ((field, value),) = limit = self.pick.choice(
            [{"minAvailable": replicas}, {"minAvailable": "100%"}, {"maxUnavailable": 0}]
        ).items()
        self.add(budget(self.name, **dict(limit)))
        self.flags = ["--drain-nodes"]
        return [f"{field} is {value}"]

    @plants(p.TooFewReady)
    def hasty_rollout(self):
        self.alone(4, "--restart")
        self.victim["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 3}}
        self.add(budget(self.name, minAvailable=self.pick.randint(2, 3)))
        return ["maxUnavailable is 3"]

    @plants(p.JobFailed)
    def job(self):
        self.alone(1, "--drain-nodes")
        self.spec["restartPolicy"] = "Never"
        spec = {"backoffLimit": 0, "template": self.victim["spec"]["template"]}
        self.victim |= {"kind": "Job", "apiVersion": "batch/v1", "spec": spec}
        return ["backoffLimit is 0"]

    @plants(p.Stranded, p.ToleratesCordon)
    def tolerates_everything(self):
        self.alone(2, "--lose-zones")
        self.spec["tolerations"] = [{"operator": "Exists"}]
        self.spec["affinity"] = pod_affinity("podAntiAffinity", self.name, HOSTNAME)
        return ["node.kubernetes.io/unreachable", "node.kubernetes.io/unschedulable"]

    @plants(p.Rejected, p.Returns)
    def node_name(self):
        self.alone(2, "--drain-nodes")
        self.spec["nodeName"] = "n1"
        self.resources["requests"]["cpu"] = self.cpu - 1
        return ["nodeName sends it to n1"]

    @plants(p.CannotStart)
    def root(self):
        self.spec["securityContext"] = {"runAsNonRoot": True, "runAsUser": 0}
        return ["runAsUser: 0"]

    @plants(p.NodeNameSkipsBinding)
    def late_binding(self):
        late = {"provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer"}
        size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        self.add(other("StorageClass", "late", "storage.k8s.io/v1", **late))
        self.add(other("PersistentVolumeClaim", "data", spec=size | {"storageClassName": "late"}))
        self.spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        self.spec["nodeName"] = "n0"
        return ["WaitForFirstConsumer"]

    @plants(p.VolumeMayStay)
    def one_disk(self):
        self.alone(1, "--restart")
        size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        self.add(other("PersistentVolumeClaim", "data", spec=size))
        self.spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        for each in self.nodes:
            each["metadata"]["labels"][ZONE] = "a"
        self.spec["affinity"] = pod_affinity("podAffinity", self.name, HOSTNAME, PREFERRED)
        self.add(owner("Deployment", "broken", 1, pods=pod_spec(requests={"cpu": 500})))
        return ["ReadWriteOnce, and the old pod keeps it"]

    @plants(p.ControllerStuck)
    def unready_first_pod(self):
        self.victim["kind"], self.victim["metadata"]["uid"] = "StatefulSet", "1"
        self.scale(3)
        boss = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": self.name, "uid": "1"}
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
        first = other("Pod", f"{self.name}-0", spec=self.spec | {"nodeName": "n0"}, status=status)
        first["metadata"] |= {"uid": "2", "labels": {"app": self.name}}
        first["metadata"]["ownerReferences"] = [boss | {"controller": True}]
        self.add(first)
        return [f"waits for {self.name}-0 to be Ready"]

    @plants(p.ObjectRefused)
    def pod_security(self):
        self.victim |= {"kind": "Pod", "apiVersion": "v1", "spec": self.spec | {"hostPID": True}}
        self.add(home := other("Namespace", "default"))
        home["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "baseline"}
        return ["hostPID"]

    @plants(p.Missing)
    def missing_name(self):
        self.add(other("PriorityClass", "important", "scheduling.k8s.io/v1", value=9))
        self.spec["priorityClassName"], self.flags = "importent", ["--strict"]
        return ["did you mean 'important'"]

    @plants(p.AppliedLater)
    def early_hook(self):
        self.add(other("ServiceAccount", "migrate"))
        self.add(job := owner("Job", "migrate", pods=pod_spec(serviceAccountName="migrate")))
        job |= {"apiVersion": "batch/v1", "spec": {"template": job["spec"]["template"]}}
        job["spec"]["template"]["spec"]["restartPolicy"] = "Never"
        hooks = [{"helm.sh/hook": "pre-install"}, {"argocd.argoproj.io/sync-wave": "-2"}]
        job["metadata"]["annotations"], self.flags = self.pick.choice(hooks), ["--strict"]
        return ["needs the ServiceAccount migrate"]

    @plants(p.UndercutsAutoscaler)
    def undercut(self):
        self.alone(1, "--strict")
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": self.name}
        spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 4}
        self.add(other("HorizontalPodAutoscaler", "scale", "autoscaling/v2", spec=spec))
        return ["below the minimum of 2"]

    @plants(p.Skew)
    def soft_spread(self):
        for each in self.nodes:
            if each["metadata"]["labels"][ZONE] != "a":
                each["spec"]["taints"] = [{"key": "spot", "effect": "PreferNoSchedule"}]
        self.spec["topologySpreadConstraints"] = spread(ZONE, {"app": self.name}, "ScheduleAnyway")
        self.scale(4)
        return ["ScheduleAnyway"]

    @plants(p.IdleSelector, p.PdbMatchesNothing)
    def idle_selectors(self):
        self.spec["topologySpreadConstraints"] = spread(ZONE, {"app": self.typo(self.name)})
        self.add(budget(f"{self.name}s", maxUnavailable=1))
        self.flags = ["--strict"]
        return ["matches nothing", f"have app={self.name}"]

    @plants(p.UnknownTopologyKey)
    def topology_key(self):
        rules = spread("zone", {"app": self.name}, "ScheduleAnyway")
        self.spec["topologySpreadConstraints"] = rules
        return [ZONE]

    @plants(p.NoNode, p.DaemonKeptOff)
    def daemons(self):
        taint = {"key": "team", "value": "ml", "effect": "NoSchedule"}
        self.add(self.node("special", 0, [taint]))
        self.add(owner("DaemonSet", "logs", pods=pod_spec(tolerations=[taint | {"value": "ML"}])))
        self.add(owner("DaemonSet", "disks", pods=pod_spec(nodeSelector={"disks": self.disk})))
        self.flags = ["--strict"]
        return ["has another value", "The nearest is disk"]

    @plants(p.OtherPlatform, p.Paused)
    def platform(self):
        key, value = self.pick.choice([("os", "windows"), ("arch", "arm64")])
        self.add(self.node("odd", 0, **{f"kubernetes.io/{key}": value}))
        self.add(owner("Deployment", "later", 1, paused=True))
        self.objects[0]["spec"]["template"]["spec"]["nodeSelector"] = {HOSTNAME: "n0"}
        self.flags = ["--strict"]
        return [f"kubernetes.io/{key}", value, "paused"]

    @plants(p.PolicyLoop)
    def packing(self):
        self.alone(1)
        self.add(owner("Deployment", "large", 1, pods=pod_spec(requests={"cpu": self.cpu // 2})))
        self.policy = Policy(HighNodeUtilization(thresholds={"cpu": 20})).to_dict()
        return ["HighNodeUtilization wants to empty", "NodeResourcesFit", "MostAllocated"]

    @plants(p.Stranded)
    def quorum_in_two_zones(self):
        self.alone(3, "--lose-zones")
        self.victim["kind"] = "StatefulSet"
        for index, each in enumerate(self.nodes):
            each["metadata"]["labels"][ZONE] = "ab"[index % 2]
        self.add(budget(self.name, maxUnavailable=1))
        return ["over 2 zones puts 2 in one"]

    @plants(p.KeepsNode)
    def scratch_volume(self):
        self.alone(2, "--upgrade", "--strict")
        for each in self.nodes:
            each["metadata"]["labels"]["eks.amazonaws.com/nodegroup"] = "general"
        self.add(other("NodeGroup", "general", "k8s-sched.io/v1", spec={"min": 1, "max": 9}))
        self.spec["affinity"] = pod_affinity("podAntiAffinity", self.name, HOSTNAME)
        self.spec["volumes"] = [{"name": "scratch", "emptyDir": {}}]
        return ["local storage"]


def apply(world, patch):
    """As a user's own tool would. Cures may share a change, which is then made once."""
    objects = {f"{o['kind'].lower()}/{o['metadata']['name']}": o for o in world.objects}
    for entry in [each for index, each in enumerate(patch) if each not in patch[:index]]:
        name = "/".join(entry["object"].split("/")[-2:])
        if name.startswith("kubeschedulerconfiguration/"):
            world.scheduler = jsonpatch.apply_patch(world.scheduler, [entry])
        elif entry["path"]:
            objects[name] = jsonpatch.apply_patch(objects[name], [entry])
        elif entry["op"] == "add":
            objects[name] = entry["value"]
        else:
            del objects[name]
    world.objects = list(objects.values())


def test_each_type_of_problem_is_planted():
    types = {each for each in vars(p).values() if isinstance(each, type) and hasattr(each, "kind")}

    assert types - {each for planted in FAULTS.values() for each in planted} == UNCURED


@pytest.mark.parametrize("seed", range(SEEDS or len(FAULTS)))
def test_a_planted_fault_is_named_and_all_cures_hold(request, rehearsal, cli, tmp_path, seed):
    world, fault = World(seed), list(FAULTS)[seed % len(FAULTS)]
    if fault is World.sidecar_port:
        require_version(rehearsal.scope, 34, "a scheduler that counts a sidecar's hostPort")
    words = fault(world)
    if seed % 3 == 0 and not world.flags and not world.policy:  # a second fault, which needs room
        large = pod_spec(requests={"cpu": world.cpu - 1})
        world.objects.append(owner("Deployment", "zoo", len(world.nodes) + 1, pods=large))
    if world.policy:
        (file := tmp_path / "policy.yaml").write_text(yaml.safe_dump(world.policy))
        world.flags += [
            "--policy",
            file,
            "--descheduler",
            request.getfixturevalue("real_descheduler"),
        ]

    first = cli("check", "--json", *world.flags, *world.objects)

    found = first.data["findings"] + first.data["warnings"]
    print(yaml.safe_dump(found), first.data["notes"])
    said = " ".join(f"{each['message']} {each['cause']}" for each in found)
    assert first.code == 1
    assert {each.kind for each in FAULTS[fault]} <= {each["kind"] for each in found}
    assert [word for word in words if word not in said] == []
    assert "with the tried cures applied together, the check passes" in first.data["notes"]

    apply(world, [entry for each in found if each["cure"] for entry in each["cure"]["patch"]])
    if world.scheduler:
        request.addfinalizer(lambda: rehearsal.scope.swap_scheduler({}))
        rehearsal.scope.swap_scheduler(world.scheduler)
    assert cli("check", "--cure-time=0", *world.flags, *world.objects).code == 0
