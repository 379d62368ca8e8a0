"""Each cause is provoked on the real scheduler, and read as a test's author would read it."""

import json

import pytest
from e2e.specs import RACK, budget, pod_affinity, rack_affinity, spread
from servers import http
from support import owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE, WaitTimeout
from pytest_k8s_sched._kube.kinds import POD
from pytest_k8s_sched._model.pods import is_probe

WEB = {"app": "web"}


@pytest.fixture
def cause(cluster):
    def read(workload):
        text = cluster.explain(workload.wait_unschedulable()[0]).cause
        print(text, end="\n\n")
        assert "That is not all" not in text
        return text

    return read


def says(text, *parts):
    assert [part for part in parts if part not in text] == []


def container(name, **resources):
    return {"name": name, "resources": resources}


def claim(name, **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}} | spec
    kind = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
    return kind | {"metadata": {"name": name}, "spec": spec}


def volume(name, zone):
    term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "disk.example.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": spec,
    }


def mounts(*names):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]


def test_fragmented_room_names_its_holders_and_not_the_control_plane(cause, nodes, namespace):
    namespace.deployment("db", placement=dict.fromkeys(nodes, 1), requests={"cpu": 5})

    text = cause(namespace.deployment("web", 1, requests={"cpu": 4}))

    says(text, "request for 4 cpu", "free is 3", "deployment/db holds 5", "have 9 free")
    says(text, "fragmented", "Confirmed", "passes 3 nodes", "Cure, untried")
    assert "control-plane" not in text


def test_where_a_request_comes_from(cause, nodes, namespace):
    init = [container("migrate", requests={"cpu": "9"})]
    says(cause(namespace.pod("a", init_containers=init)), "from init container migrate")
    says(cause(namespace.deployment("b", 1, limits={"cpu": 9})), "the limit of container workload")
    text = cause(namespace.pod("c", requests={"cpu": 1000}))
    says(text, "cpu: 1000 is 1000 cores", "requests.cpu: 1000m")
    assert "fragmented" not in text

    spec = {"limits": [{"type": "Container", "defaultRequest": {"memory": "64Gi"}}]}
    namespace.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "big"}, "spec": spec}
    )
    says(cause(namespace.pod("d")), "64Gi memory", "default of LimitRange big", "Confirmed")


def test_a_selector_and_a_taint_are_relaxed_together(cause, nodes, namespace):
    nodes[0].label({"disk": "ssd"})
    nodes[0].taint("team=ml:NoSchedule")

    text = cause(namespace.pod("a", node_selector={"disk": "SSD"}))

    says(text, "nodeSelector.disk: ssd", "add to spec.tolerations", "passes 1 node")


def test_filters_that_exclude_each_other(cause, nodes, namespace):
    nodes[0].cordon()
    nodes[1].load(cpu=0.9)
    namespace.pod("rival", node=nodes[2]).wait_running()
    shy = pod_affinity("podAntiAffinity", "rival", HOSTNAME)

    text = cause(namespace.pod("p", requests={"cpu": "1"}, affinity=shy))

    says(text, "worker-0 is cordoned", "rival on worker-2", "800m free", "Nearest miss: worker-1")


def test_a_message_that_no_filter_models_is_quoted(cause, cluster, nodes, namespace):
    profile = {
        "pluginConfig": [
            {"name": "NodeAffinity", "args": {"addedAffinity": rack_affinity("x")["nodeAffinity"]}}
        ]
    }
    with cluster.scope() as inner:
        inner.use_scheduler(
            {
                "profiles": [
                    {"schedulerName": "default-scheduler"},
                    profile | {"schedulerName": "racked"},
                ]
            }
        )

        text = cause(namespace.pod("p", scheduler_name="racked", requests={"cpu": 99}))

    says(text, "didn't match scheduler-enforced node affinity", "We cannot explain")
    assert "cpu" not in text


def test_ports(cause, cluster, nodes):
    namespace, ports = cluster.namespace(privileged=True), [{"containerPort": 80, "hostPort": 80}]
    namespace.pod("proxy", node=nodes[0], ports=ports).wait_running()
    text = cause(namespace.pod("web", node=nodes[0], ports=ports))
    says(text, "hostPort 80/TCP", "proxy on worker-0", "hostPort: 81", "Confirmed")


