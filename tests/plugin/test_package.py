"""The wheel, and the examples in the docs."""

import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT, command

from pytest_k8s_sched.descheduler._strategies import STRATEGIES, DefaultEvictor

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    return [(page.stem, text) for page in PAGES for text in pattern.findall(page.read_text())]


def test_the_wheel_ships_the_suite_and_runs_it_from_any_folder(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    (tmp_path / "conftest.py").write_text("raise RuntimeError")

    done = command(
        "suite",
        "-k",
        "gpu_nodes_only",
        "-n1",
        "-v",
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
    )

    assert "2 passed" in done.stdout, done.stdout + done.stderr
    assert str(site / "pytest_k8s_sched" / "_suite") in done.stdout
    assert (site / "pytest_k8s_sched" / "py.typed").exists()


def test_the_python_examples_pass(pytester, pytestconfig):
    shutil.copytree(ROOT / "docs" / "examples", pytester.path, dirs_exist_ok=True)
    examples = [each for each in blocks("python") if "def test_" in each[1]]
    pytester.makepyfile(**{f"test_{index}": text for index, (_, text) in enumerate(examples)})

    result = pytester.runpytest_subprocess("-rs", "-n2", "--sched-warm")

    outcomes = result.parseoutcomes()
    assert result.ret == 0
    assert outcomes["passed"] + outcomes.get("skipped", 0) >= len(examples)
    skips = [line for line in result.outlines if line.startswith("SKIPPED")]
    assert all(re.search("no (descheduler|cluster-autoscaler|grpcio)", line) for line in skips)


@pytest.mark.parametrize(
    "text", [text for _, text in blocks("python") if "def test_" not in text], ids=lambda _: ""
)
def test_the_scripts_print_what_they_promise(text, tmp_path):
    output = subprocess.check_output([sys.executable, "-c", text], text=True, cwd=tmp_path)
    assert output.splitlines() == re.findall(r"print\(.*# (.*)", text)


@pytest.mark.parametrize(
    "session",
    # Those on the example of several pools share a control plane, in test_questions.py.
    [text for _, text in blocks("console") if not re.match(r"\$ k8s-sched \w+ platform", text)],
    ids=lambda text: text.split("\n")[0],
)
def test_the_console_examples_give_their_findings(request, session):
    typed, *shown = session.splitlines()
    if "--policy" in typed:
        request.getfixturevalue("real_descheduler")
    if "--scale-down" in typed:
        request.getfixturevalue("real_autoscaler")

    words = shlex.split(typed.removeprefix("$ k8s-sched "))
    done = command(*words, "--warm", "--cure-time=200", cwd=ROOT / "docs" / "examples")

    # Ties between nodes are broken at random, so the tables may differ.
    told = re.compile(r"No findings|[Tt]he policy|\d+ findings?\b|warning: |\S+\.yaml:\d|  +\S")
    verdicts = [part for line in shown if told.match(line) for part in line.split(" ...")]
    assert verdicts
    assert [line for line in verdicts if line not in done.stdout] == [], done.stdout + done.stderr


def test_the_docs_name_every_argument_of_every_strategy():
    page = (ROOT / "docs" / "descheduler.md").read_text()
    for plugin in (DefaultEvictor, *STRATEGIES.values()):
        (row,) = re.findall(rf"^\| `{plugin.__name__}` \|(.*)", page, re.M)
        assert re.findall(r"\w+", row) == [field.name for field in dataclasses.fields(plugin)]


def test_the_docs_name_every_scenario():
    scenarios = (ROOT / "docs" / "scenarios.md").read_text()
    sources = "".join(file.read_text() for file in (ROOT / "tests" / "e2e").rglob("test_*.py"))

    assert set(re.findall(r"^def test_(\w+)", sources, re.M)) == set(
        re.findall(r"^\| `(\w+)`", scenarios, re.M)
    )
