"""`check --scale-down`, with the real cluster-autoscaler."""

# ruff: noqa: F811
import pytest
import yaml
from commands import app, cli, guard, node_pool, pool, rehearsal  # noqa: F401
from e2e.specs import pod_affinity

from pytest_k8s_sched import HOSTNAME

PREFIX = "cluster-autoscaler.kubernetes.io"
ASK = ("check", "--scale-down", "--json", "--cure-time=0")
pytestmark = pytest.mark.usefixtures("real_autoscaler")


def annotated(workload, **annotations):
    workload["spec"]["template"]["metadata"]["annotations"] = annotations
    return workload


def test_it_names_the_nodes_that_go_and_why_each_other_stays(cli):
    pools = pool("general", 4, cpu=4, max=6), pool("gpu", 1, min=1, max=2), pool("fixed", 1, cpu=1)
    general = {"nodeSelector": {"k8s-sched.io/pool": "general"}}

    done = cli(*ASK, *pools, app("big", 1, 3, **general), app("web", 2, "900m", **general))

    assert done.code == 0
    assert len(done.data["scale_down"]["removed"]) == 2
    assert sorted(done.data["scale_down"]["kept"].values()) == [
        "its pods request 97.5% of its cpu, above the utilization threshold of 50%",
        "its pool has no min or max",
        "pool gpu is at its min size of 1 node",
        "there is no room for its pods on the other nodes",
    ]


def test_a_node_that_anti_affinity_keeps_is_not_said_to_lack_room(cli):
    web = app("web", 2, "100m", affinity=pod_affinity("podAntiAffinity", "web", HOSTNAME))

    done = cli(*ASK, pool("general", 2, cpu=4, max=2), web)

    rule = f"its anti-affinity to app=web over {HOSTNAME}"
    reason = f"shop/deployment/web is kept off the other nodes by {rule}"
    assert list(done.data["scale_down"]["kept"].values()) == [reason, reason]


def test_each_pod_that_holds_a_node_is_a_warning_and_the_cures_free_the_node(cli):
    scratch = app("cache", 1, "100m", volumes=[{"name": "scratch", "emptyDir": {}}])
    pinned = annotated(app("render", 1, "100m"), **{f"{PREFIX}/safe-to-evict": "false"})
    guarded = app("api", 1, "100m"), guard("api", minAvailable=1)
    dns = app("dns", 1, "100m")
    dns["metadata"]["namespace"] = "kube-system"
    objects = pool("general", 4, cpu=4, max=4), scratch, pinned, *guarded, dns

    done = cli("check", "--scale-down", "--json", *objects)

    held = {w["workload"]: w for w in done.data["warnings"] if w["kind"] == "keeps-node"}
    words = {"cache": "local storage", "render": "safe-to-evict", "api": "PodDisruptionBudget"}
    expected = {f"shop/deployment/{name}": word for name, word in words.items()}
    expected["kube-system/deployment/dns"] = "kube-system"
    assert done.code == 0
    assert held.keys() == expected.keys()
    for name, word in expected.items():
        assert word in held[name]["message"]
        assert any(name in reason for reason in done.data["scale_down"]["kept"].values())
        assert held[name]["cure"]["tried"]


def test_the_drains_are_judged_like_any_other(cli):
    slow = app("web", 2, "100m")
    probe = {"tcpSocket": {"port": 80}, "initialDelaySeconds": 120}
    slow["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = probe
    objects = pool("general", 2, cpu=4, max=2), slow
    slow["metadata"]["annotations"] = {"k8s-sched.io/min-available": "2"}

    done = cli(*ASK, *objects)

    assert [(f["kind"], f["trial"]) for f in done.data["findings"]] == [("degraded", "scale-down")]


def test_a_policy_that_settles_only_before_the_scale_down_is_a_loop(
    cli, real_descheduler, tmp_path
):
    limits = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 60}}
    profile = {
        "name": "spread",
        "pluginConfig": [{"name": "LowNodeUtilization", "args": limits}],
        "plugins": {"balance": {"enabled": ["LowNodeUtilization"]}},
    }
    header = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
    (policy := tmp_path / "policy.yaml").write_text(
        yaml.safe_dump(header | {"profiles": [profile]})
    )
    objects = pool("general", 2, cpu=4, max=2), pool("small", 1, cpu=1), app("web", 2, "1500m")

    done = cli(*ASK, "--policy", policy, *objects)

    (loop,) = done.data["findings"]
    assert done.data["policy"]["settles"]
    assert (loop["kind"], loop["trial"]) == ("loop", "scale-down")
    assert done.data["scale_down"]["removed"][0] in loop["message"]
    assert f"# {policy}:" in loop["cure"]["text"]


def test_a_node_that_the_scheduler_needs_again_each_time_is_a_loop(cli, rehearsal, request):
    rule = {"key": "k8s-sched.io/pool", "operator": "In", "values": ["general"]}
    required = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
    added = {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    plugins = [{"name": "NodeAffinity", "args": added}]
    rehearsal.reset()
    request.addfinalizer(lambda: rehearsal.scope.swap_scheduler({}))
    rehearsal.scope.swap_scheduler({"profiles": [{"pluginConfig": plugins}]})

    done = cli(*ASK, pool("general", 1, max=2), pool("fixed", 1), app("web", 1, 1))

    assert [each["kind"] for each in done.data["findings"]] == ["loop"]
    assert "Raise the pool's min" in done.data["findings"][0]["cure"]["text"]


def test_karpenters_nodes_are_not_checked_and_unbounded_pools_are_an_assumption(cli):
    done = cli(*ASK, pool("plain", 2, cpu=1), node_pool("default"), app("web", 1, 3))

    assert done.data["scale_down"]["removed"] == ["plain-1"]
    assert any("Karpenter" in line and "default" in line for line in done.data["unchecked"])
    assert any("shrink to one node" in note for note in done.data["notes"])
