import pytest

from pytest_k8s_sched import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, assert_spread

from ..specs import RACK, WEIGHTLESS, counts, spread

proves_spreading = pytest.mark.proves("PodTopologySpread")
WEB = {"app": "web"}


@pytest.fixture(params=["service", "replication_controller", "replica_set"])
def fifteen(request):
    """Starts 15 pods, in each of the ways that built-in spreading knows, and returns them."""

    def start(namespace):
        if request.param != "service":
            controller = getattr(namespace, request.param)
            return controller("web", replicas=15, requests=WEIGHTLESS).wait_running()
        namespace.service("web", WEB)
        pods = [namespace.pod(f"web-{i}", labels=WEB, requests=WEIGHTLESS) for i in range(15)]
        return [pod.wait_running()[0] for pod in pods]

    return start


@pytest.mark.proves("PodTopologySpread")
def test_replicas_spread_over_zones(three_zones, namespace, fifteen):
    assert_spread(fifteen(namespace), by=ZONE, max_skew=2)


@proves_spreading
def test_spreading_overcomes_a_slight_tilt(three_zones, namespace, fifteen):
    three_zones[0].load(cpu=0.15, memory=0.15)

    assert_spread(fifteen(namespace), by=ZONE, max_skew=2)


@proves_spreading
def test_a_busy_node_outweighs_spreading_until_balanced(three_zones, cluster, fifteen):
    busy = three_zones[0]
    room = 0.9 - three_zones.utilization()[busy.name].cpu
    busy.load(cpu=min(0.75, room), memory=min(0.75, room))

    before = assert_spread(fifteen(cluster.namespace()), max_skew=15)
    three_zones.balance()
    after = assert_spread(fifteen(cluster.namespace()), max_skew=2)

    assert before.skew > 2 >= after.skew
    assert min(before.counts.values()) > 0  # outweighed, and still at work


@pytest.mark.parametrize(
    ("label", "by"), [(LEGACY_ZONE, ZONE), (REGION, REGION), (LEGACY_REGION, REGION)]
)
@pytest.mark.proves("PodTopologySpread")
def test_old_labels_and_regions_are_counted_but_not_spread_over(
    balanced_nodes, namespace, label, by
):
    for node, domain in zip(balanced_nodes, ["east", "east", "west"], strict=True):
        node.label({label: domain})

    web = namespace.replica_set("web", replicas=12, requests=WEIGHTLESS)

    assert assert_spread(web, by=by, max_skew=4).counts == {"east": 8, "west": 4}


@proves_spreading
@pytest.mark.workers(2)
def test_a_hard_constraint_splits_pods_evenly(balanced_nodes, racks, namespace):
    racks("a", "b")
    balanced_nodes[0].load(cpu=0.4, memory=0.4)

    web = namespace.replica_set("web", 4, topology_spread_constraints=spread(RACK, WEB))

    assert assert_spread(web, by=RACK, max_skew=1).counts == {"a": 2, "b": 2}


@proves_spreading
@pytest.mark.workers(2)
def test_a_soft_constraint_prefers_the_emptier_domain(balanced_nodes, racks, namespace):
    racks("a", "b")
    crowded, empty = balanced_nodes
    empty.load(cpu=0.2, memory=0.2)
    namespace.replica_set("web", placement={crowded: 4}, requests=WEIGHTLESS).wait_running()

    fifth = namespace.pod("fifth", topology_spread_constraints=spread(RACK, WEB, "ScheduleAnyway"))

    assert fifth.wait_scheduled()[0].node == empty.name


@proves_spreading
def test_a_cordoned_node_counts_as_an_empty_domain(cordoned_node, namespace):
    web = namespace.replica_set("web", 4, topology_spread_constraints=spread(HOSTNAME, WEB))

    pending = web.wait_unschedulable("didn't match pod topology spread constraints")

    assert len(pending) == 2
    assert len([pod for pod in web.pods() if pod.node]) == 2


@proves_spreading
def test_honouring_taints_leaves_the_cordoned_node_out(cordoned_node, balanced_nodes, namespace):
    balanced_nodes[0].load(cpu=0.4, memory=0.4)
    honouring = spread(HOSTNAME, WEB, nodeTaintsPolicy="Honor")

    web = namespace.replica_set("web", 4, topology_spread_constraints=honouring)

    assert counts(web, balanced_nodes) == [2, 2, 0]


@proves_spreading
def test_too_few_domains_cap_each_at_max_skew(racks, namespace):
    racks("a", "b", "c")
    four_domains = spread(RACK, WEB, minDomains=4, maxSkew=2)

    web = namespace.replica_set("web", 8, topology_spread_constraints=four_domains)

    assert len(web.wait_unschedulable("topology spread")) == 2
    placed = [pod for pod in web.pods() if pod.node]
    assert assert_spread(placed, by=RACK).counts == {"a": 2, "b": 2, "c": 2}


@proves_spreading
def test_match_label_keys_spreads_each_revision_on_its_own(balanced_nodes, racks, namespace):
    racks("a", "b", "c")
    first, second, third = balanced_nodes
    third.load(cpu=0.4, memory=0.4)
    by_revision = spread(RACK, WEB, matchLabelKeys=["pod-template-hash"])
    web = namespace.deployment(
        "web", placement={first: 4, second: 2}, topology_spread_constraints=by_revision
    )

    web.update(annotations={"version": "2"})

    assert assert_spread(web.wait_running(), by=RACK, max_skew=1).skew == 0
