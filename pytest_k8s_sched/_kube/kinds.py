"""Where each kind of object lives in the API."""

from dataclasses import dataclass, field
from urllib.parse import quote

from .._errors import InputError
from .._objects import Obj


def group_path(api_version: str) -> str:
    """The path under which an API version is served."""
    return "/api/v1" if api_version == "v1" else f"/apis/{quote(api_version)}"


def segment(name: str) -> str:
    """A user's text as exactly one step of a path."""
    if name in (".", ".."):
        raise InputError(f"{name!r} is not a valid name")
    return quote(name, safe="")


@dataclass(frozen=True)
class Kind:
    """A kind of object, with what it takes to build its API paths."""

    api_version: str
    name: str
    plural: str
    namespaced: bool = True
    short_names: tuple[str, ...] = field(default=(), compare=False)  # known only from discovery

    @property
    def group(self) -> str:
        """Its API group, which is empty for the core group."""
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        """Its name as kubectl writes it: "pods", "deployments.apps"."""
        return f"{self.plural}.{self.group}".rstrip(".")

    @property
    def header(self) -> dict[str, str]:
        """The `apiVersion` and `kind` fields of such an object."""
        return {"apiVersion": self.api_version, "kind": self.name}

    def matches(self, obj: Obj) -> bool:
        """A custom resource may have the name of a built-in kind."""
        return bool(obj["kind"] == self.name and obj["apiVersion"] == self.api_version)

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """The path of its collection, of one object, or of that object's subresource."""
        scope = f"namespaces/{segment(namespace)}" if namespace and self.namespaced else ""
        parts = (group_path(self.api_version), scope, self.plural, segment(name), subresource)
        return "/".join(filter(None, parts))


KNOWN: dict[tuple[str, str], Kind] = {}


def _kind(api_version: str, name: str, *, namespaced: bool = True) -> Kind:
    plural = name.lower() + ("es" if name.endswith("s") else "s")
    KNOWN[api_version, name] = Kind(api_version, name, plural, namespaced)
    return KNOWN[api_version, name]


_RBAC = "rbac.authorization.k8s.io/v1"

NODE = _kind("v1", "Node", namespaced=False)
NAMESPACE = _kind("v1", "Namespace", namespaced=False)
POD = _kind("v1", "Pod")
SERVICE = _kind("v1", "Service")
SERVICE_ACCOUNT = _kind("v1", "ServiceAccount")
CONFIG_MAP = _kind("v1", "ConfigMap")
LIMIT_RANGE = _kind("v1", "LimitRange")
QUOTA = _kind("v1", "ResourceQuota")
VOLUME = _kind("v1", "PersistentVolume", namespaced=False)
CLAIM = _kind("v1", "PersistentVolumeClaim")
REPLICATION_CONTROLLER = _kind("v1", "ReplicationController")
DEPLOYMENT = _kind("apps/v1", "Deployment")
REPLICA_SET = _kind("apps/v1", "ReplicaSet")
STATEFUL_SET = _kind("apps/v1", "StatefulSet")
DAEMON_SET = _kind("apps/v1", "DaemonSet")
REVISION = _kind("apps/v1", "ControllerRevision")
JOB = _kind("batch/v1", "Job")
BUDGET = _kind("policy/v1", "PodDisruptionBudget")
LEASE = _kind("coordination.k8s.io/v1", "Lease")
EVENT = _kind("events.k8s.io/v1", "Event")
PRIORITY_CLASS = _kind("scheduling.k8s.io/v1", "PriorityClass", namespaced=False)
RUNTIME_CLASS = _kind("node.k8s.io/v1", "RuntimeClass", namespaced=False)
STORAGE_CLASS = _kind("storage.k8s.io/v1", "StorageClass", namespaced=False)
CSI_NODE = _kind("storage.k8s.io/v1", "CSINode", namespaced=False)
DEFINITION = _kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", namespaced=False)
CLUSTER_ROLE = _kind(_RBAC, "ClusterRole", namespaced=False)
CLUSTER_ROLE_BINDING = _kind(_RBAC, "ClusterRoleBinding", namespaced=False)
ROLE_BINDING = _kind(_RBAC, "RoleBinding")

GROUPS = {kind.group for kind in KNOWN.values()}
# Owners come before what they own.
CONTROLLERS = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET, JOB, REPLICA_SET, REPLICATION_CONTROLLER)
CONTROLLER_NAMES = {kind.name for kind in CONTROLLERS}


def makes_pods(obj: Obj) -> bool:
    """Whether it is a pod, or one of the controllers that we watch."""
    return any(kind.matches(obj) for kind in (POD, *CONTROLLERS))
