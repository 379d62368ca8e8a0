"""From documents to an inventory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..._documents.shapes import checked
from ..._documents.sources import Document
from ..._errors import InputError
from ..._kube import kinds
from ..._model.controllers import adopts, is_job_over, min_available
from ..._model.exported import is_exported
from ..._model.pods import node_of
from ..._objects import controller_of, dig, is_terminating, labels_of, name_of, namespace_of
from ..findings import Finding, label_of
from ..growth.reading import add_growing, describes_growth
from ..problems import Duplicate, RepeatedKey, WrongCount
from . import autoscalers, catalog, finished_runs, operators, order, policies, pools, workloads
from .essentials import FIRST_KINDS
from .inventory import Draft, Inventory, copy_of, key_of, owner_key
from .remarks import Gap

_RELEASE_LABELS = ("app.kubernetes.io/instance", "helm.toolkit.fluxcd.io/name")


def _pass_over(draft: Draft, document: Document) -> None:
    """Record an object that does not reach the twin."""
    obj = document.data
    draft.unloaded[key_of(obj)] = document
    if secret := catalog.secret_of(obj):
        draft.unloaded["Secret", namespace_of(obj), secret] = document
    if gap := catalog.gap_of(obj):
        draft.leave(gap, label_of(obj))
    elif not policies.is_policy(obj):
        draft.skipped["Service (no selector)" if obj["kind"] == "Service" else obj["kind"]] += 1


def _identify(document: Document, index: int, namespace: str | None) -> None:
    """Give it a name and a namespace. The namespace is None for a cluster-scoped kind."""
    metadata = document.data["metadata"]
    if not metadata.get("name"):
        if not metadata.get("generateName"):
            raise document.error(f"this {document.data['kind']} has no metadata.name")
        metadata["name"] = f"{metadata['generateName']}{index}"  # the same in every run
    metadata["namespace"] = namespace and (metadata.get("namespace") or namespace)
    metadata.pop("managedFields", None)


def _store(draft: Draft, document: Document) -> None:
    """Add it to the existing objects or to the manifests."""
    obj = document.data
    exists = obj["kind"] in ("Node", "Namespace") or (obj["kind"] == "Pod" and node_of(obj))
    part = draft.existing if exists or is_exported(obj) else draft.manifests
    if (earlier := part.get(key_of(obj))) and earlier.data != obj:
        if is_exported(earlier.data) and not is_exported(obj) and obj["kind"] == "Namespace":
            obj["metadata"]["labels"] = labels_of(earlier.data) | labels_of(obj)
        elif is_exported(obj) and not is_exported(earlier.data) and obj["kind"] == "Namespace":
            obj["metadata"]["labels"] = labels_of(obj) | labels_of(earlier.data)
        else:
            draft.warn(Duplicate(earlier.origin), obj)
    part[key_of(obj)] = document


def _read_snapshots(draft: Draft, documents: list[Document]) -> None:
    for snapshot in {id(d.snapshot): d.snapshot for d in documents if d.snapshot}.values():
        draft.complete_kinds.update(snapshot.kinds or FIRST_KINDS)
        draft.versions[snapshot.file] = snapshot.kubernetes
        if snapshot.count != snapshot.found:
            problem = WrongCount(snapshot.count, snapshot.found)
            draft.findings.append(Finding(problem, warning=True, file=snapshot.file))


def _choose_sides(draft: Draft) -> None:
    """Decide what exists already: a controller does if its pods do."""
    orphans = draft.orphans()
    for key, document in list(draft.manifests.items()):
        near = orphans.get(key[1], ())
        if key not in draft.existing and any(adopts(document.data, pod) for pod in near):
            draft.existing[key] = draft.manifests.pop(key)
    if draft.of(kinds.POD) or draft.complete_kinds:
        return
    # Exported without any pod, they are manifests like the others.
    for obj in draft.objects(*kinds.CONTROLLERS):
        key, is_over = key_of(obj), kinds.JOB.matches(obj) and is_job_over(obj)
        if not controller_of(obj) and key not in draft.manifests and not is_over:
            draft.manifests[key] = draft.existing.pop(key)
        elif (owner := owner_key(obj)) and owner[0] == "Deployment" and draft.has(owner):
            del draft.existing[key]


class _Sorter:
    """Puts each document in its place in a draft, and keeps those that need the others first."""

    def __init__(self, draft: Draft, given: Sequence[Document], namespace: str) -> None:
        self._draft, self._namespace = draft, namespace
        definitions = (each.data for each in given if kinds.DEFINITION.matches(each.data))
        self._defined = {str(dig(each, "spec", "group")) for each in definitions}
        self._declared = operators.declarations(given)
        self._custom: list[Document] = []
        self.hooks: list[Document] = []

    def add(self, source: Document, index: int, *, made: bool = False) -> None:
        """Sort a copy of the document. One that is `made` stands in for a custom resource."""
        draft = self._draft
        catalog.require_spelling(source, self._defined)
        kind, obj = catalog.loaded_as(source), source.data
        obj = obj | (kind.header if kind else {}) | {"metadata": dict(obj["metadata"])}
        document, declared = replace(source, data=obj), catalog.group_kind(obj) in self._declared
        custom = not made and (declared or workloads.is_replicated(obj))
        if not (kind or custom or workloads.is_cron_job(obj) or autoscalers.is_autoscaler(obj)):
            if not obj["apiVersion"].startswith("admissionregistration."):
                obj["metadata"]["namespace"] = namespace_of(obj) or self._namespace
            if obj["apiVersion"] == "v1" and not made:  # a cure may have it applied earlier
                draft.sources[label_of(obj)] = source
            return _pass_over(draft, document)
        if kind is not kinds.POD:  # of which there are many, and only the metadata changes here
            obj = (document := copy_of(document)).data
        _identify(document, index, None if kind and not kind.namespaced else self._namespace)
        if document.has_variables:
            return draft.leave(Gap.UNKNOWN_VARIABLES, label_of(obj))
        if kind:
            min_available(obj)  # so that a typo in it shows now, with its file and line
        if not made and (not is_exported(obj) or label_of(obj) not in draft.sources):
            draft.sources[label_of(obj)] = source
        if not kind:
            (self._custom if custom else draft.replaced).append(document)
        elif not is_exported(obj) and order.is_hook(obj):
            self.hooks.append(document)
        # A terminating pod without a node holds nothing, and nobody counts it.
        elif not (kind is kinds.POD and is_terminating(obj) and not node_of(obj)):
            _store(draft, document)
        return None

    def add_stand_ins(self) -> None:
        """Add the workloads of the custom resources. An export's pods are in the input."""
        draft = self._draft
        has_pods = bool(draft.of(kinds.POD))
        for document in (d for d in self._custom if not (has_pods and is_exported(d.data))):
            with draft.rejecting(document):
                if catalog.group_kind(document.data) in self._declared:
                    made = list(operators.made_by_operator(draft, document, self._declared))
                else:
                    made = workloads.as_deployment(draft, document)
                for each in operators.replace_running(draft, document.data, made):
                    self.add(each, 0, made=True)


