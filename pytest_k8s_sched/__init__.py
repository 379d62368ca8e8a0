"""End-to-end tests of Kubernetes scheduling and descheduling.

PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._connect import connect
    from ._errors import (
        ApiError,
        DrainBlocked,
        EvictionLoop,
        InputError,
        SchedError,
        SchedWarning,
        SpreadError,
        Unsupported,
        WaitTimeout,
    )
    from ._handles.assertions import assert_apart, assert_on, assert_together
    from ._handles.cluster import Cluster
    from ._handles.namespace import Namespace
    from ._handles.node import Node
    from ._handles.nodes import Nodes
    from ._handles.pod import Pod
    from ._handles.spread import assert_spread
    from ._handles.workload import Workload
    from ._model.labels import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE
    from ._rehearse.twin import Twin
    from .autoscaler import Autoscaler
    from .descheduler import Descheduler

__all__ = [
    "HOSTNAME",
    "LEGACY_REGION",
    "LEGACY_ZONE",
    "REGION",
    "ZONE",
    "ApiError",
    "Autoscaler",
    "Cluster",
    "Descheduler",
    "DrainBlocked",
    "EvictionLoop",
    "InputError",
    "Namespace",
    "Node",
    "Nodes",
    "Pod",
    "SchedError",
    "SchedWarning",
    "SpreadError",
    "Twin",
    "Unsupported",
    "WaitTimeout",
    "Workload",
    "assert_apart",
    "assert_on",
    "assert_spread",
    "assert_together",
    "connect",
]

# Every pytest run imports this package, so its names load on first use.
_HOMES = {
    "._connect": "connect",
    "._handles.assertions": "assert_apart assert_on assert_together",
    "._handles.cluster": "Cluster",
    "._handles.namespace": "Namespace",
    "._handles.node": "Node",
    "._handles.nodes": "Nodes",
    "._handles.pod": "Pod",
    "._handles.spread": "assert_spread",
    "._handles.workload": "Workload",
    "._errors": (
        "ApiError DrainBlocked EvictionLoop InputError SchedError SchedWarning SpreadError "
        "Unsupported WaitTimeout"
    ),
    "._model.labels": "HOSTNAME LEGACY_REGION LEGACY_ZONE REGION ZONE",
    "._rehearse.twin": "Twin",
    ".autoscaler": "Autoscaler",
    ".descheduler": "Descheduler",
}

if not TYPE_CHECKING:

    def __dir__() -> list[str]:
        return [*__all__, "descheduler"]

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
