"""Creating the standing objects while scheduler and controllers are stopped."""

from collections.abc import Iterable, Sequence

from .._actions import volumes
from .._actions.launch import blamed, create_accounts
from .._documents.sources import Document
from .._errors import ApiError
from .._kube import kinds
from .._kube.api import MERGE
from .._kube.transport import PATIENCE
from .._model.controllers import replicas_of
from .._model.exported import creatable, is_exported
from .._model.labels import KEEP_STATUS, REVISION_HASH
from .._model.pods import node_of, phase_of
from .._objects import (
    Obj,
    annotations_of,
    controller_of,
    dig,
    labels_of,
    name_of,
    namespace_of,
    reference_to,
    some,
    uid_of,
)
from .._session.scope import Scope
from .._sync.readiness import await_in_force, await_priority_class
from .inventory import Inventory, Key, key_of, owner_key

# The control plane fills in fields of these that cannot be dropped again.
_FILLED_IN = (kinds.CLAIM.name, kinds.VOLUME.name, kinds.JOB.name)


def restore_pod(scope: Scope, pod: Obj, *, strict: bool = False) -> Obj:
    """Create a pod as it was. Only a healthy one can leave its status to the kubelet."""
    body = creatable(pod)
    body["metadata"] |= {
        "ownerReferences": pod["metadata"].get("ownerReferences"),
        "finalizers": None,
    }
    # Admission works these out anew, and refuses a pod that brings other values.
    body["spec"] = {
        k: v
        for k, v in body["spec"].items()
        if k not in ("priority", "preemptionPolicy", "overhead")
    }
    keep = node_of(pod) and phase_of(pod) != "Unknown" and "status" in pod
    status = pod.get("status") or {}
    if phase_of(pod) == "Running" and not status.get("conditions"):
        keep = False  # written by hand
    if keep:
        body["metadata"]["annotations"] = annotations_of(body) | {KEEP_STATUS: "true"}
    created = scope.write.create(body, strict=strict)
    if not keep:
        return created
    kept = (
        "phase",
        "reason",
        "startTime",
        "conditions",
        "containerStatuses",
        "initContainerStatuses",
    )
    patch = {"status": {key: status[key] for key in kept if key in status}}
    return scope.write.request("PATCH", scope.api.path_of(created, "status"), patch, form=MERGE)


