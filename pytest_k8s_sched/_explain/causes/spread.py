"""Why a workload that runs is not spread as it should be, or goes down all at once."""

from ..._model.labels import selector_text
from ..._model.podspec import constraints_of
from ..._model.spread import is_hard, selected, usable_counts
from ..conflicts import eligibility
from ..filters.topology_spread import meant_key
from ..levers import spreading
from ..proposals import Cause, ranked
from ..subject import Subject
from .pending import cause_of_conflicts, obstacles


def why_skewed(subject: Subject, index: int) -> Cause:
    """Why its pods violate the spread constraint at that index."""
    rule = constraints_of(subject.pod)[index]
    state, key = subject.state, rule["topologyKey"]
    if is_hard(rule):
        line = "A constraint counts only when a pod is placed. Nothing moves pods afterwards."
        return Cause([line], ranked(spreading.drifted(subject, index)))
    counts = usable_counts(rule, subject.pod, state.placed, state.nodes.values())
    emptiest = min(counts, key=counts.__getitem__)
    there = [name for name in state.nodes if state.domain(name, key) == emptiest]
    if full := obstacles(subject.among(there)):
        return Cause([f"The emptiest domain, {emptiest}, has no place for another pod."]) + full
    line = "With whenUnsatisfiable: ScheduleAnyway, the constraint is only one score among others."
    return Cause([line], ranked(spreading.uneven(subject, key)))


def why_idle_selector(subject: Subject, index: int) -> Cause:
    """Why the spread constraint at that index has no effect. Empty if it selects a pod."""
    rule, pod = constraints_of(subject.pod)[index], subject.pod
    if selected(rule, pod, [pod, *subject.state.pods]):
        return Cause()
    line = (
        f"The labelSelector ({selector_text(rule.get('labelSelector'))}) of {subject.ref.name}'s "
        f"spread constraint on {rule['topologyKey']} matches nothing, so the constraint has no "
        f"effect. Make it match the pods' labels ({selector_text(subject.selector)})."
    )
    cures = spreading.misspelt(subject, index, "labelSelector", subject.selector)
    return Cause([line], ranked(cures))


def why_unknown_key(subject: Subject, index: int) -> Cause:
    """What was meant by the spread constraint at that index, whose topologyKey no node has."""
    if not (meant := meant_key(subject.state, constraints_of(subject.pod)[index]["topologyKey"])):
        return Cause(["Label the nodes, or use another key."])
    line = f"The nearest label of a node is {meant}."
    return Cause([line], ranked(spreading.misspelt(subject, index, "topologyKey", meant)))


def why_no_node(subject: Subject) -> Cause:
    """Why a DaemonSet matches no node."""
    return cause_of_conflicts(eligibility(subject).unmatched if subject.state.nodes else [])
