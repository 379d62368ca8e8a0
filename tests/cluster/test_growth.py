"""Pools that grow on a twin, where the real scheduler says whether a new node helps."""

import io

import pytest
import yaml
from commands import app, cli, guard, node_pool, pool, rehearsal  # noqa: F401
from support import ROOT, definition, owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._actions.launch import launch
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.input.describe import describe

# ruff: noqa: F811

KEEPS = ("web", "keeps-node")
ZONES = ["a", "b", "c"]


@pytest.fixture
def check(cli):
    return lambda *parts: cli("check", "--json", "--cure-time=0", *parts).data


def gains(result):
    return {(each["pool"], each["trial"]): each["nodes"] for each in result["growth"]}


def kinds_of(findings):
    return sorted((each["workload"].rpartition("/")[2], each["kind"]) for each in findings)


def spread(name, key):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": name}}}]}


def test_a_pool_grows_from_zero_and_its_daemons_come_first(check):
    agent = owner("DaemonSet", "agent", None, "shop", pod_spec(requests={"cpu": "1"}))
    urgent = app("web", 3, 2, priorityClassName="system-node-critical")
    urgent["metadata"]["namespace"] = "kube-system"

    result = check(pool("main", 0, cpu=4, max=9), agent, urgent)

    assert gains(result) == {("main", "placement"): 3}
    assert not result["findings"]
    assert [each["pods"] for each in result["workloads"]] == [3, 3]


def test_a_pool_stops_at_its_max_and_a_higher_one_is_the_cure(cli):
    done = cli("check", "--json", pool("main", 1, cpu=4, max=2), app("web", 5, 3, "StatefulSet"))

    (finding,) = done.data["findings"]
    assert (done.code, finding["pods"]) == (1, 3)
    assert "it has 2 nodes, and max is 2" in finding["cause"]
    assert finding["cure"]["tried"]
    assert [(op["path"], op["value"]) for op in finding["cure"]["patch"]] == [("/spec/max", 5)]


def test_a_node_that_the_scheduler_leaves_empty_is_not_kept(check):
    agent = owner("DaemonSet", "agent", None, "shop")

    result = check(pool("main", 0, max=5), agent, app("web", 1, 1, **spread("web", "rack")))

    assert (result["nodes"], result["growth"]) == (0, [])
    assert ("web", "pending") in kinds_of(result["findings"])
    assert not result["warnings"]  # the DaemonSet would run on the first node that comes


def test_a_lost_zone_gives_no_nodes_and_the_others_take_time(check):
    web = app("web", 3, 3)
    local = app("local", 1, 0.5, nodeSelector={ZONE: "a"})

    result = check("--lose-zones", pool("main", 3, cpu=4, zones=ZONES, max=9), web, local)
    fixed = check("--lose-zones", pool("main", 3, cpu=4, zones=ZONES), web)

    assert gains(result) == {("main", f"losing zone {zone}"): 1 for zone in ZONES}
    assert all(each["seconds"] > 300 + 120 for each in result["growth"])
    (pending,) = (each for each in result["findings"] if each["kind"] == "pending")
    assert (pending["workload"], pending["after"]) == ("shop/deployment/local", "losing zone a")
    assert "lost" in pending["cause"]
    assert ("web", "pending") in kinds_of(fixed["findings"])


@pytest.mark.parametrize(
    "flag", ["--drain-nodes", "--upgrade", "--restart", "--remove-nodes=main-0"]
)
def test_a_drain_or_a_rollout_waits_for_a_new_node(check, flag):
    objects = app("web", 2, 3), guard("web", maxUnavailable=1)

    result = check(flag, pool("main", 2, cpu=4, max=3), *objects)

    assert not result["findings"]
    assert "pending" not in {each["kind"] for each in result["warnings"]}
    assert set(gains(result).values()) <= {1}
    assert result["growth"] or flag == "--upgrade"  # whose own new node comes sooner


def test_a_node_pool_spreads_over_zones_and_says_what_it_assumed(cli):
    web, main = app("web", 6, 1, **spread("web", ZONE)), node_pool("main", limits={"cpu": 12})
    model = app("model", 1, 1)
    model["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"a.io/gpu": 1}

    done = cli("check", "--verbose", main, web)
    guessed = cli("check", "--json", main, model).data

    assert done.code == 0
    assert "a=2, b=2, c=2" in done.out
    assert "NodePool main gains 3 nodes" in done.out
    assert "assumed to have 4 CPU and 8Gi" in done.out
    assert not guessed["findings"]
    assert "deployment/model" in guessed["unchecked"][0]


def test_the_node_of_a_run_that_has_ended_is_given_back(check):
    job = {"template": {"spec": pod_spec(requests={"cpu": "3"}, restartPolicy="Never")}}
    spec = {"schedule": "@daily", "jobTemplate": {"spec": job}}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "sum"}, "spec": spec}

    result = check(pool("main", 1, cpu=4, max=2), app("web", 1, 3), cron)

    assert (result["nodes"], result["findings"]) == (1, [])
    assert gains(result) == {("main", "placement"): 1}


