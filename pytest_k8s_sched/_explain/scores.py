"""The scheduler's own scores, from its log."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .._model.messages import SCORE_LINE

EXTENDERS = "extenders"  # what a node's final score has beyond its plugins' scores


@dataclass
class Scoring:
    """One scheduling cycle of one pod."""

    plugins: dict[str, dict[str, int]] = field(default_factory=dict)  # node, plugin, score
    finals: dict[str, int] = field(default_factory=dict)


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
