"""Growing pools without a cluster: how they are read, which nodes they offer, and why none."""

import random
from collections import Counter

import pytest
import yaml
from commands import node_pool, pool
from states import bare, state, worker, workload
from support import node, owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE, InputError
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._model.labels import POOL
from pytest_k8s_sched._model.resources.quantity import amounts
from pytest_k8s_sched._objects import labels_of
from pytest_k8s_sched._providers.embedded import node_specs
from pytest_k8s_sched._rehearse.checks import check_placement
from pytest_k8s_sched._rehearse.growth.causes import with_pools
from pytest_k8s_sched._rehearse.growth.grower import waiting_pods
from pytest_k8s_sched._rehearse.growth.keeping import check_kept
from pytest_k8s_sched._rehearse.growth.planner import Planner, Supply, needs_of
from pytest_k8s_sched._rehearse.growth.pools import Basis, Site
from pytest_k8s_sched._rehearse.growth.setup import needs_workers
from pytest_k8s_sched._rehearse.input.describe import describe

AWS, NODE_POOL = "karpenter.k8s.aws/instance-", "karpenter.sh/nodepool"
TYPE, CAPACITY = "node.kubernetes.io/instance-type", "karpenter.sh/capacity-type"
GPU = {"nvidia.com/gpu": "1"}
TAINT = {"key": "team", "value": "data", "effect": "NoSchedule"}


def waiting(count=1, name="web", cpu="1", requests=None, **spec):
    pods = pod_spec(requests={"cpu": cpu, **(requests or {})}, **spec)
    return workload(name, *[None] * count, pods=pods)


def twin(pools, *objects):
    """The state of a cluster with one full node beside any among the objects, and its supply."""
    cluster = state(worker("a0", cpu="0"), *objects)
    for each in cluster.nodes.values():
        node_specs.complete(each, 0, "1.34.3")
    site = Site(list(cluster.nodes.values()), ["a", "b", "c"], "1.34.3", 34)
    return cluster, Supply(describe(read(pools)).growing, site)


def planned(pools, *objects):
    cluster, supply = twin(pools, *objects)
    return [each for each in Planner(cluster, supply).plan(waiting_pods(cluster)) if each.expected]


def sizes(plan):
    offers = (each.offer for each in plan)
    return [(o.capacity["cpu"] // 1000, o.capacity["memory"] >> 30, o.basis) for o in offers]


def values(plan, key):
    return sorted(labels_of(each.offer.node).get(key) for each in plan)


def spread(key, when="DoNotSchedule"):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when}
    return {
        "topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": "web"}}}]
    }


def apart(key):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": "web"}}}
    rules = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return {"affinity": {"podAntiAffinity": rules}}


@pytest.mark.parametrize(
    ("rules", "requests", "expected"),
    [
        ([], {"cpu": "1"}, (2, 4, Basis.ORDINARY)),
        ([], {"cpu": "2"}, (4, 8, Basis.ORDINARY)),  # the system keeps a part
        ([], {"memory": "20Gi"}, (4, 32, Basis.ORDINARY)),
        ([(f"{AWS}cpu", "Gt", "8")], {}, (16, 32, Basis.ORDINARY)),
        ([(f"{AWS}cpu", "Gte", "8")], {}, (8, 16, Basis.ORDINARY)),
        ([(f"{AWS}cpu", "In", "2", "4")], {"cpu": "6"}, None),
        ([(f"{AWS}memory", "Lt", "9000")], {"memory": "10Gi"}, None),
        ([(f"{AWS}category", "In", "r")], {}, (2, 16, Basis.ORDINARY)),
        ([(f"{AWS}size", "NotIn", "small", "large")], {}, (4, 8, Basis.ORDINARY)),
        ([(f"{AWS}family", "In", "m7i-flex")], {}, (2, 8, Basis.ORDINARY)),
        ([(TYPE, "In", "m5.large", "c6g.2xlarge")], {"cpu": "3"}, (8, 16, Basis.ORDINARY)),
        ([(TYPE, "In", "m5.large")], {"cpu": "3"}, None),
        ([(TYPE, "In", "t3.small")], {"cpu": "3"}, None),
        ([(TYPE, "In", "t3.large")], {}, (2, 4, Basis.GUESS)),
        ([(TYPE, "In", "Standard_D4s_v5")], {"cpu": "30"}, (32, 64, Basis.GUESS)),
        ([("karpenter.azure.com/sku-family", "In", "D")], {}, (2, 8, Basis.ORDINARY)),
        ([], {"cpu": "80"}, (96, 192, Basis.GUESS)),
        ([], {"cpu": "500"}, None),
        ([], GPU, (2, 4, Basis.GUESS)),
        ([(f"{AWS}category", "In", "c", "m", "r")], GPU, None),
        ([(f"{AWS}family", "In", "g5")], GPU, (2, 4, Basis.GUESS)),
    ],
)
def test_a_node_pool_makes_the_smallest_shape_that_its_requirements_allow(
    rules, requests, expected
):
    plan = planned(node_pool("main", *rules), *waiting(requests=requests))

    assert sizes(plan) == ([expected] if expected else [])


