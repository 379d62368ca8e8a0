"""The cause of each type of problem, with proposals for its cure. It needs the twin as it shows it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._documents.sources import Document
from ..._explain.causes import kubelet, spread
from ..._explain.causes.preemption import why_preempted
from ..._explain.causes.refusals import why_refused
from ..._explain.causes.rollout import why_job_failed
from ..._explain.causes.workload import guarded, why_blocked, why_not_created, why_waiting
from ..._explain.diagnosis import diagnose
from ..._explain.evidence import Evidence
from ..._explain.live import Prober, preempted_by
from ..._explain.proposals import Cause, Cost, Edit, Path, Ref, propose, ranked
from ..._explain.subject import Subject
from ..._model.controllers import WorkloadState
from ..._model.podspec import constraints_of, template_of
from ..._model.state import ClusterState
from ..._objects import Obj, uid_of
from ..._sync.view import View
from .. import problems as p
from ..findings import Finding, label_of
from ..growth.causes import with_growth
from ..input.finished_runs import is_finished_run
from ..output import wording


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
        return replace(finding, why=guarded(self._cause_of, finding))

    @cached_property
    def _workloads(self) -> dict[str, WorkloadState]:
        return {label_of(w.owner): w for w in self._state.workloads if not is_finished_run(w.owner)}

    @cached_property
    def _preemptors(self) -> dict[str, Obj | None]:
        return {uid_of(pod): by for victims, by in preempted_by(self._view) for pod in victims}

    def _workload(self, label: str) -> WorkloadState | None:
        """From the input, if it is not on the twin, or no longer."""
        source = self._sources.get(label)
        if label in self._workloads or not source or not template_of(source.data):
            return self._workloads.get(label)
        ref = Ref.of_label(label)
        metadata = {"name": ref.name, "namespace": ref.namespace, "uid": ""}
        return WorkloadState(source.data | {"metadata": source.data["metadata"] | metadata})

    def _missing(self, problem: p.Missing, label: str) -> Cause:
        if not problem.name or problem.what == "Namespace":
            return Cause()
        cures = [propose(Cost.SETTING, remark=wording.add_missing(problem))]
        if problem.nearest and (source := self._sources.get(label)):
            paths = _references(source.data, problem.name)
            edits = (Edit(Ref.of_label(label), path, problem.nearest) for path in paths)
            cures.append(propose(Cost.TYPO, *edits))
        return Cause([], ranked(cures))

    def _cause_of(self, finding: Finding) -> Cause:
        problem, state = finding.problem, self._state
        if isinstance(problem, p.Missing):
            return self._missing(problem, finding.workload)
        if remark := wording.cure_by_hand(problem):
            return Cause([], [propose(Cost.SETTING, remark=remark)])
        if not (workload := self._workload(finding.workload)):
            return Cause()
        template = Subject.of_template(state, workload)
        match problem:
            case p.Unschedulable(pod):
                cause = why_waiting(Subject(state, workload, pod), self._prober)
                return with_growth(cause, finding.why)
            case p.PodsRefused(message):
                return why_not_created(state, workload, message)
            case p.ObjectRefused(message):
                return why_refused(template, message)
            case p.Rejected(pod):
                return kubelet.why_rejected(Subject(state, workload, pod))
            case p.CannotStart(pod):
                return kubelet.why_not_started(Subject(state, workload, pod))
            case p.EvictionRefused(pod):
                return why_blocked(Subject(state, workload, pod), self._prober)
            case p.Preempted(victims):
                last = self._preemptors.get(uid_of(victims[-1]))
                own = [pod for pod in victims if self._preemptors.get(uid_of(pod)) is last]
                return why_preempted(Subject(state, workload, own[0]), own, last)
            case p.JobFailed():
                return why_job_failed(workload.owner)
            case p.Outage(key, place):
                return spread.why_together(template, key, place)
            case p.Skew(pod, index):
                found = diagnose(Evidence.of(self._view, rehearsed=True), workload.pods)
                history = Cause([line for text in found for line in text.splitlines()])
                subject = Subject(state, workload, pod)
                return history + spread.why_skewed(subject, constraints_of(pod)[index])
            case p.IdleSelector(pod, index):
                return spread.why_idle_selector(Subject(state, workload, pod), index)
            case p.UnknownTopologyKey(pod, index):
                return spread.why_unknown_key(Subject(state, workload, pod), index)
            case p.NoNode():
                return spread.why_no_node(template)
            case p.Paused(suspended):
                edit = Edit(template.ref, ("spec", "suspend" if suspended else "paused"), None)
                return Cause([], [propose(Cost.SETTING, edit)])
        return Cause()
