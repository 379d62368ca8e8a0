"""Trying no more pods than could matter."""

from contextlib import suppress

from ..._errors import InputError
from ..._kube import kinds
from ..._model.controllers import replicas_of
from ..._model.labels import ASKED_REPLICAS
from ..._model.pods import node_of
from ..._model.podspec import with_default_requests
from ..._model.resources.quantity import amounts
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, dig
from .inventory import Draft, add_metadata

_MARGIN = 100  # so many pods too many are still tried, and get the usual exact finding


def _room_for(template: Obj, nodes: list[Obj], minor: int) -> int:
    """How many such pods the nodes could hold if they were empty, by their resources alone."""
    needs = {"pods": 1}
    with suppress(InputError):  # the API server will say what is amiss
        needs |= pod_requests(with_default_requests(template), minor)
    # Any other resource may be one that the scheduler ignores, or that devices serve.
    counted = [name for name in ("pods", "cpu", "memory") if needs.get(name, 0) > 0]
    offers = (amounts(dig(node, "status", "allocatable")) for node in nodes)
    return sum(min(offer.get(name, 0) // needs[name] for name in counted) for offer in offers)


def worth_trying(owner: Obj, wanted: int, nodes: list[Obj], minor: int, waiting: int = 0) -> int:
    """That many pods, or if that is far too many, one more than could ever run."""
    if wanted <= waiting + _MARGIN:
        return wanted
    room = _room_for(owner["spec"]["template"], nodes, minor)
    return wanted if wanted <= room + waiting + _MARGIN else room + 1


def bound_replicas(draft: Draft, minor: int) -> None:
    """Shrink each workload to what is worth trying. Its annotation says how many it asked for."""
    nodes = draft.objects(kinds.NODE) + [pool.ceiling() for pool in draft.growing]
    waiting = sum(not node_of(pod) for pod in draft.objects(kinds.POD))
    for obj in draft.everything():
        field = "parallelism" if kinds.JOB.matches(obj) else "replicas"
        is_controller = obj["kind"] in kinds.CONTROLLER_NAMES
        if not is_controller or type(wanted := obj["spec"].get(field)) is not int:
            continue
        if type(completions := obj["spec"].get("completions")) is int:
            wanted = min(wanted, completions)
        if untried := wanted - worth_trying(obj, wanted, nodes, minor, waiting):
            obj["spec"][field] = wanted - untried
            add_metadata(obj, "annotations", {ASKED_REPLICAS: str(replicas_of(obj) + untried)})