def test_headroom_answers_with_and_without_growth(cli):
    given = pool("main", 2, cpu=4, max=5), app("web", 3, 1.5)

    found = cli("headroom", "--json", "--workload=web", *given).data

    assert (found["more"], found["with_growth"]["more"]) == (1, 7)
    assert found["with_growth"]["nodes"] == {"main": 3}
    assert "max is 5" in found["with_growth"]["limit"]["cause"]


@pytest.mark.parametrize(
    ("given", "field", "needed"),
    [(pool("main", 1, cpu=4, max=2), "max", 3), (node_pool("main"), "limits.cpu", 8)],
)
def test_size_finds_the_limit_that_is_needed(cli, given, field, needed):
    found = cli("size", "--json", "--pool=main", given, app("web", 3, 2.5)).data

    assert (found["field"], found["count"], found["breaks"]["count"]) == (field, needed, needed - 1)


def test_removing_a_node_warns_of_the_pods_that_would_keep_it(check):
    web = app("web", 2, 1, volumes=[{"name": "cache", "emptyDir": {}}], **spread("web", HOSTNAME))
    web["spec"]["template"]["spec"]["topologySpreadConstraints"][0]["maxSkew"] = 2
    words = "--remove-nodes=main-0"

    assert kinds_of(check(words, pool("main", 2, min=1), web)["warnings"]).count(KEEPS) == 1
    assert KEEPS not in kinds_of(check(words, pool("main", 2), web)["warnings"])


def test_a_snapshot_takes_node_pools_and_the_bounds_of_groups(check, rehearsal):
    check(pool("main", 1), app("web", 1, 1))
    scope, crd = rehearsal.scope, definition("NodePool", "Cluster")
    crd["metadata"]["name"], crd["spec"]["group"] = "nodepools.karpenter.sh", "karpenter.sh"
    status = yaml.safe_dump({"nodeGroups": [{"name": "eks-main-0a", "health": {"maxSize": 4}}]})
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    spot = node_pool("spot", limits={"cpu": 8}, disruption={"consolidateAfter": "1m"})
    launch(scope, list(read([crd, spot, config | {"data": {"status": status}}])))

    snapshot.write(scope.session.connection, out := io.StringIO(), print)

    limits = {str(each): each.limits for each in describe(read(out.getvalue())).growing}
    assert limits == {"NodeGroup eks-main-0a": {"nodes": 4}, "NodePool spot": {"cpu": 8000}}
    assert "consolidateAfter" not in out.getvalue()


def test_a_stored_snapshot_with_pools_grows(cli):
    stored = ROOT / "tests" / "data" / "snapshot-v1-pools.yaml"
    spot = app("batch", 1, 3, nodeSelector={"karpenter.sh/capacity-type": "spot"})
    fixed = app("web", 3, 3, nodeSelector={"eks.amazonaws.com/nodegroup": "general"})

    result = cli("check", stored, "--json", spot, fixed).data

    assert gains(result) == {("eks-general-0a1b", "placement"): 1, ("spot", "placement"): 1}
    (finding,) = result["findings"]
    assert finding["cure"]["tried"]
    assert [(op["object"], op["value"]) for op in finding["cure"]["patch"]] == [
        ("nodegroup/eks-general-0a1b", 3)
    ]


def test_karpenter_outlives_the_only_zone_in_which_it_has_made_nodes(check):
    result = check("--lose-zones", node_pool("main"), app("web", 1, 1))

    assert not result["findings"]
    assert gains(result) == {("main", "placement"): 1, ("main", "losing zone a"): 1}


@pytest.mark.parametrize(
    ("types", "stays_away"), [(["spot", "on-demand"], False), (["spot"], True)]
)
def test_a_node_pool_falls_back_to_on_demand_if_it_may(check, types, stays_away):
    key = "karpenter.sh/capacity-type"
    picky = app("picky", 1, 0.5, nodeSelector={key: "spot"})

    result = check(
        f"--lose={key}=spot", node_pool("main", (key, "In", *types)), app("web", 1, 0.5), picky
    )

    assert ("picky", "pending") in kinds_of(result["findings"])
    assert (("web", "pending") in kinds_of(result["findings"])) == stays_away


def test_a_drain_that_waits_for_a_full_node_pool_names_its_limit(check):
    objects = app("web", 2, 1.5), guard("web", maxUnavailable=1)

    (finding,) = check("--drain-nodes", node_pool("main", limits={"cpu": 4}), *objects)["findings"]

    assert finding["kind"] == "blocked"
    assert "limits.cpu is 4" in finding["cause"]
    assert [op["path"] for op in finding["cure"]["patch"]] == ["/spec/limits/cpu"]


def test_headroom_does_not_count_its_own_spare_pods_as_missing(cli):
    done = cli("headroom", "--workload=web", pool("main", 2, cpu="3500m", max=3), app("web", 1, 1))

    assert "room for 8 more" in done.out
    assert "Even when empty, they hold only 9 pods of that size." in done.out
    assert "missing pods" not in done.out
