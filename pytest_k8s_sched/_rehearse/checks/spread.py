"""Whether a workload's own topology spread constraints hold, and have any effect."""

from collections.abc import Iterator

from ..._model.controllers import WorkloadState
from ..._model.pods import newest
from ..._model.podspec import constraints_of
from ..._model.spread import Spread, selected, usable_counts
from ..._model.state import ClusterState
from ..._objects import namespace_of
from ..findings import Finding, label_of
from ..problems import IdleSelector, Skew, UnknownTopologyKey


def check_spread(state: ClusterState, workload: WorkloadState) -> Iterator[Finding]:
    """A finding for each constraint of its newest pod that is violated or idle."""
    if not (pods := workload.active):
        return
    pod, name = newest(pods), label_of(workload.owner)
    for index, constraint in enumerate(constraints_of(pod)):
        neighbours = state.selected(namespace_of(pod), constraint.get("labelSelector"))
        counts = usable_counts(constraint, pod, neighbours, state.nodes.values())
        spread = Spread(dict(sorted(counts.items())))
        if not selected(constraint, pod, neighbours):
            yield Finding(IdleSelector(pod, index), name)
        elif not counts and not state.domains(constraint["topologyKey"], state.nodes):
            yield Finding(UnknownTopologyKey(pod, index), name)
        elif (excess := spread.skew - constraint["maxSkew"]) > 0:
            yield Finding(Skew(pod, index, spread, pods=excess), name)
