"""What a cause says and proposes, on cluster states written by hand.

tests/cluster/test_causes.py has the real scheduler confirm each kind of filter.
"""

from types import SimpleNamespace

import pytest
from e2e.specs import RACK, REQUIRED, pod_affinity, rack_affinity
from states import PROBER, bare, pdb, state, stored, terminating, worker, workload
from support import pod_spec

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._explain.causes.kubelet import why_not_started
from pytest_k8s_sched._explain.causes.loop import why_loops
from pytest_k8s_sched._explain.causes.pdb import why_not_evicted
from pytest_k8s_sched._explain.causes.pending import why_pending
from pytest_k8s_sched._explain.causes.refusals import why_refused
from pytest_k8s_sched._explain.causes.rollout import why_job_failed
from pytest_k8s_sched._explain.causes.scale_down import why_pods_stay
from pytest_k8s_sched._explain.causes.spread import why_no_node
from pytest_k8s_sched._explain.misplaced import missing_rule
from pytest_k8s_sched._explain.scores import Scoring
from pytest_k8s_sched._explain.subject import Subject
from pytest_k8s_sched._model import messages
from pytest_k8s_sched._model.labels import CONTROL_PLANE
from pytest_k8s_sched._model.messages import Reason

GPU = "nvidia.com/gpu"
NO_DEVICES = "0/3 nodes are available: 3 cannot allocate all claims."


def says(cause, *parts):
    assert [part for part in parts if part not in cause.text()] == [], cause.text()


def subject(pod, *others):
    return Subject.of(state(*others, *([] if pod in others else [pod])), pod)


def pending(pod, *others):
    return why_pending(subject(pod, *others), PROBER)


def other(kind, name, **fields):
    return stored({"kind": kind, "metadata": {"name": name}, **fields})


def test_near_matches_of_labels_taints_and_resources():
    taint = {"key": "team", "value": "ml", "effect": "NoSchedule"}
    nodes = worker("a1", {"disk": "ssd", RACK: "r1"}, [taint]), worker("b1", **{GPU: "2"})
    mistaken = [taint | {"effect": "NoExecute"}]

    cause = pending(bare("p", nodeSelector={"disk": "SSD"}), *nodes)
    says(cause, 'that label is "ssd" on a1', "nodeSelector.disk: ssd")
    says(cause, "The taint team=ml:NoSchedule", "add to spec.tolerations")
    says(pending(bare("p", nodeSelector={"disks": "ssd"}), *nodes), "The nearest is disk")
    cause = pending(bare("p", affinity=rack_affinity("r1"), tolerations=mistaken), *nodes)
    says(cause, f"Only a1 meets its node affinity {RACK}=r1", "has another effect")
    says(pending(bare("p", requests={f"{GPU}s": "1"}), *nodes), f"nearest on offer is {GPU}")


def test_rules_between_pods():
    shy = pod_spec(affinity=pod_affinity("podAntiAffinity", "web", HOSTNAME))
    guard = workload("guard", "a1", "b1", "c1", pods=shy)
    far = bare("far", affinity=pod_affinity("podAffinity", "guard", HOSTNAME))
    far["metadata"]["namespace"] = "other"
    typo = bare("typo", affinity=pod_affinity("podAffinity", "gaurd", HOSTNAME))

    says(
        pending(bare("web", labels={"app": "web"}), *guard), "anti-affinity of replicaset/guard to"
    )
    says(pending(far, *guard), "such pods run in namespace default", f"{REQUIRED}[0].namespaces")
    says(pending(typo, *guard), "The nearest is app=guard")


def test_gpus_that_are_free_on_several_nodes_are_fragmented():
    nodes = [worker(name, **{GPU: "4"}) for name in ("a1", "b1")]
    holders = workload("infer", "a1", "b1", pods=pod_spec(requests={GPU: "1"}))
    says(pending(bare("train", requests={GPU: "4"}), *nodes, *holders), "have 6 free", "fragmented")


@pytest.mark.parametrize(("policy", "clashes"), [("Always", True), (None, False)])
def test_the_host_port_of_a_sidecar_counts_and_that_of_an_init_container_does_not(policy, clashes):
    helper = {"name": "h", "restartPolicy": policy, "ports": [{"containerPort": 9, "hostPort": 9}]}
    mesh = workload("mesh", "a1", "b1", "c1", pods=pod_spec(initContainers=[helper]))

    cause = pending(bare("p", initContainers=[helper]), *mesh)

    assert ("hostPort 9/TCP" in cause.text()) == clashes
    edits = [str(edit) for each in cause.proposals for edit in each.edits]
    assert ("spec.initContainers[0].ports[0].hostPort: 10" in edits) == clashes