def test_spread_constraints(cause, zones, nodes, namespace):
    rules = spread(ZONE, WEB, minDomains=4)
    text = cause(namespace.deployment("web", 4, topology_spread_constraints=rules))
    says(text, "minDomains is 4", "only 3 domains", "[0].minDomains: 3")

    nodes[0].label({RACK: "x"})
    nodes[1].label({RACK: "y"})
    nodes[2].label({RACK: "y", ZONE: "b"})
    db = {"app": "db"}
    # Bare pods, because a ReplicaSet would adopt the one that shares these labels.
    namespace.pod("db", node=nodes[0], labels={"tier": "t"}).wait_running()
    namespace.pod("cache", node=nodes[1], labels={"app": "cache"}).wait_running()
    rules = spread(ZONE, db) + spread(RACK, {"app": "cache"})
    rules[0]["labelSelector"] = {"matchLabels": {"tier": "t"}}
    text = cause(
        namespace.pod("p", labels={"app": "cache", "tier": "t"}, topology_spread_constraints=rules)
    )
    says(text, f"constraint on {ZONE}", "a=1", f"constraint on {RACK}", "y=1", "Confirmed")


def test_claims(cause, zones, namespace):
    bound = [claim(f"in-{z}", volumeName=f"disk-{z}", storageClassName="") for z in "ab"]
    namespace.apply([volume("disk-a", "a"), volume("disk-b", "b"), *bound])
    for zone in "ab":
        namespace.pod(zone, volumes=mounts(f"in-{zone}")).wait_running()

    text = cause(namespace.pod("both", volumes=mounts("in-a", "in-b")))
    says(text, "PVC in-a", f"disk-a is tied to {ZONE}=a", "PVC in-b", f"{ZONE}=b", "Confirmed")
    says(cause(namespace.pod("typo", volumes=mounts("in-aa"))), "no such", "claimName: in-a")


def test_asking_changes_nothing_that_the_test_can_see(cause, cluster, zones, nodes, namespace):
    """A copy that was bound in zone c, even for a moment, would let the Pending pods in."""
    nodes[2].taint("a=b:NoSchedule")
    web = namespace.deployment("web", 4, topology_spread_constraints=spread(ZONE, WEB))
    web.wait_unschedulable()
    before = [(pod.name, pod.node) for pod in web.created()]
    told = list(cluster._scope.view.history.moments)

    says(cause(web), "worker-2 (untolerated taint a=b:NoSchedule) cannot take it", "Honor")

    assert len(web.wait_unschedulable()) == 2
    assert [(pod.name, pod.node) for pod in web.created()] == before
    assert cluster._scope.view.history.moments == told


def test_asking_preempts_nobody(cause, cluster, nodes, namespace):
    balloon = cluster.priority_class("balloon", -5)
    low = namespace.replica_set("low", 3, requests={"cpu": 8}, priority_class_name=balloon)
    pods = low.wait_running()

    text = cause(namespace.pod("p", requests={"cpu": 4}, node_selector={"disk": "ssd"}))

    says(text, "nodeSelector disk=ssd", "Confirmed")
    assert "cpu" not in text  # it could take that room
    assert set(low.created()) == set(pods) == set(low.pods())


def test_a_placed_pod_has_no_cause(cluster, nodes, namespace):
    assert cluster.explain(namespace.pod("p")).cause == ""


def failure(wait):
    with pytest.raises(WaitTimeout) as caught:
        wait()
    print(caught.value, end="\n\n")
    return str(caught.value)


def test_a_failed_wait_gives_the_cause_once(cause, nodes, namespace):
    web = namespace.deployment("web", 5, requests={"cpu": 9})
    expected = cause(web).splitlines()

    text = failure(lambda: web.wait_running(timeout=0))

    assert [text.count(line) for line in expected] == [1] * len(expected)
    assert text.count("nodes are available") == 1


def test_a_stuck_rollout(nodes, namespace):
    web = namespace.deployment("web", 3, affinity=pod_affinity("podAntiAffinity", "web", HOSTNAME))
    web.wait_running()
    web.restart()
    web.wait_unschedulable()

    text = failure(lambda: web.wait_running(timeout=0))

    says(text, "each holds an old pod", "maxUnavailable is 25% of 3, which rounds down to 0")
    says(text, "spec.strategy.rollingUpdate.maxUnavailable: 1")


def test_a_rollout_that_no_strategy_would_help(nodes, namespace):
    web = namespace.deployment("web", 3)
    web.wait_running()
    web.update(node_selector={"kubernetes.io/os": "Linux"})
    web.wait_unschedulable()

    text = failure(lambda: web.wait_running(timeout=0))

    says(text, "No old pod leaves", "['kubernetes.io/os']: linux")
    assert "maxUnavailable: 1" not in text


def limit_range(**item):
    spec = {"limits": [{"type": "Container", **item}]}
    return {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "sizes"}, "spec": spec}


