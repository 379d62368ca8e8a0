"""What to make of a kind: load it, pass over it, name it as unchecked, or refuse a misspelling."""

from collections.abc import Collection
from difflib import get_close_matches

from ..._documents.sources import Document
from ..._kube import kinds
from ..._objects import Obj, dig, suggestion

# The groups of Kubernetes itself, with every kind that they have or had.
_BUILT_IN = {
    "": "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node "
    "PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota "
    "Secret Service ServiceAccount List",
    "apps": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    "autoscaling": "HorizontalPodAutoscaler",
    "batch": "CronJob Job",
    "extensions": "Ingress NetworkPolicy PodSecurityPolicy",
    "policy": "PodDisruptionBudget PodSecurityPolicy",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle PodCertificateRequest",
    "coordination.k8s.io": "Lease LeaseCandidate",
    "discovery.k8s.io": "EndpointSlice",
    "events.k8s.io": "Event",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "resource.k8s.io": "DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate "
    "ResourceSlice",
    "scheduling.k8s.io": "PriorityClass Workload",
    "storage.k8s.io": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment "
    "VolumeAttributesClass",
}
_HOMES = {kind: group for group, names in _BUILT_IN.items() for kind in names.split()}
_TRAFFIC_AND_MONITORING = (
    *("cert-manager.io", "gateway.networking.k8s.io", "networking.istio.io", "security.istio.io"),
    *("telemetry.istio.io", "route.openshift.io", "traefik.io", "external-secrets.io"),
    *("ServiceMonitor", "PodMonitor", "PrometheusRule", "SealedSecret", "AppProject"),
)
_WITH_PODS = ("Gateway",)  # its controller starts a proxy
_POD_RESOURCES = {"*", "*/*", "pods", "pods/*", "pods/eviction", "pods/binding"} | {
    kind.plural for kind in kinds.CONTROLLERS
}
_UNTRIED = {
    "MutatingWebhookConfiguration": "what these webhooks would add to pods",
    "MutatingAdmissionPolicy": "what these policies would add to pods",
    "ValidatingWebhookConfiguration": "the pods that these webhooks would refuse",
    "ValidatingAdmissionPolicy": "the pods that these policies would refuse",
}
_BEARING = ("CSIStorageCapacity", "PodSecurityPolicy", "Workload", "Binding")
_POD_SIGNS = ("replicas", "template", "image", "instances")
_CONFIGURATIONS = {
    "KubeSchedulerConfiguration": "--scheduler-config",
    "DeschedulerPolicy": "--policy",
}


def group_of(obj: Obj) -> str:
    """Its API group, which is empty for the core group."""
    return str(obj.get("apiVersion")).rpartition("/")[0]


def is_built_in(obj: Obj) -> bool:
    """Whether its group is one of Kubernetes itself."""
    return group_of(obj) in _BUILT_IN


def _nearest(word: str, known: Collection[str], cutoff: float) -> str | None:
    lowered = {each.lower(): each for each in known}
    return next((lowered[w] for w in get_close_matches(word.lower(), lowered, 1, cutoff)), None)


def require_spelling(document: Document, defined: Collection[str]) -> None:
    """Refuse a misspelt kind or group. A misspelt Deployment must not pass for somebody's custom resource."""
    obj = document.data
    group, name = group_of(obj), obj["kind"]
    if name in _BUILT_IN.get(group, "").split() or group in defined:
        return
    # A custom kind may well resemble a built-in one: VerticalPodAutoscaler does.
    meant = _nearest(name, _HOMES, 0.88 if "." in group and group not in _BUILT_IN else 0.75)
    home = _HOMES.get(meant or "", "")
    if "." in group and not (group in _BUILT_IN and meant):  # a custom group must have a dot
        lookalikes = (f"{home or 'core'}{end}" for end in (".k8s.io", ".io", ".kubernetes.io"))
        if not meant or not (group in lookalikes or _nearest(group, [home], 0.92)):
            return
    if meant == name:
        known = next((k.api_version for k in kinds.KNOWN.values() if k.name == name), None)
        right = f"apiVersion {known}" if known else f"the group {home}" if home else "apiVersion v1"
        raise document.error(f"a {name} needs {right}, not {obj['apiVersion']}")
    hint = suggestion(meant, [meant]) if meant else ""
    raise document.error(f"{obj['apiVersion']} has no kind {name}{hint}")


def _touches_pods(obj: Obj) -> bool:
    hooks = obj.get("webhooks")
    lists = [dig(hook, "rules") for hook in hooks] if isinstance(hooks, list) else []
    lists.append(dig(obj, "spec", "matchConstraints", "resourceRules"))
    return any(
        set(map(str, dig(rule, "resources") or ())) & _POD_RESOURCES
        and set(map(str, dig(rule, "apiGroups") or [""])) & {"", "*", "apps", "batch"}
        for rules in lists
        for rule in rules or ()
    )


def untried(obj: Obj) -> str | None:
    """For an object that is not loaded: what it could do to pods, if anything."""
    name = obj["kind"]
    texts = obj.get("data") if name == "ConfigMap" else None
    for kind, option in _CONFIGURATIONS.items():
        held = isinstance(texts, dict) and any(f"kind: {kind}" in str(t) for t in texts.values())
        if name == kind or held:
            return f"a {kind}, which counts only when given with {option}"
    if is_built_in(obj):
        if name in _UNTRIED:
            return _UNTRIED[name] if _touches_pods(obj) else None
        limits = name == "CSIDriver" and dig(obj, "spec", "storageCapacity")
        unknown = name in _BEARING or name not in _HOMES
        return "what these would do to scheduling" if limits or unknown else None
    if name.endswith(("NodeClass", "NodeClaim")):  # Karpenter's: its NodePools say what counts
        return None
    if name == "VerticalPodAutoscaler":
        return "the requests that these autoscalers would set"
    if any(dig(obj, "spec", key) for key in _POD_SIGNS) and name != "SealedSecret":
        return "the pods that an operator would make for"
    if {group_of(obj), name} & set(_TRAFFIC_AND_MONITORING) and name not in _WITH_PODS:
        return None
    return "whether an operator would make or change pods for"
