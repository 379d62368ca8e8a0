"""Each preference has to beat a slight load on the right node, so that luck cannot pass."""

import pytest

from pytest_k8s_sched import HOSTNAME

from ..specs import PREFERRED, TAINT, WEIGHTLESS, counts, pod_affinity, rack_affinity, tolerate

TILT = {"cpu": 0.2, "memory": 0.2}


@pytest.mark.proves("InterPodAffinity")
@pytest.mark.workers(2)
@pytest.mark.parametrize(("kind", "expected"), [("podAffinity", 0), ("podAntiAffinity", 1)])
def test_preferred_pod_affinity_decides(balanced_nodes, namespace, kind, expected):
    namespace.pod("cache", node=balanced_nodes[0], requests=WEIGHTLESS).wait_running()
    balanced_nodes[expected].load(**TILT)

    web = namespace.pod("web", affinity=pod_affinity(kind, "cache", HOSTNAME, PREFERRED))

    assert web.wait_scheduled()[0].node == balanced_nodes[expected].name


@pytest.mark.proves("NodeAffinity")
def test_preferred_node_affinity_decides(balanced_nodes, racks, namespace):
    racks("a", "b", "c")
    balanced_nodes[1].load(**TILT)

    web = namespace.pod("web", affinity=rack_affinity("b", PREFERRED))

    assert web.wait_scheduled()[0].node == balanced_nodes[1].name


@pytest.mark.proves("TaintToleration")
def test_a_pod_prefers_the_node_whose_taints_it_tolerates(balanced_nodes, namespace):
    target, *others = balanced_nodes
    target.load(**TILT)
    target.taint(f"{TAINT}=yes:PreferNoSchedule")
    for node in others:
        node.taint(f"{TAINT}-other=yes:PreferNoSchedule")

    web = namespace.pod("web", tolerations=tolerate())

    assert web.wait_scheduled()[0].node == target.name


@pytest.mark.proves("NodePreferAvoidPods")
@pytest.mark.needs(until="1.21")  # later, that plugin is off by default
def test_the_avoid_pods_annotation_keeps_a_controller_away(balanced_nodes, namespace):
    for node in balanced_nodes[1:]:
        node.load(**TILT)
    web = namespace.replication_controller("web", replicas=0, requests=WEIGHTLESS)

    balanced_nodes[0].avoid(web)
    web.scale(4)
    assert counts(web, balanced_nodes)[0] == 0

    balanced_nodes[0].unavoid()
    web.scale(6)
    assert counts(web, balanced_nodes)[0] > 0
