"""The fewest nodes of a pool with which a rehearsal has no finding."""

from collections.abc import Callable
from dataclasses import dataclass

from ..._errors import WaitTimeout
from ..._explain.proposals import path_text
from ..._kube import kinds
from ..._model.state import ClusterState
from ..._objects import plural, some
from ..._providers.embedded.pools import MAX_NODES
from ..cures.causes import Causes
from ..findings import PLACEMENT, Finding, Step
from ..input.pools import pool_of
from ..output import wording
from ..output.findings import unchecked
from ..result import Result
from ..run import Plan, Rehearsal
from .estimate import estimate
from .resizing import Resizer

_SPARE = 6  # nodes beyond twice the first guess, before a search may give up
_MAX_EXPLAINED = 3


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


@dataclass(frozen=True)
class Sizing:
    """The least size of a pool that had no finding, or None, and the sizes that were tried."""

    pool: str
    field: str  # "count", or the limit of a pool that grows, such as "max"
    given: int | None
    count: int | None
    result: Result  # with that count, or else one of the input alone
    passed: set[int]
    broken: dict[int, list[Finding]]

    @property
    def breaks_at(self) -> int | None:
        """The largest count that is known to be too small."""
        below = (each for each in self.broken if self.count is None or each < self.count)
        return max(below, default=None)


@dataclass
class _Broken(Exception):
    """Ends a rehearsal at its first finding: the search needs no more."""

    findings: list[Finding]


def size(rehearsal: Rehearsal, resizer: Resizer, plan: Plan, *, strict: bool) -> Sizing:
    """Search for the size of the pool, with one rehearsal for each count that is tried."""
    scope = rehearsal.scope
    broken: dict[int, list[Finding]] = {}
    passed: dict[int, Result] = {}
    pool, used = resizer.growing, [0]
    field = path_text(pool.path_of(resizer.limit)[1:]) if pool else "count"

    def trouble(count: int) -> int:
        inventory, tried = resizer.with_count(count), wording.pool_size(field, count)

        def watch(step: Step, state: ClusterState, reported: list[Finding]) -> list[Finding]:
            used.append(resizer.used(state.nodes.values()))
            found = [each for each in reported if each.fails(strict=strict)]
            if found and not (step == PLACEMENT and plan.descheduler):  # it may mend them
                explain = Causes(scope.view, state, inventory.sources).added_to
                raise _Broken([*map(explain, found[:_MAX_EXPLAINED]), *found[_MAX_EXPLAINED:]])
            return reported

        try:
            result = rehearsal.run(inventory, plan, watch)
            if result.timed_out:
                raise WaitTimeout(f"With {tried}: {some(unchecked(result).values())}")
            if found := result.failing(strict=strict):
                raise _Broken(found)
            passed[count] = result
        except _Broken as error:
            broken[count] = found = error.findings
        outcome = plural(len(found), "finding") if found else "no findings"
        scope.settings.say(f"{tried} in {resizer.pool}: {outcome}")
        return sum(max(each.pods, 1) for each in found)

    if pool:  # a rehearsal without a limit shows how far it grows
        sample = resizer.with_count(MAX_NODES)
        least = resizer.used(document.data for document in sample.of(kinds.NODE))
        count = None if trouble(MAX_NODES) else fewest(trouble, max(used), least, MAX_NODES)
    else:
        described = resizer.described  # a Pool document, of which one node in each zone will do
        sample = resizer.with_count(len(described.zones) or 1 if described else resizer.given or 0)
        nodes = [document.data for document in sample.of(kinds.NODE)]
        own = [node for node in nodes if pool_of(node) == resizer.pool]
        others = [node for node in nodes if pool_of(node) != resizer.pool]
        guess = estimate(sample, own, others, plan.setup.hpa, plan.trials)
        guess += guess // 30  # pods never fill nodes to the brim
        ample = max(resizer.given or 0, 2 * guess + _SPARE)
        count = fewest(trouble, min(guess, MAX_NODES), 0 if others else 1, ample)
    result = Result(sample, scope.view.version) if count is None else passed[count]
    if count is not None and (names := resizer.left_out(count)):
        result.notes.append(wording.placed_anew(names))
    return Sizing(resizer.pool, field, resizer.given, count, result, set(passed), broken)
