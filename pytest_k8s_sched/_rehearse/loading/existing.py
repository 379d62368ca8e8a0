"""Restoring the existing objects straight into etcd, with their UIDs, owners, status and ages."""

from collections.abc import Sequence
from uuid import uuid4

from ..._actions import volumes
from ..._actions.launch import blamed, create_accounts
from ..._errors import ApiError
from ..._kube import kinds
from ..._model.labels import JOB_TRACKING, KEEP_STATUS, REVISION_HASH, STUCK
from ..._model.pods import is_active, is_finished, is_stuck, node_of, phase_of
from ..._objects import (
    Obj,
    annotations_of,
    controller_of,
    dig,
    grouped,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    some,
    timestamp,
)
from ..._providers.embedded.node import pod_status
from ..._session.checkpoint import erase, restore
from ..._session.order import start_dispatcher
from ..._session.scope import Scope
from ..._sync.readiness import await_in_force, await_priority_class
from ..input.adaptation import ENFORCE
from ..input.catalog import is_built_in
from ..input.essentials import DEVICE_CLAIM, LOADED
from ..input.inventory import Draft, Key, add_metadata, key_of, owner_key
from ..input.progress import newest_members
from .admission import admitted
from .likeness import likeness, own_result
from .overlay import overlay

_CLASSES = (kinds.PRIORITY_CLASS, kinds.RUNTIME_CLASS, kinds.STORAGE_CLASS)
_COUNTING = (kinds.QUOTA, kinds.BUDGET)  # whose controllers must find the pods there


def _make_namespaces(scope: Scope, draft: Draft) -> None:
    """Through the API server, because the twin has some of them already."""
    given = {name_of(document.data): document for document in draft.of(kinds.NAMESPACE)}
    users = {namespace_of(document.data): document for document in draft.documents()}
    labels = {name: labels_of(document.data) for name, document in given.items()}

    def make(name: str) -> None:
        metadata = {"name": name, "labels": labels.get(name, {})}
        body = kinds.NAMESPACE.header | {"metadata": metadata}
        with blamed(given.get(name) or users[name]):
            try:
                scope.write.create(body)
            except ApiError as error:
                if error.reason != "AlreadyExists":
                    raise
                earlier = dict.fromkeys(labels_of(scope.api.get(scope.api.path_of(body))))
                scope.write.patch(body, {"metadata": {"labels": earlier | labels.get(name, {})}})
        scope.write.account(name)

    names = (given.keys() | users.keys()) - {""}
    for name in names:
        scope.write.own(name, privileged=ENFORCE not in labels.get(name, ()))
    scope.api.each(make, names)
    create_accounts(scope, draft.everything())


def _choose_uids(scope: Scope, draft: Draft) -> dict[Key, str]:
    """Each object's own, where it has one to itself.

    The garbage collector never forgets an owner that it has seen deleted. So a workload gets a
    new UID on a control plane that may have had the same one before.
    """
    uids: dict[Key, str] = {}
    used, earlier = set(), scope.session.restored_owners
    for key, document in draft.existing.items():
        uid = str(document.data["metadata"].get("uid") or "")
        if kinds.makes_pods(document.data) and key[0] != kinds.POD.name:
            uid = "" if scope.settings.warm or uid in earlier else uid
            earlier.add(uid)
        uids[key] = uid if uid and uid not in used else str(uuid4())
        used.add(uid)
    return uids


def _pair_claims(draft: Draft) -> None:
    """Reserve each volume for its claim. Their controller then binds them."""
    given = {name_of(volume): volume for volume in draft.objects(kinds.VOLUME)}
    for claim in draft.objects(kinds.CLAIM):
        if volume := given.get(claim["spec"].get("volumeName")):
            volume["spec"]["claimRef"] = {"namespace": namespace_of(claim), "name": name_of(claim)}
        else:
            claim["spec"].pop("volumeName", None)


