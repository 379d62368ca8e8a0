"""Telling a shortage of room that has only moved to another workload from one that has grown."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..._objects import Obj, dig, grouped
from ..findings import PLACEMENT, Step


class Short(NamedTuple):
    """Pods of one workload that found no room in one step."""

    workload: str
    step: Step
    pods: int
    lacks: Mapping[str, int]  # what each of them requests of the resources that ran out


def _total(shorts: Iterable[Short]) -> Counter[str]:
    total: Counter[str] = Counter()
    for short in shorts:
        total.update({resource: short.pods * amount for resource, amount in short.lacks.items()})
    return total


class Shortages:
    """What one result was short of, with its `capacity`."""

    def __init__(self, shorts: Iterable[Short], capacity: Obj | None) -> None:
        self._steps = grouped((each for each in shorts if each.lacks), lambda each: each.step)
        self._at_rest = self._steps.get(PLACEMENT, [])
        self._figures = dig(capacity, "total")

    def _states(self, trial: str) -> list[list[Short]]:
        """Who was short in each step. A step names only those that were worse off than at rest."""
        states = [self._at_rest]
        for shorts in (shorts for step, shorts in self._steps.items() if step.kind == trial):
            named = {each.workload for each in shorts}
            states.append(shorts + [each for each in self._at_rest if each.workload not in named])
        return states

    def _worst(self, trial: str) -> tuple[Counter[str], int, Counter[str]]:
        """The most that was missing in any one step: of each workload, in pods, and in resources."""
        workloads, pods, amounts = Counter[str](), 0, Counter[str]()
        for state in self._states(trial):
            own = grouped(state, lambda each: each.workload).items()
            workloads |= Counter({name: sum(s.pods for s in shorts) for name, shorts in own})
            pods = max(pods, sum(each.pods for each in state))
            amounts |= _total(state)
        return workloads, pods, amounts

    def _slack(self, resource: str) -> int:
        """What the nodes offer, less what all pods ask for at rest."""
        offered = dig(self._figures, "allocatable", resource) or 0
        taken = dig(self._figures, "requested", resource) or 0
        return int(offered - taken - _total(self._at_rest)[resource])

    def moved_from(self, old: "Shortages", trial: str) -> str | None:
        """The workload that has got its room, if that kind of trial is no shorter than it was.

        It is no shorter if the pods without a node ask for no more. If they do, but are no more in
        number, a larger pod has taken the place of a smaller, unless the input asks for more too.
        """
        were, pods_before, amounts_before = old._worst(trial)
        are, pods, amounts = self._worst(trial)
        is_as_roomy = all(self._slack(resource) >= old._slack(resource) for resource in amounts)
        if amounts <= amounts_before or (pods <= pods_before and is_as_roomy):
            return min(were - are, default=None)
        return None
