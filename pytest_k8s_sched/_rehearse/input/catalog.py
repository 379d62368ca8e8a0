"""What to make of a kind: load it, pass over it, name it as unchecked, or refuse a misspelling."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from ..._documents.nested import entries, list_at
from ..._documents.sources import Document
from ..._kube import kinds
from ..._objects import Obj, api_group_of, dig, suggestion
from .essentials import CSI_DRIVER, DEVICE_KINDS, LOADED
from .remarks import Gap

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
_RENDERERS = {
    "helm.toolkit.fluxcd.io": ("HelmRelease",),
    "kustomize.toolkit.fluxcd.io": ("Kustomization",),
    "fluxcd.controlplane.io": ("ResourceSet", "FluxInstance"),
    "argoproj.io": ("Application", "ApplicationSet"),
    "helm.cattle.io": ("HelmChart",),
}
# Custom resources that have nothing to do with pods, by how their group or their kind ends.
_PODLESS_GROUPS = (
    *("cert-manager.io", "gateway.networking.k8s.io", "networking.istio.io", "security.istio.io"),
    *("telemetry.istio.io", "route.openshift.io", "traefik.io", "traefik.containo.us", "cilium.io"),
    *("external-secrets.io", "toolkit.fluxcd.io", "metallb.io", "snapshot.storage.k8s.io"),
    *("externaldns.k8s.io", "elbv2.k8s.aws", "networking.gke.io", "projectcalico.org"),
)
_PODLESS_KINDS = re.compile(
    r"(Dashboard|Data[sS]ource|Folder|(Service|Pod)Monitor|Scrape(Config)?|Probe|Rules?|RuleGroup"
    r"|AlertmanagerConfig|Secret|SecretProviderClass|AppProject|Route|NetworkPolicy|TrafficPolicy"
    r"|User|Role|Topic|Certificate|Issuer|BackendConfig|NodeClass|NodeClaim)$"
)
_POD_SIGNS = {
    *("replicas", "instances", "count", "template", "podTemplate", "image", "containers"),
    *("requests", "nodeSelector", "tolerations", "affinity"),
}
_EARLY_DEVICES = ("resource.k8s.io/v1alpha", "resource.k8s.io/v1beta")
_POLICY_ENGINES = ("kyverno.io", "gatekeeper.sh", "kubewarden.io")
_POD_RESOURCES = {"pods", "pods/*", "pods/eviction", "pods/binding", "cronjobs"}
_POD_RESOURCES |= {kind.plural for kind in kinds.CONTROLLERS}
_WEBHOOKS = {
    "MutatingWebhookConfiguration": Gap.MUTATION,
    "ValidatingWebhookConfiguration": Gap.VALIDATION,
}
_BEARING_ON_PODS = ("CSIStorageCapacity", "PodSecurityPolicy", "Workload", "Binding")
_CONFIGURATIONS = {
    "KubeSchedulerConfiguration": Gap.SCHEDULER_CONFIG,
    "DeschedulerPolicy": Gap.DESCHEDULER_POLICY,
}
# Where these name the Secret that their controller makes. Without a name, it gets their own.
_SECRET_NAMES = {
    "SealedSecret": ("spec", "template", "metadata", "name"),
    "ExternalSecret": ("spec", "target", "name"),
    "Certificate": ("spec", "secretName"),
}


def group_kind(obj: Obj) -> tuple[str, str]:
    """Its API group and its kind."""
    return api_group_of(obj), obj["kind"]


def is_built_in(obj: Obj) -> bool:
    """Whether its group is one of Kubernetes itself."""
    return api_group_of(obj) in _BUILT_IN


def _nearest(word: str, known: Collection[str], cutoff: float) -> str | None:
    lowered = {each.lower(): each for each in known}
    return next((lowered[w] for w in get_close_matches(word.lower(), lowered, 1, cutoff)), None)


def require_spelling(document: Document, defined: Collection[str]) -> None:
    """Refuse a misspelt kind or group, which must not pass for somebody's custom resource."""
    obj = document.data
    group, name = api_group_of(obj), obj["kind"]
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


