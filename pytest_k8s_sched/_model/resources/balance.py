"""The plan that levels nodes in both of the scheduler's views."""

import math
from collections.abc import Mapping
from fractions import Fraction

from ..._errors import InputError, SchedError
from ..._objects import some
from .quantity import quantity
from .requests import SCORE_DEFAULTS, Amounts, Usage

RESOURCES = ("cpu", "memory")
MAX_CONTAINERS = 500

# The requests of each container of one balancing pod.
Filler = list[dict[str, str]]


def _share(used: Usage, view: Amounts, resource: str) -> Fraction:
    return Fraction(view.get(resource, 0), used.allocatable[resource])


def _peak(used: Usage) -> Fraction:
    return max(_share(used, used.requested, resource) for resource in RESOURCES)


def is_full(used: Usage) -> bool:
    """Whether all its CPU or all its memory is requested."""
    return not all(used.allocatable.get(resource) for resource in RESOURCES) or _peak(used) >= 1


def _target(nodes: Mapping[str, Usage], ratio: float) -> Fraction:
    """The share of CPU and memory that every node is filled to."""
    # One target for both resources, or BalancedAllocation would tell the nodes apart.
    target = max(Fraction(str(ratio)), *map(_peak, nodes.values()))
    sizes = {tuple(used.allocatable[r] for r in RESOURCES) for used in nodes.values()}
    if target and len(sizes) > 1:
        # Scores are truncated to whole percents. Unequal nodes round differently at the edge.
        target = max(target, (math.floor(target * 100) + Fraction(1, 2)) / 100)
    return target


def _unrequested(used: Usage, resource: str) -> Fraction:
    """The share that only the score counts: its defaults for containers without requests."""
    return _share(used, used.scored, resource) - _share(used, used.requested, resource)


def _filler(used: Usage, target: Fraction, unrequested: Mapping[str, Fraction]) -> Filler:
    missing, blanks = {}, {}
    for resource in RESOURCES:
        size = used.allocatable[resource]
        missing[resource] = max(0, math.floor(target * size) - used.requested.get(resource, 0))
        gap = (unrequested[resource] - _unrequested(used, resource)) * size
        blanks[resource] = max(0, math.floor(gap / SCORE_DEFAULTS[resource]))
    # An explicit 0 stays 0 in the score's view; a request left out counts as the default.
    blank = [
        {resource: "0" for resource in RESOURCES if index >= blanks[resource]}
        for index in range(min(max(blanks.values()), MAX_CONTAINERS + 1))
    ]
    if not any(missing.values()):
        return blank
    return [{resource: quantity(resource, missing[resource]) for resource in RESOURCES}, *blank]


def plan(nodes: Mapping[str, Usage], ratio: float = 0.0) -> dict[str, Filler]:
    """The pod that each node needs. Level nodes need none."""
    if not 0 <= ratio < 1:
        raise InputError(f"ratio must be a fraction from 0 up to but not including 1, not {ratio}")
    if full := [
        f"{name} has {used.fraction('cpu'):.0%} of its CPU and {used.fraction('memory'):.0%} "
        "of its memory requested"
        for name, used in nodes.items()
        if is_full(used)
    ]:
        raise SchedError(
            f"The nodes cannot be balanced: {some(full)}, so balancing would leave no room on "
            "any node. Free that node, or cordon it."
        )
    if not nodes:
        return {}
    target = _target(nodes, ratio)
    # The score is 0 from 100% on, so there is nothing to level beyond that.
    unrequested = {
        resource: min(1 - target, max(_unrequested(used, resource) for used in nodes.values()))
        for resource in RESOURCES
    }
    fillers = {name: _filler(used, target, unrequested) for name, used in nodes.items()}
    problems = []
    for name, filler in fillers.items():
        if filler and nodes[name].free("pods") < 1:
            problems.append(f"{name} already holds its limit of {nodes[name].pods} pods")
        elif len(filler) > MAX_CONTAINERS:
            problems.append(
                f"{name} would need over {MAX_CONTAINERS} containers to match the pods "
                "without requests on the other nodes"
            )
    if problems:
        raise SchedError(f"The nodes cannot be balanced: {some(problems)}.")
    return {name: filler for name, filler in fillers.items() if filler}
