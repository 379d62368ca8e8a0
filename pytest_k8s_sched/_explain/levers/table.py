"""How a lever is written: `setting(price, *changes)`, and the like for each other cost."""

from collections.abc import Iterator, Sequence
from functools import partial, singledispatch

from ..filters.base import Filter
from ..proposals import APPEND, Cost, Edit, NewNodes, Proposal

Levers = Iterator[Proposal]
Nodes = Sequence[str]


def _field_name(edit: Edit) -> str:
    """The last name in its path, or "" if it adds or removes a whole object."""
    return next(
        (step for step in reversed(edit.path) if isinstance(step, str) and step != APPEND), ""
    )


def _lever(cost: Cost, price: str, *changes: Edit | NewNodes) -> Proposal:
    """`price` says in a sentence what the owner pays. Without changes, the proposal is empty."""
    if not changes:
        return Proposal()
    edits = tuple(each for each in changes if isinstance(each, Edit))
    nodes = tuple(each for each in changes if isinstance(each, NewNodes))
    lever = cost, bool(nodes), frozenset(map(_field_name, edits))
    return Proposal(cost, edits, nodes, (price,) if price else (), frozenset([lever]))


typo = partial(_lever, Cost.TYPO, "")
setting = partial(_lever, Cost.SETTING)
capacity = partial(_lever, Cost.CAPACITY)
trade_off = partial(_lever, Cost.TRADE_OFF)
last_resort = partial(_lever, Cost.LAST_RESORT)


def by_hand(cost: Cost, advice: str) -> Proposal:
    """Advice that cannot be tried on a twin."""
    return Proposal(cost, remarks=(advice,))


@singledispatch
def against(rule: Filter, nodes: Nodes) -> Levers:
    """What would let the pod pass that filter on some of these nodes. Each class registers its own."""
    yield from ()
