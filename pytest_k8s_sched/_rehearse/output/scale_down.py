"""Which nodes cluster-autoscaler gives back, and why it keeps the others: as JSON and as text."""

from collections.abc import Iterator

from ..._objects import Obj, grouped, plural, some
from ...autoscaler._log import KeepReason
from ..problems import KeepsNode
from ..result import Result, Shrinking
from . import wording

_MAX_NAMES = 10


def _reasons(result: Result, shrinking: Shrinking, *, brief: bool) -> dict[str, str]:
    """For each node that stays, why. A node that pods hold names all of them."""
    holders: dict[str, dict[str, list[str]]] = {}  # the workloads, by node and by what holds it
    for each in result.reported:
        if isinstance(problem := each.problem, KeepsNode):
            for name in problem.nodes:
                hold = wording.HOLDS[problem.reason]
                holders.setdefault(name, {}).setdefault(hold, []).append(each.workload)
    reasons = dict.fromkeys(shrinking.unmanaged, "its pool has no min or max")
    for name, kept in shrinking.kept.items():
        if name in holders:
            holds = (f"by {hold}: {some(names, 3)}" for hold, names in holders[name].items())
            reasons[name] = f"a pod holds it {'; and '.join(holds)}"
        elif brief and kept.reason is KeepReason.BUSY:  # one line for all, whatever their figures
            reasons[name] = "its pods request more than half of it"
        else:
            reasons[name] = kept.text
    return dict(sorted(reasons.items()))


def scale_down_json(result: Result) -> Obj | None:
    """The nodes that are removed, and the reason for each that is kept."""
    if not (shrinking := result.shrinking):
        return None
    return {"removed": shrinking.removed, "kept": _reasons(result, shrinking, brief=False)}


def scale_down_lines(result: Result, *, verbose: bool = False) -> Iterator[str]:
    """A line for the nodes that are removed, and one for each reason to keep some."""
    if not (shrinking := result.shrinking):
        return
    if removed := shrinking.removed:
        nodes = f"{plural(len(removed), 'node')}: {some(removed, _MAX_NAMES)}"
        yield f"cluster-autoscaler gives back {nodes}."
    else:
        yield "cluster-autoscaler gives back no node."
    reasons = _reasons(result, shrinking, brief=not verbose)
    for reason, names in grouped(reasons, reasons.__getitem__).items():
        which = names[0] if len(names) == 1 else f"each of {some(names, _MAX_NAMES)}"
        yield f"It keeps {which}, because {reason}."
