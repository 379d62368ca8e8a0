"""Who displaced whom. Only the scheduler's Event names the preemptor."""

from dataclasses import dataclass, field

from .._kube.kinds import EVENT
from .._model.messages import preemptor_uid
from .._model.pods import node_of
from .._objects import Obj, dig, name_of, namespace_of, uid_of
from .view import View


@dataclass(frozen=True)
class Preemption:
    """One pod that the scheduler displaced, the pod that it made room for, and where."""

    victim: str
    preemptor: str
    node: str
    namespace: str = field(repr=False)  # the victim's


def _preemptor(view: View, event: Obj) -> str:
    """The preemptor's name. From 1.36 the Event gives only its UID, in its text."""
    if name := dig(event, "related", "name"):
        return str(name)
    uid = preemptor_uid(event.get("note", ""))
    past = view.history.pods.get(uid)
    pod = past.pod if past else next((pod for pod in view.pods() if uid_of(pod) == uid), None)
    return name_of(pod) if pod else ""


def preemptions(view: View, namespace: str | None = None) -> list[Preemption]:
    """Of the pods in our namespaces, in the order in which they went."""
    view.sync()
    with view.cache.lock:
        histories = [
            (past.ended or 0, uid, past.pod)
            for uid, past in view.history.pods.items()
            if past.cause == "preempted" and namespace in (None, namespace_of(past.pod))
        ]
    if not histories:
        return []
    preemptors: dict[str, str] = {}
    with view.cache.following(
        EVENT.path(namespace or ""), {"fieldSelector": "reason=Preempted"}
    ) as events:

        def untold() -> str | None:
            for event in events.all():
                preemptors[dig(event, "regarding", "uid")] = _preemptor(view, event)
            return next(
                (f"none yet for {name_of(p)}" for _, uid, p in histories if uid not in preemptors),
                None,
            )

        view.wait("the scheduler's Events about its victims", untold, None)
    return [
        Preemption(name_of(pod), preemptors[uid], node_of(pod) or "", namespace_of(pod))
        for _, uid, pod in sorted(histories, key=lambda each: each[:2])
    ]
