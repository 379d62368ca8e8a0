"""How many more replicas fit: the real controller scales up until something stops it."""

from collections import Counter
from collections.abc import Iterator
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
from ..findings import Finding, label_of
from ..input.inventory import Inventory
from ..input.pools import pool_of
from ..loading.settler import Settler
from ..output import wording
from ..output.findings import unchecked
from ..problems import CannotStart, ControllerStuck, PodsRefused, Rejected, Unschedulable
from ..result import Result
from ..run import Plan, Rehearsal, state_at_rest

_FIRST_STEP = 16
# In this order, because a pod that waits for a node was let in by the quota.
_LIMITS = (Unschedulable, Rejected, CannotStart, PodsRefused, ControllerStuck)


@dataclass(frozen=True)
class Headroom:
    """How many pods a workload ran, how many more each pool took, and what stopped the next."""

    result: Result  # of the rehearsal before it grew
    workload: str
    replicas: int
    pools: dict[str, int]
    limit: Finding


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


def _grow(scope: Scope, workload: WorkloadState) -> tuple[ClusterState, Finding]:
    settle, step, start = Settler(scope, carry_on=False), _FIRST_STEP, len(workload.active)
    while not (limit := _limit(state := state_at_rest(scope, [workload]))):
        if workload.active:
            step = min(step, _at_most(state, workload.active[-1]) + 1)
        if len(workload.active) - start > 10 * _FIRST_STEP:
            scope.settings.say(f"{len(workload.active) - start} more fit so far")
        scope.view.barrier()
        size = {"spec": {"replicas": replicas_of(workload.owner) + step}}
        owner = scope.write.patch(workload.owner, size)
        settle(f"{label_of(owner)} to grow", [owner])
        (workload,) = settle.workloads([owner])
        step *= 2
    return state, limit


def headroom(rehearsal: Rehearsal, inventory: Inventory, plan: Plan, label: str) -> Headroom:
    """Load the twin, and scale that workload up until something stops it."""
    scope, result = rehearsal.scope, rehearsal.run(inventory, plan)
    if result.timed_out:
        raise WaitTimeout(f"The twin did not settle: {some(unchecked(result).values())}")
    workloads = scope.view.own_workloads()
    if not (workload := next((w for w in workloads if label_of(w.owner) == label), None)):
        why = (each.message for each in result.reported if each.workload == label)
        raise InputError(f"{label} {next(why, 'does not stay on the twin')}")
    before = Counter(map(node_of, running(workload)))
    with _displacing_nobody(scope, workload):
        state, limit = _grow(scope, workload)
        whole = replace(state, workloads=scope.view.own_workloads())
        limit = Causes(scope.view, whole, inventory.sources).added_to(limit)
    added = Counter(map(node_of, running(state.workloads[0]))) - before
    pools: Counter[str] = Counter()
    for name, node in state.nodes.items():
        pools[pool_of(node)] += added[name]
    if isinstance(limit.problem, Unschedulable):
        result.notes.append(wording.AUTOSCALING)
    return Headroom(result, label, before.total(), dict(+pools), limit)
