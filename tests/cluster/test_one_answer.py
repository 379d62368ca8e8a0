"""One input has one answer, and by default it is the unlucky one."""

import os
import random
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
from commands import app, cli, guard, pool, rehearsal  # noqa: F401
from support import owner, pod_spec

from pytest_k8s_sched._model.labels import HOSTNAME, ZONE

# ruff: noqa: F811
SEEDS = int(os.environ.get("K8S_SCHED_TEST_SEEDS", 0))
CHECK = ("check", "--json", "--cure-time=0")
ALL_TRIALS = ("--lose-zones", "--drain-nodes", "--upgrade", "--restart", f"--lose={ZONE}=b")
ZONES = ["a", "b", "c"]


def priority_class(name, value):
    header = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return header | {"metadata": {"name": name}, "value": value}


def spread(name, key, when):
    selector = {"matchLabels": {"app": name}}
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when, "labelSelector": selector}
    return {"topologySpreadConstraints": [rule]}


def apart(name):
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}}
    rule = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return {"affinity": {"podAntiAffinity": rule}}


def any_rule(chance, name):
    soft, hard = spread(name, HOSTNAME, "ScheduleAnyway"), spread(name, ZONE, "DoNotSchedule")
    return chance.choice([{}, {}, soft, soft, hard, apart(name)])


def tight_input(chance):
    """Workloads that fill about nine tenths of the nodes, so that any trial is short of room."""
    nodes, size = (chance.randint(3, 4), 3) if SEEDS else (2, 2)  # CI has time only for a small one
    yield pool("main", nodes, cpu=size, zones=ZONES[:nodes])
    yield priority_class("high", 1000)
    yield app("agent", None, "100m", "DaemonSet")
    left, names = nodes * size * 0.9, iter("abcdefghijklmnop")
    while left > 0.5:
        name, replicas, cpu = next(names), chance.randint(1, 4), chance.choice([0.5, 1, 1, 1.5])
        fields = any_rule(chance, name) | chance.choice([{}, {}, {"priorityClassName": "high"}])
        kind = chance.choice(["Deployment", "Deployment", "StatefulSet"])
        workload = app(name, replicas, cpu, kind, **fields)
        if chance.random() < 0.3:
            probe = {"tcpSocket": {"port": 80}, "initialDelaySeconds": 30}
            workload["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = probe
        yield workload
        if chance.random() < 0.4:
            yield guard(name, maxUnavailable=1)
        left -= replicas * cpu


@contextmanager
def busy_cores():
    with ExitStack() as stack:
        for _ in range(2):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        yield


@pytest.mark.parametrize("seed", range(SEEDS or 1))
def test_a_tight_input_has_one_answer_and_passes_its_own_baseline(cli, tmp_path, seed):
    objects, baseline = list(tight_input(random.Random(seed))), tmp_path / "main.json"
    quiet = cli(*CHECK, *ALL_TRIALS, *objects)
    baseline.write_text(quiet.out)

    with busy_cores():
        busy = cli(*CHECK, *ALL_TRIALS, f"--baseline={baseline}", *objects)

    assert quiet.code == 1, "it is not tight"
    for finding in (*busy.data["findings"], *busy.data["warnings"]):
        assert finding.pop("baseline") == "known"
    del busy.data["baseline"]
    assert busy.data == quiet.data
    assert busy.code == 0


def small_input(chance):
    """One workload with replicas, on nodes of which some are partly taken."""
    nodes = chance.randint(3, 7)
    yield pool("main", nodes, cpu=4, zones=ZONES[: chance.randint(2, 3)])
    for index in chance.sample(range(nodes), chance.randint(0, 2)):
        yield app(f"tenant-{index}", 1, 1, nodeSelector={HOSTNAME: f"main-{index}"})
    rule = chance.choice([spread("web", HOSTNAME, "ScheduleAnyway"), any_rule(chance, "web")])
    yield app("single", 1, "500m")
    yield app("web", chance.randint(2, 3), "500m", **rule)


@pytest.mark.parametrize("seed", range(SEEDS) or [1])
def test_what_survives_a_lost_zone_by_default_does_so_under_20_seeds(cli, seed):
    objects = list(small_input(random.Random(seed)))

    def zones(*flags):
        rows = cli(*CHECK, *flags, *objects).data["workloads"]
        return next(row["zones"] for row in rows if row["workload"].endswith("/web"))

    found = cli(*CHECK, "--lose-zones", *objects).data["findings"]
    if any(f["kind"] == "outage" and f["workload"].endswith("/web") for f in found):
        assert len(zones()) == 1
    else:
        assert all(len(zones(f"--seed={each}")) > 1 for each in range(20))


def test_a_finding_that_rests_on_a_tie_says_so_and_names_a_seed(cli):
    nodes, soft = pool("main", 4, zones=["a", "b"]), spread("web", HOSTNAME, "ScheduleAnyway")
    pinned = app("pinned", 2, 0, nodeSelector={ZONE: "a"})
    trial, objects = f"--lose={ZONE}=a", (nodes, app("web", 2, 1, **soft), pinned)

    found = cli(*CHECK, trial, *objects).data["findings"]
    outages = {f["workload"]: f.get("by_chance") for f in found if f["kind"] == "outage"}
    assert outages == {"shop/deployment/web": True, "shop/deployment/pinned": None}

    (web,) = cli(*CHECK, trial, "--repeat=6", *objects[:2]).data["findings"]
    assert 0 < web["rate"] < 1
    assert cli(*CHECK, trial, f"--seed={web['seed']}", *objects[:2]).code == 1


def test_a_shortage_that_only_moved_is_not_blamed_on_the_change(cli, tmp_path):
    nodes, baseline = pool("main", 2, cpu=4), tmp_path / "main.json"
    baseline.write_text(cli(*CHECK, nodes, app("a", 2, 2), app("b", 3, 2)).out)

    moved = cli(*CHECK, f"--baseline={baseline}", nodes, app("b", 3, 2), app("a", 2, 2))
    grown = cli(*CHECK, f"--baseline={baseline}", nodes, app("b", 3, 2), app("a", 3, 2))

    assert [f["moved_from"] for f in moved.data["findings"]] == ["shop/deployment/b"]
    assert (moved.code, grown.code) == (0, 1)


def test_claims_get_the_same_static_volumes_and_zones_in_each_run(cli):
    def volume(zone):
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
        spec |= {"storageClassName": "disk", "local": {"path": "/d"}}
        spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
        header = {"apiVersion": "v1", "kind": "PersistentVolume"}
        return header | {"metadata": {"name": f"in-{zone}"}, "spec": spec}

    header = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
    disk = header | {"metadata": {"name": "disk"}, "provisioner": "ebs.csi.aws.com"}
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": request | {"storageClassName": "disk"}}]
    sets = [
        owner("StatefulSet", n, 1, "shop", pod_spec(), volumeClaimTemplates=claims) for n in "pqrs"
    ]

    done = cli(*CHECK, pool("main", 3, zones=ZONES), disk, *map(volume, "cba"), *sets)

    assert [list(row["zones"]) for row in done.data["workloads"]] == [["a"], ["b"], ["c"], ["a"]]
