"""Going back to an earlier state of the embedded cluster, and writing past its API server."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import uuid4

from .._model.pods import is_held
from .._model.rollouts import ordinal_of
from .._objects import Obj, controller_of, grouped, timestamp, uid_of
from .scope import Scope


class Checkpoint:
    """A scope's cluster as it is now, which should be at rest, to return to any number of times."""

    def __init__(self, scope: Scope) -> None:
        self._scope, view = scope, scope.view
        view.sync()
        self._stored = scope.session.cutover().checkpoint()
        self._failed = dict(scope.failed)
        self._journal = list(scope.session.journal.entries)
        with view.cache.lock:
            # The scheduler does not try a held pod again, so its message holds after a revert too.
            held = set(map(uid_of, filter(is_held, view.pods())))
            messages = (item for item in view.verified.items() if item[0] in held)
            self._messages = {u: text for u, (step, text) in messages if step >= view.changes.room}
            # A revert deletes all Events, so the pods that have ended are forgotten too.
            active = (item for item in view.history.pods.items() if item[1].ended is None)
            self._histories = {uid: replace(each) for uid, each in active}

    def revert(self) -> None:
        """Make each object as it was, with its UID, and forget what happened to pods since.

        Raises SchedError if that cannot be done.
        """
        scope, view = self._scope, self._scope.view
        history, journal = view.history, scope.session.journal
        moments = len(history.moments)
        scope.session.revert(self._stored)
        earlier = set(map(id, self._journal))
        journal.forget([entry for entry in journal.entries if id(entry) not in earlier])
        scope.failed.clear()
        scope.failed |= self._failed
        with view.cache.lock:
            history.pods = {uid: replace(each) for uid, each in self._histories.items()}
            del history.moments[moments:]
        history.note("change", "reverted to a checkpoint")
        view.verified.clear()
        if not self._stored.pods:  # the next pods may have the names of the last ones
            view.read_log = scope.provider.scheduler_log()
        view.barrier()
        view.verified |= {uid: (view.changes.room, text) for uid, text in self._messages.items()}


def restore(scope: Scope, objects: Iterable[Obj]) -> None:
    """Store whole objects as they are, past admission. One without a UID is a new object."""

    def stamped(obj: Obj) -> Obj:
        new = {"uid": str(uuid4()), "creationTimestamp": timestamp()}
        return obj if obj["metadata"].get("uid") else obj | {"metadata": obj["metadata"] | new}

    scope.session.cutover().store.restore(map(stamped, objects))
    scope.view.changes.written(room=True)
    scope.view.cache.catch_up()


def erase(scope: Scope, objects: Iterable[Obj]) -> None:
    """Take objects away at once, whatever their grace periods and finalizers."""
    store = scope.session.cutover().store
    stateful = grouped(objects, lambda obj: controller_of(obj).get("kind") == "StatefulSet")
    # Their controller would replace a later one if it went first, and otherwise wait.
    for pod in sorted(stateful.get(True, ()), key=ordinal_of):
        store.delete([store.key_of(pod)])
    store.delete(map(store.key_of, stateful.get(False, ())))
    scope.view.changes.written(room=True)
    scope.view.cache.catch_up()
