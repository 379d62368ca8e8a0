"""What a failure tells, in the terminal, in JUnit XML and in the report, through xdist."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from support import DATA, PYTEST

from pytest_k8s_sched._explain import report

HOSTILE = "<img src=x onerror=document.title='owned'><script>document.title='owned'</script>"
SOURCE = f"""
import pytest
from pytest_k8s_sched import assert_spread

def test_passes(namespace):
    namespace.pod("p").wait_running()

def test_skew(zones, nodes, namespace):
    nodes[0].load(0.7, 0.7)
    assert_spread(namespace.replica_set("web", 15).wait_running())

def test_timeout(nodes, namespace):
    nodes[1].cordon()
    nodes[2].taint("gpu=yes:NoSchedule")
    huge = namespace.pod("huge", requests={{"cpu": 99}})
    huge.wait_unschedulable()
    huge.wait_running(timeout=0)

def test_plain(cluster, nodes, namespace):
    nodes[0].annotate({{"note": {HOSTILE!r}}})
    nodes[0].add_resource("example.com/x", 1)
    wants = {{"requests": {{"example.com/x": 1}}}}
    namespace.pod("low", **wants).wait_running()
    namespace.pod("high", priority_class_name=cluster.priority_class("p", 1), **wants).wait_running()
    nodes[0].drain()
    assert not "so", {HOSTILE!r} + cluster.kubeconfig.read_text()

@pytest.mark.workers(200)
def test_large(zones, namespace):
    for node in zones["a"]:
        node.cordon()
    assert_spread(namespace.replica_set("web", 301).wait_running(), max_skew=0)
"""


@pytest.fixture(scope="module")
def failed_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "test_user.py").write_text(SOURCE)
    arguments = [*PYTEST, "-n1", "--junitxml=junit.xml", "--sched-report=report"]
    return folder, subprocess.run(arguments, cwd=folder, capture_output=True, text=True).stdout


def test_every_failure_carries_the_state_and_none_of_our_frames(failed_run):
    folder, output = failed_run
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    texts = {case.get("name"): case.findtext("failure") for case in cases}

    assert "4 failed, 1 passed" in output
    assert "pytest_k8s_sched/" not in output
    for expected in ("3/6/6", "outweighed PodTopologySpread", "worker-0: load of 70%"):
        assert expected in texts["test_skew"]
    for expected in ("cordoned", "gpu=yes:NoSchedule", "Pending:", "worker-1: cordon"):
        assert expected in texts["test_timeout"]
    assert "The cluster before clean-up" in texts["test_plain"]
    for expected in ("67 nodes", "and 64 more: cordon", "only on clusters of up to 50 nodes"):
        assert expected in texts["test_large"]
    assert len(texts["test_large"].splitlines()) < 40


def test_the_json_is_versioned_with_failures_first_and_no_credential(failed_run):
    folder = failed_run[0] / "report"
    data = json.loads((folder / "report.json").read_text())

    assert data["version"] == 1
    assert [test["outcome"] for test in data["tests"]] == ["failed"] * 4 + ["passed"]
    assert {"change", "binding", "preempted", "evicted"} <= {
        m["kind"] for m in data["tests"][2]["timeline"]
    }
    assert "<credential>" in data["tests"][2]["message"]
    assert all("k8s-sched-token-" not in file.read_text() for file in folder.iterdir())


def test_a_stored_report_of_version_1_still_renders():
    page = report.render(json.loads((DATA / "report-v1.json").read_text()))
    assert "NodeResourcesFit" in page
    assert "worker-2" in page


def test_the_page_works_offline_in_a_real_browser(failed_run):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on PATH")
    address, requests = (failed_run[0] / "report" / "index.html").as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, chromium_sandbox=False)
        page = browser.new_context(offline=True).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        skew, _, plain, large, passed = page.locator(".test").all()

        assert requests == [address]
        assert page.title() == "Scheduling report"
        assert page.locator("img, script").count() == 0
        assert HOSTILE in plain.locator("pre").inner_text()
        assert [node.locator(".pod").count() for node in skew.locator(".node").all()] == [
            3,
            6,
            6,
            0,
        ]
        bar = skew.locator(".gauge div").first
        assert bar.locator("i").bounding_box()["width"] / bar.bounding_box()[
            "width"
        ] == pytest.approx(0.7, abs=0.01)
        before = skew.locator(".chart:visible").inner_text()
        skew.locator(".scores label").first.click()
        assert skew.locator(".chart:visible").inner_text() != before
        assert large.locator(".node:visible").count() == 201
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not passed.locator(".zones").is_visible()


def test_a_wrong_argument_gets_the_state_only_if_the_test_has_changed_it(run):
    source = """
        def test_untouched(namespace):
            namespace.pod("p", request={})

        def test_touched(cordoned_node, namespace):
            namespace.pod("p", request={})
        """
    untouched, touched = run(source, "-rN").stdout.str().split("_ test_touched _")

    assert "did you mean 'requests'" in untouched
    assert ["before clean-up" in text for text in (untouched, touched)] == [False, True]


def test_repeats_end_with_rates_and_placements(run):
    result = run(
        """
        import os

        @pytest.mark.parametrize("size", [3, 6])
        def test_flake(nodes, namespace, request, size):
            namespace.replica_set("web", size).wait_running()
            assert "run2" not in request.node.name
        """,
        *("test_user.py::test_flake[3]", "--sched-repeat=4", "-n2"),
    )
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.re_match_lines([r"test_user.py::test_flake\[3\] +1/4 +25% +web 1/1/1 \(x4\)"])


def test_a_flaky_test_gets_fresh_fixtures_and_is_listed(run):
    result = run("""
        names = []

        @pytest.mark.flaky(reruns=2)
        def test_lucky(nodes, namespace):
            assert "tried" not in nodes[0].raw["metadata"]["labels"]
            nodes[0].label({"tried": "yes"})
            namespace.pod("same-name").wait_running()
            names.append(namespace.name)
            assert len(set(names)) == 2
    """)
    assert result.parseoutcomes() == {"passed": 1, "rerun": 1}
    result.stdout.fnmatch_lines(
        ["*flaky tests that passed on retry*", "*test_lucky passed on attempt 2"]
    )
