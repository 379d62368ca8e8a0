"""What counts as a finding and what as a warning, on cluster states written by hand."""

import inspect
from copy import deepcopy

import pytest
from e2e.specs import spread
from hypothesis import given
from hypothesis import strategies as st
from states import bare, pdb, state, terminating, worker, workload
from support import ROOT, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._model import pdb as pdbs
from pytest_k8s_sched._rehearse import problems
from pytest_k8s_sched._rehearse.checks import check_disruption, check_placement
from pytest_k8s_sched._rehearse.checks.disruption import Disruption
from pytest_k8s_sched._rehearse.checks.readiness import PodChange, effects

DRAIN = Disruption(HOSTNAME, "a1", cordoned={"a1"})
LOST_ZONE = Disruption(ZONE, "a", silent={"a1"})
RESTART = Disruption(restarted={"default/statefulset/web", "default/replicaset/web"})
WEB = {"app": "web"}


def brief(findings):
    return [("warning: " if f.warning else "") + f"{f.kind} {f.pods}" for f in findings]


def judged(before, after, disruption):
    """The pods on a1 go at once, and those that are new in `after` are Ready a second later."""
    before, after = state(*before), state(*after)
    changes = [PodChange(p, 0, -1) for p in before.pods if p["spec"]["nodeName"] == "a1"]
    stayed = [p for p in before.pods if p["spec"]["nodeName"] != "a1"]
    new = (
        p for p in after.pods if p not in stayed and p["spec"]["nodeName"] not in disruption.silent
    )
    changes += [PodChange(p, 1, 1) for p in new if p["spec"]["nodeName"]]
    losses = effects(before, after, disruption, changes)
    return check_disruption(before, after, disruption, losses, check_placement(before))


def test_missing_pods_are_counted_once_against_what_was_asked_for():
    db = workload("db", "a1", None, None, kind="StatefulSet", replicas=5)
    db[-1]["status"]["conditions"][0]["message"] = "0/3 nodes are available: 3 Too many pods."
    capped = workload("web", "a1", None)
    capped[0]["metadata"]["annotations"] = {"k8s-sched.io/replicas": "70000"}

    found = check_placement(state(*db, *capped))

    assert [each.message.partition(":")[0] for each in found] == [
        "69999 of 70000 pods Pending (69998 not yet created)",
        "3 of 5 pods Pending (2 not yet created)",
        "1 of 5 pods Pending",
    ]


@pytest.mark.parametrize(
    ("rule", "nodes", "found"),
    [
        (spread(ZONE, WEB), ["a1", "a1", "a1", "b1"], ["skew 2"]),
        (spread(ZONE, WEB), ["a1", "a1", "b1", "c1"], []),
        (spread(ZONE, {"app": "wbe"}), ["a1"], ["matches-nothing 0"]),
        (spread("rack", WEB, "ScheduleAnyway"), ["a1"], ["matches-nothing 0"]),
    ],
)
def test_spread_constraints(rule, nodes, found):
    web = workload("web", *nodes, pods=pod_spec(topologySpreadConstraints=rule))
    assert brief(check_placement(state(*web))) == found


@pytest.mark.parametrize(
    ("limit", "disruption", "found"),
    [
        (None, DRAIN, "pending 1"),
        ({"maxUnavailable": 1}, DRAIN, "warning: pending 1"),
        ({"minAvailable": "51%"}, DRAIN, "warning: pending 1"),
        ({"minAvailable": "67%"}, DRAIN, "pending 1"),
        ({"maxUnavailable": 1}, Disruption(permanent=True), "pending 1"),
    ],
)
def test_a_pdb_excuses_a_shortage_while_it_is_met_and_the_nodes_will_return(
    limit, disruption, found
):
    guard = [pdb("web", 3, **limit)] if limit else []
    before, after = workload("web", "a1", "b1", "c1"), workload("web", None, "b1", "c1")
    assert brief(judged(before + guard, after + guard, disruption)) == [found]


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (workload("web", "a1", "a1"), workload("web", "b1", "c1"), ["outage 2"]),
        (workload("web", "a1", "b1"), workload("web", "c1", "b1"), []),
        (workload("web", "a1"), workload("web", "b1"), ["warning: away 1"]),
        (workload("web", "a1", "b1"), workload("web", "a1", "b1"), ["warning: returns 1"]),
        ([bare("once", "a1")], [], ["lost 1"]),
        # What was wrong before counts again only if the drain has made it worse.
        (workload("web", "b1", None), workload("web", "b1", None), []),
        (workload("web", "a1", "b1", None), workload("web", None, "b1", None), ["pending 2"]),
    ],
)
def test_what_a_drain_costs(before, after, found):
    assert brief(judged(before, after, DRAIN)) == found


