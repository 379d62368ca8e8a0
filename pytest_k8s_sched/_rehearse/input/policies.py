"""Which of the input's admission policies the twin's API server can enforce."""

from ..._documents.sources import Document
from ..._model.exported import is_exported
from ..._objects import Obj, dig, name_of
from ..findings import label_of
from .catalog import is_built_in, matches_custom, touches_pods
from .inventory import Draft
from .pools import is_pool
from .remarks import Gap

GAPS = {"ValidatingAdmissionPolicy": Gap.VALIDATION, "MutatingAdmissionPolicy": Gap.MUTATION}


def is_policy(obj: Obj) -> bool:
    """Whether it is one of Kubernetes' own admission policies, and bears on pods."""
    is_admission = obj["apiVersion"].startswith("admissionregistration.")
    return obj["kind"] in GAPS and is_admission and touches_pods(obj)


def _parameters(draft: Draft, binding: Obj) -> list[Document]:
    """The ConfigMaps that it names. Without a namespace, it means that of each request."""
    reference = dig(binding, "spec", "paramRef")
    return [
        document
        for (kind, namespace, name), document in draft.unloaded.items()
        if (kind, name) == ("ConfigMap", dig(reference, "name"))
        if dig(reference, "namespace") in (None, namespace)
    ]


def _name_unjudged(draft: Draft) -> None:
    """Custom resources never reach the twin, so a policy that matches one cannot judge it."""
    policies = [each.data for each in draft.unloaded.values() if each.data["kind"] in GAPS]
    for label, source in draft.sources.items():
        obj = source.data
        matched = any(matches_custom(policy, obj) for policy in policies)
        if matched and not (is_built_in(obj) or is_exported(obj) or is_pool(source)):
            draft.leave(Gap.POLICIES_ON_OPERATORS, label)


def add_policies(draft: Draft) -> None:
    """Take each policy whose bindings and parameters are in the input, and name the others."""
    _name_unjudged(draft)
    for document in [each for each in draft.unloaded.values() if is_policy(each.data)]:
        policy, kind = document.data, dig(document.data, "spec", "paramKind", "kind")
        bindings = [
            each
            for key, each in draft.unloaded.items()
            if key[0] == f"{policy['kind']}Binding"
            if dig(each.data, "spec", "policyName") == name_of(policy)
        ]
        parameters = [_parameters(draft, each.data) for each in bindings if kind]
        if bindings and kind in (None, "ConfigMap") and all(parameters):
            group = [document, *(each for found in parameters for each in found), *bindings]
            draft.policies.append(group)
            draft.skipped.subtract(each.data["kind"] for each in group[1:])
        else:
            draft.leave(GAPS[policy["kind"]], label_of(policy))
