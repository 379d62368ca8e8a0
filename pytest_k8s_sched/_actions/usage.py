"""What pods report to the metrics API, which exists only from the first report to its scope's end."""

import base64
from collections.abc import Callable, Mapping

from .._errors import InputError
from .._kube.kinds import SERVICE, Kind
from .._model.resources.quantity import amount
from .._objects import Obj, condition, holds, name_of
from .._providers.embedded.node import metrics
from .._session.scope import Scope

_API_SERVICE = Kind("apiregistration.k8s.io/v1", "APIService", "apiservices", namespaced=False)
_NAME = f"{metrics.VERSION}.{metrics.GROUP}"


def _register(scope: Scope, server: metrics.Metrics) -> None:
    place = {"name": metrics.SERVICE, "namespace": metrics.NAMESPACE}
    spec = {
        "group": metrics.GROUP,
        "version": metrics.VERSION,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": place | {"port": server.port},
        "caBundle": base64.b64encode(server.authority).decode(),
    }
    loopback = {"type": "ExternalName", "externalName": "127.0.0.1"}
    scope.write.create({**SERVICE.header, "metadata": place, "spec": loopback})
    scope.write.create({**_API_SERVICE.header, "metadata": {"name": _NAME}, "spec": spec})
    with scope.view.cache.following(_API_SERVICE.path()) as services:

        def unavailable() -> str | None:
            service = services.get(_NAME) or {}
            why = condition(service, "Available").get("message", "it is not yet registered")
            return None if holds(service, "Available") else why

        scope.view.expect("the metrics API", unavailable)
    scope.api.get(metrics.PATH)  # which is retried until the API server passes it on


def report_usage(
    scope: Scope, applies: Callable[[Obj], bool], usage: Mapping[str, str | float | None]
) -> None:
    """Have the pods to which it `applies` report this usage, until the scope ends."""
    amounts = {name: amount(name, value) for name, value in usage.items() if value is not None}
    if not amounts or min(amounts.values()) < 0:
        raise InputError('use() takes cpu, memory or both, from 0 up: use(cpu="500m")')
    server = scope.fleet("Workload.use()").metrics()
    scope.innermost.exits.enter_context(server.reporting(applies, amounts))
    scope.view.changes.written(room=True)  # an HPA may answer it
    if not (present := scope.api.find(_API_SERVICE.path(name=_NAME))):
        _register(scope, server)
    elif (other := present["spec"].get("service") or {}).get("name") != metrics.SERVICE:
        raise InputError(
            f"use() serves the APIService {name_of(present)}, which this test has already given to "
            f"{other.get('name')}. Leave that one out."
        )
