"""What `check` prints by default, and the grids of its pages, from results written by hand."""

import json
import re
from dataclasses import fields, replace
from string import Formatter

import pytest
from support import DATA

from pytest_k8s_sched._explain import report
from pytest_k8s_sched._explain.proposals import Cause
from pytest_k8s_sched._model.state import ClusterState
from pytest_k8s_sched._rehearse.capacity.usage import capacity
from pytest_k8s_sched._rehearse.checks.readiness import Effect
from pytest_k8s_sched._rehearse.findings import PLACEMENT, Cure, Finding, Step
from pytest_k8s_sched._rehearse.input.inventory import Draft
from pytest_k8s_sched._rehearse.input.remarks import Note
from pytest_k8s_sched._rehearse.output import wording
from pytest_k8s_sched._rehearse.output.html import write_report
from pytest_k8s_sched._rehearse.output.markdown import markdown
from pytest_k8s_sched._rehearse.output.tables import changes_text
from pytest_k8s_sched._rehearse.output.text import summary
from pytest_k8s_sched._rehearse.problems import (
    OnlyReplicaAway,
    Outage,
    Paused,
    TooFewReady,
    Unschedulable,
)
from pytest_k8s_sched._rehearse.result import Result, StepResult

ZONE, DRAIN, RESTART = Step("zone", "a"), Step("drain", "n1"), Step("restart")
WEB, DB = "shop/deployment/web", "shop/statefulset/db"
NO_ROOM = Cause(["No node has room."], blames=frozenset(["cpu"]))


def result(*reported, steps=()):
    empty = capacity(ClusterState({}, [], [], 34))
    return Result(Draft(), "1.34.0", 3, capacity=empty, steps=list(steps), reported=list(reported))


def away(name, trial, seconds=1):
    return Finding(OnlyReplicaAway(seconds, pods=1), name, warning=True, trial=trial)


def pending(pods, trial, **more):
    problem = Unschedulable({}, "words", pods=pods, wanted=6, stalls_rollout=trial == RESTART)
    return Finding(problem, WEB, trial=trial, why=NO_ROOM, **more)


def test_warnings_that_say_the_same_are_one_line():
    names = ["shop/deployment/mail", "shop/deployment/db", DB]
    found = [away(name, *when) for name in names for when in ((ZONE, 350), (DRAIN,))]
    paused = [Finding(Paused(), name, warning=True) for name in names[:2]]

    *lines, closing = filter(None, summary(result(*found, *paused)).splitlines())

    assert lines == [
        "warning: 3 workloads have one replica, so each is away during a drain or a lost zone: "
        "mail, shop/deployment/db, shop/statefulset/db",
        "  The longest absence is about 6 minutes, after losing zone a.",
        "warning: db, mail: is paused, so its pod template was not tried",
    ]
    assert closing.startswith("No findings, 2 warnings. Checked")


def test_too_few_ready_pods_are_no_second_finding_beside_the_pods_that_stay_away():
    too_few = Finding(TooFewReady(pods=2, ready=4, wanted=6, needed=5), WEB, trial=ZONE)
    accepted = pending(2, ZONE, warning=True, excuse="accepted")

    assert "min-available" not in summary(result(too_few, pending(2, ZONE)))
    assert "min-available" in summary(result(too_few, accepted))


def test_a_workload_that_did_not_come_to_rest_does_not_count_as_checked():
    rows = [{"workload": WEB}, {"workload": DB}]

    assert replace(result(), workloads=rows, unsettled=[DB]).coverage() == (1, 2)


def test_one_problem_is_one_finding_with_its_worst_trial_and_each_cure_that_it_needs():
    one, two = Cure("have 4 nodes", tried=True), Cure("have 5 nodes", tried=True)
    bearable = pending(3, Step("drain", "n2"), warning=True, excuse="within its PDB")

    text = summary(result(pending(1, DRAIN, cure=one), pending(2, ZONE, cure=two), bearable))

    assert text.splitlines()[:-2] == [
        f"{WEB}: after losing zone a, 2 of 6 pods Pending",
        "  No node has room.",
        "  Likewise in 2 other trials: draining n1; draining n2.",
        "  Cure, tried on the twin:",
        "    have 5 nodes",
        "  Cure for draining n1, tried on the twin:",
        "    have 4 nodes",
    ]
    assert text.splitlines()[-1].startswith("1 finding. ")


