"""Changing many objects in etcd at once, while the scheduler and the controllers run.

They hear of each kind on a watch of its own, so they would act on a half-made change: a ReplicaSet
that arrives before its pods makes new ones. A restart shows them the finished state alone, but
costs about a second. So it is kept for changes that their memory would not survive, and otherwise:

1. The workloads concerned are *suspended*: stored with a selector that is not valid, for which
   each controller leaves its workload alone. Pods without a node get a scheduling gate.
2. Everything else is written.
3. Once the controllers have seen all that, the workloads are written as they are to be.
4. Once the scheduler has, so are the pods without a node.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from uuid import uuid4

from ..._errors import SchedError
from ..._kube import kinds
from ..._kube.connection import Connection
from ..._kube.kinds import CONTROLLERS, DAEMON_SET, NODE, POD, Kind
from ..._kube.transport import PATIENCE
from ..._model.controllers import is_job_over
from ..._model.labels import PROBE
from ..._model.pods import is_active, is_held, node_of, phase_of
from ..._model.podspec import priority_of
from ..._objects import Obj, controller_of, holds, namespace_of, some, suffix
from .store import Contents, Store, directory_of, kind_at

_SUSPENDED = "k8s-sched.io/suspended"
_ROUNDS = 3
# What the control plane makes and mends by itself. It is put back once, and not checked.
_SELF_MANAGED = (
    *("serviceaccounts/", "configmaps/", "clusterroles/", "leases/", "ranges/", "ipaddresses/"),
    *("servicecidrs/", "services/specs/default/kubernetes", "apiregistration.k8s.io/"),
    *("flowschemas/", "prioritylevelconfigurations/", "endpointslices/", "services/endpoints/"),
)
# Their controllers remember what they wrote, and bring them up to date themselves.
_DERIVED = ("endpointslices/", "services/endpoints/")
# What a running control plane can see return to an earlier state. Volumes and devices are not
# among them: the scheduler and their controllers keep records of their own.
_REWRITABLE = (POD, NODE, *CONTROLLERS, kinds.REVISION, kinds.BUDGET, kinds.QUOTA, kinds.NAMESPACE)
# The garbage collector stalls when a kind goes, and a webhook may refuse its deletions.
_EXTENSIONS = ("apiextensions.k8s.io/", "mutating", "validating")


@dataclass(frozen=True)
class SavedState:
    """A state of the cluster to return to."""

    contents: Contents
    pods: dict[str, Obj]  # as our watch cache had them, by key
    waiting: frozenset[str]  # the keys of those that wait for a node


def _suspended(workload: Obj) -> Obj:
    """The workload with a selector that is not valid, so that its controller leaves it alone."""
    selector: Obj = {_SUSPENDED: "?"}  # no label can have that value
    if not kinds.REPLICATION_CONTROLLER.matches(workload):
        selector = {"matchLabels": selector}
    return workload | {"spec": workload["spec"] | {"selector": selector}}


def _gated(pod: Obj) -> Obj:
    return pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": _SUSPENDED}]}}


def _waits(obj: Obj) -> bool:
    """Whether it is a pod that the scheduler would place as soon as it saw room."""
    return POD.matches(obj) and not node_of(obj) and is_active(obj) and not is_held(obj)


def _is_starting(pod: Obj) -> bool:
    return bool(node_of(pod)) and phase_of(pod) == "Pending"


def _owns_claims(pod: Obj) -> bool:
    volumes = pod["spec"].get("volumes") or ()
    return bool(pod["spec"].get("resourceClaims")) or any("ephemeral" in each for each in volumes)


def _by_priority(pod: Obj) -> int:
    return -priority_of(pod)


@dataclass
class Cutover:
    """Checkpoints, reverts and restores on a control plane that runs."""

    store: Store
    connection: Connection
    namespace: str  # for our own short-lived objects
    await_scheduler: Callable[[], None]  # returns once it has seen all changes so far
    restarted: Callable[[], AbstractContextManager[None]]  # nothing acts on the cluster inside it

    def checkpoint(self) -> SavedState:
        """The cluster as it is now, which should be at rest."""
        contents, cache = self.store.checkpoint(), self.connection.cache
        cache.catch_up()
        cached = ((self.store.key_of(pod), pod) for pod in cache[POD].all())
        pods = {key: pod for key, pod in cached if key in contents.values}
        return SavedState(contents, pods, frozenset(key for key in pods if _waits(pods[key])))

    def revert(self, checkpoint: SavedState) -> set[str]:
        """Make every object as it was then, and drop all Events. Returns the keys that differed."""
        changed = self._changed(checkpoint)
        self.connection.cache.catch_up()
        if changed and (
            self._needs_restart(checkpoint, changed) or not self._revert_live(checkpoint, changed)
        ):
            with self.restarted():
                keys = self._changed(checkpoint)
                if left := self._put_back(checkpoint, keys, set(), lambda: None):
                    raise SchedError(
                        "The cluster cannot be reverted, because something keeps writing to "
                        + some(sorted(left))
                    )
            self._await_controllers([POD])
        self.store.delete_events()
        self.connection.cache.catch_up()
        return changed

    @contextmanager
    def restoring(self, objects: Sequence[Obj]) -> Iterator[None]:
        """Store objects as they are. Inside, the controllers know of them and do not yet act."""
        store, cache = self.store, self.connection.cache
        workloads = [obj for obj in objects if any(kind.matches(obj) for kind in CONTROLLERS)]
        pods = [obj for obj in objects if POD.matches(obj)]
        waiting = sorted(filter(_waits, pods), key=_by_priority)
        others = [obj for obj in objects if not kinds.makes_pods(obj)]
        owned = [obj for obj in others if obj["metadata"].get("ownerReferences")]
        awake = {self.connection.api.kind_of(w) for w in workloads if self._cached(store.key_of(w))}
        # An owner comes before what it owns, which the garbage collector would take otherwise.
        for kind in CONTROLLERS:
            store.restore(map(_suspended, filter(kind.matches, workloads)))
        self._await_controllers(awake)
        # Neither a pod nor its own claims can be seen first without the other being replaced.
        with self.restarted() if any(map(_owns_claims, pods)) else nullcontext():
            store.restore(obj for obj in others if not obj["metadata"].get("ownerReferences"))
            store.restore(_gated(p) if _waits(p) else p for p in pods if not _is_starting(p))
            for pod in filter(_is_starting, pods):  # kubelets admit them in this order
                store.restore([pod])
            store.restore(owned)
        if workloads or pods:
            self._await_controllers({POD, *map(self.connection.api.kind_of, workloads)})
        yield
        # A Deployment that is at work may scale its ReplicaSets, so they come first.
        for kind in reversed(CONTROLLERS):
            store.restore(filter(kind.matches, workloads))
        if waiting:
            self.await_scheduler()
        for pod in waiting:
            store.restore([pod])
        cache.catch_up()

    def _changed(self, checkpoint: SavedState) -> set[str]:
        keys, values = self.store.changed_since(checkpoint.contents), checkpoint.contents.values
        return {key for key in keys if not (key.startswith(_DERIVED) and key in values)}

    def _cached(self, key: str) -> Obj | None:
        """The node, pod or workload that is now stored under a key."""
        if not (kind := kind_at(key)) or kind not in (NODE, POD, *CONTROLLERS):
            return None
        namespace, _, name = key.partition("/")[2].rpartition("/")
        return self.connection.cache[kind].get(name, namespace)

    def _needs_restart(self, checkpoint: SavedState, changed: Collection[str]) -> bool:
        """Whether a running component would remember something that the revert makes untrue."""
        rebound = any(kind_at(key) is kinds.VOLUME for key in changed)

        def is_remembered(key: str) -> bool:
            kind, now = kind_at(key), self._cached(key)
            if kind is NODE:  # the node controller would mark the pods that return as not Ready
                return bool(now and not holds(now, "Ready"))
            if key not in checkpoint.contents.values:
                return key.startswith(_EXTENSIONS)
            # The garbage collector remembers the owners that it has seen deleted.
            if kind is POD:
                return _owns_claims(checkpoint.pods.get(key) or {"spec": {}})
            if kind in CONTROLLERS:  # and the Job controller, the back-off of a Job that failed
                return not now or (kind is kinds.JOB and is_job_over(now))
            if kind is kinds.CLAIM:  # whose status alone changes with its pods, from 1.37
                return rebound
            return kind not in _REWRITABLE and not key.startswith(_SELF_MANAGED)

        return any(map(is_remembered, {*changed, *checkpoint.waiting}))

    def _workloads_of(self, checkpoint: SavedState, keys: Iterable[str]) -> dict[str, Obj]:
        """The workloads among these keys, and those that control any of them, by key."""
        found: dict[str, Obj] = {}
        queue = list(keys)
        if any(kind_at(key) is NODE for key in queue):
            queue += map(self.store.key_of, self.connection.cache[DAEMON_SET].all())
        for key in queue:
            now = self._cached(key)
            if key in found or (kind_at(key) is NODE):
                continue
            if now and kind_at(key) is not POD:
                found[key] = now
            for obj in filter(None, (now, checkpoint.pods.get(key))):
                owner = controller_of(obj)
                if kind := kinds.KNOWN.get((owner.get("apiVersion", ""), owner.get("kind", ""))):
                    queue.append(f"{directory_of(kind)}{namespace_of(obj)}/{owner['name']}")
        return found

    def _revert_live(self, checkpoint: SavedState, changed: set[str]) -> bool:
        """Revert while the components run. False if somebody keeps answering with writes."""
        store, waiting = self.store, checkpoint.waiting
        unbound = {store.key_of(pod) for pod in self.connection.cache[POD].all() if _waits(pod)}
        workloads = self._workloads_of(checkpoint, changed | waiting | unbound)
        watched = set(map(self.connection.api.kind_of, workloads.values()))
        store.restore(map(_suspended, workloads.values()))
        self._await_controllers(watched)
        store.delete(waiting | unbound)  # first, or they would take the room of those that return
        store.restore(_gated(checkpoint.pods[key]) for key in waiting)
        later = workloads.keys() | waiting
        if self._put_back(checkpoint, changed, later, lambda: self._await_controllers([POD])):
            return False
        # Their controller may have counted halfway. A new revision makes that write fail.
        touched = {key.split("/")[1] for key in changed | waiting if kind_at(key) is POD}
        quotas = tuple(f"{directory_of(kinds.QUOTA)}{namespace}/" for namespace in touched)
        saved = checkpoint.contents
        store.revert(saved, [key for key in saved.values if key.startswith(quotas)])
        # The Deployment controller must not wake up to a ReplicaSet that is about to change.
        sets = {key for key in workloads if kind_at(key) is kinds.REPLICA_SET}
        store.revert(saved, sets)
        if sets and kinds.DEPLOYMENT in watched:
            self._await_controllers([kinds.REPLICA_SET])
        store.revert(saved, workloads.keys() - sets)
        if waiting:
            self.await_scheduler()
        for key in sorted(waiting, key=lambda key: _by_priority(checkpoint.pods[key])):
            store.revert(saved, [key])
        return True

    def _put_back(
        self, checkpoint: SavedState, changed: set[str], spared: set[str], pause: Callable[[], None]
    ) -> set[str]:
        """Revert all but the spared keys, until nobody answers with a write. Returns what differs."""
        store, keys = self.store, changed - spared
        for _ in range(_ROUNDS):
            pods = {key for key in keys if kind_at(key) is POD}
            # No watcher expects a pod to change its node or its UID, so each is deleted first.
            store.delete(pods)
            store.revert(checkpoint.contents, keys - pods)
            if any(kind_at(key) is NODE for key in keys):
                self.connection.cache.catch_up()  # a kubelet must know its node before its pods
            store.revert(checkpoint.contents, pods & checkpoint.contents.values.keys())
            pause()
            differing = self._changed(checkpoint) - spared
            keys = {key for key in differing if not key.startswith(_SELF_MANAGED)}
            if not keys:
                break
        return keys

    def _await_controllers(self, watched: Collection[Kind]) -> None:
        """Return once the controllers have seen every change so far to these kinds.

        We store an object of each kind whose owner does not exist. The garbage collector shares
        their caches, and deletes it when it comes to it.
        """
        name, cache = f"k8s-sched-marker-{suffix(8)}", self.connection.cache

        def marker(kind: Kind) -> Obj:
            owner = {**kinds.CONFIG_MAP.header, "name": name, "uid": name}
            metadata: Obj = {"name": name, "namespace": self.namespace, "uid": str(uuid4())}
            metadata |= {"labels": {PROBE: "true"}, "ownerReferences": [owner]}
            obj = kind.header | {"metadata": metadata, "spec": {"template": {}}}
            return obj | {"spec": {"schedulerName": "nobody"}} if kind is POD else _suspended(obj)

        def unseen() -> str | None:
            late = some(kind.plural for kind in watched if cache[kind].get(name, self.namespace))
            return f"their garbage collector has not yet seen the {late}" if late else None

        self.store.restore(map(marker, watched))
        cache.wait("the controllers", unseen, PATIENCE + len(cache[POD].all()) / 20)
