"""Where a search for a pool's size starts. Arithmetic, which decides nothing."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ..._kube import kinds
from ..._model.controllers import replicas_of
from ..._model.feasibility import exclusion
from ..._model.labels import HOSTNAME, selects, zone_of
from ..._model.pods import is_active, is_tied_to_node
from ..._model.podspec import required_terms, template_of, with_default_requests
from ..._model.resources.quantity import amounts
from ..._model.resources.requests import pod_requests
from ..._objects import Obj, controller_of, dig, grouped, labels_of
from ..input.inventory import Inventory, owner_key
from ..trials.base import Trial

_ANY_VERSION = 0


def _pod_counts(inventory: Inventory, hpa: str) -> Iterator[tuple[Obj, int | None]]:
    """Each kind of pod with its number, or None for one on each node."""
    for key, document in {**inventory.existing, **inventory.manifests}.items():
        obj = document.data
        if kinds.POD.matches(obj):
            owner = owner_key(obj)
            if is_active(obj) and not is_tied_to_node(obj) and not (owner and inventory.has(owner)):
                yield obj, 1
        elif kinds.makes_pods(obj) and not controller_of(obj) and (pod := template_of(obj)):
            most = inventory.ranges[key][1] if hpa == "max" and key in inventory.ranges else 0
            yield pod, None if kinds.DAEMON_SET.matches(obj) else most or replicas_of(obj)


def _needs(pod: Obj) -> Counter[str]:
    return Counter(pod_requests(with_default_requests(pod), _ANY_VERSION) | {"pods": 1})


def _is_solitary(pod: Obj) -> bool:
    return any(
        term.get("topologyKey") == HOSTNAME and selects(term.get("labelSelector"), labels_of(pod))
        for term in required_terms(pod, "podAntiAffinity")
    )


def _likeness(node: Obj) -> str:
    """Equal for nodes that differ only in their names."""
    labels = labels_of(node) | {HOSTNAME: ""}
    return repr((labels, node.get("spec"), dig(node, "status", "allocatable")))


def estimate(
    inventory: Inventory,
    own: Sequence[Obj],
    others: Sequence[Obj],
    hpa: str,
    trials: Sequence[Trial],
) -> int:
    """A first guess at the size of a pool. `own` are samples of the pool's nodes, one for each of its zones."""
    counts = list(_pod_counts(inventory, hpa))

    def room(node: Obj) -> Counter[str]:
        free = Counter(amounts(dig(node, "status", "allocatable")))
        for pod, count in counts:
            if count is None and not exclusion(node, pod):
                free -= _needs(pod)
        return free

    alike = grouped(others, _likeness)  # the first node of a group stands for all
    bound: Counter[str] = Counter()  # of the pods that can go nowhere else
    shared: Counter[str] = Counter()  # of all pods that may use the pool
    helpful: set[str] = set()  # the groups of other nodes that can take some of them
    fewest = 0.0
    for pod, count in counts:
        if not count or all(exclusion(node, pod) for node in own):
            continue
        homes = [key for key, nodes in alike.items() if not exclusion(nodes[0], pod)]
        helpful.update(homes)
        needs = Counter({name: value * count for name, value in _needs(pod).items()})
        shared += needs
        bound += Counter() if homes else needs
        if _is_solitary(pod):
            fewest = max(fewest, count - sum(len(alike[key]) for key in homes))
    for key in helpful:
        shared -= Counter({n: value * len(alike[key]) for n, value in room(alike[key][0]).items()})
    each = room(own[0])
    fewest = max([fewest, *(n / each[name] for name, n in (shared | bound).items() if each[name])])
    zones = len({zone_of(node) for node in own})
    full = math.ceil(fewest)
    return full and max([full, *(trial.nodes_needed(full, zones) for trial in trials)])
