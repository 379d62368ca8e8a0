"""Nodes that are alike, as the `pool` marker, `nodes.add()` and a Pool document describe them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._errors import InputError
from ..._model.feasibility import parse_taint, taint_text, taints_of
from ..._model.labels import HOSTNAME, POOL, ZONE, zone_of
from ..._model.nodes import mirrored
from ..._model.resources.quantity import amount, is_extended
from ..._objects import Obj, dig, labels_of, suggestion

MAX_NODES = 20_000
_ARGUMENTS = ("cpu", "memory", "pods", "resources", "labels", "taints", "zones", "min", "max")
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,55}[a-z0-9])?")
_VALUE = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_VALUE}", re.ASCII)
# A cloud's node reports a little less than its nominal size.
_LEEWAY = 0.1

Pairs = tuple[tuple[str, str], ...]


def _mapping(argument: str, given: object) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} must be a mapping, not {given!r}")
    return given or {}


def _texts(argument: str, given: object) -> tuple[str, ...]:
    texts = () if given is None else given
    if not isinstance(texts, list | tuple) or not all(isinstance(each, str) for each in texts):
        raise InputError(f"{argument} must be a list of texts, not {given!r}")
    return tuple(texts)


def _number(argument: str, given: object, least: int = 0, most: int = MAX_NODES) -> int:
    if type(given) is not int or not least <= given <= most:
        raise InputError(f"{argument} must be a number from {least} to {most}, not {given!r}")
    return given


def _bounds(count: int, least: object, most: object) -> tuple[int, int] | None:
    if least is None and most is None:
        return None
    return (
        0 if least is None else _number(f"with a count of {count}, min", least, most=count),
        count if most is None else _number(f"with a count of {count}, max", most, least=count),
    )


def checked_label(key: object, value: object) -> tuple[str, str]:
    """The key and value of a label or taint. Raises InputError if Kubernetes would refuse them."""
    if not isinstance(key, str) or not _KEY.fullmatch(key):
        raise InputError(f"{key!r} is not a valid key for a label, taint or resource")
    if not isinstance(value, str) or not re.fullmatch(f"({_VALUE})?", value, re.ASCII):
        raise InputError(
            f"the value of {key} must be text of up to 63 letters, digits, -, _ and ., not {value!r}"
        )
    return key, value


def _size(resource: str, value: object) -> tuple[str, str]:
    checked_label(resource, "")
    basic = resource in ("cpu", "memory", "pods")
    native = basic or resource.startswith(("hugepages-", "ephemeral-storage"))
    if not native and not is_extended(resource):
        raise InputError(f"{resource!r} is not an extended resource, such as nvidia.com/gpu")
    if amount(resource, str(value)) < (1 if basic else 0):
        raise InputError(f"{resource} must be {'above' if basic else 'at least'} 0, not {value!r}")
    if (resource == "pods" or is_extended(resource)) and amount("cpu", str(value)) % 1000:
        raise InputError(f"{resource} must be a whole number, not {value!r}")
    return resource, str(value)


@dataclass(frozen=True)
class Pool:
    """A named group of nodes that are alike. Make one with `Pool.of`.

    A resource that `sizes` leaves out has its default on a simulated node, and any size on a real one.
    """

    name: str
    count: int
    sizes: Pairs = ()
    labels: Pairs = ()
    taints: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    bounds: tuple[int, int] | None = None  # its min and max, if a node autoscaler manages it

    @staticmethod
    def of(name: object, count: object, arguments: Mapping[str, object]) -> "Pool":
        """A pool from what a user gave. Raises InputError for anything amiss."""
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"a pool's name is up to 57 lower-case letters, digits and dashes, not {name!r}"
            )
        try:
            return Pool._checked(name, count, arguments)
        except InputError as error:
            raise InputError(f"pool {name}: {error}") from None

    @staticmethod
    def _checked(name: str, count: object, arguments: Mapping[str, object]) -> "Pool":
        count = _number("count", count)
        for key in (key for key in arguments if key not in _ARGUMENTS):
            hint = suggestion(str(key), _ARGUMENTS) or f". It takes {', '.join(_ARGUMENTS)}"
            raise InputError(f"there is no argument {key!r}{hint}")
        sizes = dict(_mapping("resources", arguments.get("resources")))
        sizes |= {key: arguments[key] for key in _ARGUMENTS[:3] if arguments.get(key) is not None}
        labels = _mapping("labels", arguments.get("labels"))
        zones = _texts("zones", arguments.get("zones"))
        for key in labels.keys() & ({HOSTNAME, POOL, ZONE} if zones else {HOSTNAME, POOL}):
            raise InputError(f"the label {key} is set for each node, so leave it out of labels")
        for zone in zones:
            checked_label(ZONE, zone)
        taints = _texts("taints", arguments.get("taints"))
        for taint in map(parse_taint, taints):
            checked_label(taint["key"], taint.get("value", ""))
        return Pool(
            name,
            count,
            tuple(sorted(_size(*pair) for pair in sizes.items())),
            tuple(sorted(checked_label(*pair) for pair in labels.items())),
            taints,
            zones,
            _bounds(count, arguments.get("min"), arguments.get("max")),
        )

    def zone_of(self, index: int) -> str | None:
        """The zone of its node of that number, if it has zones."""
        return self.zones[index % len(self.zones)] if self.zones else None

    def shape(self, node: Obj, zone: str | None) -> Obj:
        """Make a plain worker one of this pool."""
        labels = node["metadata"]["labels"]
        labels |= {**dict(self.labels), POOL: self.name} | ({ZONE: zone} if zone else {})
        labels |= mirrored(labels)
        node["status"]["nodeInfo"] |= {
            "operatingSystem": labels["kubernetes.io/os"],
            "architecture": labels["kubernetes.io/arch"],
        }
        node["spec"]["taints"] = [parse_taint(taint) for taint in self.taints]
        for part in ("capacity", "allocatable"):
            node["status"][part] |= dict(self.sizes)
        return node

    def lacks(self, node: Obj, zone: str | None) -> Sequence[str]:
        """What keeps a node that exists from standing for one of this pool."""
        found = [f"zone {zone}"] if zone and zone_of(node) != zone else []
        for resource, size in self.sizes:
            low, high = (
                amount(resource, dig(node, "status", part, resource) or 0)
                for part in ("allocatable", "capacity")
            )
            leeway = 0 if is_extended(resource) else _LEEWAY
            if not low * (1 - leeway) <= amount(resource, size) <= high * (1 + leeway):
                found.append(f"{resource} {size}")
        found += [f"label {k}={v}" for k, v in self.labels if labels_of(node).get(k) != v]
        taints = {taint_text(taint) for taint in taints_of(node)}
        wanted = {taint_text(parse_taint(taint)) for taint in self.taints}
        found += [f"taint {taint}" for taint in sorted(wanted - taints)]
        hard = [taint for taint in taints - wanted if not taint.endswith(":PreferNoSchedule")]
        return found + [f"no taint {taint}" for taint in sorted(hard)]
