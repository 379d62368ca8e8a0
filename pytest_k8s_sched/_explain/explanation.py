"""Why one pod is where it is."""

from dataclasses import dataclass, field

from .._model.feasibility import exclusion
from .._model.messages import brief, is_unschedulable, scheduler_message
from .._model.pods import is_active, node_of
from .._objects import Obj, grouped, name_of, some, uid_of
from .causes.workload import guarded, why_waiting
from .evidence import Evidence
from .filters import devices, pod_affinity, resources, topology_spread, volumes
from .live import Prober
from .scores import EXTENDERS, Scoring
from .subject import Subject
from .tables import MAX_ROWS, table


@dataclass(frozen=True)
class Explanation:
    """Why a pod is where it is, or has no node.

    `scores` are the scheduler's own word. `rejected` is inferred from the cluster's state.
    `cause` is what a failure shows for a Pending pod, and empty for any other.
    """

    scores: dict[str, dict[str, int]]
    rejected: dict[str, str]
    _text: str = field(repr=False)
    cause: str = ""

    def __str__(self) -> str:
        return self._text


def _rejections(evidence: Evidence, pod: Obj) -> dict[str, str]:
    """Why each node was closed to the pod, or is so now. The scheduler logs only the totals."""
    subject = Subject.of(evidence.state, pod)
    subject = subject.on(evidence.state.with_pods(evidence.neighbours_of(pod)))
    filters = [*resources.fit(subject), *topology_spread.constraints(subject)]
    filters += [*pod_affinity.anti_affinities(subject), *pod_affinity.affinities(subject)]
    if not node_of(pod):  # a placed pod's claims were bound after the choice, so did not decide it
        filters += [*volumes.claims(subject), *devices.claims(subject)]
    reasons = {
        name: exclusion(node, pod)
        or ", ".join(dict.fromkeys(each.label(name) for each in filters if name in each.rejected))
        for name, node in evidence.state.nodes.items()
    }
    return {name: reason for name, reason in reasons.items() if reason and name != node_of(pod)}


def _score_table(scoring: Scoring, winner: str | None) -> str:
    scores, ranked = scoring.plugins, scoring.ranking(winner)
    plugins = sorted({plugin for row in scores.values() for plugin in row})
    deciding = [p for p in plugins if len({row.get(p) for row in scores.values()}) > 1]
    rows = []
    for node in ranked[:MAX_ROWS]:
        own, total = [scores[node].get(plugin, 0) for plugin in deciding], scoring.total(node)
        rows.append([f"{node} *" if node == winner else node, *own, total - sum(own), total])
    text = table(["node", *deciding, "equal for all", "total"], rows)
    return text + (f"\nand {len(ranked) - MAX_ROWS} more nodes" if len(ranked) > MAX_ROWS else "")


def _why_no_scores(evidence: Evidence, pod: Obj, open_nodes: int) -> str:
    past = evidence.histories.get(uid_of(pod))
    if not past:
        return "it was placed before this test began, or outside its namespaces"
    if not past.scheduled:
        return "it was created with a nodeName, so it never met the scheduler"
    if open_nodes > 1:
        return evidence.without_scores or "the scheduler logged none"
    return "the scheduler logged none. It scores only when more than one node is feasible"


def explain(evidence: Evidence, pod: Obj) -> Explanation:
    """The explanation for one pod."""
    name, node, scoring = name_of(pod), node_of(pod), evidence.scoring(pod)
    scores, message = scoring.plugins, scheduler_message(pod)
    rejected = {n: why for n, why in _rejections(evidence, pod).items() if n not in scores}
    if scores or is_unschedulable(message):
        for other in evidence.state.nodes.keys() - scores.keys():
            rejected.setdefault(other, "closed for a reason that we cannot infer")
    if scores:
        lines = [f"{name} went to {node}. Weighted scores, in the scheduler's own word:", ""]
        lines.append(_score_table(scoring, node))
        if any(EXTENDERS in row for row in scores.values()):
            lines.append("The extenders' share is the rest of the final score. We cannot see why.")
    elif node:
        why = _why_no_scores(evidence, pod, len(evidence.nodes) - len(rejected))
        lines = [f"{name} went to {node}. No scores: {why}."]
    elif message:
        lines = [f"{name} has no node. In the scheduler's own word: {brief(message)}"]
    else:
        lines = [f"{name} has no node, and the scheduler has not answered yet."]
    cause = ""
    if not node and is_active(pod):
        subject = Subject.of(evidence.state, pod)
        cause = guarded(why_waiting, subject, Prober(evidence.view)).text(subject.ref)
        lines += ["", cause]
    if rejected:
        reasons = grouped(sorted(rejected), rejected.__getitem__)
        rows = [f"  {some(names, 3)}: {reason}" for reason, names in reasons.items()]
        lines += ["", "Rejected nodes, by our inference from the cluster's state:"]
        lines.append(some(rows, MAX_ROWS, "\n"))
    return Explanation(scores, rejected, "\n".join(lines), cause)
