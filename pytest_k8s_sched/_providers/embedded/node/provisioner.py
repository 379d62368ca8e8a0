"""Volumes on demand, for every storage class. The real scheduler and volume controller do the rest.

Nothing is watched until the first claim turns up.
"""

import re
import threading
from functools import partial

from ...._kube.api import unless_gone, unless_present
from ...._kube.connection import Connection
from ...._kube.informer import Informer, Listener
from ...._kube.kinds import CLAIM, NAMESPACE, NODE, POD, STORAGE_CLASS, VOLUME
from ...._model.exported import creatable
from ...._model.labels import SELECTED_NODE
from ...._model.podspec import claims_of
from ...._objects import Obj, annotations_of, dig, is_terminating, name_of, namespace_of, uid_of
from . import storage_classes
from .companion import Companion
from .worker_pool import WorkerPool

_NOWHERE = "none.k8s-sched.io"
_WANTED = "volume.beta.kubernetes.io/storage-provisioner"
_MEMBER = re.compile(r"([^-]*)-(\d+)$")
_DRIVER_NAME = re.compile(r"[a-z0-9][-a-z0-9.]{0,62}")


class Provisioner(Companion):
    """Stands in for the external provisioner of every storage class."""

    def __init__(self, connection: Connection, pool: WorkerPool, on_claim: Listener) -> None:
        super().__init__(connection, pool)
        self._on_claim = on_claim
        self._claims: Informer | None = None
        self._starting = threading.Lock()

    def start(self) -> None:
        """Watch for the first pod with a claim. If it served claims before, it does so at once."""
        served, self._claims = self._claims, None
        self._made: dict[str, Obj] = {}  # each volume that exists, by its claim's UID
        self._former: dict[str, Obj] = {}  # by name: an inner scope's end can bring a claim back
        self._unserved: dict[str, Obj] = {}  # claims that lack their class or a node
        self._turns: dict[tuple[str, str], int] = {}  # see _turn_of
        self._locks: dict[str, threading.Lock] = {}  # by UID, of each claim that we know
        self._follow(self._cache[POD], self._pod_changed)
        self._follow(self._cache[NODE], self._retry)
        if served:
            self.serve()

    def serve(self) -> None:
        """Watch claims from now on."""
        with self._starting:
            if self._claims:
                return
            for volume in self._api.items(VOLUME.path()):
                uid = dig(volume, "spec", "claimRef", "uid")
                if uid and storage_classes.PROVISIONED in annotations_of(volume):
                    self._made[uid], self._locks[uid] = creatable(volume), threading.Lock()
            classes, self._claims = (
                self._watches.enter_context(self._cache.following(kind.path()))
                for kind in (STORAGE_CLASS, CLAIM)
            )
            self._follow(classes, self._retry)
            self._follow(self._claims, self._claim_changed)

    def _pod_changed(self, old: Obj | None, pod: Obj | None) -> None:
        if not self._claims and pod and not old and claims_of(pod):
            self._pool.submit(self.serve)

    def _retry(self, *_: Obj | None) -> None:
        while self._unserved:
            self._claim_changed(None, self._unserved.popitem()[1])

    def _claim_changed(self, old: Obj | None, claim: Obj | None) -> None:
        self._on_claim(old, claim)
        if old and (not claim or uid_of(claim) != uid_of(old)):
            self._unserved.pop(uid_of(old), None)
            self._pool.submit(partial(self._remove, uid_of(old)))
        if claim and dig(claim, "status", "phase") != "Bound" and not is_terminating(claim):
            self._turn_of(claim)
            self._locks.setdefault(uid_of(claim), threading.Lock())
            self._pool.submit(partial(self._provide, claim))

    def _turn_of(self, claim: Obj) -> int:
        """Claims take the zones in turn, in the order of their creation.

        As with real provisioners, those of a StatefulSet go by the ordinal of their pod.
        """
        member = _MEMBER.search(name_of(claim))
        stem, ordinal = member.groups() if member else (name_of(claim), 0)
        return self._turns.setdefault((namespace_of(claim), stem), len(self._turns)) + int(ordinal)

    def _volume(self, claim: Obj) -> Obj | None:
        """The volume to make for a claim, if one can be made now."""
        spec, notes = claim["spec"], annotations_of(claim)
        if name := spec.get("volumeName"):
            return self._former.get(name)
        # The volume controller says so once it has found no volume that stands ready.
        if _WANTED not in notes:
            return None
        if spec.get("selector"):
            # No provisioner serves it. This spares the scheduler ten minutes without an answer.
            if notes.get(SELECTED_NODE, _NOWHERE) != _NOWHERE:
                refusal = {"metadata": {"annotations": {SELECTED_NODE: _NOWHERE}}}
                unless_gone(lambda: self._api.patch(claim, refusal))
            return None
        with self._cache.lock:
            self._unserved[uid_of(claim)] = claim
        wanted = notes.get("volume.beta.kubernetes.io/storage-class") or spec["storageClassName"]
        storage_class = self._api.get(STORAGE_CLASS.path(name=wanted))
        chosen = self._cache[NODE].get(notes.get(SELECTED_NODE, ""))
        nodes = [chosen] if chosen else self._cache[NODE].all()
        if not (places := storage_classes.places(storage_class, claim, nodes)):
            return None
        self._unserved.pop(uid_of(claim), None)
        name, driver = f"pvc-{uid_of(claim)}", storage_class["provisioner"]
        terms = places[self._turn_of(claim) % len(places)]
        return {
            **VOLUME.header,
            "metadata": {"name": name, "annotations": {storage_classes.PROVISIONED: "true"}},
            "spec": {
                "capacity": {"storage": spec["resources"]["requests"]["storage"]},
                "accessModes": spec["accessModes"],
                "volumeMode": spec.get("volumeMode"),
                "storageClassName": wanted,
                "csi": {  # by which the scheduler counts a node's volumes
                    "driver": driver if _DRIVER_NAME.fullmatch(driver) else storage_classes.DRIVER,
                    "volumeHandle": name,
                },
                "nodeAffinity": {"required": {"nodeSelectorTerms": terms}} if terms else None,
            },
        }

    def _provide(self, claim: Obj) -> None:
        uid = uid_of(claim)
        with self._locks.get(uid) or threading.Lock():
            if uid not in self._locks or uid in self._made or not (volume := self._volume(claim)):
                return
            owner = {"namespace": namespace_of(claim), "name": name_of(claim), "uid": uid}
            volume = volume | {"spec": volume["spec"] | {"claimRef": owner}}
            if claim["spec"].get("volumeName"):  # it has come back, and takes over its old volume
                for former, existing in list(self._made.items()):
                    if name_of(existing) == name_of(volume):
                        self._remove(former)
            self._made[uid] = volume
            unless_present(lambda: self._api.create(volume))

    def _remove(self, uid: str) -> None:
        with self._locks.get(uid) or threading.Lock():
            if volume := self._made.get(uid):
                self._api.delete(self._api.path_of(volume))
                unless_gone(lambda: self._api.patch(volume, {"metadata": {"finalizers": None}}))
                self._former[name_of(volume)] = volume
                del self._made[uid]
            self._locks.pop(uid, None)

    def tidy(self) -> None:
        """Return once no volume of ours is left whose claim, or its namespace, is gone."""
        with self._cache.lock:
            orphaned = set(self._locks)
        if not orphaned:
            return
        homes = {name_of(n) for n in self._api.items(NAMESPACE.path()) if not is_terminating(n)}
        for claim in self._api.items(CLAIM.path()):
            if namespace_of(claim) in homes:
                orphaned.discard(uid_of(claim))
            else:  # a pod's ephemeral one, which the garbage collector has yet to find
                self._api.delete(self._api.path_of(claim))
        self._api.each(self._remove, orphaned)
