"""What differs between minor versions of Kubernetes. Each is the first version that behaves so."""

POLICY_V1_EVICTION = 22
NO_INSECURE_PORT = 23  # the scheduler and the controller manager lose `--port`
SIDECARS_SCORED = 32  # NodeResourcesFit's score counts the sidecars of pods on a node
IDLE_SCHEDULER_SKIPS_BACKOFF = 33
DEVICE_ALLOCATION = 34  # dynamic resource allocation is on by default
DECLARED_FEATURES = 35  # a node lists its features in its status
DEVICE_TAINT_RULES = 37  # served as v1
WHOLE_POD_RESIZE = 37  # in mid-resize, sums over the pod count, and not each container
# The sysctls, by the version from which a kubelet allows them.
SAFE_SYSCTLS = {
    0: "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies "
    "net.ipv4.ping_group_range",
    22: "net.ipv4.ip_unprivileged_port_start",
    27: "net.ipv4.ip_local_reserved_ports",
    29: "net.ipv4.tcp_keepalive_time net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes "
    "net.ipv4.tcp_fin_timeout",
    32: "net.ipv4.tcp_rmem net.ipv4.tcp_wmem",
    37: "net.ipv4.tcp_slow_start_after_idle net.ipv4.tcp_notsent_lowat",
}


def node_monitor_grace_seconds(minor: int) -> int:
    """How long a node is silent before the node controller marks it unreachable."""
    return 50 if minor >= 32 else 40
