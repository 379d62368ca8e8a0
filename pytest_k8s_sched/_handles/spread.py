"""The assertion that pods are spread evenly."""

import warnings
from collections.abc import Iterable

from .._errors import SchedWarning, SpreadError
from .._model.controllers import WorkloadState, wanted_pods
from .._model.labels import ZONE
from .._model.pods import describe, is_active, node_of, workload_of
from .._model.spread import Spread, census
from .._objects import Obj, labels_of, namespace_of, plural, some, title_of, uid_of
from .._sync.refusals import refusal_of
from .._sync.view import View
from .pod import Pod
from .workload import Workload

_MAX_SKEW = 2


def _wholly_among(view: View, pods: list[Obj]) -> list[WorkloadState]:
    uids = set(map(uid_of, pods))
    workloads = (f for name in set(map(namespace_of, pods)) for f in view.workloads(name))
    return [f for f in workloads if f.active and uids.issuperset(map(uid_of, f.active))]


def _missing(view: View, workloads: list[WorkloadState]) -> str | None:
    """Pods that were refused, and so would be counted nowhere."""
    nodes = view.nodes()
    for state in workloads:
        if cause := refusal_of(view, state, nodes):
            counts = f"{plural(len(state.active), 'pod')} and wants {wanted_pods(state, nodes)}"
            return f"{title_of(state.owner)} has {counts}: {cause}"
    return None


def assert_spread(
    pods_or_workload: Iterable[Pod] | Workload,
    by: str = ZONE,
    max_skew: int = _MAX_SKEW,
    min_domains: int = 2,
) -> Spread:
    """Count the pods in each domain that they use or could use, and check the skew.

    A workload is counted once the scheduler has dealt with all its pods.
    """
    subject = pods_or_workload
    given = subject._settled() if isinstance(subject, Workload) else list(subject)
    pods = [pod._raw for pod in dict.fromkeys(given) if is_active(pod._raw)]
    if not pods:
        missing = isinstance(subject, Workload) and _missing(subject._scope.view, subject._states())
        if missing:
            raise SpreadError(f"There are no pods to count: {missing}")
        raise SpreadError("There are no pods to count. Terminating and finished ones are left out.")
    scope = given[0]._scope
    scope.view.sync()
    counted = census(pods, scope.view.nodes(), by)
    spread = counted.spread
    name = some(sorted({labels_of(pod).get("app") or workload_of(pod) for pod in pods}), 3)
    if unscheduled := [describe(pod) for pod in pods if not node_of(pod)]:
        problem = f"{name} has {plural(len(unscheduled), 'unscheduled pod')}: {some(unscheduled, 2, '; ')}"
    elif missing := _missing(scope.view, _wholly_among(scope.view, pods)):
        problem = f"{name} is not complete: {missing}"
    elif counted.unlabelled:
        problem = f"{name} has pods on {some(counted.unlabelled)}, without the topology label {by}"
        if by == ZONE:
            problem += ". Call nodes.label_zones(), or use the zones fixture"
        elif "/" not in by and by.upper() in ("ZONE", "REGION", "HOSTNAME"):
            problem += f". Did you mean the constant {by.upper()}?"
    elif len(spread.counts) < min_domains:
        domains = plural(len(spread.counts), "domain")
        problem = f"{name} can use only {domains} of {by} ({some(spread.counts)}), fewer than {min_domains}"
    elif spread.skew > max_skew:
        problem = f"{name} is spread {spread} over {by}: skew {spread.skew}, allowed {max_skew}"
    else:
        # A max_skew above the default that nothing can exceed is a way to ask for the counts.
        if len(pods) <= max_skew <= _MAX_SKEW:
            text = (
                f"assert_spread() could not have failed: {plural(len(pods), 'pod')} cannot have "
                f"a skew above {max_skew}. Use more replicas, or a lower max_skew."
            )
            warnings.warn(text, SchedWarning, stacklevel=2)
        return spread
    # Only now, because a passing test need not load them.
    from .._explain.diagnosis import diagnose
    from .._explain.evidence import Evidence
    from .._explain.tables import placement

    evidence = Evidence(scope.view)
    parts = [problem, placement(evidence, pods, by)]
    if counted.left_out:
        parts.append("Left out: " + some(f"{d} ({why})" for d, why in counted.left_out.items()))
    causes = diagnose(evidence, pods, by, max_skew)
    unexplained = not causes and spread.skew > max_skew
    if unexplained and evidence.without_scores and not any(map(evidence.scoring, pods)):
        causes = [f"There are no scores to say why: {evidence.without_scores}."]
    raise SpreadError("\n\n".join(parts + causes))
