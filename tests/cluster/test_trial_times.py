"""Trials on the clock: how few pods were Ready, and for how long. One control plane serves all."""
# ruff: noqa: F811

import io
import json

import pytest
from commands import app, cli, guard, pool, rehearsal  # noqa: F401
from support import node, pod

from pytest_k8s_sched import HOSTNAME
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched.descheduler import DefaultEvictor, Policy, RemoveDuplicates

CHECK = ("check", "--json", "--cure-time=0")


def slow(workload, seconds):
    probe = {"exec": {"command": ["check", "hunter2"]}, "initialDelaySeconds": seconds}
    workload["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = probe
    return workload


def rolling(workload, **limits):
    workload["spec"]["strategy"] = {"rollingUpdate": limits}
    return workload


def told(findings):
    return {(each["workload"].rpartition("/")[2], each["kind"]) for each in findings}


def fewest(done):
    """In the last trial, for each workload that it touched: the fewest, and for how long."""
    rows = done.data["trials"][-1]["workloads"]
    return {row["workload"].rpartition("/")[2]: (row["survived"], row["seconds"]) for row in rows}


def test_a_drain_goes_as_fast_as_a_pdb_lets_it(cli):
    def on_one_node(name, seconds):
        wish = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["main-0"]}]}
        terms = [{"weight": 100, "preference": wish}]
        affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}
        return slow(app(name, 3, "10m", affinity=affinity), seconds)

    done = cli(
        *(*CHECK, "--drain-nodes", pool("main", 2, zones=["a"]), on_one_node("loose", 40)),
        *(on_one_node("kept", 300), guard("kept", maxUnavailable=1)),
        *(on_one_node("quick", 0), guard("quick", minAvailable=1)),
    )

    assert fewest(done) == {"loose": (0, 40), "kept": (2, 900), "quick": (1, 1)}
    assert told(done.data["findings"]) == {("loose", "outage")}
    assert told(done.data["warnings"]) == {("quick", "degraded")}


def test_an_upgrade_waits_for_a_pdb_and_for_nothing_else_also_on_a_snapshot(
    cli, rehearsal, tmp_path
):
    quorum = slow(app("db", 3, 5, "StatefulSet"), 600)
    quorum["metadata"]["annotations"] = {"k8s-sched.io/min-available": "2"}
    cli(*CHECK, pool("main", 3), quorum, app("web", 3, 2))
    snapshot.write(rehearsal.scope.session.connection, out := io.StringIO(), print)
    (file := tmp_path / "snapshot.yaml").write_text(out.getvalue())

    hasty = cli(*CHECK, file, "--upgrade", "--surge=1")
    patient = cli(
        "check", file, *CHECK[1:], "--upgrade", "--surge=1", guard("db", maxUnavailable=1)
    )

    assert "hunter2" not in out.getvalue()
    assert (fewest(hasty)["db"], fewest(patient)["db"]) == ((0, 580), (2, 1800))
    (finding,) = hasty.data["findings"]
    assert "min-available asks for 2" in finding["message"]
    assert (patient.code, patient.data["warnings"]) == (0, [])


def test_a_manifest_with_probes_leaves_a_snapshot_without_them_unchanged(cli, rehearsal, tmp_path):
    cli(*CHECK, pool("main", 1), app("web", 1, 5))  # which has no room for a rollout
    snapshot.write(rehearsal.scope.session.connection, out := io.StringIO(), print)
    (file := tmp_path / "snapshot.yaml").write_text(out.getvalue())

    assert cli("check", file, slow(app("web", 1, 5), 30)).code == 0


def test_a_rollout_is_judged_by_what_its_strategy_leaves(cli):
    whole, idle = slow(app("whole", 2, "10m"), 20), app("idle", 2, "10m", "StatefulSet")
    whole["spec"]["strategy"], idle["spec"]["updateStrategy"] = (
        {"type": "Recreate"},
        {"type": "OnDelete"},
    )

    done = cli(
        *(*CHECK, "--restart", whole, idle, slow(app("db", 3, "10m", "StatefulSet"), 100)),
        *(rolling(app("hasty", 4, "10m"), maxUnavailable=3), guard("hasty", minAvailable=3)),
        *(rolling(app("calm", 2, "10m"), maxUnavailable=0), app("logs", None, "10m", "DaemonSet")),
    )

    assert fewest(done) == {
        "whole": (0, 20),
        "db": (2, 300),
        "hasty": (1, 1),
        "calm": (2, 0),
        "logs": (2, 3),
    }
    assert told(done.data["findings"]) == {("hasty", "degraded")}
    assert told(done.data["warnings"]) == {("whole", "away")}


def test_a_lost_zone_is_evicted_at_the_node_controllers_pace(cli, rehearsal):
    brief = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    tolerations = [brief | {"tolerationSeconds": 30}]
    grace = 50 if rehearsal.scope.view.minor >= 32 else 40

    done = cli(
        *(*CHECK, "--lose-zones", pool("few", 2, zones=["a", "b"])),
        *(
            pool("many", 20, zones=["b"], taints=["idle:NoSchedule"]),
            app("eager", 2, 1, tolerations=tolerations),
        ),
        slow(app("web", 2, 2), 15),
    )

    assert fewest(done) == {
        "eager": (1, grace + 20 * 10 + 30 + 1),
        "web": (1, grace + 20 * 10 + 300 + 15),
    }


@pytest.mark.parametrize(("room", "settles"), [("4", True), ("100m", False)])
def test_a_policy_that_loops_behind_min_pod_age_still_loops(
    cli, real_descheduler, tmp_path, monkeypatch, room, settles
):
    monkeypatch.setattr("pytest_k8s_sched._rehearse.trials.policy._PASSES", 3)
    policy = Policy(RemoveDuplicates(), DefaultEvictor(min_pod_age="1h"))
    (file := tmp_path / "policy.json").write_text(json.dumps(policy.to_dict()))
    wants = {"labels": {"app": "web"}, "nodeName": "n1", "requests": {"cpu": "500m"}}

    done = cli(
        *(*CHECK, f"--policy={file}", node("n1"), node("n2", cpu=room)),
        *(
            pod("a", "shop", **wants),
            pod("b", "shop", **wants),
            app("web", 2, "500m", "ReplicaSet"),
        ),
    )

    evictions = [len(each["evictions"]) for each in done.data["policy"]["passes"]]
    assert (done.code, evictions) == ((0, [1, 0]) if settles else (1, [1, 1, 1]))
