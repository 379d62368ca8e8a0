"""Which PersistentVolumeClaims a volume suits, and which nodes it reaches."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..._model.feasibility import admits
from ..._model.labels import (
    LEGACY_REGION,
    LEGACY_ZONE,
    REGION,
    ZONE,
    domain_of,
    selector_text,
    selects,
)
from ..._model.resources.quantity import amount
from ..._model.state import ClusterState
from ..._objects import Obj, dig, full_name, labels_of, some
from ..words import listed
from .node_affinity import rule_text


def volume_of(state: ClusterState, claim: Obj | None) -> Obj:
    """The PersistentVolume that the PVC names, or an empty dict."""
    return state.named("PersistentVolume").get(dig(claim, "spec", "volumeName"), {})


def class_of(state: ClusterState, claim: Obj | None) -> Obj:
    """The StorageClass that the PVC names, or an empty dict."""
    return state.named("StorageClass").get(dig(claim, "spec", "storageClassName"), {})


def _terms(volume: Obj) -> list[Obj]:
    return dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms") or []


def _zones(volume: Obj) -> dict[str, list[str]]:
    keys = (ZONE, LEGACY_ZONE, REGION, LEGACY_REGION)
    return {key: value.split("__") for key, value in labels_of(volume).items() if key in keys}


def reaches(volume: Obj, node: Obj) -> bool:
    """Whether the volume can be used on the node."""
    zoned = all(domain_of(node, k) in (None, *values) for k, values in _zones(volume).items())
    return zoned and admits(_terms(volume), node)


def terms_text(terms: list[Obj]) -> str:
    """nodeSelectorTerms, for a sentence."""
    parts = ("matchExpressions", "matchFields")
    texts = (", ".join(rule_text(r) for p in parts for r in term.get(p) or ()) for term in terms)
    return listed(texts, joint="or")


def place_of(volume: Obj) -> str:
    """Where the volume is tied to, for a sentence. Empty if nowhere."""
    zones = (f"{key}={some(values)}" for key, values in _zones(volume).items())
    return terms_text(_terms(volume)) or ", ".join(zones)


class Mismatch(NamedTuple):
    """One reason why a volume cannot be bound to a PVC."""

    why: str
    path: tuple[str, ...] = ()  # in the claim's spec, with the value that would fit
    value: object = None


def mismatches(claim: Obj, volume: Obj) -> Iterator[Mismatch]:
    """Why the volume cannot be bound to the claim."""
    wanted, has = claim["spec"], volume["spec"]
    size, capacity = dig(wanted, "resources", "requests", "storage"), has["capacity"]["storage"]
    if (holder := has.get("claimRef")) and full_name({"metadata": holder}) != full_name(claim):
        yield Mismatch(f"belongs to PVC {holder.get('name')}")
    if (kind := has.get("storageClassName") or "") != (wanted.get("storageClassName") or ""):
        yield Mismatch(f"has the storageClassName {kind or '(none)'}", ("storageClassName",), kind)
    if amount("storage", capacity) < amount("storage", size or 0):
        path = "resources", "requests", "storage"
        yield Mismatch(f"holds {capacity}, and the PVC wants {size}", path, capacity)
    if lacking := set(wanted.get("accessModes") or ()) - set(modes := has.get("accessModes") or []):
        yield Mismatch(f"lacks the access mode {some(sorted(lacking))}", ("accessModes",), modes)
    if (mode := has.get("volumeMode")) != wanted.get("volumeMode"):
        yield Mismatch(f"has the volumeMode {mode}", ("volumeMode",), mode)
    if "selector" in wanted and not selects(wanted["selector"], labels := labels_of(volume)):
        own = {"matchLabels": labels} if labels else None
        has_text = f"the labels {selector_text(own)}" if own else "no labels"
        why = f"has {has_text}, and the PVC's selector wants {selector_text(wanted['selector'])}"
        yield Mismatch(why, ("selector",), own)


def mismatch_text(mismatches: Iterable[Mismatch]) -> str:
    """Several reasons in a row."""
    return ". It also ".join(each.why for each in mismatches)
