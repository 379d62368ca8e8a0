"""`check` as a gate, and the questions about capacity. One control plane serves all cases."""

import io
import random
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from commands import app, cli, guard, pool, rehearsal  # noqa: F401
from e2e.specs import pod_affinity, spread
from support import DATA, ROOT, node, owner, pod, require_version

from pytest_k8s_sched import HOSTNAME, ZONE, SchedError
from pytest_k8s_sched._rehearse import snapshot
from pytest_k8s_sched._rehearse.twin import Twin

# ruff: noqa: F811
CHECK = ("check", "--json", "--cure-time=0")
DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def told(findings):
    return {(f["workload"].rpartition("/")[2], f["kind"], f["trial"]) for f in findings}


def solitary(name, replicas, cpu="100m"):
    return app(name, replicas, cpu, affinity=pod_affinity("podAntiAffinity", name, HOSTNAME))


def accepting(kinds, workload):
    workload["metadata"]["annotations"] = {"k8s-sched.io/accept": kinds}
    return workload


def test_acceptance_and_capacity_with_pools_beside_nodes(cli):
    real = node("main-0", {"cloud.google.com/gke-nodepool": "old", ZONE: "a"}, cpu="2")
    bare = owner("Deployment", "bare", 1)
    done = cli(
        *(*CHECK, "-n", "team", real, pool("main", 2, cpu=4, zones=["a", "b"]), bare),
        *(app("logs", None, "100m", "DaemonSet"), accepting("skew, pendng", app("web", 2, 3))),
        accepting("pending", app("huge", 1, 99)),
    )

    assert (done.code, told(done.data["warnings"])) == (0, {("huge", "pending", "placement")})
    placed = {each["workload"]: each["nodes"] for each in done.data["workloads"]}
    assert placed["shop/deployment/web"] == {"main-1": 1, "main-2": 1}
    assert "team/deployment/bare" in placed
    notes = "\n".join(done.data["notes"])
    assert "skew, which these trials no longer find" in notes
    assert "did you mean 'pending'" in notes
    assert "If the cluster has a node autoscaler" in notes
    capacity = done.data["capacity"]
    assert {name: each["free"]["cpu"] for name, each in capacity["pools"].items()} == {
        "main": 1800,
        "old": 1900,
    }
    assert capacity["zones"]["a"]["requested"]["cpu"] == 3200


def test_a_baseline_of_the_first_release_excuses_what_it_knew_and_no_more(cli, tmp_path):
    nodes = node("n0", {ZONE: "a"}), node("n1", {ZONE: "b"})
    held = app("held", 2, "100m", nodeSelector={HOSTNAME: "n0"}), guard("held", maxUnavailable=0)
    gate = (*CHECK, f"--baseline={DATA / 'check-v1.json'}", *nodes, *held, app("wide", 2, 5))
    xml = tmp_path / "out" / "junit.xml"

    same = cli(*gate, app("big", 2, 9), "--lose-zones", "--drain-nodes")
    worse = cli(*gate, app("big", 3, 9), app("other", 1, 9), f"--junitxml={xml}")

    assert (same.code, same.data["baseline"]["gone"]) == (0, [])
    assert ("held", "blocked", "drain") in told(same.data["baseline"]["known"])
    assert worse.code == 1
    assert told(worse.data["baseline"]["worse"]) == {("big", "pending", "placement")}
    assert told(worse.data["baseline"]["new"]) == {("other", "pending", "placement")}
    assert (len(worse.data["baseline"]["untried"]), worse.data["baseline"]["gone"]) == (6, [])
    assert ElementTree.parse(xml).find("testsuite").get("failures") == "2"


def test_nodes_that_are_lost_or_removed_come_back_for_the_next_trial(cli):
    database = app("db", 1, 1, "StatefulSet", nodeSelector={"tier": "spot"})
    database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": DISK}]
    done = cli(
        *(
            *CHECK,
            pool("spot", 2, zones=["a"], labels={"tier": "spot"}),
            pool("base", 2, zones=["a"]),
        ),
        *(
            app("logs", None, "100m", "DaemonSet"),
            database,
            solitary("web", 4),
            guard("web", maxUnavailable=1),
        ),
        *("--lose=tier in (spot)", f"--lose={HOSTNAME}=spot-0", f"--lose={HOSTNAME}=spot-1"),
        "--remove-nodes=base-0,base-1",
    )

    assert told(done.data["findings"]) == {
        ("db", "pending", "lose"),
        ("web", "pending", "lose"),
        ("web", "pending", "remove"),  # within its budget, but for good
        ("web", "blocked", "remove"),
    }
    assert {f["after"] for f in done.data["findings"] if f["trial"] == "lose"} == {
        "losing the nodes with tier in (spot)"
    }
    web = [row for t in done.data["trials"] for row in t["workloads"] if "web" in row["workload"]]
    assert [(row["before"], row["after"]) for row in web] == [(4, 2), (4, 3), (4, 3), (4, 3)]