def quota(**hard):
    kind = {"apiVersion": "v1", "kind": "ResourceQuota"}
    return kind | {"metadata": {"name": "team"}, "spec": {"hard": hard}}


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (quota(cpu="5"), ["team allows 5 cpu. 4 is in use (deployment/web 4)", "make 6", "cpu: 6"]),
        (quota(**{"limits.cpu": "9"}), ["counts limits.cpu", "resources.limits.cpu: '2'"]),
        (limit_range(min={"cpu": 3}), ["sizes sets a minimum of 3 cpu", "requests.cpu: 3"]),
        (limit_range(default={"cpu": 1}), ["LimitRange sizes gives it one of 1", "limits.cpu: 2"]),
    ],
)
def test_refusals(nodes, namespace, rule, words):
    namespace.apply(rule)
    web = namespace.deployment("web", 3, requests={"cpu": 2})
    web._settled()
    says(failure(lambda: web.wait_running(timeout=0)), *words)


def test_a_blocked_drain_gives_each_budget_with_its_numbers(nodes, namespace):
    namespace.deployment("web", placement={nodes[0]: 3})
    namespace.apply(budget("web", minAvailable="75%"))

    text = failure(nodes[0].drain)

    says(text, "minAvailable is 75% of 3, which rounds up to 3", "3 of 3 pods", "spec.replicas: 4")


def test_a_daemon_on_a_full_node(cause, nodes, namespace):
    nodes[1].load(cpu=1)
    agent = namespace.apply(owner("DaemonSet", "agent", pods=pod_spec(requests={"cpu": 1})))
    says(
        cause(agent), "meant for worker-1 alone", "it has 0 free", "priorityClassName: agent-first"
    )


def test_devices(cause, nodes, namespace):
    nodes[0].add_devices("gpu.example.com", 2)
    namespace.pod("first", devices={"gpu.example.com": 1}).wait_running()

    text = cause(namespace.pod("second", devices={"gpu.example.com": 2}))

    says(text, "2 devices of class gpu.example.com", "1 of 2, on worker-0", "first holds the rest")
    changes = [each.text for each in namespace._scope.view.history.moments if each.kind == "change"]
    assert changes == ["worker-0: 2 devices of gpu.example.com"]


def test_the_note_has_claims_and_preemptions_and_repeats_no_cause(cluster, zones, nodes, namespace):
    namespace.apply([claim("data"), budget("db", minAvailable=1)])
    mounted = {"requests": {"cpu": 6}, "volumes": mounts("data")}
    db = namespace.deployment("db", 1, node=nodes[0], **mounted)
    (victim,) = db.wait_running()
    high = cluster.priority_class("high", 9)
    namespace.pod(
        "web", node=nodes[0], requests={"cpu": 6}, priority_class_name=high
    ).wait_running()
    db.wait_unschedulable()

    with pytest.raises(WaitTimeout) as caught, cluster.scope():
        db.wait_running(timeout=0)

    (note,) = caught.value.__notes__
    says(note, f"data: Bound, at {ZONE}=a", f"preempted {victim.name} (priority 0) on worker-0")
    says(note, "web (priority 9", "broke PodDisruptionBudget db (minAvailable: 1)")
    assert "shuts out" in str(caught.value)
    assert "shuts out" not in note


def test_an_extender_is_named_and_counted_and_sees_no_probe(cause, cluster, zones, namespace):
    seen = set()

    def answer(request):
        asked = json.loads(request.body)
        seen.add(name := asked["Pod"]["metadata"]["name"])
        if request.path == "/score":
            reply = [
                {"Host": node, "Score": 10 * (node == "worker-2")} for node in asked["NodeNames"]
            ]
        elif name == "refused":
            reply = {
                "NodeNames": [],
                "FailedNodes": dict.fromkeys(asked["NodeNames"], "no licence"),
            }
        else:
            reply = {"NodeNames": asked["NodeNames"]}
        return 200, json.dumps(reply).encode()

    with http(answer) as port, cluster.scope() as inner:
        verbs = {"filterVerb": "filter", "prioritizeVerb": "score", "nodeCacheCapable": True}
        extender = {"urlPrefix": f"http://127.0.0.1:{port}", "weight": 2, **verbs}
        inner.use_scheduler({"extenders": [extender]})

        scores = cluster.explain(namespace.pod("liked")).scores
        assert max(scores, key=lambda node: sum(scores[node].values())) == "worker-2"
        assert scores["worker-2"]["extenders"] == 200

        says(cause(namespace.pod("refused")), "no licence", f"extender at http://127.0.0.1:{port}")

        rules = spread(ZONE, {"app": "liked"})
        big = namespace.pod("big", requests={"cpu": 9}, topology_spread_constraints=rules)
        with cluster._scope.view.cache.lock:
            pods, probes = cluster._scope.view.cache[POD], []
            pods.listeners.append(listen := lambda _, new: probes.extend([new] * bool(new)))
        says(cause(big), "request for 9 cpu", "Confirmed")
        pods.listeners.remove(listen)

    probes = [each["metadata"] for each in probes if is_probe(each)]
    assert probes
    assert not [each for each in probes if each["labels"].get("app") == "big"]
    assert seen == {"liked", "refused"}
