"""The mistakes in a policy that the descheduler passes over. It checks plugins' arguments itself."""

from collections.abc import Collection, Iterator
from typing import Any

from .._binaries.descheduler import Release
from .._objects import Obj, dig, suggestion
from ._strategies import STRATEGIES

HEADER = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
_EVICTOR = "DefaultEvictor"
# The minor version that first knew each key.
_SINCE = {
    "maxNoOfPodsToEvictTotal": 31,
    "evictionFailureEventNotification": 32,
    "metricsCollector": 32,
    "gracePeriodSeconds": 33,
    "metricsProviders": 33,
}
_TOP = (
    *(*HEADER, "metadata", "profiles", "nodeSelector", *_SINCE),
    *("maxNoOfPodsToEvictPerNode", "maxNoOfPodsToEvictPerNamespace"),
)
_POINTS = ("presort", "sort", "deschedule", "balance", "filter", "preevictionfilter")


def _keys(value: Any, known: Collection[str], path: str) -> Iterator[str]:
    """The faults of a value that should be a mapping with only those keys."""
    if not isinstance(value, dict):
        yield f"{path.rstrip('.')} must be a mapping"
        return
    for key in value:
        if key not in known:
            yield f"unknown key {path}{key}{suggestion(str(key), known)}"


def _profile(profile: Obj, path: str) -> Iterator[str]:
    configs, points = profile.get("pluginConfig") or [], profile.get("plugins") or {}
    if not isinstance(configs, list) or not isinstance(points, dict):
        yield f"{path}pluginConfig must be a list, and {path}plugins a mapping"
        return
    # The descheduler's own examples spell it so. It is ignored, but the evictor is always on.
    if points.get("preEvictionFilter") in ({"enabled": [_EVICTOR]}, None):
        points = {point: value for point, value in points.items() if point != "preEvictionFilter"}
    malformed = list(_keys(points, _POINTS, f"{path}plugins."))
    for index, config in enumerate(configs):
        malformed += _keys(config, ("name", "args"), f"{path}pluginConfig[{index}].")
    for point, value in points.items():
        malformed += _keys(value or {}, ("enabled", "disabled"), f"{path}plugins.{point}.")
    if malformed:
        yield from malformed
        return
    configured = [str(config.get("name")) for config in configs]
    enabled = set()
    for point, value in points.items():
        names, disabled = ((value or {}).get(key) or [] for key in ("enabled", "disabled"))
        if not isinstance(names, list) or not isinstance(disabled, list):
            yield f"{path}plugins.{point}.enabled and disabled must be lists"
            return
        for name in disabled:
            if name in (*names, _EVICTOR, "*"):
                yield f"{path}plugins.{point}.disabled has no effect: {name} runs all the same"
        for name in map(str, names):
            enabled.add(name)
            if name in STRATEGIES and (right := STRATEGIES[name]._point) != point:
                yield f"{name} is enabled under {path}plugins.{point}, and belongs under {right}"
            if name not in (*configured, _EVICTOR):
                hint = suggestion(name, configured)
                yield f"{name} is enabled, and has no entry in {path}pluginConfig{hint}"
    for name in dict.fromkeys(configured):
        if configured.count(name) > 1:
            yield f"{name} is in {path}pluginConfig twice, and only the first counts"
        if name not in (*enabled, _EVICTOR):
            point = STRATEGIES[name]._point if name in STRATEGIES else "<extension point>"
            yield f"{name} is configured, and not listed in {path}plugins.{point}.enabled"
    if not {*enabled, *configured} - {_EVICTOR}:
        yield f"{path}plugins has no strategy enabled"


def faults(policy: Obj, version: Release | None) -> Iterator[str]:
    """Each part of the policy that this version of the descheduler would silently ignore."""
    if policy["apiVersion"] != HEADER["apiVersion"]:
        yield f"apiVersion must be {HEADER['apiVersion']}, not {policy['apiVersion']}"
    if "strategies" in policy:
        yield "the key strategies belongs to v1alpha1; v1alpha2 has profiles"
        return
    yield from _keys(policy, _TOP, "")
    for key, since in _SINCE.items():
        if key in policy and version and version.minor < since:
            yield f"{key} came with 0.{since}, and {version} ignores it"
    yield from _keys(policy.get("metricsCollector") or {}, ["enabled"], "metricsCollector.")
    profiles = policy.get("profiles")
    if not profiles or not isinstance(profiles, list):
        yield "profiles must be a list of at least one profile"
        return
    for index, profile in enumerate(profiles):
        path = f"profiles[{index}]."
        unknown = list(_keys(profile, ("name", "pluginConfig", "plugins"), path))
        yield from unknown or _profile(profile, path)


def plugin_configs(policy: Obj) -> list[Obj]:
    """The entries of pluginConfig, in all the profiles of a policy that has no faults."""
    return [each for profile in policy["profiles"] for each in profile.get("pluginConfig") or ()]


def doubts(policy: Obj) -> Iterator[str]:
    """What the descheduler runs as written, though it was hardly meant so."""
    for config in plugin_configs(policy):
        for key in ("thresholds", "targetThresholds"):
            given = dig(config, "args", key)
            for resource, value in given.items() if isinstance(given, dict) else ():
                if isinstance(value, float) and 0 < value < 1:
                    yield (
                        f"{config.get('name')}: {key}.{resource} is a percentage, so {value:g} "
                        f"means {value:g}%. For {value:.0%}, write {value * 100:g}"
                    )
