"""The same rehearsal with its workloads in other orders, to tell luck from fate."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..._objects import Obj, plural
from ..check import Plan, Rehearsal, Result
from ..findings import Finding
from ..input.inventory import Inventory
from .baseline import describe, key_of


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.key, finding.warning


def repeat(
    rehearsal: Rehearsal, take: Callable[[], Inventory], plan: Plan, first: Result, runs: int
) -> Counter[tuple[object, ...]]:
    """Adds to the first result what only others show. Returns in how many runs each trouble came."""
    seen = Counter(set(map(_key, first.told)))
    for seed in range(1, runs):
        rehearsal.scope.settings.say(f"run {seed + 1} of {runs}")
        other = rehearsal.run(take(), replace(plan, setup=replace(plan.setup, shuffle=seed)))
        first.told += [each for each in other.told if _key(each) not in seen]
        seen.update(set(map(_key, other.told)))
        first.timed_out |= other.timed_out
        for what, names in other.taken.untried.items():
            for name in names:
                first.taken.leave(what, name)
    return seen


def rated(result: Obj, seen: Counter[tuple[object, ...]], runs: int) -> Obj:
    lists = {
        name: [each | {"rate": seen[key_of(each), warning] / runs} for each in result[name]]
        for name, warning in (("findings", False), ("warnings", True))
    }
    return result | lists | {"runs": runs}


def lines(result: Obj) -> Iterator[str]:
    runs = result["runs"]
    rates = {describe(each): round(each["rate"] * runs) for each in result["findings"]}
    yield f"In {plural(runs, 'run')}, with the workloads in varied order{':' if rates else ', no finding.'}"
    for name, count in sorted(rates.items(), key=lambda pair: -pair[1]):
        yield f"- {name}: {count} of {runs} runs"
