"""What differs between minor versions of Kubernetes. Each is the first version that behaves so."""

POLICY_V1_EVICTION = 22
NO_INSECURE_PORT = 23  # the scheduler and the controller manager lose `--port`
SIDECARS_SCORED = 32  # NodeResourcesFit's score counts the sidecars of pods on a node
IDLE_SCHEDULER_SKIPS_BACKOFF = 33
DEVICE_ALLOCATION = 34  # dynamic resource allocation is on by default
DEVICE_TAINT_RULES = 37  # served as v1
WHOLE_POD_RESIZE = 37  # in mid-resize, sums over the pod count, and not each container


def node_monitor_grace_seconds(minor: int) -> int:
    """How long a node is silent before the node controller marks it unreachable."""
    return 50 if minor >= 32 else 40