def _is_free_claim(obj: Obj) -> bool:
    """Whether it is a PersistentVolumeClaim with neither a volume nor an owner."""
    is_tied = dig(obj, "spec", "volumeName") or obj["metadata"]["ownerReferences"]
    return kinds.CLAIM.matches(obj) and not is_tied


def _as_it_was(pod: Obj, given: Obj) -> Obj:
    """The pod with its node and status, and with what its kubelet must know to leave it so."""
    metadata, status, notes = pod["metadata"], given.get("status") or {}, {}
    if node := node_of(given):
        pod["spec"] = pod["spec"] | {"nodeName": node}
    if node and phase_of(given) == "Running" and not status.get("conditions"):  # written by hand
        pod = pod_status.updated(pod, pod_status.started(pod, None, "10.0.0.1"))
    elif status and (node or is_finished(given)) and phase_of(given) != "Unknown":
        pod["status"] = pod["status"] | {k: v for k, v in status.items() if k != "message"}
        notes[KEEP_STATUS] = "true"
    if controller_of(pod).get("kind") == kinds.JOB.name and is_active(given):
        metadata["finalizers"] = [JOB_TRACKING]  # or its end would not count
    if is_terminating(given):
        metadata["deletionTimestamp"] = given["metadata"]["deletionTimestamp"]
        metadata["deletionGracePeriodSeconds"] = 30
        metadata["finalizers"] = [f"k8s-sched.io/{STUCK}"] if is_stuck(given) else None
    metadata["annotations"] = annotations_of(pod) | notes
    return pod


