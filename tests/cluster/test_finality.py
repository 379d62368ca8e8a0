"""A wait gives up early only where nothing can change the verdict."""

import threading

import pytest
from e2e.specs import WIDGET, tolerate

from pytest_k8s_sched import WaitTimeout


@pytest.fixture(autouse=True)
def no_earlier_company(cluster):
    # Each pytester run in this process leaves a thread of pytest-rerunfailures behind.
    cluster._scope.view.changes.early_threads.update(threading.enumerate())


def test_a_pod_that_can_never_fit_fails_with_its_cause(namespace):
    namespace.deployment("fine", 2)
    with pytest.raises(WaitTimeout, match=r"(?s)Gave up.*at rest.*huge has 2 Pending pods.*cpu"):
        namespace.deployment("huge", 2, requests={"cpu": 99}).wait_running()


def test_a_toleration_that_runs_out_is_waited_for(nodes, namespace):
    nodes[0].add_resource(WIDGET, 1)
    wants = {"requests": {WIDGET: 1}}
    namespace.pod(
        "leaves", tolerations=tolerate("a", effect="NoExecute", tolerationSeconds=1), **wants
    ).wait_running()
    nodes[0].taint("a:NoExecute")

    assert namespace.pod("next", tolerations=tolerate("a"), **wants).wait_running()


@pytest.mark.parametrize("company", ["thread", "client", "kubeconfig"])
def test_it_waits_while_the_test_can_act(cluster, namespace, company):
    done = threading.Event()
    if company == "thread":
        threading.Thread(target=done.wait).start()
    else:
        assert cluster.api if company == "client" else cluster.kubeconfig
    huge = namespace.pod("huge", requests={"cpu": 99})
    huge.wait_unschedulable()

    try:
        with pytest.raises(WaitTimeout, match=r"^Waited 0\.2 s"):
            huge.wait_running(timeout=0.2)
    finally:
        done.set()
