"""One set of cases, with one set of answers, for simulated nodes and for real kubelets.

hack/test.sh runs them on the first, and hack/test-rig.sh on the second.
"""

import os
import re
import signal
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pytest
from kubernetes.client import CoreV1Api
from support import owner

from pytest_k8s_sched import WaitTimeout
from pytest_k8s_sched._model import builder
from pytest_k8s_sched._objects import condition, is_terminating
from pytest_k8s_sched._settings import Settings

pytestmark = pytest.mark.pool("tight", 2, pods=14)  # as with hack/rig.sh --tight

ON_RIG = "RIG_SCHEDULER_LOG" in os.environ
WIDGET = "example.com/widget"
UNREACHABLE = "node.kubernetes.io/unreachable"
GATE = "example.com/registered"
NO_SUCH_CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]}
MOUNTED = {"containers": [{"name": "c", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}]}


def state(pod):
    """Its phase, its reason or else its first container's, and whether it is Ready."""
    status = pod.raw["status"]
    container = next(
        iter(status.get("initContainerStatuses") or status.get("containerStatuses") or [{}])
    )
    states = [*container.get("lastState", {}).values(), *container.get("state", {}).values(), {}]
    ready = condition(pod.raw, "Ready").get("status") == "True"
    return status["phase"], status.get("reason") or states[0].get("reason"), ready


def comes_to(workload, *expected):
    workload.wait_until(lambda pods: [state(pod) for pod in pods] == [expected])
    return workload.pods()[0]


def port(number, protocol="TCP", address=""):
    return [{"containerPort": 80, "hostPort": number, "protocol": protocol, "hostIP": address}]


def rejected(reason, message):
    return ("Failed", reason, False), f"Pod was rejected: {message}"


def out_of(resource, requested, used=0):
    figures = rf"{resource}, requested: {requested}, used: {used}, capacity: \d+"
    return rejected(f"OutOf{resource}", f"Node didn't have enough resource: {figures}")


def predicate(name, text):
    return rejected(name, re.escape(f"Predicate {name} failed: node(s) {text}"))


RUNS = ("Running", None, True), ""
TINY = {"limits": {"memory": "128m"}}
ONE_TINY = TINY | {"containers": [{"name": "tiny"}, {"name": "unlimited"}]}
NO_PORT = predicate("NodePorts", "didn't have free ports for the requested pod ports")
# Each is bound to a node that has 2 widgets, and a pod that holds one of them and port 8080.
STARTS = {
    "cpu": ({"requests": {"cpu": 1000}}, out_of("cpu", 1000_000)),
    "memory": ({"requests": {"memory": "100T"}}, out_of("memory", 10**14)),
    "disk": ({"requests": {"ephemeral-storage": "1P"}}, out_of("ephemeral-storage", 10**15)),
    "huge-pages": (
        {"requests": {"hugepages-2Mi": "1Ti", "cpu": 0}},
        out_of("hugepages-2Mi", 2**40),
    ),
    "extended": ({"requests": {WIDGET: 2}}, out_of(WIDGET, 2, used=1)),
    "unlisted-extended": ({"requests": {"example.com/other": 1}}, RUNS),
    "init-peak": (
        {"init_containers": [{"name": "init", "resources": {"requests": {"cpu": "999"}}}]},
        out_of("cpu", 999_000),
    ),
    "selector": (
        {"node_selector": {"no": "such"}},
        predicate("NodeAffinity", "didn't match Pod's node affinity/selector"),
    ),
    "resources-first": (
        {"node_selector": {"no": "such"}, "requests": {"cpu": 1000}},
        out_of("cpu", 1000_000),
    ),
    "port": ({"ports": port(8080)}, NO_PORT),
    "port-on-one-address": ({"ports": port(8080, address="127.0.0.1")}, NO_PORT),
    "port-of-other-protocol": ({"ports": port(8080, "UDP")}, RUNS),
    "os": (
        {"os": {"name": "windows"}},
        rejected("PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"),
    ),
    "os-label": (
        {"labels": {"kubernetes.io/os": "windows"}},
        rejected("PodOSSelectorNodeLabelDoesNotMatch", "Failed .* label doesn't match node label"),
    ),
    "sysctl": (
        {"security_context": {"sysctls": [{"name": "net.core.somaxconn", "value": "1024"}]}},
        rejected("SysctlForbidden", 'forbidden sysctl: "net.core.somaxconn" not allowlisted'),
    ),
    "tiny-limit": (TINY, (("Pending", "ContainerCreating", False), "")),
    "tiny-limit-of-one": (ONE_TINY, (("Running", "StartError", False), "")),
    "tiny-limit-once": (
        ONE_TINY | {"restart_policy": "Never"},
        (("Running", "StartError", False), ""),
    ),
    "tiny-limit-in-init": (
        {"init_containers": [{"name": "init", "resources": TINY}]},
        (("Pending", "StartError", False), ""),
    ),
    "root": (
        {"security_context": {"runAsNonRoot": True, "runAsUser": 0}},
        (("Pending", "CreateContainerConfigError", False), ""),
    ),
    "missing-claim": (NO_SUCH_CLAIM | MOUNTED, (("Pending", "ContainerCreating", False), "")),
    "missing-claim-unmounted": (NO_SUCH_CLAIM, RUNS),
}


