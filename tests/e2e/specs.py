"""Pieces of pod specs, as they would be written in YAML."""

RACK = "e2e.k8s-sched.io/rack"
WIDGET = "e2e.k8s-sched.io/widget"
TAINT = "e2e.k8s-sched.io/dedicated"

# A pod without requests still counts in the score, by a share that depends on the node's size.
WEIGHTLESS = {"cpu": "0", "memory": "0"}

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def spread(key, labels, when="DoNotSchedule", **fields):
    selector = {"matchLabels": labels}
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when, "labelSelector": selector}
    return [rule | fields]


def rack_affinity(rack, when=REQUIRED):
    term = {"matchExpressions": [{"key": RACK, "operator": "In", "values": [rack]}]}
    if when == REQUIRED:
        return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
    return {"nodeAffinity": {PREFERRED: [{"weight": 100, "preference": term}]}}


def pod_affinity(kind, app, key, when=REQUIRED):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {kind: {when: [term if when == REQUIRED else {"weight": 100, "podAffinityTerm": term}]}}


def tolerate(key=TAINT, **fields):
    return [{"key": key, "operator": "Exists", **fields}]


def budget(app, **limit):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": app},
        "spec": {"selector": {"matchLabels": {"app": app}}, **limit},
    }


def counts(workload, nodes):
    """How many of its pods each node holds, once they all run."""
    placed = [pod.node for pod in workload.wait_running()]
    return [placed.count(node.name) for node in nodes]
