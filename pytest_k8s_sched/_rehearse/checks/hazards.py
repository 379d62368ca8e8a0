"""What may go wrong wherever the pods happened to land. These are warnings."""

from collections.abc import Iterator

from ..._explain.filters.binding import reaches
from ..._explain.filters.taints import near_misses
from ..._explain.subject import Subject
from ..._model.controllers import WorkloadState, replicas_of, scaled
from ..._model.feasibility import CORDON, feasible_nodes, tolerations_for
from ..._model.podspec import claims_of, node_terms, required_terms, template_of
from ..._model.state import ClusterState
from ..._objects import Obj, dig, namespace_of
from ..findings import Finding, label_of
from ..problems import DaemonKeptOff, OtherPlatform, Problem, ToleratesCordon, VolumeMayStay
from .readiness import can_move

_USUAL = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}


def _platforms(state: ClusterState, pod: Obj, key: str) -> Iterator[Problem]:
    rules = (rule for term in node_terms(pod) for rule in term.get("matchExpressions") or ())
    named = {*(pod["spec"].get("nodeSelector") or ()), *(rule["key"] for rule in rules)}
    if named.isdisjoint({key, f"beta.{key}"}):
        values = state.domains(key, feasible_nodes([pod], state.nodes.values()))
        own = (key.endswith("os") and dig(pod, "spec", "os", "name")) or _USUAL[key]
        if own in values and len(values) > 1:
            yield OtherPlatform(key, own, [value for value in values if value != own])


def tolerates_cordon(workload: WorkloadState) -> bool:
    """Whether the scheduler may put a replacement on the node that is being drained."""
    template = template_of(workload.owner)
    if not template or workload.owner["kind"] == "Pod" or template["spec"].get("nodeName"):
        return False
    return bool(tolerations_for(template, CORDON)) and can_move(workload)


def _hazards(state: ClusterState, workload: WorkloadState, mixed: list[str]) -> Iterator[Problem]:
    template, kind = template_of(workload.owner), workload.owner["kind"]
    if not template or not workload.active or template["spec"].get("nodeName"):
        return
    if kind == "DaemonSet":
        if rules := near_misses(Subject.of_template(state, workload)):
            yield DaemonKeptOff(sorted(set().union(*rules.values())))
    elif tolerates_cordon(workload):
        yield ToleratesCordon()
    for key in mixed:  # a RuntimeClass adds its selector to the pod, and a DaemonSet its pin
        yield from _platforms(state, template if kind == "DaemonSet" else workload.active[0], key)


def check_hazards(state: ClusterState) -> Iterator[Finding]:
    """A warning for each hazard of each workload."""
    mixed = [key for key in _USUAL if len(state.domains(key, state.nodes)) > 1]
    for workload in state.workloads:
        for problem in _hazards(state, workload, mixed):
            yield Finding(problem, label_of(workload.owner), warning=True)


def check_handover(state: ClusterState, workload: WorkloadState) -> Iterator[Finding]:
    """A warning if its rollout got through only because the new pod landed beside the old one."""
    owner, template = workload.owner, template_of(workload.owner)
    limit = dig(owner, "spec", "strategy", "rollingUpdate", "maxUnavailable")
    if not template or limit is None or not workload.is_fully_available:
        return
    if scaled(limit, replicas_of(owner), up=False) or required_terms(template, "podAffinity"):
        return
    for name in claims_of(template):
        spec = dig(state.named("PersistentVolumeClaim", namespace_of(owner)), name, "spec") or {}
        volume = state.named("PersistentVolume").get(spec.get("volumeName", ""), {})
        if spec.get("accessModes") == ["ReadWriteOnce"] and volume:
            reached = (node for node in state.nodes.values() if reaches(volume, node))
            if len(feasible_nodes([template], reached)) > 1:
                yield Finding(VolumeMayStay(name), label_of(owner), warning=True)
                return
