"""Asking the API server what it makes of an object, without storing it."""

from collections.abc import Callable
from functools import partial

from ..._actions.launch import blamed
from ..._documents.sources import Document
from ..._errors import ApiError, InputError
from ..._kube import kinds
from ..._model.exported import creatable, is_exported
from ..._model.messages import unknown_fields
from ..._model.resources.quantity import amounts
from ..._objects import Obj, namespace_of
from ..._session.scope import Scope
from ..._session.writer import MANAGER
from ..input.catalog import is_built_in
from ..input.inventory import Draft, Inventory, key_of
from ..input.workloads import stands_for_custom
from ..problems import Invalid, UnknownFields

# Admission works these out for a pod, and refuses one that brings other values.
_COMPUTED = ("priority", "preemptionPolicy", "overhead")
_ACCOUNT = ("serviceAccountName", "serviceAccount", "automountServiceAccountToken")
# The control plane fills in fields of these, which a manifest must not take away again.
_FILLED_IN = (kinds.CLAIM, kinds.VOLUME, kinds.JOB)


def leniently(draft: Draft, document: Document, send: Callable[[bool], Obj]) -> Obj:
    """Send it with strict validation. Only an export may have fields of a newer Kubernetes."""
    try:
        return send(True)
    except ApiError as error:
        fields = unknown_fields(str(error))
        if not fields or not (is_exported(document.data) or stands_for_custom(document.data)):
            raise
    problem = UnknownFields(fields)
    if not is_exported(document.data) or all(each.problem != problem for each in draft.findings):
        draft.warn(problem, document.data)
    return send(False)


def _dry_run(scope: Scope, obj: Obj, strict: bool) -> Obj:
    kind, namespace, body = scope.api.kind_of(obj), namespace_of(obj), creatable(obj)
    body["metadata"] = body["metadata"] | {"ownerReferences": None, "finalizers": None}
    if "status" in obj:  # the server drops it, but only once it has found it readable
        body["status"] = obj["status"]
    if kind is kinds.POD:  # no quota, limit range or Pod Security has a say there
        namespace = body["metadata"]["namespace"] = scope.view.helpers
        spec = {k: v for k, v in body["spec"].items() if k not in (*_COMPUTED, *_ACCOUNT)}
        body["spec"] = spec | {"automountServiceAccountToken": False}
    query = {"fieldValidation": "Strict" if strict else "Ignore"}
    if kind not in _FILLED_IN:
        query["fieldManager"] = MANAGER
    return scope.api.dry_run("POST", kind.path(namespace), body, query)


def admitted(scope: Scope, draft: Draft, document: Document) -> Obj:
    """The object as it would be stored, with its defaults. Raises ApiError if it is not valid."""
    obj = document.data
    with blamed(document):
        result = leniently(draft, document, partial(_dry_run, scope, obj))
    if kinds.POD.matches(obj):
        spec = result["spec"]
        del spec["serviceAccount"]
        own = ["serviceAccountName"]
        if "priority" in obj["spec"]:  # it has been admitted before, under the classes of its day
            spec.pop("priorityClassName", None)
            own += [*_COMPUTED, "priorityClassName"]
        spec |= {key: obj["spec"][key] for key in own if obj["spec"].get(key) is not None}
        # The server has not read this, and one unreadable pod in etcd breaks every list of pods.
        with blamed(document):
            amounts(spec.get("overhead"))
    return result


def _objection(scope: Scope, obj: Obj) -> ApiError | InputError | None:
    """Why the API server would call the object invalid, if it would."""
    body = creatable(obj)
    body["metadata"] = body["metadata"] | {"namespace": None}
    try:
        path = scope.api.kind_of(obj).path(scope.view.helpers)
        scope.api.dry_run("POST", path, body, {"fieldValidation": "Strict"})
    except InputError as error:
        return error
    except ApiError as error:
        if error.status in (400, 422):
            return error
        if error.status not in (403, 409):
            raise
    return None


def require_valid(scope: Scope, document: Document) -> None:
    """Raise what the API server would, if the manifest is not valid."""
    if error := _objection(scope, document.data):
        with blamed(document):
            raise error


def validate_as_written(scope: Scope, given: Inventory, draft: Draft) -> None:
    """Show the API server, as the user wrote it, what it will get altered or not at all."""
    altered = {key_of(document.data): document.data for document in draft.applied()}
    for document in given.applied():
        obj = document.data
        if is_exported(obj) or stands_for_custom(obj) or not kinds.makes_pods(obj):
            continue
        if obj != altered.get(key_of(obj), obj):
            require_valid(scope, document)
    for obj in (document.data for document in given.replaced):
        if not is_exported(obj) and is_built_in(obj) and (error := _objection(scope, obj)):
            names = unknown_fields(str(error))
            draft.warn(UnknownFields(names, dropped=False) if names else Invalid(str(error)), obj)