class TestStarts:
    @pytest.fixture(scope="class")
    @staticmethod
    def started(class_cluster):
        node, namespace = class_cluster.nodes()[0], class_cluster.namespace(privileged=True)
        node.add_resource(WIDGET, 2)
        holder = {"requests": {WIDGET: 1}, "ports": port(8080), "limits": {WIDGET: 1}}
        namespace.pod("holder", node=node, **holder).wait_running()
        made = {
            name: namespace.pod(name, node_name=node.name, **arguments)
            for name, (arguments, _) in STARTS.items()
        }
        # So that ContainerCreating is not just the way to Running, for those that came before.
        namespace.pod("last", node_name=node.name).wait_running()
        return made

    @pytest.mark.parametrize("case", STARTS)
    def test_a_bound_pod(self, started, case):
        expected, message = STARTS[case][1]
        pod = comes_to(started[case], *expected)
        assert re.fullmatch(message, pod.raw["status"].get("message", ""))


def test_a_taint_keeps_a_bound_pod_out_only_if_it_is_no_execute(nodes, namespace):
    nodes[0].taint("a=b:NoSchedule")
    nodes[1].taint("a=b:NoExecute")
    # The taint controller deletes it as well, in a race with the kubelet.
    hold = {"metadata": {"finalizers": ["example.com/hold"]}}
    specs = [builder.template("p", {"node_name": node.name}, Settings())["spec"] for node in nodes]
    first, second = (builder.pod("", f"p{i}", hold | {"spec": s}) for i, s in enumerate(specs))

    comes_to(namespace.apply(first), "Running", None, True)
    comes_to(namespace.apply(second), "Failed", "TaintToleration", False)


def test_the_pod_after_the_last_place_is_rejected(namespace, nodes):
    places = int(nodes[0].free("pods"))
    waiting = {"node_name": nodes[0].name, **NO_SUCH_CLAIM, **MOUNTED}  # admitted, and cheap
    namespace.replica_set("crowd", places, **waiting).wait_until(
        lambda pods: sum("startTime" in pod.raw["status"] for pod in pods) == places
    )
    comes_to(namespace.pod("last", node_name=nodes[0].name), "Failed", "OutOfpods", False)


def test_a_controller_replaces_rejected_pods_without_end(nodes, namespace):
    web = namespace.replica_set("web", node_name=nodes[0].name, requests={"cpu": 1000})
    with pytest.raises(WaitTimeout, match=r"without end.*OutOfcpu"):
        web.wait_running()


def test_a_readiness_gate_opens_and_shuts(cluster, namespace):
    web = namespace.pod("web", readiness_gates=[{"conditionType": GATE}])
    web.wait_until(lambda pods: condition(pods[0].raw, "ContainersReady").get("status") == "True")
    ready = condition(comes_to(web, "Running", None, False).raw, "Ready")
    assert ready["reason"] == "ReadinessGatesNotReady"
    assert (
        ready["message"]
        == f'corresponding condition of pod readiness gate "{GATE}" does not exist.'
    )

    for is_open in (True, False):
        change = {"status": {"conditions": [{"type": GATE, "status": str(is_open)}]}}
        CoreV1Api(cluster.api).patch_namespaced_pod_status("web", namespace.name, change)
        comes_to(web, "Running", None, is_open)


def probing(**delays):
    """A container whose probes pass at their first try, after these seconds."""
    check = {"exec": {"command": ["true"]}, "periodSeconds": 1, "timeoutSeconds": 10}
    probes = {f"{name}Probe": check | {"initialDelaySeconds": s} for name, s in delays.items()}
    return {"containers": [{"name": "workload", "command": ["sleep", "1000"], **probes}]}


