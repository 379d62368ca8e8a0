"""What scheduling depends on, as lists of what to keep. A field that nobody listed stays out."""

from typing import Any

from ..._kube import kinds
from ..._objects import Obj

ALL = True

AUTOSCALER = kinds.Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
_DRA = "resource.k8s.io/v1"
DEVICE_CLASS = kinds.Kind(_DRA, "DeviceClass", "deviceclasses", namespaced=False)
DEVICE_SLICE = kinds.Kind(_DRA, "ResourceSlice", "resourceslices", namespaced=False)
DEVICE_CLAIM = kinds.Kind(_DRA, "ResourceClaim", "resourceclaims")
DEVICE_CLAIM_TEMPLATE = kinds.Kind(_DRA, "ResourceClaimTemplate", "resourceclaimtemplates")
DEVICE_TAINT_RULE = kinds.Kind(_DRA, "DeviceTaintRule", "devicetaintrules", namespaced=False)
DEVICE_KINDS = {
    kind.name: kind
    for kind in (DEVICE_CLASS, DEVICE_SLICE, DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE, DEVICE_TAINT_RULE)
}
CSI_DRIVER = kinds.Kind("storage.k8s.io/v1", "CSIDriver", "csidrivers", namespaced=False)


def _keep(names: str, **nested: Any) -> Obj:
    return dict.fromkeys(names.split(), ALL) | nested


_ANNOTATIONS = (
    "descheduler.alpha.kubernetes.io/",
    "scheduler.alpha.kubernetes.io/",
    "controller.kubernetes.io/pod-deletion-cost",
    "deployment.kubernetes.io/",
    "batch.kubernetes.io/job-completion-index",
    "storageclass.kubernetes.io/is-default-class",
    "kubernetes.io/config.source",
    "resource.kubernetes.io/pod-claim-name",
    "karpenter.sh/do-not-disrupt",
    "cluster-autoscaler.kubernetes.io/",
    "k8s-sched.io/accept",
    "k8s-sched.io/min-available",
    "k8s-sched.io/topology",
)


def _annotations(annotations: Obj) -> Obj:
    return {key: value for key, value in annotations.items() if key.startswith(_ANNOTATIONS)}


_METADATA = _keep(
    "name namespace uid labels creationTimestamp deletionTimestamp",
    annotations=_annotations,
    ownerReferences=_keep("apiVersion kind name uid controller"),
)
VOLUME_FIELDS = _keep("capacity accessModes nodeAffinity storageClassName volumeMode")
_CLAIM = _keep("accessModes resources selector storageClassName volumeMode volumeName")
_CLAIM_TEMPLATE = {"metadata": _keep("name labels"), "spec": _CLAIM}
_SECURITY = _keep(  # what Pod Security judges
    "allowPrivilegeEscalation appArmorProfile capabilities privileged procMount runAsNonRoot "
    "runAsUser seLinuxOptions seccompProfile sysctls"
)


def _mounts(mounts: list[Obj]) -> list[Obj]:
    """Only a mount with options matters, because it needs a node that supports them."""
    shape = _keep("name mountPath bindMountOptions")
    return [_project(mount, shape) for mount in mounts if mount.get("bindMountOptions")]


def _probe(probe: Obj) -> Obj:
    """Only its times matter. Its handler never runs, and may hold a secret, so another stands in."""
    times: Obj = _project(probe, _keep("initialDelaySeconds periodSeconds successThreshold"))
    return times | {"tcpSocket": {"port": 1}}


PROBES = ("startupProbe", "readinessProbe")
_CONTAINER = _keep(
    "name image restartPolicy restartPolicyRules ports",
    **dict.fromkeys(PROBES, _probe),
    volumeMounts=_mounts,
    resources=_keep("requests limits claims"),
    securityContext=_SECURITY,
)
_VOLUME = _keep(
    "name persistentVolumeClaim emptyDir hostPath",
    ephemeral={"volumeClaimTemplate": _CLAIM_TEMPLATE},
)


def _volumes(volumes: list[Obj]) -> list[Obj]:
    return [kept for volume in volumes if len(kept := _project(volume, _VOLUME)) > 1]


