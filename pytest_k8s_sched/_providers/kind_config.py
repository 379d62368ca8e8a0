"""The configuration from which kind creates a cluster of ours."""

from pathlib import Path

import yaml

from .._objects import Obj
from .._settings import Settings
from .._tuning import COMPONENTS, flags_for
from .scheduler_config import VERBOSITY

_CONFIG_IN_NODE = "/etc/kubernetes/k8s-sched-scheduler.yaml"
_RATE = {"kube-api-qps": "500", "kube-api-burst": "500"}
# On a busy machine, a leader that renews its lease late exits. kubeadm turns the election on by a
# flag, which outranks a scheduler's configuration file.
_NO_ELECTION = {"leader-elect": "false"}


def cluster_config(scheduler_file: Path | None, settings: Settings) -> Obj:
    """One control-plane node and the workers. `scheduler_file` is mounted into the first."""
    control_plane: Obj = {"role": "control-plane"}
    scheduler: Obj = {"extraArgs": {"vmodule": VERBOSITY, **_NO_ELECTION}}
    if scheduler_file:
        mount = {"hostPath": str(scheduler_file), "containerPath": _CONFIG_IN_NODE}
        control_plane["extraMounts"] = [mount | {"readOnly": True}]
        volume = {"name": "k8s-sched", "hostPath": _CONFIG_IN_NODE, "mountPath": _CONFIG_IN_NODE}
        scheduler["extraVolumes"] = [volume | {"readOnly": True, "pathType": "File"}]
    scheduler["extraArgs"] |= {"config": _CONFIG_IN_NODE} if scheduler_file else _RATE
    # No apiVersion: kind picks kubeadm's by the Kubernetes version.
    patch: Obj = {
        "kind": "ClusterConfiguration",
        "scheduler": scheduler,
        "controllerManager": {"extraArgs": _RATE | _NO_ELECTION},
    }
    sections = ("apiServer", "scheduler", "controllerManager")
    for component, section in zip(COMPONENTS, sections, strict=True):
        if flags := flags_for(component, settings.flag):
            patch.setdefault(section, {"extraArgs": {}})["extraArgs"] |= flags
    config = {
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "kind": "Cluster",
        "nodes": [control_plane, *({"role": "worker"} for _ in range(settings.kind_workers))],
        "kubeadmConfigPatches": [yaml.safe_dump(patch)],
    }
    if settings.feature_gates:
        return config | {"featureGates": dict(settings.feature_gates)}
    return config