class _Restorer:
    """Turns a draft's existing objects into what etcd holds of them, and stores that."""

    def __init__(self, scope: Scope, draft: Draft) -> None:
        self._scope, self._draft = scope, draft
        self._uids = _choose_uids(scope, draft)

    def _owners(self, obj: Obj) -> list[Obj]:
        """Its references to owners that are restored too, or that no controller here knows."""
        found = []
        for owner in obj["metadata"].get("ownerReferences") or ():
            keys = ((owner.get("kind"), n, owner.get("name")) for n in (namespace_of(obj), ""))
            uid = next(filter(None, map(self._uids.get, keys)), None)
            reference: Obj = {key: str(owner.get(key)) for key in ("apiVersion", "kind", "name")}
            reference["controller"] = bool(owner.get("controller"))
            if uid and is_built_in(owner) and owner["kind"] != kinds.NAMESPACE.name:
                found.append(reference | {"uid": uid, "blockOwnerDeletion": True})
            elif kinds.POD.matches(obj):
                found.append(reference | {"uid": str(owner.get("uid") or uuid4())})
        return found

    def _stored(self, given: Obj, result: Obj) -> Obj:
        """What goes into etcd, from the object as it was given and as it was admitted."""
        identity = {
            "name": name_of(given),
            "namespace": namespace_of(given),
            "uid": self._uids[key_of(given)],
            "creationTimestamp": given["metadata"].get("creationTimestamp") or timestamp(),
            "ownerReferences": self._owners(given),
        }
        obj = result | {"metadata": result["metadata"] | identity}
        if kinds.POD.matches(obj):
            obj["metadata"].pop("managedFields", None)
            return _as_it_was(obj, given)
        if kinds.NODE.matches(obj):  # admission has tainted it as not ready
            obj["spec"]["taints"] = given["spec"].get("taints")
        elif kinds.JOB.matches(obj):
            obj["status"] = given.get("status")
        elif DEVICE_CLAIM.matches(obj) and (allocation := dig(given, "status", "allocation")):
            users = [
                user | {"uid": uid}
                for user in given["status"].get("reservedFor") or ()
                if (uid := self._uids.get(("Pod", namespace_of(obj), user.get("name"))))
            ]
            obj["status"] = {"allocation": allocation, "reservedFor": users}
            obj["metadata"]["finalizers"] = ["resource.kubernetes.io/delete-protection"]
        return obj

    def _prepared(self, *wanted: kinds.Kind) -> list[Obj]:
        """What goes into etcd of these kinds. One dry run serves all objects that are alike."""
        scope, draft = self._scope, self._draft
        groups = list(grouped(draft.of(*wanted), lambda each: likeness(each.data)).values())
        results = scope.api.each(lambda alike: admitted(scope, draft, alike[0]), groups)
        stored = {
            key_of(each.data): self._stored(each.data, own_result(result, each.data))
            for alike, result in zip(groups, results, strict=True)
            for each in alike
        }
        return [stored[key] for key in draft.existing if key in stored]  # in the input's order

    def _learn_revisions(self, stateful_sets: Sequence[Obj]) -> None:
        """Label their newest pods with the hash of the template as it is loaded.

        With no replicas yet, their controller works that out and creates nothing.
        """
        cache = self._scope.view.cache[kinds.STATEFUL_SET]

        def revision(owner: Obj) -> str | None:
            live = cache.get(name_of(owner), namespace_of(owner))
            return dig(live, "status", "updateRevision")  # type: ignore[no-any-return]

        def late() -> str | None:
            return some(name_of(each) for each in stateful_sets if not revision(each)) or None

        restore(self._scope, (s | {"spec": s["spec"] | {"replicas": 0}} for s in stateful_sets))
        self._scope.view.expect("the StatefulSet controller", late)
        members = grouped(self._draft.objects(kinds.POD), owner_key)
        for owner in self._draft.objects(kinds.STATEFUL_SET):
            pods = members.get(key_of(owner), ())
            newest = set(map(name_of, newest_members(owner, pods)))
            for pod in pods:  # without its environment, an old template could have that hash too
                label = revision(owner) if name_of(pod) in newest else "superseded"
                add_metadata(pod, "labels", {REVISION_HASH: label})

    def nodes_and_classes(self) -> None:
        """Restore what admission and the kubelets must know before there are pods."""
        scope, components = self._scope, self._scope.components("a twin")
        erase(scope, scope.view.nodes())
        restore(scope, self._prepared(kinds.NODE, *_CLASSES))
        _pair_claims(self._draft)
        restore(scope, volumes.stand_ins(scope, [d.data for d in self._draft.existing.values()]))
        components.use_scheduler(components.current_config, len(scope.view.nodes()))
        scope.fleet("a twin").await_nodes()
        for priority_class in self._draft.objects(kinds.PRIORITY_CLASS):
            await_priority_class(scope.view, priority_class)

    def the_rest(self) -> None:
        """Restore the rest. No controller acts before volumes are bound and quotas are in force."""
        scope = self._scope
        separate = (kinds.NAMESPACE, kinds.NODE, kinds.POD, *_CLASSES, *_COUNTING)
        objects = self._prepared(*(kind for kind in LOADED.values() if kind not in separate))
        counting = self._prepared(*_COUNTING)
        self._learn_revisions(list(filter(kinds.STATEFUL_SET.matches, objects)))
        unbound = list(filter(_is_free_claim, objects))
        objects = [obj for obj in objects if not _is_free_claim(obj)]
        with scope.session.cutover().restoring([*objects, *self._prepared(kinds.POD)]):
            if unbound:  # or the provisioner could come before a volume that stands ready
                await_in_force(scope.view, list(filter(kinds.VOLUME.matches, objects)))
                for claim in unbound:
                    restore(scope, [claim])
                start_dispatcher(scope).await_claims()
            restore(scope, counting)
            bound = (c for c in filter(kinds.CLAIM.matches, objects) if c["spec"].get("volumeName"))
            await_in_force(scope.view, [*bound, *filter(kinds.QUOTA.matches, counting)])
        scope.view.written |= {LOADED[key[0]].resource for key in self._draft.existing}


def restore_existing(scope: Scope, draft: Draft) -> None:
    """Replace the nodes with the draft's, and add its other existing objects."""
    _make_namespaces(scope, draft)
    restorer = _Restorer(scope, draft)
    restorer.nodes_and_classes()
    overlay(scope, draft)
    restorer.the_rest()
