"""A user's scheduler configuration, made to run on a cluster of ours."""

import re
from copy import deepcopy

from .._documents.sources import Source, read_config
from .._errors import InputError
from .._objects import Obj, dig

DEFAULT_PROFILE = "default-scheduler"
RATE = 5000  # requests a second
VERBOSITY = "schedule_one=10,generic_scheduler=10"  # at which the scheduler logs its scores
# A tie-breaker's scores count ten times, and so stay below one point on up to 10,000 nodes.
_SCALE = 100_000
_MAX_WEIGHT = (2**31 - 1) // _SCALE
_SCORE = re.compile(r"(?<= score=)-?\d+")
_KIND = "KubeSchedulerConfiguration"


def read(source: Source | None) -> Obj:
    """The KubeSchedulerConfiguration in the source. Without a source, an empty one."""
    if source is None:
        return {}
    document = read_config(source, _KIND)
    profiles = document.data.get("profiles") or []
    if not isinstance(profiles, list) or not all(isinstance(each, dict) for each in profiles):
        raise document.error("profiles must be a list of mappings")
    return dict(document.data)


def profiles_of(config: Obj) -> list[str]:
    """The scheduler names that a configuration serves."""
    return [each.get("schedulerName") or DEFAULT_PROFILE for each in config.get("profiles") or [{}]]


def adapted(config: Obj, kubeconfig: str, minor: int) -> Obj:
    """The configuration with our way to connect and listen. All that decides placement stays."""
    version = {21: "v1beta1", 22: "v1beta2", 23: "v1beta3", 24: "v1beta3"}.get(minor, "v1")
    listens = ("healthzBindAddress", "metricsBindAddress")
    return {
        "apiVersion": f"kubescheduler.config.k8s.io/{version}",
        "kind": _KIND,
        **{key: value for key, value in config.items() if key not in listens},
        "clientConnection": {"kubeconfig": kubeconfig, "qps": RATE, "burst": RATE},
        "leaderElection": {"leaderElect": False},
    }


def _scaled(plugin: Obj) -> Obj:
    if (weight := plugin.get("weight") or 1) > _MAX_WEIGHT:
        raise InputError(
            f"The scheduler plugin {plugin['name']} has the weight {weight}. "
            f"Ties can be decided only with weights up to {_MAX_WEIGHT}."
        )
    return plugin | {"weight": weight * _SCALE}


def _scale_profile(profile: Obj, completed: Obj) -> None:
    plugins = profile["plugins"] = profile.get("plugins") or {}
    # Before multiPoint existed, the default score plugins were listed under `score`.
    point = "multiPoint" if dig(completed, "plugins", "multiPoint") else "score"
    plugins[point] = {"enabled": dig(completed, "plugins", point, "enabled")}
    plugins[point]["disabled"] = [{"name": "*"}]
    for each in filter(None, map(plugins.get, ("multiPoint", "score"))):
        each["enabled"] = list(map(_scaled, each.get("enabled") or ()))
    # Which nodes a large cluster's scheduler looks at is chance too, so it looks at all.
    profile.pop("percentageOfNodesToScore", None)
    given = (c for c in profile.get("pluginConfig") or () if c["name"] != "DefaultPreemption")
    everywhere = {"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}}
    profile["pluginConfig"] = [*given, everywhere]


def with_tie_breaker(config: Obj, completed: Obj, url: str, authority: str) -> Obj:
    """The configuration with all weights multiplied, and with the extender at `url`.

    `completed` is the same configuration as the scheduler writes it out, with its defaults.
    """
    config = deepcopy(config) | {"percentageOfNodesToScore": 100}
    config["profiles"] = config.get("profiles") or [{}]
    for profile, whole in zip(config["profiles"], completed["profiles"], strict=True):
        _scale_profile(profile, whole)
    given = [e | {"weight": (e.get("weight") or 0) * _SCALE} for e in config.get("extenders") or ()]
    ours = {"urlPrefix": url, "enableHTTPS": True, "tlsConfig": {"caFile": authority}}
    ours["httpTimeout"] = "1h"
    # An extender that gets only names does not hear how many victims violate a PDB.
    scores = {"prioritizeVerb": "prioritize", "weight": 1, "nodeCacheCapable": True}
    return config | {"extenders": [*given, ours | scores, ours | {"preemptVerb": "preempt"}]}


def with_own_score(line: str) -> str:
    """A line from the log of such a scheduler, with the score that it would have by itself."""
    if "Extender scored" in line:  # which is logged before its weight counts
        return line
    return _SCORE.sub(lambda score: str(int(score[0]) // _SCALE), line)