def test_a_node_pool_takes_its_sizes_from_its_nodes_while_they_will_do():
    member = worker("b1", {NODE_POOL: "main", "by": "hand"}, cpu="6", memory="24Gi")
    main = node_pool("main")

    assert sizes(planned(main, member, *waiting(3, cpu="3"))) == [(6, 24, Basis.INPUT)] * 2
    assert sizes(planned(main, member, *waiting(cpu="7"))) == [(8, 16, Basis.ORDINARY)]
    assert not planned(main, member, *waiting(nodeSelector={"by": "hand"}))


@pytest.mark.parametrize(
    ("rules", "key", "asked", "expected"),
    [
        ([], CAPACITY, None, ["spot"]),
        ([], CAPACITY, "on-demand", ["on-demand"]),
        ([(CAPACITY, "In", "spot")], CAPACITY, "on-demand", []),
        ([(CAPACITY, "NotIn", "spot")], CAPACITY, None, ["on-demand"]),
        ([], "kubernetes.io/arch", "arm64", ["arm64"]),
        ([], "kubernetes.io/arch", "arm46", []),
        ([], "team", "data", []),
        ([], "eks.amazonaws.com/nodegroup", "system", []),
        ([("team", "Exists")], "team", "data", ["data"]),
        ([(f"{AWS}generation", "Gt", "4")], f"{AWS}generation", "7", ["7"]),
        ([(f"{AWS}generation", "Gt", "4")], f"{AWS}generation", "3", []),
        ([(ZONE, "In", "x", "y")], ZONE, "a", []),
        ([], "topology.ebs.csi.aws.com/zone", "c", ["c"]),
        ([], NODE_POOL, "main", ["main"]),
    ],
)
def test_a_node_pool_gives_a_pod_the_labels_that_both_allow(rules, key, asked, expected):
    pods = waiting(nodeSelector={key: asked} if asked else {})

    assert values(planned(node_pool("main", *rules), *pods), key) == expected


def test_a_label_of_the_cloud_that_only_the_pod_names_is_a_guess():
    pods = waiting(nodeSelector={f"{AWS}hypervisor": "nitro"})
    named = node_pool("main", (f"{AWS}hypervisor", "In", "nitro"))

    assert sizes(planned(node_pool("main"), *pods)) == [(2, 4, Basis.GUESS)]
    assert sizes(planned(named, *pods)) == [(2, 4, Basis.ORDINARY)]


def test_the_heaviest_node_pool_is_used_up_to_its_limit():
    pools = [node_pool("spare"), node_pool("paid", weight=10, limits={"cpu": 4})]

    plan = planned(pools, *waiting(5))

    assert [(each.offer.pool.name, len(each.pods)) for each in plan] == [("paid", 3), ("spare", 2)]


@pytest.mark.parametrize("when", ["DoNotSchedule", "ScheduleAnyway"])
def test_only_karpenter_opens_a_zone_for_a_spread_constraint(when):
    pods = waiting(3, cpu="100m", nodeSelector={"tier": "web"}, **spread(ZONE, when))
    group = pool("main", 0, max=9, zones=["a", "b", "c"], labels={"tier": "web"})

    assert values(planned(node_pool("main", ("tier", "In", "web")), *pods), ZONE) == [*"abc"]
    assert len(planned(group, *pods)) == 1


def test_anti_affinity_takes_a_node_or_a_zone_for_each_pod():
    group = pool("main", 0, max=9, zones=["a", "b", "c"])

    assert values(planned(group, *waiting(4, **apart(HOSTNAME))), ZONE) == [*"aabc"]
    assert values(planned(group, *waiting(4, **apart(ZONE))), ZONE) == [*"abc"]


