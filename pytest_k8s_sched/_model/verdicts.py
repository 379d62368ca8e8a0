"""The scheduler's verdict on a pod, as far as it is about the workers."""

import re
from collections.abc import Sequence

from .._objects import Obj
from .feasibility import is_cordoned, mismatch, repels, taints_of
from .labels import is_control_plane
from .pods import brief

_PART = re.compile(r"(\d+) node\(s\) (?:[^,.{]|\{[^}]*\})*")
_BY_NAME = "didn't satisfy plugin(s)"  # the pod names its nodes, and no other was looked at


def _complaint(node: Obj, pod: Obj) -> str | None:
    """A part of what the first filters say of the node."""
    if repelled := repels(node, pod):
        return "were unschedulable" if is_cordoned(node) and repelled == "cordoned" else "taint"
    return "node affinity/selector" if mismatch(node, pod) else None


def about_workers(verdict: str, pod: Obj, nodes: Sequence[Obj]) -> str:
    """Without the reasons that only control-plane nodes gave, unless the pod is meant for those."""
    closed = [node for node in nodes if is_control_plane(node) and taints_of(node)]
    wanted = [node for node in nodes if not mismatch(node, pod)]
    if _BY_NAME in verdict or (wanted and all(node in closed for node in wanted)):
        return verdict
    complaints = [(_complaint(node, pod), node) for node in closed]

    def kept(part: re.Match[str]) -> str:
        named = re.search(r"\{([^:}]*)", part[0])  # older schedulers count each taint apart
        theirs = sum(
            bool(words and words in part[0])
            and (not named or named[1] in (taint["key"] for taint in taints_of(node)))
            for words, node in complaints
        )
        return part[0] if int(part[1]) > theirs else ""

    head, filters, rest = verdict.partition(brief(verdict) or verdict)
    return head + re.sub(r"(?<=: ), |, (?=[,.])", "", _PART.sub(kept, filters)) + rest
