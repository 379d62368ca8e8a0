"""What a simulated node looks like."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from ..._errors import InputError
from ..._model import versions
from ..._model.exported import is_exported
from ..._model.labels import CONTROL_PLANE, HOSTNAME, SIMULATED, TTL
from ..._model.nodes import mirrored
from ..._model.resources.quantity import amount
from ..._objects import Obj, annotations_of, labels_of, name_of, timestamp
from .pools import MAX_NODES, Pool

# Reserved for benchmarks, so no real host has one of these.
_FIRST_ADDRESS = IPv4Address("198.18.0.2")


@dataclass(frozen=True)
class Workers:
    """The nodes that a test asks for: `count` plain workers, and its pools."""

    count: int = 3
    cpu: str = "8"
    memory: str = "32Gi"
    pools: tuple[Pool, ...] = ()

    @property
    def total(self) -> int:
        """The number of workers, with those of the pools."""
        return self.count + sum(pool.count for pool in self.pools)

    def __post_init__(self) -> None:
        least = 0 if self.pools else 1
        if type(self.count) is not int or not least <= self.count <= MAX_NODES:
            raise InputError(f"the number of workers must be 1 to {MAX_NODES}, not {self.count!r}")
        if self.total > MAX_NODES:
            raise InputError(
                f"the pools have {self.total} nodes in all, and the most is {MAX_NODES}"
            )
        if self.count and any(pool.name == "worker" for pool in self.pools):
            raise InputError("the plain workers are named worker-0 and so on: rename that pool")
        for resource in ("cpu", "memory"):
            if amount(resource, getattr(self, resource)) <= 0:
                raise InputError(f"a worker's {resource} must be above 0")


_USUAL = Workers()


# Controllers would add the TTL and the beta labels a moment later. Where that meets the removal of
# a new node's taint, the node controller backs off for up to 0.2 s.
_ANNOTATIONS = {SIMULATED: "true", TTL: "0"}


# From 1.35, the scheduler and admission look for these in the status of a node that is to run or
# resize a pod which uses them. The API server drops the fields of a feature whose gate is off, so
# a node that declares them all acts like a kubelet that has the control plane's gates.
_DECLARED_FEATURES = (  # sorted, as the API server demands
    "DRANodeAllocatableResources",
    "DRAOptionalNodeOperations",
    "GuaranteedQoSPodCPUResize",
    "InPlacePodLevelResourcesVerticalScaling",
    "InPlacePodVerticalScalingInitContainers",
    "InPlacePodVerticalScalingMemoryBackedVolumes",
    "RestartAllContainersOnContainerExits",
    "UserNamespacesHostNetworkSupport",
    "VolumeBindMountOptions",
)


def _features(version: str) -> Obj:
    """A Pool document's nodes are made before the version is known, and get theirs in `complete`."""
    declares = version and int(version.split(".")[1]) >= versions.DECLARED_FEATURES
    return {"declaredFeatures": list(_DECLARED_FEATURES)} if declares else {}


def address(index: int) -> str:
    """The IP address of the node with that index."""
    return str(_FIRST_ADDRESS + index)


def node(name: str, index: int, version: str, size: Workers = _USUAL) -> Obj:
    """A plain simulated node that is Ready."""
    resources = {
        "cpu": str(size.cpu),
        "memory": str(size.memory),
        "ephemeral-storage": "100Gi",
        "pods": "110",
    }
    states = [
        ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
        ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
        ("PIDPressure", "False", "KubeletHasSufficientPID"),
        ("Ready", "True", "KubeletReady"),
    ]
    times = dict.fromkeys(("lastHeartbeatTime", "lastTransitionTime"), timestamp())
    platform = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": mirrored({HOSTNAME: name, **platform}),
            "annotations": dict(_ANNOTATIONS),
        },
        "spec": {},
        "status": {
            "capacity": resources,
            "allocatable": dict(resources),
            "addresses": [
                {"type": "InternalIP", "address": address(index)},
                {"type": "Hostname", "address": name},
            ],
            "conditions": [
                {"type": kind, "status": status, "reason": reason, **times}
                for kind, status, reason in states
            ],
            "nodeInfo": {
                "kubeletVersion": f"v{version}",
                "operatingSystem": "linux",
                "architecture": "amd64",
                "containerRuntimeVersion": "simulated://1",
            },
            **_features(version),
        },
    }


def complete(given: Obj, index: int, version: str, size: Workers = _USUAL) -> None:
    """Make a user's Node a simulated one. One that was written by hand gets what it leaves out."""
    usual = node(name_of(given), index, version, size)
    status = given["status"] = given.get("status") or {}
    offered = (status.get("capacity") or {}) | (status.get("allocatable") or {})
    known = {HOSTNAME: name_of(given)} if is_exported(given) else labels_of(usual)
    status["allocatable"] = offered
    if not is_exported(given):
        status["allocatable"] = usual["status"]["allocatable"] | offered
        status |= _features(version) | status
    status["capacity"] = status["allocatable"] | (status.get("capacity") or {})
    status["conditions"] = status.get("conditions") or usual["status"]["conditions"]
    status["addresses"] = usual["status"]["addresses"]  # the API server must not dial a real node
    labels = {key: value for key, value in known.items() if not key.startswith("beta.")}
    given["metadata"]["labels"] = mirrored(labels | labels_of(given))
    given["metadata"]["annotations"] = annotations_of(given) | _ANNOTATIONS


def template(pool: Pool, zone: str | None, version: str) -> Obj:
    """What a new node of the pool in that zone looks like, apart from its name and address."""
    return pool.shape(node(f"{pool.name}-template", 0, version), zone)


def copy(model: Obj, name: str, index: int) -> Obj:
    """A new node like the model, with that name and the address of that index."""
    usual = node(name, index, "")
    metadata = {
        "name": name,
        "labels": labels_of(model) | {HOSTNAME: name},
        "annotations": annotations_of(model),
    }
    status = {part: usual["status"][part] for part in ("addresses", "conditions")}
    return usual | {"metadata": metadata, "spec": model["spec"], "status": model["status"] | status}


def pool_nodes(pool: Pool, first: int, version: str) -> list[Obj]:
    """The pool's nodes, named after it. Their addresses start at the index `first`."""
    return [
        pool.shape(node(f"{pool.name}-{index}", first + index, version), pool.zone_of(index))
        for index in range(pool.count)
    ]


def workers(version: str, size: Workers) -> list[Obj]:
    """The plain workers, and then the nodes of each pool."""
    made = [node(f"worker-{index}", index + 1, version, size) for index in range(size.count)]
    for pool in size.pools:
        made += pool_nodes(pool, len(made) + 1, version)
    return made


def orders(size: Workers) -> dict[str, object]:
    """For each of `workers` by name, a cheap value that is equal where the node would be."""
    found: dict[str, object] = {f"worker-{i}": (size.cpu, size.memory) for i in range(size.count)}
    for pool in size.pools:
        found |= {f"{pool.name}-{index}": (pool, len(found)) for index in range(pool.count)}
    return found


def control_plane(version: str) -> Obj:
    """The tainted node that stands beside the workers, as on kind."""
    result = node("control-plane", 0, version)
    result["metadata"]["labels"][CONTROL_PLANE] = ""
    result["spec"]["taints"] = [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]
    return result
