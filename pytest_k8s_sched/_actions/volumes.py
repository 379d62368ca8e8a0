"""Volumes for claims on the embedded cluster, which has no storage provisioner.

Each claim gets one unbound volume in every zone. The real scheduler and volume controller pick
one, and from then on the pod is tied to that zone, as it is with a cloud disk.
"""

from collections.abc import Iterator, Sequence

from .._kube.kinds import CLAIM, STORAGE_CLASS, VOLUME
from .._model.controllers import replicas_of
from .._model.labels import ZONE
from .._model.pods import template_of
from .._objects import Obj, annotations_of, dig, labels_of, name_of, namespace_of, suffix
from .._session.scope import Scope

DRIVER = "stand-in.k8s-sched.io"
_DEFAULT = "storageclass.kubernetes.io/is-default-class"
_STATIC = "kubernetes.io/no-provisioner"


def _claims(scope: Scope, objects: Sequence[Obj]) -> Iterator[Obj]:
    """The spec of each claim that will need a volume."""
    given = {(namespace_of(obj), name_of(obj)) for obj in objects if obj["kind"] == CLAIM.name}
    if any(dig(obj, "spec", "volumeClaimTemplates") for obj in objects):
        given |= {(namespace_of(obj), name_of(obj)) for obj in scope.api.items(CLAIM.path())}
    for obj in objects:
        if obj["kind"] == CLAIM.name:
            yield obj["spec"]
        if not (template := template_of(obj)):
            continue
        for claim in obj["spec"].get("volumeClaimTemplates") or ():
            for index in range(replicas_of(obj)):
                name = f"{dig(claim, 'metadata', 'name')}-{name_of(obj)}-{index}"
                if (namespace_of(obj), name) not in given:
                    yield claim.get("spec") or {}
        for volume in template["spec"].get("volumes") or ():
            if spec := dig(volume, "ephemeral", "volumeClaimTemplate", "spec"):
                yield from [spec] * (2 * replicas_of(obj))  # each replacement pod takes a new one


def _class(name: str, *, default: bool) -> Obj:
    return {
        **STORAGE_CLASS.header,
        "metadata": {"name": name, "annotations": {_DEFAULT: "true"} if default else {}},
        "provisioner": "k8s-sched.io/stand-in",
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def _volume(claim: Obj, storage_class: Obj, zone: str | None) -> Obj:
    name, modes = f"stand-in-{suffix(8)}", claim.get("accessModes") or ["ReadWriteOnce"]
    terms = [
        t.get("matchLabelExpressions") or [] for t in storage_class.get("allowedTopologies") or [{}]
    ]
    terms = [[*term, *([{"key": ZONE, "values": [zone]}] if zone else [])] for term in terms]
    spec = {
        "capacity": {"storage": dig(claim, "resources", "requests", "storage") or "1Gi"},
        "accessModes": modes,
        "volumeMode": claim.get("volumeMode"),
        "storageClassName": name_of(storage_class),
        "csi": {"driver": DRIVER, "volumeHandle": name},
    }
    if any(terms):
        terms = [
            {"matchExpressions": [each | {"operator": "In"} for each in term]} for term in terms
        ]
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
    return {**VOLUME.header, "metadata": {"name": name}, "spec": spec}


def stand_ins(scope: Scope, objects: Sequence[Obj]) -> list[Obj]:
    """The storage classes and volumes to create along with `objects`."""
    if not scope.provider.fleet:
        return []
    claims = [
        c for c in _claims(scope, objects) if not c.get("volumeName") and not c.get("selector")
    ]
    if not claims:
        return []
    present = scope.api.items(STORAGE_CLASS.path())
    classes = {
        name_of(obj): obj for obj in (*present, *objects) if obj["kind"] == STORAGE_CLASS.name
    }
    default = next((n for n, c in classes.items() if annotations_of(c).get(_DEFAULT) == "true"), "")
    supplied = {
        obj["spec"].get("storageClassName") for obj in objects if obj["kind"] == VOLUME.name
    }
    zones = {labels_of(node).get(ZONE) for node in scope.view.nodes()} - {None} or {None}
    made = []
    for claim in claims:
        name = claim.get("storageClassName")
        if name is None:
            name = default = default or "stand-in"
        if not name or (name in supplied and name not in classes):
            continue
        if name not in classes:
            classes[name] = _class(name, default=name == default)
            made.append(classes[name])
        if classes[name].get("provisioner") != _STATIC:
            shared = {"ReadWriteMany", "ReadOnlyMany"} & set(claim.get("accessModes") or ())
            made += [_volume(claim, classes[name], zone) for zone in ({None} if shared else zones)]
    return made
