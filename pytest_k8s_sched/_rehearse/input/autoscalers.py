"""What HorizontalPodAutoscalers, KEDA and VerticalPodAutoscalers do without any metric."""

from collections.abc import Iterator

from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.controllers import replicas_of
from ..._model.exported import is_exported
from ..._model.podspec import containers_of
from ..._model.resources.quantity import amount, quantity
from ..._objects import Obj, annotations_of, api_group_of, dig, namespace_of
from ..findings import Finding, label_of
from ..problems import Missing, UndercutsAutoscaler
from .inventory import Draft, key_of
from .remarks import Gap, Note

_HPA, _KEDA, _VPA = "HorizontalPodAutoscaler", "ScaledObject", "VerticalPodAutoscaler"
_GROUPS = {_HPA: "autoscaling", _KEDA: "keda.sh", _VPA: "autoscaling.k8s.io"}
_KEDA_MAX = 100
_KEDA_PAUSED = "autoscaling.keda.sh/paused"


def is_autoscaler(obj: Obj) -> bool:
    """Whether it is one of the three kinds."""
    return _GROUPS.get(obj["kind"]) == api_group_of(obj)


def _range(document: Document) -> tuple[int, int]:
    """The fewest and the most replicas. Only KEDA's range can start at 0."""
    spec, keda = document.data.get("spec"), document.data["kind"] == _KEDA
    low, high = ("minReplicaCount", "maxReplicaCount") if keda else ("minReplicas", "maxReplicas")
    least, most = dig(spec, low) or int(not keda), dig(spec, high) or (_KEDA_MAX if keda else None)
    if type(least) is not int or type(most) is not int or not 0 <= least <= most:
        raise document.error(
            f"{document.data['kind']}: spec.{low} and spec.{high} must be whole numbers in order, "
            f"not {least!r} and {most!r}"
        )
    return least, most


def _target(draft: Draft, autoscaler: Obj, field: str) -> Obj | None:
    """The workload that it names, or the one that stands in for that."""
    reference = dig(autoscaler, "spec", field)
    kind, name = str(dig(reference, "kind") or "Deployment"), str(dig(reference, "name"))
    key = kind, namespace_of(autoscaler), name
    label = f"{key[1]}/{kind.lower()}/{name}"
    stand_ins = (each for each in draft.applied() if label_of(each.data) == label)
    if found := draft.find(key) or next(stand_ins, None):
        obj: Obj = found.data
        return obj if kinds.makes_pods(obj) and not kinds.POD.matches(obj) else None
    if autoscaler["kind"] == _VPA:
        return None
    if kind not in kinds.CONTROLLER_NAMES or Gap.NOT_RENDERED in draft.untried:
        draft.leave(Gap.IDLE_AUTOSCALER, label_of(autoscaler))
    elif label not in draft.sources:
        sure = kind in draft.complete_kinds and not is_exported(autoscaler)
        problem = Missing(kind, name, certain=sure)
        draft.findings.append(Finding(problem, label_of(autoscaler), warning=not sure))
    return None


def _scale(draft: Draft, document: Document, obj: Obj) -> None:
    (least, most), key, notes = _range(document), key_of(obj), annotations_of(document.data)
    keda, written = document.data["kind"] == _KEDA, obj["spec"].get("replicas")
    if keda and (held := notes.get(f"{_KEDA_PAUSED}-replicas") or "").isdecimal():
        least = most = int(held)
    elif keda and notes.get(_KEDA_PAUSED) == "true":
        return
    draft.ranges[key] = least, most
    if key not in draft.manifests or not (keda or replicas_of(obj)):  # at 0, an HPA stands still
        return
    given = draft.sources[label_of(obj)].data
    stated = type(written) is int and dig(given, "spec", "replicas") == written
    if stated and written < least and not is_exported(given):
        draft.warn(UndercutsAutoscaler(written, least, label_of(document.data)), obj)
    obj["spec"]["replicas"] = min(max(replicas_of(obj), least, 1), most)


def _raised(container: Obj, policy: Obj) -> Iterator[str]:
    """Raise its requests to the policy's floor, and give the name of each resource that rose."""
    resources = container["resources"] = container.get("resources") or {}
    controlled = policy.get("controlledResources")
    for name in map(str, controlled) if isinstance(controlled, list) else ("cpu", "memory"):
        floor = str(dig(policy, "minAllowed", name) or "")
        limit = str(dig(resources, "limits", name) or "")
        request = amount(name, str(dig(resources, "requests", name) or limit or 0))
        if not floor or amount(name, floor) <= request:
            continue
        if limit and request and policy.get("controlledValues") != "RequestsOnly":
            scaled = amount(name, limit) * amount(name, floor) // request
            resources["limits"][name] = quantity(name, scaled)
        elif limit:
            floor = min(floor, limit, key=lambda each: amount(name, each))
        resources["requests"] = (resources.get("requests") or {}) | {name: floor}
        yield name


def _resize(draft: Draft, vpa: Obj) -> None:
    if dig(vpa, "spec", "updatePolicy", "updateMode") == "Off":
        draft.skipped[_VPA] += 1
        return
    draft.leave(Gap.VPA, label_of(vpa))
    obj, where = _target(draft, vpa, "targetRef"), ("spec", "resourcePolicy", "containerPolicies")
    if not obj or is_exported(obj) or not isinstance(policies := dig(vpa, *where), list):
        return  # pods that run already have the requests that it set
    label, names = label_of(obj), [dig(each, "containerName") for each in policies]
    for container in containers_of(obj["spec"]["template"]):
        index = next((names.index(n) for n in (container.spec.get("name"), "*") if n in names), -1)
        if index < 0 or container.role != "container" or policies[index].get("mode") == "Off":
            continue
        for name in _raised(container.spec, policies[index]):
            path = ("spec", "template", "spec", *container.path, "resources", "requests", name)
            fields = draft.fields.setdefault(label, {(): (label, ())})
            fields[path] = label_of(vpa), (*where, index, "minAllowed", name)
            draft.note(Note.RAISED_REQUESTS, [label])


def apply_autoscalers(draft: Draft) -> None:
    """Bring each workload within the bounds of its autoscalers."""
    for key, document in draft.manifests.items():
        obj, old = document.data, draft.existing.get(key)
        # An export does not say who set the number, and a manifest leaves it out for an autoscaler.
        kept = dig(old.data, "spec", "replicas") if old and is_exported(old.data) else None
        if kept is not None and obj["spec"].get("replicas") is None:
            obj["spec"]["replicas"] = kept
    autoscalers, scalers = [each for each in draft.replaced if is_autoscaler(each.data)], {}
    # A manifest's autoscaler replaces the one that exists.
    for document in sorted(autoscalers, key=lambda each: not is_exported(each.data)):
        with draft.rejecting(document):
            if document.data["kind"] == _VPA:
                _resize(draft, document.data)
            elif _range(document) and (target := _target(draft, document.data, "scaleTargetRef")):
                scalers[key_of(target)] = document, target
    for document, target in scalers.values():
        _scale(draft, document, target)
