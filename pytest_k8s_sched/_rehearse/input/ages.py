"""Making exported objects as old now as they were when they were exported."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from ..._documents.sources import Document
from ..._kube import kinds
from ..._model.exported import is_exported
from ..._objects import Obj, dig, grouped
from .inventory import Draft

_ENDINGS = ("Timestamp", "Time", "At")


@lru_cache(maxsize=4096)
def _parsed(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _moment(document: Document, value: object) -> datetime:
    try:
        return _parsed(str(value))
    except (ValueError, OverflowError):
        raise document.error(f"{document.data['kind']}: {str(value)[:40]!r} is no time") from None


def seconds_since(obj: Obj, field: str) -> float:
    """How long ago a time in the metadata is, after `keep_ages`. 0 if there is none."""
    text = obj["metadata"].get(field)
    return (datetime.now(UTC) - _parsed(str(text))).total_seconds() if text else 0


def _exported_at(documents: list[Document], now: datetime) -> datetime:
    """A snapshot says when. In other exports, the nodes' last heartbeats come close."""
    if (snapshot := documents[0].snapshot) and snapshot.taken:
        return _moment(documents[0], snapshot.taken)
    beats = [
        _moment(document, each["lastHeartbeatTime"])
        for document in documents
        if kinds.NODE.matches(document.data)
        for each in dig(document.data, "status", "conditions") or ()
        if each.get("lastHeartbeatTime")
    ]
    births = ((each, each.data["metadata"].get("creationTimestamp")) for each in documents)
    return max([*beats, *(_moment(*each) for each in births if each[1])]) if beats else now


def _shift(document: Document, part: Any, by: timedelta) -> None:
    for key, value in part.items() if isinstance(part, dict) else enumerate(part):
        if isinstance(value, dict | list) and key not in ("labels", "annotations"):
            _shift(document, value, by)
        elif value and str(key).endswith(_ENDINGS):
            part[key] = f"{_moment(document, value) + by:%Y-%m-%dT%H:%M:%SZ}"


def keep_ages(draft: Draft) -> None:
    """Move every time in their metadata and status by how long ago the export was."""
    now = datetime.now(UTC)
    exported = (each for each in draft.existing.values() if is_exported(each.data))
    for documents in grouped(exported, lambda document: id(document.snapshot)).values():
        by = now - _exported_at(documents, now)
        for document in documents:
            _shift(document, [document.data["metadata"], document.data.get("status")], by)