_POD_SPEC = _keep(
    "affinity hostNetwork hostname nodeName nodeSelector os overhead preemptionPolicy priority "
    "priorityClassName resources restartPolicy runtimeClassName schedulerName schedulingGates "
    "subdomain tolerations topologySpreadConstraints resourceClaims hostPID hostIPC hostUsers "
    "schedulingGroup",
    securityContext=_SECURITY,
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    volumes=_volumes,
)
_STATE = {"running": ALL, "waiting": _keep("reason"), "terminated": _keep("exitCode reason")}
_CONTAINER_STATUS = _keep(
    "name image ready restartCount resources allocatedResources", state=_STATE
)
_CONDITION = _keep("type status reason lastTransitionTime")
_OWNER = {
    "spec": _keep(
        "replicas selector strategy updateStrategy podManagementPolicy serviceName ordinals paused "
        "parallelism completions completionMode suspend backoffLimit backoffLimitPerIndex "
        "maxFailedIndexes podFailurePolicy podReplacementPolicy successPolicy",
        template={"metadata": _keep("labels", annotations=_annotations), "spec": _POD_SPEC},
        volumeClaimTemplates=_CLAIM_TEMPLATE,
    )
}
_JOB_STATUS = _keep(
    "startTime completionTime succeeded failed completedIndexes failedIndexes",
    conditions=_CONDITION,
)

SHAPES: dict[kinds.Kind, Obj] = {
    kinds.NAMESPACE: {},
    kinds.NODE: {
        "spec": _keep("taints unschedulable"),
        "status": _keep("capacity allocatable images declaredFeatures", conditions=_CONDITION),
    },
    kinds.PRIORITY_CLASS: _keep("value globalDefault preemptionPolicy"),
    kinds.RUNTIME_CLASS: _keep("handler overhead scheduling"),
    kinds.STORAGE_CLASS: _keep(
        "provisioner volumeBindingMode allowedTopologies allowVolumeExpansion",
        parameters=_keep("replication-type skuName skuname storageaccounttype"),
    ),
    kinds.CSI_NODE: {"spec": {"drivers": _keep("name topologyKeys allocatable")}},
    kinds.VOLUME: {
        "spec": VOLUME_FIELDS | {"claimRef": _keep("namespace name"), "csi": _keep("driver")}
    },
    kinds.CLAIM: {"spec": _CLAIM},
    kinds.SERVICE: {"spec": _keep("selector")},
    kinds.BUDGET: _keep("spec"),
    kinds.LIMIT_RANGE: _keep("spec"),
    **dict.fromkeys(kinds.CONTROLLERS, _OWNER),
    kinds.STATEFUL_SET: _OWNER | {"status": _keep("updateRevision")},
    kinds.JOB: _OWNER | {"status": _JOB_STATUS},
    kinds.POD: {
        "spec": _POD_SPEC,
        "status": _keep(
            "phase reason startTime resourceClaimStatuses resources allocatedResources "
            "extendedResourceClaimStatus nodeAllocatableResourceClaimStatuses",
            conditions=_CONDITION,
            containerStatuses=_CONTAINER_STATUS,
            initContainerStatuses=_CONTAINER_STATUS,
        ),
    },
}
# What a snapshot holds if it does not list its kinds.
FIRST_KINDS = [kind.name for kind in SHAPES]
# Without the configuration for drivers, which may hold anything.
_DEVICE_REQUESTS = {"devices": _keep("requests constraints")}
SHAPES |= {
    kinds.QUOTA: _keep("spec"),
    AUTOSCALER: {"spec": _keep("scaleTargetRef minReplicas maxReplicas")},
    DEVICE_CLASS: {"spec": _keep("selectors extendedResourceName")},
    DEVICE_SLICE: _keep("spec"),
    DEVICE_CLAIM_TEMPLATE: {"spec": {"spec": _DEVICE_REQUESTS}},
    DEVICE_CLAIM: {
        "spec": _DEVICE_REQUESTS,
        "status": {
            "allocation": _keep("nodeSelector", devices=_keep("results")),
            "reservedFor": _keep("apiGroup resource name"),
        },
    },
    DEVICE_TAINT_RULE: _keep("spec"),
    CSI_DRIVER: {"spec": _keep("preventPodSchedulingIfMissing storageCapacity")},
}
_NODE_TEMPLATE = {"metadata": _keep("labels"), "spec": _keep("requirements taints startupTaints")}
_NODE_POOL = {"spec": _keep("limits weight replicas", template=_NODE_TEMPLATE)}
# The kinds that a twin holds, by name. It does an autoscaler's work itself.
LOADED = {kind.name: kind for kind in SHAPES if kind is not AUTOSCALER}


def _project(value: Any, shape: Any) -> Any:
    if shape is ALL or value is None:
        return value
    if callable(shape):
        return shape(value)
    if isinstance(value, list):
        return [_project(item, shape) for item in value]
    kept = ((key, _project(item, shape[key])) for key, item in value.items() if key in shape)
    return {key: item for key, item in kept if item != []}


def essentials(obj: Obj, kind: kinds.Kind) -> Obj:
    """The object as a snapshot holds it."""
    shape = _NODE_POOL if kind.name == "NodePool" else SHAPES[kind]
    kept: Obj = kind.header | _project(obj, {"metadata": _METADATA, **shape})
    kept["metadata"] = {key: value for key, value in kept["metadata"].items() if value}
    return kept
