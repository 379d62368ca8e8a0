"""Creating the standing objects so that no controller sees a part of them and acts on it."""

from collections.abc import Callable, Iterable, Sequence

from ..._actions import volumes
from ..._actions.launch import await_adoptable, blamed, create_accounts
from ..._documents.sources import Document
from ..._errors import ApiError
from ..._kube import kinds
from ..._kube.transport import PATIENCE
from ..._model.controllers import replicas_of
from ..._model.exported import creatable, is_exported
from ..._model.labels import REVISION_HASH
from ..._model.messages import unknown_fields
from ..._model.pods import node_of
from ..._objects import (
    Obj,
    controller_of,
    dig,
    grouped,
    labels_of,
    name_of,
    namespace_of,
    reference_to,
    some,
    uid_of,
)
from ..._session.scope import Scope
from ..._sync.readiness import await_in_force, await_priority_class
from ..input.adaptation import ENFORCE
from ..input.essentials import DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE, DEVICE_CLASS, DEVICE_SLICE
from ..input.inventory import Inventory, Key, key_of, owner_key
from ..input.workloads import stands_for_custom
from ..problems import UnknownFields
from .adoption import await_adoption, barren, can_adopt, release
from .restoring import close_quota, recount, restore_claims, restore_pod

# The control plane fills in fields of these that cannot be dropped again.
_FILLED_IN = (kinds.CLAIM.name, kinds.VOLUME.name, kinds.JOB.name)


def leniently(inventory: Inventory, document: Document, put: Callable[[bool], Obj]) -> Obj:
    """An unknown field is an error in a manifest. An export may come from a newer Kubernetes."""
    try:
        return put(True)
    except ApiError as error:
        fields = unknown_fields(str(error))
        if not fields or not (is_exported(document.data) or stands_for_custom(document.data)):
            raise
    problem = UnknownFields(fields)
    if not any(
        each.problem == problem and controller_of(document.data) for each in inventory.findings
    ):
        inventory.warn(problem, document.data)
    return put(False)


