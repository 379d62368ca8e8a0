"""Workloads whose controllers do not run here: hooks, CronJobs, custom resources, autoscalers."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

from ..._documents.shapes import checked
from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import is_job_over, replicas_of
from ..._model.exported import is_exported
from ..._model.labels import STANDS_FOR
from ..._model.podspec import template_of
from ..._objects import (
    Obj,
    annotations_of,
    dig,
    grouped,
    labels_of,
    name_of,
    namespace_of,
    title_of,
)
from ..findings import Finding, label_of
from ..problems import Missing
from .catalog import group_of, is_built_in
from .inventory import Draft, Key, key_of

_HOOK_KEYS = ("helm.sh/hook", "argocd.argoproj.io/hook")
_WEIGHT_KEYS = ("helm.sh/hook-weight", "argocd.argoproj.io/sync-wave")
_BEFORE = {"pre-install", "PreSync"}
# An upgrade's hooks meet the workloads of the release before it.
_AFTER = {"post-install", "pre-upgrade", "post-upgrade", "Sync", "PostSync"}
_KEDA_MOST = 100


def _is_cron_job(obj: Obj) -> bool:
    return (group_of(obj), obj["kind"]) == ("batch", "CronJob")


def _is_autoscaler(obj: Obj) -> bool:
    known = ("autoscaling", "HorizontalPodAutoscaler"), ("keda.sh", "ScaledObject")
    return (group_of(obj), obj["kind"]) in known


def _is_replicated(obj: Obj) -> bool:
    if is_built_in(obj) or not isinstance(spec := obj.get("spec"), dict):
        return False
    if (group_of(obj), obj["kind"]) == ("argoproj.io", "Rollout"):
        return True
    return isinstance(spec.get("replicas"), int) and bool(
        dig(template_of(obj), "spec", "containers")
    )


def is_translated(obj: Obj) -> bool:
    return _is_cron_job(obj) or _is_autoscaler(obj) or _is_replicated(obj)


def stands_for_custom(obj: Obj) -> bool:
    return kinds.DEPLOYMENT.matches(obj) and STANDS_FOR in annotations_of(obj)


def is_over(obj: Obj) -> bool:
    return obj["kind"] == kinds.JOB.name and is_job_over(obj)


def _stand_in(document: Document, kind: kinds.Kind, name: str, spec: Obj) -> Document:
    obj = document.data
    metadata = {
        "name": name,
        "namespace": namespace_of(obj),
        "annotations": annotations_of(obj) | {STANDS_FOR: title_of(obj)},
    }
    return replace(document, data={**kind.header, "metadata": metadata, "spec": spec})


def _stand_in_name(obj: Obj) -> str:
    return f"{name_of(obj)}-{obj['kind'].lower()}"


def as_deployment(draft: Draft, document: Document, given: Sequence[Document]) -> Document | None:
    obj = document.data
    if not _is_replicated(obj):
        return None
    wanted = dig(obj, "spec", "workloadRef", "name")
    referred = (
        each.data
        for each in given
        if kinds.DEPLOYMENT.matches(each.data) and name_of(each.data) == wanted
        if namespace_of(each.data) in ("", namespace_of(obj))
    )
    template = deepcopy(template_of(obj) or template_of(next(referred, obj)))
    if is_exported(obj) and any(kinds.POD.matches(each.data) for each in given):
        return None  # its pods are in the input
    if not template:
        draft.leave("the pods that an operator would make for", title_of(obj))
        return None
    labels = labels_of(template) or {"k8s-sched.io/of": name_of(obj)[:63]}
    template["metadata"] = (template.get("metadata") or {}) | {"labels": labels}
    # Its operator may fill in what a Deployment insists on.
    for index, container in enumerate(template["spec"]["containers"]):
        if isinstance(container, dict):
            container.setdefault("name", f"container-{index}")
            container.setdefault("image", "unknown")
    template["spec"].pop("restartPolicy", None)
    if isinstance(claims := obj["spec"].get("volumeClaimTemplates"), list) and claims:
        draft.leave("the volumes that an operator would claim for", title_of(obj))
        empty = [{"name": dig(each, "metadata", "name"), "emptyDir": {}} for each in claims]
        template["spec"]["volumes"] = [*(template["spec"].get("volumes") or ()), *empty]
    canary = dig(obj, "spec", "strategy", "canary")
    limits = {key: dig(canary, key) for key in ("maxSurge", "maxUnavailable")}
    if dig(obj, "spec", "strategy", "blueGreen") is not None:
        limits = {"maxSurge": "100%", "maxUnavailable": 0}
    spec = {
        "replicas": obj["spec"].get("replicas"),
        "selector": {"matchLabels": labels},
        "template": template,
        "strategy": {"rollingUpdate": limits},
    }
    draft.notes.append(f"tried {label_of(obj)} as a Deployment, without its own controller")
    return checked(_stand_in(document, kinds.DEPLOYMENT, _stand_in_name(obj), spec))


def _phases(obj: Obj) -> set[str]:
    texts = (annotations_of(obj).get(key) or "" for key in _HOOK_KEYS)
    return {phase.strip() for text in texts for phase in text.split(",")} - {""}


def is_hook(obj: Obj) -> bool:
    """Other objects that an installation's hooks make stay, so count as any others do."""
    phases = _phases(obj)
    return bool(phases) and (obj["kind"] in ("Pod", "Job") or not phases & (_BEFORE | _AFTER))


