"""What a simulated node looks like."""

from dataclasses import dataclass
from ipaddress import IPv4Address

from ..._errors import InputError
from ..._model.labels import CONTROL_PLANE, HOSTNAME, SIMULATED
from ..._model.quantity import amount
from ..._objects import Obj, timestamp

# Reserved for benchmarks, so no real host has one of these.
_FIRST_ADDRESS = IPv4Address("198.18.0.2")
MAX_NODES = 20_000


@dataclass(frozen=True)
class Workers:
    count: int = 3
    cpu: str = "8"
    memory: str = "32Gi"

    def __post_init__(self) -> None:
        if type(self.count) is not int or not 1 <= self.count <= MAX_NODES:
            raise InputError(f"the number of workers must be 1 to {MAX_NODES}, not {self.count!r}")
        for resource in ("cpu", "memory"):
            if amount(resource, getattr(self, resource)) <= 0:
                raise InputError(f"a worker's {resource} must be above 0")


def node(name: str, index: int, version: str, size: Workers) -> Obj:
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
            # With the beta labels and the TTL, which controllers would add a moment later.
            "labels": {HOSTNAME: name, **platform, **{f"beta.{k}": v for k, v in platform.items()}},
            "annotations": {SIMULATED: "true", "node.alpha.kubernetes.io/ttl": "0"},
        },
        "spec": {},
        "status": {
            "capacity": resources,
            "allocatable": dict(resources),
            "addresses": [
                {"type": "InternalIP", "address": str(_FIRST_ADDRESS + index)},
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
        },
    }


def workers(version: str, size: Workers) -> list[Obj]:
    return [node(f"worker-{index}", index + 1, version, size) for index in range(size.count)]


def control_plane(version: str) -> Obj:
    result = node("control-plane", 0, version, Workers())
    result["metadata"]["labels"][CONTROL_PLANE] = ""
    result["spec"]["taints"] = [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]
    return result