def health(pod):
    """What controllers, PDBs and the descheduler read of a pod that is not Ready."""
    container, ready = pod.raw["status"]["containerStatuses"][0], condition(pod.raw, "Ready")
    ((state, details),) = container["state"].items()
    return pod.phase, ready.get("reason"), container["ready"], details.get("reason", state)


NOT_READY = ("Running", "ContainersNotReady", False)


@pytest.mark.parametrize(
    "slow", [{"ready_after": 8}, probing(startup=8, readiness=6)], ids=["builder", "probes"]
)
def test_a_slow_pod_is_ready_after_the_longest_of_its_delays(namespace, slow):
    web = namespace.pod("web", **slow)
    assert health(comes_to(web, "Running", None, False)) == (*NOT_READY, "running")

    (pod,) = web.wait_running()

    started = pod.raw["status"]["containerStatuses"][0]["state"]["running"]["startedAt"]
    since, ready = map(
        datetime.fromisoformat, (started, condition(pod.raw, "Ready")["lastTransitionTime"])
    )
    assert 8 <= (ready - since).total_seconds() < 8 + 6


def test_a_drain_waits_for_a_slow_replacement(nodes, namespace):
    web = namespace.replica_set("web", placement={nodes[0]: 2}, ready_after=4)
    web.wait_running()
    namespace.disruption_budget(web, max_unavailable=1)

    with web.always(min_ready=1) as record:
        nodes[0].drain()

    assert record.min_ready == 1
    assert [each.reason for each in namespace.evictions()] == ["drain", "drain"]


def test_a_pod_whose_probe_begins_to_fail_is_not_ready_and_runs_on(namespace):
    check = {"exec": {"command": ["test", "!", "-e", "/tmp/sick"]}, "failureThreshold": 1}
    sickens = {
        "name": "workload",
        "command": ["sh", "-c", "sleep 6; touch /tmp/sick; sleep 1000"],
        "readinessProbe": check | {"periodSeconds": 1, "timeoutSeconds": 10},
    }
    web = namespace.replica_set("web", containers=[sickens])
    (pod,) = web.wait_running()
    if not ON_RIG:
        pod.set_ready(False)

    assert health(comes_to(web, "Running", None, False)) == (*NOT_READY, "running")
    assert web.created() == [pod]


def test_a_crash_loop_keeps_its_pod_and_holds_a_pdb_shut(namespace):
    web = namespace.replica_set("web", command=["false"])
    if not ON_RIG:
        web.wait_running()[0].crash_loop()

    (pod,) = web.wait_until(
        lambda pods: pods[0].phase == "Running" and "CrashLoopBackOff" in health(pods[0])
    )

    assert health(pod) == (*NOT_READY, "CrashLoopBackOff")
    container = pod.raw["status"]["containerStatuses"][0]
    last = container["lastState"]["terminated"]
    assert (container["restartCount"], last["reason"], last["exitCode"]) == (1, "Error", 1)
    namespace.disruption_budget(web, min_available=1)
    assert not pod.evict()


def test_a_pod_fails_at_its_deadline(namespace):
    comes_to(namespace.pod("p", active_deadline_seconds=2), "Failed", "DeadlineExceeded", False)


def test_a_read_includes_an_eviction_and_a_preemption(cluster, nodes, namespace):
    nodes[1].add_resource(WIDGET, 1)
    web = namespace.replica_set("web", placement={nodes[0]: 1})
    victim = namespace.pod("victim", requests={WIDGET: 1})
    victim.wait_running()

    nodes[0].taint("a:NoExecute")
    cluster.wait_stable()
    assert [pod.node for pod in web.pods()] == [nodes[1]]

    high = cluster.priority_class("high", 9)
    namespace.replica_set("high", requests={WIDGET: 1}, priority_class_name=high)
    assert [each.reason for each in namespace.evictions()] == ["taint", "preemption"]


