"""Waiting until the test's HorizontalPodAutoscalers have answered the cluster as it now is.

An HPA writes nothing when it sees no reason to scale. But it asks our metrics server on each of its
rounds, so a question from a later round shows that an earlier one is over.
"""

from collections import Counter
from collections.abc import Iterator

from .._errors import ApiError
from .._kube import kinds
from .._kube.kinds import Kind
from .._model.controllers import SCALABLE, WorkloadState, replicas_of
from .._model.nodes import is_silent
from .._model.pods import phase_of
from .._objects import Obj, condition, dig, namespace_of, title_of, uid_of
from .settling import first_of
from .view import View

_HPA = Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
_API_SERVICES = "apiservices.apiregistration.k8s.io"
_TARGETS = {kind.name: kind for kind in kinds.CONTROLLERS if kind.name in SCALABLE}
_SHORT_WINDOW = 3  # seconds. An HPA that holds back for longer is at rest.


def _own_autoscalers(view: View) -> list[Obj]:
    if not view.changes.outsiders and _HPA.resource not in view.written:
        return []
    try:
        return [hpa for name in sorted(view.namespaces) for hpa in view.api.items(_HPA.path(name))]
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return []


def _target(view: View, hpa: Obj) -> WorkloadState | None:
    reference = hpa["spec"]["scaleTargetRef"]
    kind = _TARGETS.get(reference["kind"])
    owner = view.cache[kind].get(reference["name"], namespace_of(hpa)) if kind else None
    return view.index.of(owner) if owner and replicas_of(owner) else None


def _is_disabled(hpa: Obj) -> bool:
    return condition(hpa, "ScalingActive").get("reason") in ("InvalidSelector", "AmbiguousSelector")


def _is_stabilizing(hpa: Obj) -> bool:
    """Whether it wants another size, and holds back only for a moment."""
    reason = condition(hpa, "AbleToScale").get("reason", "")
    direction = {"ScaleUpStabilized": "scaleUp", "ScaleDownStabilized": "scaleDown"}.get(reason)
    window = dig(hpa, "spec", "behavior", direction or "", "stabilizationWindowSeconds") or 0
    return bool(direction) and window <= _SHORT_WINDOW


def _questions(view: View) -> Counter[str] | None:
    """How often the usage of each pod was asked for, if `use()` has set any."""
    fleet = view.provider.fleet
    return fleet.metrics().questions if fleet and _API_SERVICES in view.written else None


def _unanswered(view: View, hpa: Obj, before: Counter[str]) -> Iterator[str]:
    if not (target := _target(view, hpa)) or _is_disabled(hpa):
        return
    spec = hpa["spec"]
    if not spec.get("minReplicas", 1) <= replicas_of(target.owner) <= spec["maxReplicas"]:
        yield f"{title_of(hpa)} has yet to bring {title_of(target.owner)} into its range"
    a_round = sum(each["type"].endswith("Resource") for each in spec.get("metrics") or ())
    if (questions := _questions(view)) is None:
        return
    for pod in target.active:
        node = view.host_of(pod)
        if node and not is_silent(node) and phase_of(pod) == "Running":
            # The rest of a round that had begun, a whole one, and the start of the next.
            if questions[uid_of(pod)] - before[uid_of(pod)] < 2 * a_round:
                yield f"{title_of(hpa)} has yet to look at the usage of {title_of(target.owner)}"
            return


def await_autoscalers(view: View) -> bool:
    """Wait for one answer of each HPA. True if it was to leave everything as it is."""
    if not (autoscalers := _own_autoscalers(view)):
        return True

    def state() -> object:
        targets = (_target(view, hpa) for hpa in autoscalers)
        sizes = [each and replicas_of(each.owner) for each in targets]
        return view.changes.room, view.clock.steps, sizes, [hpa["spec"] for hpa in autoscalers]

    if (start := state()) == view.autoscaled:
        return True
    before = Counter(_questions(view))

    def unanswered() -> str | None:
        if state() != start:
            return None
        return first_of(text for hpa in autoscalers for text in _unanswered(view, hpa, before))

    view.cache.wait("the HorizontalPodAutoscalers", unanswered)
    for name in {hpa["spec"]["scaleTargetRef"]["kind"] for hpa in autoscalers} & _TARGETS.keys():
        view.cache.refresh(_TARGETS[name])
    asked = Counter(_questions(view)) != before
    if state() != start or (asked and any(map(_is_stabilizing, _own_autoscalers(view)))):
        return False
    view.autoscaled = start
    return True
