"""A wait gives up early only where nothing can change the verdict."""

import threading

import pytest
from e2e.specs import WIDGET, tolerate

from pytest_k8s_sched import WaitTimeout


@pytest.fixture
def leftover_thread():
    """As from an earlier test: it is younger than the cluster, and older than the test's scope."""
    done = threading.Event()
    threading.Thread(target=done.wait, daemon=True).start()
    yield
    done.set()


def test_a_pod_that_can_never_fit_fails_with_its_cause(namespace):
    namespace.deployment("fine", 2)
    with pytest.raises(WaitTimeout, match=r"(?s)Gave up.*at rest.*huge has 2 Pending pods.*cpu"):
        namespace.deployment("huge", 2, requests={"cpu": 99}).wait_running()


def test_a_daemon_thread_from_before_the_test_does_not_hold_up_the_failure(
    leftover_thread, namespace
):
    with pytest.raises(WaitTimeout, match="Gave up"):
        namespace.pod("huge", requests={"cpu": 99}).wait_running(timeout=20)


@pytest.mark.parametrize("wait", ["wait_running", "wait_scheduled", "wait_unschedulable"])
@pytest.mark.parametrize("builder", ["pod", "deployment"])
def test_a_misspelt_scheduler_fails_at_once(namespace, builder, wait):
    web = getattr(namespace, builder)("web", scheduler_name="default-schedulr")

    with pytest.raises(
        WaitTimeout, match=r"Gave up.*'default-schedulr'.*does \(default-scheduler\)"
    ):
        getattr(web, wait)(timeout=20)


def test_a_rollout_can_bring_a_misspelt_scheduler_and_mend_it(namespace):
    web = namespace.deployment("web", 2, ready_after=30)
    web.wait_running()

    web.update(scheduler_name="nobody")
    with pytest.raises(WaitTimeout, match=r"Gave up.*asks for the scheduler 'nobody'"):
        web.wait_running(timeout=20)

    web.update(scheduler_name="default-scheduler")
    assert len(web.wait_running()) == 2


def test_an_unknown_scheduler_is_waited_for_once_the_kubeconfig_is_out(cluster, namespace):
    assert cluster.kubeconfig
    web = namespace.pod("web", scheduler_name="elsewhere")

    with pytest.raises(WaitTimeout, match=r"^Waited 0\.2 s"):
        web.wait_running(timeout=0.2)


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
