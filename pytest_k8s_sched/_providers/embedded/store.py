"""The embedded cluster's etcd, which no other module talks to.

What is written here passes no admission and no finalizer, and keeps its UID, status and age.
The API server sees it through its watches, like any other write. For how running controllers are
kept from acting on half a change, see cutover.py.
"""

import http.client
import os
import socket
import threading
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from ..._errors import SchedError
from ..._kube import kinds
from ..._kube.api import Api
from ..._kube.transport import PATIENCE
from ..._objects import Obj, name_of, namespace_of
from . import intake

SOCKET = "etcd:1"  # in the control plane's folder
_ROOT = "/registry/"
_DIRECTORIES = {
    "nodes": "minions",
    "replicationcontrollers": "controllers",
    "services": "services/specs",
}
_EVENTS = "events/", "events0"  # a range: "0" is the character after "/"
_ALL_BUT_EVENTS = ("", _EVENTS[0]), (_EVENTS[1], "~")
# No revert touches these: our webhook, and the signs of life that the API server renews.
_LEFT_ALONE = (
    f"mutatingwebhookconfigurations/{intake.NAME}",
    "leases/kube-system/apiserver-",
    "leases/kube-system/kube-apiserver-",
    "masterleases/",
    "peerserverleases/",
)
_KEYS_IN_A_REPLY = 5000  # a reply is limited to 4 MiB
_VALUES_IN_A_REPLY = 250
_RANGES_IN_A_REQUEST = 128
_MAX_SOCKET_PATH = 103


def directory_of(kind: kinds.Kind) -> str:
    """The start of the keys of all objects of a built-in kind."""
    return _DIRECTORIES.get(kind.plural, kind.plural) + "/"


_KINDS = {directory_of(kind): kind for kind in kinds.KNOWN.values()}


def kind_at(key: str) -> kinds.Kind | None:
    """The kind that is stored under a key, if it is one of `kinds.KNOWN`."""
    return _KINDS.get(key[: key.find("/") + 1])


def _encoded(key: str) -> str:
    return b64encode((_ROOT + key).encode()).decode()


def _key(item: Obj) -> str:
    return b64decode(item["key"]).decode().removeprefix(_ROOT)


def _entry(key: str, value: bytes) -> Obj:
    return {"key": _encoded(key), "value": b64encode(value).decode()}


def _range(start: str, end: str, **options: object) -> Obj:
    return {"key": _encoded(start), "range_end": _encoded(end), **options}


def _chunks(keys: Sequence[str], size: int) -> list[Sequence[str]]:
    """Runs of sorted keys. None has Events within its range."""
    sides = [k for k in keys if k < _EVENTS[0]], [k for k in keys if k >= _EVENTS[1]]
    return [side[start : start + size] for side in sides for start in range(0, len(side), size)]


def _around(keys: Sequence[str]) -> tuple[str, str]:
    """The smallest range that holds these sorted keys."""
    return keys[0], keys[-1] + "\0"


class _EtcdConnection(http.client.HTTPConnection):
    """A connection to etcd's JSON gateway."""

    def __init__(self, folder: Path) -> None:
        super().__init__("etcd", timeout=PATIENCE)
        self._folder = folder

    def connect(self) -> None:
        """Open the socket. One whose path is too long is reached through its folder's handle."""
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        handle = os.open(self._folder, os.O_RDONLY)
        try:
            path = str(self._folder / SOCKET)
            if len(os.fsencode(path)) > _MAX_SOCKET_PATH:
                path = f"/proc/self/fd/{handle}/{SOCKET}"
            self.sock.connect(path)
        finally:
            os.close(handle)


class _TooLarge(SchedError):
    """A reply would be larger than etcd's gateway passes on."""


@dataclass(frozen=True)
class Contents:
    """All that etcd held at one moment, by key, except Events."""

    values: dict[str, bytes]
    revisions: dict[str, int]  # at which each key is last known to have had its value


