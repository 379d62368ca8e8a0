"""Levers for pods that run, and are too much in one place."""

import math
from itertools import count

from ..._model.feasibility import repels
from ..._model.labels import TEMPLATE_HASH, ZONE
from ..._model.podspec import constraints_of
from ..._objects import Obj
from ..conflicts import Analysis
from ..filters.node_affinity import NodeLabel
from ..proposals import APPEND, Cost, NewNodes
from ..subject import Subject
from .nodes import NODES
from .pdb import COPIES
from .table import Changes, Fault, against

REBALANCE = "Restart it, or run the descheduler's RemovePodsViolatingTopologySpreadConstraint."
WAITS = "A pod stays Pending rather than upset the spread."
_CONSTRAINTS = "topologySpreadConstraints"

UNEVEN = Fault[[Subject, str]]()  # over the domains of that topology key
DRIFTED = Fault[[Subject, Obj]]()  # from that hard constraint
FEW_DOMAINS = Fault[[Subject, str, Analysis, int]]()  # of that key, to keep that many when one goes
TOO_FEW = Fault[[Subject, int]]()  # replicas, where it takes that many
ONE_SORT = Fault[[Subject, str]]()  # of node ran them all: those with that label selector
ONE_VOLUME = Fault[[]]()
IDLE_SELECTOR = Fault[[Subject, int]]()  # of the constraint at that index
UNKNOWN_KEY = Fault[[Subject, int, str]]()  # the same, with the key that was probably meant


@UNEVEN.lever(Cost.SETTING, WAITS)
def hard_spread(subject: Subject, key: str) -> Changes:
    """A DoNotSchedule constraint on that key. A domain that takes no pod must not count."""
    fields: Obj = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    nodes = subject.state.nodes.items()
    closed = {subject.state.domain(name, key) for name, _ in nodes} - {None}
    closed -= {subject.state.domain(name, key) for name, n in nodes if not repels(n, subject.pod)}
    if closed:
        fields["nodeTaintsPolicy"] = "Honor"
    for index, rule in enumerate(constraints_of(subject.template)):
        if rule["topologyKey"] == key:
            if rule["maxSkew"] < (subject.replicas or 0) - 1:
                del fields["maxSkew"]
            changed = ((name, value) for name, value in fields.items() if rule.get(name) != value)
            yield from (subject.edit(_CONSTRAINTS, index, name, to=to) for name, to in changed)
            return
    rule = {"topologyKey": key, "labelSelector": subject.selector} | fields
    yield subject.edit(_CONSTRAINTS, APPEND, to=rule)


@DRIFTED.lever(Cost.SETTING, "Each revision is spread on its own.")
def _match_label_keys(subject: Subject, rule: Obj) -> Changes:
    if len(subject.workload.sets) > 1 and not rule.get("matchLabelKeys"):
        index = constraints_of(subject.pod).index(rule)
        yield subject.edit(_CONSTRAINTS, index, "matchLabelKeys", to=[TEMPLATE_HASH])


@DRIFTED.lever(Cost.SETTING)
def _rebalance(subject: Subject, rule: Obj) -> Changes:
    yield REBALANCE


@TOO_FEW.lever(Cost.CAPACITY, COPIES)
def _replicas(subject: Subject, needed: int) -> Changes:
    if not subject.has_state and needed > (subject.replicas or needed):
        yield subject.set("replicas", to=needed)


@TOO_FEW.lever(Cost.TRADE_OFF, "The new pods start empty, and the program must take them in.")
def _members(subject: Subject, needed: int) -> Changes:
    if subject.ref.kind == "StatefulSet" and 1 < (subject.replicas or 0) < needed:
        yield subject.set("replicas", to=needed)


@FEW_DOMAINS.lever(Cost.CAPACITY, f"{COPIES} {WAITS}")
def _even_replicas(subject: Subject, key: str, found: Analysis, needed: int) -> Changes:
    domains, now = len(subject.state.domains(key, found.candidates)), subject.replicas or 1
    if domains > 1:
        size = next(n for n in count(now) if n - math.ceil(n / domains) >= (needed or n / 2))
        if edits := list(_replicas(subject, size)):
            yield from (*edits, *hard_spread(subject, key))


@FEW_DOMAINS.lever(Cost.CAPACITY, f"{NODES} {WAITS}")
def _another_domain(subject: Subject, key: str, found: Analysis, needed: int) -> Changes:
    state, used = subject.state, subject.state.domains(key, found.candidates)
    is_named = any(isinstance(each, NodeLabel) and each.key == key for each in found.static)
    if 0 < len(used) < (subject.replicas or 0) and not is_named:
        zone = min(set(state.domains(ZONE, state.nodes)) - set(used), default="another-zone")
        yield NewNodes(
            state.nodes[found.candidates[0]], 1, labels={ZONE: zone} if key == ZONE else {}
        )
        yield from hard_spread(subject, key)


@FEW_DOMAINS.lever(
    Cost.TRADE_OFF, f"The pods are no longer kept to the nodes that they name. {WAITS}"
)
def _unpinned(subject: Subject, key: str, found: Analysis, needed: int) -> Changes:
    for rule in found.static:
        if isinstance(rule, NodeLabel) and rule.key == key and rule.own:
            yield from against(rule, sorted(rule.rejected))[-1].edits
            yield from hard_spread(subject, key)


@ONE_SORT.lever(Cost.SETTING)
def _spread_over_sorts(subject: Subject, selector: str) -> Changes:
    key = selector.partition("=")[0].partition(" ")[0]
    if subject.state.domains(key, subject.state.nodes):
        if edits := list(hard_spread(subject, key)):
            yield from (*edits, WAITS)
    else:
        yield f"Give the other nodes the label {key} with another value, and spread over that."


@ONE_VOLUME.lever(Cost.TRADE_OFF)
def _own_volumes() -> Changes:
    yield "Give each pod its own PVC, as a StatefulSet does, or use storage that spans zones."


@IDLE_SELECTOR.lever(Cost.TYPO)
def _label_selector(subject: Subject, index: int) -> Changes:
    yield subject.edit(_CONSTRAINTS, index, "labelSelector", to=subject.selector)


@UNKNOWN_KEY.lever(Cost.TYPO)
def _topology_key(subject: Subject, index: int, meant: str) -> Changes:
    yield subject.edit(_CONSTRAINTS, index, "topologyKey", to=meant)
