"""Baselines, reports, Pool documents and the search for a size, without a cluster."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from commands import pool
from hypothesis import given
from hypothesis import strategies as st
from support import node, pod

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._explain.proposals import Cause
from pytest_k8s_sched._model.state import ClusterState
from pytest_k8s_sched._providers.embedded import node_specs
from pytest_k8s_sched._rehearse.capacity.size import fewest
from pytest_k8s_sched._rehearse.capacity.usage import capacity
from pytest_k8s_sched._rehearse.findings import Finding, Step
from pytest_k8s_sched._rehearse.gate.baseline import Baseline
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.input.inventory import Draft
from pytest_k8s_sched._rehearse.input.pools import pool_of
from pytest_k8s_sched._rehearse.output.json import result_json
from pytest_k8s_sched._rehearse.output.junit import junit
from pytest_k8s_sched._rehearse.output.markdown import markdown
from pytest_k8s_sched._rehearse.output.text import summary
from pytest_k8s_sched._rehearse.problems import OnlyReplicaAway, Unschedulable
from pytest_k8s_sched._rehearse.result import Result, StepResult

NODES = {
    each["metadata"]["name"]: each for each in node_specs.workers("1.34.0", node_specs.Workers(2))
}


def result(*reported, pods=(), drains=("a",)):
    steps = [StepResult(Step("drain", name), clean=not reported) for name in drains]
    used = capacity(ClusterState(NODES, pods, [], 34))
    return Result(Draft(), "1.34.0", steps=steps, reported=list(reported), capacity=used)


def compared(old, new):
    Baseline("main.json", result_json(old)).compare(new)
    return new


def pending(pods, node="a", message="words", **fields):
    step = Step("drain", node) if node else Step("placement")
    return Finding(Unschedulable({}, message, pods=pods), "ns/deployment/web", trial=step, **fields)


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ([pending(2)], pending(2, "b", "other words"), "known"),
        ([pending(1), pending(3, "b")], pending(2), "known"),
        ([pending(2)], pending(3), "worse"),
        ([pending(2, warning=True)], pending(2), "new"),
        ([pending(2)], pending(2, warning=True), "known"),
        ([pending(2)], pending(2, None), "new"),
    ],
)
def test_a_baseline_matches_by_kind_workload_and_kind_of_trial(old, new, state):
    judged = compared(result(*old), result(new))
    data, knows = result_json(judged), Baseline("main.json", result_json(result(*old))).knows(new)
    assert [each["baseline"] for each in data["findings"] + data["warnings"]] == [state]
    assert knows == (not judged.failing(strict=True)) == (state == "known")


@pytest.mark.parametrize(("placed", "state"), [(0, "worse"), (3, "known"), (4, "known")])
def test_as_many_pending_is_worse_if_fewer_run(placed, state):
    def with_placed(count):
        row = {
            "workload": "ns/deployment/web",
            "pods": 1,
            "pending": 1,
            "nodes": {"a": count},
            "zones": {},
        }
        return replace(result(pending(1, None)), workloads=[row])

    judged = compared(with_placed(3), with_placed(placed))

    assert [each.novelty.state for each in judged.findings] == [state]
    assert ("than the 3 before" in summary(judged)) == (state == "worse")


def test_findings_of_several_trials_are_one_entry_only_if_they_have_one_cause():
    def because(node, *rules):
        return pending(1, node, why=Cause([f"{node} has a cause."], blames=frozenset(rules)))

    text = summary(result(because("a", "pvc"), because("b", "pvc", "cpu"), because("c", "pvc")))

    assert "2 findings" in text
    assert re.search(
        r"a has a cause.*Likewise in 1 other trial: draining c.*b has a cause", text, re.S
    )


def test_a_finding_is_gone_only_if_its_trial_ran_and_capacity_is_compared():
    old = result(pending(1))
    placed = pod("a", nodeName="worker-0", requests={"cpu": "1500m"})

    text = summary(compared(old, result(pods=[placed])), verbose=True)

    assert "- gone: ns/deployment/web pending (drain)" in text
    assert re.search(r"pool worker +same +2 -> 1 +16 -> 14.5", text)
    assert compared(old, result(drains=())).comparison.gone == []


@pytest.mark.parametrize(
    "change",
    [{"findings": [{}]}, {"findings": 3}, {"capacity": {"pools": 1}}, {"version": 2}],
    ids=str,
)
def test_a_damaged_baseline_is_refused_before_any_work(tmp_path, change):
    (file := tmp_path / "main.json").write_text(json.dumps(result_json(result()) | change))
    with pytest.raises(SchedError, match="Make one with"):
        Baseline.load(file)


PIECES = [
    "```",
    "````\n",
    "\n",
    "</details>",
    "@all",
    "]]>",
    "<a>",
    "&",
    '"',
    "\x1b",
    "\0",
    "\r",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_the_users_text_stays_text(text):
    mark = f"{text}MARK"
    finding = Finding(Unschedulable({}, mark), f"<{mark}", file=text, line=1, why=Cause([mark]))
    data = replace(result(finding), notes=[mark], untried=[(mark, mark)])

    assert "MARK" in ElementTree.fromstring(junit(data, strict=False)).find(".//failure").text
    fence = ""
    for line in markdown(data, strict=False).splitlines():
        if fence and re.fullmatch(rf" *{fence}`* *", line):
            fence = ""
        elif not fence:
            assert "MARK" not in line
            fence = re.match("(```+)?", line)[0]
    assert not fence


def test_junit_fails_on_what_the_exit_code_fails_on():
    old, warning = pending(1), Finding(OnlyReplicaAway(0), "ns/deployment/db", warning=True)
    data = compared(result(old), result(old, warning))
    suites = [ElementTree.fromstring(junit(data, strict=each))[0] for each in (False, True)]
    assert [(s.get("failures"), s.get("skipped")) for s in suites] == [("0", "1"), ("1", "1")]


@given(st.integers(0, 300), st.integers(0, 300), st.booleans())
def test_the_search_finds_the_boundary_and_has_tried_both_its_sides(answer, guess, shrinks):
    tried = []

    def trouble(count):
        tried.append(count)
        return max(0, answer - count) if shrinks else int(count < answer)

    assert fewest(trouble, guess, 0, 300) == answer
    assert {answer, max(answer - 1, 0)} <= set(tried)
    assert len(set(tried)) == len(tried) <= (3 if abs(guess - answer) <= 1 else 20)


def test_the_search_gives_up_when_more_nodes_do_not_help():
    assert fewest(lambda count: 1, 5, 0, 16) is None


@pytest.mark.parametrize(
    "key",
    [
        "eks.amazonaws.com/nodegroup",
        "cloud.google.com/gke-nodepool",
        "kubernetes.azure.com/agentpool",
        "karpenter.sh/nodepool",
        "node.kubernetes.io/instance-type",
    ],
)
def test_real_nodes_fall_into_pools(key):
    assert pool_of(node("n", {"node.kubernetes.io/instance-type": "m5", key: "main"})) == "main"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (pool("a", 1, zone=["a"]), "did you mean 'zones'"),
        (pool("a", "3"), "count must be a number"),
        (pool("a", 1) | {"spec": {"cpu": 4}}, "spec.count is missing"),
        (pool("a", 1) | {"kind": "Pools"}, "did you mean 'Pool'"),
        (pool("a", 1) | {"cpu": 4}, "under spec"),
        (pool("a", 1) | {"apiVersion": "k8s-sched.io/v2"}, "needs apiVersion"),
        (pool("a", 1) | {"apiVersion": "k8s-shed.io/v1"}, "needs apiVersion"),
        ([pool("a", 15_000), pool("b", 15_000)], "30000 nodes in all"),
    ],
)
def test_a_wrong_pool_is_refused(document, message):
    with pytest.raises(SchedError, match=message):
        describe(read(document))
