"""The scheduler's own scores, from its log."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .._model.messages import SCORE_LINE

EXTENDERS = "extenders"  # what a node's final score has beyond its plugins' scores
LOAD_PLUGINS = (
    "NodeResourcesFit",
    "NodeResourcesBalancedAllocation",
    "NodeResourcesLeastAllocated",
)


@dataclass
class Scoring:
    """The scores in one scheduling cycle of one pod. It is false if there are none."""

    plugins: dict[str, dict[str, int]] = field(default_factory=dict)  # node, plugin, score
    finals: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.plugins)

    def total(self, node: str) -> int:
        """The sum of the node's scores."""
        return sum(self.plugins[node].values())

    def ranking(self, winner: str | None) -> list[str]:
        """The node that got the pod, and then the others from the best down."""
        return sorted(self.plugins, key=lambda node: (node != winner, -self.total(node), node))

    def best_of(self, nodes: Iterable[str]) -> str | None:
        """Which of these nodes scored highest, if any was scored."""
        return max((node for node in nodes if node in self.plugins), key=self.total, default=None)

    def lead(self, winner: str, loser: str) -> dict[str, int]:
        """By how much each plugin preferred the winner, the largest lead first."""
        theirs = self.plugins[loser]
        leads = ((name, own - theirs.get(name, 0)) for name, own in self.plugins[winner].items())
        return dict(sorted(leads, key=lambda each: -each[1]))


def parse(lines: Iterable[str]) -> dict[str, Scoring]:
    """The last cycle of each pod, by namespace/name."""
    scorings: dict[str, Scoring] = {}
    for line in lines:
        if "score=" not in line or not (match := SCORE_LINE.search(line)):
            continue
        pod, plugin, node, score = match.group("pod", "plugin", "node", "score")
        scoring = scorings.setdefault(pod, Scoring())
        if not plugin:
            scoring.finals[node] = int(score)
            continue
        if scoring.finals:  # final scores end a cycle
            scoring = scorings[pod] = Scoring()
        scoring.plugins.setdefault(node, {})[plugin] = int(score)
    for scoring in scorings.values():
        added = {n: s - sum(scoring.plugins.get(n, {}).values()) for n, s in scoring.finals.items()}
        if any(added.values()):
            for node, rest in added.items():
                scoring.plugins.setdefault(node, {})[EXTENDERS] = rest
    return scorings