def test_a_rollout_that_never_ends_is_a_problem_of_its_own():
    assert "2 findings. " in summary(result(pending(1, DRAIN), pending(1, RESTART)))


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("timed_out", [False, True])
@pytest.mark.parametrize("found", [[], [away(DB, DRAIN)], [pending(1, DRAIN)]], ids=len)
def test_only_a_check_that_passes_says_no_findings(found, timed_out, strict):
    outcome = replace(result(*found), timed_out=timed_out)
    for text in (summary(outcome, strict=strict), markdown(outcome, strict=strict)):
        assert ("no findings" in text.lower()) == (outcome.exit_code(strict=strict) == 0)


def test_both_grids_show_ready_counts_and_no_tick_for_what_was_not_touched(tmp_path):
    part, whole = Step("upgrade", "n1"), Step("upgrade", "every node")
    steps = [
        StepResult(DRAIN, [Effect(WEB, 3, 3, [(0, 2), (5, 3)])]),
        StepResult(part, [Effect(WEB, 3, 3, [(0, 2)])], goes_on=True),
        StepResult(whole, [Effect(WEB, 3, 3, [(0, 2), (10, 0), (70, 3)])]),
    ]
    outage = Finding(Outage(wanted=3, seconds=60, by="drains", pods=3), WEB, trial=whole)
    outcome = result(outage, steps=steps)
    outcome.at_rest = {DB: Effect(DB, 1, 1), WEB: Effect(WEB, 3, 3)}
    shown = {"name": "", "outcome": "passed", "message": "", "about": [], **report.BLANK}
    pictures = [shown | {"trial": vars(step)} for step in (PLACEMENT, DRAIN, part, whole)]

    page = write_report(tmp_path, "embedded", outcome, pictures).read_text()
    comment = markdown(outcome, strict=False)

    assert f"| `{WEB}` | ✓ 3/3 | ✓ 2/3 | **✗ 0/3** |\n| `{DB}` | ✓ 1/1 | · | · |" in comment
    cells = re.findall(r'<td class="(\w+)">(?:<a.*?>)?([^<]*)', page)
    assert cells[2:5] == [("finding", "0/3"), ("fine", "1/1"), ("quiet", "·")]
    assert "in 2 trials" in page
    assert "in 2 trials" in comment
    link = re.search(r'href="#([\w-]+)">Timeline of web', page)[1]
    assert re.search(rf'id="{link}".*?2/3.*?10 s.*?0/3.*?60 s.*?3/3', page, re.S)


def test_the_stored_report_of_a_check_of_the_first_release_still_renders_whole():
    stored = json.loads((DATA / "report-v1-check.json").read_text())
    (finding,) = stored["check"]["findings"]

    page = report.render(stored)

    for text in (finding["workload"], finding["headline"], finding["cure"]["text"], "#finding-1"):
        assert text in page


def test_a_custom_resource_keeps_its_kind_in_a_list_of_names():
    found = [away(name, DRAIN) for name in ("mon/prometheus/k8s", "mon/alertmanager/main", WEB)]

    assert "a drain: alertmanager/main, prometheus/k8s, web\n" in summary(result(*found))


def test_a_finding_says_that_an_autoscaler_has_raised_the_requests():
    red, green = result(pending(1, PLACEMENT)), result()
    for each in (red, green):
        each.inventory.note(Note.RAISED_REQUESTS, [WEB])

    assert ["minAllowed" in summary(each) for each in (red, green)] == [True, False]


def test_each_statement_names_only_fields_of_its_problem():
    for problem, text in wording._STATEMENTS.items():
        named = {name for _, name, _, _ in Formatter().parse(text) if name}
        assert named <= {each.name for each in fields(problem)}, problem


def test_a_table_of_changes_that_is_cut_says_so():
    change = {"figure": "nodes", "resource": None, "before": 1, "after": 2}

    text = changes_text([change | {"of": f"pool {number}"} for number in range(42)])

    assert text.endswith("\nand 2 more; --json has all")
