"""The disruptions that a rehearsal can try, one class for each, and the flags that choose them."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..._errors import InputError
from .base import Trial
from .draining import DrainNode, RemoveNodes, Upgrade
from .losing import LoseNodes, LoseZone
from .restart import Restart
from .scale_down import ScaleDown


@dataclass(frozen=True)
class Flags:
    """The choice of trials, as the command line and `twin.check()` spell it."""

    lose_zones: bool = False
    drain_nodes: bool = False
    restart: bool = False
    scale_down: bool = False
    upgrade: bool = False
    surge: int | None = None
    lose: str | Sequence[str] | None = None
    remove_nodes: str | Sequence[object] | None = None

    def trials(self) -> list[Trial]:
        """The trials, in the order in which they run."""
        if self.surge is not None and not self.upgrade:
            raise InputError("--surge has a meaning only with --upgrade")
        if self.surge is not None and (type(self.surge) is not int or self.surge < 0):
            raise InputError(f"--surge takes a number of nodes, 0 or more, not {self.surge!r}")
        found: list[Trial] = [LoseZone()] if self.lose_zones else []
        found += map(LoseNodes, [self.lose] if isinstance(self.lose, str) else self.lose or ())
        if self.drain_nodes:
            found.append(DrainNode())
        if (given := self.remove_nodes) is not None:
            texts = [given] if isinstance(given, str) else [getattr(n, "name", n) for n in given]
            names = " ".join(map(str, texts)).replace(",", " ").split()
            found.append(RemoveNodes(",".join(dict.fromkeys(names))))
        if self.scale_down:
            found.append(ScaleDown())
        if self.upgrade:
            found.append(Upgrade(surge=self.surge or 0))
        if self.restart:
            found.append(Restart())
        return found