def test_a_daemon_set_that_wants_a_role_with_another_value():
    daemons = workload("d", kind="DaemonSet", pods=pod_spec(nodeSelector={CONTROL_PLANE: ""}))
    found = state(*daemons, worker("a1", {CONTROL_PLANE: "true"}), worker("b1"))
    says(why_no_node(Subject.of_template(found, found.workloads[0])), '"true" on a1', "']: 'true'")


def test_a_pdb_names_the_pods_that_it_misses_and_the_others_that_it_overlaps():
    db, first, second, third = workload("db", "a1", "b1", "c1", kind="StatefulSet")
    objects = db, first, second, terminating(third), pdb("db", 3, maxUnavailable=1)

    cause = why_not_evicted(subject(first, *objects))

    says(cause, "maxUnavailable is 1, and 2 of 3 pods are Ready", "db-2 is Terminating")
    assert not cause.proposals
    twice = subject(first, *objects, pdb("db", 3, name="more", minAvailable=1))
    says(why_not_evicted(twice), "db (app=db) and more (app=db) overlap on db-0")


@pytest.mark.parametrize(("other", "removed"), [(1, "other"), (3, "web"), (4, "other")])
def test_of_two_pdbs_for_the_same_pods_the_strictest_that_allows_a_drain_stays(other, removed):
    web = workload("web", "a1", "a1", "b1", "c1")
    pdbs = pdb("web", 4, maxUnavailable=2), pdb("web", 4, name="other", minAvailable=other)

    (cure,) = why_not_evicted(subject(web[1], *web, *pdbs)).proposals

    assert [edit.target.name for edit in cure.edits] == [removed]


def test_a_pdb_over_one_replica():
    web = workload("web", "a1")
    cause = why_not_evicted(subject(web[1], *web, pdb("web", 1, minAvailable=1)))
    says(cause, "minAvailable is 1, and 1 of 1 pod is Ready", "spec.replicas: 2")


def stalled(pod, **waiting):
    statuses = [{"name": "c", "state": {"waiting": waiting}}]
    return pod | {"status": {"phase": "Pending", "containerStatuses": statuses}}


def test_pods_that_have_a_node_and_never_start():
    mount = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "late"}
    late = other("StorageClass", "late", volumeBindingMode="WaitForFirstConsumer")
    web, first, second = workload("web", "a1", "b1", pods=pod_spec(**mount))
    second = stalled(second, reason="ContainerCreating", message="Multi-Attach error")
    bound = other("PersistentVolumeClaim", "data", spec=spec | {"volumeName": "disk"})
    cause = why_not_started(subject(second, web, first, second, bound, late))
    says(cause, "PVC data is ReadWriteOnce", "web-0 has the volume on a1")

    pinned = stalled(bare("p", "a1", **mount), reason="ContainerCreating", message="not bound")
    cause = why_not_started(
        subject(pinned, other("PersistentVolumeClaim", "data", spec=spec), late)
    )
    says(cause, "WaitForFirstConsumer", "remove spec.nodeName", f"['{HOSTNAME}']: a1")

    tiny = bare("p", "a1", containers=[{"name": "c", "resources": {"limits": {"memory": "256m"}}}])
    cause = why_not_started(subject(stalled(tiny, message=messages.NO_SANDBOX)))
    says(cause, "less than a byte", "limits.memory: 256Mi")


def test_pod_security_names_the_level_and_the_field():
    message = 'violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true)'
    cause = why_refused(subject(bare("p", hostNetwork=True)), message)
    says(cause, "enforce: baseline", "remove spec.hostNetwork")


def test_a_job_that_counts_evictions_gets_a_pod_failure_policy():
    spec = pod_spec(restartPolicy="OnFailure")
    job = workload("batch", "a1", kind="Job", pods=spec, backoffLimit=0)
    cause = why_job_failed(subject(job[1], *job))
    says(cause, "backoffLimit is 0", "DisruptionTarget", "restartPolicy: Never")


@pytest.mark.parametrize(
    "words",
    [
        "2 node(s) didn't match Pod's required features",
        "2 node(s) didn't match scheduler-enforced node affinity",
        "2 node(s) did not have enough free storage",
        "2 node(s) had no available disk",
        "2 disk.example.com CSI driver is not installed on the node",
        "2 node(s) didn't satisfy plugin(s) [Licence]",
        "2 no volume licence for this claim",
    ],
)
def test_a_message_that_no_filter_models_is_quoted_although_a_filter_would_have_an_answer(words):
    message = f"0/3 nodes are available: 1 Insufficient cpu, {words}. preemption: not helpful."

    cause = pending(bare("p", message=message, requests={"cpu": "99"}))

    assert cause.text() == f'The scheduler says "{words}". We cannot explain that message.'


def test_a_known_message_that_our_filters_do_not_bear_out_is_quoted_too():
    says(pending(bare("p")), "3 Insufficient cpu", "We cannot explain")


