"""The informers of one cluster, and waits that wake when any of them changes."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from .._objects import Obj, revision_of, uid_of
from . import limits
from .api import METADATA_ONLY, PROGRESS_EVERY, Api
from .informer import Informer
from .kinds import Kind
from .transport import PATIENCE, Query

# Says what is still in the way, or None when the wait is over.
Obstacle = Callable[[], str | None]

# While events pour in, a check that takes t runs once in this many t, so the cluster keeps the CPU.
_REST = 40
_LULL = 0.002


class Cache:
    """One informer for each watched kind, and the one loop in which every wait blocks."""

    def __init__(self, api: Api) -> None:
        self.lock = threading.Condition()
        self.stalled = False  # a wait has run out, so a component may hang
        self.watchdogs: list[Callable[[], None]] = []  # each raises what should end any wait
        self._api = api
        self._informers: dict[Kind, Informer] = {}
        self._temporary: list[Informer] = []
        self._changes = 0
        self._alarm = threading.Event()

    def start(self, kinds: Iterable[Kind]) -> None:
        """List these kinds, and watch them from now on."""

        def start(kind: Kind) -> None:
            self._informers[kind] = Informer(self._api, kind.path(), {}, self.lock, self._wake)

        self._api.each(start, [kind for kind in kinds if kind not in self._informers])

    def __getitem__(self, kind: Kind) -> Informer:
        return self._informers[kind]

    @contextmanager
    def following(self, path: str, query: Query | None = None) -> Iterator[Informer]:
        """Watch one more collection for a while."""
        informer = Informer(self._api, path, query or {}, self.lock, self._wake)
        self._temporary.append(informer)
        try:
            yield informer
        finally:
            self._temporary.remove(informer)
            informer.close()

    def _wake(self) -> None:
        self._changes += 1
        self.lock.notify_all()

    def alarm(self) -> None:
        """Make the waiter look at the cluster's health now."""
        self._alarm.set()
        with self.lock:
            self._wake()

    def check(self) -> None:
        """Raise if a component of ours, or a program of the user's, has died."""
        self._api.transport.check_health()
        for check in self.watchdogs:
            check()

    def _behind(self) -> str | None:
        for informer in (*self._informers.values(), *self._temporary):
            if informer.error:
                raise informer.error
        for kind, informer in self._informers.items():
            if informer.revision < self._api.written.get((kind.api_version, kind.name), 0):
                return f"the watch on {kind.plural} has not yet delivered our own change"
        return None

    def wait(self, goal: str, obstacle: Obstacle, timeout: float | None = None) -> None:
        """Return once our own writes are in the cache and `obstacle` finds nothing.

        The limit of the call holds. A wait for our own machinery has a `timeout` as well.
        """
        start = reported = time.monotonic()
        call = limits.current()
        limit = call if timeout is None else limits.Limit(goal, timeout)
        seen = None
        while True:
            self._alarm.clear()
            self.check()
            with self.lock:
                before, changes = time.thread_time(), self._changes
                behind = self._behind()
                if not behind and not (seen := obstacle()):
                    return
                cost = time.thread_time() - before
            now, left = time.monotonic(), min(limit.left(), call.left_for_us())
            # Even the shortest wait gets one look at a cache that is up to date.
            if limit.left() <= 0 and (seen or limit.left_for_us() <= 0):
                self.stalled = True
                raise limit.exceeded(seen or behind)
            if call.left_for_us() <= 0:
                self.stalled = True
                raise call.exceeded(f"{goal}: {seen or behind}")
            if now - reported > PROGRESS_EVERY:
                reported = now
                self._api.say(
                    f"{now - start:.0f} s of waiting for {goal}: {(seen or behind or '')[:160]}"
                )
            with self.lock:
                if changes == self._changes:
                    # Some obstacles end with time alone, such as a run that stops answering.
                    self.lock.wait(left if 0 < left < 1 else 1)
            if cost > 0.0002:
                self._await_lull(max(4 * cost, _LULL), now + min(cost * _REST, 2, left))

    def _await_lull(self, length: float, deadline: float) -> None:
        changes = None
        while changes != self._changes and (left := deadline - time.monotonic()) > 0:
            changes = self._changes
            if self._alarm.wait(min(length, left)):
                return

    def serve(self) -> None:
        """Block until the cluster fails."""
        while True:
            self._api.transport.check_health()
            self._alarm.wait()
            self._alarm.clear()

    def catch_up(self) -> None:
        """Return once the cache holds our own writes."""
        self.wait("the watches", lambda: None, PATIENCE)

    def refresh(self, kind: Kind, namespace: str | None = None) -> None:
        """Return once the cache holds what other clients have written until now."""
        pages = list(self._api.pages(kind.path(namespace or ""), headers=METADATA_ONLY))
        listed = {uid_of(obj): revision_of(obj) for page in pages for obj in page["items"]}
        newest, moment = max(listed.values(), default=0), revision_of(pages[0])
        informer = self[kind]

        def is_deleted(obj: Obj) -> bool:
            return revision_of(obj) <= moment and uid_of(obj) not in listed

        def lag() -> str | None:
            stale = informer.revision < newest or any(map(is_deleted, informer.all(namespace)))
            return "it trails the API server" if stale else None

        self.wait(f"the watch on {kind.plural}", lag, PATIENCE)

    def close(self) -> None:
        """Stop the watches."""
        for informer in self._informers.values():
            informer.close()
