"""The ordinary sizes of a cloud's machines, and what a NodePool's requirements say about size.

We keep no list of instance types. AWS names them by a scheme, which is all that is read here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..._model.resources.quantity import quantity
from ..._objects import Obj

_MEBI, _GIBI = 1024**2, 1024**3
_CPUS = (2, 4, 8, 16, 32, 48, 64)
_RARE_CPUS = (96, 192, 384)
_GIB_PER_CPU = {"c": 2, "m": 4, "r": 8}
_AZURE_FAMILIES = {"c": "F", "m": "D", "r": "E", "g": "N"}
_WITH_ACCELERATORS = ("g", "gr", "p", "inf", "trn", "dl")
_ACCELERATOR = re.compile("gpu|neuron|gaudi|tpu|/mig-")
_SMALL = ("nano", "micro", "small", "medium")
_AWS_NAME = re.compile(r"([a-z]+)\d[a-z\d]*(?:-flex)?(?:\.([\w-]+))?")
_DISK = 100 * _GIBI
# The *trait* of a machine that a label tells of, by the last part of the label's key.
_TRAITS = {
    **{f"instance-{each}": each for each in ("cpu", "memory", "size", "category", "family")},
    "instance-type": "type",
    "sku-name": "type",
    "sku-family": "series",
    "sku-cpu": "cpu",
    "sku-memory": "memory",
}


def trait_of(key: str) -> str | None:
    """What a label says about the size of a machine, such as "cpu" or "family", if anything."""
    return _TRAITS.get(key.partition("/")[2])


class Shape(NamedTuple):
    """A machine's size. The category is AWS's: c, m and r are the ordinary ones."""

    cpu: int
    mebibytes: int
    category: str

    @property
    def is_ordinary(self) -> bool:
        """Whether every large cloud has such a machine."""
        usual = self.cpu * _GIB_PER_CPU.get(self.category, 0) * 1024
        return self.cpu in _CPUS and self.mebibytes == usual

    def value(self, trait: str) -> str:
        """The value that its label for that trait would have. No type or family is made up."""
        size = {1: "medium", 2: "large", 4: "xlarge"}.get(self.cpu, f"{self.cpu // 4}xlarge")
        known = {"cpu": self.cpu, "memory": self.mebibytes, "size": size, "category": self.category}
        return str((known | {"series": _AZURE_FAMILIES.get(self.category)}).get(trait) or "")

    def has(self, trait: str, value: str) -> bool | None:
        """Whether a machine with that value of a trait has this shape. None if we cannot tell."""
        if value == self.value(trait):
            return True
        if trait in ("type", "family"):
            if not (name := _AWS_NAME.fullmatch(value)):
                return None
            return name[1] == self.category and (not name[2] or self.has("size", name[2]))
        if trait == "size" and not re.fullmatch(r"(\d*x)?large", value):
            return None if value not in _SMALL or self.cpu <= 2 else False
        return None if trait == "series" and value not in _AZURE_FAMILIES.values() else False

    def extras(self, needs: Mapping[str, int]) -> dict[str, int]:
        """What a pod needs beyond a usual machine, such as GPUs, and this one is taken to have."""
        return {
            name: value
            for name, value in needs.items()
            if name not in ("cpu", "memory", "pods")
            if value > (_DISK if name == "ephemeral-storage" else 0)
            if self.category in _WITH_ACCELERATORS or not _ACCELERATOR.search(name)
        }

    def status(self, extras: Mapping[str, int]) -> Obj:
        """The capacity and allocatable of such a node."""
        pods = 29 if self.cpu <= 2 else 58 if self.cpu <= 8 else 110
        capacity = {"cpu": self.cpu * 1000, "memory": self.mebibytes * _MEBI, "pods": pods}
        capacity |= {"ephemeral-storage": _DISK, **extras}
        # The system and the kubelet keep the rest.
        left = {"cpu": capacity["cpu"] - 100, "memory": (self.mebibytes * 9 // 10 - 512) * _MEBI}
        return {
            part: {name: quantity(name, max(value, 0)) for name, value in sizes.items()}
            for part, sizes in (("capacity", capacity), ("allocatable", capacity | left))
        }


def shapes(named: Mapping[str, Sequence[str]], needs: Mapping[str, int]) -> Iterator[Shape]:
    """The ordinary shapes, and others that the named values of traits or a pod's needs point to."""

    def numbers(trait: str) -> list[int]:
        return [int(value) for value in named.get(trait, ()) if value.isdecimal() and int(value)]

    names = map(_AWS_NAME.fullmatch, [*named.get("type", ()), *named.get("family", ())])
    categories = [*_GIB_PER_CPU, *named.get("category", ()), *(name[1] for name in names if name)]
    if any(map(_ACCELERATOR.search, needs)):
        categories.append("g")
    sizes = " ".join([*named.get("type", ()), *named.get("size", ())])
    cpus = {*_CPUS, *_RARE_CPUS, *numbers("cpu")}
    cpus |= {4 * int(number) for number in re.findall(r"([1-9]\d*)xlarge", sizes)}
    for category in dict.fromkeys(categories):
        ratios = [_GIB_PER_CPU[category]] if category in _GIB_PER_CPU else _GIB_PER_CPU.values()
        for cpu in cpus:
            for mebibytes in {*(cpu * ratio * 1024 for ratio in ratios), *numbers("memory")}:
                yield Shape(cpu, mebibytes, category)
