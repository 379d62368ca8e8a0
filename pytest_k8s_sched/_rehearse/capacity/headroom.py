"""How many more replicas fit: the real controller scales up until something stops it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

from ..._errors import InputError, WaitTimeout
from ..._explain.causes.workload import why_stuck
from ..._explain.live import ground_of
from ..._kube import kinds
from ..._model.controllers import SCALABLE, WorkloadState, replicas_of
from ..._model.feasibility import exclusion
from ..._model.pods import node_of
from ..._model.resources.requests import pod_requests, usage
from ..._objects import Obj, controller_of, dig, name_of, plural, some, suggestion
from ..._session.scope import Scope
from ..._sync.refusals import refusal_of
from ..check import AUTOSCALING, VERSION, Plan, Rehearsal
from ..findings import Finding, label_of
from ..input.inventory import Inventory
from ..input.pools import pool_of
from ..loading.settler import Settler
from ..trials.survey import label, serving, survey

_FIRST_STEP = 16
# In this order, because a pod that waits for a node was let in by the quota.
_LIMITS = ("pending", "rejected", "cannot-start", "refused", "stuck")


def find_workload(taken: Inventory, name: str) -> str:
    """Its label, from any of web, deployment/web, shop/web and shop/deployment/web."""
    owners = (o for o in taken.everything() if kinds.makes_pods(o) and not controller_of(o))
    known = {label_of(owner): owner["kind"] for owner in owners}

    def spellings(whole: str) -> tuple[str, ...]:
        namespace, kind, short = whole.split("/", 2)
        return short, f"{kind}/{short}", f"{namespace}/{short}", whole

    named = [each for each in known if name in spellings(each)]
    scalable = [each for each in known if known[each] in SCALABLE]
    match [each for each in named if each in scalable]:
        case [only]:
            return only
        case [] if named:
            raise InputError(f"{named[0]} has no replicas to add to")
        case []:
            hint = suggestion(name, (text for each in scalable for text in spellings(each)))
            hint = hint or f". There are: {some(scalable, 10) or 'none with replicas'}"
            raise InputError(f"The input has no workload {name!r}{hint}")
        case several:
            raise InputError(f"{name!r} could be {some(several, 10, ' or ')}. Say which")


@contextmanager
def _displacing_nobody(scope: Scope, family: WorkloadState) -> Iterator[None]:
    """The scheduler runs without preemption, if these pods could outrank another."""
    components, view = scope.components("headroom"), scope.view
    usual = components.current_config
    ranks = {pod["spec"].get("priority") or 0 for pod in view.pods()}
    own = {pod["spec"].get("priority") or 0 for pod in family.active}
    if own and max(own) <= min(ranks):
        yield
        return
    config = deepcopy(usual)
    config["profiles"] = config.get("profiles") or [{}]
    for profile in config["profiles"]:
        without = {"postFilter": {"disabled": [{"name": "*"}]}}
        profile["plugins"] = (profile.get("plugins") or {}) | without
    components.use_scheduler(config, len(view.nodes()))
    try:
        view.barrier()
        yield
    finally:
        components.use_scheduler(usual, len(view.nodes()))


def _at_most(scope: Scope, pod: Obj) -> int:
    """By arithmetic. It only keeps the last step from making many pods in vain."""
    view = scope.view
    nodes = [node for node in view.nodes() if not exclusion(node, pod)]
    needs = {name: value for name, value in pod_requests(pod, view.minor).items() if value}
    return sum(
        max(0, min(each.free(name) // value for name, value in (needs | {"pods": 1}).items()))
        for each in usage(nodes, view.pods(), view.minor).values()
    )


def _limit(scope: Scope, family: WorkloadState) -> Finding | None:
    found = [each for each in survey(scope, [family]) if each.kind in _LIMITS]
    return min(found, key=lambda each: _LIMITS.index(each.kind), default=None)


def _grow(scope: Scope, family: WorkloadState) -> tuple[WorkloadState, Finding]:
    settle, step, start = Settler(scope, carry_on=False), _FIRST_STEP, len(family.active)
    while not (limit := _limit(scope, family)):
        if family.active:
            step = min(step, _at_most(scope, family.active[-1]) + 1)
        if len(family.active) - start > 10 * _FIRST_STEP:
            scope.settings.say(f"{len(family.active) - start} more fit so far")
        scope.view.barrier()
        size = {"spec": {"replicas": replicas_of(family.owner) + step}}
        owner = scope.write.patch(family.owner, size)
        settle(f"{label(family)} to grow", [owner])
        (family,) = settle.families([owner])
        step *= 2
    return family, limit


def headroom(rehearsal: Rehearsal, taken: Inventory, plan: Plan, workload: str) -> Obj:
    scope, result = rehearsal.scope, rehearsal.run(taken, plan)
    view = scope.view
    if result.timed_out:
        raise WaitTimeout(f"The twin did not settle: {some(taken.unchecked)}")
    if not (family := next((f for f in view.own_workloads() if label(f) == workload), None)):
        why = (each.message for each in result.told if each.workload == workload)
        raise InputError(f"{workload} {next(why, 'does not stay on the twin')}")
    before = Counter(map(node_of, serving(family)))
    with _displacing_nobody(scope, family):
        grown, limit = _grow(scope, family)
        refused = refusal_of(view, grown, view.nodes()) if limit.kind == "refused" else None
        cause = why_stuck(ground_of(view), grown, refused).lines
    added = Counter(map(node_of, serving(grown))) - before
    pools: Counter[str] = Counter()
    for node in view.nodes():
        pools[pool_of(node)] += added[name_of(node)]
    quota = limit.kind == "refused" and "quota" in limit.message
    return {
        "version": VERSION,
        "kubernetes": result.kubernetes,
        "workload": workload,
        "replicas": before.total(),
        "more": added.total(),
        "pools": dict(+pools),
        "limit": {
            "kind": "quota" if quota else limit.kind,
            "message": limit.message.partition(": ")[2] or limit.message,
            "cause": "\n".join(cause) or None,
        },
        "findings": [each.as_json() for each in result.findings],
        "warnings": [each.as_json() for each in result.warnings],
        "notes": taken.all_notes + [AUTOSCALING] * (limit.kind == "pending"),
        "unchecked": taken.unchecked,
    }


def lines(result: Obj) -> Iterator[str]:
    yield from (f"Note: {note}" for note in result["notes"])
    if troubled := list(dict.fromkeys(each["workload"] for each in result["findings"])):
        yield f"Note: even before it grows, check has findings about {some(troubled)}"
    more, limit = result["more"], result["limit"]
    where = some((f"{pool}={count}" for pool, count in result["pools"].items()), 10)
    yield (
        f"{result['workload']} runs {plural(result['replicas'], 'replica')}, and has room for "
        f"{more} more{f' ({where})' * bool(more)}."
    )
    yield f"The first limit: {limit['message']}"
    yield from (f"  {line}" for line in (dig(limit, "cause") or "").splitlines())
