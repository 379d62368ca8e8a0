"""Waiting for PersistentVolumeClaims to be bound."""

from collections.abc import Set

from .._errors import WaitTimeout
from .._kube.kinds import CLAIM, STORAGE_CLASS, VOLUME
from .._objects import Obj, dig, full_name, name_of, some, uid_of
from .view import View

_BINDING_SECONDS = 5  # several of the volume controller's rounds


def _may_bind(claim: Obj, volumes: list[Obj], classes: list[Obj]) -> bool:
    """Whether the claim can get a volume without waiting for a pod."""
    spec, name = claim["spec"], claim["spec"].get("storageClassName") or ""
    for volume in volumes:
        reserved = {"metadata": dig(volume, "spec", "claimRef") or {}}
        if spec.get("volumeName") == name_of(volume) or full_name(reserved) == full_name(claim):
            return True
    own = next((each for each in classes if name_of(each) == name), {})
    if spec.get("volumeName") or own.get("volumeBindingMode") == "WaitForFirstConsumer":
        return False
    free = (v for v in volumes if not dig(v, "spec", "claimRef"))
    provisioned = own.get("provisioner") not in (None, "kubernetes.io/no-provisioner")
    return provisioned or any((v["spec"].get("storageClassName") or "") == name for v in free)


def await_claims(view: View, unbindable: Set[str]) -> set[str]:
    """Wait for the claims that can be bound. Returns the UIDs of those that found no volume.

    Until one is bound, the scheduler refuses its pod in the same words as if it never will be.
    """
    volumes, classes = (view.api.items(kind.path()) for kind in (VOLUME, STORAGE_CLASS))
    with view.cache.following(CLAIM.path()) as claims:

        def unbound() -> list[Obj]:
            waiting = (c for c in claims.all() if dig(c, "status", "phase") == "Pending")
            hopeful = (c for c in waiting if uid_of(c) not in unbindable)
            return [claim for claim in hopeful if _may_bind(claim, volumes, classes)]

        try:
            patience = _BINDING_SECONDS + len(unbound()) / 20
            view.cache.wait("claims", lambda: some(map(name_of, unbound())) or None, patience)
        except WaitTimeout:
            return set(map(uid_of, unbound()))
    return set()
