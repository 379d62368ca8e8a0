"""What the levers propose, on cluster states written by hand."""

from textwrap import indent
from types import SimpleNamespace

import jsonpatch
import pytest
import yaml
from e2e.specs import pod_affinity, tolerate
from hypothesis import given
from hypothesis import strategies as st
from states import PROBER, bare, pdb, state, stored, worker, workload
from support import owner, pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._documents.sources import read
from pytest_k8s_sched._explain.causes.availability import why_together
from pytest_k8s_sched._explain.causes.pdb import why_not_evicted
from pytest_k8s_sched._explain.causes.pending import why_pending
from pytest_k8s_sched._explain.levers.spreading import too_few
from pytest_k8s_sched._explain.levers.table import setting
from pytest_k8s_sched._explain.proposals import (
    POLICY,
    SCHEDULER,
    Cost,
    Edit,
    NewNodes,
    Proposal,
    Ref,
)
from pytest_k8s_sched._explain.subject import Subject
from pytest_k8s_sched._providers.embedded.node_specs import Workers
from pytest_k8s_sched._rehearse.checks.hazards import check_hazards
from pytest_k8s_sched._rehearse.cures.nodes import NodePlan
from pytest_k8s_sched._rehearse.cures.patching import Patcher
from pytest_k8s_sched._rehearse.input.describe import describe
from pytest_k8s_sched._rehearse.load import Setup
from pytest_k8s_sched._rehearse.run import Plan
from pytest_k8s_sched.descheduler import PodLifeTime, Policy, RemoveDuplicates

CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
TEAM = {"key": "team", "value": "ml", "effect": "NoSchedule"}


def offers(cause):
    return [(each.cost, *each.lines(None)) for each in cause.proposals]


def pending(*objects, **fields):
    """The cause for the last of the objects."""
    return why_pending(Subject.of(state(*objects, **fields), objects[-1]), PROBER)


@pytest.mark.parametrize(("kind", "doubled"), [("ReplicaSet", True), ("StatefulSet", False)])
def test_a_single_replica_is_doubled_only_if_it_has_no_state(kind, doubled):
    db = workload("db", "a1", kind=kind)

    cause = why_not_evicted(Subject.of(state(*db, pdb("db", 1, minAvailable=1)), db[1]))

    assert ("spec.replicas: 2" in str(offers(cause))) == doubled
    assert offers(cause)[-1][-1] == "Trade-off: A drain then takes its only pod for a while."


@pytest.mark.parametrize(("kind", "cuts"), [("ReplicaSet", ["28.5Gi"]), ("StatefulSet", [])])
def test_a_larger_node_comes_first_and_no_request_is_cut_to_a_whole_node(kind, cuts):
    cause = pending(*workload("db", None, kind=kind, pods=pod_spec(requests={"memory": "48Gi"})))

    assert cause.proposals[0].lines(None)[0] == "add 1 larger node like a1, with {memory: 64Gi}"
    assert [edit.value for each in cause.proposals for edit in each.edits] == cuts


def test_new_nodes_are_counted_for_all_the_pods_that_wait_for_room():
    full = workload("full", "a1", "b1", "c1", pods=pod_spec(requests={"cpu": "8"}))
    large = workload("large", None, None, pods=pod_spec(requests={"cpu": "5"}))
    small = workload("small", None, None, None, pods=pod_spec(requests={"cpu": "3"}))

    (nodes,) = pending(*full, *large, *small).proposals[0].nodes

    assert nodes.count == 3


