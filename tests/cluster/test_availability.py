"""What held on the way: `always`, `no_evictions` and `evictions`."""

import re

import pytest

from pytest_k8s_sched import SchedError, SchedWarning
from pytest_k8s_sched._explain import report
from pytest_k8s_sched._explain.evidence import Evidence
from pytest_k8s_sched._kube.kinds import POD
from pytest_k8s_sched.descheduler import Policy, RemoveDuplicates

ONE_BY_ONE = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}


def test_the_record_has_the_fewest_that_were_ready(namespace):
    web = namespace.deployment("web", 4, strategy=ONE_BY_ONE)
    other = namespace.deployment("other", 2)
    web.wait_running()

    with web.always(min_ready=3) as record:
        other.scale(0)
        assert record.min_ready == 4
        web.restart()  # the block's end waits for the rollout
    web.scale(0)
    web.wait_gone()

    assert record.min_ready == 3


def test_a_failure_says_when_which_pods_went_and_who_removed_them(nodes, namespace):
    web = namespace.deployment("web", placement={nodes[0]: 1})

    with pytest.raises(AssertionError) as caught, web.always(min_ready=1):
        nodes[0].taint("a:NoExecute")

    assert re.fullmatch(
        r"web had only 0 Ready pods, and needs 1\.\n"
        r" +at the start  1 Ready\n"
        r"! +[\d.]+ s  0 Ready  web-\S+ on worker-0 was evicted for a NoExecute taint\n"
        r" +[\d.]+ s  1 Ready  web-\S+ on worker-[12] became Ready",
        str(caught.value),
    )


def test_too_few_at_the_start_fail(namespace):
    web = namespace.deployment("web", 2)

    with pytest.raises(AssertionError, match="It had 2 when the block began"), web.always(3):
        web.scale(3)


def test_a_gap_in_the_watch_does_not_pass(cluster, namespace):
    with pytest.raises(SchedError, match="nobody can say"), namespace.no_evictions():
        cluster._scope.view.cache[POD].gaps += 1


@pytest.mark.workers(5)
def test_each_eviction_has_its_reason(cluster, nodes, namespace):
    whole = {"requests": {"cpu": 8}}
    for node, name in zip(nodes, ["drained", "tainted", "victim", "lost", "deleted"], strict=True):
        namespace.pod(name, node=node, **whole)
    with namespace.no_evictions():
        namespace.workload("pod/deleted").delete()

    with (  # noqa: PT012
        pytest.raises(AssertionError, match=r"(?s)4 pods evicted.*by a drain"),
        namespace.no_evictions(),
    ):
        nodes[0].drain()
        nodes[1].taint("a:NoExecute")
        nodes[3].fail()
        high = cluster.priority_class("high", 9)
        namespace.deployment("high", node=nodes[2], priority_class_name=high, **whole)

    assert [(each.pod, each.node, each.reason) for each in namespace.evictions()] == [
        ("drained", "worker-0", "drain"),
        ("tainted", "worker-1", "taint"),
        ("lost", "worker-3", "node loss"),
        ("victim", "worker-2", "preemption"),
    ]
    with namespace.no_evictions():  # earlier ones do not count
        nodes[4].cordon()


def test_the_descheduler_is_named_and_a_refusal_warns(nodes, namespace, descheduler):
    web = namespace.deployment("web", placement={nodes[0]: 2})
    other = namespace.deployment("other", placement={nodes[0]: 2})
    namespace.disruption_budget(other, max_unavailable=0)

    with pytest.warns(SchedWarning, match="PodDisruptionBudget refuses: other-"):
        descheduler.converge(Policy(RemoveDuplicates()))

    assert [each.reason for each in namespace.evictions()] == ["descheduler"]
    assert len(web.created()) == 3


def test_the_report_draws_ready_pods_over_time(cluster, namespace):
    namespace.deployment("calm").wait_running()
    web = namespace.deployment("web", 2, ready_after=100, strategy=ONE_BY_ONE)
    web.wait_running()
    web.restart()
    web.wait_running()

    test = report.picture(Evidence(cluster._scope.view), failed=False)

    assert [chart["workload"] for chart in test["ready"]] == ["web", "calm"]
    counts = [(seconds // 100, count) for seconds, count in test["ready"][0]["counts"]]
    assert counts == [(1, 1), (1, 2), (1, 1), (2, 2), (2, 1), (3, 2)]
    outcome = {"name": "t", "outcome": "passed", "seconds": 1, "message": ""}
    page = report.render({"cluster": "c", "tests": [test | outcome]})
    assert re.search(r'Ready pods of web"><path d="M0 44(H[\d.]+V(23\.0|2\.0)){6}H1040', page)