def _weight(document: Document) -> tuple[int, str]:
    texts = (annotations_of(document.data).get(key) or "" for key in _WEIGHT_KEYS)
    weight = next((int(text) for text in texts if text.removeprefix("-").isdecimal()), 0)
    return weight, name_of(document.data)


def arrange_hooks(draft: Draft, hooks: list[Document]) -> None:
    upgrades = draft.manifests.keys() & draft.existing.keys()
    for document in sorted(hooks, key=_weight):
        phases = _phases(document.data)
        if phases & _BEFORE or (upgrades and "pre-upgrade" in phases):
            draft.before.append([document])
        if phases & (_AFTER - ({"pre-upgrade"} if upgrades or phases & _BEFORE else set())):
            draft.after.append([document])
        if not phases & (_BEFORE | _AFTER):
            what = "hooks that do not run in an installation or an upgrade"
            draft.leave(what, title_of(document.data))


def arrange_runs(draft: Draft, documents: list[Document]) -> None:
    """One run of each CronJob. Those with the same schedule run together."""
    newest = {key_of(d.data): d for d in documents if _is_cron_job(d.data)}

    def runs(group: list[Document]) -> Iterator[Document]:
        for document in group:
            obj = document.data
            if dig(obj, "spec", "suspend"):
                draft.leave("suspended CronJobs", title_of(obj))
                continue
            if not template_of(obj):
                raise document.error(
                    "CronJob: spec.jobTemplate.spec.template.spec.containers is missing"
                )
            spec = obj["spec"]["jobTemplate"]["spec"]
            yield checked(_stand_in(document, kinds.JOB, f"{name_of(obj)}-run", spec))

    for group in grouped(newest.values(), lambda d: str(dig(d.data, "spec", "schedule"))).values():
        if jobs := list(runs(group)):
            draft.after.append(jobs)


def _range(document: Document) -> tuple[int, int]:
    spec = document.data.get("spec") or {}
    keda = document.data["kind"] == "ScaledObject"
    low, high = ("minReplicaCount", "maxReplicaCount") if keda else ("minReplicas", "maxReplicas")
    least, most = dig(spec, low) or 1, dig(spec, high) or (_KEDA_MOST if keda else None)
    if type(least) is not int or type(most) is not int or not 0 < least <= most:
        raise document.error(
            f"{document.data['kind']}: spec.{low} and spec.{high} must be whole numbers in order, "
            f"not {least!r} and {most!r}"
        )
    return least, most


def _target(draft: Draft, autoscaler: Obj) -> Key | None:
    reference = dig(autoscaler, "spec", "scaleTargetRef")
    kind, name = str(dig(reference, "kind") or "Deployment"), str(dig(reference, "name"))
    namespace = namespace_of(autoscaler)
    for key in (kind, namespace, name), ("Deployment", namespace, f"{name}-{kind.lower()}"):
        if draft.has(key):
            return key
    if kind not in {each.name for each in kinds.CONTROLLERS}:
        draft.leave("autoscalers of custom resources", title_of(autoscaler))
    else:
        sure = kind in draft.complete_kinds and not is_exported(autoscaler)
        draft.findings.append(
            Finding(Missing(kind, name, certain=sure), label_of(autoscaler), warning=not sure)
        )
    return None


def apply_autoscalers(draft: Draft, documents: list[Document]) -> None:
    # A manifest's autoscaler replaces the one that exists.
    for document in sorted(documents, key=lambda d: not is_exported(d.data)):
        if _is_autoscaler(document.data):
            bounds = _range(document)
            if key := _target(draft, document.data):
                draft.ranges[key] = bounds
    for key, document in draft.manifests.items():
        obj, old = document.data, draft.existing.get(key)
        # An export does not say who set the number, and a manifest leaves it out for an autoscaler.
        kept = dig(old.data, "spec", "replicas") if old and is_exported(old.data) else None
        if kept is not None and obj["spec"].get("replicas") is None:
            obj["spec"]["replicas"] = kept
        if key in draft.ranges and replicas_of(obj):  # at 0, an autoscaler stands still
            least, most = draft.ranges[key]
            obj["spec"]["replicas"] = min(max(replicas_of(obj), least), most)
