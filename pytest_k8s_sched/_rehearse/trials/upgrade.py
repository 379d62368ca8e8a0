"""The order of a node upgrade: pool by pool, and each node drained before it goes."""

from collections.abc import Sequence

from ..._model.labels import is_control_plane
from ..._objects import Obj, holds, name_of
from ..findings import Finding, Trial
from ..input.pools import pool_of
from ..loading.settler import Settler
from .fleet import Fleet

UPGRADED = Trial("upgrade", "every node")


class Upgrade:
    """Each step is a trial of its own, which starts where the last one ended."""

    def __init__(self, fleet: Fleet, nodes: Sequence[Obj], surge: int) -> None:
        self._fleet, self.surge = fleet, surge
        workers = (node for node in nodes if holds(node, "Ready") and not is_control_plane(node))
        self._pools = {name_of(node): pool_of(node) for node in sorted(workers, key=pool_of)}
        self.left_out = [name for name in map(name_of, nodes) if name not in self._pools]
        self.steps = [*(Trial("upgrade", name) for name in self._pools), UPGRADED]
        self.reset()

    def reset(self) -> None:
        self._drained: str | None = None
        self._succeeded: set[str] = set()
        self._told: dict[tuple[object, ...], int] = {}

    def advance(self, step: Trial, settle: Settler) -> None:
        """Replace the node of the last step, even if it was blocked: later ones may be, too."""
        due = []
        if self._drained:
            self._fleet.remove([self._drained])
            due.append(self._drained)
        self._drained = None if step == UPGRADED else step.target
        if self._drained:
            mates = [name for name, pool in self._pools.items() if pool == self._pools[step.target]]
            due += mates[mates.index(step.target) :][: self.surge]
        for name in due:
            if name not in self._succeeded:
                self._succeeded.add(name)
                self._fleet.add_successor(name)
        settle("the new nodes to fill")

    def fresh(self, found: list[Finding]) -> list[Finding]:
        """Without what an earlier step has shown as badly, unless it outlasts the upgrade."""
        if not self._drained:
            return found
        kept = [f for f in found if f.pods > self._told.get((f.key, f.warning), -1)]
        self._told |= {(finding.key, finding.warning): finding.pods for finding in kept}
        return kept
