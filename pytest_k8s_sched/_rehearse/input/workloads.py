"""Workloads whose controllers do not run here: CronJobs, Argo's Rollouts and their like."""

from copy import deepcopy
from itertools import pairwise

from ..._documents.sources import Document
from ..._explain.proposals import Path
from ..._kube import kinds
from ..._model.labels import KEEPS_OLD_PODS, STANDS_FOR
from ..._model.podspec import template_of
from ..._objects import Obj, annotations_of, dig, grouped, name_of, namespace_of, title_of
from ..findings import label_of
from .catalog import group_kind, is_built_in
from .inventory import Draft, Phase, Stage, Turn, add_metadata, key_of
from .operators import complete
from .remarks import Gap
from .stand_ins import Field, stand_in

_TEMPLATE, _ROLLING = ("spec", "template"), ("spec", "strategy", "rollingUpdate")
_OF_CRON_JOB = ("jobTemplate", "successfulJobsHistoryLimit", "concurrencyPolicy", "schedule")


def is_cron_job(obj: Obj) -> bool:
    """Whether it is a CronJob, of any version."""
    return group_kind(obj) == ("batch", "CronJob")


def is_replicated(obj: Obj) -> bool:
    """Whether it is a custom resource with replicas of a pod template."""
    if is_built_in(obj) or not isinstance(spec := obj.get("spec"), dict):
        return False
    if group_kind(obj) == ("argoproj.io", "Rollout"):
        return True
    containers = dig(template_of(obj), "spec", "containers")
    return isinstance(spec.get("replicas"), int) and bool(containers)


def _in_place_of(obj: Obj, kind: kinds.Kind, name: str, spec: Obj) -> Obj:
    notes = annotations_of(obj) | {STANDS_FOR: title_of(obj)}
    metadata = {"name": name, "namespace": namespace_of(obj), "annotations": notes}
    return {**kind.header, "metadata": metadata, "spec": spec}


def _surge(strategy: object) -> str | None:
    """How many more pods an Argo Rollout needs, where its maxSurge has no say."""
    canary = dig(strategy, "canary")
    if dig(strategy, "blueGreen") is None and dig(canary, "trafficRouting") is None:
        return None
    if not dig(canary, "dynamicStableScale"):
        return "100%"
    # The stable pods go only once the canary has grown to the next step.
    weights = (dig(step, "setWeight") for step in canary.get("steps") or ())
    levels = [0, *(each for each in weights if type(each) is int), 100]
    return f"{min(100, max(high - low for low, high in pairwise(levels)))}%"


def _referred(draft: Draft, rollout: Obj) -> Obj | None:
    """The Deployment from which it takes its template. That one is emptied, if the Rollout says so."""
    reference = dig(rollout, "spec", "workloadRef")
    key = kinds.DEPLOYMENT.name, namespace_of(rollout), str(dig(reference, "name"))
    if not (document := draft.find(key)):
        return None
    obj: Obj = document.data
    if reference.get("scaleDown") in ("onsuccess", "progressively"):
        obj["spec"]["replicas"] = 0
    if obj["spec"].get("replicas") == 0 and key not in draft.existing:
        draft.replaced.append(draft.manifests.pop(key))
    return obj


def as_deployment(draft: Draft, document: Document) -> list[Document]:
    """The Deployment that stands in for a replicated custom resource, if it has a template."""
    obj, label = document.data, label_of(document.data)
    holder = _referred(draft, obj) or obj
    if not (template := deepcopy(template_of(holder))):
        draft.leave(Gap.OPERATOR_PODS, label)
        return []
    if isinstance(claims := obj["spec"].get("volumeClaimTemplates"), list) and claims:
        draft.leave(Gap.OPERATOR_VOLUMES, label)
        empty = [{"name": dig(each, "metadata", "name"), "emptyDir": {}} for each in claims]
        template["spec"]["volumes"] = [*(template["spec"].get("volumes") or ()), *empty]
    strategy = obj["spec"].get("strategy")
    limits = {key: dig(strategy, "canary", key) for key in ("maxSurge", "maxUnavailable")}
    fields: dict[Path, Field | None] = {(): (label, ()), _TEMPLATE: (label_of(holder), _TEMPLATE)}
    if surge := _surge(strategy):
        limits, fields[_ROLLING] = {"maxSurge": surge, "maxUnavailable": 0}, None
    elif obj["kind"] == "Rollout":
        fields[_ROLLING] = label, ("spec", "strategy", "canary")
    spec = {"replicas": obj["spec"].get("replicas"), "template": template}
    spec["strategy"] = {"rollingUpdate": limits}
    name = f"{name_of(obj)}-{obj['kind'].lower()}"
    made = stand_in(document, _in_place_of(obj, kinds.DEPLOYMENT, name, spec), fields)
    complete(made.data)
    if surge:
        add_metadata(made.data, "annotations", {KEEPS_OLD_PODS: "true"})
    draft.fields[label] = fields
    return [made]


def _run(draft: Draft, document: Document) -> Document | None:
    obj, label = document.data, label_of(document.data)
    if dig(obj, "spec", "suspend"):
        draft.leave(Gap.SUSPENDED, label)
        return None
    draft.fields[label] = {(): (label, ()), ("spec",): (label, ("spec", "jobTemplate", "spec"))}
    draft.fields[label] |= {("spec", key): (label, ("spec", key)) for key in _OF_CRON_JOB}
    with draft.rejecting(document):
        if not dig(obj, "spec", "jobTemplate") or not template_of(obj):
            raise document.error(
                "CronJob: spec.jobTemplate.spec.template.spec.containers is missing"
            )
        spec = obj["spec"]["jobTemplate"]["spec"]
        job = _in_place_of(obj, kinds.JOB, f"{name_of(obj)}-run", spec)
        return stand_in(document, job, draft.fields[label])
    return None


def arrange_runs(draft: Draft) -> None:
    """One run of each CronJob. Those with the same schedule run together."""
    newest = {key_of(each.data): each for each in draft.replaced if is_cron_job(each.data)}
    for group in grouped(newest.values(), lambda d: str(dig(d.data, "spec", "schedule"))).values():
        if jobs := [job for each in group if (job := _run(draft, each))]:
            draft.runs.append(Phase(Turn(Stage.SCHEDULED), jobs, ends=True))
