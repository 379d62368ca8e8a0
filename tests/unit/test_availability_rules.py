"""When too few Ready pods are a finding and when a warning, on states and times written by hand."""

import pytest
from e2e.specs import pod_affinity, spread
from hypothesis import given
from hypothesis import strategies as st
from states import bare, pdb, state, terminating, worker, workload
from support import owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE, InputError
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._rehearse.checks import check_disruption, check_placement
from pytest_k8s_sched._rehearse.checks.disruption import Disruption
from pytest_k8s_sched._rehearse.checks.readiness import PodChange, effects
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.trials.policy import _min_pod_age

LOST_ZONE = Disruption(ZONE, "a", silent={"a1"})
DRAIN = Disruption(HOSTNAME, "a1", cordoned={"a1"})
RESTART = Disruption(restarted={f"default/{kind}/web" for kind in ("statefulset", "daemonset")})
MINIMUM = "k8s-sched.io/min-available"


def brief(findings):
    return [("warning: " if f.warning else "") + f.kind for f in findings]


def annotated(objects, least):
    objects[0]["metadata"]["annotations"] = {MINIMUM: least}
    return objects


def dip(objects, lost, disruption=DRAIN):
    """The first `lost` pods are away for 30 s."""
    now = state(*objects)
    changes = [PodChange(pod, *turn) for pod in now.pods[:lost] for turn in ((0, -1), (30, 1))]
    return check_disruption(now, now, disruption, effects(now, now, disruption, changes))


@pytest.mark.parametrize(
    ("replicas", "lost", "limit", "least", "found"),
    [
        (3, 1, None, None, []),
        (2, 1, None, None, []),  # half is not fewer than half
        (2, 2, None, None, ["outage"]),
        (2, 2, {"minAvailable": 0}, "0", ["outage"]),
        (3, 2, None, None, ["warning: degraded"]),
        (3, 2, {"minAvailable": 1}, None, ["warning: degraded"]),
        (3, 2, {"minAvailable": 2}, None, ["degraded"]),
        (3, 2, {"maxUnavailable": "33%"}, None, ["degraded"]),
        (3, 1, {"minAvailable": 3}, None, []),
        (4, 1, None, "4", ["degraded"]),
        (4, 1, None, "3", []),
        (4, 1, None, "75%", []),
        (4, 1, None, "76%", ["degraded"]),  # rounded up
        (4, 1, None, "0%", []),
        (1, 1, None, None, ["warning: away"]),
        (1, 1, {"maxUnavailable": 1}, None, ["warning: away"]),
        (1, 1, {"minAvailable": 1}, None, ["degraded"]),
        (1, 1, None, "1", ["degraded"]),
    ],
)
def test_the_fewest_ready_pods_decide(replicas, lost, limit, least, found):
    web = annotated(workload("web", *["b1"] * replicas), least or "0")
    assert brief(dip(web + ([pdb("web", replicas, **limit)] if limit else []), lost)) == found


def test_a_pdb_counts_the_pods_of_every_workload_that_it_covers():
    web, canary = workload("web", "b1", "b1", "b1"), workload("canary", "c1", "c1")
    for pod in canary[1:]:
        pod["metadata"]["labels"] = {"app": "web"}
    both = [*web, *canary, pdb("web", 5, minAvailable=3)]

    assert brief(dip(both, 2)) == ["warning: degraded"]
    assert [each.message for each in dip([*both[:-1], pdb("web", 5, minAvailable=4)], 2)] == [
        "has only 1 of 3 pods Ready for 30 s, where PodDisruptionBudget web asks for 4"
    ]


def test_a_pod_that_is_not_ready_does_not_serve():
    web = workload("web", "b1", "b1", "c1")
    web[-1]["status"]["conditions"] = []
    assert [each.message for each in dip(web, 2)] == ["has 0 of 3 pods Ready for 30 s"]


@pytest.mark.parametrize(
    ("kind", "limit", "guard", "found"),
    [
        ("StatefulSet", "100%", [], ["warning: away"]),
        ("StatefulSet", "99%", [], ["outage"]),
        ("DaemonSet", "99%", [], ["warning: away"]),
        ("StatefulSet", 3, [pdb("web", 3, minAvailable=1)], ["outage"]),
    ],
)
def test_an_update_strategy_may_ask_for_all_pods_at_once(kind, limit, guard, found):
    strategy = {"rollingUpdate": {"maxUnavailable": limit}}
    web = workload("web", "a1", "b1", "c1", kind=kind, updateStrategy=strategy)
    assert brief(dip(web + guard, 3, RESTART)) == found


def test_a_daemon_is_missed_with_its_node_only_if_its_annotation_says_so():
    agent = workload("web", "a1", "b1", "c1", kind="DaemonSet")
    assert dip(agent, 3, Disruption()) == []
    assert brief(dip(annotated(agent, "3"), 1, Disruption())) == ["degraded"]


def test_the_annotation_holds_without_a_trial_too():
    assert brief(check_placement(state(*annotated(workload("web", "a1"), "2")))) == ["degraded"]
    assert brief(check_placement(state(*annotated(workload("web", None), "1")))) == ["pending"]


def test_a_percentage_in_the_annotation_is_shown_with_its_arithmetic():
    (found,) = dip(annotated(workload("web", "b1", "b1", "c1"), "50%"), 2)
    assert found.message.endswith("asks for 50% of 3, which rounds up to 2")


