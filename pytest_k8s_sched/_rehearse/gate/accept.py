"""Findings that a workload's annotation accepts."""

from collections.abc import Iterable, Iterator, Mapping

from ..._documents.sources import Document
from ..._objects import Obj, annotations_of, controller_of
from ..findings import Finding

ACCEPT = "k8s-sched.io/accept"
KINDS = (
    *("pending", "refused", "stuck", "rejected", "cannot-start", "preempted", "missing"),
    *("skew", "matches-nothing", "blocked", "outage", "degraded", "lost", "job-failed"),
)


def accepts(obj: Obj) -> list[str]:
    """The kinds of finding that the object's annotation names."""
    return (annotations_of(obj).get(ACCEPT) or "").replace(",", " ").split()


def unmatched(
    sources: Mapping[str, Document], reported: Iterable[Finding]
) -> Iterator[tuple[str, str]]:
    """The workload and the kind of each acceptance that nothing matched."""
    seen = {(finding.workload, finding.kind) for finding in reported}
    for workload, source in sources.items():
        # A ReplicaSet has a copy of its Deployment's annotations.
        if not controller_of(source.data):
            yield from ((workload, k) for k in accepts(source.data) if (workload, k) not in seen)
