"""Storage classes for the claims that have none. The embedded cluster's provisioner serves all."""

import warnings
from collections.abc import Iterator, Sequence

from .._errors import SchedWarning
from .._kube.kinds import CLAIM, STORAGE_CLASS, VOLUME
from .._model.podspec import template_of
from .._objects import Obj, annotations_of, dig, name_of, suggestion, title_of
from .._providers.embedded.node import storage_classes
from .._providers.embedded.node.storage_classes import DEFAULT, DRIVER
from .._session.scope import Scope

__all__ = ["DRIVER", "stand_ins"]


def _claims(obj: Obj) -> Iterator[Obj]:
    """The spec of each claim that the object leads to."""
    if obj["kind"] == CLAIM.name:
        yield obj["spec"]
    if template := template_of(obj):
        for each in obj["spec"].get("volumeClaimTemplates") or ():
            yield each.get("spec") or {}
        for volume in template["spec"].get("volumes") or ():
            if spec := dig(volume, "ephemeral", "volumeClaimTemplate", "spec"):
                yield spec


def stand_ins(scope: Scope, objects: Sequence[Obj]) -> list[Obj]:
    """The storage classes to create along with `objects`. Warns of each that a claim names."""
    if not (fleet := scope.provider.fleet):
        return []
    given = [obj for obj in objects if obj["kind"] == STORAGE_CLASS.name]
    for storage_class in given:
        storage_classes.topology_of(storage_class)
    claims = [
        (obj, claim.get("storageClassName"))
        for obj in objects
        for claim in _claims(obj)
        if not claim.get("volumeName") and not claim.get("selector")
    ]
    if not claims:
        return []
    fleet.serve_claims()
    classes = {name_of(obj): obj for obj in (*scope.api.items(STORAGE_CLASS.path()), *given)}
    default = next((n for n, c in classes.items() if annotations_of(c).get(DEFAULT) == "true"), "")
    volumes = (obj for obj in (*scope.api.items(VOLUME.path()), *objects) if VOLUME.matches(obj))
    supplied = {volume["spec"].get("storageClassName") for volume in volumes}
    made = []
    for obj, named in claims:
        name = named
        if name is None:
            name = default = default or "stand-in"
        if not name or name in classes or name in supplied:
            continue
        if named:
            warnings.warn(
                f"{title_of(obj)} names the storage class {name!r}, which does not exist"
                f"{suggestion(name, classes)}. A stand-in serves it here, but a real cluster would "
                "leave the PersistentVolumeClaim Pending. Give the StorageClass along with it.",
                SchedWarning,
                stacklevel=4,
            )
        classes[name] = storage_classes.stand_in(name, default=name == default)
        made.append(classes[name])
    return made
