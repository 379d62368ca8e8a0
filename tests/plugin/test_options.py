import pytest
from support import script


def test_an_unrelated_run_imports_and_starts_nothing(run):
    result = run("""
        import sys
        del ZONE

        @pytest.fixture
        def nodes():
            return "somebody else's fixture"

        def test_other(nodes, request):
            assert not request.node.get_closest_marker("serial")
            assert "kubernetes" not in sys.modules
            assert "pytest_k8s_sched._plugin.runtime" not in sys.modules
    """)
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["k8s-sched: embedded cluster (Kubernetes 1.34.3), the default*"])


def test_the_plugin_alone_loads_few_modules(pytester):
    pytester.makepyfile("""
        import sys
        def test_modules():
            heavy = {"kubernetes", "yaml", "urllib3", "tenacity", "jinja2", "rattler", "orjson"}
            assert not heavy & set(sys.modules)
    """)
    pytester.runpytest_subprocess("-p", "no:hypothesispytest").assert_outcomes(passed=1)


def test_asking_for_nodes_is_serial_before_markers_select(run):
    source = """
        @pytest.fixture
        def mine(zones): ...
        def test_indirect(mine): ...
        def test_descheduler(descheduler): ...
        def test_parallel(namespace): ...
    """
    result = run(source, "-m", "serial", "--collect-only", "-q", "--strict-markers")
    result.stdout.fnmatch_lines(["*test_indirect", "*test_descheduler", "", "2/3 tests collected*"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sched-cluster=minikube"], "*must be one of embedded, kind, existing*"),
        (["--sched-cluster=existing"], "*never falls back on the current context*"),
        (["--sched-kubeconfig=k"], "*--sched-kubeconfig has no effect on the embedded cluster*"),
        (["--sched-cluster=kind", "--sched-scheduler-bin=s"], "*no effect on the kind cluster*"),
        (["--sched-repeat=0"], "*--sched-repeat N must be a number above 0*"),
        (["-o", "sched_timeout=soon"], "*--sched-timeout SECONDS must be a number*"),
    ],
)
def test_wrong_options_are_usage_errors(pytester, arguments, message):
    result = pytester.runpytest(*arguments)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_ini_paths_start_at_the_ini_file_and_flags_win(pytester, monkeypatch):
    pytester.makeini("[pytest]\nsched_bin_dir = tools\nsched_cluster = kind")
    monkeypatch.chdir(pytester.mkdir("below"))
    result = pytester.runpytest("--sched-cluster=embedded")
    result.stdout.fnmatch_lines([f"k8s-sched: embedded cluster ({pytester.path / 'tools'})*"])


def test_the_header_names_the_deschedulers_version(pytester):
    program = script(pytester.path / "own", "echo Descheduler version {GitVersion:v0.32.2}")
    result = pytester.runpytest(f"--sched-descheduler={program}")
    result.stdout.fnmatch_lines(["k8s-sched: descheduler v0.32.2 (*own)"])


def test_skips_name_what_is_missing(run, monkeypatch, pytester):
    monkeypatch.setenv("PATH", str(pytester.path))
    source = """
        @pytest.mark.real_kubelet
        def test_containers(namespace): ...
        def test_policy(descheduler): ...
    """
    unreachable = "--sched-descheduler-image=127.0.0.1:1/descheduler:v1"

    result = run(source, unreachable)
    result.assert_outcomes(skipped=2)
    result.stdout.fnmatch_lines(
        [
            "*test_user.py*needs real kubelets*",
            "SKIPPED*: no descheduler",
        ]
    )
    result.stdout.fnmatch_lines(
        ["*1 skipped: no descheduler*", "*cannot be reached*Put a descheduler on PATH*"]
    )
    run(source, unreachable, "--sched-require-descheduler").assert_outcomes(skipped=1, errors=1)


def test_a_missing_autoscaler_skips_unless_it_is_required(run):
    source = "def test_growth(autoscaler): ..."
    unreachable = "--sched-autoscaler-image=127.0.0.1:1/cluster-autoscaler:v1"

    result = run(source, unreachable)

    result.assert_outcomes(skipped=1)
    result.stdout.re_match_lines([".* 1 skipped: no (cluster-autoscaler|grpcio)"])
    run(source, unreachable, "--sched-require-autoscaler").assert_outcomes(errors=1)
