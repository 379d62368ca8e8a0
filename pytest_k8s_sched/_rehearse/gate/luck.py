"""Telling which findings rest on chance, by a second rehearsal in which the ties fall well."""

from contextlib import suppress
from dataclasses import replace

from ..._model.state import ClusterState
from ..findings import Finding, Step
from ..input.inventory import Inventory
from ..problems import Unschedulable
from ..result import Result
from ..run import Plan, Rehearsal


class _AllShownAgain(Exception):
    """The second rehearsal has nothing more to tell."""


def mark_luck(
    rehearsal: Rehearsal, inventory: Inventory, plan: Plan, result: Result, *, strict: bool
) -> None:
    """Set `by_chance` on what fails the check, and would not if replicas were kept apart.

    Call it straight after the rehearsal that gave the result.
    """
    given = [each.problem for each in result.inventory.findings]  # which no placement changes
    unseen = {each.key for each in result.failing(strict=strict) if each.problem not in given}
    if not unseen or not rehearsal.scope.components("a twin").hooks().ties.was_asked:
        return
    known = {each.key for each in result.reported}

    def watch(step: Step, state: ClusterState, found: list[Finding]) -> list[Finding]:
        for each in found:
            if each.fails(strict=strict):
                unseen.discard(each.key)
            if isinstance(each.problem, Unschedulable) and each.key not in known:
                # The shortage has only moved to this workload.
                unseen.difference_update([(each.kind, name, step.kind) for _, name, _ in unseen])
        if not unseen:
            raise _AllShownAgain
        return found

    trials = [each for each in plan.trials if each.kind in {trial for *_, trial in unseen}]
    lucky = replace(plan, setup=replace(plan.setup, ties="best"), trials=trials)
    with suppress(_AllShownAgain):
        if not rehearsal.run(inventory, lucky, watch).timed_out:
            result.reported = [replace(f, by_chance=f.key in unseen) for f in result.reported]