class Store:
    """Reads and writes etcd. A key is an object's path there: "pods/shop/web-0"."""

    def __init__(self, folder: Path, api: Api) -> None:
        self._folder, self._api = folder, api
        self._connections: dict[int, _EtcdConnection] = {}  # one for each thread
        self._index: dict[str, int] = {}  # the revision of each key's last write
        self._revision = 0  # up to which the index is complete
        self._last = Contents({}, {})

    def key_of(self, obj: Obj) -> str:
        """Where an object of a built-in kind is stored."""
        kind = self._api.kind_of(obj)
        namespace = f"{namespace_of(obj)}/" if kind.namespaced else ""
        return f"{directory_of(kind)}{namespace}{name_of(obj)}"

    def checkpoint(self) -> Contents:
        """What it holds now. Only what has changed since the last checkpoint is read."""
        self._update_index()
        index, last = dict(self._index), self._last
        values = {k: last.values[k] for k in index if last.revisions.get(k) == index[k]}
        chunks = _chunks(sorted(index), _VALUES_IN_A_REPLY)
        unread = ([key for key in chunk if key not in values] for chunk in chunks)
        for items in self._api.each(self._read, filter(None, unread)):
            values |= {_key(item): b64decode(item.get("value", "")) for item in items}
        self._last = Contents(values, index)
        return self._last

    def changed_since(self, checkpoint: Contents) -> set[str]:
        """The keys that have been created, deleted or written since."""
        self._update_index()
        keys = {key for key, _ in self._index.items() ^ checkpoint.revisions.items()}
        return {key for key in keys if not key.startswith(_LEFT_ALONE)}

    def revert(self, checkpoint: Contents, keys: Collection[str]) -> None:
        """Make these keys as they were then."""
        self.delete(key for key in keys if key not in checkpoint.values)
        values = {key: checkpoint.values[key] for key in keys if key in checkpoint.values}
        self._put(values)
        checkpoint.revisions.update({key: self._index[key] for key in values})

    def restore(self, objects: Iterable[Obj]) -> None:
        """Store these objects as they are. The API server reads JSON, whatever it writes itself."""
        self._put({self.key_of(obj): orjson.dumps(obj) for obj in objects})

    def replace(self, obj: Obj) -> bool:
        """Store an object, unless it has changed since its resourceVersion. False if it has."""
        key, metadata = self.key_of(obj), dict(obj["metadata"])
        revision = metadata.pop("resourceVersion")
        same = {"key": _encoded(key), "target": "MOD", "mod_revision": revision}
        put = {"request_put": _entry(key, orjson.dumps(obj | {"metadata": metadata}))}
        reply = self._call("txn", {"compare": [same], "success": [put]})
        if succeeded := bool(reply.get("succeeded")):
            self._announce(key, int(reply["header"]["revision"]))
        return succeeded

    def delete(self, keys: Iterable[str]) -> None:
        """Remove these keys. One that is gone already is no error."""
        self._api.each(self._delete, keys)

    def delete_events(self) -> None:
        """Remove all Events, which no checkpoint holds."""
        self._call("deleterange", _range(*_EVENTS))

    def close(self) -> None:
        """End its connections."""
        for connection in self._connections.values():
            connection.close()

    def _call(self, verb: str, request: Obj) -> Obj:
        thread = threading.get_ident()
        if not (connection := self._connections.get(thread)):
            connection = self._connections[thread] = _EtcdConnection(self._folder)
        try:
            connection.request("POST", f"/v3/kv/{verb}", orjson.dumps(request))
            response = connection.getresponse()
            body = response.read()
        except BaseException as error:
            connection.close()  # it may be in the middle of a reply
            if not isinstance(error, OSError | http.client.HTTPException):
                raise
            self._api.transport.check_health()
            raise SchedError(f"etcd does not answer: {error!r}") from None
        if response.status != 200:
            failure = _TooLarge if b"larger than max" in body else SchedError
            raise failure(f"etcd refuses a {verb}: {body[:300].decode(errors='replace')}")
        reply: Obj = orjson.loads(body)
        return reply

    # Keys that are written in one transaction share a revision, and a watcher then misses some.

    def _put(self, values: dict[str, bytes]) -> None:
        def put(key: str) -> None:
            reply = self._call("put", _entry(key, values[key]))
            self._index[key] = int(reply["header"]["revision"])
            self._announce(key, self._index[key])

        self._api.each(put, values)

    def _delete(self, key: str) -> None:
        reply = self._call("deleterange", {"key": _encoded(key)})
        self._index.pop(key, None)
        if reply.get("deleted"):
            self._announce(key, int(reply["header"]["revision"]))

    def _announce(self, key: str, revision: int) -> None:
        """From now on, a wait first lets our watch cache reach that revision."""
        if kind := kind_at(key):
            self._api.wrote(kind.header | {"metadata": {"uid": key, "resourceVersion": revision}})

    def _read(self, keys: Sequence[str]) -> list[Obj]:
        """The items in the range of these sorted keys, as of the index's revision."""
        try:
            reply = self._call("range", _range(*_around(keys), revision=self._revision))
        except _TooLarge:
            if not (half := len(keys) // 2):
                raise
            return self._read(keys[:half]) + self._read(keys[half:])
        return list(reply.get("kvs", ()))

    def _keys_in(self, start: str, end: str, **options: object) -> Iterator[Obj]:
        while True:
            query = _range(start, end, keys_only=True, limit=_KEYS_IN_A_REPLY, **options)
            reply = self._call("range", query)
            yield from reply.get("kvs", ())
            if not reply.get("more"):
                return
            start = _key(reply["kvs"][-1]) + "\0"

    def _counts(self, ranges: Iterable[tuple[str, str]], revision: int) -> tuple[list[int], int]:
        """The number of keys in each range at a revision, or now, and etcd's own revision."""
        queries = [_range(*each, count_only=True, revision=revision) for each in ranges]
        reply = self._call("txn", {"success": [{"request_range": query} for query in queries]})
        counts = [int(each["response_range"].get("count", 0)) for each in reply["responses"]]
        return counts, int(reply["header"]["revision"])

    def _update_index(self) -> None:
        """etcd sends the keys that were written. Those that were deleted show in the counts."""
        counts, now = self._counts(_ALL_BUT_EVENTS, 0)
        if now == self._revision:
            return
        for bounds in _ALL_BUT_EVENTS:
            for item in self._keys_in(*bounds, revision=now, min_mod_revision=self._revision + 1):
                self._index[key := _key(item)] = int(item["mod_revision"])
                self._announce(key, self._index[key])
        if sum(counts) != len(self._index):
            size = len(self._index) // (_RANGES_IN_A_REQUEST - 2) + 1
            chunks = _chunks(sorted(self._index), size)
            counts, _ = self._counts(map(_around, chunks), now)
            for chunk, count in zip(chunks, counts, strict=True):
                if count != len(chunk):
                    left = set(map(_key, self._keys_in(*_around(chunk), revision=now)))
                    for key in set(chunk) - left:
                        del self._index[key]
        self._revision = now
