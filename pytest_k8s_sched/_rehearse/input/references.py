"""Names that point at nothing. They are reported, and made up so that the rest can be tried."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._documents.nested import entries
from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import replicas_of
from ..._model.exported import is_exported
from ..._model.labels import selector_text, selects
from ..._model.pods import node_of
from ..._model.podspec import containers_of, template_of
from ..._objects import (
    Obj,
    annotations_of,
    closest,
    controller_of,
    dig,
    full_name,
    grouped,
    labels_of,
    name_of,
    namespace_of,
)
from ..._providers.embedded.node.storage_classes import DEFAULT, DRIVER
from ..findings import Finding, label_of
from ..problems import AppliedLater, Missing, PdbMatchesNothing
from .essentials import DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE, DEVICE_CLASS
from .inventory import WRONG_SHAPE, Draft, Key, Turn, key_of
from .order import ahead_of
from .remarks import Gap, Note

SYSTEM_CLASSES = ("system-node-critical", "system-cluster-critical")
_SOURCES = {
    f"{word}{ending}": kind
    for word, kind in (("configMap", "ConfigMap"), ("secret", "Secret"))
    for ending in ("", "Ref", "KeyRef")
}
_CLUSTER_WIDE = ("PriorityClass", "RuntimeClass", "StorageClass", "DeviceClass", "scheduler")
_OF_VOLUME = ("accessModes", "storageClassName", "volumeMode")
_CLAIM = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}


def _mounted(spec: Obj) -> Iterator[tuple[str, str]]:
    """The ConfigMaps and Secrets that a pod's spec insists on, wherever it names them."""
    for key, inner in entries(spec):
        name = key in _SOURCES and (dig(inner, "name") or dig(inner, "secretName"))
        if name and not inner.get("optional"):
            yield _SOURCES[key], str(name)


