import dataclasses
import re

import pytest
from e2e.specs import budget
from kubernetes.client import AppsV1Api, CoreV1Api
from support import owner, pod

from pytest_k8s_sched import EvictionLoop, SchedError
from pytest_k8s_sched._explain.evidence import Evidence
from pytest_k8s_sched._explain.failure_note import state_note
from pytest_k8s_sched.descheduler import (
    DefaultEvictor,
    Policy,
    RemoveDuplicates,
    RemovePodsViolatingNodeTaints,
)
from pytest_k8s_sched.descheduler._strategies import STRATEGIES

EVERYTHING = Policy(
    RemovePodsViolatingNodeTaints(),
    DefaultEvictor(evict_daemon_set_pods=True, evict_system_critical_pods=True),
)


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_foreign_namespace_survives_a_policy_that_evicts_everything(
    cluster, nodes, namespace, descheduler, dry_run
):
    core = CoreV1Api(cluster.api)
    foreign = core.create_namespace(
        {"metadata": {"name": f"{namespace.name}-foreign"}}
    ).metadata.name
    cluster._scope.write.account(foreign)
    begging = pod("begging", nodeName="worker-0")
    begging["metadata"]["annotations"] = {"descheduler.alpha.kubernetes.io/evict": "true"}
    core.create_namespaced_pod(foreign, begging)
    theirs = owner("ReplicaSet", "theirs", 2, pods=pod("", nodeName="worker-0")["spec"])
    AppsV1Api(cluster.api).create_namespaced_replica_set(foreign, theirs)
    namespace.replica_set("ours", placement={nodes[0]: 1})
    cluster.wait_stable()
    before = {each.metadata.uid for each in core.list_namespaced_pod(foreign).items}
    nodes[0].taint("all=out:NoSchedule")

    run = descheduler.run(EVERYTHING, dry_run=dry_run)

    after = core.list_namespaced_pod(foreign).items
    assert [eviction.workload for eviction in run.evictions] == ["ours"]
    assert "begging" in run.log  # it did try
    assert {each.metadata.uid for each in after if not each.metadata.deletion_timestamp} == before
    assert len(before) == 3


def test_the_users_filters_apply_and_later_namespaces_are_included(
    cluster, nodes, namespace, descheduler
):
    namespace.replica_set("spared", placement={nodes[0]: 2})
    policy = Policy(RemoveDuplicates(namespaces={"exclude": [namespace.name]}))
    assert descheduler.run(policy).evictions == []

    later = cluster.namespace()
    later.replica_set("web", placement={nodes[0]: 2})

    (eviction,) = descheduler.run(policy).evictions
    assert (eviction.namespace, eviction.node, eviction.strategy) == (
        later.name,
        "worker-0",
        "RemoveDuplicates",
    )


def test_no_event_is_lost(nodes, namespace, descheduler):
    namespace.replica_set("web", placement={nodes[0]: 30})
    run = descheduler.run(Policy(RemoveDuplicates()))

    told = {e["regarding"]["name"] for e in namespace.events() if e.get("action") == "Descheduled"}
    assert told == {eviction.pod for eviction in run.evictions}
    assert len(told) == 20


ARGUMENTS = {
    "namespaces": {"exclude": ["x"]},
    "evictable_namespaces": {"exclude": ["x"]},
    "label_selector": {"matchLabels": {"a": "b"}},
    "namespace_label_selector": {"matchLabels": {"a": "b"}},
    "owner_kinds": {"include": ["Job"]},
    "conditions": [{"type": "Ready", "status": "False"}],
    "thresholds": {"cpu": 10},
    "target_thresholds": {"cpu": 20},
    "eviction_limits": {"node": 1},
    "eviction_modes": ["OnlyThresholdingResources"],
    "constraints": ["ScheduleAnyway"],
    "node_affinity_type": ["requiredDuringSchedulingIgnoredDuringExecution"],
    "states": ["Running"],
    "exit_codes": [1],
    "priority_threshold": {"value": 5},
    "pod_protections": {"extraEnabled": ["PodsWithPVC"]},
    "node_selector": "a=b",
    "min_pod_age": "1m",
    "no_eviction_policy": "Mandatory",
    "metrics_utilization": None,  # needs a metrics server
    "included_taints": None,  # excludes excluded_taints
}


