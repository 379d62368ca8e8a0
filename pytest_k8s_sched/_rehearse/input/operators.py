"""Custom resources as the workloads that their operators would make."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..._documents.sources import Document, read_file
from ..._errors import InputError
from ..._kube import kinds
from ..._model.controllers import replicas_of, selector_of
from ..._model.labels import OPERATED, STANDS_FOR, selects
from ..._model.pods import is_active
from ..._model.podspec import (
    constraints_of,
    containers_of,
    node_terms,
    required_terms,
    template_of,
    with_default_requests,
)
from ..._model.resources.quantity import amounts
from ..._objects import Obj, annotations_of, dig, labels_of, name_of, namespace_of, title_of
from ..findings import label_of
from ..problems import Invalid
from .catalog import group_kind, is_built_in
from .inventory import Draft, Key, add_metadata, key_of, owner_key
from .remarks import Gap, Note
from .stand_ins import stand_in
from .templates import fill, near_misses, require_known_names

_HEADER = {"apiVersion": "k8s-sched.io/v1", "kind": "Operator"}
Declarations = Mapping[tuple[str, str], Sequence[Obj]]  # templates, by group and kind


def is_declaration(document: Document) -> bool:
    """Whether it is an Operator of our own group."""
    return bool(_HEADER.items() <= document.data.items())


def _parsed(document: Document) -> tuple[tuple[str, str], Sequence[Obj]]:
    spec = document.data.get("spec")
    group, kind = (dig(spec, "resource", key) for key in ("group", "kind"))
    if not (isinstance(group, str) and isinstance(kind, str)) or "/" in group:
        raise document.error("Operator: spec.resource needs a group, without a version, and a kind")
    if is_built_in({"apiVersion": f"{group}/v1"}):
        raise document.error(f"Operator: {group or 'the core group'} has no custom resources")
    for key in spec.keys() - {"resource", "makes"}:
        raise document.error(f"Operator: there is no field spec.{key}")
    makes = spec.get("makes")
    if not isinstance(makes, list) or not all(dig(each, "kind") for each in makes):
        raise document.error("Operator: spec.makes must be a list of objects, each with its kind")
    try:
        require_known_names(makes)
    except InputError as error:
        raise document.error(f"Operator: {error}") from None
    return (group, kind), makes


@cache
def _shipped() -> Declarations:
    return dict(map(_parsed, read_file(Path(__file__).with_suffix(".yaml"))))


def declarations(documents: Sequence[Document]) -> Declarations:
    """Ours, and those among the documents, which replace ours for the same kind."""
    if all(is_built_in(each.data) for each in documents):  # spares reading ours
        return {}
    return {**_shipped(), **dict(map(_parsed, filter(is_declaration, documents)))}


def complete(workload: Obj) -> None:
    """Add what a workload must have, and an operator would fill in."""
    spec, template = workload["spec"], workload["spec"]["template"]
    labels = labels_of(template) | (dig(spec, "selector", "matchLabels") or {})
    labels = labels or {"k8s-sched.io/of": name_of(workload)[:63].rstrip("-.")}
    add_metadata(template, "labels", labels)
    if not kinds.JOB.matches(workload):
        spec.setdefault("selector", {"matchLabels": labels})
        template["spec"].pop("restartPolicy", None)
    for index, container in enumerate(containers_of(template)):
        container.spec.setdefault("name", f"container-{index}")
        container.spec.setdefault("image", "unknown")


def made_by_operator(draft: Draft, document: Document, known: Declarations) -> Iterator[Document]:
    """The objects that the custom resource's operator would make."""
    resource, label = document.data, label_of(document.data)
    templates = known[group_kind(resource)]
    for written, read in near_misses(templates, resource):
        draft.warn(Invalid(f"it sets {written}, but its declaration reads {read}"), resource)
    filled = (pair for template in templates for pair in fill(template, resource, label))
    made = [(stand_in(document, obj, fields), fields) for obj, fields in filled]
    several = sum(each.data["kind"] in kinds.CONTROLLER_NAMES for each, _ in made) > 1
    for each, fields in made:
        obj, metadata = each.data, each.data["metadata"]
        metadata.setdefault("name", f"{name_of(resource)}-{resource['kind'].lower()}")
        metadata["namespace"] = namespace_of(resource)
        metadata["annotations"] = annotations_of(resource) | annotations_of(obj)
        if obj["kind"] in kinds.CONTROLLER_NAMES:
            part = f":{name_of(obj)}" if several else ""
            metadata["annotations"][STANDS_FOR] = title_of(resource) + part
            complete(obj)
            add_metadata(obj["spec"]["template"], "annotations", {OPERATED: "true"})
            draft.declared.add(label_of(obj))
        if template_of(obj):
            draft.sources[label_of(obj)] = draft.sources[label]
        draft.fields[label_of(obj)] = dict(fields)
        yield each


def _owners(draft: Draft, obj: Obj) -> list[Key]:
    """Its controller, and that one's controller, as far as the input shows them."""
    chain: list[Key] = []
    while (key := owner_key(obj)) and key not in chain:
        chain.append(key)
        obj = draft.existing[key].data if key in draft.existing else obj
    return chain


def _needs(pod: Obj) -> list[Any]:
    """What a custom resource usually says about the place of its pods."""
    spec = with_default_requests(pod)["spec"]
    rules = (*constraints_of(pod), *required_terms(pod, "podAntiAffinity"))
    return [
        amounts(dig(spec["containers"][0], "resources", "requests")),
        spec.get("nodeSelector") or None,
        node_terms(pod),
        [rule.get("topologyKey") for rule in rules],
    ]


def replace_running(draft: Draft, resource: Obj, made: Sequence[Document]) -> list[Document]:
    """Those of the made objects that are to be applied, so that no pod counts twice.

    Pods of the resource that run already stay if they are as it says. Otherwise they are removed.
    """
    workloads = [each for each in made if each.data["kind"] in kinds.CONTROLLER_NAMES]
    near = draft.objects(kinds.POD)
    pods = [(p, _owners(draft, p)) for p in near if namespace_of(p) == namespace_of(resource)]
    changed = []
    for workload in workloads:
        obj = workload.data
        own = [
            (pod, owners)
            for pod, owners in pods
            if (len(workloads) == 1 and key_of(resource) in owners)
            or selects(selector_of(obj), labels_of(pod))
            if all(kind != kinds.DEPLOYMENT.name for kind, _, _ in owners)
        ]
        active = [pod for pod, _ in own if is_active(pod)]
        count = len(active) if obj["spec"].get("replicas") is None else replicas_of(obj)
        same = all(_needs(pod) == _needs(obj["spec"]["template"]) for pod in active)
        if active and same and len(active) == count:
            draft.leave(Gap.RUNS_ALREADY, label_of(obj))
            continue
        changed.append(workload)
        draft.note(Note.STAND_INS, [label_of(obj)])
        for key in (key for pod, owners in own for key in (key_of(pod), *owners)):
            draft.existing.pop(key, None)
            draft.note(Note.PLACED_ANEW, [label_of(obj)])
    # The cluster has the operator's own PodDisruptionBudgets, for pods that stay as they are.
    kept = [each for each in made if each in changed or each not in workloads]
    if workloads and not changed:
        return [each for each in kept if not kinds.BUDGET.matches(each.data)]
    for each in kept:
        draft.existing.pop(key_of(each.data), None)
    return kept
