"""The same rehearsal with its workloads in other orders, to tell luck from fate."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from ..input.inventory import Inventory
from ..result import Result
from ..run import Plan, Rehearsal


def repeat(
    rehearsal: Rehearsal, take: Callable[[], Inventory], plan: Plan, first: Result, runs: int
) -> None:
    """Add to the first result what only further runs show, and give each finding its rate."""
    seen = Counter({(each.key, each.warning) for each in first.reported})
    for seed in range(1, runs):
        rehearsal.scope.settings.say(f"run {seed + 1} of {runs}")
        other = rehearsal.run(take(), replace(plan, setup=replace(plan.setup, shuffle=seed)))
        first.reported += [each for each in other.reported if (each.key, each.warning) not in seen]
        seen.update({(each.key, each.warning) for each in other.reported})
        first.timed_out |= other.timed_out
        first.untried += other.untried
    first.reported = [replace(f, rate=seen[f.key, f.warning] / runs) for f in first.reported]
    first.runs = runs