@pytest.mark.parametrize(("end", "found"), [("FailureTarget", ["job-failed 1"]), ("Complete", [])])
def test_a_job_that_a_drain_ends_for_good(end, found):
    job, pod = workload("batch", "a1", kind="Job", parallelism=1)
    ended = job | {"status": {"conditions": [{"type": end, "status": "True"}]}}
    assert brief(judged([job, pod], [ended], DRAIN)) == found


def test_a_stateful_set_waits_for_its_pod_on_a_silent_node():
    db, first, second = workload("db", "a1", "b1", kind="StatefulSet")

    (finding,) = judged([db, first, second], [db, terminating(first), second], LOST_ZONE)

    assert (finding.kind, finding.pods, finding.warning) == ("stuck", 1, False)
    assert "out-of-service" in finding.message


def test_a_blocked_drain_names_pdbs_that_overlap():
    web = [*workload("web", "a1", "b1"), pdb("web", 2, 1), pdb("web", 2, 1, "all")]

    (finding,) = judged(web, web, Disruption(cordoned={"a1"}, blocked=[web[1]]))

    assert finding.message == (
        "blocks draining a1: poddisruptionbudget/all, poddisruptionbudget/web will not let 1 pod go, "
        "because they overlap"
    )


def test_a_restart_must_finish_and_the_skew_that_it_leaves_is_a_warning():
    spec = pod_spec(topologySpreadConstraints=spread(ZONE, WEB))
    before, after = (
        workload("web", "a1", *rest, pods=spec) for rest in (["b1", "c1"], ["a1", None])
    )

    found = judged(before, after, RESTART)

    assert brief(found) == ["warning: skew 1", "pending 1"]
    assert found[1].message.endswith("The rollout cannot finish.")


@pytest.mark.parametrize(
    ("now", "guard", "found"),
    [
        ("c1", [], ["warning: preempted 1"]),
        ("c1", [pdb("web", 2, minAvailable=1)], ["warning: preempted 1"]),
        ("c1", [pdb("web", 2, minAvailable=2)], ["preempted 1"]),
        (None, [pdb("web", 2, minAvailable=1)], ["preempted 1", "pending 1"]),
    ],
)
def test_a_preemption_is_a_finding_if_it_loses_a_pod_or_breaks_a_pdb(now, guard, found):
    before, after = workload("web", "a1", "b1"), workload("web", now, "b1")
    assert brief(judged(before + guard, after + guard, Disruption(preempted=[before[1]]))) == found


@given(
    st.integers(1, 12), st.integers(0, 12) | st.integers(0, 100).map("{}%".format), st.booleans()
)
def test_a_pdb_is_broken_by_exactly_the_losses_that_leave_it_unmet(size, value, least):
    budget = pdb("web", size, **{"minAvailable" if least else "maxUnavailable": value})
    pods = workload("web", *["a1"] * size)[1:]
    for lost in range(1, size + 1):
        assert pdbs.is_broken_by(budget, pods[:lost]) == (not pdbs.is_met(budget, pods[lost:]))


PLACES = st.lists(st.sampled_from(["a1", "a2", "b1", None]), min_size=1, max_size=4)


@given(PLACES, PLACES, st.sampled_from([DRAIN, LOST_ZONE, RESTART]), st.booleans())
def test_a_check_changes_nothing_and_does_not_depend_on_order(old, new, disruption, guarded):
    spec = pod_spec(topologySpreadConstraints=spread(ZONE, WEB))
    shared = [worker("a1"), worker("a2"), worker("b1"), *workload("db", "a1", "b1")]
    shared += [pdb("web", len(old), maxUnavailable=1)] if guarded else []
    sides = [shared + workload("web", *places, pods=spec) for places in (old, new)]
    copies = deepcopy(sides)

    found = [(f.workload, f.message) for f in judged(*sides, disruption)]
    backwards = judged(*(side[::-1] for side in sides), disruption)

    assert sides == copies
    assert sorted(found) == sorted((f.workload, f.message) for f in backwards)


def test_the_docs_list_every_kind_of_problem():
    page = (ROOT / "docs" / "check.md").read_text()
    kinds = {
        getattr(each, "kind", None) for _, each in inspect.getmembers(problems, inspect.isclass)
    }
    assert [kind for kind in kinds - {None} if f"`{kind}`" not in page] == []
