"""Well-known label keys, and label selectors."""

from collections.abc import Mapping

from .._objects import Obj, labels_of

ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
HOSTNAME = "kubernetes.io/hostname"
LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"
LEGACY_REGION = "failure-domain.beta.kubernetes.io/region"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
TEMPLATE_HASH = "pod-template-hash"
REVISION_HASH = "controller-revision-hash"
JOB_TRACKING = "batch.kubernetes.io/job-tracking"  # a finalizer, until the Job has counted the pod
SELECTED_NODE = "volume.kubernetes.io/selected-node"

# Ours.
CREATED_BY = "k8s-sched.io/created-by"
PROBE = "k8s-sched.io/probe"
HELD = "k8s-sched.io/held"  # the scheduler of a twin does not see a pod with this label
BARRIER = "k8s-sched.io/barrier"
TTL = "node.alpha.kubernetes.io/ttl"
SIMULATED = "k8s-sched.io/simulated"
MIN_AVAILABLE = "k8s-sched.io/min-available"  # the fewest Ready pods that a workload can bear
KEEP_STATUS = "k8s-sched.io/keep-status"
STAND_IN = "k8s-sched.io/stand-in"  # the provisioner of a storage class that we made up
# On an object of a twin that stands in for one which cannot run there: that one's title.
STANDS_FOR = "k8s-sched.io/stands-for"
OPERATED = "k8s-sched.io/operated"  # on the pods that we make in place of an operator
# On a Deployment that stands in for an Argo Rollout: no old pod goes before all new ones are Ready.
KEEPS_OLD_PODS = "k8s-sched.io/keeps-old-pods"
FIXED = "k8s-sched.io/fixed"
LINGER = "k8s-sched.io/linger"
STUCK = "stuck"  # its value on a pod of a twin that something holds, though it may have ended
SILENT = "k8s-sched.io/silent"
ASKED_REPLICAS = "k8s-sched.io/replicas"  # what the user wrote, where a twin tries fewer
POOL = "k8s-sched.io/pool"
UNSAFE_SYSCTLS = "k8s-sched.io/allowed-unsafe-sysctls"

_SYNONYMS = {ZONE: LEGACY_ZONE, LEGACY_ZONE: ZONE, REGION: LEGACY_REGION, LEGACY_REGION: REGION}


def domain_of(node: Obj, key: str) -> str | None:
    """The node's value for a topology key; old and new zone and region labels stand in."""
    labels = labels_of(node)
    return labels.get(key, labels.get(_SYNONYMS.get(key, key)))


def zone_of(node: Obj) -> str | None:
    """The node's zone, by the new label or the old one."""
    return domain_of(node, ZONE)


def is_control_plane(node: Obj) -> bool:
    """Whether it has the role of a control-plane node."""
    labels = labels_of(node)
    return CONTROL_PLANE in labels or "node-role.kubernetes.io/master" in labels


def meets(requirement: Obj, labels: Mapping[str, str]) -> bool:
    """Whether the labels meet one of a selector's `matchExpressions`."""
    value, values = labels.get(requirement["key"]), requirement.get("values") or []
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:
            try:
                have, bound = int(value or ""), int(values[0])
            except (ValueError, IndexError):
                return False
            return have > bound if operator == "Gt" else have < bound


def selects(selector: Obj | None, labels: Mapping[str, str]) -> bool:
    """Whether a label selector matches. A missing one matches nothing, and an empty one everything."""
    if selector is None:
        return False
    wanted = (selector.get("matchLabels") or {}).items()
    return all(labels.get(key) == value for key, value in wanted) and all(
        meets(each, labels) for each in selector.get("matchExpressions") or ()
    )


def selector_text(selector: Obj | None) -> str:
    """A label selector for a message."""
    parts = [f"{key}={value}" for key, value in ((selector or {}).get("matchLabels") or {}).items()]
    for each in (selector or {}).get("matchExpressions") or ():
        values = f" ({', '.join(each['values'])})" if each.get("values") else ""
        parts.append(f"{each['key']} {each['operator']}{values}")
    return ", ".join(parts) or "none given"