def test_an_upgrade_needs_its_surge_and_strands_what_is_tied_to_a_node(cli):
    full = (*CHECK, "--upgrade", pool("main", 2, cpu=4), app("web", 2, 3))

    tight = cli(
        *full,
        "--restart",
        app("pinned", 1, "100m", nodeSelector={HOSTNAME: "main-0"}),
        guard("pinned", maxUnavailable=1),
    )
    roomy = cli(*full, "--surge=1", guard("web", maxUnavailable=1))

    assert told(tight.data["findings"]) == {
        ("web", "pending", "upgrade"),
        ("pinned", "pending", "upgrade"),
        ("web", "pending", "restart"),  # and not `pinned`, whose node is back
    }
    for side, after in (("warnings", "replacing main-0"), ("findings", "replacing every node")):
        assert [f["after"] for f in tight.data[side] if "pinned" in f["workload"]] == [after]
    assert (roomy.code, roomy.data["warnings"], len(roomy.data["trials"])) == (0, [], 3)


def test_a_successor_has_its_nodes_devices_and_static_pods_and_takes_its_volumes(cli, rehearsal):
    require_version(rehearsal.scope, 34, "DRA")
    dra, driver = "resource.k8s.io/v1", "gpu.example.com"
    where = {"nodeName": "main-0", "pool": {"name": "p", "generation": 1, "resourceSliceCount": 1}}
    wish = {"devices": {"requests": [{"name": "one", "exactly": {"deviceClassName": "gpu"}}]}}
    database = app(
        "db",
        1,
        1,
        "StatefulSet",
        resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}],
    )
    database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": DISK}]
    static = pod("proxy", "shop", nodeName="main-0", requests={"cpu": "1"})
    static["metadata"]["annotations"] = {"k8s-sched.io/fixed": "true"}

    done = cli(
        *(*CHECK, "--upgrade", "--surge=1", pool("main", 1, zones=["a"]), database, static),
        named(dra, "DeviceClass", "gpu", spec={}),
        named(
            dra, "ResourceSlice", "s", spec=where | {"driver": driver, "devices": [{"name": "d"}]}
        ),
        named(dra, "ResourceClaimTemplate", "gpu", spec={"spec": wish}),
    )

    assert (done.code, done.data["findings"]) == (0, []), done.err
    assert [each["spec"]["nodeName"] for each in rehearsal.scope.view.own_pods()] == [
        "main-0-new"
    ] * 2


def test_repeat_finds_what_the_order_of_the_file_hides(cli):
    luck = pool("main", 2, cpu=4), app("big", 1, 4), app("small", 2, 2)

    done = cli(*CHECK, "--repeat=3", *luck, app("never", 1, 5))

    rates = {f["workload"].rpartition("/")[2]: f["rate"] for f in done.data["findings"]}
    assert rates.keys() == {"never", "big"}
    assert 0 < rates["big"] < rates["never"] == 1
    assert all("Its request for" in each["cause"] for each in done.data["findings"])


def test_a_test_checks_its_twin_as_it_stands(rehearsal):
    rehearsal.reset()
    twin = Twin(rehearsal.scope)
    nodes = twin.load([pool("main", 3, cpu=4, zones=["a", "b", "c"]), app("web", 2, 3)])
    assert twin.check(lose_zones=True).findings == []

    used = {each.node for each in twin.namespace("shop").workload("deployment/web").pods()}
    next(each for each in nodes if each.name not in used).cordon()

    found = twin.check(drain_nodes=True).findings
    assert [(each.kind, each.trial.target) for each in found] == [
        ("pending", name) for name in sorted(used)
    ]
    assert twin.check().findings == []
    with pytest.raises(TypeError, match="did you mean 'lose_zones'"):
        twin.check(lose_zone=True)
    with pytest.raises(SchedError, match="did you mean 'main-"):
        twin.check(remove_nodes="main-7")