def test_the_pods_of_an_operator_need_not_be_alike():
    flow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "name": "w", "uid": "w"}
    pods = [waiting(name=name, cpu=cpu)[1] for name, cpu in (("huge", "500"), ("small", "1"))]
    for each in pods:
        each["metadata"]["ownerReferences"] = [flow | {"controller": True}]

    assert sizes(planned(node_pool("main"), *pods)) == [(2, 4, Basis.ORDINARY)]


@pytest.mark.parametrize("seed", range(30))
def test_a_plan_overfills_no_node_and_keeps_every_limit(seed):
    dice = random.Random(seed)
    most, cores = dice.randint(0, 4), dice.randint(0, 60)
    pools = [pool("fixed", 0, cpu=dice.randint(2, 8), max=most)]
    pools.append(node_pool("free", limits={"cpu": cores, "memory": f"{dice.randint(0, 200)}Gi"}))
    pods = [
        obj
        for name in "abcd"
        for obj in waiting(dice.randint(1, 6), name, f"{dice.randint(1, 50)}00m", {"memory": "3Gi"})
    ]
    cluster, supply = twin(pools, *pods)
    daemon = Counter(cpu=dice.randint(0, 500), pods=1)
    supply.daemons = {"agent": ({"spec": {}}, daemon)}

    plan = Planner(cluster, supply).plan(waiting_pods(cluster))

    for each in plan:
        used = sum((needs_of(pod, 34) for pod in each.pods), daemon)
        assert used <= Counter(amounts(each.offer.node["status"]["allocatable"]))
    for limited in supply.pools:
        total = limited.total(each.offer.node for each in plan)
        assert all(total[name] <= limit for name, limit in limited.limits.items())
    placed = [pod["metadata"]["uid"] for each in plan for pod in each.pods]
    assert len(placed) == len(set(placed))


@pytest.mark.parametrize(
    ("given", "pods", "words"),
    [
        (pool("main", 0, max=1), waiting(), "it has 1 node, and max is 1"),
        (
            node_pool("main", limits={"cpu": 9}),
            waiting(cpu="3"),
            "its nodes have 8 cpu, and one more with 8 makes 16, but limits.cpu is 9",
        ),
        (
            node_pool("main", taints=[TAINT]),
            waiting(),
            "not tolerate the taint team=data:NoSchedule",
        ),
        (pool("main", 0, cpu=4, max=5), waiting(cpu="9"), "requests 9 cpu, and a node has 4"),
        (
            pool("main", 0, max=5),
            waiting(requests=GPU),
            "1 nvidia.com/gpu, and its nodes have none",
        ),
        (
            node_pool("main", (CAPACITY, "In", "spot")),
            waiting(nodeSelector={CAPACITY: "on-demand"}),
            f"asks for {CAPACITY}=on-demand, and its nodes have {CAPACITY}=spot",
        ),
        (pool("main", 0, max=5), waiting(**spread("rack")), "its spread constraint on rack"),
        (pool("main", 0, max=5), waiting(priority=-11), "no priority below -10"),
    ],
)
def test_the_cause_says_why_a_pool_does_not_help(given, pods, words):
    member = worker("b1", {POOL: "main", NODE_POOL: "main"}, [TAINT])
    cluster, supply = twin(given, member, *pods)
    (finding,) = (each for each in check_placement(cluster) if each.kind == "pending")

    assert words in with_pools(supply, cluster, finding).cause


def test_the_proposed_limit_serves_all_that_wait():
    given = pool("main", 0, cpu=4, max=0)
    cluster, supply = twin(given, *waiting(3, cpu="3"), *waiting(2, "other", cpu="2"))

    (proposal,) = with_pools(supply, cluster, check_placement(cluster)[0]).why.proposals

    assert [(e.target.label, e.path, e.value) for e in proposal.edits] == [
        ("pool/main", ("spec", "max"), 4)
    ]


def test_a_pool_without_nodes_that_is_too_small_gets_larger_ones():
    cluster, supply = twin(pool("main", 0, cpu=4, max=2), *waiting(cpu="6"))

    first, *_ = with_pools(supply, cluster, check_placement(cluster)[0]).why.proposals

    assert [(e.target.label, e.path, e.value) for e in first.edits] == [
        ("pool/main", ("spec", "cpu"), "8")
    ]


def status(text):
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": text}}


def as_yaml(groups):
    entries = [{"name": n, "health": {"minSize": 1, "maxSize": most}} for n, most in groups.items()]
    return yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": entries})


