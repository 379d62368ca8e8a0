"""assert_on, assert_together, assert_apart, and the waits that say more."""

import pytest
from e2e.specs import PREFERRED, WIDGET, pod_affinity

import pytest_k8s_sched
from pytest_k8s_sched import (
    HOSTNAME,
    ZONE,
    InputError,
    SpreadError,
    WaitTimeout,
    assert_apart,
    assert_on,
    assert_together,
)


def test_assert_on_says_what_closed_or_outscored_the_wanted_node(nodes, namespace):
    nodes[0].cordon()
    nodes[1].load(0.8, 0.8)
    lone = namespace.pod("lone")

    assert_on(lone, nodes[1:])
    assert_on(lone.wait_running(), ["worker-2"])
    with pytest.raises(SpreadError, match=r"(?s)lone is on worker-2.*●.*worker-0: cordoned"):
        assert_on(lone, nodes[0])
    with pytest.raises(SpreadError, match=r"scored lower than worker-2: NodeResourcesFit \(\+"):
        assert_on(lone, nodes[1])
    with pytest.raises(InputError, match="did you mean 'worker-"):
        assert_on(lone, "wroker-2")


def test_together_and_apart_go_by_domain_and_name_the_missing_rule(nodes, namespace):
    nodes.label_zones("a", "a", "b")
    db = namespace.pod("db", node=nodes[0])
    shy = pod_affinity("podAntiAffinity", "db", HOSTNAME)
    web = namespace.pod("web", node=nodes[1], affinity=shy)
    soft = namespace.pod(
        "soft", node=nodes[2], affinity=pod_affinity("podAffinity", "db", ZONE, PREFERRED)
    )

    assert_apart(db, web, soft)
    assert_together(db, web.wait_running(), by=ZONE)
    with pytest.raises(SpreadError, match=rf"(?s)db, web share a.*Set topologyKey: {ZONE}"):
        assert_apart(db, web, by=ZONE)
    with pytest.raises(SpreadError, match=r"(?s)2 domains.*podAffinity of soft is only preferred"):
        assert_together(db, soft, by=ZONE)
    with pytest.raises(SpreadError, match=r"(?s)4 pods, and 4 domains|No rule binds"):
        assert_apart(namespace.replica_set("many", 4))


def test_none_passes_on_nothing(nodes, namespace):
    none, one = namespace.replica_set("none", 0), namespace.pod("one")
    huge = namespace.pod("huge", requests={"cpu": 99})
    for check, text in [
        (lambda: assert_on(none, nodes), "no pods"),
        (lambda: assert_on([], nodes), "no pods"),
        (lambda: assert_on(huge, nodes), "without a node.*Insufficient cpu"),
        (lambda: assert_apart(), "no pods"),
        (lambda: assert_apart(one, none), "no pods in argument 2"),
        (lambda: assert_together(one, one), "no pod to compare"),
        (
            lambda: assert_together(one, namespace.pod("two"), by="rack"),
            "without the topology label rack. Call node.label",
        ),
    ]:
        with pytest.raises(SpreadError, match=text):
            check()


def test_wait_until_does_not_hold_for_the_first_few(namespace):
    web = namespace.deployment("web", 5)
    assert len(web.wait_until(lambda pods: all(pod.node for pod in pods))) == 5
    with pytest.raises(WaitTimeout, match=r"web to satisfy the predicate.* on worker"):
        web.wait_until(lambda pods: not pods, timeout=0)


def test_wait_gated_gives_the_gated_pods(namespace):
    web = namespace.replica_set("web", 2, scheduling_gates=[{"name": "a"}])
    first, second = web.wait_gated()
    first.patch({"spec": {"schedulingGates": None}})
    assert web.wait_gated() == [second]
    with pytest.raises(WaitTimeout, match="free to be gated"):
        namespace.pod("free").wait_gated(timeout=0)


def test_a_preemption_is_told_with_its_nomination(cluster, nodes, namespace):
    nodes[1].add_resource(WIDGET, 1)
    (low,) = namespace.pod("low", requests={WIDGET: 1}, linger=True).wait_running()
    assert (namespace.preemptions(), low.nominated_node) == ([], None)

    high = namespace.pod(
        "high", requests={WIDGET: 1}, priority_class_name=cluster.priority_class("p", 5)
    )

    assert high.wait_until(lambda pods: pods[0].nominated_node)[0].nominated_node == "worker-1"
    namespace.workload("pod/low").wait_until(
        lambda pods: "deletionTimestamp" in pods[0].raw["metadata"]
    )
    assert [(p.victim, p.preemptor, p.node) for p in namespace.preemptions()] == [
        ("low", "high", "worker-1")
    ]


def test_a_priority_class_goes_by_the_name_that_was_returned(cluster, namespace):
    cluster.priority_class("high", 5)
    with pytest.raises(InputError, match="the name that it returned"):
        namespace.deployment("web", priority_class_name="high")


def test_the_package_lists_its_names():
    assert {"assert_on", "connect", "ZONE"} <= set(dir(pytest_k8s_sched))