def _credit_rendered_releases(draft: Draft) -> None:
    """A renderer may print a HelmRelease along with its workloads, which carry its name."""
    rendered: set[tuple[str, str | None]] = set()
    for obj in (each.data for each in draft.applied() if kinds.makes_pods(each.data)):
        if labels_of(obj).get("app.kubernetes.io/managed-by") == "Helm":
            rendered.update((namespace_of(obj), labels_of(obj).get(key)) for key in _RELEASE_LABELS)
    left = draft.untried.pop(Gap.NOT_RENDERED, ())
    for obj in (each.data for key, each in draft.unloaded.items() if key[0] == "HelmRelease"):
        home = dig(obj, "spec", "targetNamespace") or namespace_of(obj)
        name = dig(obj, "spec", "releaseName") or name_of(obj)
        if (str(home), str(name)) in rendered:
            left = tuple(label for label in left if label != label_of(obj))
    if left:
        draft.untried[Gap.NOT_RENDERED] = left


def _require_something(draft: Draft) -> None:
    if not any(map(kinds.makes_pods, draft.everything())):
        draft.require_valid()
    if not draft.documents() and not draft.pools and not draft.growing:
        names = [*(n for each in draft.untried.values() for n in each), *draft.skipped]
        found = f", only {', '.join(names)}" if names else ""
        if Gap.NOT_RENDERED in draft.untried:
            found += ". Render those with Flux's or Argo CD's own tools, and pipe the result in"
        raise InputError(
            f"The input holds nothing that bears on scheduling and can be tried{found}."
        )


def describe(documents: Iterable[Document], namespace: str = "default") -> Inventory:
    """The inventory of these documents. They stay as they are, and can be described again."""
    given, draft = [], Draft()
    for document in documents:
        for key, line in document.repeated:
            warning = Finding(RepeatedKey(key), warning=True, file=document.file, line=line)
            draft.findings.append(warning)
        with draft.rejecting(document):
            given.append(checked(document))
    sorter = _Sorter(draft, given, namespace)
    given = [each for each in given if not operators.is_declaration(each)]
    for index, source in enumerate(given):
        if pools.is_pool(source):
            draft.sources[label_of(source.data)] = source
        elif not describes_growth(source.data):
            with draft.rejecting(source):
                sorter.add(source, index)
    pools.add_pools(draft, filter(pools.is_pool, given))
    add_growing(draft, (each for each in given if describes_growth(each.data)))
    _read_snapshots(draft, given)
    sorter.add_stand_ins()
    _choose_sides(draft)
    order.arrange(draft, sorter.hooks)
    workloads.arrange_runs(draft)
    _credit_rendered_releases(draft)
    finished_runs.leave_finished_runs(draft)
    autoscalers.apply_autoscalers(draft)
    policies.add_policies(draft)
    _require_something(draft)
    return draft.frozen()
