"""Resource quantities, rounded up as the scheduler rounds them."""

import math
import re
from fractions import Fraction
from functools import lru_cache

from ..._errors import InputError

_FORMAT = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]))?")
_UNITS = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate("num kMGTPE", -3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}


@lru_cache(maxsize=4096)
def amount(resource: str, quantity: str | float) -> int:
    """Millicores for CPU, whole units for everything else."""
    match = _FORMAT.fullmatch(str(quantity))
    if not match:
        raise InputError(f"{quantity!r} is not a quantity of {resource}, such as 2, 500m or 4Gi")
    number, exponent, unit = match.groups()
    value = Fraction(number) * Fraction(10) ** int(exponent or 0) * _UNITS[unit or " "]
    return math.ceil(value * 1000 if resource == "cpu" else value)


def amounts(quantities: dict[str, str] | None) -> dict[str, int]:
    """`amount` for each entry of a resource list."""
    return {name: amount(name, value) for name, value in (quantities or {}).items()}


def quantity(resource: str, value: int) -> str:
    """The reverse of `amount`."""
    return f"{value}m" if resource == "cpu" else str(value)


def is_extended(resource: str) -> bool:
    """Whether it is an extended resource, such as nvidia.com/gpu."""
    return "/" in resource and not resource.partition("/")[0].endswith("kubernetes.io")
