"""One time limit for a whole call, which every wait and request inside it heeds."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from .._errors import WaitTimeout

# Even `timeout=0` gets a true answer, and that takes a few round trips.
ROUND_TRIPS = 2.0
_OVERRUN = 0.5


@dataclass(frozen=True)
class Limit:
    """The time allowed for a goal, counted from the limit's creation."""

    goal: str
    seconds: float
    start: float = field(default_factory=time.monotonic)

    def left(self) -> float:
        """The seconds until it ends, which are negative afterwards."""
        return self.start + self.seconds - time.monotonic()

    def left_for_us(self) -> float:
        """The time in which our own requests and probes may still end."""
        return self.left() + max(_OVERRUN, ROUND_TRIPS - self.seconds)

    def exceeded(self, seen: object) -> WaitTimeout:
        """The error to raise when it has ended, with what was last seen."""
        return WaitTimeout(
            f"Waited {round(self.seconds, 1):g} s for {self.goal}. Last seen: {seen}"
        )


NONE = Limit("", math.inf)
_CURRENT = ContextVar("limit", default=NONE)


def current() -> Limit:
    """The limit of the call that is under way."""
    return _CURRENT.get()


@contextmanager
def under(limit: Limit) -> Iterator[Limit]:
    """Make that the current limit for the length of the block."""
    token = _CURRENT.set(limit)
    try:
        yield limit
    finally:
        _CURRENT.reset(token)
