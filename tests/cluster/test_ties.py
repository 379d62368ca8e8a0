"""The ties marker decides the scheduler's ties, and nothing else."""

import json

import pytest
from servers import http

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._explain import scores
from pytest_k8s_sched._model.labels import HOSTNAME

HEAVIER = {"score": {"enabled": [{"name": "NodeAffinity", "weight": 7}]}}


def prefers(node):
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node.name]}]}
    preferred = [{"weight": 1, "preference": term}]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}


def scoring(cluster, namespace, name):
    return scores.parse(cluster.scheduler_log.read_text().splitlines())[f"{namespace.name}/{name}"]


def node_of(workload):
    return workload.wait_running()[0].node


@pytest.mark.ties("worst")
def test_replicas_end_up_together_only_where_the_scores_are_equal(nodes, namespace):
    free = {"requests": {"cpu": 0, "memory": 0}, "labels": {"app": "free"}}
    placed = {node_of(namespace.pod(f"free-{index}", **free)) for index in range(4)}
    spread = namespace.replica_set("spread", 3).wait_running()

    assert len(placed) == 1
    assert len({pod.node for pod in spread}) == 3


@pytest.mark.ties("worst")
def test_a_failure_of_the_tie_breaker_is_an_error(cluster, nodes, namespace):
    hooks = cluster._scope.provider.hooks()
    hooks._server.answer, answer = (lambda target, body: None), hooks._server.answer
    try:
        with pytest.raises(SchedError, match=r"ties could not be decided.*code 404"):
            namespace.pod("any").wait_running()
    finally:
        hooks._server.answer, hooks._error = answer, ""


@pytest.mark.ties(5)
def test_the_users_weights_and_extenders_count_and_the_log_has_their_scores(
    cluster, nodes, namespace
):
    def answer(request):
        asked = json.loads(request.body)
        if asked["Pod"]["metadata"]["name"] == "refused":
            return 500, b""
        return 200, json.dumps([{"Host": nodes[1].name, "Score": 1}]).encode()

    with http(answer) as port:
        url = f"http://127.0.0.1:{port}"
        extender = {"urlPrefix": url, "prioritizeVerb": "p", "weight": 1, "nodeCacheCapable": True}
        cluster.use_scheduler({"profiles": [{"plugins": HEAVIER}], "extenders": [extender]})
        nothing = {"requests": {"cpu": 0, "memory": 0}}

        assert node_of(namespace.pod("plain", **nothing)) == nodes[1].name
        assert node_of(namespace.pod("picky", affinity=prefers(nodes[2]))) == nodes[2].name
        namespace.pod("refused").wait_running()

    picky = scoring(cluster, namespace, "picky").plugins
    assert picky[nodes[2].name]["NodeAffinity"] == 700
    assert picky[nodes[2].name]["TaintToleration"] == 300
    assert [picky[node.name][scores.EXTENDERS] for node in nodes] == [0, 10, 0]
    assert cluster._scope.provider.hooks().failed_extenders == {url}
