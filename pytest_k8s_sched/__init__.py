"""End-to-end tests of Kubernetes scheduling and descheduling.

PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._cluster.cluster import Cluster
    from ._cluster.namespace import Namespace
    from ._cluster.node import Node
    from ._cluster.nodes import Nodes
    from ._cluster.pod import Pod
    from ._cluster.spread import assert_spread
    from ._cluster.workload import Workload
    from ._errors import ApiError, EvictionLoop, InputError, SchedError, SpreadError, WaitTimeout
    from ._model.labels import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
    from ._rehearse.twin import Twin
    from .descheduler import Descheduler

__all__ = [
    "HOSTNAME",
    "LEGACY_REGION",
    "LEGACY_ZONE",
    "REGION",
    "ZONE",
    "ApiError",
    "Cluster",
    "Descheduler",
    "EvictionLoop",
    "InputError",
    "Namespace",
    "Node",
    "Nodes",
    "Pod",
    "SchedError",
    "SpreadError",
    "Twin",
    "WaitTimeout",
    "Workload",
    "assert_spread",
]

# Every pytest run imports this package, so its names load on first use.
_HOMES = {
    "._cluster.cluster": "Cluster",
    "._cluster.namespace": "Namespace",
    "._cluster.node": "Node",
    "._cluster.nodes": "Nodes",
    "._cluster.pod": "Pod",
    "._cluster.spread": "assert_spread",
    "._cluster.workload": "Workload",
    "._errors": "ApiError EvictionLoop InputError SchedError SpreadError WaitTimeout",
    "._model.labels": "HOSTNAME LEGACY_REGION LEGACY_ZONE REGION ZONE",
    "._rehearse.twin": "Twin",
    ".descheduler": "Descheduler",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
