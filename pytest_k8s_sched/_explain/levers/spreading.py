"""Levers for pods that run, and are too much in one place."""

import math
from itertools import count

from ..._model.labels import TEMPLATE_HASH, ZONE
from ..._model.podspec import constraints_of
from ..conflicts import Analysis
from ..filters.node_affinity import NodeLabel
from ..proposals import Cost, NewNodes
from ..subject import Subject
from .advice import REBALANCE
from .nodes import NODES
from .pdb import COPIES
from .placement import CONSTRAINTS, EACH_REVISION, hard_spread, without_label
from .table import Levers, by_hand, capacity, setting, trade_off, typo

WAITS = "A pod stays Pending rather than upset the spread."
ONE_VOLUME = by_hand(
    Cost.TRADE_OFF,
    "Give each pod its own PVC, as a StatefulSet does, or use storage that spans zones.",
)


def uneven(subject: Subject, key: str) -> Levers:
    """No hard rule spreads the pods over the domains of that topology key."""
    yield setting(WAITS, *hard_spread(subject, key))


def drifted(subject: Subject, index: int) -> Levers:
    """The pods no longer meet the hard constraint at that index."""
    constraint = constraints_of(subject.pod)[index]
    if len(subject.workload.sets) > 1 and not constraint.get("matchLabelKeys"):
        edit = subject.edit(CONSTRAINTS, index, "matchLabelKeys", to=[TEMPLATE_HASH])
        yield setting(EACH_REVISION, edit)
    yield by_hand(Cost.SETTING, REBALANCE)


def too_few(subject: Subject, needed: int) -> Levers:
    """The workload needs that many replicas."""
    if (now := subject.replicas) is None or now >= needed:
        return
    more = subject.set("replicas", to=needed)
    if not subject.has_state or needed == 1:
        yield capacity(COPIES, more)
    elif now > 1 and subject.ref.kind == "StatefulSet":
        yield trade_off("The new pods start empty, and the program must take them in.", more)


def few_domains(subject: Subject, key: str, found: Analysis, needed: int) -> Levers:
    """Even the best spread over that key leaves fewer than `needed` pods when a domain is lost."""
    state, now, spread = subject.state, subject.replicas or 1, hard_spread(subject, key)
    used = state.domains(key, found.candidates)
    pins = [each for each in found.static if isinstance(each, NodeLabel) and each.key == key]
    if len(used) > 1 and subject.replicas and not subject.has_state:
        size = next(n for n in count(now) if n - math.ceil(n / len(used)) >= (needed or n / 2))
        if size > now:
            yield capacity(f"{COPIES} {WAITS}", subject.set("replicas", to=size), *spread)
    if 0 < len(used) < now and not pins:
        zone = min(set(state.domains(ZONE, state.nodes)) - set(used), default="another-zone")
        new = NewNodes(
            state.nodes[found.candidates[0]], 1, labels={ZONE: zone} if key == ZONE else {}
        )
        yield capacity(f"{NODES} {WAITS}", new, *spread)
    if unpinned := [without_label(each) for each in pins if each.own]:
        price = f"The pods are no longer kept to the nodes that they name. {WAITS}"
        yield trade_off(price, *unpinned, *spread)


def one_sort(subject: Subject, selector: str) -> Levers:
    """All the pods ran on the nodes of that label selector."""
    key = selector.partition("=")[0].partition(" ")[0]
    if subject.state.domains(key, subject.state.nodes):
        yield from uneven(subject, key)
    else:
        advice = f"Give the other nodes the label {key} with another value, and spread over that."
        yield by_hand(Cost.SETTING, advice)


def misspelt(subject: Subject, index: int, field: str, meant: object) -> Levers:
    """That field of the constraint at that index matches nothing."""
    yield typo(subject.edit(CONSTRAINTS, index, field, to=meant))
