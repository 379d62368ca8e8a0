"""Events, which their senders write a moment after what they tell of."""

from collections.abc import Iterator
from contextlib import suppress

from .._errors import WaitTimeout
from .._kube.kinds import EVENT
from .._model.messages import is_unschedulable, scheduler_message
from .._objects import Obj, dig, holds, namespace_of, uid_of
from .view import View

# Senders drop events when there are many, and a binder of the user's need not send any.
_PATIENCE = 3


def _due(view: View, namespace: str) -> Iterator[tuple[str, str]]:
    for uid, past in view.history.pods.items():
        ours = past.pod["spec"].get("schedulerName") in view.provider.profiles
        if namespace_of(past.pod) != namespace or not ours:
            continue
        if past.scheduled and past.bound:
            yield uid, "Scheduled"
        elif is_unschedulable(scheduler_message(past.pod)):
            yield uid, "FailedScheduling"
        if past.cause == "preempted":
            yield uid, "Preempted"
    for workload in view.workloads(namespace):
        for each in workload.sets or [workload]:
            if holds(each.owner, "ReplicaFailure"):
                yield uid_of(each.owner), "FailedCreate"


def events(view: View, namespace: str) -> list[Obj]:
    """A namespace's Events, with those about each binding, preemption and refusal that we saw."""
    view.sync()
    with view.cache.lock:
        due = set(_due(view, namespace))
    with view.cache.following(EVENT.path(namespace)) as live:

        def untold() -> str | None:
            reported = {(dig(each, "regarding", "uid"), each.get("reason")) for each in live.all()}
            return f"{len(due - reported)} are missing" if due - reported else None

        with suppress(WaitTimeout):
            view.expect("events", untold, _PATIENCE)
        return live.all()
