"""A scope's verbs. Nothing above this module can write by another way."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import partial

from .._kube import kinds
from .._kube.api import APPLY, MERGE, unless_gone, unless_present
from .._kube.transport import is_conflict, retrying
from .._ledger import node_edits
from .._ledger.fields import Edits
from .._model.podspec import containers_of, template_of
from .._objects import Obj, namespace_of, suffix
from .._sync.view import View
from .gate import Gate, Request
from .session import Session

_UNSCHEDULABLE = ("spec", "unschedulable")
_PRIVILEGED = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in ("enforce", "warn")}
# Owns the fields that came from a manifest, so that the next one can drop them.
MANAGER = "k8s-sched-manifest"


def _validation(strict: bool) -> Obj:
    return {"fieldValidation": "Strict" if strict else "Ignore"}


class Writer:
    """The changes that one scope can make. Each passes its gate."""

    def __init__(self, session: Session, view: View, mark: str) -> None:
        self.gate = Gate(session, view, mark)
        self._session, self._view, self._api = session, view, session.connection.api

    def request(
        self, method: str, path: str, body: object, query: Obj | None = None, form: str = ""
    ) -> Obj:
        """Send any request that changes the cluster."""

        def send(body: object) -> Obj:
            return self._api.write(method, path, body, query, form)

        return self.gate.let_through(Request(method, path, body, query or {}, form, send))

    def create(self, obj: Obj, *, strict: bool = True) -> Obj:
        """Create the object. Its fields count as a manifest's, so that `apply` can drop them."""
        query = _validation(strict) | {"fieldManager": MANAGER}
        return self.request("POST", self._api.kind_of(obj).path(namespace_of(obj)), obj, query)

    def apply(self, obj: Obj, *, strict: bool = True) -> Obj:
        """Like `kubectl apply`: what the last manifest set and this one leaves out is removed."""
        path = self._api.path_of(obj)
        retrying(is_conflict)(self._count_as_applied, path)
        query = _validation(strict) | {"fieldManager": MANAGER, "force": "true"}
        return self.request("PATCH", path, _without_repeats(obj), query, APPLY)

    def is_ours(self, obj: Obj) -> bool:
        """Whether an open scope made the object of that name, or its namespace."""
        goes_anyway = namespace_of(obj) in self._view.namespaces or self.gate.unjournalled
        return goes_anyway or self._session.journal.has_made(self._api.path_of(obj))

    def _count_as_applied(self, path: str) -> None:
        """Creating is cheaper than applying, and the server takes our word for which it was."""
        metadata = self._api.get(path)["metadata"]
        before = metadata.get("managedFields") or []
        after = [m | {"operation": "Apply"} if m["manager"] == MANAGER else m for m in before]
        if after != before:
            change = {"managedFields": after, "resourceVersion": metadata["resourceVersion"]}
            self.request("PATCH", path, {"metadata": change}, form=MERGE)

    def patch(
        self,
        obj: Obj,
        change: Obj | list[Obj],
        subresource: str = "",
        form: str = MERGE,
        *,
        manifest: bool = False,
    ) -> Obj:
        """Patch an object. The fields of a `manifest` can be dropped by the next one."""
        query = _validation(True) | ({"fieldManager": MANAGER} if manifest else {})
        return self.request("PATCH", self._api.path_of(obj, subresource), change, query, form)

    def post(self, obj: Obj, subresource: str, body: Obj) -> Obj:
        """Post to a subresource of an object, such as a pod's eviction."""
        return self.request("POST", self._api.path_of(obj, subresource), body)

    def delete(self, obj: Obj, **options: object) -> None:
        """Delete the object. One that is gone already is no error."""
        body = {"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background"}
        unless_gone(lambda: self.request("DELETE", self._api.path_of(obj), body | options))

    def force_delete(self, pods: Iterable[Obj]) -> None:
        """Delete these pods with no grace period."""
        self._api.each(partial(self.delete, gracePeriodSeconds=0), pods)

    def namespace(self, *, privileged: bool = False) -> str:
        """Create a namespace for this scope, and return its name."""
        name = f"k8s-sched-{suffix(8)}"
        self.own(name, privileged=privileged)
        self._session.create_namespace(name, self.gate.mark, _PRIVILEGED if privileged else None)
        return name

    def own(self, namespace: str, *, privileged: bool) -> None:
        """Make a namespace the scope's own. All that is in it goes with it, so needs no entry."""
        self.gate.namespaces[namespace] = self._session.contents[namespace] = set()
        self._view.namespaces.add(namespace)
        if privileged:
            self._view.privileged.add(namespace)

    def account(self, namespace: str, name: str = "default") -> None:
        """Create a ServiceAccount unless it exists, since pods are refused without theirs."""
        metadata = {"name": name, "namespace": namespace}
        unless_present(lambda: self.create({**kinds.SERVICE_ACCOUNT.header, "metadata": metadata}))

    def cordon(self, names: Iterable[str], description: str) -> None:
        """Mark these nodes unschedulable."""
        self.edit_nodes({name: {_UNSCHEDULABLE: True} for name in names}, description)

    def uncordon(self, names: Iterable[str], description: str) -> None:
        """Mark these nodes schedulable."""
        self.edit_nodes({name: {_UNSCHEDULABLE: None} for name in names}, description)

    def edit_nodes(self, edits: Mapping[str, Edits], description: str) -> None:
        """Set single fields of many nodes, and wait for the taints and labels that follow."""
        view, connection = self._view, self._session.connection
        view.sync()
        if self.gate.guards:
            self.gate.guards.nodes(edits)
        view.history.note("change", description)
        node_edits.edit(connection, self.gate.record, edits)
        with view.step("the node controller"):
            node_edits.await_mirrors(connection, edits)

    def edited_nodes(self) -> list[Obj]:
        """The journal entries of this scope's edits to nodes."""
        return [entry for entry in self._session.journal.of(self.gate.mark) if "node" in entry]

    def await_rules(self) -> None:
        """Return once admission enforces the policies and webhooks as they now are."""
        with self._view.step("admission"):
            self._view.rules.catch_up()


def _without_repeats(obj: Obj) -> Obj:
    """A container may set a variable twice, and the last wins. Server-side apply refuses that."""
    obj = deepcopy(obj)
    for *_, container in containers_of(template_of(obj) or {"spec": {}}):
        if container.get("env"):
            container["env"] = list({each.get("name"): each for each in container["env"]}.values())
    return obj
