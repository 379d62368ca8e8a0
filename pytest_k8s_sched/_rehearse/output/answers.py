"""The answers of `headroom` and `size`, as JSON and as text."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from ..._model.messages import is_quota_refusal
from ..._objects import Obj, plural, some
from ..capacity.headroom import Fit, Headroom
from ..capacity.size import Sizing
from ..findings import Finding
from ..problems import PodsRefused
from ..result import Result
from . import wording
from .findings import entries
from .growth import assumed_sizes, growth_lines
from .json import common_json, finding_json
from .tables import left_out, usage_text

_MAX_ENTRIES = 10


def _notes(result: Result) -> Iterator[str]:
    yield from (f"Note: {note}" for note in common_json(result)["notes"])
    yield from growth_lines(result)


def _limit(limit: Finding) -> Obj:
    problem = limit.problem
    is_quota = isinstance(problem, PodsRefused) and is_quota_refusal(problem.message)
    message = wording.quote(problem) or wording.statement(problem)
    return {"kind": "quota" if is_quota else limit.kind, "message": message, "cause": limit.cause}


def _room_json(room: Fit) -> Obj:
    return {"more": room.more, "pools": room.pools, "limit": room.limit and _limit(room.limit)}


def _gained(found: Headroom) -> dict[str, int]:
    return dict(Counter(gain.offer.pool.name for gain in found.gains))


def headroom_json(found: Headroom) -> Obj:
    """What `headroom --json` prints."""
    grown = found.with_growth
    return common_json(found.result) | {
        "workload": found.workload,
        "replicas": found.replicas,
        **_room_json(found.room),
        "with_growth": grown and _room_json(grown) | {"nodes": _gained(found)},
        "findings": list(map(finding_json, found.result.findings)),
    }


def _by_pool(counts: dict[str, int]) -> str:
    return f" ({some((f'{pool}={count}' for pool, count in counts.items()), 10)})" if counts else ""


def _limit_lines(title: str, limit: Finding | None) -> Iterator[str]:
    if limit:
        yield f"{title}: {_limit(limit)['message']}"
        yield from (f"  {line}" for line in (limit.cause or "").splitlines())


def headroom_lines(found: Headroom) -> Iterator[str]:
    """What `headroom` prints."""
    yield from _notes(found.result)
    if troubled := dict.fromkeys(each.workload for each in found.result.findings):
        yield f"Note: even before it grows, check has findings about {some(troubled)}"
    room, grown = found.room, found.with_growth
    text = f"{found.workload} runs {plural(found.replicas, 'replica')}, and has room for"
    yield f"{text} {room.more} more{_by_pool(room.pools)}{' without growth' if grown else ''}."
    yield from _limit_lines("The first limit", room.limit)
    if grown:
        more = f"{grown.more} more" if grown.limit else f"at least {grown.more} more"
        nodes = f"{plural(len(found.gains), 'new node')}{_by_pool(_gained(found))}"
        yield f"With growth, it has room for {more}, with {nodes}."
        yield from assumed_sizes(found.gains)
        yield from _limit_lines("The limit then", grown.limit)


def size_json(found: Sizing) -> Obj:
    """What `size --json` prints."""
    breaks = None
    if (at := found.breaks_at) is not None:
        breaks = {"count": at, "findings": list(map(finding_json, found.broken[at]))}
    return common_json(found.result) | {
        "pool": found.pool,
        "field": found.field,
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
    yield from left_out(found, _MAX_ENTRIES)


def size_lines(found: Sizing) -> Iterator[str]:
    """What `size` prints."""
    yield from _notes(found.result)
    pool, count, result = found.pool, found.count, found.result
    size, grows = partial(wording.pool_size, found.field), found.field != "count"
    if count is None:
        tried = ", ".join(map(size if grows else str, sorted(found.broken)))
        yield f"No size of the pool {pool} that was tried is without findings: {tried}."
    else:
        yield f"{usage_text(result.capacity)}\n"
        if result.warnings:
            yield f"With {size(count)}, these warnings stay:"
            yield from (*_listed(result.warnings), "")
        given = "no limit" if found.given is None else found.given
        yield f"The pool {pool} needs {size(count)}. The input gives it {given}."
    if (at := found.breaks_at) is not None:
        yield f"With {size(at)}:"
        yield from _listed(found.broken[at])
    elif count:
        none = "With none, the cluster would have no node at all."
        yield "That is what it has to begin with." if grows else none