class Loader:
    def __init__(self, scope: Scope, inventory: Inventory) -> None:
        self._scope, self._inventory = scope, inventory
        self._created: dict[Key | None, Obj] = {}
        self._revisions: dict[str, dict[str, str]] = {}  # the labels of an owner's current pods

    def _create(self, document: Document, **spec: object) -> None:
        obj, scope = document.data, self._scope
        strict = not is_exported(obj)
        owner = self._created.get(owner_key(obj))
        references = [reference_to(owner) | {"blockOwnerDeletion": True}] if owner else None
        with blamed(document):
            if obj["kind"] == "Pod":
                labels = labels_of(obj) | self._revisions.get(uid_of(owner) if owner else "", {})
                obj["metadata"] |= {"ownerReferences": references, "labels": labels}
                restore_pod(scope, obj, strict=strict)
                return
            body = creatable(obj)
            body["metadata"] |= {"ownerReferences": references, "finalizers": None}
            if obj["kind"] == "Node":
                body["status"] = obj["status"]
            if spec:
                body["spec"] = body["spec"] | spec
            manifest = strict or obj["kind"] not in _FILLED_IN
            self._created[key_of(obj)] = scope.write.create(body, strict=strict, manifest=manifest)

    def _create_all(self, documents: Iterable[Document], **spec: object) -> None:
        self._scope.api.each(lambda document: self._create(document, **spec), documents)

    def namespaces(self) -> None:
        scope, everything = self._scope, self._inventory.everything()
        given = {name_of(d.data): d for d in self._inventory.of(kinds.NAMESPACE)}
        users = {namespace_of(obj): obj for obj in everything}

        def make(name: str) -> None:
            source = (
                given.get(name)
                or self._inventory.standing.get(key_of(users[name]))
                or self._inventory.new[key_of(users[name])]
            )
            metadata = given[name].data["metadata"] if name in given else {}
            body = {
                **kinds.NAMESPACE.header,
                "metadata": {"name": name, "labels": metadata.get("labels")},
            }
            with blamed(source):
                try:
                    scope.write.create(body)
                except ApiError as error:
                    if error.reason != "AlreadyExists":
                        raise
                    scope.write.patch(body, body)
            scope.write.account(name)

        names = (given.keys() | users.keys()) - {""}
        for name in names:
            scope.write.own(name, privileged=True)
        scope.api.each(make, names)
        create_accounts(scope, everything)

    def _learn_revisions(self) -> None:
        """Their pods must carry the hash of the template as we load it, or they would be replaced.

        With no nodes and no replicas yet, their controllers work it out and create nothing.
        """
        scope, inventory = self._scope, self._inventory
        self._create_all(inventory.of(kinds.STATEFUL_SET), replicas=0)
        self._create_all(inventory.of(kinds.DAEMON_SET))
        owners = {
            uid_of(obj): obj
            for key, obj in self._created.items()
            if key and key[0] in ("StatefulSet", "DaemonSet")
        }
        if not owners:
            return
        with scope.view.cache.following(kinds.REVISION.path()) as revisions:

            def late() -> str | None:
                done = {controller_of(revision).get("uid") for revision in revisions.all()}
                return (
                    some(name_of(owner) for uid, owner in owners.items() if uid not in done) or None
                )

            scope.view.cache.wait("first revisions", late, PATIENCE)
            for revision in revisions.all():
                owner = controller_of(revision)
                labels = {REVISION_HASH: name_of(revision)}
                if owner["kind"] == "DaemonSet":
                    labels = {
                        REVISION_HASH: labels_of(revision)[REVISION_HASH],
                        "pod-template-generation": "1",
                    }
                self._revisions[owner["uid"]] = labels

    def standing(self, nodes: Sequence[Document]) -> None:
        scope, of = self._scope, self._inventory.of
        components, fleet = scope.components("a twin"), scope.fleet("a twin")
        fleet.remove_nodes(map(name_of, scope.view.nodes()))
        self._create_all(of(kinds.PRIORITY_CLASS, kinds.RUNTIME_CLASS, kinds.STORAGE_CLASS))
        for document in of(kinds.PRIORITY_CLASS):
            await_priority_class(scope.view, document.data)
        if not of(kinds.POD, *kinds.CONTROLLERS):
            self._surroundings(nodes)
            self._create_all(of(kinds.LIMIT_RANGE))
            fleet.await_nodes()
            components.use_scheduler(components.current_config, len(nodes))
        else:
            self._learn_revisions()
            with components.frozen(len(nodes)):
                self._surroundings(nodes)
                for document in of(kinds.STATEFUL_SET):
                    size = {"spec": {"replicas": replicas_of(document.data)}}
                    scope.write.patch(self._created[key_of(document.data)], size)
                self._create_all(of(kinds.DEPLOYMENT, kinds.JOB, kinds.REPLICATION_CONTROLLER))
                self._create_all(of(kinds.REPLICA_SET))
                self._create_all(of(kinds.POD))
                # Only now, because the standing pods may not meet them. Their replacements must.
                self._create_all(of(kinds.LIMIT_RANGE))
        self._create_all(of(kinds.QUOTA))
        volumes_given = {name_of(document.data) for document in of(kinds.VOLUME)}
        pending = [
            obj
            for obj in self._created.values()
            if obj["kind"] == kinds.QUOTA.name or dig(obj, "spec", "volumeName") in volumes_given
        ]
        await_in_force(scope.view, pending)

    def _surroundings(self, nodes: Sequence[Document]) -> None:
        scope, of = self._scope, self._inventory.of
        self._create_all(nodes)
        scope.view.cache.catch_up()
        given = {name_of(document.data): document.data for document in of(kinds.VOLUME)}
        for claim in (document.data for document in of(kinds.CLAIM)):
            if volume := given.get(claim["spec"].get("volumeName")):
                volume["spec"]["claimRef"] = {
                    "namespace": namespace_of(claim),
                    "name": name_of(claim),
                }
            else:
                claim["spec"].pop("volumeName", None)
        standing = [document.data for document in self._inventory.standing.values()]
        made = [Document(obj, "") for obj in volumes.stand_ins(scope, standing)]
        self._create_all([*made, *of(kinds.VOLUME, kinds.CSI_NODE, kinds.SERVICE, kinds.BUDGET)])
        self._create_all(of(kinds.CLAIM))
