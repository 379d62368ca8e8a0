"""How many more replicas fit: the real controller scales up until something stops it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace

from ..._errors import InputError, WaitTimeout
from ..._kube import kinds
from ..._model.controllers import SCALABLE, WorkloadState, replicas_of
from ..._model.feasibility import exclusion
from ..._model.pods import node_of
from ..._model.podspec import priority_of
from ..._model.resources.requests import pod_requests
from ..._model.state import ClusterState
from ..._objects import Obj, controller_of, some, suggestion
from ..._session.scope import Scope
from ..checks.pods import check_pods, running
from ..cures.causes import Causes
from ..findings import PLACEMENT, Finding, label_of
from ..growth.causes import with_pools
from ..growth.grower import Gain
from ..input.inventory import Inventory
from ..input.pools import pool_of
from ..loading.settler import Settler
from ..output import wording
from ..output.findings import unchecked
from ..problems import CannotStart, ControllerStuck, PodsRefused, Rejected, Unschedulable
from ..result import Result
from ..run import Plan, Rehearsal, state_at_rest

_FIRST_STEP = 16
# How many pods are tried on new nodes, by whether every growing pool has a limit.
_MOST_IF_BOUNDED, _MOST_OTHERWISE = 1000, 100
# In this order, because a pod that waits for a node was let in by the quota.
_LIMITS = (Unschedulable, Rejected, CannotStart, PodsRefused, ControllerStuck)


@dataclass(frozen=True)
class Fit:
    """How many more pods each pool took, and what stopped the next, if anything did."""

    pools: dict[str, int]
    limit: Finding | None

    @property
    def more(self) -> int:
        """How many more pods in all."""
        return sum(self.pools.values())


@dataclass(frozen=True)
class Headroom:
    """How many pods a workload ran, and the room for more."""

    result: Result  # of the rehearsal before it was scaled up
    workload: str
    replicas: int
    room: Fit  # on the nodes that there are
    with_growth: Fit | None = None  # if a pool can grow
    gains: Sequence[Gain] = ()  # the nodes which that took


def find_workload(inventory: Inventory, name: str) -> str:
    """Its label, from any of web, deployment/web, shop/web and shop/deployment/web."""
    owners = (o for o in inventory.everything() if kinds.makes_pods(o) and not controller_of(o))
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
def _displacing_nobody(scope: Scope, workload: WorkloadState) -> Iterator[None]:
    """The scheduler runs without preemption, if these pods could outrank another."""
    components, view = scope.components("headroom"), scope.view
    usual = components.current_config
    ranks = {priority_of(pod) for pod in view.pods()}
    own = {priority_of(pod) for pod in workload.active}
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


def _at_most(state: ClusterState, pod: Obj) -> int:
    """By arithmetic. It only keeps the last step from making many pods in vain."""
    needs = {name: value for name, value in pod_requests(pod, state.minor).items() if value}
    return sum(
        max(0, min(used.free(name) // value for name, value in (needs | {"pods": 1}).items()))
        for node, used in state.usage.items()
        if not exclusion(state.nodes[node], pod)
    )


def _limit(state: ClusterState) -> Finding | None:
    found = list(check_pods(state, state.workloads[0]))
    return next((f for kind in _LIMITS for f in found if isinstance(f.problem, kind)), None)


def _one_too_many(workload: WorkloadState, pod: Obj) -> WorkloadState:
    """As if only that pod had no node. How far the last step went past the limit is no cause."""
    pods = [*running(workload), pod]
    owner = workload.owner | {"spec": workload.owner["spec"] | {"replicas": len(pods)}}
    return replace(workload, owner=owner, pods=pods)


def _scale_up(
    scope: Scope, settle: Settler, owner: Obj, most: float
) -> tuple[ClusterState, Finding | None]:
    """Add replicas until one does not run, or until it has the `most`."""
    step, start = _FIRST_STEP, replicas_of(owner)
    while True:
        settle.grow()
        (workload,) = settle.workloads([owner])
        state, replicas = state_at_rest(scope, [workload]), replicas_of(workload.owner)
        if (limit := _limit(state)) or replicas >= most:
            return state, limit
        if workload.active and not settle.grower:
            step = min(step, _at_most(state, workload.active[-1]) + 1)
        if replicas - start > 10 * _FIRST_STEP:
            scope.settings.say(f"{replicas - start} more fit so far")
        scope.view.barrier()
        scope.write.patch(owner, {"spec": {"replicas": min(replicas + step, most)}})
        settle(f"{label_of(owner)} to grow", [owner])
        step *= 2


def headroom(rehearsal: Rehearsal, inventory: Inventory, plan: Plan, label: str) -> Headroom:
    """Load the twin, and scale that workload up until something stops it."""
    scope, result = rehearsal.scope, rehearsal.run(inventory, plan)
    if result.timed_out:
        raise WaitTimeout(f"The twin did not settle: {some(unchecked(result).values())}")
    workloads = scope.view.own_workloads()
    if not (workload := next((w for w in workloads if label_of(w.owner) == label), None)):
        why = (each.message for each in result.reported if each.workload == label)
        raise InputError(f"{label} {next(why, 'does not stay on the twin')}")
    before, settle = Counter(map(node_of, running(workload))), Settler(scope, carry_on=False)

    def room(most: float) -> Fit:
        state, limit = _scale_up(scope, settle, workload.owner, most)
        whole = replace(state, workloads=scope.view.own_workloads())
        if limit and settle.grower:
            limit = with_pools(settle.grower.supply, whole, limit)
        added = Counter(map(node_of, running(state.workloads[0]))) - before
        pools: Counter[str] = Counter()
        for name, node in state.nodes.items():
            pools[pool_of(node)] += added[name]
        if limit and isinstance(limit.problem, Unschedulable):
            others = [each for each in whole.workloads if label_of(each.owner) != label]
            own = _one_too_many(state.workloads[0], limit.problem.pod)
            whole = replace(whole, workloads=[*others, own])
        causes = Causes(scope.view, whole, inventory.sources)
        return Fit(dict(+pools), limit and causes.added_to(limit))

    with _displacing_nobody(scope, workload):
        replicas, fixed = before.total(), room(math.inf)
        if grower := rehearsal.grower:
            settle.grower, bounded = grower, all(pool.limits for pool in inventory.growing)
            grown = room(replicas + fixed.more + (_MOST_IF_BOUNDED if bounded else _MOST_OTHERWISE))
            return Headroom(result, label, replicas, fixed, grown, grower.take_gains(PLACEMENT))
    if fixed.limit and isinstance(fixed.limit.problem, Unschedulable):
        result.notes.append(wording.AUTOSCALING)
    return Headroom(result, label, replicas, fixed)
