"""A policy, from typed parts, a dict or a file."""

import os
from typing import TypeAlias

from .._binaries.descheduler import Release
from .._documents.sources import read_config
from .._model.builder import camel
from .._objects import Obj
from ._strategies import (
    DefaultEvictor,
    Plugin,
    RemoveDuplicates,
    RemovePodsViolatingTopologySpreadConstraint,
)
from ._validation import HEADER, faults


def _arguments(values: Obj) -> Obj:
    given = {name: value for name, value in values.items() if value is not None}
    return {camel(name).replace("Pdb", "PDB"): value for name, value in given.items()}


class Policy:
    """One profile of strategies, and at most one DefaultEvictor."""

    def __init__(
        self,
        *plugins: Plugin,
        node_selector: str | None = None,
        max_no_of_pods_to_evict_per_node: int | None = None,
        max_no_of_pods_to_evict_per_namespace: int | None = None,
        max_no_of_pods_to_evict_total: int | None = None,
        grace_period_seconds: int | None = None,
        eviction_failure_event_notification: bool | None = None,
        metrics_collector: Obj | None = None,
        metrics_providers: list[Obj] | None = None,
    ) -> None:
        for plugin in plugins:
            if not isinstance(plugin, Plugin):
                raise TypeError(f"expected a strategy, such as RemoveDuplicates(), not {plugin!r}")
        self._plugins = plugins
        self._settings = {
            "node_selector": node_selector,
            "max_no_of_pods_to_evict_per_node": max_no_of_pods_to_evict_per_node,
            "max_no_of_pods_to_evict_per_namespace": max_no_of_pods_to_evict_per_namespace,
            "max_no_of_pods_to_evict_total": max_no_of_pods_to_evict_total,
            "grace_period_seconds": grace_period_seconds,
            "eviction_failure_event_notification": eviction_failure_event_notification,
            "metrics_collector": metrics_collector,
            "metrics_providers": metrics_providers,
        }

    def to_dict(self) -> Obj:
        """The policy as its file would hold it."""
        configs, points = [], Obj()
        for plugin in self._plugins:
            name = type(plugin).__name__
            configs.append({"name": name, "args": _arguments(vars(plugin))})
            points.setdefault(plugin._point, {"enabled": []})["enabled"].append(name)
        profile = {"name": type(self).__name__, "pluginConfig": configs, "plugins": points}
        return {**HEADER, **_arguments(self._settings), "profiles": [profile]}

    def _for(self, version: Release | None) -> Obj:
        """The policy as that version of the descheduler spells it."""
        return self.to_dict()


class SoftTopologyAndDuplicates(Policy):
    """OpenShift's profile of that name. Like it, this spares pods with volume claims."""

    def __init__(self) -> None:
        super().__init__(
            RemovePodsViolatingTopologySpreadConstraint(
                constraints=["DoNotSchedule", "ScheduleAnyway"]
            ),
            RemoveDuplicates(),
            DefaultEvictor(pod_protections={"extraEnabled": ["PodsWithPVC"]}),
        )

    def _for(self, version: Release | None) -> Obj:
        policy = self.to_dict()
        if version and version.minor < 34:
            policy["profiles"][0]["pluginConfig"][-1]["args"] = {"ignorePvcPods": True}
        return policy


PolicySource: TypeAlias = Policy | os.PathLike[str] | Obj


def load(source: PolicySource, version: Release | None = None) -> Obj:
    """The policy as a dict. Refuses one of which the descheduler would silently ignore a part."""
    if isinstance(source, Plugin):
        raise TypeError(f"expected a policy: write Policy({type(source).__name__}(...))")
    given = source._for(version) if isinstance(source, Policy) else source
    document = read_config(given, HEADER["kind"])
    policy: Obj = HEADER | document.data
    if found := list(faults(policy, version)):
        listed = "; ".join(found)
        raise document.error(f"the descheduler would not run this policy as written: {listed}")
    return policy
