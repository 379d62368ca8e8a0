"""Where a pod's request comes from, and how to write another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from .._model.messages import limit_range_set
from .._model.podspec import Container, containers_of
from .._model.resources.quantity import amount, is_extended
from .._model.resources.requests import pod_requests
from .._objects import Obj, annotations_of, dig, some
from .proposals import Edit, Path
from .subject import Subject

_MEBI = 1024**2
_LIMIT_RANGER = "kubernetes.io/limit-ranger"


def is_bytes(resource: str) -> bool:
    """Whether the resource is counted in bytes."""
    return resource.endswith(("memory", "storage")) or "hugepages-" in resource


def is_special(resource: str) -> bool:
    """Whether only some nodes have the resource. Its request must then equal its limit."""
    return is_extended(resource) or resource.startswith("hugepages-")


def shown(resource: str, value: int) -> str:
    """An amount as a person would read it, which may be rounded."""
    if resource.endswith("cpu"):
        return f"{value}m" if value % 1000 else str(value // 1000)
    if is_bytes(resource):
        for power, unit in ((4, "Ti"), (3, "Gi"), (2, "Mi"), (1, "Ki")):
            size = 1024**power
            if abs(value) >= size and (value * 2 % size == 0 or abs(value) >= 10 * size):
                return f"{round(value / size, 1):g}{unit}"
    return str(value)


def _rounded(resource: str, value: int) -> int:
    """An amount rounded down to what a person would write."""
    if resource == "cpu":
        steps = (100, 50, 10)
    else:
        steps = (512 * _MEBI, 64 * _MEBI, _MEBI) if is_bytes(resource) else (1, 1, 1)
    return next((value // step * step for step in steps if value >= 4 * step), value)


def exact(resource: str, value: int) -> str | int:
    """An amount as a person would write it, without rounding."""
    if is_bytes(resource) and amount(resource, shown(resource, value)) != value:
        return f"{value // _MEBI}Mi" if value % _MEBI == 0 else value
    text = shown(resource, value)
    return int(text) if text.isdecimal() else text


@dataclass(frozen=True)
class Share:
    """What one container, or the pod as a whole, adds to a request."""

    container: Container | None
    path: Path  # of its `resources` in the pod template; empty if it was injected
    value: int
    written: Obj  # that field, before admission


def _holders(subject: Subject) -> Iterator[tuple[Container, Path, Obj]]:
    """Each container, with the path to its resources and those as written, unless it is injected."""
    own = {each.spec["name"]: each for each in containers_of(subject.template)}
    for each in containers_of(subject.pod):
        if written := own.get(each.spec["name"]):
            yield each, (*written.path, "resources"), written.spec.get("resources") or {}
        else:
            yield each, (), {}


def shares(subject: Subject, resource: str) -> list[Share]:
    """The parts that decide the request, largest first."""
    if whole := dig(subject.spec, "resources", "requests", resource):
        written = subject.written.get("resources") or {}
        return [Share(None, ("resources",), amount(resource, whole), written)]
    steps, running = list[Share](), list[Share]()
    for each, path, written in _holders(subject):
        if value := amount(resource, dig(each.spec, "resources", "requests", resource) or 0):
            (steps if each.is_init else running).append(Share(each, path, value, written))
    peak = max(steps, key=lambda each: each.value, default=None)
    if peak and peak.value > sum(each.value for each in running):
        return [peak]
    return sorted(running, key=lambda each: -each.value)


def _source(subject: Subject, share: Share, resource: str) -> str:
    """Empty for the plain request of the only container."""
    if not share.container:
        return "the pod's own resources"
    name = share.container.spec["name"]
    title = f"{share.container.role} {name}"
    if limit_range_set(annotations_of(subject.pod).get(_LIMIT_RANGER, ""), resource, name):
        ranges = some(subject.state.named("LimitRange", subject.namespace))
        return f"the default of LimitRange {ranges} for {title}"
    if not share.path:
        return f"the injected {title}"
    if resource not in (share.written.get("requests") or {}):
        return f"the limit of {title}{'' if is_extended(resource) else ', which sets no request'}"
    alone = len([*containers_of(subject.pod)]) == 1 and not dig(subject.spec, "overhead", resource)
    return "" if alone else title


def origin(subject: Subject, resource: str) -> str:
    """Where the pod's request comes from. Empty where that is plain."""
    parts = [(each.value, _source(subject, each, resource)) for each in shares(subject, resource)]
    if overhead := dig(subject.spec, "overhead", resource):
        name = subject.spec.get("runtimeClassName")
        parts.append((amount(resource, overhead), f"the overhead of RuntimeClass {name}"))
    if len(parts) > 1:
        return some((f"{shown(resource, value)} from {text}" for value, text in parts), 4)
    return f"from {parts[0][1]}" if parts and parts[0][1] else ""


def lowered(subject: Subject, resource: str, target: int) -> list[Edit]:
    """Edits that bring the pod's request down to `target`. Empty if its own fields cannot."""
    excess = pod_requests(subject.pod, subject.state.minor).get(resource, 0) - target
    own = [share for share in shares(subject, resource) if share.path]
    if not own or excess <= 0:
        return []
    if own[0].value >= 2 * excess or len(own) == 1:
        values = [(own[0], own[0].value - excess)]
    else:
        whole = sum(share.value for share in own)
        values = [(share, share.value * (whole - excess) // whole) for share in own]
    edits = []
    for share, value in values:
        if value <= 0:
            return []
        written = [s for s in ("requests", "limits") if resource in (share.written.get(s) or {})]
        sides = written if is_special(resource) else ["requests"]
        text = exact(resource, _rounded(resource, value))
        edits += [subject.edit(*share.path, side, resource, to=text) for side in sides]
    return edits


def _meant(resource: str, text: str, largest: int) -> str | None:
    value = amount(resource, text)
    if resource == "cpu":
        if value > largest and value >= 100_000:
            mega = re.fullmatch(r"(\d+)Mi?", text)
            return f"{mega[1] if mega else value // 1000}m"
    elif is_bytes(resource):
        if milli := re.fullmatch(r"(\d{1,5})m", text):
            return f"{milli[1]}Mi"
        if 0 < value < 100_000 and not text.endswith("i"):  # the server writes 1000 as 1k
            return f"{value}Mi" if value > 16 else f"{value}Gi"
        if value > 2 * largest and (giga := re.fullmatch(r"(\d{3,})G(i?)", text)):
            return f"{giga[1]}M{giga[2]}"
    return None


def _reading(resource: str, text: str) -> str:
    """What Kubernetes takes a quantity for, as a clause."""
    value = amount(resource, text)
    if resource == "cpu":  # the server writes 1000 as 1k
        return f"{value // 1000 if text.endswith('k') else text} is {value // 1000} cores"
    if value < 100_000:
        return f"{text} is {'less than a byte' if value == 1 else f'{value} bytes'}"
    size = shown(resource, value)
    return f"{text} is {'more than any node has' if size == text else size}"


def typos(subject: Subject, only: str = "") -> dict[Edit, str]:
    """Quantities whose unit is probably not the one that was meant: each correction, and why."""
    used, found = subject.state.usage.values(), {}
    for (_, path, written), side in product(_holders(subject), ("requests", "limits")):
        for resource, text in (written.get(side) or {}).items():
            largest = max((each.allocatable.get(resource, 0) for each in used), default=0)
            if only in ("", resource) and (meant := _meant(resource, str(text), largest)):
                reading = _reading(resource, str(text))
                why = f"A likely typo in a unit: {resource}: {reading}. Was {meant} meant?"
                found[subject.edit(*path, side, resource, to=meant)] = why
    return found
