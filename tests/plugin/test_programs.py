"""What needs a run of its own: debugging, helper labels, and a scheduler that needs CRDs."""

import shlex

from support import PYTEST, ROOT, admin, binaries, read_until, script, started

from pytest_k8s_sched._kube import kinds


def test_pdb_and_verbose_failures_print_a_command_that_reaches_the_cluster(pytester, host):
    pytester.makepyfile("def test_fails(namespace):\n    namespace.pod('seen')\n    assert 0")
    with started(*PYTEST, "--pdb", "-v", *host.options()) as process:
        read_until(process, "- The cluster -")
        with_the_failure = read_until(process, "kubectl")
        read_until(process, "still as the test left it")
        words = shlex.split(read_until(process, "kubectl"))
        with admin(words[2]) as connection:
            assert connection.api.get(kinds.POD.path(words[-1], "seen"))
        process.communicate("continue\n")

    assert shlex.split(with_the_failure) == words


def test_helpers_get_the_labels_that_a_shared_cluster_demands(run, host):
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["pods"],
        "operations": ["CREATE"],
    }
    named = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": "team"}}
    validations = [{"expression": "'team' in object.metadata.labels"}]
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": validations}
    binding = {"policyName": "team", "validationActions": ["Deny"]}
    host.scope.write.create(named | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    made = host.scope.write.create(
        named | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding}
    )
    host.scope.write.await_rules()
    source = """
        def test_compliant(nodes, namespace):
            nodes[0].load(0.5)
            assert namespace.deployment("web", placement={nodes[0]: 2}, labels={"team": "a"}).wait_running()
    """
    run(source, *host.options()).stdout.fnmatch_lines(["*--sched-helper-labels*"])
    run(source, *host.options(), "--sched-helper-labels=team=qa").assert_outcomes(passed=1)
    host.scope.write.delete(made)


def test_a_scheduler_of_ones_own_can_start_after_its_definitions(run, pytester):
    # It stands for a plugin that exits without its CRD.
    own = script(
        pytester.path / "own",
        f"""for a; do case $a in --config=*) config=${{a#*=}};; esac; done
        ! grep -q needs-caches "$config" || [ -e '{pytester.path}/installed' ] || exit 1
        exec '{binaries()}/kube-scheduler' "$@" """,
    )
    result = run(
        f"""
        from pathlib import Path
        CONFIG = {{"profiles": [{{"schedulerName": "needs-caches"}}]}}

        @pytest.mark.scheduler(CONFIG)
        def test_too_early(cluster): ...

        def test_in_order(cluster, namespace):
            cluster.install(Path({str(ROOT / "docs/examples/cache-operator.yaml")!r}))
            Path("installed").touch()
            cluster.use_scheduler(CONFIG)
            assert namespace.pod("p").wait_running()[0].raw["spec"]["schedulerName"] == "needs-caches"
        """,
        f"--sched-scheduler-bin={own}",
    )
    assert result.parseoutcomes()["passed"] == 1
    result.stdout.fnmatch_lines(["*test_too_early*", "*kube-scheduler exited with code 1*"])
