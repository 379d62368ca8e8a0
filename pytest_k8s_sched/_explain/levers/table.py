"""The form of the table: faults, and the levers that bear on each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from ..filters.base import Filter
from ..proposals import Cost, Edit, NewNodes, Proposal, ranked

P = ParamSpec("P")
F = TypeVar("F", bound=Filter)
Changes = Iterator[Edit | NewNodes | str]  # text is advice, for what cannot be tried
Nodes = Sequence[str]


class Fault(Generic[P]):
    """One section of the table: something that can be wrong, which the arguments `P` describe."""

    def __init__(self) -> None:
        self._levers: list[tuple[Cost, str, Callable[P, Changes]]] = []

    def lever(
        self, cost: Cost, price: str = ""
    ) -> Callable[[Callable[P, Changes]], Callable[P, Changes]]:
        """Enter a function that yields the changes of one proposal, or none if it cannot help.

        `price` says in a sentence what the owner pays. At one cost, earlier entries come first.
        """

        def enter(changes: Callable[P, Changes]) -> Callable[P, Changes]:
            self._levers.append((cost, price, changes))
            return changes

        return enter

    def proposals(self, *args: P.args, **kwargs: P.kwargs) -> list[Proposal]:
        """What each lever makes of this case of the fault, the cheapest first."""
        return ranked(
            _proposal(cost, price, changes.__name__, found)
            for cost, price, changes in self._levers
            if (found := list(changes(*args, **kwargs)))
        )


def _proposal(cost: Cost, price: str, name: str, found: Iterable[object]) -> Proposal:
    return Proposal(
        cost,
        tuple(each for each in found if isinstance(each, Edit)),
        tuple(each for each in found if isinstance(each, NewNodes)),
        tuple(each for each in (price, *found) if each and isinstance(each, str)),
        frozenset([name]),
    )


_FILTERS: dict[type[Filter], Fault[Any]] = {}


def rejected_by(kind: type[F]) -> Fault[[F, Nodes]]:
    """The section for a filter of the scheduler. Its levers get the nodes that they should open."""
    return _FILTERS.setdefault(kind, Fault())


def against(rule: Filter, nodes: Nodes) -> list[Proposal]:
    """The proposals that would let the pod pass that filter on some of these nodes."""
    return rejected_by(type(rule)).proposals(rule, nodes)