def test_devices_are_not_blamed_for_what_we_do_not_model():
    selectors = [{"cel": {"expression": "device.attributes['x'].big"}}]
    kind = other("DeviceClass", "gpu", spec={"extendedResourceName": GPU, "selectors": selectors})
    offer = {"driver": "d", "pool": {"name": "p"}, "nodeName": "a1", "devices": [{"name": "card"}]}
    request = {"name": "one", "exactly": {"deviceClassName": "gpu"}}
    claim = other("ResourceClaim", "mine", spec={"devices": {"requests": [request]}})
    objects = kind, claim, other("ResourceSlice", "s", spec=offer)
    user = bare("p", None, NO_DEVICES, resourceClaims=[{"name": "c", "resourceClaimName": "mine"}])

    says(pending(user, *objects), "too few free devices meet the selector")
    says(pending(user, *objects, other("DeviceTaintRule", "repair")), "We cannot explain")
    says(pending(bare("p", None, NO_DEVICES, requests={GPU: "2"}), *objects), "We cannot explain")


@pytest.mark.parametrize(
    ("words", "reason", "count"),
    [
        ("3 node(s) had taint {a.b/c: d}, that the pod didn't tolerate", Reason.TAINT, 3),
        ("1 Insufficient nvidia.com/gpu, 2 node(s) had untolerated taint {a: }", Reason.TAINT, 2),
        ("1 Insufficient nvidia.com/gpu, 2 node(s) had untolerated taint(s)", Reason.RESOURCES, 1),
        ("3 node(s) had volume node affinity conflict", Reason.VOLUME, 3),
        ("3 node(s) didn't match PersistentVolume's node affinity", Reason.VOLUME, 3),
        (
            "3 cannot allocate all claims. still not schedulable, preemption: no",
            Reason.NO_DEVICES,
            3,
        ),
        ('persistentvolumeclaim "data.v2" not found. not found', Reason.UNBOUND_CLAIM, 0),
        ("2 node(s) didn't satisfy plugin(s) [NodeAffinity VolumeBinding]", Reason.NOT_NAMED, 2),
    ],
)
def test_the_wordings_of_each_version_are_understood(words, reason, count):
    message = f"Unschedulable: 0/3 nodes are available: {words}."
    assert messages.unexplained(message) == []
    assert messages.mentions(message, reason)
    assert (messages.nodes_rejected(message, reason), messages.nodes_tried(message)) == (count, 3)


def test_room_is_not_fragmented_if_no_packing_holds_all_replicas():
    nodes = [worker(name, **{GPU: "5"}) for name in ("a1", "b1", "c1")]
    *others, pod = workload("train", "a1", "b1", "c1", None, pods=pod_spec(requests={GPU: "3"}))

    cause = pending(pod, *nodes, *others)

    says(cause, "Even when empty, they hold only 3 pods of that size.")
    assert "MostAllocated" not in cause.text()


def test_a_node_that_cannot_be_emptied_is_put_down_to_a_rule_unless_only_room_is_lacking():
    shy = pod_spec(affinity=pod_affinity("podAntiAffinity", "web", HOSTNAME))
    apart = state(*workload("web", "a1", "b1", "c1", pods=shy))
    full = state(*workload("web", "a1", "b1", "c1", pods=pod_spec(requests={"cpu": "5"})))

    assert why_pods_stay(apart, "a1").text() == (
        "default/replicaset/web is kept off the other nodes by its anti-affinity to app=web "
        f"over {HOSTNAME}"
    )
    assert not why_pods_stay(full, "a1")


def test_of_several_terms_the_one_that_selects_the_other_pod_is_discussed():
    rules = pod_affinity("podAntiAffinity", "cache", HOSTNAME)
    to_db = pod_affinity("podAntiAffinity", "db", RACK)
    rules["podAntiAffinity"][REQUIRED] += to_db["podAntiAffinity"][REQUIRED]
    pair = bare("web", "a1", affinity=rules), bare("db", "a1", labels={"app": "db"})

    assert missing_rule(pair, HOSTNAME, "podAntiAffinity") == (
        f"The podAntiAffinity of web goes by {RACK}. Set topologyKey: {HOSTNAME}."
    )


def test_a_spreading_loop_is_explained_though_no_node_has_the_key_of_another_constraint():
    rule = {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
    rule["labelSelector"] = {"matchLabels": {"app": "web"}}
    rules = [rule | {"topologyKey": key} for key in (RACK, ZONE)]
    web = workload("web", "a1", "a1", "b1", pods=pod_spec(topologySpreadConstraints=rules))
    strategy = "RemovePodsViolatingTopologySpreadConstraint"
    policy = {"profiles": [{"pluginConfig": [{"name": strategy}]}]}
    evidence = SimpleNamespace(histories={}, scoring=lambda _: Scoring())

    cause = why_loops(evidence, subject(web[1], *web), {strategy: ["a1"]}, policy)

    says(cause, f"at {ZONE}=c", "the scheduler puts it on a1")
