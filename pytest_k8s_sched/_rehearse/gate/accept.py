"""Findings that a workload's annotation accepts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..._objects import annotations_of, controller_of, suggestion
from ..findings import Finding
from ..input.inventory import Inventory

ACCEPT = "k8s-sched.io/accept"
KINDS = (
    *("pending", "refused", "stuck", "rejected", "cannot-start", "preempted", "missing"),
    *("skew", "matches-nothing", "blocked", "outage", "lost"),
)


def _accepts(taken: Inventory, workload: str) -> list[str]:
    source = taken.sources.get(workload)
    text = (annotations_of(source.data).get(ACCEPT) or "") if source else ""
    return text.replace(",", " ").split()


def accepted(taken: Inventory, finding: Finding) -> Finding:
    if finding.warning or finding.kind not in _accepts(taken, finding.workload):
        return finding
    return replace(finding, warning=True, accepted=True)


def stale(taken: Inventory, told: Iterable[Finding]) -> Iterator[str]:
    """A note for each acceptance that nothing matched."""
    seen = {(finding.workload, finding.kind) for finding in told}
    for workload, source in taken.sources.items():
        if controller_of(source.data):  # a ReplicaSet has a copy of its Deployment's annotations
            continue
        for kind in _accepts(taken, workload):
            if (workload, kind) in seen:
                continue
            hint = suggestion(kind, KINDS) or f". There are {', '.join(KINDS)}"
            why = "these trials no longer find" if kind in KINDS else f"is no kind of finding{hint}"
            yield f"{workload} has {ACCEPT}: {kind}, which {why}"
