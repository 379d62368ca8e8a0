"""The cause of each type of problem, with proposals for its cure, while the twin still shows it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._documents.sources import Document
from ..._explain.causes import hazards, kubelet, spread
from ..._explain.causes.availability import why_drains_outrun, why_rollout_takes, why_together
from ..._explain.causes.loop import why_loops
from ..._explain.causes.pdb import why_idle
from ..._explain.causes.preemption import why_preempted
from ..._explain.causes.refusals import why_refused
from ..._explain.causes.rollout import why_job_failed, why_unready_blocks
from ..._explain.causes.scale_down import why_comes_back, why_keeps_node
from ..._explain.causes.workload import guarded, why_blocked, why_not_created, why_waiting
from ..._explain.diagnosis import diagnose
from ..._explain.evidence import Evidence
from ..._explain.levers import admission, disruptions, nodes, spreading, startup, updates
from ..._explain.live import Prober, preempted_by
from ..._explain.proposals import Cause, Edit, Path, Ref, ranked
from ..._explain.subject import Subject
from ..._model.controllers import WorkloadState
from ..._model.labels import ZONE
from ..._model.pods import workload_of
from ..._model.podspec import template_of
from ..._model.state import ClusterState
from ..._objects import Obj, namespace_of, uid_of
from ..._sync.view import View
from .. import problems as p
from ..findings import Finding, label_of
from ..growth.causes import with_growth
from ..input.finished_runs import is_finished_run

_MAX_LOOPS = 3  # workloads that are explained


def _references(data: Any, name: str, path: Path = ()) -> Iterator[Path]:
    """The fields that refer to something of that name."""
    if isinstance(data, dict | list):
        for step, value in data.items() if isinstance(data, dict) else enumerate(data):
            if value == name and str(step).endswith("Name"):
                yield (*path, step)
            yield from _references(value, name, (*path, step))


class Causes:
    """Works out the causes of the findings in one state of the twin."""

    def __init__(
        self,
        view: View,
        state: ClusterState,
        sources: Mapping[str, Document],
        *,
        probing: bool = True,
    ) -> None:
        self._view, self._state, self._sources = view, state, sources
        self._prober = Prober(view, probing=probing)

    def added_to(self, finding: Finding) -> Finding:
        """The finding with its own cause."""
        why = guarded(self._cause_of, finding)
        if finding.trial.kind == "upgrade" and any(each.nodes for each in why.proposals):
            why += Cause([], [nodes.SURGE])
        return replace(finding, why=why)

    @cached_property
    def _workloads(self) -> dict[str, WorkloadState]:
        return {label_of(w.owner): w for w in self._state.workloads if not is_finished_run(w.owner)}

    @cached_property
    def _preemptors(self) -> dict[str, Obj | None]:
        return {uid_of(pod): by for victims, by in preempted_by(self._view) for pod in victims}

    def _workload(self, label: str) -> WorkloadState | None:
        """The workload on the twin, or else as the input has it."""
        source = self._sources.get(label)
        if label in self._workloads or not source or not template_of(source.data):
            return self._workloads.get(label)
        ref = Ref.of_label(label)
        metadata = {"name": ref.name, "namespace": ref.namespace, "uid": ""}
        return WorkloadState(source.data | {"metadata": source.data["metadata"] | metadata})

    def _missing(self, problem: p.Missing, label: str) -> Cause:
        if not problem.name or problem.what == "Namespace":
            return Cause()
        corrections = [
            Edit(Ref.of_label(each), path, problem.nearest)
            for each in (label, *problem.others)
            if each in self._sources and problem.nearest
            for path in _references(self._sources[each].data, problem.name)
        ]
        return Cause([], ranked(admission.no_such_name(problem.what, problem.name, corrections)))

    def _loop(self, problem: p.PolicyLoop) -> Cause:
        evidence, cause = Evidence(self._view, rehearsed=True), Cause()
        pods = {f"{namespace_of(pod)}/{workload_of(pod)}": pod for pod in self._state.placed}
        for name in [each for each in problem.workloads if each in pods][:_MAX_LOOPS]:
            subject = Subject.of(self._state, pods[name])
            cause += why_loops(evidence, subject, problem.evicted[name], problem.policy)
        return cause

    def _preempted(self, workload: WorkloadState, victims: Sequence[Obj]) -> Cause:
        last = self._preemptors.get(uid_of(victims[-1]))
        own = [pod for pod in victims if self._preemptors.get(uid_of(pod)) is last]
        return why_preempted(Subject(self._state, workload, own[0]), own, last)

    def _too_few(self, subject: Subject, problem: p.TooFewReady) -> Cause:
        needed, blames = problem.needed, problem.by if problem.key else problem.place or problem.by
        match problem.by:
            case "place":
                cause = why_together(subject, problem.key, problem.place, problem.pods, needed)
            case "drains":
                cause = why_drains_outrun(subject, needed)
            case "rollout":
                cause = why_rollout_takes(subject, needed)
            case "preemption":
                cause = self._preempted(subject.workload, problem.victims)
            case "replicas":
                cause = Cause([], ranked(spreading.too_few(subject, needed)))
        return replace(cause, blames=frozenset([blames]))

    def _cause_of(self, finding: Finding) -> Cause:
        problem, state = finding.problem, self._state
        match problem:
            case p.Missing():
                return self._missing(problem, finding.workload)
            case p.PolicyLoop():
                return self._loop(problem)
            case p.PdbMatchesNothing():
                pdbs = (each for each in state.pdbs if label_of(each) == finding.workload)
                return next((why_idle(state, each) for each in pdbs), Cause())
            case p.AutoscalerLoop(with_policy=with_policy):
                return why_comes_back(with_policy=with_policy)
            case p.AppliedLater(what, namespace, name, _, ahead):
                needed = Ref(what, namespace, name)
                return Cause([], ranked(admission.applied_later(needed, ahead)))
            case p.UndercutsAutoscaler():
                return Cause([], ranked(updates.undercut(Ref.of_label(finding.workload))))
            case p.PodLost():
                return Cause([], [disruptions.NO_CONTROLLER])
        if not (workload := self._workload(finding.workload)):
            return Cause()
        # The pod that the problem names, or else one that the workload would create.
        pod = getattr(problem, "pod", None)
        subject = Subject(state, workload, pod) if pod else Subject.of_template(state, workload)
        match problem:
            case p.Unschedulable():
                return with_growth(subject, why_waiting(subject, self._prober), finding.why)
            case p.PodsRefused(message):
                return why_not_created(state, workload, message)
            case p.ObjectRefused(message):
                return why_refused(subject, message)
            case p.Rejected():
                return kubelet.why_rejected(subject)
            case p.CannotStart():
                return kubelet.why_not_started(subject)
            case p.EvictionRefused():
                return with_growth(subject, why_blocked(subject, self._prober), finding.why)
            case p.KeepsNode(reason=reason):
                return why_keeps_node(subject, reason)
            case p.Preempted(victims):
                return self._preempted(workload, victims)
            case p.ControllerStuck():
                return why_unready_blocks(subject)
            case p.JobFailed():
                return why_job_failed(subject)
            case p.TooFewReady():
                return self._too_few(subject, problem)
            case p.Stranded("they stay Terminating"):
                cause = Cause([], [disruptions.STAYS_TERMINATING])
                if problem.pods > 1:  # it might bear the loss of one
                    cause += why_together(subject, ZONE, finding.trial.target, problem.pods, 0)
                return cause
            case p.Stranded("they tolerate it"):
                return hazards.why_stranded(subject)
            case p.ToleratesCordon():
                return hazards.why_returns(subject)
            case p.VolumeMayStay():
                return hazards.why_volume_stays(subject)
            case p.DaemonKeptOff():
                return hazards.why_kept_off(subject)
            case p.OtherPlatform(key, own):
                cures = ranked(startup.other_platform(subject, key, own))
                return Cause([], cures, frozenset([key]))
            case p.Returns() if subject.written.get("nodeName"):
                return Cause([], ranked(startup.node_name(subject)))
            case p.NodeNameSkipsBinding():
                return Cause([], ranked(startup.never_bound(subject)))
            case p.Skew(index=index):
                found = diagnose(Evidence(self._view, rehearsed=True), workload.pods)
                history = Cause([line for text in found for line in text.splitlines()])
                return history + spread.why_skewed(subject, index)
            case p.IdleSelector(index=index):
                return spread.why_idle_selector(subject, index)
            case p.UnknownTopologyKey(index=index):
                return spread.why_unknown_key(subject, index)
            case p.NoNode():
                return spread.why_no_node(subject)
            case p.Paused(suspended):
                return Cause([], ranked(updates.paused(subject, is_suspended=suspended)))
        return Cause()
