"""A first-come, first-served readers-writer lock among all runs on one cluster.

A run announces its wish, then takes that write's revision as its ticket. Whoever has announced
and shows no ticket yet may still come first, so it is waited for.
"""

from collections.abc import Callable

from .._kube.connection import Connection
from .._objects import Obj, name_of, revision_of, some
from .records import OwnRecord, describe, is_alive
from .recovery import abandoned, recover

_LIMIT = 3600


def _is_ahead(record: Obj, ticket: int, *, exclusive: bool) -> bool:
    mode = record["data"].get("lock")
    clash = mode == "exclusive" or (exclusive and mode is not None)
    return clash and int(record["data"].get("ticket", 0)) < ticket


def acquire(
    connection: Connection, own: OwnRecord, *, exclusive: bool, on_recovery: Callable[[Obj], None]
) -> None:
    """Wait for our turn, and clean up after dead runs on the way."""
    ticket = revision_of(own.update(lock="exclusive" if exclusive else "shared", ticket=None))
    shown = revision_of(own.update(ticket=str(ticket)))
    dead: list[Obj] = []

    def obstacle() -> str | None:
        if own.everyone.revision < shown:
            return "the watch trails our ticket"
        records, now = own.everyone.all(), connection.api.transport.now()
        dead[:] = abandoned(records, now)
        ahead = some(
            describe(record)
            for record in records
            if name_of(record) != own.name
            and (_is_ahead(record, ticket, exclusive=exclusive) or not is_alive(record, now))
        )
        return f"it is in use by {ahead}" if ahead and not dead else None

    while True:
        connection.cache.wait("our turn on the cluster", obstacle, _LIMIT)
        if not dead:
            return
        if recover(connection, own, dead[0]):
            on_recovery(dead[0])


def release(own: OwnRecord) -> None:
    """End our turn."""
    own.update(lock=None, ticket=None)
