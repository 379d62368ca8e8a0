"""Devices for Dynamic Resource Allocation. The scheduler needs only their API objects."""

from collections.abc import Mapping

import orjson

from .._errors import InputError
from .._kube.api import unless_gone, unless_present
from .._kube.kinds import Kind
from .._kube.transport import PATIENCE
from .._model import builder, versions
from .._model.messages import scheduler_message
from .._objects import Obj, suffix
from .._session.scope import Scope
from .._sync.probes.helpers import ask_until_seen

_VERSION = "resource.k8s.io/v1"
_SLICE = Kind(_VERSION, "ResourceSlice", "resourceslices", namespaced=False)
_PER_SLICE, _MAX_DEVICES = 128, 10_000
_TYPES = {bool: "bool", int: "int", str: "string"}


def _object(kind: str, name: str, spec: Obj, namespace: str | None = None) -> Obj:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": _VERSION, "kind": kind, "metadata": metadata, "spec": spec}


def _require_api(scope: Scope, what: str) -> None:
    if scope.view.minor < versions.DEVICE_ALLOCATION:
        scope.settings.skip(f"{what} needs Kubernetes 1.34, and this is {scope.view.version}")


def _class(driver: str) -> Obj:
    rule = f"device.driver == {orjson.dumps(driver).decode()}"
    return _object("DeviceClass", driver, {"selectors": [{"cel": {"expression": rule}}]})


def _requests(devices: Mapping[str, int]) -> Obj:
    requests = [
        {"name": f"request-{index}", "exactly": {"deviceClassName": name, "count": count}}
        for index, (name, count) in enumerate(sorted(devices.items()))
    ]
    return {"devices": {"requests": requests}}


def _slices(driver: str, place: Obj, count: int, attributes: Obj) -> list[Obj]:
    name, starts = f"devices-{suffix(8)}", range(0, count, _PER_SLICE)
    pool = {"name": name, "generation": 1, "resourceSliceCount": len(starts)}
    devices = [{"name": f"device-{index}", "attributes": attributes} for index in range(count)]
    spec = {"driver": driver, "pool": pool, **place}
    specs = {start: spec | {"devices": devices[start : start + _PER_SLICE]} for start in starts}
    return [_object(_SLICE.name, f"{name}-{start}", each) for start, each in specs.items()]


def _await_scheduler(scope: Scope) -> None:
    """Return once the scheduler knows all device classes and slices so far.

    It hears of them on watches of their own. Once it can allocate a device that was made last, it
    knows all the others.
    """
    view, driver = scope.view, f"{suffix(8)}.k8s-sched.io"
    claim = _object("ResourceClaim", driver, _requests({driver: 1}), view.helpers)
    marks = [_class(driver), *_slices(driver, {"allNodes": True}, 1, {}), claim]
    made = scope.api.each(scope.write.create, marks)
    wants = [{"name": "mark", "resourceClaimName": driver}]
    arguments = {"scheduler_name": scope.provider.profiles[0], "resource_claims": wants}

    def lag() -> str | None:
        probe = builder.probe_pod(scope.settings.image, view.helpers, **arguments)
        probe["spec"]["containers"][0].pop("resources")  # so that it gets as far as the devices
        message = scheduler_message(view.ask(probe)) or ""
        return message if "cannot allocate" in message or driver in message else None

    ask_until_seen("the scheduler to see new devices", lag, PATIENCE)
    scope.api.each(scope.write.delete, made)


def add_devices(scope: Scope, node: str, driver: str, count: int, attributes: Obj) -> None:
    """Give a node that many devices, in a DeviceClass named after the driver."""
    _require_api(scope, "Node.add_devices()")
    if type(count) is not int or not 1 <= count <= _MAX_DEVICES:
        raise InputError(f"count must be a number from 1 to {_MAX_DEVICES}, not {count!r}")
    for name, value in attributes.items():
        if type(value) not in _TYPES:
            raise TypeError(f"the attribute {name} must be a str, int or bool, not {value!r}")
    typed = {name: {_TYPES[type(value)]: value} for name, value in attributes.items()}
    with scope.view.history.one_change(f"{node}: {count} devices of {driver}"):
        scope.api.each(scope.write.create, _slices(driver, {"nodeName": node}, count, typed))
        unless_present(lambda: scope.write.create(_class(driver)))
        _await_scheduler(scope)


def remove_devices(scope: Scope, node: str) -> None:
    """Delete the ResourceSlices of a node."""
    if scope.view.minor >= versions.DEVICE_ALLOCATION:
        here = {"fieldSelector": f"spec.nodeName={node}"}
        slices = unless_gone(lambda: scope.api.items(_SLICE.path(), here)) or []
        scope.api.each(scope.write.delete, slices)


def prepare_claims(scope: Scope, namespace: str, devices: Mapping[str, int] | None) -> None:
    """Create the template that the builder argument `devices` refers to."""
    if devices:
        _require_api(scope, "devices=")
        spec = {"spec": _requests(devices)}
        template = _object("ResourceClaimTemplate", builder.claim_name(devices), spec, namespace)
        unless_present(lambda: scope.write.create(template))
