"""A live copy of one collection: list, then watch, for as long as it takes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

import orjson
import urllib3
from tenacity import Retrying, retry_if_exception, wait_exponential

from .._errors import ApiError
from .._objects import Obj, name_of, namespace_of, revision_of, uid_of
from .api import Api
from .transport import Query, is_transient

# Called with the object before and after, on the watch's thread. It must make no request.
Listener = Callable[[Obj | None, Obj | None], None]


class Informer:
    """A copy of one collection, which a thread keeps up to date from a watch."""

    def __init__(
        self, api: Api, path: str, query: Query, lock: threading.Condition, wake: Callable[[], None]
    ) -> None:
        self.revision = 0
        self.gaps = 0  # how often events were lost, so that it had to list again
        self.error: Exception | None = None
        self.listeners: list[Listener] = []
        self._api, self._path, self._query = api, path, query
        self._lock, self._wake = lock, wake
        self._store: dict[str, dict[str, Obj]] = {}
        self._closed = threading.Event()
        self._response: urllib3.BaseHTTPResponse | None = None
        self._list()
        threading.Thread(target=self._run, name=f"k8s-sched-watch {path}", daemon=True).start()

    def get(self, name: str, namespace: str = "") -> Obj | None:
        """The object of that name, or None."""
        return self._store.get(namespace, {}).get(name)

    def all(self, namespace: str | None = None) -> list[Obj]:
        """The objects in that namespace, or in all."""
        with self._lock:
            if namespace is not None:
                return list(self._store.get(namespace, {}).values())
            return [obj for objects in self._store.values() for obj in objects.values()]

    def close(self) -> None:
        """Stop the watch."""
        self._closed.set()
        if response := self._response:
            with suppress(OSError, ValueError, RuntimeError):  # the watch has just ended
                response.shutdown()

    def _run(self) -> None:
        patiently = Retrying(
            retry=retry_if_exception(lambda e: is_transient(e) and not self._closed.is_set()),
            wait=wait_exponential(multiplier=0.02, max=1),
        )
        try:
            while not self._closed.is_set():
                if not patiently(self._watch):
                    self.gaps += 1
                    patiently(self._list)
        except Exception as error:  # raised again by whoever waits next
            with self._lock:
                self.error = error
                self._wake()

    def _list(self) -> None:
        pages = list(self._api.pages(self._path, self._query))
        listed = {uid_of(obj): obj for page in pages for obj in page["items"]}
        with self._lock:
            for old in self.all():
                if uid_of(old) not in listed:
                    self._apply("DELETED", old)
            for obj in listed.values():
                if self.get(name_of(obj), namespace_of(obj)) != obj:
                    self._apply("MODIFIED", obj)
            self.revision = revision_of(pages[0])
            self._wake()

    def _watch(self) -> bool:
        """Follow one watch to its end. False if it cannot be resumed from there."""
        query = {**self._query, "watch": 1, "resourceVersion": self.revision}
        query |= {"allowWatchBookmarks": 1, "timeoutSeconds": 300}
        try:
            self._response = self._api.transport.open("GET", self._path, query=query, stream=True)
        except ApiError as error:
            if error.status == 410:
                return False
            raise
        try:
            for event in self._events(self._response):
                if event["type"] == "ERROR":
                    return False
                with self._lock:
                    if event["type"] != "BOOKMARK":
                        self._apply(event["type"], event["object"])
                    self.revision = revision_of(event["object"])
                    self._wake()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise ApiError(f"the watch on {self._path} broke: {error}") from None
        finally:
            self._response.close()
            self._response.release_conn()
        return True

    def _events(self, response: urllib3.BaseHTTPResponse) -> Iterator[Obj]:
        rest = b""
        while not self._closed.is_set() and (chunk := response.read1(1 << 16)):
            *lines, rest = (rest + chunk).split(b"\n")
            yield from map(orjson.loads, lines)

    def _apply(self, event: str, obj: Obj) -> None:
        obj["metadata"].pop("managedFields", None)
        namespace, name = namespace_of(obj), name_of(obj)
        objects = self._store.setdefault(namespace, {})
        change: tuple[Obj | None, Obj | None]
        if event == "DELETED":
            objects.pop(name, None)
            if not objects:
                del self._store[namespace]
            change = obj, None
        else:
            change = objects.get(name), obj
            objects[name] = obj
        for listener in self.listeners:
            listener(*change)
