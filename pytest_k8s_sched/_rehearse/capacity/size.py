"""The fewest nodes of a pool with which a rehearsal has no finding."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..._errors import WaitTimeout
from ..._kube import kinds
from ..._objects import Obj, grouped, plural, some
from ..._providers.embedded.pools import MAX_NODES
from ..check import VERSION, Plan, Rehearsal, Result
from ..cures.causes import Causes
from ..cures.wording import distinct, paragraph, title
from ..findings import PLACEMENT, Finding, Trial
from ..input.pools import pool_of
from .estimate import estimate
from .resizing import Resizer
from .usage import usage_text

_SPARE = 6  # nodes beyond twice the first guess, before a search may give up
_MAX_EXPLAINED = 3
_MAX_LINES = 10


def fewest(trouble: Callable[[int], int], guess: int, least: int, ample: int) -> int | None:
    """The smallest count without trouble, trying each at most once, and few if the guess is good.

    None if trouble has stopped shrinking at `ample` nodes or more.
    """
    count = max(guess, least)
    low, high = least - 1, None  # the largest that fails, and the smallest that does not
    stride, before, stalls = 0.5 if count < 20 else 1.0, None, 0
    while high is None or high - low > 1:
        if found := trouble(count):
            low, stalls = count, stalls + 1 if before is not None and found >= before else 0
            before = found
        else:
            high = count
        step, stride = max(1, int(stride)), stride * 2
        if high is not None:
            count = max(high - step, least) if low < least else (low + high) // 2
        elif (stalls and count >= ample) or count >= MAX_NODES:
            return None
        else:
            count = min(max(count + step, ample if stalls > 2 else 0), MAX_NODES)
    return high


@dataclass
class _Broken(Exception):
    """Ends a rehearsal at its first trouble: the search needs no more."""

    findings: list[Finding]


def size(rehearsal: Rehearsal, resizer: Resizer, plan: Plan, *, strict: bool) -> Obj:
    broken: dict[int, list[Finding]] = {}
    passed: dict[int, Result] = {}

    def failing(told: list[Finding]) -> list[Finding]:
        return [each for each in told if strict or not each.warning]

    def trouble(count: int) -> int:
        taken = resizer.take(count)

        def watch(trial: Trial, told: list[Finding]) -> list[Finding]:
            found = failing(told)
            if found and not (trial == PLACEMENT and plan.descheduler):  # it may mend them
                explained = Causes(rehearsal.scope, taken)(trial, found[:_MAX_EXPLAINED])
                raise _Broken(explained + found[_MAX_EXPLAINED:])
            return told

        try:
            result = rehearsal.run(taken, plan, watch)
            if result.timed_out:
                raise WaitTimeout(f"With {plural(count, 'node')}: {some(result.taken.unchecked)}")
            if found := failing(result.told):
                broken[count] = found
            else:
                passed[count] = result
        except _Broken as error:
            broken[count] = found = error.findings
        outcome = plural(len(found), "finding") if found else "no findings"
        rehearsal.scope.settings.say(f"{plural(count, 'node')} in {resizer.pool}: {outcome}")
        return sum(max(each.pods, 1) for each in found)

    described = resizer.described
    sample = resizer.take(len(described.zones) or 1 if described else resizer.given)
    nodes = grouped((d.data for d in sample.of(kinds.NODE)), lambda n: pool_of(n) == resizer.pool)
    guess = estimate(sample, nodes[True], nodes.get(False, []), plan.setup.hpa, plan.trials)
    guess += guess // 30  # pods never fill nodes to the brim
    ample = max(resizer.given, 2 * guess + _SPARE)
    count = fewest(trouble, min(guess, MAX_NODES), int(False not in nodes), ample)
    best = None if count is None else passed[count]
    at = max(broken) if count is None else count - 1
    notes = (best.taken if best else sample).all_notes
    if count is not None and (names := resizer.left_out(count)):
        notes.append(
            "the pods of the nodes left out were placed anew. To drain those nodes within "
            f"budgets, run check with --remove-nodes {','.join(names)}"
        )
    return {
        "version": VERSION,
        "kubernetes": rehearsal.scope.view.version,
        "pool": resizer.pool,
        "given": resizer.given,
        "count": count,
        "breaks": {"count": at, "findings": [each.as_json() for each in broken[at]]}
        if at in broken
        else None,
        "tried": {str(each): each in passed for each in sorted({*broken, *passed})},
        "capacity": best.capacity if best else None,
        "warnings": [each.as_json() for each in best.warnings] if best else [],
        "notes": notes,
        "unchecked": (best.taken if best else sample).unchecked,
    }


def _listed(findings: list[Obj]) -> Iterator[str]:
    findings = distinct(findings)
    for each in findings[:_MAX_LINES]:
        yield paragraph(each) if each["cause"] else f"- {title(each)}"
    if len(findings) > _MAX_LINES:
        yield f"and {len(findings) - _MAX_LINES} more; --json has all"


def lines(result: Obj) -> Iterator[str]:
    yield from (f"Note: {note}" for note in result["notes"])
    pool, count, breaks = result["pool"], result["count"], result["breaks"]
    if count is None:
        yield f"No size of the pool {pool} that was tried is without findings: {', '.join(result['tried'])}."
    else:
        yield f"{usage_text(result['capacity'])}\n"
        if result["warnings"]:
            yield f"With {plural(count, 'node')}, these warnings stay:"
            yield from _listed(result["warnings"])
            yield ""
        yield f"The pool {pool} needs {plural(count, 'node')}. The input gives it {result['given']}."
    if breaks:
        yield f"With {plural(breaks['count'], 'node')}:"
        yield from _listed(breaks["findings"])
    elif count:
        yield "With none, the cluster would have no node at all."
