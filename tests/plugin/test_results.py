"""Our reporting must never cost a run its results."""

import json

OPTIONS = ("--sched-report=out", "--junitxml=junit.xml")


def test_text_that_cannot_be_encoded_or_printed_is_reported(pytester):
    pytester.makepyfile("""
        class Mute(Exception):
            def __str__(self): raise RuntimeError
        def test_surrogate(): raise ValueError("caf\\udce9 ends")
        def test_mute(): raise Mute
    """)

    pytester.runpytest(*OPTIONS).assert_outcomes(failed=2)

    tests = json.loads((pytester.path / "out" / "report.json").read_text())["tests"]
    assert tests[0]["message"] == "ValueError: caf? ends"
    assert 'failures="2"' in (pytester.path / "junit.xml").read_text()


def test_a_fault_in_the_report_leaves_the_junit_file_and_the_exit_code(pytester):
    pytester.makepyfile("def test_passes(): ...")
    pytester.makeconftest("""
        from unittest.mock import patch
        def pytest_configure(config):
            broken = patch("pytest_k8s_sched._explain.report.write", side_effect=KeyError("x"))
            broken.start()
            config.add_cleanup(broken.stop)
    """)

    result = pytester.runpytest(*OPTIONS)

    assert result.ret == 0
    result.stdout.fnmatch_lines(["*no report, through a fault*KeyError*"])
    assert 'tests="1"' in (pytester.path / "junit.xml").read_text()


def test_repeats_keep_each_tests_own_id(pytester):
    pytester.makepyfile(
        test_it="""
        import pytest
        def test_plain(): ...
        @pytest.mark.parametrize("n", [1, 2])
        def test_sized(n): ...
    """
    )
    chosen = ["test_it.py::test_plain", "test_it.py::test_sized[2]"]

    result = pytester.runpytest(*chosen, "--sched-repeat=2", "--collect-only", "-q")

    assert [line.partition("::")[2] for line in result.outlines if "::" in line] == [
        *("test_plain", "test_plain[run2]", "test_sized[2]", "test_sized[2-run2]")
    ]
