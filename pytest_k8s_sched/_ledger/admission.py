"""Waiting for admission, whose caches trail the objects by up to a second and have no watch."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from .._errors import ApiError
from .._kube import limits
from .._kube.api import Api, Reader, unless_gone
from .._kube.kinds import LEASE, PRIORITY_CLASS
from .._kube.transport import PATIENCE, retrying
from .._model.builder import probe_pod
from .._objects import Obj, grouped, suffix

_GROUP = "admissionregistration.k8s.io"
_SENTINEL = "k8s-sched.io/sentinel"
_EXEMPTION = "k8s-sched.io/not-a-helper"
_USUAL = {
    f"/apis/{_GROUP}/v1/validatingwebhookconfigurations",
    f"/apis/{_GROUP}/v1/mutatingwebhookconfigurations",
    f"/apis/{_GROUP}/v1/validatingadmissionpolicies",
}
HELPER = "k8s-sched-helper"  # the field manager of our marks on nodes


class DryRun(NamedTuple):
    """What admission made of a probe: the object as admitted, or else the refusal."""

    admitted: Obj
    refusal: str


def _poll(
    api: Reader, goal: str, probe: Obj, namespace: str, done: Callable[[DryRun], bool]
) -> None:
    def ask() -> None:
        try:
            answer = DryRun(api.dry_run("POST", api.kind_of(probe).path(namespace), probe), "")
        except ApiError as error:
            answer = DryRun({}, str(error))
        if not done(answer):
            raise TimeoutError(answer.refusal or "it answers as before")

    limit = limits.current()
    try:
        retrying(lambda error: isinstance(error, TimeoutError))(ask)
    except TimeoutError as error:
        if limit.left_for_us() <= 0:
            raise limit.exceeded(f"admission to {goal}: {error}") from None
        raise limits.Limit(f"admission to {goal}", PATIENCE).exceeded(error) from None


def await_closed(api: Reader, namespace: str) -> None:
    """Return once the namespace refuses new pods, so that controllers cannot replace any."""
    signs = ("because it is being terminated", f'namespaces "{namespace}" not found')

    def closed(answer: DryRun) -> bool:
        return any(sign in answer.refusal for sign in signs)

    _poll(api, f"close {namespace}", probe_pod("-"), namespace, closed)


def await_priority_class(api: Reader, namespace: str, name: str, value: int | None) -> None:
    """Return once pods get that value by that name, or with None, once the name is refused."""

    def known(answer: DryRun) -> bool:
        if "no PriorityClass with name" in answer.refusal:
            return value is None
        return bool(answer.refusal) or answer.admitted["spec"].get("priority") == value

    _poll(api, f"see {name}", probe_pod("-", priority_class_name=name), namespace, known)


def await_webhook(api: Reader, namespace: str, was_called: Callable[[], bool]) -> None:
    """Return once a webhook of ours hears of new pods."""
    _poll(api, "call our webhook", probe_pod("-"), namespace, lambda _: was_called())


def is_rule(collection: str) -> bool:
    """Whether these are policies, their bindings, or webhooks."""
    return collection.startswith(f"/apis/{_GROUP}/")


def _sentinel(collection: str, name: str) -> list[Obj]:
    """Rules of the same kind that catch only a Lease with our label, and name themselves."""
    _, _, _, version, plural = collection.split("/")
    phase = "Mutating" if plural.startswith("mutating") else "Validating"
    common = {"apiVersion": f"{_GROUP}/{version}", "metadata": {"name": name}}
    selector = {"objectSelector": {"matchLabels": {_SENTINEL: name}}}
    rule = {"apiGroups": [LEASE.group], "apiVersions": ["v1"], "resources": [LEASE.plural]}
    rules = [rule | {"operations": ["CREATE"]}]
    if "webhook" in plural:
        hook = {
            "name": f"{name}.k8s-sched.io",
            "clientConfig": {"service": {"namespace": name, "name": name}},  # there is none to call
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": rules,
        }
        return [common | {"kind": f"{phase}WebhookConfiguration", "webhooks": [hook | selector]}]
    policy: Obj = {"matchConstraints": {"resourceRules": rules, **selector}}
    binding: Obj = {"policyName": name}
    if phase == "Validating":
        policy["validations"] = [{"expression": "false"}]
        binding["validationActions"] = ["Deny"]
    else:
        fail = {"expression": "[JSONPatch{op: 'remove', path: '/absent'}]"}
        policy["mutations"] = [{"patchType": "JSONPatch", "jsonPatch": fail}]
        policy["reinvocationPolicy"] = "Never"
    return [
        common | {"kind": f"{phase}AdmissionPolicy", "spec": policy},
        common | {"kind": f"{phase}AdmissionPolicyBinding", "spec": binding},
    ]


def _exempt_helpers(api: Api, namespace: str, collections: set[str]) -> set[str]:
    """Let our helpers pass each rule. Returns the collections that this changed."""
    ours = (
        f"has(request.namespace) && request.namespace == '{namespace}' || "
        f"has(request.options) && request.options != null && "
        f"has(request.options.fieldManager) && request.options.fieldManager == '{HELPER}'"
    )
    condition = {"name": _EXEMPTION, "expression": f"!({ours})"}

    def exempted(part: Obj) -> Obj:
        others = [c for c in part.get("matchConditions") or () if c["name"] != _EXEMPTION]
        return part | {"matchConditions": [*others, condition]}

    def change(rule: Obj) -> Obj | None:
        parts = [rule["spec"]] if "spec" in rule else rule.get("webhooks") or []
        if all(condition in part.get("matchConditions", ()) for part in parts):
            return None
        parts = list(map(exempted, parts))
        return {"spec": parts[0]} if "spec" in rule else {"webhooks": parts}

    def exempt(collection: str) -> bool:
        rules = list(filter(change, unless_gone(lambda: api.items(collection)) or ()))
        for rule in rules:
            unless_gone(partial(api.modify, rule, change))
        return bool(rules)

    listed = sorted(collections | _USUAL)
    return {each for each, changed in zip(listed, api.each(exempt, listed), strict=True) if changed}


def await_reverted(api: Api, namespace: str, keys: Iterable[str]) -> None:
    """Return once admission has seen what was written to these keys of etcd."""
    directories = grouped(keys, lambda key: key.partition("/")[0])
    for key in directories.get(PRIORITY_CLASS.plural, ()):
        name = key.partition("/")[2]
        now = api.find(PRIORITY_CLASS.path(name=name))
        await_priority_class(api, namespace, name, now.get("value", 0) if now else None)
    if rules := [each for each in directories if each.startswith(("mutating", "validating"))]:
        served = (kind for kind in api.served() if kind.plural in rules)
        await_rules(api, namespace, [kind.path() for kind in served])


def await_rules(api: Api, namespace: str, collections: Iterable[str]) -> None:
    """Return once admission has every change so far to these rules, and lets our helpers pass.

    Its watches keep their order, so it has them once a rule that we add last takes effect.
    """

    def await_one(collection: str) -> None:
        name = f"k8s-sched-sentinel-{suffix(8)}"
        probe = {**LEASE.header, "metadata": {"name": "probe", "labels": {_SENTINEL: name}}}
        sentinel = _sentinel(collection, name)
        try:
            for obj in sentinel:
                api.create(obj)
            _poll(api, "see its rules", probe, namespace, lambda answer: name in answer.refusal)
        finally:
            for obj in sentinel:
                api.delete(api.path_of(obj))

    # A policy and its binding share a cache.
    changed = {each.replace("policybindings", "policies") for each in collections if is_rule(each)}
    api.each(await_one, changed | _exempt_helpers(api, namespace, changed))
