"""The finished pods that CronJobs and hooks leave on a cluster. A PDB counts them too."""

from contextlib import suppress
from dataclasses import replace

from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.labels import STANDS_FOR
from ..._model.pdb import covering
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
from ..findings import label_of
from .inventory import WRONG_SHAPE, Draft, key_of
from .remarks import Note

_MARK = "k8s-sched.io/finished-run"
_TIDY = {
    "helm.sh/hook-delete-policy": "hook-succeeded",
    "argocd.argoproj.io/hook-delete-policy": "HookSucceeded",
}


def _stays(job: Obj, source: Obj) -> bool:
    tidied = any(word in (annotations_of(job).get(key) or "") for key, word in _TIDY.items())
    expires = job["spec"].get("ttlSecondsAfterFinished") is not None
    return not (tidied or expires or dig(source, "spec", "successfulJobsHistoryLimit") == 0)


def is_finished_run(owner: Obj) -> bool:
    """Whether it is a Job or a pod that this module made."""
    return _MARK in labels_of(owner)


def _finished_run(run: Obj, number: int) -> tuple[Obj, Obj]:
    """The pod has no node, so that no trial takes it: on a real cluster, the next run leaves another."""
    name, mark = f"{name_of(run)[:45].rstrip('.-')}-finished-{number}", {_MARK: str(number)}
    labels = labels_of(run["spec"]["template"]) | mark
    labels |= dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), name)
    spec = {"restartPolicy": "Never", "containers": [{"name": "run", "image": "finished"}]}
    metadata = {"name": name, "namespace": namespace_of(run), "labels": labels}
    notes = {STANDS_FOR: annotations_of(run).get(STANDS_FOR) or title_of(run)}
    template = {"metadata": {"labels": labels}, "spec": spec}
    job = {
        **kinds.JOB.header,
        "metadata": metadata | {"annotations": notes},
        "spec": {"selector": {"matchLabels": mark}, "template": template},
    }
    owner = {**kinds.JOB.header, "name": name, "controller": True}
    pod = {**kinds.POD.header, "metadata": metadata | {"ownerReferences": [owner]}}
    return job, pod | {"spec": dict(spec), "status": {"phase": "Succeeded"}}


def leave_finished_runs(draft: Draft) -> None:
    """Add a finished Job and pod for each run that a PDB selects. They bear on nothing else."""
    budgets = grouped(filter(kinds.BUDGET.matches, draft.everything()), namespace_of)
    runs: dict[str, Document] = {}
    for document in (each for run in draft.runs for each in run.documents):
        run = document.data
        if kinds.JOB.matches(run) and _stays(run, draft.sources[label_of(run)].data):
            with suppress(*WRONG_SHAPE):  # the API server will say what is amiss
                if covering(budgets.get(namespace_of(run), ()), _finished_run(run, 0)[1]):
                    runs[label_of(run)] = document
    for number, document in enumerate(runs.values()):
        for obj in _finished_run(document.data, number):
            draft.existing[key_of(obj)] = replace(document, data=obj)
    draft.note(Note.FINISHED_RUNS, runs)