class Loader:
    def __init__(self, scope: Scope, inventory: Inventory) -> None:
        self._scope, self._inventory = scope, inventory
        self._created: dict[Key | None, Obj] = {}
        self._pods: list[Obj] = []
        self._enforced: dict[str, str] = {}  # the Pod Security level of namespaces that have one
        self._revisions: dict[Key | None, dict[str, str]] = {}  # the labels of an owner's pods

    def _create(self, document: Document, **spec: object) -> None:
        obj, scope = document.data, self._scope
        owner = self._created.get(owner_key(obj))
        references = [reference_to(owner) | {"blockOwnerDeletion": True}] if owner else None
        with blamed(document):
            if obj["kind"] == "Pod":
                labels = labels_of(obj) | self._revisions.get(owner_key(obj), {})
                obj["metadata"] |= {"ownerReferences": references, "labels": labels}
                self._pods.append(
                    leniently(
                        self._inventory, document, lambda s: restore_pod(scope, obj, strict=s)
                    )
                )
                return
            body = creatable(obj)
            body["metadata"] |= {"ownerReferences": references, "finalizers": None}
            if obj["kind"] == "Node":
                body["status"] = obj["status"]
            if spec:
                body["spec"] = body["spec"] | spec
            manifest = not is_exported(obj) or obj["kind"] not in _FILLED_IN
            self._created[key_of(obj)] = leniently(
                self._inventory,
                document,
                lambda strict: scope.write.create(body, strict=strict, manifest=manifest),
            )

    def _create_all(self, documents: Iterable[Document], **spec: object) -> None:
        self._scope.api.each(lambda document: self._create(document, **spec), documents)

    def namespaces(self) -> None:
        scope, everything = self._scope, self._inventory.everything()
        given = {name_of(d.data): d for d in self._inventory.of(kinds.NAMESPACE)}
        users = {namespace_of(d.data): d for d in self._inventory.documents()}

        def make(name: str) -> None:
            labels = dict(labels_of(given[name].data) if name in given else {})
            if level := labels.pop(ENFORCE, None):
                self._enforced[name] = level
            body = {**kinds.NAMESPACE.header, "metadata": {"name": name, "labels": labels}}
            with blamed(given.get(name) or users[name]):
                try:
                    scope.write.create(body)
                except ApiError as error:
                    if error.reason != "AlreadyExists":
                        raise
                    earlier = dict.fromkeys(labels_of(scope.api.get(scope.api.path_of(body))))
                    scope.write.patch(body, {"metadata": {"labels": earlier | labels}})
            scope.write.account(name)

        names = (given.keys() | users.keys()) - {""}
        for name in names:
            scope.write.own(
                name, privileged=name not in given or ENFORCE not in labels_of(given[name].data)
            )
        scope.api.each(make, names)
        create_accounts(scope, everything)

    def _learn_revisions(self) -> list[Obj]:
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
            return []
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
                self._revisions[owner_key(revision)] = labels
            return revisions.all()

    def standing(self, nodes: Sequence[Document]) -> None:
        scope, of = self._scope, self._inventory.of
        components, fleet = scope.components("a twin"), scope.fleet("a twin")
        fleet.remove_nodes(map(name_of, scope.view.nodes()))
        self._create_all(of(kinds.PRIORITY_CLASS, kinds.RUNTIME_CLASS, kinds.STORAGE_CLASS))
        for document in of(kinds.PRIORITY_CLASS):
            await_priority_class(scope.view, document.data)
        revisions = self._learn_revisions()
        if can_adopt(self._inventory, [document.data for document in nodes]):
            self._hand_over(nodes, revisions)
        else:
            with components.frozen(len(nodes)):
                self._surroundings(nodes)
                self._workloads()
                self._rules()
        given = {name_of(document.data) for document in of(kinds.VOLUME)}
        bound = [o for o in self._created.values() if dig(o, "spec", "volumeName") in given]
        await_in_force(scope.view, bound)
        recount(scope, [self._created[key_of(document.data)] for document in of(kinds.QUOTA)])

    def _workloads(self) -> None:
        scope, of = self._scope, self._inventory.of
        for document in of(kinds.STATEFUL_SET):
            size = {"spec": {"replicas": replicas_of(document.data)}}
            scope.write.patch(self._created[key_of(document.data)], size)
        self._create_all(of(kinds.DEPLOYMENT, kinds.JOB, kinds.REPLICATION_CONTROLLER))
        self._create_all(of(kinds.REPLICA_SET))
        self._create_all(of(kinds.POD))
        restore_claims(scope, [document.data for document in of(DEVICE_CLAIM)], self._pods)

    def _hand_over(self, nodes: Sequence[Document], revisions: list[Obj]) -> None:
        """The same while scheduler and controllers run. See adoption.py."""
        scope, of = self._scope, self._inventory.of
        components = scope.components("a twin")
        empty = [self._created.pop(key_of(document.data)) for document in of(kinds.STATEFUL_SET)]
        scope.api.each(scope.write.delete, empty)
        theirs = (each for each in revisions if controller_of(each)["kind"] == "StatefulSet")
        scope.api.each(scope.write.delete, theirs)
        # A DaemonSet wants no pod until it hears of a node.
        pods = grouped(of(kinds.POD), lambda d: controller_of(d.data).get("kind") == "DaemonSet")
        if daemons := pods.get(True):
            self._create_all(daemons)
            await_adoptable(scope)
        self._surroundings(nodes)
        scope.fleet("a twin").await_nodes()
        components.use_scheduler(components.current_config, len(nodes))
        others = grouped(pods.get(False, ()), lambda document: bool(node_of(document.data)))
        adoptees = [d.data for d in others.get(True, ()) if controller_of(d.data)]
        wards = [d.data for d in of(kinds.REPLICA_SET) if controller_of(d.data)]
        self._create_all(others.get(True, ()))
        restore_claims(scope, [document.data for document in of(DEVICE_CLAIM)], self._pods)
        if of(*kinds.CONTROLLERS):
            await_adoptable(scope)
            sizes = (replicas_of(document.data) for document in of(kinds.STATEFUL_SET))
            for old, size in zip(empty, sizes, strict=True):
                scope.write.create(creatable(old) | {"spec": old["spec"] | {"replicas": size}})
            sets = of(kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER)
            scope.api.each(self._create, map(barren, sets))
            await_adoption(scope, kinds.POD, adoptees)
            release(scope, [(self._created[key_of(each.data)], each.data) for each in sets])
            self._create_all(of(kinds.DEPLOYMENT, kinds.JOB))
            await_adoption(scope, kinds.REPLICA_SET, wards)
        self._rules()
        if waiting := others.get(False):
            scope.view.barrier()
            for document in sorted(waiting, key=lambda d: -(d.data["spec"].get("priority") or 0)):
                self._create(document)

    def _rules(self) -> None:
        """Last, because the standing pods may not meet them. Their replacements must."""
        scope, of = self._scope, self._inventory.of
        self._create_all(of(kinds.BUDGET, kinds.LIMIT_RANGE, kinds.QUOTA))
        for document in of(kinds.NAMESPACE):
            if level := self._enforced.get(name_of(document.data)):
                with blamed(document):
                    scope.write.patch(document.data, {"metadata": {"labels": {ENFORCE: level}}})
        for document in of(kinds.QUOTA):
            close_quota(scope, self._created[key_of(document.data)])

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
        standing = [document.data for document in self._inventory.existing.values()]
        made = [Document(obj, "") for obj in volumes.stand_ins(scope, standing)]
        self._create_all([*made, *of(kinds.VOLUME, kinds.CSI_NODE, kinds.SERVICE)])
        self._create_all(of(kinds.CLAIM, DEVICE_CLASS, DEVICE_SLICE, DEVICE_CLAIM_TEMPLATE))