# The version that brought each argument, of those that are newer than 0.32.
SINCE = {
    **dict.fromkeys(["eviction_limits", "eviction_modes"], (33, 0)),
    **dict.fromkeys(["pod_protections", "no_eviction_policy"], (34, 0)),
    "namespace_label_selector": (35, 0),
    **dict.fromkeys(["owner_kinds", "conditions", "PodLifeTime.exit_codes"], (35, 1)),
}


@pytest.mark.parametrize("protections", ["pod_protections", "evict_|ignore_"])
def test_the_real_binary_accepts_every_argument_of_every_builder(descheduler, protections):
    def value(plugin, field):
        since = SINCE.get(field.name) or SINCE.get(f"{plugin.__name__}.{field.name}", ())
        # The two ways to name protections exclude each other.
        if descheduler._version < since or re.match(protections, field.name):
            return None
        by_type = True if "bool" in str(field.type) else 2 if "int" in str(field.type) else ["x"]
        return ARGUMENTS.get(field.name, by_type)

    plugins = [
        each(**{field.name: value(each, field) for field in dataclasses.fields(each)})
        for each in (*STRATEGIES.values(), DefaultEvictor)
    ]

    assert len(plugins) == 11
    assert "totalEvicted" in descheduler.run(Policy(*plugins)).log


def test_what_only_the_binary_knows_is_an_error_too(descheduler):
    policy = Policy(RemoveDuplicates()).to_dict()
    policy["profiles"][0]["pluginConfig"][0]["args"] = {"excludeOwnerKind": []}
    with pytest.raises(SchedError, match="excludeOwnerKind"):
        descheduler.run(policy)
    with pytest.raises(SchedError, match="at least 2 Ready nodes"):
        descheduler.run(Policy(RemoveDuplicates(), node_selector="no=where"))


def test_a_loop_shows_each_pass(nodes, namespace, descheduler):
    nodes[0].taint("soft=yes:PreferNoSchedule")
    namespace.replica_set("web", node=nodes[0])

    with pytest.raises(EvictionLoop) as caught:
        descheduler.converge(
            Policy(RemovePodsViolatingNodeTaints(include_prefer_no_schedule=True)), 2
        )

    rows = [line.split() for line in str(caught.value).splitlines()[-2:]]
    assert rows == [
        [n, "RemovePodsViolatingNodeTaints", "web", "worker-0", "worker-0"] for n in "12"
    ]


def test_replacements_come_only_once_every_victim_is_gone(cluster, nodes, namespace, descheduler):
    namespace.replica_set("web", placement={nodes[0]: 12})
    nodes[0].taint("all=out:NoSchedule")

    run = descheduler.run(Policy(RemovePodsViolatingNodeTaints()))

    lives = cluster._scope.view.history.pods.values()
    assert len(run.evictions) == 12
    assert max(life.gone or 0 for life in lives) < min(life.born for life in lives if not life.gone)


def test_a_budget_that_slows_the_policy_is_told(cluster, nodes, namespace, descheduler):
    namespace.replica_set("web", placement={nodes[0]: 9})
    namespace.apply(budget("web", maxUnavailable=1))

    with pytest.raises(
        EvictionLoop, match="no loop: a PodDisruptionBudget or a limit held 3 passes back"
    ):
        descheduler.converge(Policy(RemoveDuplicates()), max_passes=3)

    note = state_note(Evidence(cluster._scope.view), after_spread_error=False)
    assert "the descheduler's pass evicted web; a budget refused 5 evictions" in note


def test_a_file_name_as_text_is_told_to_be_a_path(descheduler):
    with pytest.raises(SchedError, match="give a file as a Path"):
        descheduler.run("policy.yaml")
