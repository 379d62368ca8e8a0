import json
import re

import pytest
import yaml
from e2e.specs import budget, spread
from support import checked, command, node, owner, pod, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched.descheduler import Policy, RemoveDuplicates


def findings(result):
    return sorted(
        (each["after"], each["kind"], each["workload"].rpartition("/")[2])
        for each in result["findings"]
    )


def test_untidy_real_input_just_works(tmp_path):
    claims = [
        {
            "metadata": {"name": "data"},
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": "gp3",
                "resources": {"requests": {"storage": "5Gi"}},
            },
        }
    ]
    needs = {
        "serviceAccountName": "absent",
        "priorityClassName": "absent",
        "runtimeClassName": "absent",
    }
    hook = {
        "name": "h.example.com",
        "clientConfig": {"url": "https://127.0.0.1:1"},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    hook["rules"] = [
        {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}
    ]
    objects = [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "h"},
            "webhooks": [hook],
        },
        {"apiVersion": "example.com/v1", "kind": "Deployment", "metadata": {"name": "not-ours"}},
        {
            "apiVersion": "example.com/v1",
            "kind": "Db",
            "metadata": {"name": "x"},
            "spec": {"replicas": 3},
        },
        None,
        {
            "apiVersion": "v1",
            "kind": "List",
            "items": [owner("Deployment", "web", 6, "shop", pod_spec(**needs))],
        },
        owner("StatefulSet", "db", 3, "data", volumeClaimTemplates=claims),
        owner("DaemonSet", "agent", namespace="kube-system"),
    ]
    text = "\ufeff" + yaml.safe_dump_all(objects).replace("\n", "\r\n")

    code, result = checked("-", "--nodes=4", "--zones=x,y", f"--report={tmp_path}", input=text)

    assert (code, result["version"], result["findings"]) == (0, 1, [])
    landed = {each["workload"]: each for each in result["workloads"]}
    assert landed["shop/deployment/web"]["zones"] == {"x": 3, "y": 3}
    assert landed["data/statefulset/db"]["pods"] == 3
    assert len(landed["kube-system/daemonset/agent"]["nodes"]) == 4
    assert "these webhooks and policies would refuse" in " ".join(result["unchecked"])
    assert "deployment/not-ours" in " ".join(result["unchecked"])
    assert [each["kind"] for each in result["warnings"]] == ["missing"] * 4
    assert "not checked: the pods that an operator would make for: db/x" in result["notes"]
    assert "worker-3" in (tmp_path / "index.html").read_text()


def test_findings_at_rest():
    objects = [
        owner("Deployment", "huge", 2, pods=pod_spec(requests={"cpu": "99"})),
        owner(
            "Deployment",
            "typo",
            2,
            pods=pod_spec(topologySpreadConstraints=spread(ZONE, {"app": "tpyo"})),
        ),
        owner(
            "ReplicaSet",
            "lumpy",
            3,
            pods=(lumpy := pod_spec(topologySpreadConstraints=spread(HOSTNAME, {"app": "lumpy"}))),
        ),
        *(pod(f"lumpy-{i}", labels={"app": "lumpy"}, nodeName="n1", **lumpy) for i in range(3)),
        *(node(name, {ZONE: name}) for name in ("n1", "n2")),
    ]

    code, result = checked("-", input=json.dumps(objects))

    assert code == 1
    assert findings(result) == [
        ("", "matches-nothing", "typo"),
        ("", "pending", "huge"),
        ("", "skew", "lumpy"),
    ]
    assert any("2 Insufficient cpu" in each["message"] for each in result["findings"])


def test_each_disruption_starts_from_the_same_placement():
    anti = {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "apart"}}}
        ]
    }
    objects = [
        owner("Deployment", "apart", 2, pods=pod_spec(affinity={"podAntiAffinity": anti})),
        budget("apart", minAvailable=2),
        owner("Deployment", "easy", 2),
        owner("DaemonSet", "agent"),
    ]

    code, result = checked(
        "-", "--nodes=2", "--lose-zones", "--drain-nodes", "--restart", input=json.dumps(objects)
    )

    assert code == 1
    assert findings(result) == [
        ("a rolling restart", "pending", "apart"),
        ("draining worker-0", "blocked", "apart"),
        ("draining worker-1", "blocked", "apart"),
        ("losing zone a", "pending", "apart"),
        ("losing zone b", "pending", "apart"),
    ]
    for trial in result["trials"][:2]:
        assert [(each["survived"], each["after"]) for each in trial["workloads"]] == [
            (1, 1),
            (1, 2),
        ]


@pytest.mark.parametrize("room", ["4", "100m"], ids=["settles", "loops"])
def test_a_policy_settles_or_loops(real_descheduler, tmp_path, room):
    wants = {"requests": {"cpu": "500m"}}
    objects = [
        node("n1"),
        node("n2", cpu=room),
        *(pod(f"web-{i}", labels={"app": "web"}, nodeName="n1", **wants) for i in range(2)),
        owner("ReplicaSet", "web", 2, pods=pod_spec(**wants)),
    ]
    (policy := tmp_path / "policy.json").write_text(
        json.dumps(Policy(RemoveDuplicates()).to_dict())
    )

    code, result = checked("-", "--policy", policy, input=json.dumps(objects))

    evictions = [len(each["evictions"]) for each in result["policy"]["passes"]]
    assert (code, evictions) == ((0, [1, 0]) if room == "4" else (1, [1] * 10))


def test_a_policy_that_a_budget_slows_down_is_no_loop(real_descheduler, tmp_path):
    objects = [
        *map(node, ("n1", "n2")),
        *(pod(f"web-{i}", labels={"app": "web"}, nodeName="n1") for i in range(24)),
        owner("ReplicaSet", "web", 24),
        budget("web", maxUnavailable=1),
    ]
    (policy := tmp_path / "policy.json").write_text(
        json.dumps(Policy(RemoveDuplicates()).to_dict())
    )

    code, result = checked("-", "--policy", policy, input=json.dumps(objects))

    evictions = [len(each["evictions"]) for each in result["policy"]["passes"]]
    assert (code, evictions) == (0, [1] * 12 + [0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [", "app.yaml:2: did not find"),
        ("", "nothing that bears on scheduling"),
        ("apiVersion: apps/v1\nkind: DEPLOYMNET", "app.yaml:1: .*did you mean 'Deployment'"),
        (
            "\n\n" + yaml.safe_dump(owner("Deployment", "web", replicsa=2)),
            "app.yaml:3: .*unknown field.*replicsa",
        ),
    ],
    ids=["syntax", "empty", "kind", "field"],
)
def test_bad_input_is_exit_2_with_file_line_and_cause(tmp_path, text, message):
    (file := tmp_path / "app.yaml").write_text(text)
    done = command("check", file)
    assert done.returncode == 2
    assert re.search(message, done.stderr), done.stderr


def test_unused_input_fails_a_strict_check(tmp_path):
    (empty := tmp_path / "rendered.yaml").write_text("# nothing\n")
    text = json.dumps([node("n1"), owner("Deployment", "web", 1)])

    code, result = checked("-", empty, "--nodes=3", "--cpu=2", "--strict", input=text)

    assert (code, result["findings"]) == (1, [])
    assert [each["message"] for each in result["warnings"]] == [
        f"{empty} holds no objects",
        "--nodes, --cpu had no effect, because the input has Nodes",
    ]
