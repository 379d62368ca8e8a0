"""Asking the API server what it makes of an object, and giving it the input's admission policies."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..._actions.launch import blamed, put
from ..._documents.sources import Document
from ..._errors import ApiError, InputError
from ..._explain.proposals import path_text
from ..._kube import kinds
from ..._model.controllers import replicas_of
from ..._model.exported import creatable, is_exported
from ..._model.labels import OPERATED
from ..._model.messages import BAD_QUANTITY, denied_by_policy, unknown_fields
from ..._model.podspec import containers_of, template_of
from ..._model.resources.quantity import amounts
from ..._objects import Obj, annotations_of, dig, namespace_of
from ..._session.scope import Scope
from ..._session.writer import MANAGER
from ..findings import Finding, label_of
from ..input.catalog import is_built_in
from ..input.inventory import Draft, Inventory, key_of
from ..input.policies import GAPS
from ..input.remarks import Gap
from ..input.stand_ins import in_own_terms, stands_for_custom
from ..problems import Invalid, ObjectRefused, UnknownFields

# Admission works these out for a pod, and refuses one that brings other values.
_COMPUTED = ("priority", "preemptionPolicy", "overhead")
_ACCOUNT = ("serviceAccountName", "serviceAccount", "automountServiceAccountToken")
# The control plane fills in fields of these, which a manifest must not take away again.
_FILLED_IN = (kinds.CLAIM, kinds.VOLUME, kinds.JOB)
# We alter manifests, and apply them in steps. So a policy sees each in a dry run, as it was written,
# and then only what the controllers create. An operator's pods are too rough a copy to be judged.
_AS_IN_REALITY = {
    "name": "k8s-sched.io/as-in-reality",
    "expression": "request.operation == 'CREATE' && (has(request.dryRun) && request.dryRun || "
    "request.resource.resource in ['pods', 'replicasets', 'persistentvolumeclaims']) && "
    f"!(has(object.metadata.annotations) && '{OPERATED}' in object.metadata.annotations)",
}


def leniently(draft: Draft, document: Document, send: Callable[[bool], Obj]) -> Obj:
    """Send it with strict validation. Only an export may have fields of a newer Kubernetes."""
    try:
        return send(True)
    except ApiError as error:
        fields = unknown_fields(str(error))
        if not fields or not (is_exported(document.data) or stands_for_custom(document.data)):
            raise
    field_map = draft.fields.get(label_of(document.data), {})
    problem = UnknownFields([in_own_terms(field_map, each) for each in fields])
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


def _objection(scope: Scope, obj: Obj, namespace: str) -> ApiError | InputError | None:
    """Why the API server would call the object invalid in that namespace, if it would."""
    body = creatable(obj)
    body["metadata"] = body["metadata"] | {"namespace": None}
    try:
        path = scope.api.kind_of(obj).path(namespace)
        scope.api.dry_run("POST", path, body, {"fieldValidation": "Strict"})
    except InputError as error:
        return error
    except ApiError as error:
        if error.status in (400, 422) or denied_by_policy(str(error)):
            return error
        if error.status not in (403, 409):
            raise
    return None


def _unreadable_quantity(obj: Obj) -> str | None:
    """A request or a limit that is no quantity. The API server does not say which one it means."""
    for container in containers_of(template) if (template := template_of(obj)) else ():
        for side in ("requests", "limits"):
            written = dig(container.spec, "resources", side)
            try:
                amounts(written if isinstance(written, dict) else None)
            except InputError as error:
                if stands_for_custom(obj):  # whose containers have names that the user never wrote
                    path = ("spec", "template", "spec", *container.path, "resources", side)
                    return f"{path_text(path)}: {error}"
                return f"{side} of container {container.spec.get('name')}: {error}"
    return None


def turn_away(draft: Draft, document: Document, error: Exception) -> None:
    """Leave out an object that the API server does not take, and say why."""
    obj, label, cause = document.data, label_of(document.data), document.cause_of(error)
    draft.withdraw(obj)
    if getattr(error, "status", None) == 403 or denied_by_policy(cause):
        pods = replicas_of(obj) if kinds.makes_pods(obj) else 0
        problem = ObjectRefused(re.sub(r" \(HTTP \d+\)$", "", cause), pods=pods)
        draft.findings.append(Finding(problem, label))
        return
    if BAD_QUANTITY in cause:
        cause = _unreadable_quantity(obj) or cause
    cause = in_own_terms(draft.fields.get(label, {}), cause)
    if stands_for_custom(obj):  # its operator may make something else of it
        draft.leave(Gap.NO_VALID_WORKLOAD, label)
        draft.warn(Invalid(cause), obj)
    else:
        draft.reject(document, cause)


def is_valid(scope: Scope, draft: Draft, document: Document) -> bool:
    """Whether the API server calls the manifest valid. If not, it is turned away."""
    error = _objection(scope, document.data, scope.view.helpers)
    if not error or (is_exported(document.data) and unknown_fields(str(error))):
        return True
    turn_away(draft, document, error)
    return False


def validate_as_written(scope: Scope, given: Inventory, draft: Draft) -> None:
    """Show the API server, as the user wrote it, what it will get altered or not at all."""
    altered = {key_of(document.data): document.data for document in draft.applied()}
    for document in given.applied():
        obj = document.data
        if is_exported(obj) or stands_for_custom(obj) or not kinds.makes_pods(obj):
            continue
        if obj != altered.get(key_of(obj), obj):
            is_valid(scope, draft, document)
    for obj in (document.data for document in given.replaced):
        idle = label_of(obj) in given.untried.get(Gap.IDLE_AUTOSCALER, ())
        if idle or is_exported(obj) or not is_built_in(obj):
            continue
        if error := _objection(scope, obj, scope.view.helpers):
            names = unknown_fields(str(error))
            draft.warn(UnknownFields(names, dropped=False) if names else Invalid(str(error)), obj)


def _narrowed(obj: Obj) -> Obj:
    """A policy that judges only what is as it would be on a real cluster."""
    obj = creatable(obj)
    if obj["kind"] != "ValidatingAdmissionPolicy":
        return obj
    conditions = [*(obj["spec"].get("matchConditions") or ()), _AS_IN_REALITY]
    return obj | {"spec": obj["spec"] | {"matchConditions": conditions}}


def _install(scope: Scope, draft: Draft, group: Sequence[Document]) -> bool:
    """Create a policy with its parameters and bindings. Returns whether it is enforced."""
    policy = group[0].data
    try:
        for document in group:
            scope.api.kind_of(document.data)
    except InputError:  # this version of Kubernetes does not serve it
        draft.leave(GAPS[policy["kind"]], label_of(policy))
        return False
    for document in group:
        try:
            put(scope, replace(document, data=_narrowed(document.data)))
        except ApiError as error:
            if error.status not in (400, 422):
                raise
            draft.reject(document, error)
            return False
    return True


def enforce_policies(scope: Scope, given: Inventory, draft: Draft) -> None:
    """Install the input's admission policies, and turn away each manifest that they deny."""
    if not [group for group in draft.policies if _install(scope, draft, group)]:
        return
    scope.write.await_rules()
    kept = {label_of(document.data) for document in (*draft.applied(), *draft.replaced)}
    for document in (*given.applied(), *given.replaced):
        obj, label = document.data, label_of(document.data)
        if OPERATED in annotations_of(template_of(obj) or {}):
            draft.leave(Gap.POLICIES_ON_OPERATORS, label)
        elif label in kept and is_built_in(obj) and not stands_for_custom(obj):
            error = _objection(scope, obj, namespace_of(obj))
            if error and denied_by_policy(str(error)):
                turn_away(draft, document, error)
