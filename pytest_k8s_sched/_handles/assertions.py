"""Assertions about where pods are. Workloads are counted once the scheduler has dealt with them."""

from collections.abc import Iterable, Sequence
from typing import NoReturn, TypeAlias

from .._errors import InputError, SpreadError
from .._explain.evidence import Evidence
from .._explain.misplaced import missing_rule, why_not_on
from .._explain.tables import placement
from .._model.builder import node_name
from .._model.controllers import shortfall
from .._model.labels import HOSTNAME, ZONE, domain_of
from .._model.pods import describe, is_active, node_of
from .._objects import Obj, grouped, name_of, plural, some, suggestion, uid_of
from .._sync.view import View
from .node import Node
from .pod import Pod
from .workload import Workload

Pods: TypeAlias = Pod | Workload | Iterable[Pod | Workload]


def _fail(view: View, pods: Sequence[Obj], by: str, problem: str, *causes: str) -> NoReturn:
    raise SpreadError("\n\n".join([problem, placement(Evidence(view), pods, by), *causes]))


def _gathered(subject: Pods) -> list[Pod]:
    if isinstance(subject, Pod):
        return [subject]
    if isinstance(subject, Workload):
        pods, view = subject._settled(), subject._scope.view
        if all(pod.node for pod in pods):  # else those without one say more
            for state in subject._states():
                if missing := shortfall(state, view.nodes()):
                    _fail(view, [pod._raw for pod in pods], ZONE, missing)
        return pods
    if isinstance(subject, str) or not isinstance(subject, Iterable):
        raise TypeError(f"expected pods or a workload, not {subject!r}")
    return [pod for each in subject for pod in _gathered(each)]


def _placed(subjects: Sequence[Pods], by: str) -> tuple[View, list[Obj]]:
    """The active pods of the subjects. Fails unless each subject has some, and each pod a node."""
    groups = [[pod for pod in _gathered(each) if is_active(pod._raw)] for each in subjects]
    if not groups or not all(groups):
        which = f" in argument {groups.index([]) + 1}" if len(groups) > 1 else ""
        raise SpreadError(f"There are no pods{which}. Terminating and finished ones are left out.")
    view = groups[0][0]._scope.view
    view.sync()
    pods = [pod._raw for pod in dict.fromkeys(pod for group in groups for pod in group)]
    if homeless := [describe(pod) for pod in pods if not node_of(pod)]:
        problem = f"{plural(len(homeless), 'pod')} without a node: {some(homeless, 2, '; ')}"
        _fail(view, pods, by, problem)
    return view, pods


def _domains(subjects: Sequence[Pods], by: str) -> tuple[View, list[Obj], dict[str, list[Obj]]]:
    view, pods = _placed(subjects, by)
    if len(pods) < 2:
        _fail(view, pods, by, f"There is only {name_of(pods[0])}, and no pod to compare it with")
    values = {name_of(node): domain_of(node, by) or "" for node in view.nodes()}
    domains = grouped(pods, lambda pod: values.get(node_of(pod) or "", ""))
    if bare := sorted({node_of(pod) or "" for pod in domains.get("", ())}):
        cure = "nodes.label_zones(), or use the zones fixture" if by == ZONE else "node.label()"
        problem = f"There are pods on {some(bare)}, without the topology label {by}. Call {cure}"
        _fail(view, pods, by, problem)
    return view, pods, domains


def _nodes_in(view: View, by: str, domains: Iterable[str]) -> list[str]:
    wanted = set(domains)
    return [name_of(node) for node in view.nodes() if domain_of(node, by) in wanted]


def _by_binding(view: View, pods: Iterable[Obj]) -> list[Obj]:
    def step(pod: Obj) -> int:
        past = view.history.pods.get(uid_of(pod))
        return past.bound or 0 if past else 0

    return sorted(pods, key=step)


def assert_on(pods: Pods, nodes: Node | str | Iterable[Node | str]) -> None:
    """Every pod is on one of these nodes."""
    wanted = list(map(node_name, [nodes] if isinstance(nodes, Node | str) else nodes))
    view, placed = _placed([pods], ZONE)
    known = list(map(name_of, view.nodes()))
    for name in sorted({*wanted} - {*known}):
        raise InputError(f"There is no node {name!r}{suggestion(name, known)}")
    if stray := [pod for pod in placed if node_of(pod) not in wanted]:
        where = some((f"{name_of(pod)} is on {node_of(pod)}" for pod in stray), 3)
        problem = f"{len(stray)} of {plural(len(placed), 'pod')} not on {some(wanted) or 'any node given'}: {where}"
        _fail(view, placed, ZONE, problem, why_not_on(Evidence(view), stray[0], wanted))


def assert_together(*pods: Pods, by: str = HOSTNAME) -> None:
    """All the pods are in one domain."""
    view, placed, domains = _domains(pods, by)
    if len(domains) > 1:
        first, later = _by_binding(view, (_by_binding(view, g)[0] for g in domains.values()))[:2]
        home = next(domain for domain, group in domains.items() if first in group)
        where = some((f"{some(map(name_of, g), 2)} in {d}" for d, g in domains.items()), 3, "; ")
        problem = f"The pods are in {len(domains)} domains of {by}: {where}"
        cause = why_not_on(Evidence(view), later, _nodes_in(view, by, [home]))
        _fail(view, placed, by, problem, cause, missing_rule([later, first], by, "podAffinity"))


def assert_apart(*pods: Pods, by: str = HOSTNAME) -> None:
    """No two of all the pods share a domain."""
    view, placed, domains = _domains(pods, by)
    if shared := {domain: group for domain, group in domains.items() if len(group) > 1}:
        first, later = _by_binding(view, next(iter(shared.values())))[:2]
        where = some((f"{some(map(name_of, g), 3)} share {d}" for d, g in shared.items()), 3, "; ")
        present = {domain for node in view.nodes() if (domain := domain_of(node, by))}
        problem = f"The pods are not apart over {by}: {where}"
        cause = f"There are {len(placed)} pods, and {plural(len(present), 'domain')} of {by}."
        if free := _nodes_in(view, by, present - domains.keys()):
            cause = why_not_on(Evidence(view), later, free)
        _fail(view, placed, by, problem, cause, missing_rule([later, first], by, "podAntiAffinity"))
