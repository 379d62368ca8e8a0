"""The answers of `headroom` and `size`, as JSON and as text."""

from collections.abc import Iterator

from ..._model.messages import is_quota_refusal
from ..._objects import Obj, plural, some
from ..capacity.headroom import Headroom
from ..capacity.size import Sizing
from ..findings import Finding
from ..problems import PodsRefused
from ..result import Result
from . import wording
from .findings import entries
from .json import common_json, finding_json
from .tables import usage_text

_MAX_ENTRIES = 10


def _notes(result: Result) -> Iterator[str]:
    return (f"Note: {note}" for note in common_json(result)["notes"])


def _limit(limit: Finding) -> Obj:
    (what, words), problem = wording.parts(limit.problem), limit.problem
    quota = isinstance(problem, PodsRefused) and is_quota_refusal(problem.message)
    return {
        "kind": "quota" if quota else limit.kind,
        "message": words or what,
        "cause": limit.cause,
    }


def headroom_json(found: Headroom) -> Obj:
    """What `headroom --json` prints."""
    return common_json(found.result) | {
        "workload": found.workload,
        "replicas": found.replicas,
        "more": sum(found.pools.values()),
        "pools": found.pools,
        "limit": _limit(found.limit),
        "findings": list(map(finding_json, found.result.findings)),
    }


def headroom_lines(found: Headroom) -> Iterator[str]:
    """What `headroom` prints."""
    yield from _notes(found.result)
    if troubled := dict.fromkeys(each.workload for each in found.result.findings):
        yield f"Note: even before it grows, check has findings about {some(troubled)}"
    where = some((f"{pool}={count}" for pool, count in found.pools.items()), 10)
    more = f"{sum(found.pools.values())} more ({where})" if where else "0 more"
    yield f"{found.workload} runs {plural(found.replicas, 'replica')}, and has room for {more}."
    yield f"The first limit: {_limit(found.limit)['message']}"
    yield from (f"  {line}" for line in (found.limit.cause or "").splitlines())


def size_json(found: Sizing) -> Obj:
    """What `size --json` prints."""
    breaks = None
    if (at := found.breaks_at) is not None:
        breaks = {"count": at, "findings": list(map(finding_json, found.broken[at]))}
    return common_json(found.result) | {
        "pool": found.pool,
        "given": found.given,
        "count": found.count,
        "breaks": breaks,
        "tried": {str(n): n in found.passed for n in sorted({*found.broken, *found.passed})},
        "capacity": found.result.capacity or None,
    }


def _listed(findings: list[Finding]) -> Iterator[str]:
    found = entries(findings)
    for each in found[:_MAX_ENTRIES]:
        yield each.paragraph() if each.finding.cause else f"- {each.title}"
    if len(found) > _MAX_ENTRIES:
        yield f"and {len(found) - _MAX_ENTRIES} more; --json has all"


def size_lines(found: Sizing) -> Iterator[str]:
    """What `size` prints."""
    yield from _notes(found.result)
    pool, count, result = found.pool, found.count, found.result
    if count is None:
        tried = ", ".join(map(str, sorted(found.broken)))
        yield f"No size of the pool {pool} that was tried is without findings: {tried}."
    else:
        yield f"{usage_text(result.capacity)}\n"
        if result.warnings:
            yield f"With {plural(count, 'node')}, these warnings stay:"
            yield from (*_listed(result.warnings), "")
        yield f"The pool {pool} needs {plural(count, 'node')}. The input gives it {found.given}."
    if (at := found.breaks_at) is not None:
        yield f"With {plural(at, 'node')}:"
        yield from _listed(found.broken[at])
    elif count:
        yield "With none, the cluster would have no node at all."
