"""Events, which their senders write a moment after what they tell of."""

from collections.abc import Iterator
from contextlib import suppress

from .._errors import WaitTimeout
from .._kube.kinds import EVENT
from .._model.builder import PROBE_PREFIX
from .._objects import Obj, dig, holds, revision_of, uid_of
from .view import View

# Senders drop events when there are many, and a binder of the user's need not send any.
_PATIENCE = 3


def _due(view: View, namespace: str) -> Iterator[tuple[str, str]]:
    """The UID and the reason of each Event that must come."""
    for past in view.histories(namespace):
        if past.pod["spec"].get("schedulerName") in view.provider.profiles:
            if past.has_met_scheduler:
                yield uid_of(past.pod), "Scheduled" if past.bound else "FailedScheduling"
            if past.cause == "preempted":
                yield uid_of(past.pod), "Preempted"
    for workload in view.workloads(namespace):
        for each in workload.sets or [workload]:
            if holds(each.owner, "ReplicaFailure"):
                yield uid_of(each.owner), "FailedCreate"


def events(view: View, namespace: str) -> list[Obj]:
    """A namespace's Events, oldest first, with those about what we saw, and none about our probes."""
    view.sync()
    due = set(_due(view, namespace))
    with view.cache.following(EVENT.path(namespace)) as live:

        def untold() -> str | None:
            reported = {(dig(each, "regarding", "uid"), each.get("reason")) for each in live.all()}
            return f"{len(due - reported)} are missing" if due - reported else None

        with suppress(WaitTimeout):
            view.expect("events", untold, _PATIENCE)
        found = sorted(live.all(), key=revision_of)
    return [e for e in found if not str(dig(e, "regarding", "name")).startswith(PROBE_PREFIX)]
