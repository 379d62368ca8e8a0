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
    """Those of the pods in one of our namespaces or in all, in the order in which they went."""
    view.sync()
    preempted = (past for past in view.histories(namespace) if past.cause == "preempted")
    victims = [past.pod for past in sorted(preempted, key=lambda past: past.ended or 0)]
    if not victims:
        return []
    preemptors: dict[str, str] = {}  # by the victim's UID
    query = {"fieldSelector": "reason=Preempted"}
    with view.cache.following(EVENT.path(namespace or ""), query) as events:

        def untold() -> str | None:
            for event in events.all():
                preemptors[dig(event, "regarding", "uid")] = _preemptor(view, event)
            late = (pod for pod in victims if uid_of(pod) not in preemptors)
            return next((f"none yet for {name_of(pod)}" for pod in late), None)

        view.wait("the scheduler's Events about its victims", untold, None)
    return [
        Preemption(name_of(pod), preemptors[uid_of(pod)], node_of(pod) or "", namespace_of(pod))
        for pod in victims
    ]