def as_text(groups):
    entries = (
        f"  Name:   {name}\n  Health: Healthy (ready=1 cloudProviderTarget=1 (minSize=1, "
        f"maxSize={most}))\n  ScaleUp: NoActivity (ready=1)\n"
        for name, most in groups.items()
    )
    return "Cluster-autoscaler status at 2025-01-01 00:00:00:\nNodeGroups:\n" + "\n".join(entries)


@pytest.mark.parametrize("form", [as_yaml, as_text])
def test_the_groups_of_cluster_autoscaler_find_their_nodes(form):
    eks = "eks.amazonaws.com/nodegroup"
    nodes = [node("ip-1", {eks: "web"}), node("ip-2", {eks: "web-spot"})]
    nodes += [node("gke-shop-main-1a2b-x7k2", {"cloud.google.com/gke-nodepool": "main"})]
    nodes += [node("aks-main-3141-vmss000002")]
    groups = {
        "eks-web-0a1b": 3,
        "eks-web-spot-0a1b": 4,
        "https://cloud.example/zones/b/instanceGroups/gke-shop-main-1a2b-grp": 5,
        "aks-main-3141-vmss": 6,
        "gke-shop-main-1a": 8,
        "eks-gpu-0a1b": 7,
    }

    inventory = describe(read([*nodes, status(form(groups))]))

    owned = {
        each.limits["nodes"]: [n["metadata"]["name"] for n in nodes if each.owns(n)]
        for each in inventory.growing
    }
    assert owned == {most: [n["metadata"]["name"]] for most, n in enumerate(nodes, 3)}
    assert [[*names] for names in inventory.untried.values()] == [
        ["gke-shop-main-1a", "eks-gpu-0a1b"]
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (node_pool("a", ("team", "in", "x")), "no operator 'in'"),
        (node_pool("a", ("team", "In")), "needs values"),
        (node_pool("a", (f"{AWS}cpu", "Gt", 4)), "must be text.*quotes"),
        (node_pool("a", (f"{AWS}cpu", "Gt", "four")), "one whole number"),
        (node_pool("a", limits={"cpu": "many"}), "not a quantity of cpu"),
        (node_pool("a", taints=[{"key": "a"}]), "not a taint"),
        (node_pool("a", limit={"cpu": 1}), "no field spec.limit. Did you mean spec.limits"),
        (node_pool("a", requirements=[]), "Did you mean spec.template.spec.requirements"),
        (node_pool("a") | {"spec": {}}, "spec.template.spec is missing"),
        (pool("a", 1) | {"kind": "NodeGroup"}, "spec takes two numbers"),
    ],
)
def test_a_wrong_description_is_refused(given, message):
    with pytest.raises(InputError, match=f"/a: .*{message}"):
        describe(read(given))


def test_plain_workers_stay_only_for_pods_that_no_node_pool_would_take():
    web, tainted = owner("Deployment", "web"), node_pool("gpu", taints=[TAINT])

    assert needs_workers(describe(read([web, tainted])))
    assert not needs_workers(describe(read([web, tainted, node_pool("main")])))


SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SCRATCH = [{"name": "scratch", "emptyDir": {}}]


@pytest.mark.parametrize(
    ("annotations", "volumes", "in_group", "under_karpenter"),
    [
        ({}, [], None, None),
        ({"karpenter.sh/do-not-disrupt": "true"}, [], "do-not-disrupt", "do-not-disrupt"),
        ({"karpenter.sh/do-not-disrupt": "false"}, [], None, None),
        ({SAFE: "false"}, [], "safe-to-evict", None),
        ({}, SCRATCH, "local storage", None),
        ({SAFE: "true"}, SCRATCH, None, None),
        ({f"{SAFE}-local-volumes": "cache,scratch"}, SCRATCH, None, None),
        ({}, [{"name": "scratch", "emptyDir": {"medium": "Memory"}}], None, None),
    ],
)
def test_each_autoscaler_keeps_a_node_for_its_own_reasons(
    annotations, volumes, in_group, under_karpenter
):
    nodes = [worker("a1", {POOL: "main"}), worker("b1", {NODE_POOL: "main"}), worker("c1")]
    controller, *pods = workload("web", "a1", "b1", "c1", pods=pod_spec(volumes=volumes))
    for each in pods:
        each["metadata"]["annotations"] = annotations
    cluster = state(*nodes, controller, *pods, bare("elsewhere", "c1"))
    inventory = describe(read(pool("main", 0, max=3)))

    found = [[f.problem.reason for f in check_kept(cluster, [n], inventory)] for n in cluster.nodes]

    assert found == [[*filter(None, [reason])] for reason in (in_group, under_karpenter, None)]
