"""Pods that only take up room. They bypass the scheduler, so they work whichever is under test."""

from collections.abc import Collection

from .._errors import SchedError
from .._kube.kinds import POD
from .._kube.transport import PATIENCE
from .._model import builder
from .._model.nodes import is_open
from .._model.pods import describe, is_finished, is_ready
from .._model.resources import balance
from .._model.resources.balance import RESOURCES, Filler
from .._model.resources.requests import Usage, usage
from .._objects import Obj, name_of, some, suffix
from .._session.scope import Scope
from .._sync.consequences import await_consequences
from .._sync.settling import first_of
from .real_workers import is_in_service

_TOLERANCE = 0.011


def usage_of(scope: Scope, names: Collection[str]) -> dict[str, Usage]:
    """What is requested of these nodes, once the test's pods have come to rest."""
    view = scope.view
    await_consequences(view)
    view.sync(everything=True)
    return usage((node for node in view.nodes() if name_of(node) in names), view.pods(), view.minor)


def fill(scope: Scope, purpose: str, fillers: dict[str, Filler]) -> list[Obj]:
    """Start one pod with these requests on each of the nodes."""
    view, helpers = scope.view, scope.view.helpers

    def create(node: str) -> Obj:
        containers = [
            {"name": f"c{index}", "resources": {"requests": requests}}
            for index, requests in enumerate(fillers[node])
        ]
        bound = {"node_name": node, "tolerations": builder.TOLERATE_ALL}
        template = builder.template(purpose, {"containers": containers, **bound}, scope.settings)
        return scope.write.create(builder.pod(helpers, f"{purpose}-{suffix(8)}", template))

    created = scope.api.each(create, fillers)
    starting = set(map(name_of, created))

    def late() -> str | None:
        pods = {name: view.cache[POD].get(name, helpers) for name in starting}
        for name, pod in pods.items():
            if not pod or is_finished(pod):
                fate = describe(pod) if pod else f"{name} was deleted"
                raise SchedError(f"A {purpose} pod did not start: {fate}")
            if is_ready(pod):
                starting.remove(name)
        return first_of(describe(pod) for name, pod in pods.items() if pod and name in starting)

    view.expect(f"the {purpose} pods", late, 2 * PATIENCE + len(fillers) / 20)
    return created


def level(scope: Scope, names: Collection[str], ratio: float) -> None:
    """Fill the nodes until they are equally used, and at least to `ratio`."""
    used = usage_of(scope, names)
    # A tainted node serves the pods that tolerate it, but must not hold up the others.
    usable = {
        name: used[name]
        for node in scope.view.nodes()
        if (name := name_of(node)) in used and is_in_service(node)
        if is_open(node) or not balance.is_full(used[name])
    }
    if not (fillers := balance.plan(usable, ratio)):
        return
    fill(scope, "balancing", fillers)
    after = usage_of(scope, usable)
    top = max(each.fraction(resource) for each in after.values() for resource in RESOURCES)
    scope.view.history.note("change", f"balanced {len(usable)} nodes at {top:.0%}")
    if uneven := [
        f"{name} is at {each.fraction(resource):.0%} {resource}"
        for name, each in after.items()
        for resource in RESOURCES
        if top - each.fraction(resource) > _TOLERANCE
    ]:
        raise SchedError(
            f"The nodes cannot be balanced: the fullest is at {top:.0%}, and {some(uneven)}. "
            "Pods came or went meanwhile, or admission changed the balancing pods."
        )