@pytest.mark.parametrize("seed", range(3))
def test_headroom_and_size_equal_the_arithmetic(cli, seed):
    pick = random.Random(seed).randint
    count, cpu, memory, pods = pick(3, 5), pick(2000, 8000), pick(4000, 16000), pick(3, 9)
    wants = pick(300, 1900), pick(500, 3900)
    each = min(cpu // wants[0], memory // wants[1], pods)
    replicas = pick(each + 1, each * count)
    given = (
        pool("main", count, cpu=f"{cpu}m", memory=f"{memory}Mi", pods=pods),
        app("web", replicas, f"{wants[0]}m", memory=f"{wants[1]}Mi"),
    )

    assert (
        cli("headroom", "--json", "--workload=web", *given).data["more"] == each * count - replicas
    )
    assert cli("size", "--json", "--pool=main", *given).data["count"] == -(-replicas // each)


def zonal(replicas, cpu):
    return app("web", replicas, cpu, topologySpreadConstraints=spread(ZONE, {"app": "web"}))


def named(version, kind, name, **fields):
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, "namespace": "shop"},
        **fields,
    }


HEADROOM = {
    "anti-affinity": ([solitary("web", 1)], 3, "anti-affinity"),
    "spread": ([zonal(1, 2)], 6, "topology spread"),  # a has room for 4, and may hold 3
    "daemons": ([app("logs", None, "1500m", "DaemonSet"), app("web", 0, 1)], 8, "Insufficient cpu"),
    "quota": (
        [
            named("v1", "ResourceQuota", "cap", spec={"hard": {"cpu": "5"}}),
            app("web", 2, 1, "StatefulSet"),
        ],
        3,
        "quota: cap",
    ),
    "priority": (
        [
            named("scheduling.k8s.io/v1", "PriorityClass", "high", value=9),
            app("low", 3, 3),
            app("web", 1, 3, priorityClassName="high"),
        ],
        0,
        "Insufficient cpu",
    ),
    "short already": ([app("web", 5, 3)], 0, "Insufficient cpu"),
}


@pytest.mark.parametrize(("objects", "more", "limit"), HEADROOM.values(), ids=HEADROOM)
def test_headroom_where_division_is_wrong(cli, objects, more, limit):
    nodes = pool("main", 4, cpu=4, zones=["a", "b", "c"])
    done = cli("headroom", "--json", "--workload=shop/web", nodes, *objects)
    assert (done.code, done.data["more"]) == (0, more)
    assert limit in done.data["limit"]["message"]


def test_only_check_says_that_an_acceptance_is_stale(cli):
    done = cli("headroom", "--workload=web", accepting("outage", app("web", 1, 5)))
    assert "room for 2 more" in done.out
    assert "accept" not in done.out


SIZE = {
    "anti-affinity": ([solitary("web", 5)], 5, "anti-affinity"),
    "spread": ([zonal(8, 2)], 5, "topology spread"),
    "daemons": ([app("logs", None, "1500m", "DaemonSet"), app("web", 6, 1)], 3, "Insufficient cpu"),
    "a lost zone": ([app("web", 2, 3), "--lose-zones"], 3, "Insufficient cpu"),
    "another pool": ([pool("other", 1), app("web", 2, 3)], 0, None),
    "hopeless": ([app("web", 1, 5)], None, "Insufficient cpu"),
}


@pytest.mark.parametrize(("parts", "count", "breaks"), SIZE.values(), ids=SIZE)
def test_size_where_division_is_wrong(cli, parts, count, breaks):
    done = cli(
        "size", "--json", "--pool=main", pool("main", 2, cpu=4, zones=["a", "b", "c"]), *parts
    )
    assert (done.code, done.data["count"]) == (int(count is None), count)
    if breaks:
        assert breaks in done.data["breaks"]["findings"][0]["message"]


