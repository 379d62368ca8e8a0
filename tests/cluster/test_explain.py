"""Each diagnosis is provoked on the real scheduler, and has a near miss on which it is silent."""

import pytest
from e2e.specs import PREFERRED, RACK, pod_affinity, rack_affinity, spread

from pytest_k8s_sched import HOSTNAME, ZONE, SpreadError, assert_spread
from pytest_k8s_sched._explain.diagnosis import diagnose
from pytest_k8s_sched._explain.evidence import Evidence
from pytest_k8s_sched._explain.failure_note import state_note
from pytest_k8s_sched._model.pods import is_ready

WEB = {"app": "web"}


@pytest.fixture
def diagnosis(cluster, zones):
    def read(workload):
        workload._settled()
        evidence = Evidence(cluster._scope.view)
        return "\n".join(diagnose(evidence, evidence.own))

    return read


def test_scores_add_up_to_the_schedulers_final_scores(cluster, zones, nodes, namespace):
    nodes[0].load(0.3, 0.1)
    nodes[1].taint("a=b:PreferNoSchedule")
    pods = namespace.replica_set("web", 6, requests={"cpu": "100m"}).wait_running()

    for pod in pods:
        explanation = cluster.explain(pod)
        totals = {node: sum(scores.values()) for node, scores in explanation.scores.items()}
        assert totals == Evidence(cluster._scope.view).scoring(pod.raw).finals
        assert len(totals) == 3
        assert totals[pod.node] == max(totals.values())
    assert "scheduler's own word" in str(explanation)
    assert "our inference" in str(explanation)


def test_rejections_are_inferred_node_by_node(cluster, nodes, namespace):
    nodes[0].cordon()
    nodes[1].load(cpu=0.9)
    namespace.pod("rival", node=nodes[2]).wait_running()
    shy = pod_affinity("podAntiAffinity", "rival", HOSTNAME)

    explanation = cluster.explain(namespace.pod("p", requests={"cpu": "1"}, affinity=shy))

    assert explanation.scores == {}
    assert [explanation.rejected[node.name] for node in nodes] == [
        "cordoned",
        "insufficient cpu",
        f"pod anti-affinity with rival over {HOSTNAME}",
    ]
    assert "own word: 0/4 nodes are available" in str(explanation)


def test_no_score_is_invented(cluster, nodes, namespace):
    pinned, placed = (
        namespace.pod("pinned", node=nodes[0]),
        namespace.pod("placed", node_name="worker-0"),
    )

    assert cluster.explain(pinned).scores == cluster.explain(placed).scores == {}
    assert "only when more than one node is feasible" in str(cluster.explain(pinned))
    assert "never met the scheduler" in str(cluster.explain(placed))


@pytest.mark.workers(60)
def test_a_large_cluster_is_summarised_and_not_scored(cluster, zones, namespace):
    (first, *_) = namespace.replica_set("web", 70).wait_running()

    note = state_note(Evidence(cluster._scope.view), after_spread_error=False)

    assert "20 nodes" in note
    assert len(note.splitlines()) < 15
    assert "only on clusters of up to 50 nodes" in str(cluster.explain(first))


@pytest.mark.parametrize("balanced", [False, True])
def test_uneven_load(diagnosis, nodes, namespace, balanced):
    nodes[0].load(0.7, 0.7)
    if balanced:
        nodes.balance()
    text = diagnosis(namespace.replica_set("web", 15))
    assert (
        text == "" if balanced else "outweighed PodTopologySpread" in text and "balance()" in text
    )


def test_load_is_not_blamed_for_a_skew_that_the_scheduler_did_not_make(diagnosis, nodes, namespace):
    nodes[0].load(0.7, 0.7)
    assert diagnosis(namespace.replica_set("web", placement={nodes[1]: 6})) == ""


@pytest.mark.parametrize("rack", ["a", "absent"])
def test_a_preference(diagnosis, nodes, namespace, rack):
    nodes[0].label({RACK: "a"})
    text = diagnosis(namespace.replica_set("web", 9, affinity=rack_affinity(rack, PREFERRED)))
    assert (
        "A preferred node affinity" in text and "balance()" not in text
        if rack == "a"
        else text == ""
    )


