"""The one write path. Each request that changes the cluster is guarded, journalled and announced.

It goes by the request alone, so our own verbs and the official client are treated alike.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from .._errors import ApiError
from .._kube import kinds, paths
from .._kube.api import APPLY, Reader
from .._kube.kinds import NODE
from .._kube.paths import Target
from .._kube.transport import Query
from .._ledger import admission, entries, fields
from .._model.labels import CREATED_BY
from .._model.pods import is_probe
from .._objects import Obj, dig, labels_of, name_of, title_of, uid_of
from .._sync.probes.helpers import explaining_helpers, labelled
from .._sync.view import View
from .guards import Guards
from .session import Session

# Events, and requests that store nothing of their own.
_UNRECORDED = ("", "events", "bindings")
_UNRECORDED_GROUPS = ("authorization.k8s.io", "authentication.k8s.io", "events.k8s.io")
_OWNERS = {kind.resource for kind in kinds.CONTROLLERS}


@dataclass(frozen=True)
class Request:
    """A request that would change the cluster."""

    method: str
    path: str
    body: object
    query: Query
    form: str  # the content type of a patch
    sender: Callable[[object], Obj]  # takes the body. Returns the reply, or raises ApiError

    @cached_property
    def target(self) -> Target:
        """What its path names."""
        return paths.parse(self.path)

    @property
    def obj(self) -> Obj:
        """Its body if that is an object, and otherwise an empty one."""
        return self.body if isinstance(self.body, dict) else {}

    def send(self) -> Obj:
        """Send it, and return the reply."""
        return self.sender(self.body)


def _scheduler_of(body: Obj) -> str | None:
    spec = dig(body, "spec", "template", "spec") or body.get("spec")
    return None if dig(spec, "nodeName") else dig(spec, "schedulerName")


class Gate:
    """One scope's write path. `mark` names the scope in labels and in the journal."""

    def __init__(self, session: Session, view: View, mark: str) -> None:
        self.mark = mark
        self.namespaces: dict[str, set[str]] = {}  # the scope's own, with the resources put in each
        self.unjournalled = False  # the control plane is dropped or reverted with the scope
        self.guards = Guards(view, session.journal) if session.provider.shared else None
        self._session, self._view, self._journal = session, view, session.journal
        self._api: Reader = view.api
        self._marked: set[str] = set()

    def record(self, new: Iterable[Obj], instead: Iterable[Obj] = ()) -> None:
        """Add entries to the journal for this scope, in place of those in `instead`."""
        self._journal.record(new, self.mark, instead)

    def let_through(self, request: Request) -> Obj:
        """Ask the guards, journal the request, send it, and announce the change."""
        view, target = self._view, request.target
        with view.step(f"the API server to answer {request.method} {request.path}"):
            try:
                if target.namespace != view.helpers:
                    return self._route(request)
                if request.method == "POST" and not target.name and request.obj:
                    body = labelled(request.obj, view.settings.helper_labels)
                    request = replace(request, body=body)
                with explaining_helpers():
                    return self._route(request)
            except ApiError:
                view.cache.check()  # the webhook that failed may be a program that died
                raise
            finally:
                self._announce(target)

    def _announce(self, target: Target) -> None:
        self._view.written.add(target.resource)
        # Pods tell of themselves through their watch, and controllers through their pods.
        if target.resource != "pods" or target.name:
            self._view.changes.written(room=target.resource not in _OWNERS)
        if admission.is_rule(target.collection) and not self.guards:
            self._view.rules.unseen.add(target.collection)
            self._view.watchers.add(self.mark)

    def _route(self, request: Request) -> Obj:
        method, target, resource = request.method, request.target, request.target.resource
        if resource in _UNRECORDED or resource.partition(".")[2] in _UNRECORDED_GROUPS:
            return request.send()
        if target.namespace in self._session.contents:
            self._session.contents[target.namespace].add(resource)
        is_helper = target.namespace == self._view.helpers
        if not is_helper and (name := _scheduler_of(request.obj)):
            self._view.meet_scheduler(name)
        # These need no entry. Probes have the helpers' namespace for as long as the session lasts.
        goes_anyway = target.namespace in self.namespaces or self.unjournalled
        exempt = goes_anyway or (is_helper and is_probe(request.obj))
        if method == "POST" and not target.name:
            return self._create(request, exempt=exempt)
        if method == "DELETE" or target.subresource == "eviction":
            return request.send() if exempt else self._delete(request)
        if method == "POST" or (exempt and not (self.guards and resource in _OWNERS)):
            return request.send()
        return self._change(request, exempt=exempt)

    def _noted(self, intent: list[Obj], request: Request) -> Obj:
        """Journal and send it. Without a clear refusal it may have worked, so the entries stay."""
        if self.guards:
            self.guards.recovery(intent)
        self.record(intent)
        try:
            return request.send()
        except ApiError as error:
            if 400 <= error.status < 500:
                self._journal.forget(intent)
            raise

    def _create(self, request: Request, *, exempt: bool) -> Obj:
        target, body = request.target, request.obj
        if self.guards:
            known = next((k for k in kinds.KNOWN.values() if k.resource == target.resource), None)
            typed = known.header if known else self._foresee(request) if "kind" not in body else {}
            self.guards.objects([typed | body])
        if exempt:
            return request.send()
        # Until the reply gives its UID, only our label tells it from another of that name.
        marked = fields.edited(body, {("metadata", "labels", CREATED_BY): self.mark})
        request = replace(request, body=marked)
        intent = {"collection": target.collection, "mark": self.mark}
        if target.namespace == self._view.helpers:  # nobody else writes there, so the label will do
            if target.collection not in self._marked:
                self.record([intent])
                self._marked.add(target.collection)
            return request.send()
        made = self._noted([intent], request)
        self.record([entries.created(self._api.path_of(made), made)], instead=[intent])
        if not target.namespace and not NODE.matches(made) and not kinds.VOLUME.matches(made):
            self._view.history.note("change", f"created {title_of(made)}")
        return made

    def _foresee(self, request: Request) -> Obj:
        """The object as the request would leave it."""
        method, path = request.method, request.path
        return self._api.dry_run(method, path, request.body, request.query, request.form)

    def _made_here(self, obj: Obj) -> bool:
        return any("created" in e and e["uid"] == uid_of(obj) for e in self._journal.of(self.mark))

    def _delete(self, request: Request) -> Obj:
        if (target := request.target).name:
            targets = [obj] if (obj := self._api.find(target.object)) else []
        else:
            selectors = {k: v for k, v in request.query.items() if k.endswith("Selector")}
            targets = self._api.items(target.collection, selectors)
        older = [
            obj
            for obj in targets
            if not self._made_here(obj) and labels_of(obj).get(CREATED_BY) != self.mark
            if not (kinds.NAMESPACE.matches(obj) and name_of(obj) in self.namespaces)
        ]
        if self.guards:
            self.guards.deletions(older)
        intent = [entry for obj in older for entry in entries.deleted(self._api.path_of(obj), obj)]
        return self._noted(intent, request)

    def _change(self, request: Request, *, exempt: bool) -> Obj:
        target = request.target
        if not (old := self._api.find(request.path)):
            creates = request.method == "PUT" or request.form == APPLY
            if creates and not target.subresource:
                return self._create(request, exempt=exempt)
            return request.send()
        new = self._foresee(request)
        edits = fields.difference(old, new)
        if not target.subresource:  # the status may have moved on since we read it
            edits = {field: value for field, value in edits.items() if field[0] != "status"}
        if self.guards and NODE.matches(old):
            self._view.sync()
            self.guards.nodes({name_of(old): edits})
        elif self.guards and any(field[0] != "metadata" for field in edits):
            scaled = target.subresource == "scale"
            self.guards.objects([self._scaled(target, new) if scaled else new])
        if exempt or self._made_here(old):
            return request.send()
        intent = entries.changed(request.path, old, edits)
        result = self._noted(intent, request)
        # A time or an allocated port may differ from the dry run's.
        real = entries.changed(request.path, old, {f: fields.read(result, f) for f in edits})
        if real != intent:
            self.record(real, instead=intent)
        return result

    def _scaled(self, target: Target, scale: Obj) -> Obj:
        owner = self._api.get(target.object)
        return owner | {"spec": owner["spec"] | {"replicas": dig(scale, "spec", "replicas")}}