class _Resolver:
    """Follows the names in pod specs and claims. `made` holds the objects that it made up."""

    def __init__(self, draft: Draft, profiles: Sequence[str]) -> None:
        self._draft, self._profiles = draft, profiles
        self.made: dict[Key, Obj] = {}
        self._reported: dict[object, int] = {}  # the index of each finding
        self._keys = grouped([*draft.existing, *draft.manifests], lambda key: key[:2])
        ran = (pod for pod in draft.objects(kinds.POD) if node_of(pod) and is_exported(pod))
        self._seen_working = {pod["spec"].get("schedulerName") for pod in ran}
        objects = draft.everything()
        # Volumes and claims can share a class name that no StorageClass has.
        volumes = filter(kinds.VOLUME.matches, objects)
        self._static = {dig(volume, "spec", "storageClassName") for volume in volumes}
        classes = filter(kinds.STORAGE_CLASS.matches, objects)
        no_default = not any(annotations_of(each).get(DEFAULT) == "true" for each in classes)
        known = kinds.STORAGE_CLASS.name in draft.complete_kinds
        self._lacks_default = no_default and known and not self._static & {None, ""}
        self._default_is_ours = no_default and not known

    def _report(self, obj: Obj, problem: Missing) -> None:
        """A warning names all who miss the same name. A finding is each workload's own."""
        findings, label = self._draft.findings, label_of(obj)
        manifest = self._draft.manifests.get(key_of(obj))
        is_replaced = manifest and manifest.data is not obj
        if is_exported(obj) and (obj["kind"] == "Pod" or not replicas_of(obj) or is_replaced):
            return  # it will make no new pod
        if controller_of(obj):
            return
        shared = problem.what in _CLUSTER_WIDE
        fact = problem, label if problem.certain else "" if shared else namespace_of(obj)
        if (index := self._reported.setdefault(fact, len(findings))) == len(findings):
            problem = replace(problem, pods=replicas_of(obj))
            findings.append(Finding(problem, label, warning=not problem.certain))
        elif label != (first := findings[index]).workload and isinstance(first.problem, Missing):
            others = tuple(dict.fromkeys([*first.problem.others, label]))
            findings[index] = replace(first, problem=replace(first.problem, others=others))

    def _needs(self, obj: Obj, key: Key) -> None:
        """Report an object that is applied only after this one, and apply it first instead."""
        turns = self._draft.turns
        own, other = turns.get(key_of(obj), Turn()), turns.get(key)
        if not other or other <= own or key in self._draft.existing:
            return
        del turns[key]
        if other.release == own.release:
            # Under Argo CD, it may be there from an earlier sync, unless a snapshot shows otherwise.
            sure = not own.argo or key[0] in self._draft.complete_kinds
            problem = AppliedLater(*key, own.argo, ahead_of(obj, own), pods=replicas_of(obj))
            self._draft.findings.append(Finding(problem, label_of(obj), warning=not sure))

    def _lacks(self, obj: Obj, kind: kinds.Kind, name: str) -> bool:
        """Whether the input lacks the object that `obj` names. If so, that is reported."""
        draft = self._draft
        key = kind.name, namespace_of(obj) if kind.namespaced else "", name
        if draft.has(key):
            self._needs(obj, key)
            return False
        known = (other[2] for other in self._keys.get(key[:2], ()))
        sure = kind.name in draft.complete_kinds
        self._report(obj, Missing(kind.name, name, closest(name, known), sure))
        return True

    def _supply(self, obj: Obj, kind: kinds.Kind, name: str, **fields: object) -> None:
        if self._lacks(obj, kind, name):
            metadata = {"name": name, "namespace": namespace_of(obj) if kind.namespaced else None}
            made = {**kind.header, "metadata": metadata, **fields}
            self.made.setdefault(key_of(made), made)

    def _classes(self, obj: Obj, spec: Obj) -> None:
        name = spec.get("priorityClassName")
        if not name and spec.get("priority") and obj["kind"] == "Pod":
            name = f"priority-{spec['priority']}".replace("--", "-minus-")
            spec["priorityClassName"] = name
        if name and name not in SYSTEM_CLASSES:
            value, policy = spec.get("priority") or 0, spec.get("preemptionPolicy")
            self._supply(obj, kinds.PRIORITY_CLASS, name, value=value, preemptionPolicy=policy)
        if name := spec.get("runtimeClassName"):
            overhead = {"podFixed": spec["overhead"]} if spec.get("overhead") else None
            self._supply(obj, kinds.RUNTIME_CLASS, name, handler="stand-in", overhead=overhead)

    def _scheduler(self, obj: Obj, spec: Obj) -> None:
        if (name := spec.get("schedulerName") or "default-scheduler") in self._profiles:
            return
        self._draft.note(Note.OTHER_SCHEDULERS, [name])
        spec["schedulerName"] = self._profiles[0]
        if name == "default-scheduler":
            return
        if name in self._seen_working:
            self._draft.leave(Gap.OTHER_SCHEDULERS, name)
            return
        sure = kinds.POD.name in self._draft.complete_kinds
        hint = closest(name, {*self._profiles, *filter(None, self._seen_working)})
        self._report(obj, Missing("scheduler", name, hint, sure))

    def storage(self, obj: Obj, claim: Obj | None) -> None:
        """Follow the StorageClass of a claim's spec."""
        name = dig(claim, "storageClassName")
        if name and name not in self._static and not dig(claim, "volumeName"):
            self._lacks(obj, kinds.STORAGE_CLASS, name)
        elif claim and name is None and not claim.get("volumeName") and self._lacks_default:
            self._report(obj, Missing(kinds.STORAGE_CLASS.name, "", certain=True))
        elif claim and name is None and claim.get("selector") and self._default_is_ours:
            claim["storageClassName"] = ""  # it wants an existing volume, and none has our class

    def volume(self, claim: Obj) -> None:
        """Follow the name of a claim's volume. What is made elsewhere is assumed to suit it."""
        if isinstance(name := claim["spec"].get("volumeName"), str) and name:
            spec = {key: claim["spec"].get(key) for key in _OF_VOLUME}
            spec["capacity"] = dig(claim, "spec", "resources", "requests") or {"storage": "1Gi"}
            spec["accessModes"] = spec["accessModes"] or _CLAIM["accessModes"]
            spec["csi"] = {"driver": DRIVER, "volumeHandle": name}
            self._supply(claim, kinds.VOLUME, name, spec=spec)

    def _companions(self, obj: Obj, spec: Obj) -> None:
        """Follow its ServiceAccount, namespace, ConfigMaps and Secrets. Other tools often make them."""
        draft, namespace = self._draft, namespace_of(obj)
        account = spec.get("serviceAccountName") or "default"
        if account != "default" and ("ServiceAccount", namespace, account) not in draft.unloaded:
            self._report(obj, Missing("ServiceAccount", account))
        self._needs(obj, ("ServiceAccount", namespace, account))
        home = kinds.NAMESPACE.name, "", namespace
        if home[0] in draft.complete_kinds and not draft.has(home):
            known = map(name_of, draft.objects(kinds.NAMESPACE))
            self._report(obj, Missing(home[0], namespace, closest(namespace, known)))
        for kind, name in _mounted(spec):
            if (kind, namespace, name) not in draft.unloaded and name != "kube-root-ca.crt":
                draft.leave(Gap.CONFIG_MAPS_AND_SECRETS, f"{namespace}/{kind.lower()}/{name}")
            self._needs(obj, (kind, namespace, name))

    def _volumes(self, obj: Obj, spec: Obj) -> None:
        templates = obj["spec"].get("volumeClaimTemplates") or ()
        if not is_exported(obj):  # else its claims exist
            for template in templates:
                self.storage(obj, template.get("spec"))
        own = {dig(each, "metadata", "name") for each in templates}
        for volume in spec.get("volumes") or ():
            self.storage(obj, dig(volume, "ephemeral", "volumeClaimTemplate", "spec"))
            name = dig(volume, "persistentVolumeClaim", "claimName")
            if name and volume.get("name") not in own:
                self._supply(obj, kinds.CLAIM, name, spec=dict(_CLAIM))

    def _can_claim(self, obj: Obj, reference: Obj) -> bool:
        kind, name = DEVICE_CLAIM, reference.get("resourceClaimName")
        if not name:
            kind, name = DEVICE_CLAIM_TEMPLATE, reference.get("resourceClaimTemplateName")
        if self._lacks(obj, kind, str(name)):
            return False
        key = kind.name, namespace_of(obj), str(name)
        claim = (self._draft.manifests.get(key) or self._draft.existing[key]).data.get("spec")
        requests = dig(dig(claim, "spec") or claim, "devices", "requests") or ()
        names = filter(None, (dig(each, "exactly", "deviceClassName") for each in requests))
        return not [name for name in names if self._lacks(obj, DEVICE_CLASS, name)]

    def _devices(self, obj: Obj, spec: Obj) -> None:
        """No device can be made up, so the pod is tried without."""
        if not (given := spec.get("resourceClaims")):
            return
        spec["resourceClaims"] = [each for each in given if self._can_claim(obj, each)]
        kept = {each.get("name") for each in spec["resourceClaims"]}
        for container in containers_of({"spec": spec}):
            if claims := dig(container.spec, "resources", "claims"):
                claims[:] = [each for each in claims if dig(each, "name") in kept]

    def pods(self, obj: Obj, spec: Obj) -> None:
        """Follow every name in the object's pod spec."""
        self._classes(obj, spec)
        self._scheduler(obj, spec)
        self._volumes(obj, spec)
        self._devices(obj, spec)
        if not is_exported(obj):
            self._companions(obj, spec)


