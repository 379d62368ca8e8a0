"""The same rehearsal with further seeds, to see what else chance can bring."""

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
    """Add to the first result what only further runs show, and give each finding rate and seed."""
    scope, ties = rehearsal.scope, plan.setup.ties
    seen = Counter({(each.key, each.warning) for each in first.reported})
    start = ties if isinstance(ties, int) else 0
    seeds = dict.fromkeys(seen, start) if isinstance(ties, int) else {}  # the first to show each

    def explain_new(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
        causes = Causes(scope.view, state, inventory.sources)
        return [f if (f.key, f.warning) in seen else causes.added_to(f) for f in found]

    for seed in range(start + 1, start + runs):
        scope.settings.say(f"run {seed - start + 1} of {runs}, with seed {seed}")
        seeded = replace(plan, setup=replace(plan.setup, ties=seed))
        other = rehearsal.run(inventory, seeded, explain_new)
        first.reported += [each for each in other.reported if (each.key, each.warning) not in seen]
        shown = {(each.key, each.warning) for each in other.reported}
        seen.update(shown)
        seeds = dict.fromkeys(shown, seed) | seeds
        first.timed_out |= other.timed_out
        first.untried += other.untried

    def rated(finding: Finding) -> Finding:
        count, seed = seen[key := (finding.key, finding.warning)], seeds.get(key)
        by_chance = finding.by_chance or count < runs
        return replace(finding, rate=count / runs, seed=seed, by_chance=by_chance)

    first.reported, first.runs = list(map(rated, first.reported)), runs
