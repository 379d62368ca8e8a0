import time

import pytest

from ..specs import TAINT, tolerate

pytestmark = pytest.mark.proves("taint-eviction-controller")
NO_EXECUTE = f"{TAINT}=yes:NoExecute"


@pytest.fixture
def resident(namespace):
    """Starts a pod on a node. Without a grace period, it is gone the moment that it is evicted."""

    def start(name, node, tolerations=None):
        pod = namespace.pod(
            name, node=node, tolerations=tolerations, termination_grace_period_seconds=0
        )
        pod.wait_running()
        return pod

    return start


def for_seconds(seconds):
    return tolerate(effect="NoExecute", tolerationSeconds=seconds)


def test_a_pod_without_a_toleration_is_evicted(nodes, namespace, resident):
    plain = resident("plain", nodes[0])

    nodes[0].taint(NO_EXECUTE)

    plain.wait_gone()
    assert namespace.pods() == []


def test_a_pod_that_tolerates_for_ever_stays(nodes, resident):
    tolerant, neighbour = resident("tolerant", nodes[0], tolerate()), resident("plain", nodes[0])

    nodes[0].taint(NO_EXECUTE)

    neighbour.wait_gone()
    assert tolerant.wait_running()


def test_toleration_seconds_evict_in_order_and_not_early(nodes, resident):
    pods = {
        seconds: resident(f"for-{seconds}", nodes[0], for_seconds(seconds)) for seconds in (1, 2)
    }
    start = time.monotonic()

    nodes[0].taint(NO_EXECUTE)

    for seconds, pod in pods.items():
        pod.wait_gone()
        assert time.monotonic() - start >= seconds
    first, second = (int(p.created()[0].raw["metadata"]["resourceVersion"]) for p in pods.values())
    assert first < second  # the revisions of their deletions


def test_removing_the_taint_in_time_cancels_the_eviction(nodes, resident):
    spared, witness = resident("spared", nodes[0], for_seconds(2)), resident("witness", nodes[0])
    control = resident("control", nodes[1], for_seconds(2))

    nodes[0].taint(NO_EXECUTE)
    witness.wait_gone()  # so the clock of the other is running
    nodes[0].untaint(TAINT)

    nodes[1].taint(NO_EXECUTE)
    control.wait_gone()  # its clock started later
    assert spared.wait_running()