def test_a_terminating_pod_keeps_its_room_until_it_has_stopped(cluster, nodes, namespace):
    nodes[0].add_resource(WIDGET, 1)
    needs = {"requests": {WIDGET: 1}}
    deaf = {"command": ["sleep", "1000"], "termination_grace_period_seconds": 12}
    old = namespace.pod("old", **needs, **(deaf if ON_RIG else {"linger": True}))
    old.wait_running()

    CoreV1Api(cluster.api).delete_namespaced_pod("old", namespace.name)
    bound = namespace.pod("bound", node_name=nodes[0].name, **needs)
    new = namespace.pod("new", **needs)

    comes_to(bound, "Failed", f"OutOf{WIDGET}", False)
    new.wait_unschedulable(f"Insufficient {WIDGET}")
    (leaving,) = old.pods()
    assert is_terminating(leaving.raw)
    assert state(leaving) == ("Running", None, True)
    if not ON_RIG:
        leaving.finish_terminating()
    assert new.wait_running()[0].node == nodes[0]
    assert old.pods() == []


def test_a_resize_is_made_deferred_or_infeasible(cluster, nodes, namespace):
    if cluster.version < "1.33":
        pytest.skip("needs Kubernetes 1.33")
    cores = nodes[0].free("cpu")
    other = namespace.pod("other", node=nodes[0], requests={"cpu": cores / 2})
    web = namespace.pod("web", node=nodes[0], requests={"cpu": "100m"})
    other.wait_running()
    web.wait_running()

    def size(pods):
        delay = condition(pods[0].raw, "PodResizePending").get("reason")
        return pods[0].raw["status"]["containerStatuses"][0]["allocatedResources"]["cpu"], delay

    def resize(cpu):
        container = {"name": "workload", "resources": {"requests": {"cpu": cpu}}}
        change = {"spec": {"containers": [container]}}
        CoreV1Api(cluster.api).patch_namespaced_pod_resize("web", namespace.name, change)

    resize("200m")
    web.wait_until(lambda pods: size(pods) == ("200m", None))
    resize("1000")
    web.wait_until(lambda pods: size(pods) == ("200m", "Infeasible"))
    resize(most := f"{int(cores * 1000) - 100}m")
    web.wait_until(lambda pods: size(pods) == ("200m", "Deferred"))
    other.delete()
    web.wait_until(lambda pods: size(pods) == (most, None))


@contextmanager
def silent(node):
    """For some 20 seconds past the node controller's grace period."""
    if not ON_RIG:
        node.disconnect(seconds=70)
        yield
        node.recover()
        return
    # The rig has a process namespace of its own, so only its kubelets can be seen here.
    config = Path(os.environ["KUBECONFIG"]).with_name(f"{node.name}.kubeconfig")
    (kubelet,) = (
        int(file.parent.name)
        for file in Path("/proc").glob("[0-9]*/cmdline")
        if f"--kubeconfig={config}\0".encode() in command_line(file)
    )
    os.kill(kubelet, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(kubelet, signal.SIGCONT)


def command_line(file):
    try:
        return file.read_bytes()
    except OSError:  # it has just ended
        return b""


def test_a_silent_node_keeps_its_pods_terminating_until_it_returns(cluster, nodes, namespace):
    def tolerating(seconds):
        rule = {"key": UNREACHABLE, "operator": "Exists", "effect": "NoExecute"}
        return {"tolerations": [rule | {"tolerationSeconds": seconds}]}

    def leaving(pods):
        return [pod.node for pod in pods if is_terminating(pod.raw)]

    alive, lost = nodes
    alive.cordon()
    web = namespace.replica_set("web", **tolerating(1))
    patient = namespace.pod("patient", **tolerating(3600))
    spec = builder.template("db", tolerating(1), Settings())["spec"]
    db = namespace.apply(owner("StatefulSet", "db", 1, pods=spec))
    assert [each.wait_running()[0].node for each in (web, patient, db)] == [lost] * 3
    alive.uncordon()

    with silent(lost):
        web.wait_until(leaving)
        db.wait_until(leaving)
        assert web.wait_running()[0].node == alive
        cluster.wait_stable()

        assert condition(lost.raw, "Ready")["status"] == "Unknown"
        taints = {(taint["key"], taint["effect"]) for taint in lost.raw["spec"]["taints"]}
        assert taints == {(UNREACHABLE, "NoSchedule"), (UNREACHABLE, "NoExecute")}
        assert leaving(web.pods()) == leaving(db.pods()) == [lost]
        assert len(db.created()) == 1
        assert leaving([comes_to(patient, "Running", None, False)]) == []

    comes_to(patient, "Running", None, True)
    web.wait_until(lambda pods: len(pods) == 1)
    db.wait_running()
    assert len(db.created()) == 2
