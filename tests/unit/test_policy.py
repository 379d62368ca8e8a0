import pytest
import yaml

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._binaries.descheduler import Release
from pytest_k8s_sched.descheduler import Policy, RemoveDuplicates, _log
from pytest_k8s_sched.descheduler._policy import load

GOOD = yaml.safe_dump(Policy(RemoveDuplicates()).to_dict())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "is empty"),
        ("# only a comment", "is empty"),
        (GOOD.replace("v1alpha2", "v1alpha1"), "apiVersion"),
        ("kind: DeschedulerPolicy\nstrategies: {RemoveDuplicates: {enabled: true}}", "strategies"),
        (GOOD.replace("enabled:", "enable:"), r"balance\.enable \(did you mean 'enabled'"),
        (GOOD.replace("balance:", "deschedule:"), "RemoveDuplicates .* belongs under balance"),
        (GOOD.replace("pluginConfig:", "pluginConfigs:"), "pluginConfigs"),
        (
            GOOD.replace("name: RemoveDuplicates", "name: DefaultEvictor"),
            "no entry in profiles.0..pluginConfig",
        ),
        (GOOD.replace("enabled:", "disabled:"), "RemoveDuplicates is configured, and not listed"),
        (GOOD + "maxNoOfPodsToEvictPerNod: 1", "maxNoOfPodsToEvictPerNod .did you mean"),
        ("kind: DeschedulerPolicy\nprofiles: []", "profiles"),
        ("kind: DeschedulerPolicy\nprofiles: [{name: p}]", "no strategy enabled"),
        ("kind: DeschedulerPolicy\nprofiles: [p]", r"profiles\[0\] must be a mapping"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_policy_that_would_be_ignored_is_an_error_that_names_the_key(tmp_path, text, named):
    (file := tmp_path / "policy.yaml").write_text(text)
    with pytest.raises(SchedError, match=named):
        load(file)


def test_every_form_gives_the_same_policy(tmp_path):
    (plain := tmp_path / "policy.yaml").write_text(GOOD)
    wrapped = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"policy.yaml": GOOD}}

    assert (
        load(plain)
        == load(wrapped)
        == load(yaml.safe_load(GOOD))
        == load(Policy(RemoveDuplicates()))
    )


def test_a_key_is_refused_where_the_version_in_use_would_ignore_it():
    policy = Policy(RemoveDuplicates(), grace_period_seconds=5)

    assert load(policy, Release(33, 0))["gracePeriodSeconds"] == 5
    with pytest.raises(SchedError, match=r"gracePeriodSeconds came with 0.33, and v0.32.2 ignores"):
        load(policy, Release(32, 2))


def test_a_pod_that_two_strategies_log_is_one_eviction():
    line = '{"msg": "Evicted pod", "pod": {"name": "p", "namespace": "n"}, "node": "x", "strategy": "%s"}'
    pods = {("n", "p"): {"metadata": {"name": "p"}}}

    run = _log.read([line % "First", line % "Second"], pods, {})

    assert [(each.pod, each.node, each.strategy) for each in run.evictions] == [("p", "x", "First")]