def test_a_percentage_of_no_replicas_asks_for_none():
    assert brief(check_placement(state(*annotated(workload("web"), "1")))) == ["degraded"]
    assert check_placement(state(*annotated(workload("web"), "100%"))) == []


def test_a_job_is_not_judged_by_the_annotation():
    job = workload("web", kind="Job", suspend=True, parallelism=1)
    assert check_placement(state(*annotated(job, "1"))) == []


@pytest.mark.parametrize("text", ["two", "-1", "101%", "0.5%", "%", "", "²"])
def test_the_annotation_must_be_a_number_or_a_percentage_also_on_the_pod_template(text):
    web = owner("Deployment", "web", 2)
    web["spec"]["template"]["metadata"]["annotations"] = {MINIMUM: text}
    with pytest.raises(InputError, match="takes a number of pods"):
        describe(read(web))


def left_pending(*nodes, disruption=DRAIN, guard=(), **rules):
    """web's pod on a1 has gone, and finds no node. The others are on these."""
    cordoned = worker("a1") | {"spec": {"unschedulable": True}}
    cluster = [cordoned, worker("b1"), worker("c1"), *guard, bare("other", "b1", labels={"a": "b"})]
    before, after = (
        state(*cluster, *workload("web", first, *nodes, pods=pod_spec(**rules)))
        for first in ("a1", None)
    )
    changes = [PodChange(before.pods[1], 0, -1)]
    found = check_disruption(before, after, disruption, effects(before, after, disruption, changes))
    return brief(each for each in found if each.kind == "pending")


APART = {"affinity": pod_affinity("podAntiAffinity", "web", ZONE)}
SPREAD = {"topologySpreadConstraints": spread(ZONE, {"app": "web"})}


def test_a_pod_that_waits_only_for_its_own_domain_is_a_warning_while_most_serve():
    assert left_pending("b1", "c1", **APART) == ["warning: pending"]
    assert left_pending("b1", "c1", **SPREAD) == ["warning: pending"]


def test_a_single_replica_may_stay_away_only_if_its_pdb_allows_that():
    assert left_pending(guard=[pdb("web", 1, maxUnavailable=1)]) == ["warning: pending"]
    assert left_pending(guard=[pdb("web", 1, minAvailable=1)]) == ["pending"]
    assert left_pending() == ["pending"]


def test_any_other_pod_that_stays_away_is_a_finding():
    strict = [pdb("web", 3, minAvailable=3)]
    assert left_pending("b1", "c1") == ["pending"]  # it lacks room
    assert left_pending("b1", "b1", **APART) == ["pending"]  # its rule would allow c1
    assert left_pending("b1", "b1", "c1", "c1", **SPREAD) == ["pending"]
    assert left_pending("b1", nodeSelector={ZONE: "b"}, **APART) == ["pending"]  # half is not most
    assert left_pending("b1", "c1", guard=strict, **APART) == ["pending"]
    assert left_pending("b1", "c1", disruption=Disruption(permanent=True), **APART) == ["pending"]


def test_a_stateful_set_may_wait_for_a_silent_node_while_most_of_it_serves():
    db, first, *rest = workload("db", "a1", "b1", "c1", kind="StatefulSet")
    before, after = state(db, first, *rest), state(db, terminating(first), *rest)
    lost = effects(before, after, LOST_ZONE, [PodChange(first, 0, -1)])
    assert brief(check_disruption(before, after, LOST_ZONE, lost)) == ["warning: stuck"]


@pytest.mark.parametrize(("priority", "found"), [(-1, []), (0, ["pending", "preempted"])])
def test_a_preempted_pod_of_negative_priority_has_done_its_job(priority, found):
    spec = pod_spec(priority=priority)
    victim, now = workload("spare", "a1", pods=spec)[1], state(*workload("spare", None, pods=spec))

    assert brief(check_placement(now, [victim])) == found
    assert brief(check_placement(now)) == ["pending"]


SPANS = st.lists(
    st.tuples(st.integers(0, 9), st.integers(0, 9) | st.none()), min_size=1, max_size=5
)


@given(SPANS, st.randoms(use_true_random=False))
def test_an_effect_agrees_with_a_count_at_each_second_in_any_order_of_events(spans, shuffler):
    now = state(*workload("web", *["a1"] * len(spans)))
    changes = [PodChange(now.pods[0], gone, -1) for gone, _ in spans]
    changes += [PodChange(now.pods[0], gone + away, 1) for gone, away in spans if away is not None]
    shuffler.shuffle(changes)
    ready = [
        sum(time < gone or (away is not None and time >= gone + away) for gone, away in spans)
        for time in range(20)
    ]

    (effect,) = effects(now, now, DRAIN, changes)

    assert [effect.at(time) for time in range(20)] == ready
    assert (effect.fewest, effect.after) == (min(ready), ready[-1])
    if min(ready) < len(spans):
        assert effect.seconds == (None if ready[-1] == min(ready) else ready.count(min(ready)))


@pytest.mark.parametrize(
    ("age", "seconds"), [("5m", 300), ("1h30m", 5400), ("1.5h", 5400), ("90s", 90), (None, 0)]
)
def test_min_pod_age_is_a_go_duration(age, seconds):
    config = {"name": "DefaultEvictor", "args": {"minPodAge": age}}
    assert _min_pod_age({"profiles": [{"pluginConfig": [config]}]}) == seconds