@pytest.mark.parametrize("tolerations", [[], [{"key": "spot", "operator": "Exists"}]])
def test_a_prefer_no_schedule_taint(diagnosis, nodes, namespace, tolerations):
    nodes[0].taint("spot=yes:PreferNoSchedule")
    text = diagnosis(namespace.replica_set("web", 9, tolerations=tolerations))
    assert text == "" if tolerations else "worker-0 has a PreferNoSchedule taint (spot=yes" in text


@pytest.mark.parametrize("app", ["wbe", "web"])
def test_a_selector_that_matches_nothing(diagnosis, namespace, app):
    text = diagnosis(
        namespace.replica_set("web", 3, topology_spread_constraints=spread(ZONE, {"app": app}))
    )
    assert text == "" if app == "web" else "(app=wbe)" in text and "matches nothing" in text


@pytest.mark.parametrize("cause", ["cordon", "full"])
def test_an_empty_domain(diagnosis, nodes, namespace, cause):
    nodes[2].cordon() if cause == "cordon" else nodes[2].load(cpu=1)
    web = namespace.replica_set(
        "web", 4, requests={"cpu": "1"}, topology_spread_constraints=spread(ZONE, WEB)
    )

    text = diagnosis(web)

    assert len(web.wait_unschedulable()) == 2
    assert (
        "worker-2 (cordoned)" in text and "nodeTaintsPolicy: Honor" in text
        if cause == "cordon"
        else text == ""
    )


@pytest.mark.parametrize("keys", [[], ["pod-template-hash"]])
def test_old_revision_pods(diagnosis, nodes, namespace, keys):
    constraints = spread(ZONE, WEB, matchLabelKeys=keys)
    web = namespace.deployment(
        "web", placement={nodes[0]: 4}, topology_spread_constraints=constraints
    )
    scope, (deployment,) = web._scope, web._lineage.roots.values()
    # The old pods stay until all new ones are placed, however fast the kubelet is.
    strategy = {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}
    scope.api.patch(deployment, {"spec": {"strategy": strategy, "minReadySeconds": 500}})

    web.update(image="next")
    scope.view.wait(
        "the surge", lambda: None if sum(map(is_ready, scope.view.own_pods())) == 8 else "-", None
    )
    scope.api.patch(deployment, {"spec": {"minReadySeconds": 0}})
    web.wait_running()

    assert diagnosis(web) == "" if keys else "4 pods of the old revision" in diagnosis(web)


@pytest.mark.parametrize("start", [(2, 2, 2), (5, 1, 0)])
def test_a_scale_down(diagnosis, nodes, namespace, start):
    web = namespace.replica_set("web", placement=dict(zip(nodes, start, strict=True)))
    for pod in web.wait_running():
        if pod.node != "worker-0":
            pod.patch(
                {"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-9"}}}
            )
    web._scope.view.barrier()
    namespace.replica_set("later", placement={nodes[0]: 1})  # so the controller has seen the costs

    web.scale(2)

    text = diagnosis(web)
    assert (
        "was spread 2/2/2 until a scale-down removed 4 pods" in text
        if start == (2, 2, 2)
        else text == ""
    )


@pytest.mark.parametrize("tainted", [False, True])
def test_a_missing_topology_label(diagnosis, nodes, namespace, tainted):
    nodes[2].label({ZONE: None})
    if tainted:
        nodes[2].taint("a=b:NoSchedule")
    text = diagnosis(namespace.replica_set("web", 4, topology_spread_constraints=spread(ZONE, WEB)))
    assert text == "" if tainted else "worker-2 lacks the topology label" in text


def test_a_spread_error_holds_the_table_and_the_diagnosis(zones, nodes, namespace):
    nodes[0].load(0.7, 0.7)
    with pytest.raises(SpreadError) as caught:
        assert_spread(namespace.replica_set("web", 15))

    lines = str(caught.value).splitlines()
    assert lines[0] == f"web is spread 3/6/6 over {ZONE}: skew 3, allowed 2"
    assert lines[3].split() == ["a", "worker-0", "●●●", "3", "70%", "70%"]
    assert lines[-1].startswith("The nodes are unevenly loaded. Call nodes.balance() first")
