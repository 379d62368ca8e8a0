"""The same rehearsal with further seeds, to see what else chance can bring."""

from dataclasses import replace

from ..._model.state import ClusterState
from ..cures.causes import Causes
from ..findings import Finding, Step
from ..input.inventory import Inventory
from ..result import Result
from ..run import Plan, Rehearsal


def _identity(finding: Finding) -> object:
    return finding.key, finding.warning


def repeat(
    rehearsal: Rehearsal, inventory: Inventory, plan: Plan, first: Result, runs: int
) -> None:
    """Add to the first result what only further runs show, and give each finding rate and seed."""
    scope, ties = rehearsal.scope, plan.setup.ties
    start = ties if isinstance(ties, int) else 0
    shown_by = {_identity(each): [ties] for each in first.reported}  # the ties of those runs

    def explain_new(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
        causes = Causes(scope.view, state, inventory.sources)
        return [f if _identity(f) in shown_by else causes.added_to(f) for f in found]

    for seed in range(start + 1, start + runs):
        scope.settings.say(f"run {seed - start + 1} of {runs}, with seed {seed}")
        seeded = replace(plan, setup=replace(plan.setup, ties=seed))
        other = rehearsal.run(inventory, seeded, explain_new)
        first.reported += [each for each in other.reported if _identity(each) not in shown_by]
        for identity in set(map(_identity, other.reported)):
            shown_by.setdefault(identity, []).append(seed)
        first.timed_out |= other.timed_out
        first.untried += other.untried

    def rated(finding: Finding) -> Finding:
        shown = shown_by[_identity(finding)]
        seed = next((each for each in shown if isinstance(each, int)), None)
        by_chance = finding.by_chance or len(shown) < runs
        return replace(finding, rate=len(shown) / runs, seed=seed, by_chance=by_chance)

    first.reported, first.runs = list(map(rated, first.reported)), runs
