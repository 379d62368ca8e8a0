"""The same rehearsal with its workloads in other orders, to tell luck from fate."""

from collections import Counter
from dataclasses import replace

from ..._model.state import ClusterState
from ..cures.causes import Causes
from ..findings import Finding, Step
from ..input.inventory import Inventory
from ..result import Result
from ..run import Plan, Rehearsal


def repeat(
    rehearsal: Rehearsal, inventory: Inventory, plan: Plan, first: Result, runs: int
) -> None:
    """Add to the first result what only further runs show, and give each finding its rate."""
    scope, seen = rehearsal.scope, Counter({(each.key, each.warning) for each in first.reported})

    def explain_new(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
        causes = Causes(scope.view, state, inventory.sources)
        return [f if (f.key, f.warning) in seen else causes.added_to(f) for f in found]

    for seed in range(1, runs):
        scope.settings.say(f"run {seed + 1} of {runs}")
        shuffled = replace(plan, setup=replace(plan.setup, ties=seed))
        other = rehearsal.run(inventory, shuffled, explain_new)
        first.reported += [each for each in other.reported if (each.key, each.warning) not in seen]
        seen.update({(each.key, each.warning) for each in other.reported})
        first.timed_out |= other.timed_out
        first.untried += other.untried
    first.reported = [replace(f, rate=seen[f.key, f.warning] / runs) for f in first.reported]
    first.runs = runs