def _is_early_device(obj: Obj) -> bool:
    return obj["kind"] in DEVICE_KINDS and str(obj.get("apiVersion")).startswith(_EARLY_DEVICES)


def loaded_as(document: Document) -> kinds.Kind | None:
    """Its kind, if the twin holds it. Raises InputError if it has the wrong version."""
    obj = document.data
    kind = LOADED.get(obj["kind"])
    if not kind or api_group_of(obj) != kind.group or _is_early_device(obj):
        return None
    if kind is kinds.SERVICE and not dig(obj, "spec", "selector"):
        return None
    if kind is CSI_DRIVER and not dig(obj, "spec", "preventPodSchedulingIfMissing"):
        return None
    # Charts pick the old version of a PodDisruptionBudget when rendered without a cluster.
    if (version := obj["apiVersion"]) != kind.api_version and kind is not kinds.BUDGET:
        raise document.error(f"a {kind.name} needs apiVersion {kind.api_version}, not {version}")
    return kind


def _has_rule_for(obj: Obj, groups: set[str], resources: set[str]) -> bool:
    """Whether a rule of a webhook or an admission policy names one of each."""
    return any(
        set(map(str, list_at(rule, "resources"))) & {"*", "*/*", *resources}
        and set(map(str, list_at(rule, "apiGroups") or [""])) & {"*", *groups}
        for holder in [*list_at(obj, "webhooks"), dig(obj, "spec", "matchConstraints")]
        for rule in list_at(holder, "rules") or list_at(holder, "resourceRules")
    )


def touches_pods(obj: Obj) -> bool:
    """Whether the rules of a webhook or an admission policy match pods or their controllers."""
    return _has_rule_for(obj, {"", "apps", "batch"}, _POD_RESOURCES)


def matches_custom(policy: Obj, resource: Obj) -> bool:
    """Whether a rule of the admission policy matches the custom resource, by its likely plural."""
    stem = resource["kind"].lower().removesuffix("y")
    plurals = {stem + ending for ending in ("", "s", "es", "ys", "ies")}
    return _has_rule_for(policy, {api_group_of(resource)}, plurals)


def secret_of(obj: Obj) -> str | None:
    """The name of the Secret that the object stands for, if any."""
    path = _SECRET_NAMES.get(obj["kind"])
    return str(dig(obj, *path) or obj["metadata"].get("name")) if path else None


def gap_of(obj: Obj) -> Gap | None:
    """For an object that is not loaded: what it could do to pods, if anything."""
    name, group = obj["kind"], api_group_of(obj)
    data = obj.get("data") if name == "ConfigMap" else None
    texts = list(map(str, data.values())) if isinstance(data, dict) else []
    for kind, gap in _CONFIGURATIONS.items():
        if name == kind or any(re.search(rf"""kind["']?:\s*["']?{kind}""", t) for t in texts):
            return gap
    if _is_early_device(obj):
        return Gap.DEVICES
    if is_built_in(obj):
        if name in _WEBHOOKS:
            return _WEBHOOKS[name] if touches_pods(obj) else None
        limits = name == "CSIDriver" and dig(obj, "spec", "storageCapacity")
        bears = limits or name in _BEARING_ON_PODS or name not in _HOMES
        return Gap.UNKNOWN_KIND if bears else None
    if name in _RENDERERS.get(group, ()):
        return Gap.NOT_RENDERED
    if group.endswith(_POLICY_ENGINES) or name == "Gateway":  # whose controller may start a proxy
        return Gap.UNKNOWN_KIND
    if group.endswith(_PODLESS_GROUPS) or _PODLESS_KINDS.search(name):
        return None
    shows_pods = any(key in _POD_SIGNS for key, _ in entries(obj.get("spec")))
    return Gap.OPERATOR_PODS if shows_pods else Gap.UNKNOWN_KIND
