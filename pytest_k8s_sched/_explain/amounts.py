"""Where a pod's request comes from, and how to write another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .._model.resources.quantity import amount, is_extended
from .._model.resources.requests import pod_requests
from .._objects import Obj, annotations_of, dig, some
from .proposals import Cause, Cost, Edit, Path, propose
from .subject import Subject

_MEBI = 1024**2


def is_bytes(resource: str) -> bool:
    return resource.endswith(("memory", "storage")) or "hugepages-" in resource


def shown(resource: str, value: int) -> str:
    if resource.endswith("cpu"):
        return f"{value}m" if value % 1000 else str(value // 1000)
    if is_bytes(resource):
        for power, unit in ((4, "Ti"), (3, "Gi"), (2, "Mi"), (1, "Ki")):
            size = 1024**power
            if abs(value) >= size and (value * 2 % size == 0 or abs(value) >= 10 * size):
                return f"{round(value / size, 1):g}{unit}"
    return str(value)


def rounded(resource: str, value: int) -> int:
    """Down, to what a person would write."""
    if resource == "cpu":
        steps = (100, 50, 10)
    else:
        steps = (512 * _MEBI, 64 * _MEBI, _MEBI) if is_bytes(resource) else (1, 1, 1)
    return next((value // step * step for step in steps if value >= 4 * step), value)


def exact(resource: str, value: int) -> str | int:
    if is_bytes(resource) and amount(resource, shown(resource, value)) != value:
        return f"{value // _MEBI}Mi" if value % _MEBI == 0 else value
    text = shown(resource, value)
    return int(text) if text.isdecimal() else text


@dataclass(frozen=True)
class Share:
    path: Path  # of a `resources` field in the pod's spec
    title: str
    value: int
    written: Obj  # that field, before admission


def _holders(subject: Subject) -> Iterator[tuple[Path, str, Obj, Obj]]:
    for field in ("containers", "initContainers"):
        own = {each["name"]: each for each in subject.written.get(field) or ()}
        for each in subject.spec.get(field) or ():
            stays = each.get("restartPolicy") == "Always"
            role = (
                "container" if field == "containers" else "sidecar" if stays else "init container"
            )
            path = (
                (field, list(own).index(each["name"]), "resources") if each["name"] in own else ()
            )
            written = dig(own.get(each["name"]), "resources") or {}
            yield path, f"{role} {each['name']}", each.get("resources") or {}, written


def _requested(resources: Obj, resource: str) -> int:
    given = (resources.get("limits") or {}) | (resources.get("requests") or {})
    return amount(resource, given.get(resource, 0))


def shares(subject: Subject, resource: str) -> list[Share]:
    """The parts that decide the request, largest first."""
    if whole := dig(subject.spec, "resources", "requests", resource):
        written = subject.written.get("resources") or {}
        return [Share(("resources",), "the pod's own resources", amount(resource, whole), written)]
    parts = [
        Share(path, title, _requested(resources, resource), written)
        for path, title, resources, written in _holders(subject)
    ]
    steps = [each for each in parts if each.title.startswith("init")]
    running = [each for each in parts if each not in steps and each.value]
    peak = max(steps, key=lambda each: each.value, default=None)
    if peak and peak.value > sum(each.value for each in running):
        return [peak]
    return sorted(running, key=lambda each: -each.value)


def _defaulted(subject: Subject, share: Share, resource: str) -> bool:
    record = annotations_of(subject.pod).get("kubernetes.io/limit-ranger", "")
    name = re.escape(share.title.rpartition(" ")[2])
    return bool(
        re.search(rf"\b{re.escape(resource)}\b[^;]* request for [a-z ]+ {name}(;|$)", record)
    )


def origin(subject: Subject, resource: str) -> str:
    """Empty where it is plain: the request of the only container."""

    def texts(share: Share) -> str:
        if _defaulted(subject, share, resource):
            ranges = some(subject.ground.named("LimitRange", subject.namespace))
            return f"the default of LimitRange {ranges} for {share.title}"
        if not share.path:
            return f"the injected {share.title}"
        if resource not in (share.written.get("requests") or {}):
            note = "" if is_extended(resource) else ", which sets no request"
            return f"the limit of {share.title}{note}"
        return share.title

    parts = [(share.value, texts(share)) for share in shares(subject, resource)]
    if overhead := dig(subject.spec, "overhead", resource):
        name = subject.spec.get("runtimeClassName")
        parts.append((amount(resource, overhead), f"the overhead of RuntimeClass {name}"))
    if len(parts) > 1:
        return some((f"{shown(resource, value)} from {text}" for value, text in parts), 4)
    plain = not parts or (parts[0][1].startswith("container") and len([*_holders(subject)]) == 1)
    return "" if plain else f"from {parts[0][1]}"


def total(subject: Subject, resource: str) -> int:
    own = sum(share.value for share in shares(subject, resource))
    return max(own, pod_requests(subject.pod, subject.ground.minor).get(resource, 0))


def lowered(subject: Subject, resource: str, target: int) -> list[Edit]:
    """Edits that bring the pod's request down to `target`. None if its own fields cannot."""
    parts, excess = shares(subject, resource), total(subject, resource) - target
    own = [share for share in parts if share.path]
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
        fixed = is_extended(resource) or resource.startswith("hugepages-")
        sides = [s for s in ("requests", "limits") if resource in (share.written.get(s) or {})]
        text = exact(resource, rounded(resource, value))
        edits += [
            subject.edit(*share.path, side, resource, to=text)
            for side in (sides if fixed else ["requests"])
        ]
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


def typos(subject: Subject, only: str = "") -> Cause:
    """Quantities whose unit is probably not the one that was meant."""
    used, found, edits = subject.ground.usage.values(), [], []
    for path, _, _, written in _holders(subject):
        for side in ("requests", "limits"):
            for resource, text in (written.get(side) or {}).items():
                largest = max((each.allocatable.get(resource, 0) for each in used), default=0)
                if only in ("", resource) and (meant := _meant(resource, str(text), largest)):
                    value = amount(resource, text)
                    size = f"{value // 1000} cores" if resource == "cpu" else shown(resource, value)
                    if is_bytes(resource) and value < 100_000:
                        size = "less than a byte" if value == 1 else f"{value} bytes"
                    typed = value // 1000 if resource == "cpu" and text.endswith("k") else text
                    means = f"is {size}" if size != typed else "is more than any node has"
                    found.append(f"{resource}: {typed} {means}. Was {meant} meant?")
                    edits.append(subject.edit(*path, side, resource, to=meant))
    lines = [f"A likely slip of unit: {text}" for text in dict.fromkeys(found)]
    return Cause(lines, [propose(Cost.TYPO, *edits)] if edits else [])
