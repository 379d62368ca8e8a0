"""The note that a failure gets: the cluster's state before clean-up."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from .._errors import InputError, SchedError, SpreadError, Unsupported, WaitTimeout
from .._kube import limits
from .._model.labels import is_control_plane
from .._model.messages import brief, nodes_tried, scheduler_message
from .._model.nodes import is_open
from .._model.pods import is_active, node_of, workload_of
from .._model.podspec import claims_of
from .._model.spread import Spread
from .._objects import Obj, dig, grouped, name_of, namespace_of, some, uid_of
from .._sync.view import View
from .causes.preemption import displacement
from .causes.workload import paragraphs
from .diagnosis import diagnose
from .evidence import Evidence
from .filters.binding import place_of, volume_of
from .live import Prober, preempted_by
from .secrets import redacted
from .tables import MAX_ROWS, placement


def pending_reasons(pods: list[Obj]) -> dict[str, list[Obj]]:
    """These Pending pods, by the scheduler's message."""
    silence = "no answer from the scheduler yet"
    return grouped(pods, lambda pod: brief(scheduler_message(pod) or silence))


def _changes(evidence: Evidence) -> Iterator[str]:
    """One line for the same change to several nodes in a row."""
    moments = (each for each in evidence.history.moments if each.kind in ("change", "descheduler"))
    for what, run in groupby((each.text.partition(": ") for each in moments), lambda p: p[1:]):
        subjects = [subject for subject, _, _ in run]
        if set(subjects) <= evidence.state.nodes.keys():
            subjects = [some(subjects, 3)]
        yield from (subject + "".join(what) for subject in subjects)


def _section(title: str, rows: Iterable[str]) -> Iterator[str]:
    """The first few rows under a title, or nothing if there are none."""
    if text := some((f"  {row}" for row in rows), MAX_ROWS, "\n"):
        yield f"{title}:\n{text}"


def _claims(evidence: Evidence) -> Iterator[str]:
    state, own = evidence.state, evidence.own
    for namespace in sorted({namespace_of(pod) for pod in own if claims_of(pod)}):
        for name, claim in state.named("PersistentVolumeClaim", namespace).items():
            place = place_of(volume_of(state, claim))
            yield f"{name}: {dig(claim, 'status', 'phase')}{f', at {place}' if place else ''}"
    for namespace in sorted({namespace_of(pod) for pod in own if "resourceClaims" in pod["spec"]}):
        for name, claim in state.named("ResourceClaim", namespace).items():
            results = dig(claim, "status", "allocation", "devices", "results") or ()
            devices = some(f"{each['pool']}/{each['device']}" for each in results)
            yield f"{name}: {f'holds {devices}' if devices else 'has no device'}"


def _inquiries(evidence: Evidence, explained: Collection[str]) -> Iterator[str]:
    """The parts that take requests to the cluster."""
    state, view = evidence.state, evidence.view
    own = (each for each in state.workloads if namespace_of(each.owner) in view.namespaces)
    unexplained = (each for each in own if uid_of(each.owner) not in explained)
    yield from paragraphs(state, unexplained, Prober(view)).values()
    yield from _section("Claims", _claims(evidence))
    preemptions = (" ".join(displacement(state, *each)) for each in preempted_by(view))
    yield from _section("Preemptions", preemptions)


def state_note(
    evidence: Evidence, *, after_spread_error: bool, explained: Collection[str] = ()
) -> str:
    """The note. A SpreadError has its own table, and a wait has `explained` its workloads."""
    parts = []
    shown = after_spread_error and len(set(map(workload_of, evidence.own))) == 1
    if evidence.nodes and not shown:
        parts.append(f"The cluster before clean-up:\n{placement(evidence, evidence.own)}")
    reasons = pending_reasons(evidence.pending)
    rows = (f"{some(map(name_of, pods), 3)}: {why}" for why, pods in reasons.items())
    parts += _section("Pending", rows)
    hidden = [name_of(n) for n in evidence.nodes if is_control_plane(n) and not is_open(n)]
    if hidden and any(map(nodes_tried, reasons)):
        parts[-1] += f"\n  The scheduler's count includes the tainted {some(hidden, 3)}."
    with suppress(SchedError, WaitTimeout):  # the cluster may be dead
        parts += _inquiries(evidence, explained)
    parts += _section("The test changed", _changes(evidence))
    if not after_spread_error:
        parts += diagnose(evidence, evidence.own)
    return "\n" + "\n\n".join(parts) if parts else ""


def annotate(error: BaseException, view: View) -> None:
    """Add the note to a failure, unless an inner scope has, which saw more."""
    if isinstance(error, Unsupported) or getattr(error, "_sched_annotated", False):
        return
    error._sched_annotated = True  # type: ignore[attr-defined]
    # A dead cluster has its last state.
    with suppress(SchedError, WaitTimeout), limits.under(limits.Limit("the watches", 0)):
        view.cache.catch_up()
    evidence = Evidence(view)
    # A wrong argument on an untouched cluster has nothing to do with its state.
    moot = isinstance(error, InputError | TypeError) and not evidence.history.moments
    spread, explained = isinstance(error, SpreadError), getattr(error, "_sched_explained", ())
    if not moot and (note := state_note(evidence, after_spread_error=spread, explained=explained)):
        error.add_note(note)
    for program in view.programs:
        if (tail := redacted(program.log_tail())).strip() and tail not in str(error):
            error.add_note(f"\nThe log of {program.name} ends:\n{tail}")


def shapes(evidence: Evidence) -> str:
    """The placement in one line, without the parts of names that differ from run to run."""
    used = {node_of(pod) for pod in evidence.own}
    workers = [name_of(n) for n in evidence.nodes if name_of(n) in used or not is_control_plane(n)]
    parts = []
    for name, pods in sorted(grouped(filter(is_active, evidence.own), workload_of).items()):
        counts = Counter(map(node_of, pods))
        text = Spread({worker: counts[worker] for worker in workers})
        parts.append(f"{name} {text}" + (f" +{counts[None]} Pending" if counts[None] else ""))
    return some(parts, 4)