def _warn_of_idle_pdbs(draft: Draft) -> None:
    templates = grouped((obj for obj in draft.everything() if template_of(obj)), namespace_of)
    for document in draft.manifests.values():
        if kinds.BUDGET.matches(budget := document.data):
            selector = budget["spec"].get("selector")
            near = (template_of(obj) or {} for obj in templates.get(namespace_of(budget), ()))
            with suppress(*WRONG_SHAPE):  # the API server will say what is amiss
                if not any(selects(selector, labels_of(each)) for each in near):
                    draft.warn(PdbMatchesNothing(selector_text(selector)), budget)


def resolve(draft: Draft, profiles: Sequence[str]) -> None:
    """Report each name that points at nothing, and add what can be made up for it."""
    _warn_of_idle_pdbs(draft)
    resolver = _Resolver(draft, profiles)
    # Pods first: only they show the value of a priority class that is missing.
    for obj in sorted(draft.everything(), key=lambda obj: obj["kind"] != "Pod"):
        if template := template_of(obj):
            resolver.pods(obj, template["spec"])
        elif kinds.CLAIM.matches(obj) and not is_exported(obj):
            resolver.storage(obj, obj["spec"])
            resolver.volume(obj)
    for key, obj in resolver.made.items():
        draft.existing[key] = Document(obj, "")
    made = (f"{obj['kind']} {full_name(obj)}" for obj in resolver.made.values())
    draft.note(Note.MADE_UP, made)
