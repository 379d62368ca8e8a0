"""kubectl's verbs over dicts, with retries."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

import orjson

from .._errors import ApiError, InputError
from .._objects import Obj, dig, name_of, namespace_of, revision_of, suggestion
from .kinds import KNOWN, Kind, group_path
from .transport import PATIENCE, Query, Transport, is_conflict, is_transient, retrying

T = TypeVar("T")
R = TypeVar("R")

MERGE = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY = "application/apply-patch+yaml"
STRATEGIC = "application/strategic-merge-patch+json"
METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
PAGE_SIZE = 500
_WEBHOOK_PATIENCE = 2
_THREADS = "k8s-sched-api"
PROGRESS_EVERY = 10.0


def _is_other_object(error: BaseException) -> bool:
    """Whether the name that we gave with a UID is now another's."""
    return is_conflict(error) and "UID in" in str(error)


def _is_transient_conflict(error: BaseException, body: object) -> bool:
    """Whether a retry may get past a conflict. One with a revision or UID that we named is final."""
    revisions = (dig(body, part, "resourceVersion") for part in ("metadata", "preconditions"))
    return is_conflict(error) and not any(revisions) and not _is_other_object(error)


def _is_absent(error: BaseException) -> bool:
    """Whether an API group was just deleted, or its extension server is down."""
    return isinstance(error, ApiError) and error.status in (404, 503)


def _discovered(version: str, resource: Obj) -> Kind:
    """The kind that an entry of the server's discovery describes."""
    short_names = tuple(resource.get("shortNames", ()))
    return Kind(version, resource["kind"], resource["name"], resource["namespaced"], short_names)