@pytest.mark.parametrize(("key", "value", "zones"), [(ZONE, "a", [["a"]]), (HOSTNAME, "a1", [])])
def test_a_new_node_is_offered_only_where_the_volume_reaches_it(key, value, zones):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    tie = {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    volume = stored({"kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": tie})
    bound = {"spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}}
    claim = stored({"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, **bound})
    user = bare("db", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])

    cause = pending(worker("a1", taints=[CORDON]), worker("b1"), volume, claim, user, in_trial=True)

    assert [new.zones for each in cause.proposals for new in each.nodes] == zones


def test_anti_affinity_over_zones_is_never_swapped_for_one_over_nodes():
    shy = pod_spec(affinity=pod_affinity("podAntiAffinity", "web", ZONE))

    found = offers(pending(*workload("web", "a1", "b1", "c1", None, pods=shy)))

    assert HOSTNAME not in str(found)
    assert (found[0][0], "DoNotSchedule" in found[0][2]) == (Cost.TRADE_OFF, True)


@pytest.mark.parametrize("taints", [[], [TEAM]])
def test_a_spread_constraint_honours_taints_only_where_they_close_a_domain(taints):
    found = state(
        *workload("web", "a1", "a1"), worker("a1"), worker("b1"), worker("c1", {}, taints)
    )

    cause = why_together(Subject.of_template(found, found.workloads[0]), ZONE, "a", 2, 0)

    assert ("nodeTaintsPolicy" in cause.proposals[0].edits[0].value) == bool(taints)


def test_a_missing_partner_is_followed_to_the_taint_that_keeps_it_off():
    near = pod_affinity("podAffinity", "agent", HOSTNAME)
    agent = workload("agent", "b1", kind="DaemonSet", pods=pod_spec(tolerations=tolerate("teams")))
    user = bare("p", affinity=near, tolerations=[TEAM], nodeSelector={ZONE: "a"})

    cause = pending(worker("a1", taints=[TEAM]), worker("b1"), *agent, user)

    assert "It waits for daemonset/agent" in cause.text()
    assert "has another key" in cause.text()
    assert str(cause.proposals[0].edits[0].target) == "daemonset/agent"


@pytest.mark.parametrize(
    ("kind", "spec", "taints", "found"),
    [
        ("ReplicaSet", {}, [], ["OtherPlatform"]),
        ("ReplicaSet", {}, [TEAM], []),
        ("ReplicaSet", {"nodeSelector": {"kubernetes.io/os": "linux"}}, [], []),
        ("ReplicaSet", {"tolerations": tolerate(CORDON["key"])}, [TEAM], ["ToleratesCordon"]),
        ("DaemonSet", {"tolerations": tolerate(CORDON["key"])}, [TEAM], []),
        ("DaemonSet", {"tolerations": tolerate("Team")}, [TEAM], ["DaemonKeptOff"]),
    ],
)
def test_hazards_are_told_although_the_pod_is_well_placed(kind, spec, taints, found):
    linux = worker("a1", {"kubernetes.io/os": "linux"})
    windows = worker("b1", {"kubernetes.io/os": "windows"}, taints)

    web = workload("web", "a1", kind=kind, pods=pod_spec(**spec))

    assert [type(f.problem).__name__ for f in check_hazards(state(linux, windows, *web))] == found


@given(
    st.integers(1, 7),
    st.lists(st.tuples(st.integers(1, 4), st.sets(st.sampled_from("abc"))), min_size=1, max_size=4),
)
def test_the_number_of_nodes_is_the_least_that_serves_every_wish(size, wishes):
    def serves(total):
        added = ["abc"[index % 3] for index in range(size, total)]
        return all(sum(z in (zones or "abc") for z in added) >= n for n, zones in wishes)

    wanted = [NewNodes(worker("a1"), count, zones=sorted(zones)) for count, zones in wishes]
    no_nodes = SimpleNamespace(pools={}, of=lambda kind: [])

    (edit,) = NodePlan(wanted, no_nodes, Setup(Workers(size))).edits

    assert (serves(edit.value), serves(edit.value - 1)) == (True, False)


def test_the_patches_of_two_cures_do_not_undo_each_other():
    web, selector = owner("Deployment", "web", 1), ("spec", "template", "spec", "nodeSelector")
    documents = list(read(web))
    patcher = Patcher(documents, describe(documents), Plan(), {})
    first, second = (
        Proposal(edits=(Edit(Ref("Deployment", "default", "web"), (*selector, key), "x"),))
        for key in ("os", "arch")
    )

    for cure in (first, second):
        patch = patcher.patched(patcher.within(cure, first + second), None).patch
        web = jsonpatch.apply_patch(web, patch)

    assert web["spec"]["template"]["spec"]["nodeSelector"] == {"os": "x", "arch": "x"}


def test_a_strategy_is_dropped_with_its_arguments():
    documents, kept = list(read(owner("Deployment", "web", 1))), RemoveDuplicates()
    policy = Policy(PodLifeTime(max_pod_life_time_seconds=9), kept).to_dict()
    patcher = Patcher(documents, describe(documents), Plan(descheduler=(None, policy)), {})

    drop = Edit(Ref(POLICY, "", "Policy"), ("PodLifeTime",), None)
    patched = patcher.patched(Proposal(edits=(drop,)), None)

    assert jsonpatch.apply_patch(policy, patched.patch) == patched.plan.descheduler[1]
    assert "PodLifeTime" not in str(patched.plan.descheduler[1])
    assert str(patched.plan.descheduler[1]).count("RemoveDuplicates") == 2


def test_a_workload_that_is_scaled_to_zero_gets_the_replicas_that_it_needs():
    found = state(*workload("web"))

    (cure,) = too_few(Subject.of_template(found, found.workloads[0]), 2)

    assert [str(edit) for edit in cure.edits] == ["spec.replicas: 2"]


def test_a_lever_is_known_by_what_it_changes_and_not_by_its_words():
    def lever(price, name, field):
        return setting(price, Edit(Ref("Deployment", "shop", name), ("spec", field), 1)).levers

    assert lever("One way to say it.", "web", "replicas") == lever("Another.", "db", "replicas")
    assert lever("The same.", "web", "replicas").isdisjoint(lever("The same.", "web", "paused"))


def test_a_part_of_a_cure_is_no_other_way():
    web = workload("web", "a1")
    cause = why_not_evicted(Subject.of(state(*web, pdb("web", 1, maxUnavailable=0)), web[1]))
    with_replica, without = cause.proposals
    nodes, advice = Proposal(nodes=(NewNodes(worker("a1"), 1),)), Proposal(remarks=("Do it.",))

    assert with_replica.is_variant_of(without)
    assert without.is_variant_of(with_replica)
    assert (nodes + without).is_variant_of(nodes)
    assert not without.is_variant_of(nodes)
    assert not advice.is_variant_of(without)


CONFIGURATION = """\
kind: {kind}
profiles:
- {key}: main
  pluginConfig:
  - name: Plugin
    args:
      limit: 1
"""


@pytest.mark.parametrize(("kind", "key"), [(POLICY, "name"), (SCHEDULER, "schedulerName")])
@pytest.mark.parametrize(("in_config_map", "line"), [(False, 7), (True, 15)])
def test_a_cure_of_a_configuration_has_its_file_and_line(tmp_path, kind, key, in_config_map, line):
    text = CONFIGURATION.format(kind=kind, key=key)
    config, documents = yaml.safe_load(text), list(read(owner("Deployment", "web", 1)))
    if in_config_map:
        others = "note: no kind\n---\nkind: ConfigMap\ndata: null\n---\n"
        text = others + "kind: ConfigMap\ndata:\n  config.yaml: |\n" + indent(text, "    ")
    (file := tmp_path / "config.yaml").write_text(text)
    plan = Plan(descheduler=(None, config))
    patcher = Patcher(documents, describe(documents), plan, config, {kind: file})

    edit = Edit(Ref(kind, "", "main"), ("Plugin", "limit"), 2)
    cure = patcher.patched(Proposal(edits=(edit,)), None).cure(tried=True)

    assert cure.text == f"{kind}: profiles[0].pluginConfig[0].args.limit: 2  # {file}:{line}"
    assert [(each["file"], each["line"]) for each in cure.patch] == [(str(file), line)]
