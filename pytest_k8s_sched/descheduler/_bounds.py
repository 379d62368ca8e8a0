"""How much a descheduler should evict. These check it; they never stand in for it."""

import math
from collections.abc import Iterable, Mapping

from .._errors import InputError


def allowed_duplicates(replicas: int, feasible_nodes: int) -> int:
    """How many pods of one workload RemoveDuplicates leaves on a node."""
    if feasible_nodes < 1:
        raise InputError("allowed_duplicates needs at least one feasible node")
    return math.ceil(replicas / feasible_nodes)


def fewest_evictions(counts: Mapping[str, int] | Iterable[int], max_skew: int) -> int:
    """The fewest pods that must change domain to bring `counts` within `max_skew`."""
    if max_skew < 1:
        raise InputError("max_skew must be at least 1")
    numbers = list(counts.values() if isinstance(counts, Mapping) else counts)
    if not numbers:
        return 0
    mean = sum(numbers) / len(numbers)
    # Each move takes one pod from above a band of width max_skew, and adds one below it.
    return min(
        max(
            sum(max(0, count - low - max_skew) for count in numbers),
            sum(max(0, low - count) for count in numbers),
        )
        for low in range(max(0, math.ceil(mean) - max_skew), math.floor(mean) + 1)
    )