class Reader:
    """The requests that change nothing.

    Code above the write path gets only this type, so mypy refuses a write that has no journal.
    """

    def __init__(self, transport: Transport, say: Callable[[str], None]) -> None:
        self.transport, self.say = transport, say
        self.kinds = dict(KNOWN)
        self._pool = ThreadPoolExecutor(8, _THREADS)

    def _call(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        patience: float = PATIENCE,
    ) -> bytes:
        """The body of the reply. Transient errors are retried for `patience` seconds."""
        unanswered, start = False, time.monotonic()

        def again(error: BaseException) -> bool:
            nonlocal unanswered
            if "failed calling webhook" in str(error):  # more often dead than busy
                return time.monotonic() - start < _WEBHOOK_PATIENCE
            unanswered |= isinstance(error, ApiError) and not 0 < error.status < 500
            return is_transient(error) or _is_transient_conflict(error, body)

        def attempt() -> bytes:
            return self.transport.open(method, path, body, query, headers).data

        try:
            return attempt()  # most calls succeed, and setting up a retry costs as much as one
        except ApiError as error:
            if not again(error):
                raise
        try:
            return retrying(again, patience)(attempt)
        except ApiError as error:
            if error.reason != "AlreadyExists" or not unanswered or not isinstance(body, dict):
                raise
        # An earlier attempt got through, and its reply was lost.
        return self._call("GET", f"{path}/{name_of(body)}")

    def get(self, path: str, query: Query | None = None, *, patience: float = PATIENCE) -> Obj:
        """The JSON at a path. Transient errors are retried for `patience` seconds."""
        return orjson.loads(self._call("GET", path, query=query, patience=patience))  # type: ignore[no-any-return]

    def text(self, path: str, query: Query | None = None, *, patience: float = PATIENCE) -> str:
        """The text at a path, such as a log."""
        return self._call("GET", path, query=query, patience=patience).decode(errors="replace")

    def dry_run(
        self, method: str, path: str, body: object, query: Query | None = None, form: str = ""
    ) -> Obj:
        """What admission makes of a write. A webhook's failure is an answer, so is not retried."""
        query, headers = {**(query or {}), "dryRun": "All"}, {"Content-Type": form} if form else {}

        def again(error: BaseException) -> bool:
            may_pass = is_transient(error) or _is_transient_conflict(error, body)
            return may_pass and "webhook" not in str(error)

        reply = retrying(again)(self.transport.open, method, path, body, query, headers)
        return orjson.loads(reply.data)  # type: ignore[no-any-return]

    def find(self, path: str) -> Obj | None:
        """The object at a path, or None if there is none."""
        return unless_gone(lambda: self.get(path))

    def pages(
        self, path: str, query: Query | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[Obj]:
        """A collection, page by page. Each item has its kind and apiVersion."""
        paging: Query = {"limit": PAGE_SIZE}
        seen: set[tuple[str, str]] = set()
        while True:
            try:
                reply = self._call("GET", path, query={**(query or {}), **paging}, headers=headers)
            except ApiError as error:
                if error.status != 410 or "continue" not in paging:
                    raise
                paging = {}  # the list has outlived its revision, so the rest comes in one piece
                continue
            page = orjson.loads(reply)
            listed = {(namespace_of(item), name_of(item)): item for item in page.get("items") or ()}
            page["items"] = [item for key, item in listed.items() if key not in seen]
            for item in page["items"]:
                item.setdefault("kind", page["kind"].removesuffix("List"))
                item.setdefault("apiVersion", page["apiVersion"])
                item["metadata"].pop("managedFields", None)
            yield page
            if not (token := page["metadata"].get("continue")):
                return
            paging = {"limit": PAGE_SIZE, "continue": token}
            seen.update(listed)

    def items(self, path: str, query: Query | None = None) -> list[Obj]:
        """All objects of a collection."""
        return [item for page in self.pages(path, query) for item in page["items"]]

    def may(self, verb: str, kind: Kind, subresource: str = "", namespace: str = "") -> bool:
        """Whether our user is allowed that verb, as `kubectl auth can-i` would say."""
        attributes = {"verb": verb, "group": kind.group, "resource": kind.plural}
        attributes |= {"subresource": subresource, "namespace": namespace}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        review = self._call("POST", path, {"spec": {"resourceAttributes": attributes}})
        return bool(orjson.loads(review)["status"]["allowed"])

    def kind_of(self, obj: Obj) -> Kind:
        """The object's kind. One that we do not know is looked up in the server's discovery."""
        version, name = key = obj["apiVersion"], obj["kind"]
        if key not in self.kinds:
            served = (self.find(group_path(version)) or {}).get("resources", [])
            for each in served:
                if "/" not in each["name"]:
                    self.kinds[version, each["kind"]] = _discovered(version, each)
            if key not in self.kinds:
                hint = suggestion(name, (each["kind"] for each in served))
                raise InputError(f"the cluster serves no {name} in {version}{hint}")
        return self.kinds[key]

    def served(self) -> list[Kind]:
        """Every kind that can be listed and deleted, in the first version that has it."""
        groups = self.get("/apis")["groups"]
        versions = ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]

        def kinds_in(version: str) -> list[Kind]:
            try:
                patiently = retrying(lambda error: is_transient(error) and not _is_absent(error))
                resources = patiently(self.get, group_path(version), patience=0)["resources"]
            except ApiError as error:
                if not _is_absent(error):
                    raise
                return []
            return [
                _discovered(version, each)
                for each in resources
                if {"list", "delete"} <= set(each["verbs"] or ()) and each["kind"] != "Event"
            ]

        found = [kind for kinds in self.each(kinds_in, versions) for kind in kinds]
        return list({kind.resource: kind for kind in reversed(found)}.values())

    def path_of(self, obj: Obj, subresource: str = "") -> str:
        """The API path of an object, or of one of its subresources."""
        return self.kind_of(obj).path(namespace_of(obj), name_of(obj), subresource)

    def each(self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Act on all items at once. An error is raised only when every action has ended."""
        items = list(items)
        # The pool's own threads would wait for each other.
        if len(items) < 2 or threading.current_thread().name.startswith(_THREADS):
            return [action(item) for item in items]
        futures = [self._pool.submit(copy_context().run, action, item) for item in items]

        def progress() -> str:
            return f"requests: {sum(each.done() for each in futures)} of {len(futures)} are done"

        return self._results(futures, progress)

    def slowly(self, request: Callable[[], R], progress: Callable[[], str]) -> R:
        """Make one request that may take long."""
        if threading.current_thread().name.startswith(_THREADS):
            return request()
        return self._results([self._pool.submit(copy_context().run, request)], progress)[0]

    def _results(self, futures: list[Future[R]], progress: Callable[[], str]) -> list[R]:
        start = time.monotonic()
        try:
            while wait(futures, PROGRESS_EVERY).not_done:
                self.say(f"{time.monotonic() - start:.0f} s of {progress()}")
        finally:
            # After Ctrl-C, clean-up must not overtake a request that is still under way.
            wait([future for future in futures if not future.cancel()])
        return [future.result() for future in futures]

    def close(self) -> None:
        """Cancel the requests that have not begun, and close the connections."""
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.transport.close()


class Api(Reader):
    """All requests, those that write too."""

    def __init__(self, transport: Transport, say: Callable[[str], None]) -> None:
        super().__init__(transport, say)
        # The newest revision that we wrote of each kind: the cache waits for it before a read.
        self.written: dict[tuple[str, str], int] = {}
        self._lock = threading.Lock()

    call = Reader._call

    def wrote(self, result: Obj) -> Obj:
        """Note the revision of an object that a write has returned, and return that object."""
        if dig(result, "metadata", "uid"):
            result["metadata"].pop("managedFields", None)
            key = result["apiVersion"], result["kind"]
            with self._lock:
                self.written[key] = max(self.written.get(key, 0), revision_of(result))
        return result

    def write(
        self, method: str, path: str, body: object, query: Query | None = None, form: str = ""
    ) -> Obj:
        """Send a request that changes something. `form` is the content type of a patch."""
        headers = {"Content-Type": form} if form else None
        return self.wrote(orjson.loads(self._call(method, path, body, query, headers)))

    def create(self, obj: Obj, *, strict: bool = False) -> Obj:
        """Create an object. If `strict`, an unknown field is an error."""
        query = {"fieldValidation": "Strict" if strict else "Ignore"}
        return self.write("POST", self.kind_of(obj).path(namespace_of(obj)), obj, query)

    def patch(
        self, obj: Obj, change: Obj | list[Obj], subresource: str = "", form: str = MERGE
    ) -> Obj:
        """Patch an object, by default with a JSON merge patch."""
        query = {"fieldValidation": "Strict"}
        return self.write("PATCH", self.path_of(obj, subresource), change, query, form)

    def modify(self, obj: Obj, change: Callable[[Obj], Obj | None], subresource: str = "") -> Obj:
        """Merge-patch with what `change` makes of the newest version, starting from `obj`."""
        for attempt in retrying(is_conflict):
            with attempt:
                if attempt.retry_state.attempt_number > 1:
                    obj = self.get(self.path_of(obj))
                if patch := change(obj):
                    version = {"resourceVersion": obj["metadata"]["resourceVersion"]}
                    patch["metadata"] = patch.get("metadata", {}) | version
                    obj = self.patch(obj, patch, subresource)
        return obj

    def delete(self, path: str, query: Query | None = None, **options: object) -> Obj | None:
        """Delete an object or a collection. What is gone already is no error."""
        body = {"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": "Background"}
        try:
            return unless_gone(lambda: self.write("DELETE", path, body | options, query))
        except ApiError as error:
            if _is_other_object(error):
                return None
            raise


def unless_gone(request: Callable[[], R]) -> R | None:
    """The request's result, or None if its object does not exist."""
    try:
        return request()
    except ApiError as error:
        if error.status == 404:
            return None
        raise


def unless_present(request: Callable[[], Any]) -> None:
    """Make a request that creates something. It is no error if that exists already."""
    try:
        request()
    except ApiError as error:
        if error.reason != "AlreadyExists":
            raise