def test_size_shrinks_and_grows_the_real_pool_of_a_snapshot(cli, rehearsal, tmp_path):
    nodes = [node(f"ip-{n}", {"eks.amazonaws.com/nodegroup": "main"}, cpu="4") for n in range(3)]
    cli(*CHECK, *nodes, app("logs", None, "500m", "DaemonSet"), app("web", 3, "1500m"))
    snapshot.write(rehearsal.scope.session.connection, out := io.StringIO(), print)
    (file := tmp_path / "snapshot.yaml").write_text(out.getvalue())

    fewer = cli("size", file, "--json", "--pool=main").data
    more = cli("size", file, "--json", "--pool=main", solitary("new", 4)).data

    assert (fewer["given"], fewer["count"], more["count"]) == (3, 2, 4)
    assert more["capacity"]["total"]["requested"]["cpu"] == 4 * 600 + 4500


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("size --pool=mian", "no pool 'mian' (did you mean 'main'?)"),
        ("headroom --workload=wbe", "no workload 'wbe' (did you mean 'web'?)"),
        ("headroom --workload=once", "pod/once has no replicas"),
        ("headroom --workload=twice", "default/deployment/twice or shop/deployment/twice"),
        ("check --lose=tier=spto", "matches no node (did you mean 'spot'?)"),
        ("check --lose=teir=spot", "matches no node (did you mean 'tier'?)"),
        ("check --lose=spot", "did you mean 'tier=spot'?"),
        ("check --lose=tier=a=b", "is not a label selector"),
        ("check --lose=", "is not a label selector"),
        ("check --remove-nodes=main-0,mian-1", "no node 'mian-1' (did you mean 'main-1'?)"),
        ("check --surge=1", "only with --upgrade"),
        ("check --upgrade --surge=-1", "0 or more"),
        ("check --repeat=0", "1 or more"),
        ("check --namespace=Shop", "lower-case"),
        (f"check --baseline={DATA / 'report-v1.json'}", "is no result of check"),
        ("check --baseline=absent.json", "No such file"),
        ("check --markdown=input.yaml", "named twice"),
        ("check --lose=\x1b[2J", r"\x1b[2J"),
    ],
    ids=lambda text: text[:24],
)
def test_bad_input_gets_exit_2_and_the_nearest_name(cli, monkeypatch, tmp_path, words, message):
    monkeypatch.chdir(tmp_path)
    objects = app("web", 1, 1), pod("once"), owner("Deployment", "twice"), app("twice", 1, 1)
    done = cli(*words.split(), pool("main", 2, labels={"tier": "spot"}), *objects)
    assert done.code == 2
    assert message in done.err


PAGES = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
SESSIONS = re.findall(r"^```console\n(\$ k8s-sched \w+ platform.*?)^```", PAGES, re.M | re.S)


def typed(cli, line):
    command, _, file = line.partition(" || ")[0].partition(" > ")
    words = shlex.split(command)[1:]
    done = cli(*words, *["--cure-time=0"] * (words[0] == "check"))
    if file:
        Path(file).write_text(done.out)
    return done


@pytest.mark.parametrize("session", SESSIONS, ids=lambda text: text.split("\n")[0][12:])
def test_the_docs_show_what_their_commands_answer(cli, monkeypatch, tmp_path, session):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples"))
    lines = session.splitlines()

    done = [typed(cli, line[2:]) for line in lines if line.startswith("$ ")][-1]

    for line in (line for line in lines if not line.startswith("$ ")):
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        assert re.search(pattern, re.sub(" +", " ", done.out)), done.out + done.err


def test_the_ci_job_of_the_docs_fails_on_a_new_finding(cli, monkeypatch, tmp_path):
    job = yaml.safe_load(re.search(r"^name: scheduling.*?(?=^```)", PAGES, re.M | re.S)[0])
    job = job["jobs"]["check"]
    overlays = job["strategy"]["matrix"]["overlay"]
    steps = [each.get("run", "").replace("$OVERLAY", overlays[0]).strip() for each in job["steps"]]
    monkeypatch.chdir(tmp_path)
    for folder, added in {"base/deploy": [], "deploy": [app("added", 1, 99)]}.items():
        files = {
            "pools.yaml": [pool("main", 2, zones=["a", "b"])],
            "base/all.yaml": [app("known", 1, 99), *added],
            "base/kustomization.yaml": [{"resources": ["all.yaml"]}],
        }
        for name in overlays:
            files[f"overlays/{name}/kustomization.yaml"] = [{"resources": ["../../base"]}]
        for name, objects in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(yaml.safe_dump_all(objects))

    assert [typed(cli, step).code for step in steps if step.startswith("k8s-sched")] == [1, 1]

    assert "1 new, 0 worse, 1 known" in Path("$GITHUB_STEP_SUMMARY").read_text()
    (failed,) = ElementTree.parse("junit.xml").findall(".//testcase[failure]")
    assert failed.get("name") == "shop/deployment/added pending"
    assert failed.get("file") == "deploy/base/all.yaml"
