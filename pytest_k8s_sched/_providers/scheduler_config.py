"""A user's scheduler configuration, made to run on a cluster of ours."""

from .._documents.sources import Source, read_config
from .._objects import Obj

DEFAULT_PROFILE = "default-scheduler"
RATE = 5000
_KIND = "KubeSchedulerConfiguration"


def read(source: Source | None) -> Obj:
    if source is None:
        return {}
    document = read_config(source, _KIND)
    profiles = document.data.get("profiles") or []
    if not isinstance(profiles, list) or not all(isinstance(each, dict) for each in profiles):
        raise document.error("profiles must be a list of mappings")
    return dict(document.data)


def profiles_of(config: Obj) -> list[str]:
    return [each.get("schedulerName") or DEFAULT_PROFILE for each in config.get("profiles") or [{}]]


def adapted(config: Obj, kubeconfig: str, minor: int) -> Obj:
    """Everything that decides placement stays. How it connects and listens is ours."""
    version = {21: "v1beta1", 22: "v1beta2", 23: "v1beta3", 24: "v1beta3"}.get(minor, "v1")
    listens = ("healthzBindAddress", "metricsBindAddress")
    return {
        "apiVersion": f"kubescheduler.config.k8s.io/{version}",
        "kind": _KIND,
        **{key: value for key, value in config.items() if key not in listens},
        "clientConnection": {"kubeconfig": kubeconfig, "qps": RATE, "burst": RATE},
        "leaderElection": {"leaderElect": False},
    }
