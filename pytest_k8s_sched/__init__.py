"""End-to-end tests of Kubernetes scheduling and descheduling.

PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # for type checkers, `X as X` is an export
    from ._connect import connect as connect
    from ._errors import ApiError as ApiError
    from ._errors import DrainBlocked as DrainBlocked
    from ._errors import EvictionLoop as EvictionLoop
    from ._errors import InputError as InputError
    from ._errors import SchedError as SchedError
    from ._errors import SchedWarning as SchedWarning
    from ._errors import SpreadError as SpreadError
    from ._errors import Unsupported as Unsupported
    from ._errors import WaitTimeout as WaitTimeout
    from ._handles.assertions import assert_apart as assert_apart
    from ._handles.assertions import assert_on as assert_on
    from ._handles.assertions import assert_together as assert_together
    from ._handles.cluster import Cluster as Cluster
    from ._handles.namespace import Namespace as Namespace
    from ._handles.node import Node as Node
    from ._handles.nodes import Nodes as Nodes
    from ._handles.pod import Pod as Pod
    from ._handles.spread import assert_spread as assert_spread
    from ._handles.workload import Workload as Workload
    from ._model.labels import HOSTNAME as HOSTNAME
    from ._model.labels import LEGACY_REGION as LEGACY_REGION
    from ._model.labels import LEGACY_ZONE as LEGACY_ZONE
    from ._model.labels import REGION as REGION
    from ._model.labels import ZONE as ZONE
    from ._rehearse.twin import Twin as Twin
    from .autoscaler import Autoscaler as Autoscaler
    from .descheduler import Descheduler as Descheduler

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
    __all__ = sorted(name for names in _HOMES.values() for name in names.split())

    def __dir__() -> list[str]:
        return [*__all__, "descheduler"]

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
