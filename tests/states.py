"""Cluster states written by hand, for the checks and causes, which need no control plane."""

from copy import deepcopy
from types import SimpleNamespace

from support import node, owner, pod

from pytest_k8s_sched import HOSTNAME, ZONE
from pytest_k8s_sched._explain.live import Answer
from pytest_k8s_sched._model.controllers import group_by_owner
from pytest_k8s_sched._model.podspec import with_default_requests
from pytest_k8s_sched._model.state import ClusterState
from pytest_k8s_sched._objects import grouped, name_of, reference_to

NO_ROOM = "0/3 nodes are available: 3 Insufficient cpu."
# Asks no scheduler, as in a try of a cure.
PROBER = SimpleNamespace(
    watched=False, schedulers=["default-scheduler"], foreign=[], ask=lambda *_: Answer(None, "")
)


def stored(obj, namespace="default"):
    home = obj["metadata"].get("namespace") or namespace
    obj["metadata"] |= {"uid": f"{obj['kind']}/{name_of(obj)}", "namespace": home}
    obj["metadata"].setdefault("creationTimestamp", "2025-01-01T00:00:00Z")
    return obj


def worker(name, labels=None, taints=(), **allocatable):
    """Its zone is the first letter of its name."""
    found = node(name, {HOSTNAME: name, ZONE: name[0]} | (labels or {}), taints, **allocatable)
    found["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
    return found


def bare(name, on=None, message=NO_ROOM, labels=None, **spec):
    """A pod that is Ready on that node, or that the scheduler has turned down."""
    found = with_default_requests(stored(pod(name, labels=labels, nodeName=on, **spec)))
    ready = {"type": "Ready", "status": "True"}
    refused = {"type": "PodScheduled", "reason": "Unschedulable", "message": message}
    status = {"phase": "Running" if on else "Pending", "conditions": [ready if on else refused]}
    return found | {"status": status}


def workload(name, *nodes, kind="ReplicaSet", pods=None, message=NO_ROOM, replicas=None, **spec):
    """A controller, and then a pod for each of the nodes. None stands for a Pending one."""
    count = len(nodes) if replicas is None else replicas
    controller = stored(owner(kind, name, count, pods=pods, **spec))
    found = []
    for index, on in enumerate(nodes):
        template = deepcopy(controller["spec"]["template"])
        found.append(bare(f"{name}-{index}", on, message, {"app": name}, **template["spec"]))
        found[-1]["metadata"]["ownerReferences"] = [reference_to(controller)]
    return [controller, *found]


def terminating(found):
    return found | {"metadata": found["metadata"] | {"deletionTimestamp": "2025-01-01T00:00:00Z"}}


def pdb(app, expected, allowed=0, name=None, **limit):
    spec = {"selector": {"matchLabels": {"app": app}}, **limit}
    status = {"expectedPods": expected, "disruptionsAllowed": allowed}
    found = {"kind": "PodDisruptionBudget", "metadata": {"name": name or app}}
    return stored(found | {"spec": spec, "status": status})


def state(*objects, **fields):
    """Without Nodes among the objects, it has a1, b1 and c1."""
    kinds = grouped(objects, lambda each: each["kind"])
    nodes = kinds.get("Node") or [worker(f"{zone}1") for zone in "abc"]
    pods = kinds.get("Pod", [])
    owners = [each for each in objects if "template" in each.get("spec", {})]
    return ClusterState(
        {name_of(each): each for each in nodes},
        pods,
        group_by_owner(owners, pods),
        34,
        kinds.get("PodDisruptionBudget", []),
        read=lambda kind, _: {name_of(each): each for each in kinds.get(kind, ())},
        **fields,
    )
